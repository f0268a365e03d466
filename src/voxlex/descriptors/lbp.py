"""Local binary patterns on three orthogonal planes (LBP-TOP), counted in patches."""

from typing import ClassVar

import numpy as np

from voxlex.core.jit import exact_kernel
from voxlex.core.volume import Census
from voxlex.descriptors.patches import Patches, PatchGrid
from voxlex.imaging.arrays import read_only

BINS = 59
# A bilinear sample at 45° weighs the corner pixel this much more than each of the two beside it.
_CORNER = 1 + 2**0.5
# The row axis and column axis of the XY, XZ and YZ planes.
_PLANES = np.array([(1, 2), (0, 2), (0, 1)])


class LbpTop(PatchGrid):
    """177 values a cube: for each plane, the shares of the 58 uniform codes and of the rest.

    A square gives 59. A code compares a voxel with 8 points on a circle of radius 1.
    """

    def describe_patches(self, patches: Patches, census: Census) -> np.ndarray:
        planes = _PLANES if patches.cubic else _PLANES[:1]
        counts = np.zeros((len(patches), len(planes), BINS), np.float32)
        data = read_only(patches.data)
        halves = np.array(patches.extent) // 2
        for index, plane in enumerate(planes):
            # Voxels whose ring would leave the volume are skipped.
            border = np.isin(range(3), plane)
            starts = np.maximum(patches.centres - halves, border)
            ends = np.minimum(patches.centres + halves + 1, np.subtract(data.shape, border))
            down, right = (int(np.prod(data.shape[axis + 1 :])) for axis in plane)
            shares = _count(data, starts, ends, down, right, uniform_bins())
            counts[:, index] = shares / (ends - starts).prod(axis=1, keepdims=True)
        return counts.reshape(len(patches), len(planes) * BINS)

    def methods(self) -> str:
        planes = "" if self.slicewise else " on the XY, XZ and YZ planes"
        return (
            f"Uniform local binary patterns (8 points, radius 1){planes} were counted in "
            f"{self.patches_in_words()}."
        )


class LbpSlices(LbpTop):
    slicewise: ClassVar[bool] = True


def uniform_bins() -> np.ndarray:
    """The bin of each 8-bit code, numbered as scikit-image's "nri_uniform" does."""
    bins = np.full(256, BINS - 1, np.uint8)
    bins[0], bins[255] = 0, BINS - 2
    ones, turn = np.indices((7, 8)).reshape(2, -1)
    runs = (2 << ones) - 1
    bins[(runs >> turn | runs << 8 - turn) & 255] = 1 + 8 * ones + turn
    return bins


@exact_kernel
def _count(
    data: np.ndarray, starts: np.ndarray, ends: np.ndarray, down: int, right: int, bins: np.ndarray
) -> np.ndarray:
    flat = data.reshape(data.size)
    counts = np.zeros((len(starts), BINS), np.int32)
    for patch in range(len(starts)):
        for z in range(starts[patch, 0], ends[patch, 0]):
            for y in range(starts[patch, 1], ends[patch, 1]):
                row = (z * data.shape[1] + y) * data.shape[2]
                for at in range(row + starts[patch, 2], row + ends[patch, 2]):
                    # Interpolating differences, not values, keeps ties exact.
                    centre = np.float64(flat[np.uint64(at)])
                    east = flat[np.uint64(at + right)] - centre
                    north = flat[np.uint64(at - down)] - centre
                    west = flat[np.uint64(at - right)] - centre
                    south = flat[np.uint64(at + down)] - centre
                    code = (east >= 0) + 4 * (north >= 0) + 16 * (west >= 0) + 64 * (south >= 0)
                    code += 2 * (north + east >= _CORNER * (centre - flat[np.uint64(at - down + right)]))
                    code += 8 * (north + west >= _CORNER * (centre - flat[np.uint64(at - down - right)]))
                    code += 32 * (south + west >= _CORNER * (centre - flat[np.uint64(at + down - right)]))
                    code += 128 * (south + east >= _CORNER * (centre - flat[np.uint64(at + down + right)]))
                    counts[patch, bins[np.uint64(code)]] += 1
    return counts

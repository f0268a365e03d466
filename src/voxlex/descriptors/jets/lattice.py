"""Where descriptors are taken."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from voxlex.core.image import Box, Shape, Spacing
from voxlex.core.volume import Volume, box_shape

_CELL_VOXELS = 200_000
_MOST_GROWTH = 20


@dataclass(frozen=True, eq=False)
class Lattice:
    """Evenly spaced voxels of a volume.

    Attributes
    ----------
    axes
        Its planes, rows and columns, as int64 indices into the volume.
    inside
        For each crossing of those, whether it lies in the mask. Only these are its points.
    steps
        Between its planes, rows and columns, in voxels.
    mirrored
        Whether filters find the volume's mirror image past its border. If not, they find zeros.
    """

    axes: tuple[np.ndarray, ...]
    inside: np.ndarray
    steps: Shape
    mirrored: bool

    def __len__(self) -> int:
        return len(self.centres)

    @cached_property
    def centres(self) -> np.ndarray:
        """(points, 3) float32, in order of z, y and x."""
        indices = np.nonzero(self.inside)
        return np.stack(
            [axis[i] for axis, i in zip(self.axes, indices, strict=True)], axis=1, dtype=np.float32
        )


def choose_lattice(volume: Volume, points: int, bounds: Box | None = None) -> Lattice:
    """A lattice that suits the sample's size: about `points` for a cell, and slowly more for a field.

    It is centred on the image. For a sample that was cut out, it is centred on `bounds`, and not mirrored.
    """
    box = bounds or tuple(slice(0, size) for size in volume.census.shape)
    shape = box_shape(box)
    voxels = volume.census.voxels
    growth = min(max(1, math.sqrt(voxels / _CELL_VOXELS)), _MOST_GROWTH)
    # Adjacent voxels say much the same, so all are taken only in the very smallest objects.
    wanted = min(points * growth, max(voxels / 3, points / 6))
    z, y, x = _choose_steps(shape, voxels, volume.spacing, wanted)
    for steps in ((z, y, x), (1, y, x), (1, 1, 1)):  # A thin mask may slip between the planes or rows.
        lattice = Lattice(*_place(volume, box, steps), steps, mirrored=bounds is None)
        if len(lattice) or np.less(volume.shape, shape).any():
            break
    return lattice


def _choose_steps(shape: Shape, voxels: int, spacing: Spacing, points: float) -> Shape:
    """Whole steps, about equally long on all axes, that put roughly this many points inside the mask."""
    finest = min((length for length, size in zip(spacing, shape, strict=True) if size > 1), default=1)
    best, least, stride = (1, 1, 1), math.inf, 1
    while True:
        z, y, x = (
            min(size, max(1, round(stride * finest / length)))
            for length, size in zip(spacing, shape, strict=True)
        )
        excess = math.log(max(voxels, 1) / (z * y * x) / points)
        if abs(excess) < least:
            best, least = (z, y, x), abs(excess)
        if excess <= 0:
            return best
        stride += 1


def _place(volume: Volume, box: Sequence[slice], steps: Shape) -> tuple[tuple[np.ndarray, ...], np.ndarray]:
    """The `axes` and `inside` of that part of the whole sample's lattice that lies in this volume or tile."""
    axes = []
    for span, step, origin, size in zip(box, steps, volume.origin, volume.shape, strict=True):
        positions = _symmetric_positions(span.stop - span.start, step) + span.start - origin
        axes.append(positions[(positions >= 0) & (positions < size)])
    if volume.mask is None:
        return tuple(axes), np.ones([len(axis) for axis in axes], bool)
    return tuple(axes), np.ascontiguousarray(volume.mask[axes[0]][:, axes[1]][:, :, axes[2]])


def _symmetric_positions(size: int, step: int) -> np.ndarray:
    """Positions that a mirror maps onto themselves. The middle gap may be one voxel short to allow that."""
    upper = np.arange(size // 2 + (0 if size % 2 else (step - 1) // 2), size, step)
    return np.concatenate([size - 1 - upper[size % 2 :][::-1], upper])

"""RSurf after Majtner et al., with our own binning: the rises and falls along lines through an image."""

from typing import ClassVar

import numpy as np

from voxlex.core.image import Shape, Spacing
from voxlex.core.jit import exact_kernel
from voxlex.core.plan import Plan
from voxlex.core.volume import Census
from voxlex.descriptors.patches import Patches, PatchGrid
from voxlex.imaging.arrays import DIRECTIONS
from voxlex.imaging.intensity import offset_and_span

BINS = 16
PROPERTIES = ("length", "height", "sum", "inflections")
# In units of the sample's SD. Heights start at 0, and a sum of 0 lies in the middle of the ninth bin.
HEIGHT_BIN = 0.1
SUM_BIN = 0.5


class RSurf(PatchGrid):
    """64 values a patch: histograms of four properties of the slopes whose midpoint it holds.

    A slope is a longest run of voxels in the mask that never falls, or never rises. Lines run in 13
    directions through a volume, and in 4 through a plane.
    """

    def describe_patches(self, patches: Patches, census: Census) -> np.ndarray:
        (mean,), (sd,) = offset_and_span(census, "standard")
        rows = np.full(patches.kept.shape, -1)
        rows[patches.kept] = np.arange(len(patches))
        # For each axis and coordinate, the run of lattice points whose patches cover it.
        coordinates = np.arange(max(patches.data.shape))
        covers = np.array(
            [
                np.searchsorted(centres, coordinates[:, None] + (-(side // 2), side // 2 + 1))
                for centres, side in zip(patches.lattice, patches.extent, strict=True)
            ]
        )
        # A border outside the mask ends every line without a test of the coordinates.
        data, mask = np.pad(patches.data, 1), np.pad(patches.mask, 1)
        counts = np.zeros((len(patches), len(PROPERTIES) * BINS), np.float32)
        for direction in DIRECTIONS if patches.cubic else DIRECTIONS[:4]:
            _count_slopes(data, mask, direction, mean, sd, covers, rows, counts)
        return counts / np.maximum(counts[:, :BINS].sum(axis=1, keepdims=True), 1)

    def margin(self, census: Census, spacing: Spacing, plan: Plan) -> Shape | None:
        return None  # A slope may be as long as the image.

    def methods(self) -> str:
        return (
            "RSurf slopes were found along lattice lines, and their length, height, sum and number of "
            f"inflections were pooled into {BINS}-bin histograms in {self.patches_in_words()}."
        )


class RSurfSlices(RSurf):
    slicewise: ClassVar[bool] = True


@exact_kernel
def _count_slopes(
    data: np.ndarray,
    mask: np.ndarray,
    direction: np.ndarray,
    mean: float,
    sd: float,
    covers: np.ndarray,
    rows: np.ndarray,
    counts: np.ndarray,
) -> None:
    depth, height, width = data.shape
    values, inside = data.reshape(data.size), mask.reshape(mask.size)
    step = (direction[0] * height + direction[1]) * width + direction[2]
    line = np.empty(max(depth, height, width))
    for origin in range(step, len(values)):
        if not inside[origin] or inside[origin - step]:
            continue
        length = 0
        while inside[origin + length * step]:
            line[length] = values[origin + length * step]
            length += 1
        z0, y0, x0 = origin // (height * width) - 1, origin // width % height - 1, origin % width - 1
        first, last = 0, -1
        while last < length - 1:
            last, following, total, inflections = _trace_slope(line, first, length)
            voxels, middle = last - first + 1, (first + last) // 2
            length_bin = min(voxels, BINS) - 1
            height_bin = BINS + _bin(abs(line[last] - line[first]) / sd / HEIGHT_BIN)
            sum_bin = 2 * BINS + _bin((total - voxels * mean) / sd / SUM_BIN + BINS / 2 + 0.5)
            inflection_bin = 3 * BINS + min(inflections, BINS - 1)
            z, y, x = z0 + middle * direction[0], y0 + middle * direction[1], x0 + middle * direction[2]
            for i in range(covers[0, z, 0], covers[0, z, 1]):
                for j in range(covers[1, y, 0], covers[1, y, 1]):
                    for k in range(covers[2, x, 0], covers[2, x, 1]):
                        row = rows[i, j, k]
                        if row >= 0:
                            counts[row, length_bin] += 1
                            counts[row, height_bin] += 1
                            counts[row, sum_bin] += 1
                            counts[row, inflection_bin] += 1
            first = following


@exact_kernel
def _trace_slope(line: np.ndarray, first: int, length: int) -> tuple[int, int, float, int]:
    """The slope's last index, the start of its closing plateau, its sum, and its changes of curvature."""
    last, plateau, total, inflections = first, first, line[first], 0
    trend, previous, curvature = 0.0, 0.0, 0.0
    while last + 1 < length:
        change = line[last + 1] - line[last]
        if change * trend < 0:
            break
        if last > first and change != previous:
            inflections += (change - previous) * curvature < 0
            curvature = change - previous
        last += 1
        total += line[last]
        previous = change
        if change != 0:
            trend, plateau = change, last
    return last, plateau, total, inflections


@exact_kernel
def _bin(place: float) -> int:
    return int(min(max(place, 0.0), BINS - 1.0))

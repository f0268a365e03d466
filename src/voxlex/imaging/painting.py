"""Spread each point's score over its neighbourhood, keeping the sum.

The window is a raised cosine along each axis. Points that share a radius and a plane are spread together,
a row and then a plane at a time, so a dense lattice costs one blur and a few keypoints only their patches.
"""

import math
from collections.abc import Iterator

import numpy as np

from voxlex.core.bag import Bag
from voxlex.core.image import Array, Box, Shape
from voxlex.core.jit import kernel

# A window with less weight than this inside the mask has missed the mask.
_LEAST_COVER = 1e-6


def paint(
    bag: Bag, scores: np.ndarray, shape: Shape, *, mask: Array | None = None, box: Box | None = None
) -> np.ndarray:
    """Paint a map that adds up to the sum of the scores.

    Parameters
    ----------
    bag
        Only its centres, radii and aspect are used.
    scores
        One a point.
    shape
        The whole map's grid (z, y, x).
    mask
        ZYX of any type, perhaps lazy; non-zero is inside. The map is zero outside, unless a point's whole
        neighbourhood lies there.
    box
        The tile to paint, with the values it has in the whole map. By default, everything.

    Returns
    -------
    ZYX float32, in the shape of `box`.
    """
    return next(paint_each(bag, np.asarray(scores)[:, None], shape, mask=mask, box=box))


def paint_each(
    bag: Bag, scores: np.ndarray, shape: Shape, *, mask: Array | None = None, box: Box | None = None
) -> Iterator[np.ndarray]:
    """Like `paint`, a map for each column of `scores`. The windows are measured only once."""
    sides = [side.indices(size)[:2] for side, size in zip(box or (slice(None),) * 3, shape, strict=True)]
    start, stop = np.array(sides).T

    # Half voxels are fine enough, and let points share rows and planes.
    centres = np.clip(np.round(bag.centres.astype(np.float64) * 2) / 2, 0, np.array(shape) - 1)
    reaches = bag.radii.astype(np.float64)[:, None] * bag.aspect + 1
    near = np.flatnonzero(((centres + reaches > start) & (centres - reaches < stop - 1)).all(axis=1))
    near = near[np.lexsort((*centres[near].T[::-1], bag.radii[near]))]
    centres, reaches = centres[near], reaches[near]

    cover = np.zeros(len(near))
    if mask is not None and len(near):
        low = np.clip(np.floor((centres - reaches).min(axis=0)), 0, start).astype(int)
        high = np.clip(np.ceil((centres + reaches).max(axis=0)), stop, shape).astype(int)
        inside = np.ascontiguousarray(np.asarray(mask[tuple(map(slice, low, high))]) != 0).view(np.uint8)
        _cover_of_mask(centres - low, reaches, inside, cover)
        inside = inside[tuple(map(slice, start - low, stop - low))]
    hit = cover > _LEAST_COVER
    cover[~hit] = _cover_of_grid(centres[~hit], reaches[~hit], shape)

    for heights in np.asarray(scores, np.float64)[near].T / cover:
        painted = np.zeros(stop - start, np.float32)
        if hit.any():
            _spread(centres[hit] - start, reaches[hit], heights[hit], painted)
            painted *= inside
        if not hit.all():
            _spread(centres[~hit] - start, reaches[~hit], heights[~hit], painted)
        yield painted


@kernel
def _window(centre: float, reach: float, weights: np.ndarray) -> tuple[int, int]:
    """Write the window into its place along an axis, and return where it starts and stops."""
    start = max(0, math.floor(centre - reach) + 1)
    stop = min(len(weights), math.ceil(centre + reach))
    for i in range(start, stop):
        weights[i] = 0.5 + 0.5 * math.cos(math.pi * (i - centre) / reach)
    return start, stop


@kernel
def _run(centres: np.ndarray, reaches: np.ndarray, first: int, axis: int) -> int:
    """The end of the run of points with the radius of `first` and its plane (axis 0) or row (axis 1)."""
    end = first + 1
    while (
        end < len(centres)
        and reaches[end, 2] == reaches[first, 2]
        and centres[end, 0] == centres[first, 0]
        and centres[end, axis] == centres[first, axis]
    ):
        end += 1
    return end


@kernel
def _extent(centres: np.ndarray, reach: float, size: int) -> tuple[int, int]:
    """Where along one axis the windows around these centres start and stop."""
    low = high = centres[0]
    for centre in centres:
        low, high = min(low, centre), max(high, centre)
    return max(0, math.floor(low - reach) + 1), min(size, math.ceil(high + reach))


@kernel
def _add(target: np.ndarray, source: np.ndarray, weight: float) -> None:
    for i in range(len(target)):
        target[i] += weight * np.float32(source[i])


@kernel
def _spread(centres: np.ndarray, reaches: np.ndarray, heights: np.ndarray, painted: np.ndarray) -> None:
    depth, height, width = painted.shape
    along_z, along_y = np.empty(depth, np.float32), np.empty(height, np.float32)
    along_x, row = np.empty(width, np.float32), np.zeros(width, np.float32)
    plane = np.zeros((height, width), np.float32)
    first = 0
    while first < len(centres):
        last = _run(centres, reaches, first, 0)
        point = first
        while point < last:
            end = _run(centres, reaches, point, 1)
            for i in range(point, end):
                x0, x1 = _window(centres[i, 2], reaches[i, 2], along_x)
                _add(row[x0:x1], along_x[x0:x1], np.float32(heights[i]))
            x0, x1 = _extent(centres[point:end, 2], reaches[point, 2], width)
            y0, y1 = _window(centres[point, 1], reaches[point, 1], along_y)
            for y in range(y0, y1):
                _add(plane[y, x0:x1], row[x0:x1], along_y[y])
            row[x0:x1] = 0
            point = end
        x0, x1 = _extent(centres[first:last, 2], reaches[first, 2], width)
        y0, y1 = _extent(centres[first:last, 1], reaches[first, 1], height)
        z0, z1 = _window(centres[first, 0], reaches[first, 0], along_z)
        for y in range(y0, y1):
            for z in range(z0, z1):
                _add(painted[z, y, x0:x1], plane[y, x0:x1], along_z[z])
            plane[y, x0:x1] = 0
        first = last


@kernel
def _cover_of_mask(centres: np.ndarray, reaches: np.ndarray, inside: np.ndarray, cover: np.ndarray) -> None:
    """Each window's weight inside the mask: the steps of `_spread` in reverse."""
    depth, height, width = inside.shape
    along_z, along_y = np.empty(depth, np.float32), np.empty(height, np.float32)
    along_x, row = np.empty(width, np.float32), np.empty(width, np.float32)
    plane = np.empty((height, width), np.float32)
    first = 0
    while first < len(centres):
        last = _run(centres, reaches, first, 0)
        x0, x1 = _extent(centres[first:last, 2], reaches[first, 2], width)
        y0, y1 = _extent(centres[first:last, 1], reaches[first, 1], height)
        z0, z1 = _window(centres[first, 0], reaches[first, 0], along_z)
        for y in range(y0, y1):
            plane[y, x0:x1] = 0
            for z in range(z0, z1):
                _add(plane[y, x0:x1], inside[z, y, x0:x1], along_z[z])
        point = first
        while point < last:
            end = _run(centres, reaches, point, 1)
            x0, x1 = _extent(centres[point:end, 2], reaches[point, 2], width)
            y0, y1 = _window(centres[point, 1], reaches[point, 1], along_y)
            row[x0:x1] = 0
            for y in range(y0, y1):
                _add(row[x0:x1], plane[y, x0:x1], along_y[y])
            for i in range(point, end):
                x0, x1 = _window(centres[i, 2], reaches[i, 2], along_x)
                cover[i] = 0
                for x in range(x0, x1):
                    cover[i] += row[x] * along_x[x]
            point = end
        first = last


def _cover_of_grid(centres: np.ndarray, reaches: np.ndarray, shape: Shape) -> np.ndarray:
    """Each window's weight inside the image, from the closed form of a sum of cosines."""
    start = np.maximum(0, np.floor(centres - reaches) + 1)
    count = np.minimum(shape, np.ceil(centres + reaches)) - start
    step = np.pi / reaches
    cosines = np.sin(count * step / 2) / np.sin(step / 2) * np.cos((start + (count - 1) / 2 - centres) * step)
    return ((count + cosines) / 2).prod(axis=1)

"""Depth, moments and lobes of a mask."""

import numpy as np

from voxlex.core.image import Spacing
from voxlex.core.jit import kernel
from voxlex.imaging.arrays import DIRECTIONS

_NECK = 0.8  # Two lobes are apart if the way between them narrows to this share of the smaller.


def depth_map(mask: np.ndarray, spacing: Spacing, limit: float = np.inf) -> np.ndarray:
    """The Euclidean distance to the outside or the array's border, up to `limit`. One plane is 2D."""
    deep = int(len(mask) > 1)
    squares = np.zeros(np.add(mask.shape, (2 * deep, 2, 2)), np.float32)
    inner = squares[deep : deep + len(mask), 1:-1, 1:-1]
    np.multiply(mask, np.float32(min(limit, max(spacing) * max(mask.shape)) ** 2), out=inner)
    for axis in range(1 - deep, 3):
        _shorten(squares.ravel(), squares.strides[axis] // squares.itemsize, spacing[axis])
    return np.sqrt(inner)


@kernel
def _shorten(squares: np.ndarray, stride: int, length: float) -> None:
    """One axis of the transform, as whole-array shifts, which vectorise.

    A shift that wraps into another row has passed a zero of the border, so it is never the shortest.
    """
    before, shift = squares.copy(), 1
    while shift * stride < len(squares):
        cost, offset, deeper = np.float32((shift * length) ** 2), np.uint64(shift * stride), np.int32(0)
        for i in range(np.uint64(len(squares)) - offset):
            squares[i] = min(squares[i], before[i + offset] + cost)
        for i in range(np.uint64(len(squares)) - offset):
            value = min(squares[i + offset], before[i] + cost)
            squares[i + offset] = value
            deeper |= np.int32(value > cost)
        if not deeper:
            return
        shift += 1


@kernel
def moments(
    values: np.ndarray, floor: float, where: np.ndarray, spacing: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """The centre and the covariance of the voxels in `where`, weighted by their values above the floor."""
    sums = np.zeros((4, 4))
    for z in range(values.shape[0]):
        for y in range(values.shape[1]):
            mass = first = second = 0.0
            for x in range(values.shape[2]):
                weight = (values[z, y, x] - floor) * where[z, y, x]
                mass, first, second = mass + weight, first + weight * x, second + weight * x * x
            for i, a in enumerate((1, z, y)):
                for j, b in enumerate((1, z, y)):
                    sums[i, j] += a * b * mass
                sums[i, 3] += a * first
                sums[3, i] += a * first
            sums[3, 3] += second
    centre, covariance = np.empty(3), np.empty((3, 3))
    for i in range(3):
        centre[i] = sums[0, i + 1] / sums[0, 0] * spacing[i]
    for i in range(3):
        for j in range(3):
            covariance[i, j] = (
                sums[i + 1, j + 1] / sums[0, 0] * spacing[i] * spacing[j] - centre[i] * centre[j]
            )
        covariance[i, i] += spacing[i] ** 2 / 12
    return centre, covariance


def lobe_depths(depth: np.ndarray, pixel: float, least: float = 0.0) -> np.ndarray:
    """The greatest depth of each part of a mask that necks set off, from the deepest down to `least`."""
    padded = np.zeros(np.add(depth.shape, 2), np.float32)
    padded[1:-1, 1:-1, 1:-1] = depth
    places = np.flatnonzero(padded > _NECK * least)
    order = places[np.argsort(-padded.take(places))]
    steps = DIRECTIONS[: None if len(depth) > 1 else 4] @ padded.strides // padded.itemsize
    depths = _lobes(padded.ravel(), order, np.concatenate((steps, -steps)), 0.5 * pixel)
    return depths[depths >= least]


@kernel
def _lobes(depth: np.ndarray, order: np.ndarray, neighbours: np.ndarray, roughness: float) -> np.ndarray:
    """Flood from the deepest voxel down. Where two parts meet without a neck, the lesser is no lobe."""
    parents, is_lobe = np.full(len(depth), -1, np.int32), np.zeros(len(depth), np.bool_)
    for place in order:
        parents[place], is_lobe[place], own = place, True, place
        for step in neighbours:
            other = place + step
            if parents[other] < 0:
                continue
            while parents[other] != other:
                parents[other] = parents[parents[other]]
                other = parents[other]
            if other != own:
                own, lesser = (own, other) if depth[own] > depth[other] else (other, own)
                parents[lesser] = own
                is_lobe[lesser] = depth[place] < min(_NECK * depth[lesser], depth[lesser] - roughness)
    return depth[order[is_lobe[order]]]


@kernel
def convex_area(mask: np.ndarray) -> float:
    """How many pixels the convex hull of a YX mask holds, as scikit-image counts them."""
    rows, area = np.empty(2 * len(mask) + 1, np.int64), 0.0
    for side in (mask.copy(), mask[:, ::-1].copy()):
        # The hull passes through the middles of the pixels' sides, so rows are counted in halves.
        edges, count = np.full(len(rows), np.inf), 0
        for y in range(len(mask)):
            x = side[y].argmax()
            if side[y, x]:
                edges[2 * y], edges[2 * y + 1], edges[2 * y + 2] = min(edges[2 * y], x), x - 0.5, x
        for row in range(len(edges)):
            if edges[row] == np.inf:
                continue
            while count > 1:
                a, b = rows[count - 2], rows[count - 1]
                if (edges[b] - edges[a]) * (row - a) < (edges[row] - edges[a]) * (b - a):
                    break
                count -= 1
            rows[count], count = row, count + 1
        for corner in range(count - 1):
            a, b = rows[corner], rows[corner + 1]
            for row in range(a | 1, b, 2):
                area += mask.shape[1] / 2 - np.ceil(
                    edges[a] + (edges[b] - edges[a]) * (row - a) / (b - a) - 1e-9
                )
    return area


def filled(mask: np.ndarray) -> np.ndarray:
    """A ZYX mask with the holes of each plane filled."""
    from scipy import ndimage

    planes = np.zeros((3, 3, 3), bool)
    planes[1, 1] = planes[1, :, 1] = True
    gaps = ndimage.label(~mask, planes)[0]
    closed = np.ones(gaps.max() + 1, bool)
    closed[gaps[:, [0, -1]]] = closed[gaps[:, :, [0, -1]]] = False
    return mask | closed[gaps]

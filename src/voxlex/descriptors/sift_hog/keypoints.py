"""Blob-like extrema of one difference-of-Gaussians volume."""

from functools import reduce
from itertools import product
from typing import Literal

import numpy as np

from voxlex.core.jit import kernel

Polarity = Literal["bright", "dark", "both"]

# Central differences of order 0, 1 and 2, and from them the weights (27, 9) that turn a block into a Hessian.
_DIFFERENCES = np.array([[0, 1, 0], [-0.5, 0, 0.5], [1, -2, 1]])
_HESSIAN = np.stack(
    [reduce(np.kron, _DIFFERENCES[a + b]) for a, b in product(np.eye(3, dtype=int), repeat=2)], axis=1
)


def find_extrema(
    response: np.ndarray, inside: np.ndarray, *, contrast: float, polarity: Polarity
) -> np.ndarray:
    """(n, 3) voxels of the mask that pass the contrast and that no voxel of their 3×3×3 block outdoes.

    A bright blob has a positive response. At the image's edge only the neighbours that exist count.
    """
    found = np.zeros(response.shape, bool)
    above = np.inf if polarity == "dark" else contrast
    below = -np.inf if polarity == "bright" else -contrast
    _mark_extrema(response, inside, np.float32(above), np.float32(below), found)
    return np.stack(np.unravel_index(np.flatnonzero(found), found.shape), axis=1)


def curvature_ratios(response: np.ndarray, points: np.ndarray, steps: np.ndarray) -> np.ndarray:
    """Largest over smallest absolute Hessian eigenvalue: 1 on a round blob, large on a ridge or sheet."""
    axes = np.flatnonzero(np.array(response.shape) > 1)
    if not len(axes):
        return np.ones(len(points))
    blocks = np.empty((len(points), 27))
    _fill_blocks(response, np.ascontiguousarray(points), blocks)
    hessians = (blocks @ _HESSIAN).reshape(-1, 3, 3) / np.outer(steps, steps)
    sizes = np.abs(np.linalg.eigvalsh(hessians[:, axes[:, None], axes]))
    least = sizes.min(axis=1)
    return np.divide(sizes.max(axis=1), least, out=np.full(len(points), np.inf), where=least > 0)


def count_rivals(
    points: np.ndarray, strengths: np.ndarray, *, steps: np.ndarray, radius: float
) -> np.ndarray:
    """For each point, how many stronger ones lie within the radius."""
    places = points * steps
    order = np.argsort(places[:, 1], kind="stable")
    rivals = np.empty(len(points), np.int64)
    rivals[order] = _count_rivals(np.ascontiguousarray(places[order].T), strengths[order], radius + 1e-6)
    return rivals


@kernel
def _mark_extrema(
    response: np.ndarray, inside: np.ndarray, above: float, below: float, found: np.ndarray
) -> None:
    depth, height, width = response.shape
    for z in range(depth):
        for y in range(height):
            # A test along y and z that vectorises leaves few voxels for the full one.
            row, mask, marks = response[z, y], inside[z, y], found[z, y]
            up, down = response[z, max(y - 1, 0)], response[z, min(y + 1, height - 1)]
            front, back = response[max(z - 1, 0), y], response[min(z + 1, depth - 1), y]
            for x in range(width):
                value = row[x]
                peak = (value > above) & (value >= up[x]) & (value >= down[x])
                peak &= (value >= front[x]) & (value >= back[x])
                pit = (value < below) & (value <= up[x]) & (value <= down[x])
                pit &= (value <= front[x]) & (value <= back[x])
                marks[x] = mask[x] & (peak | pit)
            for x in range(width):
                if marks[x]:
                    marks[x] = _is_extremum(response, z, y, x)


@kernel
def _is_extremum(response: np.ndarray, z: int, y: int, x: int) -> bool:
    depth, height, width = response.shape
    value = response[z, y, x]
    for i in range(max(z - 1, 0), min(z + 2, depth)):
        for j in range(max(y - 1, 0), min(y + 2, height)):
            for k in range(max(x - 1, 0), min(x + 2, width)):
                if (response[i, j, k] - value) * value > 0:
                    return False
    return True


@kernel
def _fill_blocks(response: np.ndarray, points: np.ndarray, blocks: np.ndarray) -> None:
    """Copy the 3×3×3 block around each point, with the image's edge repeated."""
    depth, height, width = response.shape
    for i in range(len(points)):
        for k in range(27):
            z = min(max(points[i, 0] + k // 9 - 1, 0), depth - 1)
            y = min(max(points[i, 1] + k // 3 % 3 - 1, 0), height - 1)
            x = min(max(points[i, 2] + k % 3 - 1, 0), width - 1)
            blocks[i, k] = response[z, y, x]


@kernel
def _count_rivals(places: np.ndarray, strengths: np.ndarray, radius: float) -> np.ndarray:
    """Sweep a band over places (3, n) that are sorted by y. SciPy's KDTree takes 4 times as long."""
    z, y, x = places[0], places[1], places[2]
    rivals = np.empty(len(y), np.int64)
    first = last = 0
    for i in range(len(y)):
        while y[first] < y[i] - radius:
            first += 1
        while last < len(y) and y[last] <= y[i] + radius:
            last += 1
        count = 0
        for j in range(np.uint64(first), np.uint64(last)):
            near = (z[j] - z[i]) ** 2 + (y[j] - y[i]) ** 2 + (x[j] - x[i]) ** 2 <= radius * radius
            count += near & (strengths[j] > strengths[i])
        rivals[i] = count
    return rivals

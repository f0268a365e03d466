"""Gaussian derivatives up to second order, computed only at the points of a lattice.

A lattice is separable, as the filters are. So the pass along z is made only for its planes, the pass along y
only for its rows, and the pass along x only for its points inside the mask. That is cheaper than a pyramid,
and is exact at any scale and voxel size.
"""

from collections.abc import Sequence
from functools import lru_cache

import numpy as np

from voxlex.core.jit import kernel
from voxlex.descriptors.jets.lattice import Lattice
from voxlex.imaging.arrays import read_only
from voxlex.imaging.blur import reach

TRUNCATE = 3.0
_CHUNK = 1024
_NARROWEST = 0.25  # Below this σ the filters are plain finite differences.


def derivatives(volume: np.ndarray, lattice: Lattice, sigmas: Sequence[float]) -> np.ndarray:
    """(10, points) float32: L, Lz, Ly, Lx, Lzz, Lyy, Lxx, Lzy, Lzx and Lyx, with lengths in units of σ.

    The volume is ZYX, with the borders that the lattice names, and `sigmas` are in voxels along each axis.
    """
    return _filter(volume, lattice, [_filters(sigma) for sigma in sigmas])


def local_mean(volume: np.ndarray, lattice: Lattice, sigmas: Sequence[float]) -> np.ndarray:
    """(points,) float32: the mean under a Gaussian window that ends at two σ."""
    return _filter(volume, lattice, [_bell(sigma, reach(sigma, 2))[None] for sigma in sigmas])[0]


def radius(sigma: float) -> int:
    """How many voxels the filters read on each side."""
    return max(1, reach(sigma, TRUNCATE))


def _filter(volume: np.ndarray, lattice: Lattice, filters: Sequence[np.ndarray]) -> np.ndarray:
    out = np.zeros((10 if len(filters[0]) == 3 else 1, len(lattice)), np.float32)
    _sample(read_only(volume), lattice.axes, tuple(filters), lattice.inside, lattice.mirrored, out)
    return out


@lru_cache(maxsize=256)
def _bell(sigma: float, half_width: int) -> np.ndarray:
    bell = np.exp(-0.5 * (np.arange(-half_width, half_width + 1) / max(sigma, _NARROWEST)) ** 2)
    return bell / bell.sum()


@lru_cache(maxsize=256)
def _filters(sigma: float) -> np.ndarray:
    """Orders 0, 1 and 2, normalised by their moments to be exact for parabolas at any σ."""
    offsets = np.arange(-radius(sigma), radius(sigma) + 1)
    bell = _bell(sigma, radius(sigma))
    slope = offsets * bell
    bend = (offsets**2 - slope @ offsets) * bell
    return np.stack([bell, sigma * slope / (slope @ offsets), 2 * sigma**2 * bend / (bend @ offsets**2)])


@kernel
def _windows(
    positions: np.ndarray, size: int, filters: np.ndarray, mirrored: bool
) -> tuple[np.ndarray, np.ndarray]:
    """Each position's first voxel and weights, with what lies past a border folded back or dropped."""
    half = filters.shape[1] // 2
    taps = min(filters.shape[1], size)
    starts = np.empty(len(positions), np.int64)
    weights = np.zeros((len(positions), len(filters), taps), np.float32)
    for i in range(len(positions)):
        starts[i] = max(0, min(positions[i] - half, size - taps))
        for k in range(filters.shape[1]):
            index = positions[i] - half + k
            if not (mirrored or size == 1 or 0 <= index < size):
                continue
            while index < 0 or index >= size:
                index = -1 - index if index < 0 else 2 * size - 1 - index
            for order in range(len(filters) if size > 1 else 1):
                weights[i, order, index - starts[i]] += filters[order, k]
    return starts, weights


@kernel
def _sample(
    volume: np.ndarray,
    axes: tuple[np.ndarray, ...],
    filters: tuple[np.ndarray, ...],
    inside: np.ndarray,
    mirrored: bool,
    out: np.ndarray,
) -> None:
    source, (depth, height, width) = volume.reshape(-1), volume.shape
    first_z, along_z = _windows(axes[0], depth, filters[0], mirrored)
    first_y, along_y = _windows(axes[1], height, filters[1], mirrored)
    first_x, along_x = _windows(axes[2], width, filters[2], mirrored)
    area, orders = height * width, along_z.shape[1]
    z_orders = orders if depth > 1 else 1
    planes = np.empty(3 * area, np.float32)  # One for each order along z.
    rows = np.zeros(9 * width, np.float32)  # One for each pair of orders along z and y.
    point = 0
    for z in range(len(first_z)):
        top, bottom = area, 0
        for y in range(len(first_y)):
            if inside[z, y].any():
                top, bottom = min(top, first_y[y] * width), (first_y[y] + along_y.shape[2]) * width
        for start in range(top, bottom, _CHUNK):
            count = min(_CHUNK, bottom - start)
            for a in range(z_orders):
                _combine(
                    source, first_z[z] * area + start, area, along_z, z, a, planes, a * area + start, count
                )
        for y in range(len(first_y)):
            left, right = width, 0
            for x in range(len(first_x)):
                if inside[z, y, x]:
                    left, right = min(left, first_x[x]), first_x[x] + along_x.shape[2]
            if right == 0:
                continue
            for a in range(z_orders):
                origin = a * area + first_y[y] * width + left
                for b in range(orders - a):
                    _combine(
                        planes, origin, width, along_y, y, b, rows, (3 * a + b) * width + left, right - left
                    )
            for x in range(len(first_x)):
                if inside[z, y, x]:
                    _finish(rows, first_x[x], along_x, x, out, point)
                    point += 1


@kernel
def _combine(
    source: np.ndarray,
    origin: int,
    stride: int,
    weights: np.ndarray,
    position: int,
    order: int,
    out: np.ndarray,
    target: int,
    count: int,
) -> None:
    """Sum weighted runs of `source` that lie `stride` apart. Unsigned indices let the loops vectorise."""
    taps, start, step = weights.shape[2], np.uint64(target), np.uint64(stride)
    a, first = np.uint64(origin), weights[position, order, 0]
    for i in range(np.uint64(count)):
        out[start + i] = first * source[a + i]
    whole = taps - (taps - 1) % 4
    for k in range(1, whole, 4):
        a = np.uint64(origin + k * stride)
        b, c, d = a + step, a + step + step, a + step + step + step
        p, q = weights[position, order, k], weights[position, order, k + 1]
        r, s = weights[position, order, k + 2], weights[position, order, k + 3]
        for i in range(np.uint64(count)):
            out[start + i] += p * source[a + i] + q * source[b + i] + r * source[c + i] + s * source[d + i]
    for k in range(whole, taps):
        a, p = np.uint64(origin + k * stride), weights[position, order, k]
        for i in range(np.uint64(count)):
            out[start + i] += p * source[a + i]


@kernel
def _finish(rows: np.ndarray, first: int, along_x: np.ndarray, x: int, out: np.ndarray, point: int) -> None:
    """The pass along x for one point."""
    width, taps, column = len(rows) // 9, np.uint64(along_x.shape[2]), np.uint64(x)
    plain = np.uint64(first)
    value = lz = ly = lx = lzz = lyy = lxx = lzy = lzx = lyx = np.float32(0)
    if along_x.shape[1] == 1:
        for k in range(taps):
            value += along_x[column, 0, k] * rows[plain + k]
        out[0, point] = value
        return
    dy, dyy, dz = np.uint64(first + width), np.uint64(first + 2 * width), np.uint64(first + 3 * width)
    dzy, dzz = np.uint64(first + 4 * width), np.uint64(first + 6 * width)
    for k in range(taps):
        bell, slope, bend = along_x[column, 0, k], along_x[column, 1, k], along_x[column, 2, k]
        value += bell * rows[plain + k]
        lz += bell * rows[dz + k]
        ly += bell * rows[dy + k]
        lx += slope * rows[plain + k]
        lzz += bell * rows[dzz + k]
        lyy += bell * rows[dyy + k]
        lxx += bend * rows[plain + k]
        lzy += bell * rows[dzy + k]
        lzx += slope * rows[dz + k]
        lyx += slope * rows[dy + k]
    out[0, point], out[1, point], out[2, point], out[3, point] = value, lz, ly, lx
    out[4, point], out[5, point], out[6, point] = lzz, lyy, lxx
    out[7, point], out[8, point], out[9, point] = lzy, lzx, lyx

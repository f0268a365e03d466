"""A blob's direction and its 64 sums of Haar responses."""

import math

import numpy as np

from voxlex.core.jit import kernel

LENGTH = 64
_SECTORS, _WINDOW = 72, 12  # Steps of 5°, and a window of 60°.
_GRID, _BLOCK = 20, 5


def blob_angles(table: np.ndarray, blobs: np.ndarray) -> np.ndarray:
    """The dominant direction of each blob (y, x, scale), in radians from x towards y."""
    y, x = np.mgrid[-6:7, -6:7].reshape(2, -1)
    samples = np.stack([y, x, np.exp(-(y**2 + x**2) / (2 * 2.5**2))], axis=1)[y**2 + x**2 <= 36]
    return _angles(table, blobs, samples)


def describe_blobs(table: np.ndarray, blobs: np.ndarray, angles: np.ndarray) -> np.ndarray:
    """(n, 64) of unit length: Σdu, Σdv, Σ|du| and Σ|dv| in 4 × 4 blocks, with u along each blob's angle."""
    weights = np.exp(-((np.arange(_GRID) - 9.5) ** 2) / (2 * 3.3**2))
    rows = _sums(table, blobs, angles, weights).reshape(-1, LENGTH)
    return rows / np.maximum(np.linalg.norm(rows, axis=1, keepdims=True), 1e-12)


@kernel
def _angles(table: np.ndarray, blobs: np.ndarray, samples: np.ndarray) -> np.ndarray:
    angles, sectors = np.empty(len(blobs)), np.empty((_SECTORS, 2))
    for blob in range(len(blobs)):
        y, x, scale = blobs[blob, 0], blobs[blob, 1], blobs[blob, 2]
        sectors[:] = 0
        for i in range(len(samples)):
            dy, dx = haar(table, y + samples[i, 0] * scale, x + samples[i, 1] * scale, 2 * scale)
            sector = int((math.atan2(dy, dx) / (2 * math.pi) + 1) * _SECTORS) % _SECTORS
            sectors[sector, 0] += samples[i, 2] * dy
            sectors[sector, 1] += samples[i, 2] * dx
        best_y = best_x = 0.0
        for start in range(_SECTORS):
            dy = dx = 0.0
            for sector in range(start, start + _WINDOW):
                dy += sectors[sector % _SECTORS, 0]
                dx += sectors[sector % _SECTORS, 1]
            if dy * dy + dx * dx > best_y * best_y + best_x * best_x:
                best_y, best_x = dy, dx
        angles[blob] = math.atan2(best_y, best_x)
    return angles


@kernel
def _sums(table: np.ndarray, blobs: np.ndarray, angles: np.ndarray, weights: np.ndarray) -> np.ndarray:
    sums = np.zeros((len(blobs), 4, 4, 4))
    for blob in range(len(blobs)):
        y, x, scale = blobs[blob, 0], blobs[blob, 1], blobs[blob, 2]
        sine, cosine = math.sin(angles[blob]), math.cos(angles[blob])
        for i in range(_GRID):
            for j in range(_GRID):
                v, u = (i - 9.5) * scale, (j - 9.5) * scale
                dy, dx = haar(table, y + u * sine + v * cosine, x + u * cosine - v * sine, scale)
                weight = weights[i] * weights[j]
                du, dv = weight * (dx * cosine + dy * sine), weight * (dy * cosine - dx * sine)
                row, column = i // _BLOCK, j // _BLOCK
                sums[blob, row, column, 0] += du
                sums[blob, row, column, 1] += dv
                sums[blob, row, column, 2] += abs(du)
                sums[blob, row, column, 3] += abs(dv)
    return sums


@kernel
def haar(table: np.ndarray, y: float, x: float, half: float) -> tuple[float, float]:
    """Lower half less upper half, and right less left, of the square that reaches `half` from a point."""
    top, middle, bottom = y + 0.5 - half, y + 0.5, y + 0.5 + half
    left, centre, right = x + 0.5 - half, x + 0.5, x + 0.5 + half
    a, b = _read(table, top, left), _read(table, top, right)
    c, d = _read(table, bottom, left), _read(table, bottom, right)
    dy = (d - c) + (b - a) - 2 * (_read(table, middle, right) - _read(table, middle, left))
    dx = (d - b) + (c - a) - 2 * (_read(table, bottom, centre) - _read(table, top, centre))
    return dy, dx


@kernel
def _read(table: np.ndarray, y: float, x: float) -> float:
    """Read an integral image bilinearly. Extrapolating its last cell is the same as repeating the edge."""
    row, column = min(max(int(y), 0), table.shape[0] - 2), min(max(int(x), 0), table.shape[1] - 2)
    i, j, one = np.uint64(row), np.uint64(column), np.uint64(1)
    upper = table[i, j] + (x - column) * (table[i, j + one] - table[i, j])
    lower = table[i + one, j] + (x - column) * (table[i + one, j + one] - table[i + one, j])
    return upper + (y - row) * (lower - upper)

"""Changing a volume's grid, over ten times as fast as scikit-image does."""

from collections.abc import Sequence
from functools import lru_cache

import numpy as np

from voxlex.core.image import Shape
from voxlex.core.jit import kernel
from voxlex.core.volume import Volume
from voxlex.imaging.arrays import read_only

Taps = tuple[np.ndarray, np.ndarray]
"""For each new voxel of one axis, the old voxels it reads and their weights: int64 and float32, (n, taps)."""


def resize_volume(volume: Volume, shape: Shape) -> Volume:
    """A whole sample on another grid. The mask never comes out empty."""
    if shape == volume.shape:
        return volume
    data, mask = np.stack([resize(channel, shape) for channel in volume.data]), None
    if volume.mask is not None:
        cover = resize(volume.mask.astype(np.float32), shape)
        mask = cover >= cover.max() / 2
    z, y, x = (np.multiply(volume.spacing, volume.shape) / shape).tolist()
    return Volume(data, mask, (z, y, x))


def resize(volume: np.ndarray, shape: Sequence[int]) -> np.ndarray:
    """Resample a ZYX volume to a new shape that covers the same field.

    Interpolation is linear, and widens to avoid aliasing along an axis that shrinks. Mirroring the volume
    mirrors the result, which is a new float32 array.
    """
    return resample(volume, [_tent(old, int(new)) for old, new in zip(volume.shape, shape, strict=True)])


def resample(volume: np.ndarray, taps: Sequence[Taps]) -> np.ndarray:
    """Apply any separable linear resampling to a ZYX volume, given its taps along z, y and x."""
    source = read_only(volume)
    out = np.empty([len(indices) for indices, _ in taps], np.float32)
    _resample(source, *taps[0], *taps[1], *taps[2], out)
    return out


@lru_cache(maxsize=256)
def _tent(old: int, new: int) -> Taps:
    ratio = old / new
    half_width = max(ratio, 1.0)
    centres = (np.arange(new)[:, None] + 0.5) * ratio - 0.5
    count = 1 if old == new else int(np.ceil(2 * half_width))
    indices = np.floor(centres - half_width).astype(np.int64) + 1 + np.arange(count)
    weights = np.maximum(1 - np.abs(indices - centres) / half_width, 0) * (indices >= 0) * (indices < old)
    return indices.clip(0, old - 1), (weights / weights.sum(axis=1, keepdims=True)).astype(np.float32)


@kernel
def _resample(
    source: np.ndarray,
    planes: np.ndarray,
    along_z: np.ndarray,
    rows: np.ndarray,
    along_y: np.ndarray,
    columns: np.ndarray,
    along_x: np.ndarray,
    out: np.ndarray,
) -> None:
    _, height, width = source.shape
    flat = source.reshape(len(source), height * width)
    plane = np.empty(height * width, np.float32)
    row = np.empty(width, np.float32)
    for z in range(len(planes)):
        for i in range(height * width):
            plane[i] = 0
        for k in range(planes.shape[1]):
            old, weight = np.uint64(planes[z, k]), along_z[z, k]
            for i in range(height * width):
                plane[i] += weight * flat[old, i]
        for y in range(len(rows)):
            for x in range(width):
                row[x] = 0
            for k in range(rows.shape[1]):
                start, weight = np.uint64(rows[y, k] * width), along_y[y, k]
                for x in range(np.uint64(width)):
                    row[x] += weight * plane[start + x]
            for x in range(len(columns)):
                out[z, y, x] = 0
            for k in range(columns.shape[1]):
                for x in range(len(columns)):
                    out[z, y, x] += along_x[x, k] * row[np.uint64(columns[x, k])]

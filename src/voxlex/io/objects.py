"""The values in a mask, and where each lies. Time and memory do not depend on how large the ids are."""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import product

import numpy as np

from voxlex.core.errors import VoxlexError
from voxlex.core.image import Array, Shape

MAX_OBJECTS = 1_000_000
MAX_SPLIT_VOXELS = 2**31
# The margin around an object is a quarter of its extent on each axis, within these bounds in voxels.
LEAST_MARGIN, MOST_MARGIN = (2, 4, 4), 32
_BLOCK_VOXELS = 2**23


@dataclass(frozen=True, eq=False)
class Inventory:
    """Each non-zero value in rising order, its count of voxels, and the first and last corner of its box."""

    values: np.ndarray
    voxels: np.ndarray
    first: np.ndarray
    last: np.ndarray

    def crops(self, shape: Shape) -> tuple[np.ndarray, np.ndarray]:
        """The offset and shape of each box with its margin, inside an image of this shape."""
        margin = np.clip((self.last - self.first + 4) // 4, LEAST_MARGIN, MOST_MARGIN)
        start = np.maximum(self.first - margin, 0)
        return start, np.minimum(self.last + 1 + margin, shape) - start


def take_inventory(mask: Array, name: str) -> Inventory:
    """Read a ZYX mask block by block."""
    total = None
    for box in _blocks(mask.shape):
        runs = _runs(mask[box], box[0].start, box[1].start)
        total = _merged([runs] if total is None else [total, runs])
        if len(total.values) > MAX_OBJECTS:
            raise VoxlexError(f"{name} holds more than {MAX_OBJECTS:,} values. Check that it is a mask.")
    assert total is not None
    return total


def connected_pieces(mask: Array) -> np.ndarray:
    """Number the pieces of a mask from 1. Voxels that touch at a corner are connected."""
    from scipy import ndimage

    if math.prod(mask.shape) > MAX_SPLIT_VOXELS:
        raise VoxlexError(
            f"A mask of more than {MAX_SPLIT_VOXELS:,} voxels cannot be split. Give a label image instead."
        )
    return ndimage.label(mask[...] != 0, np.ones((3, 3, 3)))[0]


def _blocks(shape: tuple[int, ...]) -> Iterator[tuple[slice, slice]]:
    depth, height, width = shape
    planes = max(1, _BLOCK_VOXELS // (height * width))
    rows = max(1, _BLOCK_VOXELS // width)
    for z, y in product(range(0, depth, planes), range(0, height, rows)):
        yield slice(z, z + planes), slice(y, y + rows)


def _runs(block: np.ndarray, z_start: int, y_start: int) -> Inventory:
    """One entry for each run of equal non-zero values along x, of which there are far fewer than voxels."""
    changes = np.ones(block.shape, bool)
    np.not_equal(block[..., 1:], block[..., :-1], out=changes[..., 1:])
    starts = np.flatnonzero(changes)
    values = block.ravel()[starts]
    inside = values != 0
    lengths = np.diff(starts, append=block.size)[inside]
    first = np.stack(np.unravel_index(starts[inside], block.shape), axis=1) + np.array([z_start, y_start, 0])
    last = first.copy()
    last[:, 2] += lengths - 1
    return Inventory(values[inside], lengths, first, last)


def _merged(parts: list[Inventory]) -> Inventory:
    values, voxels, first, last = (
        np.concatenate([getattr(part, name) for part in parts])
        for name in ("values", "voxels", "first", "last")
    )
    order = np.argsort(values, kind="stable")
    distinct, starts = np.unique(values[order], return_index=True)
    return Inventory(
        distinct,
        np.add.reduceat(voxels[order], starts),
        np.minimum.reduceat(first[order], starts),
        np.maximum.reduceat(last[order], starts),
    )

"""Pixels that lie uncompressed in one run of a file, where the format's library says they do."""

import math
from collections.abc import Callable
from pathlib import Path

import numpy as np

from voxlex.io.formats.stored import Key, check_length, indices


def reader(
    path: Path, offset: int, *, shape: tuple[int, ...], dtype: np.dtype
) -> Callable[[Key], np.ndarray]:
    """A `Stored.read` for a C-ordered array at an offset. Refuses a file that is too short for it."""
    check_length(path, offset + math.prod(shape) * dtype.itemsize)

    def read(key: Key) -> np.ndarray:
        if tuple(len(indices(part)) for part in key) != shape:
            return np.array(np.memmap(path, dtype, "r", offset, shape)[key], dtype.newbyteorder("="))
        whole = np.fromfile(path, dtype, math.prod(shape), offset=offset).reshape(shape)
        return whole if dtype.isnative else whole.byteswap(inplace=True).view(dtype.newbyteorder())

    return read

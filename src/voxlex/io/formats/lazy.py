"""A stored scene, seen as TCZYX."""

import math
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np

from voxlex.core.errors import VoxlexError
from voxlex.core.image import AXES
from voxlex.io.formats.stored import Stored, empty, file_errors, indices
from voxlex.io.indexing import explicit_slices

_ALWAYS_FITS = 2**30


class LazyArray:
    """A TCZYX array that reads only what integers and slices select. Any thread may index it."""

    ndim = len(AXES)

    def __init__(self, path: Path, stored: Stored, letters: str) -> None:
        self._path, self._stored = path, stored
        long = [axis for axis, size in enumerate(stored.shape) if size > 1]
        self._sources = [[axis for axis in long if letters[axis] == letter] for letter in AXES]
        self._sources[1] += [axis for axis in long if letters[axis] == "S"]
        self._order = [axis for source in self._sources for axis in source]
        self._order += [axis for axis in range(len(letters)) if axis not in long]
        self.shape = tuple(math.prod(stored.shape[axis] for axis in source) for source in self._sources)
        self.dtype = np.dtype(np.uint8) if stored.dtype == bool else stored.dtype.newbyteorder("=")

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> np.ndarray:
        return np.asarray(self[...], dtype)

    def __getitem__(self, key: Any, /) -> np.ndarray:
        if key is Ellipsis:
            return self._read([slice(0, size, 1) for size in self._stored.shape], self.shape)
        parts, squeeze = explicit_slices(key, self.shape)
        if not all(indices(part) for part in parts):
            return empty(tuple(parts), self.dtype)[squeeze]
        stored_key = [slice(0, size, 1) for size in self._stored.shape]
        shape, afterwards = [], []
        for part, source, size in zip(parts, self._sources, self.shape, strict=True):
            merged = len(source) > 1
            if len(source) == 1:
                stored_key[source[0]] = part
            shape.append(size if merged else len(indices(part)))
            afterwards.append(part if merged else slice(None))
        return self._read(stored_key, shape)[*afterwards][squeeze]

    def _read(self, stored_key: list[slice], shape: Sequence[int]) -> np.ndarray:
        self._check_memory(math.prod(shape) * self.dtype.itemsize)
        with file_errors(self._path):
            block = self._stored.read(tuple(stored_key)).transpose(self._order).reshape(shape)
        return block.astype(self.dtype, copy=False)

    def _check_memory(self, size: int) -> None:
        if size > _ALWAYS_FITS:
            import psutil

            if size > psutil.virtual_memory().total:
                raise VoxlexError(
                    f"Reading {self._path} at once takes {size / 2**30:,.0f} GiB, more than this machine's "
                    "memory. Read it in parts through voxlex.io.reading.open_scenes, or crop it."
                )

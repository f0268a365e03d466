"""NumPy's basic indexing, for arrays that are read on demand."""

import operator
from collections.abc import Sequence
from typing import Any


def explicit_slices(key: Any, shape: Sequence[int]) -> tuple[list[slice], tuple[int | slice, ...]]:
    """One explicit slice an axis, and the index that then drops the axes chosen by an integer."""
    items = list(key) if isinstance(key, tuple) else [key]
    gap = next((place for place, item in enumerate(items) if item is Ellipsis), len(items))
    before, after = items[:gap], items[gap + 1 :]
    items = [*before, *[slice(None)] * (len(shape) - len(before) - len(after)), *after]
    if len(items) > len(shape):
        raise IndexError(f"An image has {len(shape)} axes.")
    parts = []
    for item, size in zip(items, shape, strict=True):
        if isinstance(item, slice):
            parts.append(slice(*item.indices(size)))
        else:
            index = range(size)[operator.index(item)]
            parts.append(slice(index, index + 1, 1))
    if any(part.step < 0 for part in parts):
        raise IndexError("A lazy image is read forwards only.")
    return parts, tuple(slice(None) if isinstance(item, slice) else 0 for item in items)

"""Lazy views of one frame of an image or a mask."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np

from voxlex.core.image import Array, Image
from voxlex.io.indexing import explicit_slices


@dataclass(frozen=True, eq=False)
class View:
    """An array whose `read` is called with one slice an axis."""

    shape: tuple[int, ...]
    dtype: np.dtype
    read: Callable[..., np.ndarray]

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> np.ndarray:
        return np.asarray(self[...], dtype)

    def __getitem__(self, key: Any, /) -> np.ndarray:
        parts, squeeze = explicit_slices(key, self.shape)
        return self.read(*parts)[squeeze]


def channel_view(image: Image, frame: int, channels: tuple[int, ...]) -> View:
    """CZYX, with the chosen channels in the chosen order."""

    def read(part: slice, *box: slice) -> np.ndarray:
        wanted = channels[part]
        if wanted == tuple(range(wanted[0], wanted[-1] + 1)):
            return image.data[frame, wanted[0] : wanted[-1] + 1, *box]
        return np.stack([image.data[frame, channel, *box] for channel in wanted])

    return View((len(channels), *image.data.shape[2:]), image.data.dtype, read)


def mask_view(image: Image, frame: int, value: int | None) -> View:
    """ZYX values of a mask. NaN becomes zero, and so does any value but `value`, if that is given."""

    def read(*box: slice) -> np.ndarray:
        planes = image.data[frame, :3, *box]
        values = _colour_codes(planes) if image.rgb else planes[0]
        if values.dtype.kind == "f":
            values = np.where(np.isnan(values), 0, values)
        return values if value is None else values == value

    stored = np.dtype(np.int64) if image.rgb else image.data.dtype
    return View(image.data.shape[2:], stored if value is None else np.dtype(bool), read)


def inside_view(values: Array) -> View:
    return View(values.shape, np.dtype(bool), lambda *box: values[box] != 0)


def _colour_codes(colours: np.ndarray) -> np.ndarray:
    """One number a colour. A grey keeps its level, for masks that were saved as colour pictures."""
    red, green, blue = colours.astype(np.int64)
    levels = 256**colours.itemsize
    return np.where((red == green) & (green == blue), red, ((levels + red) * levels + green) * levels + blue)

"""A sample's pixels, from the sample alone."""

import hashlib
import math
import threading
import zlib
from collections import OrderedDict
from collections.abc import Callable, Hashable, Sequence
from concurrent.futures import Future
from functools import lru_cache
from pathlib import Path

import numpy as np

from voxlex.core.image import Array, Image
from voxlex.core.sample import MaskReading, Sample
from voxlex.core.volume import Region
from voxlex.io.objects import connected_pieces
from voxlex.io.reading import Scene, open_scenes
from voxlex.io.stamps import changed, check_unchanged, stamp_array
from voxlex.io.views import channel_view, inside_view, mask_view

# A field up to this size is decoded once for all its objects. In a larger one each reads its own box.
FIELD_BYTES = 2**28
_KEPT_FIELDS = 16
_KEPT_HEADERS = 1024


def open_region(sample: Sample) -> Region:
    """The image and mask of a sample: lazy for a whole image, and a copy of its box for an object."""
    data: Array = channel_view(open_image(sample), sample.frame or 0, sample.channels)
    if sample.object is not None:
        field = data if sample.image else _decoded(sample, (sample.path, *_image_key(sample)), data)
        data = field[:, *sample.box].copy()
    return Region(data, open_mask(sample), open_nucleus(sample))


def open_image(sample: Sample) -> Image:
    """The whole scene that a sample lies in."""
    return sample.image or _scenes(sample.path, sample.axes, sample.stamp)[sample.scene or 0].image


def open_mask(sample: Sample) -> Array | None:
    if sample.outline is not None:
        return unpack_mask(sample.outline, sample.shape)
    if sample.mask is None:
        return None
    values = _mask_values(sample, sample.mask, sample.mask_reading)
    return inside_view(values) if sample.object is None else values[...] == sample.object


def open_nucleus(sample: Sample) -> Array | None:
    """In an object's crop, this holds the neighbours' nuclei too."""
    if sample.nucleus_outline is not None:
        return unpack_mask(sample.nucleus_outline, sample.shape)
    if sample.nucleus_mask is None:
        return None
    return inside_view(_mask_values(sample, sample.nucleus_mask, sample.nucleus_reading))


def _mask_values(sample: Sample, path: Path, reading: MaskReading) -> Array:
    image = _scenes(path, reading.axes, reading.stamp)[reading.scene].image
    values = mask_view(image, reading.frame, reading.value)
    if sample.object is None:
        return values
    return _decoded(sample, (path, reading), values, connected_pieces if reading.split else None)[sample.box]


def pack_mask(mask: np.ndarray) -> bytes:
    """A boolean mask as a sample's `outline`, small enough to keep and to send to a worker."""
    return zlib.compress(np.packbits(mask).data, 1)


def unpack_mask(packed: bytes, shape: tuple[int, ...]) -> np.ndarray:
    bits = np.unpackbits(np.frombuffer(zlib.decompress(packed), np.uint8), count=math.prod(shape))
    return bits.view(bool).reshape(shape)


def check_sample(sample: Sample) -> None:
    """Raise `VoxlexError` if what was read of a sample may not be what its study listed."""
    if sample.image is None:
        check_unchanged(sample.path, _scenes(sample.path, sample.axes, sample.stamp), sample.stamp)
    elif sample.object is None and stamp_array(sample.image.data[...]) != sample.stamp:
        raise changed(sample.id)
    for path, reading in sample.mask_files:
        check_unchanged(path, _scenes(path, reading.axes, reading.stamp), reading.stamp)


def fingerprint(sample: Sample) -> str:
    """A digest of all that decides a sample's pixels and masks, as they were when its study was opened."""
    crop = sample.offset, sample.shape, sample.object, sample.outline
    masks = sample.mask_reading, sample.nucleus_reading, sample.nucleus_outline
    return hashlib.sha256(repr((_image_key(sample), masks, crop)).encode()).hexdigest()


def _image_key(sample: Sample) -> tuple[Hashable, ...]:
    return sample.stamp, sample.axes, sample.scene, sample.frame, sample.channels


def keep_scenes(path: Path, axes: str | None, stamp: str, *, scenes: Sequence[Scene]) -> None:
    """Keep the headers that listing a study has read. Parsing them again would hold up all threads."""
    _headers(path, axes, stamp)[:] = scenes


def _scenes(path: Path, axes: str | None, stamp: str) -> Sequence[Scene]:
    if not (scenes := _headers(path, axes, stamp)):
        check_unchanged(path, opened := open_scenes(path, axes=axes), stamp)
        scenes[:] = opened
    return scenes


@lru_cache(maxsize=_KEPT_HEADERS)
def _headers(path: Path, axes: str | None, stamp: str) -> list[Scene]:
    """A place for a file's scenes. The stamp keeps them from outliving its content."""
    return []


def _decoded(
    sample: Sample, key: Hashable, array: Array, convert: Callable[[Array], np.ndarray] | None = None
) -> Array:
    def decode() -> np.ndarray:
        values = convert(array) if convert else array[...]
        check_sample(sample)  # Or other pixels would be kept under this key.
        return values

    too_large = math.prod(array.shape) * array.dtype.itemsize > FIELD_BYTES
    return array if too_large and not convert else _fields.get(key, decode)


class _Fields:
    """The fields used last. Threads that want the same one wait for the first of them to decode it."""

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._entries: OrderedDict[Hashable, Future[np.ndarray]] = OrderedDict()

    def get(self, key: Hashable, decode: Callable[[], np.ndarray]) -> np.ndarray:
        mine: Future[np.ndarray] = Future()
        with self._lock:
            entry = self._entries.setdefault(key, mine)
            self._entries.move_to_end(key)
        if entry is mine:
            self._trim()
            try:
                mine.set_result(decode())
            except BaseException as error:
                with self._lock:
                    self._entries.pop(key, None)
                mine.set_exception(error)
        return entry.result()

    def _trim(self) -> None:
        """Make room for one more field. Its partners, of the image and its two masks, always stay."""
        with self._lock:
            while len(self._entries) > 3 and (
                len(self._entries) > _KEPT_FIELDS or self._bytes() > FIELD_BYTES
            ):
                self._entries.popitem(last=False)

    def _bytes(self) -> int:
        return sum(entry.result().nbytes for entry in self._entries.values() if entry.done())


_fields = _Fields()

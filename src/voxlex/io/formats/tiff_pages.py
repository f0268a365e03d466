"""Reading parts of TIFF pages, each read with a file handle of its own.

Strips and tiles are chosen here because tifffile's `asarray` decodes whole pages, and its `aszarr` is slower.
"""

import math
import struct
from collections.abc import Sequence
from functools import cache
from itertools import groupby, product
from pathlib import Path
from typing import Any

import numpy as np
from tifffile import PHOTOMETRIC, FileHandle

from voxlex.io.formats.stored import Key, Unreadable, check_length, check_size, empty, incomplete, indices

PAGE_AXES = "SZYXS"
_DESCRIPTION = 270
MAX_CHUNK_VALUES = 2**31

# A strip or tile that a selection touches: its number, the part of it that is taken, and where that goes.
Segment = tuple[int, Key, tuple[int | slice, ...]]


def prepare(page: Any) -> Any:
    """Make a page's decoder, which may look into the file, while that is still open."""
    if not is_raw(page.keyframe):
        page.keyframe.init_decode()
    return page


def is_colour(layout: Any) -> bool:
    return layout.photometric in (PHOTOMETRIC.RGB, PHOTOMETRIC.YCBCR) and layout.samplesperpixel in (3, 4)


def check_chain(tiff: Any) -> None:
    """Refuse a file whose last readable page points to another, which tifffile only logs."""
    tiff.filehandle.seek(tiff.pages.next_page_offset)
    if tiff.filehandle.read(tiff.tiff.offsetsize) != bytes(tiff.tiff.offsetsize):
        raise incomplete(f"{tiff.filename} breaks off after page {len(tiff.pages)}")


def check_first_page(tiff: Any) -> None:
    """Refuse a file that has lost its first page, or the description that OME-TIFF keeps at its very end."""
    if not tiff.pages:
        raise incomplete("it has no first page")
    page = tiff.pages.first
    check_size(PAGE_AXES, page.shaped)
    if not page.description:
        tiff.filehandle.seek(page.offset)
        (listed,) = struct.unpack(tiff.tiff.tagnoformat, tiff.filehandle.read(tiff.tiff.tagnosize))
        entries = tiff.filehandle.read(listed * tiff.tiff.tagsize)
        codes = np.frombuffer(entries, f"{tiff.byteorder}u2")[:: tiff.tiff.tagsize // 2]
        if _DESCRIPTION in codes and _DESCRIPTION not in page.tags:
            raise incomplete("its description is cut off")


def _check_pages(pages: Sequence[Any]) -> None:
    """Refuse pages that differ in shape or type, lack a strip or tile, or lie past the end of their file."""
    first = pages[0].keyframe
    for layout, group in groupby(pages, lambda page: page.keyframe):
        path, end = Path(layout.parent.filehandle.path), 0
        if layout.shaped != first.shaped or layout.dtype != first.dtype:
            raise incomplete(f"a page of {path.name} differs from the first in size or type")
        raw, segments = is_raw(layout), math.prod(layout.chunked)
        if not raw and math.prod(layout.chunks) > MAX_CHUNK_VALUES:
            raise Unreadable(
                f"claims strips or tiles of the shape {layout.chunks}, and the limit is "
                f"{MAX_CHUNK_VALUES:,} values. If the header is right, save it with smaller tiles."
            )
        for page in group:
            offsets, counts = page.dataoffsets, page.databytecounts
            if raw and offsets[0]:
                end = max(end, offsets[0] + layout.nbytes)
            elif len(offsets) < segments or not (all(offsets) and all(counts)):
                raise incomplete(f"a page of {path.name} lacks some of its pixels")
            else:
                end = max(end, *map(sum, zip(offsets, counts, strict=True)))
        check_length(path, end)


def is_raw(layout: Any) -> bool:
    return layout.is_final and not layout.is_tiled


class PageStack:
    """Pages of one shape on a grid. A key has one slice for each axis of the grid, then of `PAGE_AXES`."""

    def __init__(self, pages: Sequence[Any], grid: tuple[int, ...]) -> None:
        _check_pages(pages)
        self.pages, self.numbers = pages, np.arange(len(pages)).reshape(grid)
        self.shape, self.dtype = (*grid, *pages[0].keyframe.shaped), pages[0].keyframe.dtype

    def read(self, key: Key) -> np.ndarray:
        across, within = key[: -len(PAGE_AXES)], key[-len(PAGE_AXES) :]
        result = empty(key, self.dtype)
        planes = result.reshape(-1, *result.shape[len(across) :])
        segments = cache(lambda layout: _segments(layout, within))
        targets = zip((self.pages[int(number)] for number in self.numbers[across].flat), planes, strict=True)
        for tiff, group in groupby(targets, lambda target: target[0].parent):
            dtype = self.dtype.newbyteorder(tiff.byteorder)
            with Path(tiff.filehandle.path).open("rb") as stream, FileHandle(stream) as file:
                for page, plane in group:
                    if not is_raw(layout := page.keyframe):
                        _decode(file, page, segments(layout), plane)
                    elif plane.shape == layout.shaped:
                        file.read_array(dtype, offset=page.dataoffsets[0], out=plane)
                    else:
                        _read_rows(file, page, within, plane)
        return result


def _read_rows(file: FileHandle, page: Any, key: Key, target: np.ndarray) -> None:
    """Only the rows of a box. Mapping each page into memory takes up to three times as long."""
    _, depth, height, width, samples = page.keyframe.shaped
    dtype = target.dtype.newbyteorder(page.parent.byteorder)
    rows = np.empty((key[2].stop - key[2].start, width, samples), target.dtype)
    for (i, sample), (j, z) in product(enumerate(indices(key[0])), enumerate(indices(key[1]))):
        first_row = (sample * depth + z) * height + key[2].start
        file.read_array(dtype, offset=page.dataoffsets[0] + first_row * rows[0].nbytes, out=rows)
        target[i, j] = rows[:: key[2].step, key[3], key[4]]


def _segments(layout: Any, key: Key) -> list[Segment]:
    if layout.is_tiled:
        chunk = (1, layout.tiledepth, layout.tilelength, layout.tilewidth)
    else:
        chunk = (1, 1, layout.rowsperstrip, layout.imagewidth)
    _, deep, high, wide = (-(-size // side) for size, side in zip(layout.shaped, chunk, strict=False))
    return [
        (
            ((s[0] * deep + z[0]) * high + y[0]) * wide + x[0],
            (z[1], y[1], x[1], key[4]),
            (s[2].start, z[2], y[2], x[2]),
        )
        for s, z, y, x in product(*map(_overlaps, key, chunk))
    ]


def _decode(file: FileHandle, page: Any, segments: list[Segment], target: np.ndarray) -> None:
    layout = page.keyframe
    for number, taken, place in segments:
        file.seek(page.dataoffsets[number])
        encoded = file.read(page.databytecounts[number])
        decoded, *_ = layout.decode(encoded, number, jpegtables=page.jpegtables, jpegheader=layout.jpegheader)
        target[place] = decoded[taken]


def _overlaps(part: slice, side: int) -> list[tuple[int, slice, slice]]:
    """For each chunk that a slice touches along one axis: its number, the part taken, and where that goes."""
    found = []
    index, done = part.start, 0
    while index < part.stop:
        number, start = divmod(index, side)
        stop = min(side, part.stop - number * side)
        count = len(range(start, stop, part.step))
        found.append((number, slice(start, stop, part.step), slice(done, done + count)))
        index, done = index + count * part.step, done + count
    return found

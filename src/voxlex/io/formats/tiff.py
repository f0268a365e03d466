"""TIFF: plain, ImageJ, SCIFIO, MetaMorph, LSM and Aperio. OME-TIFF has a module of its own."""

import logging
import math
from pathlib import Path
from typing import Any

import tifffile

from voxlex.io.formats import ome_tiff, raw, tiff_metadata
from voxlex.io.formats.stored import Stored, Unreadable, check_size, incomplete, split_positions
from voxlex.io.formats.tiff_pages import (
    PAGE_AXES,
    PageStack,
    check_chain,
    check_first_page,
    is_colour,
    is_raw,
    prepare,
)

# What tifffile logs about a damaged file is raised here as one error.
logging.getLogger("tifffile").addHandler(logging.NullHandler())

# tifffile's letters for wavelengths, and for positions, regions and mosaic tiles.
_LETTERS = {**{letter: letter for letter in "TCZYXS"}, "E": "C", "P": "P", "R": "P", "M": "P"}
_MISFIT = "has pages that do not add up to the shape in its header. Export it as OME-TIFF."
_PREVIEWS = ("Thumbnail", "Label", "Macro")


def scenes(path: Path) -> list[Stored]:
    with tifffile.TiffFile(path) as tiff:
        check_first_page(tiff)
        if tiff.is_ome and (found := ome_tiff.scenes_of_tiff(path, tiff)):
            return found
        if tiff.is_stk:
            tiff.is_imagej = False  # A description left by ImageJ would hide all planes but the first.
        tiff.is_ome = False
        all_series = _full_size_series(tiff)
        first = all_series[0]
        appended = len(all_series) > 1 and all(
            series.keyframe.hash == first.keyframe.hash and series.size == first.keyframe.size
            for series in all_series
        )
        if appended:
            pages = [series.keyframe for series in all_series]
            return [_from_pages(path, tiff, pages, [("Q", len(pages)), *_dimensions(tiff, first)])]
        return [scene for series in all_series for scene in _series_scenes(path, tiff, series)]


def _full_size_series(tiff: Any) -> list[Any]:
    """tifffile's series without previews, unless it had to give up on what the header states."""
    declared = "shaped" if tiff.is_shaped else "imagej" if tiff.is_imagej else None
    if declared == "imagej":
        check_size("TZC", [int(tiff.imagej_metadata.get(key, 1)) for key in ("frames", "slices", "channels")])
    all_series = tiff.series
    kind = all_series[0].kind
    if (declared and kind == "generic") or (kind == "shaped" and not _fits_descriptions(tiff)):
        raise incomplete("it holds fewer planes than its header states")
    if kind not in ("imagej", "stk", "lsm"):
        check_chain(tiff)
    first, *others = all_series
    return [
        first,
        *(other for other in others if other.name not in _PREVIEWS and not other.keyframe.is_reduced),
    ]


def _fits_descriptions(tiff: Any) -> bool:
    sizes = [series.size for series in tiff.series]
    return sizes == [math.prod(described["shape"]) for described in tiff.shaped_metadata]


def _series_scenes(path: Path, tiff: Any, series: Any) -> list[Stored]:
    check_size(series.axes, series.shape)
    layout, dimensions = series.keyframe, _dimensions(tiff, series)
    if not is_raw(layout) or series.dataoffset is None:
        return split_positions(_from_pages(path, tiff, _pages(series), dimensions))
    # The planes follow one another, and ImageJ and MetaMorph may list only the first.
    letters, shape = zip(*dimensions, strict=True)
    if math.prod(shape) != series.size:
        raise Unreadable(_MISFIT)
    read = raw.reader(path, series.dataoffset, shape=shape, dtype=layout.dtype.newbyteorder(tiff.byteorder))
    return split_positions(_scene(tiff, layout, axes="".join(letters), shape=shape, read=read))


def _pages(series: Any) -> list[Any]:
    count = series.size // series.keyframe.size
    present = [page for page in series.pages if page is not None]
    if len(present) < count:
        raise incomplete(f"it holds {len(present)} of the {count} planes that its header states")
    return present[:count]


def _dimensions(tiff: Any, series: Any) -> list[tuple[str, int]]:
    """The letter and length of each axis, slowest first."""
    layout = series.keyframe
    if (listed := tiff_metadata.scifio_axes(tiff)) and layout.samplesperpixel == 1:
        return [(letter, length) for letter, length, _ in listed]
    axes = "".join(_LETTERS.get(letter, "Q") for letter in series.axes)
    if series.kind == "stk" and "Q" in axes and not tiff.stk_metadata["ZDistance"].any():
        # Fast streams repeat their millisecond time stamps, which tifffile takes for an unknown axis.
        times = tiff.stk_metadata["TimeCreated"]
        axes = axes.replace("Q", "T") if times[-1] != times[0] else axes
    if series.kind == "shaped" and '"axes"' not in layout.shaped_description and "S" in axes:
        # tifffile stores a bare array with 3 or 4 along an axis as colour, whatever it is.
        picture = axes.endswith("S") and (layout.dtype == "uint8" or min(layout.shape[:2]) > layout.shape[2])
        axes = axes if picture else "Q" * (len(axes) - 2) + "YX"
    return list(zip(axes, series.shape, strict=True))


def _from_pages(path: Path, tiff: Any, pages: list[Any], dimensions: list[tuple[str, int]]) -> Stored:
    layout = pages[0].keyframe
    long = [(letter, size) for letter, size in dimensions if size > 1]
    in_page = [size for size in layout.shaped if size > 1]
    grid, tail = long[: len(long) - len(in_page)], long[len(long) - len(in_page) :]
    if [size for _, size in tail] != in_page or math.prod(size for _, size in grid) != len(pages):
        raise Unreadable(_MISFIT)
    unused = [letter if letter in "YX" and letter not in dict(long) else "Q" for letter in PAGE_AXES]
    letters = iter(letter for letter, _ in tail)
    page_axes = [
        next(letters) if size > 1 else spare for size, spare in zip(layout.shaped, unused, strict=True)
    ]
    axes = "".join([*(letter for letter, _ in grid), *page_axes])
    stack = PageStack(list(map(prepare, pages)), tuple(size for _, size in grid))
    members = dict.fromkeys(page.parent for page in pages)
    files = tuple(path if member is tiff else Path(member.filehandle.path) for member in members)
    return _scene(tiff, layout, axes=axes, shape=stack.shape, read=stack.read, files=files)


def _scene(tiff: Any, layout: Any, *, axes: str, **pixels: Any) -> Stored:
    rgb = is_colour(layout) and "S" in axes and "C" not in axes
    return Stored(
        axes=axes,
        dtype=layout.dtype,
        spacing=tiff_metadata.spacing(tiff),
        channels=tiff_metadata.channel_names(tiff),
        rgb=rgb,
        alpha=rgb and layout.samplesperpixel == 4,
        **pixels,
    )

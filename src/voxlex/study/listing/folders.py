"""Folders laid out as class/image or class/group/image, with masks beside their images."""

import re
from collections import defaultdict
from collections.abc import Iterator
from itertools import islice
from pathlib import Path, PurePosixPath

from voxlex.core.errors import VoxlexError
from voxlex.io.formats import SUFFIXES
from voxlex.io.reading import is_image
from voxlex.study.listing.patterns import stack_name, stack_template
from voxlex.study.listing.records import MAX_ROWS, Listing, Record
from voxlex.study.remarks import Remarks

# The column that a file belongs in, by the end of its name or by the folder that holds it.
MASK_ENDINGS = {
    "_cp_masks": "objects",
    "_masks": "objects",
    "_labels": "objects",
    "_label": "objects",
    "_mask": "mask",
}
MASK_FOLDERS = {"masks": "mask", "mask": "mask", "labels": "objects"}
_IMAGE_FOLDER = "images"
_CELLPOSE_PICTURES = ("_cp_outlines", "_outlines", "_cp_output", "_flows")
_SYSTEM_NAMES = ("__macosx", "thumbs.db", "desktop.ini", "$recycle.bin", "@eadir")
_RESULT_FILES = ({"report.html", "summary.json"}, {".voxlex"})
_EXTENSION = re.compile(rf"(\.ome)?({'|'.join(map(re.escape, SUFFIXES))})?\Z", re.IGNORECASE)


def list_file(path: Path) -> Listing:
    return Listing(path.parent, [Record({"path": path.name})])


def list_folder(folder: Path, remarks: Remarks, slice_pattern: str | None) -> Listing:
    """One record an image, with the columns that a sheet of the same study would have."""
    found = islice(_walk(folder, remarks, (folder.resolve(),)), MAX_ROWS + 1)
    files = [PurePosixPath(path.relative_to(folder).as_posix()) for path in found]
    if len(files) > MAX_ROWS:
        raise VoxlexError(f"{folder} holds more than {MAX_ROWS:,} images. Split the study.")
    images = [file for file in files if _mask_column(file) is None]
    if not images:
        raise VoxlexError(
            *remarks.problems,
            f"{folder} holds no images{', only masks' if files else ''}. Give a folder laid out as "
            f"class/image, or a sample sheet. voxlex reads {', '.join(SUFFIXES)}.",
        )
    masks = _pair_masks(images, files, remarks, slice_pattern)
    return Listing(
        folder, [Record({"path": str(image), **_place(image), **masks[image]}) for image in images]
    )


def _walk(folder: Path, remarks: Remarks, above: tuple[Path, ...]) -> Iterator[Path]:
    try:
        children = sorted(folder.iterdir())
    except OSError as error:
        remarks.problem(f"{folder} cannot be listed ({error.strerror}). Check its permissions.")
        return
    names = {child.name for child in children}
    if len(above) > 1 and any(marks <= names for marks in _RESULT_FILES):
        remarks.note("Folders of earlier results were ignored.", folder.name)
        return
    for child in children:
        if child.name.startswith(".") or child.name.lower() in _SYSTEM_NAMES:
            continue
        if is_image(child) and not _stem(child.name).lower().endswith(_CELLPOSE_PICTURES):
            yield child
        elif not child.is_dir():
            remarks.note("Files that are not images to analyse were ignored.", child.name)
        elif (real := child.resolve()) not in above:  # A link may lead back up.
            yield from _walk(child, remarks, (*above, real))


def _stem(name: str) -> str:
    return _EXTENSION.sub("", name, count=1)


def _study_folders(file: PurePosixPath) -> tuple[str, ...]:
    """The folders above a file, but for those that only keep images and masks apart."""
    return tuple(
        part for part in file.parent.parts if part.lower() != _IMAGE_FOLDER and not _folder_column(part)
    )


def _folder_column(name: str) -> str | None:
    return "mask" if name.lower().endswith("_masks") else MASK_FOLDERS.get(name.lower())


def _place(image: PurePosixPath) -> dict[str, str]:
    return dict(zip(("label", "group"), _study_folders(image), strict=False))


def _mask_ending(file: PurePosixPath) -> str:
    stem = _stem(file.name).lower()
    return next((ending for ending in MASK_ENDINGS if stem.endswith(ending)), "")


def _mask_column(file: PurePosixPath) -> str | None:
    by_folder = filter(None, map(_folder_column, file.parent.parts))
    return MASK_ENDINGS.get(_mask_ending(file)) or next(by_folder, None)


def _pairing_key(file: PurePosixPath) -> tuple[str, ...]:
    """What an image and its mask have in common. Cellpose names the mask of a.ome.tif a.ome_cp_masks.tif."""
    stem = _stem(_stem(file.name).lower().removesuffix(_mask_ending(file)))
    return *_study_folders(file), stem


def _pair_masks(
    images: list[PurePosixPath], files: list[PurePosixPath], remarks: Remarks, slice_pattern: str | None
) -> dict[PurePosixPath, dict[str, str]]:
    owners = defaultdict(list)
    for image in images:
        owners[_pairing_key(image)].append(image)
        if slice_pattern and (template := stack_template(slice_pattern, str(image))):
            owners[_pairing_key(PurePosixPath(stack_name(template)))].append(image)
    paired: dict[PurePosixPath, dict[str, str]] = {image: {} for image in images}
    for mask in files:
        if (column := _mask_column(mask)) is None:
            continue
        if _pairing_key(mask) not in owners:
            remarks.note("Files named like masks have no image of that name, and were ignored.", str(mask))
        for image in owners.get(_pairing_key(mask), ()):
            if (other := paired[image].setdefault(column, str(mask))) != str(mask):
                remarks.problem(f"{image} has two masks, {other} and {mask}. Move one away.")
    return paired

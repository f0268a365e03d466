"""An input, as the samples that it holds."""

import math
import os
from collections import Counter, defaultdict
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Union

from voxlex.core.errors import VoxlexError, some_of
from voxlex.core.progress import track
from voxlex.core.sample import Sample, Skipped, Study
from voxlex.core.text import printable
from voxlex.io.formats.slices import look_like_slices
from voxlex.io.reading import is_image
from voxlex.io.regions import keep_scenes
from voxlex.io.stamps import changed, stamp_scenes, status
from voxlex.settings import Settings
from voxlex.study.fields import Field, check_count, list_fields, relative_names
from voxlex.study.grouping import assign_groups, without_repeats
from voxlex.study.listing.folders import list_file, list_folder
from voxlex.study.listing.records import Listing
from voxlex.study.listing.rows import read_rows
from voxlex.study.listing.sheets import is_sheet, list_rows, list_sheet
from voxlex.study.masks import Masks
from voxlex.study.names import check_case, joined_names
from voxlex.study.remarks import Remarks

if TYPE_CHECKING:
    import pandas as pd

Input = Union[str, os.PathLike[str], "pd.DataFrame"]
SHEET_NAME = "samples.csv"


def open_study(input: Input, options: Settings, *, labelled: bool) -> Study:
    """List the samples of a sheet, a table, a folder or one image, or raise every problem of every row.

    No pixels but those of masks are decoded. `labelled` says whether every sample must have a label.
    """
    study, problems = list_study(input, options, labelled=labelled, headers_only=False)
    if problems:
        raise VoxlexError(*problems)
    return study


def list_study(
    input: Input, options: Settings, *, labelled: bool | None, headers_only: bool
) -> tuple[Study, tuple[str, ...]]:
    """The part of a study that is in order, and the problems of the rest.

    With `headers_only`, only label images are decoded and no file is stamped: such samples are for showing.
    If `labelled` is `None`, labels are required of all rows when any has one.
    """
    remarks = Remarks()
    listing = _list(input, options, remarks)
    if labelled is None:
        labelled = bool(options.label) or any(record.cells.get("label") for record in listing.records)
    rows = read_rows(listing, options, remarks, labelled=labelled)
    before = {row.path: status(row.path) for row in rows}
    fields = without_repeats(list_fields(rows, listing.folder, options, remarks), remarks)
    groups, study = assign_groups(fields, options, remarks, from_sheet=listing.sheet is not None)
    _check_masking(fields, options, remarks, labelled=labelled, from_sheet=listing.sheet is not None)
    if listing.sheet is None and look_like_slices(list({field.row.path for field in fields})):
        remarks.note(
            "Some file names look like slices or channels of one image, but each file is a sample. To stack "
            "them, give a pattern such as --slice-pattern '*_z{z}.tif' or '*_ch{c}.tif'."
        )

    masks = Masks(options, remarks, headers_only=headers_only)
    samples: list[Sample] = []
    wholes = _whole_samples(fields, groups, listing.folder, options)
    stamps: dict[Path, str] = {}
    for field, whole in track(zip(fields, wholes, strict=True), "Listing samples", len(fields)):
        with remarks.collecting(field.row.origin):
            if not headers_only and whole.path not in stamps:
                stamps[whole.path] = stamp_scenes(field.scenes)
                if status(whole.path) != before[whole.path]:  # Its headers may be of other content.
                    raise changed(whole.path)
                keep_scenes(whole.path, options.axes, stamps[whole.path], scenes=field.scenes)
            whole = masks.with_nucleus(field, replace(whole, stamp=stamps.get(whole.path, "")))
            samples.extend([whole] if field.row.mask is None else masks.apply(field, whole))
        check_count(len(samples))
    masks.check_study()
    _check_samples(samples, remarks)
    for kind in ("label", "group") if labelled else ():
        if kind == "label" or (study.named and "path" not in options.group):
            with remarks.collecting():
                check_case(kind, (getattr(sample, kind) for sample in samples))
    skipped = [Skipped(printable(entry.id), printable(entry.reason)) for entry in remarks.skipped]
    study = study.revised(
        sorted(samples, key=lambda sample: sample.id), skipped=skipped, notes=map(printable, remarks.notes)
    )
    return study, remarks.problems


def _list(input: Input, options: Settings, remarks: Remarks) -> Listing:
    if not isinstance(input, str | os.PathLike):
        table = input.reset_index() if any(input.index.names) else input
        return list_rows([table.columns, *table.itertuples(index=False)], "the table", Path.cwd(), remarks)
    path = Path(input).expanduser()
    try:
        if not path.exists():
            raise VoxlexError(f"{path} does not exist. Give a sample sheet, a folder of images or one image.")
        path = path.resolve() if path.is_dir() else path.parent.resolve() / path.name
        if is_sheet(path):
            return list_sheet(path, remarks)
        if is_image(path):
            return list_file(path)
        if not path.is_dir():
            raise VoxlexError(
                f"{path} is no sample sheet (CSV, TSV, XLSX), folder or image that voxlex reads."
            )
        if is_sheet(path / SHEET_NAME):
            remarks.note(f"The folder holds {SHEET_NAME}, so the images were taken from that sheet.")
            return list_sheet(path / SHEET_NAME, remarks)
        return list_folder(path, remarks, options.slice_pattern)
    except OSError as error:
        raise VoxlexError(f"{path} cannot be read ({error.strerror}). Check its permissions.") from None


def _whole_samples(
    fields: list[Field], groups: list[str], folder: Path, options: Settings
) -> Iterator[Sample]:
    """Each field as one sample. Where a field has several masks, their names tell the samples apart."""
    masks = defaultdict(set)
    for field in fields:
        masks[field.name].add(field.row.mask)
    shared = [mask for found in masks.values() if len(found) > 1 for mask in found if isinstance(mask, Path)]
    mask_names = relative_names(shared, folder)
    labels = joined_names(field.label for field in fields)
    for field, group in zip(fields, groups, strict=True):
        name, mask, image = field.name, field.row.mask, field.scene.image
        if len(masks[name]) > 1 and isinstance(mask, Path):
            name += "_" + mask_names[mask].replace("/", "_")
        yield Sample(
            id=name,
            path=field.row.path,
            listed_path=field.row.listed_path,
            label=labels[field.label] or None,
            group=group,
            shape=field.shape,
            voxels=math.prod(field.shape),
            spacing=image.spacing,
            scene=field.place,
            frame=field.frame,
            channels=field.channels,
            channel_names=tuple(image.channels[channel] for channel in field.channels),
            rgb=image.rgb and field.channels == (0, 1, 2),
            metadata=field.metadata,
            axes=options.axes,
            stored_as=f"{field.scene.axes} {image.data.dtype}",
        )


def _check_masking(
    fields: list[Field], options: Settings, remarks: Remarks, *, labelled: bool, from_sheet: bool
) -> None:
    """An empty cell in a sheet is a choice. In class folders, a mask that is not there has been lost."""
    bare = [field.file_name for field in fields if field.row.mask is None]
    if fields and len(bare) == len(fields) and (options.mask_value is not None or options.split_mask):
        say = remarks.problem if labelled else remarks.note
        say("--mask-value and --split-mask need masks, and the study has none. Add them.")
    if 0 < len(bare) < len(fields) and labelled and not from_sheet:
        for name in bare:
            remarks.problem(f"{name} has no mask, though other images have. Add it, or move the image away.")
    elif 0 < len(bare) < len(fields):
        remarks.note(
            "Some images have no mask, so all of each is used. That alone may set them apart.", *bare
        )


def _check_samples(samples: list[Sample], remarks: Remarks) -> None:
    if repeated := [name for name, count in Counter(sample.id for sample in samples).items() if count > 1]:
        remarks.problem(f"Several rows give the same sample ({some_of(repeated)}). List each once.")
    if not samples and not remarks.problems:
        reasons = some_of(remarks.skipped)
        remarks.problem(
            f"No sample can be analysed: {reasons}. Check the masks."
            if reasons
            else "No frame lies in the ranges of --frame-labels. Frames count from 0."
        )

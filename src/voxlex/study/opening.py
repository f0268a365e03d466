"""An input, as the samples that it holds."""

import math
import os
from collections import Counter, defaultdict
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

from voxlex.core.errors import VoxlexError, some_of
from voxlex.core.options import InputOptions
from voxlex.core.progress import track
from voxlex.core.sample import Sample, Study
from voxlex.io.formats.slices import look_like_slices
from voxlex.io.reading import is_image
from voxlex.io.regions import keep_scenes
from voxlex.study.fields import Field, check_count, list_fields, relative_names
from voxlex.study.findings import Findings
from voxlex.study.grouping import assign_groups, without_repeats
from voxlex.study.listing.folders import list_file, list_folder
from voxlex.study.listing.records import Listing
from voxlex.study.listing.rows import read_rows
from voxlex.study.listing.sheets import is_sheet, list_sheet
from voxlex.study.masks import Masks, stamp_scenes

SHEET_NAME = "samples.csv"


def open_study(input: str | os.PathLike[str], options: InputOptions, *, labelled: bool) -> Study:
    """List the samples of a sheet, a folder or one image. No pixels but those of masks are decoded.

    Parameters
    ----------
    labelled
        Whether every sample must have a label. Labels that are there are kept either way.

    Raises
    ------
    VoxlexError
        With every problem of every row and header.
    """
    study, problems = survey_study(input, options, labelled=labelled, headers_only=False)
    if problems:
        raise VoxlexError(*problems)
    return study


def survey_study(
    input: str | os.PathLike[str], options: InputOptions, *, labelled: bool | None, headers_only: bool
) -> tuple[Study, tuple[str, ...]]:
    """The part of a study that is in order, and the problems of the rest.

    With `headers_only`, only label images are decoded and no file is stamped: such samples are for showing.
    If `labelled` is `None`, labels are required of all rows when any has one.
    """
    findings = Findings()
    listing = _list(Path(input).expanduser(), options, findings)
    if labelled is None:
        labelled = bool(options.label) or any(record.cells.get("label") for record in listing.records)
    rows = read_rows(listing, options, findings, labelled=labelled)
    fields = without_repeats(list_fields(rows, listing.folder, options, findings), findings)
    groups, grouping = assign_groups(fields, options, findings, from_sheet=listing.sheet is not None)
    _check_masking(fields, options, findings, labelled=labelled, from_sheet=listing.sheet is not None)
    _note_spellings(fields, findings)
    if listing.sheet is None and look_like_slices(list({field.row.path for field in fields})):
        findings.note(
            "Some file names look like slices or channels of one image, but each file is a sample. To stack "
            "them, give a pattern such as --slice-pattern '*_z{z}.tif' or '*_ch{c}.tif'."
        )

    masks = Masks(options, findings, headers_only=headers_only)
    samples: list[Sample] = []
    wholes = _whole_samples(fields, groups, listing.folder, options)
    stamps: dict[Path, str] = {}
    for field, whole in track(zip(fields, wholes, strict=True), "Listing samples", len(fields)):
        with findings.collecting(field.row.origin):
            if not headers_only and whole.path not in stamps:
                stamps[whole.path] = stamp_scenes(field.scenes)
                keep_scenes(whole.path, options.axes, stamps[whole.path], scenes=field.scenes)
            whole = replace(whole, stamp=stamps.get(whole.path, ""))
            samples.extend([whole] if field.row.mask is None else masks.apply(field, whole))
        check_count(len(samples))
    masks.check_study()
    _check_samples(samples, findings)
    study = Study(
        samples=tuple(sorted(samples, key=lambda sample: sample.id)),
        grouping=grouping,
        skipped=tuple(sorted(findings.skipped, key=lambda skipped: skipped.id)),
        notes=findings.notes,
    )
    return study, findings.problems


def _list(path: Path, options: InputOptions, findings: Findings) -> Listing:
    try:
        if not path.exists():
            raise VoxlexError(f"{path} does not exist. Give a sample sheet, a folder of images or one image.")
        path = path.resolve() if path.is_dir() else path.parent.resolve() / path.name
        if is_sheet(path):
            return list_sheet(path, findings)
        if is_image(path):
            return list_file(path)
        if not path.is_dir():
            raise VoxlexError(
                f"{path} is no sample sheet (CSV, TSV, XLSX), folder or image that voxlex reads."
            )
        if is_sheet(path / SHEET_NAME):
            findings.note(f"The folder holds {SHEET_NAME}, so the images were taken from that sheet.")
            return list_sheet(path / SHEET_NAME, findings)
        return list_folder(path, findings, options.slice_pattern)
    except OSError as error:
        raise VoxlexError(f"{path} cannot be read ({error.strerror}). Check its permissions.") from None


def _whole_samples(
    fields: list[Field], groups: list[str], folder: Path, options: InputOptions
) -> Iterator[Sample]:
    """Each field as one sample. Where a field has several masks, their names tell the samples apart."""
    masks = defaultdict(set)
    for field in fields:
        masks[field.name].add(field.row.mask)
    shared = [mask for found in masks.values() if len(found) > 1 for mask in found if isinstance(mask, Path)]
    mask_names = relative_names(shared, folder)
    for field, group in zip(fields, groups, strict=True):
        name, mask, image = field.name, field.row.mask, field.scene.image
        if len(masks[name]) > 1 and isinstance(mask, Path):
            name += "_" + mask_names[mask].replace("/", "_")
        yield Sample(
            id=name,
            path=field.row.path,
            listed_path=field.row.listed_path,
            label=field.label,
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
    fields: list[Field], options: InputOptions, findings: Findings, *, labelled: bool, from_sheet: bool
) -> None:
    """An empty cell in a sheet is a choice. In class folders, a mask that is not there has been lost."""
    bare = [field.file_name for field in fields if field.row.mask is None]
    if fields and len(bare) == len(fields) and (options.mask_value is not None or options.split_mask):
        say = findings.problem if labelled else findings.note
        say("--mask-value and --split-mask need masks, and the study has none. Add them.")
    if 0 < len(bare) < len(fields) and labelled and not from_sheet:
        for name in bare:
            findings.problem(f"{name} has no mask, though other images have. Add it, or move the image away.")
    elif 0 < len(bare) < len(fields):
        findings.note(
            "Some images have no mask, so all of each is used. That alone may set them apart.", *bare
        )


def _note_spellings(fields: list[Field], findings: Findings) -> None:
    for column, values in {
        "Labels": {f.label for f in fields},
        "Groups": {f.row.group for f in fields},
    }.items():
        spellings = Counter(value.casefold() for value in values if value)
        if alike := [value for value in values if value and spellings[value.casefold()] > 1]:
            findings.note(f"{column} that differ only in letter case were kept apart.", *alike)


def _check_samples(samples: list[Sample], findings: Findings) -> None:
    if repeated := [name for name, count in Counter(sample.id for sample in samples).items() if count > 1]:
        findings.problem(f"Several rows give the same sample ({some_of(repeated)}). List each once.")
    if not samples and not findings.problems:
        reasons = some_of(findings.skipped)
        findings.problem(
            f"No sample can be analysed: {reasons}. Check the masks."
            if reasons
            else "No frame lies in the ranges of --frame-labels. Frames count from 0."
        )

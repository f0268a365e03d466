"""From whole fields to label images, and a sheet that is ready for `run`."""

import os
from collections.abc import Sequence
from dataclasses import fields
from pathlib import Path
from typing import Any

import pandas as pd

from voxlex.core.object_options import Quality, Segmenting
from voxlex.core.options import InputOptions
from voxlex.report.elements import Bullets, Section
from voxlex.report.page import write_report
from voxlex.study.opening import SHEET_NAME, open_study
from voxlex.workflows.objects.finding import Segmented
from voxlex.workflows.objects.study import segment_study
from voxlex.workflows.result import Result
from voxlex.workflows.runtime.job import Job, PathLike, open_job


def segment(input: PathLike, output: PathLike, *, jobs: int | None = None, **options: Any) -> Result:
    """Find the nuclei in whole fields, and write label images, a contact sheet and samples.csv.

    Parameters
    ----------
    input
        A sample sheet, a folder or one file. Labels are optional. Each scene and frame is a field.
    output
        The folder to write to. Its samples.csv is an input for `run`, with labels, groups and metadata.
    jobs
        How many threads to use; by default all cores.
    **options
        Any other option of the command, such as `method`, `nuclear_channel`, `drop_border` or `spacing`.
    """
    segmenting, quality = (_taken(kind, options) for kind in (Segmenting, Quality))
    reading = InputOptions.of(options)
    with open_job("segment", input, output, jobs=jobs) as job:
        with job.stage("open"):
            study = open_study(input, reading, labelled=False)
        objects = segment_study(job, study, segmenting, quality)
        job.write_table(SHEET_NAME, _sheet(job, objects.fields))
        repeat = _flags_to_repeat(reading)
        notes = [
            *objects.study.notes,
            *([f"Give {repeat} again when you use {SHEET_NAME}."] if repeat else []),
        ]
        sections = [objects.section(folded=False), Section("Notes", [Bullets(notes)] if notes else [])]
        write_report(job.folder, "Contact sheet", sections)
        findings = {
            "method": segmenting.method,
            "n_fields": len(objects.fields),
            "n_dropped": len(objects.table) - len(objects.study.samples),
            "flags_to_repeat": repeat,
        }
        job.write_summary(objects.study, findings)
    return Result(output)


def _taken(kind: Any, options: dict[str, Any]) -> Any:
    """Move the options of one dataclass out of a call's keywords."""
    given = {option.name: options.pop(option.name, None) for option in fields(kind)}
    return kind(**{name: value for name, value in given.items() if value is not None})


def _sheet(job: Job, segmented: Sequence[Segmented]) -> pd.DataFrame:
    """One row for each field that still has objects."""
    rows = []
    for one in segmented:
        if all(checked.reason for checked in one.objects):
            continue
        field = one.field
        row = {
            "path": _path_from(job.output.resolve(), field.path),
            "objects": one.labels.relative_to(job.folder).as_posix(),
            **{name: getattr(field, name) for name in ("label", "group", "scene", "frame")},
        }
        row = {name: value for name, value in row.items() if value is not None}
        rows.append(
            row | {name: cell for name, cell in field.metadata.items() if name not in (*row, "object")}
        )
    return pd.DataFrame(rows, dtype=object)


def _path_from(folder: Path, image: Path) -> str:
    """Relative if the two share a folder below the root, so that they can be moved together."""
    return Path(os.path.relpath(image, folder) if image.parts[:2] == folder.parts[:2] else image).as_posix()


def _flags_to_repeat(reading: InputOptions) -> str:
    """What a sheet cannot record."""
    flags = [f"--axes {reading.axes}"] if reading.axes else []
    flags += ["--spacing " + " ".join(f"{step:g}" for step in reading.spacing)] if reading.spacing else []
    return " ".join(flags)

"""A study of fields or objects becomes a study of the objects that are kept."""

from collections.abc import Sequence
from dataclasses import asdict, dataclass, replace

import numpy as np
import pandas as pd

from voxlex.core.errors import VoxlexError, some_of
from voxlex.core.object_options import Quality, Segmenting
from voxlex.core.sample import Sample, Skipped, Study
from voxlex.io.regions import open_region
from voxlex.model.recipe import Recipe
from voxlex.report import contact_sheet
from voxlex.report.elements import Section
from voxlex.workflows.objects.checking import Checked, Checker
from voxlex.workflows.objects.finding import Segmented, Segmenter
from voxlex.workflows.runtime.job import Job

OBJECTS_TABLE = "tables/objects.csv"


@dataclass(frozen=True)
class Objects:
    """The kept objects, every object as a table, and each field if it was segmented."""

    study: Study
    table: pd.DataFrame
    fields: Sequence[Segmented] = ()
    methods: str = ""

    def section(self, *, folded: bool) -> Section:
        shown = [
            contact_sheet.Field(one.field.id, one.overview, [checked.picture for checked in one.objects])
            for one in self.fields
            if one.overview
        ]
        elements = contact_sheet.elements(
            self.table, shown, fields=len(self.fields), methods=self.methods, folded=folded
        )
        return Section("Objects", elements)


def choose_objects(job: Job, study: Study, recipe: Recipe) -> tuple[Study, list[Section]]:
    """The samples of a run after any segmentation and quality control, and the report's section on those."""
    if recipe.extras.segment:
        objects = segment_study(job, study, recipe.segmenting, recipe.quality)
    elif recipe.segmenting != Segmenting():
        raise VoxlexError(
            "--method, --nuclear-channel and --diameter need --segment. Add it, or leave them out."
        )
    elif recipe.quality != Quality():
        objects = check_objects(job, study, recipe.quality)
    else:
        return study, []
    return objects.study, [objects.section(folded=True)]


def segment_study(job: Job, study: Study, options: Segmenting, rules: Quality) -> Objects:
    """Write a label image for each field, and tables/objects.csv."""
    segmenter = Segmenter(job, study, options, rules)
    with job.stage("segment"):
        fields = segmenter.segment_all()
    empty = [Skipped(one.field.id, "no object was found in it") for one in fields if not one.objects]
    study = replace(study, skipped=(*study.skipped, *empty), notes=(*study.notes, *segmenter.notes))
    objects = _kept(job, study, [checked for one in fields for checked in one.objects], segmenter.checker)
    return replace(objects, fields=fields, methods=segmenter.method.METHODS if segmenter.method else "")


def check_objects(job: Job, study: Study, rules: Quality) -> Objects:
    """Quality control on samples as the input gives them. Writes tables/objects.csv."""
    checker = Checker(rules, study.samples)
    checker.refuse_unknown_ids([sample.id for sample in study.samples])
    if replace(rules, exclude=()) != Quality() and any(sample.mask is None for sample in study.samples):
        raise VoxlexError("Quality control needs objects. Add masks or label images, or give --segment.")

    def check(sample: Sample) -> Checked:
        mask = open_region(sample).mask
        inside = np.broadcast_to(True, sample.shape) if mask is None else mask[...] != 0
        return checker.check(sample, inside, checker.read(sample))

    most = max(np.prod(sample.shape) for sample in study.samples)
    with job.stage("check"):
        checked = list(job.workers.map(check, study.samples, "Checking objects", bytes_each=32 * int(most)))
    return _kept(job, study, checked, checker)


def _kept(job: Job, study: Study, objects: list[Checked], checker: Checker) -> Objects:
    checker.refuse_unknown_ids([checked.sample.id for checked in objects])
    rules = checker.rules
    if (rules.min_size or rules.max_size) and len(units := {one.measures.unit for one in objects}) > 1:
        raise VoxlexError(
            f"Sizes cannot be compared, as some are in {' and some in '.join(sorted(units))}. Give --spacing."
        )
    objects = sorted(objects, key=lambda checked: checked.sample.id)
    dropped = [Skipped(checked.sample.id, checked.reason) for checked in objects if checked.reason]
    if not objects:
        raise VoxlexError("No nuclei were found in any field. Check --nuclear-channel, or give --diameter.")
    if len(dropped) == len(objects):
        reasons = some_of(dropped)
        raise VoxlexError(f"Quality control dropped every object: {reasons}. Loosen it.")
    table = pd.DataFrame(map(_row, objects)).dropna(axis=1, how="all")
    job.write_table(OBJECTS_TABLE, table)
    samples = tuple(checked.sample for checked in objects if not checked.reason)
    skipped = tuple(sorted((*study.skipped, *dropped), key=lambda entry: entry.id))
    return Objects(replace(study, samples=samples, skipped=skipped), table)


def _row(checked: Checked) -> dict[str, object]:
    sample = checked.sample
    return {
        "id": sample.id,
        "path": sample.listed_path,
        **{name: getattr(sample, name) for name in ("label", "group", "scene", "frame", "object")},
        **asdict(checked.measures),
        "kept": not checked.reason,
        "reason": checked.reason,
    }

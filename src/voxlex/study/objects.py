"""A study of fields or objects becomes a study of the objects that are kept."""

import math
from collections.abc import Sequence
from dataclasses import asdict, dataclass, replace

import numpy as np
import pandas as pd

from voxlex.core.errors import VoxlexError, some_of
from voxlex.core.sample import Sample, Skipped, Study
from voxlex.executor.executor import Executor
from voxlex.io.regions import open_mask
from voxlex.settings import Quality, Settings
from voxlex.study.quality import Checked, Checker
from voxlex.study.segmenting import Segmented, Segmenter


@dataclass(frozen=True, eq=False)
class Objects:
    """The kept objects, every object as a table, and if they were segmented, each field and how."""

    study: Study
    table: pd.DataFrame
    fields: Sequence[Segmented] = ()
    methods: str = ""
    region: str | None = None


def segment_study(study: Study, settings: Settings, executor: Executor) -> Objects:
    segmenter = Segmenter(study, settings)
    fields = segmenter.segment_all(executor)
    empty = [Skipped(one.field.id, "no object was found in it") for one in fields if not one.objects]
    study = study.revised(skipped=empty, notes=segmenter.notes)
    objects = _kept(study, [checked for one in fields for checked in one.objects], segmenter.checker)
    return replace(objects, fields=fields, methods=segmenter.methods, region=segmenter.region)


def check_objects(study: Study, rules: Settings, executor: Executor) -> Objects:
    """Quality control on samples as the input gives them."""
    checker = Checker(rules, study.samples)
    checker.refuse_unknown_ids([sample.id for sample in study.samples])
    if rules.changed(Quality) != ["exclude"] and not all(sample.masked for sample in study.samples):
        raise VoxlexError("Quality control needs objects. Add masks or label images, or give --segment.")

    def check(sample: Sample) -> Checked:
        mask = open_mask(sample)
        inside = np.broadcast_to(True, sample.shape) if mask is None else mask[...] != 0
        return checker.check(sample, inside, checker.read(sample))

    most = 32 * max(math.prod(sample.shape) for sample in study.samples)
    return _kept(
        study, list(executor.map(check, study.samples, "Checking objects", bytes_each=most)), checker
    )


def _kept(study: Study, objects: list[Checked], checker: Checker) -> Objects:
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
        raise VoxlexError(f"Quality control dropped every object: {some_of(dropped)}. Loosen it.")
    kept = study.revised((checked.sample for checked in objects if not checked.reason), skipped=dropped)
    return Objects(kept, pd.DataFrame(map(_row, objects)).dropna(axis=1, how="all"))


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

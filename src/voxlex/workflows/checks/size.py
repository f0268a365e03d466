"""The run repeated on samples chosen by size, beside the full result and a model of size alone."""

from typing import Any

import numpy as np
import pandas as pd

from voxlex.core.choices import Extras
from voxlex.core.errors import VoxlexError, some_of
from voxlex.core.sample import Study
from voxlex.report.elements import Element, Note
from voxlex.report.size import ALL, MATCHED, SPLIT, Subset, size_elements
from voxlex.stats.assessment import Assessment
from voxlex.stats.scores import score
from voxlex.stats.sizes import match_by_size, split_by_size
from voxlex.workflows.assessing import assess_validation, score_features
from voxlex.workflows.design import make_design
from voxlex.workflows.insights.looks import identities
from voxlex.workflows.runtime.job import Job
from voxlex.workflows.validation import Validation, cross_validate


def check_size_split(study: Study, extras: Extras) -> None:
    classes = sorted({str(sample.label) for sample in study.samples})
    if extras.size_split is not None and extras.size_split not in classes:
        raise VoxlexError(
            f"--size-split names '{extras.size_split}', which is not a class. Give the class whose large "
            f"samples are to be kept: {some_of(classes)}."
        )


def size_check(
    job: Job, validation: Validation, assessment: Assessment, findings: dict[str, Any]
) -> list[Element]:
    """The report's section, if the recipe asks for it. The scores are added to `findings`."""
    extras, described, design = validation.recipe.extras, validation.described, validation.design
    choices = {}
    if extras.size_split is not None:
        choices[SPLIT] = split_by_size(
            described.sizes, design.labels, design.classes.index(extras.size_split)
        )
    if extras.size_match:
        choices[MATCHED] = match_by_size(described.sizes, design.labels)
    if not choices:
        return []
    if np.ptp(described.sizes) == 0:
        return [Note("All samples have the same size, so there is nothing to split or match. Give masks.")]

    subsets, notes = [_subset(ALL, validation, assessment)], []
    for name, kept in choices.items():
        try:
            repeated = _repeat(job, validation, kept)
            subsets.append(_subset(name, repeated, assess_validation(repeated)))
        except VoxlexError as error:
            notes.append(Note(f"{name}: the {kept.sum():,} samples left cannot be evaluated. {error}"))
    table = pd.DataFrame([subset.row() for subset in subsets])
    kept_columns = {name.lower().replace(" ", "_"): kept for name, kept in choices.items()}
    job.write_table("tables/sizes.csv", identities(described).assign(size=described.sizes, **kept_columns))
    job.write_table("tables/size_check.csv", table)
    findings["size_check"] = table.to_dict("records")
    return [*notes, *size_elements(subsets, described.plan, large=extras.size_split)]


def _repeat(job: Job, validation: Validation, kept: np.ndarray) -> Validation:
    """Everything is fitted anew, so that the samples left out shape no word."""
    design, recipe = validation.design, validation.recipe
    if lost := [name for label, name in enumerate(design.classes) if not kept[design.labels == label].any()]:
        raise VoxlexError(f"The classes' sizes overlap too little to leave any of {some_of(lost)}.")
    described = validation.described.subset(np.flatnonzero(kept))
    design = make_design(described.study, folds=recipe.folds, seed=recipe.seed)
    return cross_validate(job, described, recipe, design=design)


def _subset(name: str, validation: Validation, assessment: Assessment) -> Subset:
    design, sizes = validation.design, validation.described.sizes
    by_size = score_features(np.log(sizes)[:, None], design, validation.recipe.seed)
    return Subset(name, sizes, design.labels, assessment, score(design.labels, by_size, design.folds))

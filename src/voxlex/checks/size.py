"""The analysis repeated on samples chosen by size, beside the full result and a model of size alone."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from voxlex.core.errors import VoxlexError, some_of
from voxlex.core.sample import Study
from voxlex.core.text import p_text
from voxlex.model.assessing import assess_validation, score_features
from voxlex.model.validation import Validation, cross_validate
from voxlex.stats.assessment import Assessment
from voxlex.stats.folds import check_study
from voxlex.stats.scores import Scores, score
from voxlex.stats.sizes import match_by_size, split_by_size

ALL, SPLIT, MATCHED = "All samples", "Size split", "Size matched"


@dataclass(frozen=True, eq=False)
class Subset:
    """The result on some of the samples. `size_only` is that of a model of size alone, on the same folds."""

    name: str
    sizes: np.ndarray
    labels: np.ndarray
    assessment: Assessment
    size_only: Scores

    def row(self) -> dict[str, Any]:
        accuracy = self.assessment.accuracy
        return {
            "subset": self.name,
            "samples": len(self.sizes),
            "balanced_accuracy": accuracy.value,
            "low": accuracy.low,
            "high": accuracy.high,
            "auc": self.assessment.scores.auc,
            # The split chooses samples by their labels, so a test of the labels would mean nothing.
            "p_value": np.nan if self.name == SPLIT else self.assessment.p_value,
            "size_only_balanced_accuracy": self.size_only.balanced_accuracy,
            "size_only_auc": self.size_only.auc,
        }


class SizeCheck:
    """`subsets` starts with all samples, and `notes` says what could not be evaluated."""

    def __init__(self, validation: Validation, assessment: Assessment) -> None:
        described, final = validation.described, validation.final
        self.subsets: list[Subset] = []
        self.notes: list[str] = []
        self.tables: dict[str, pd.DataFrame] = {}
        if np.ptp(described.sizes) == 0:
            self.notes.append(
                "All samples have the same size, so there is nothing to split or match. Give masks."
            )
            return
        choices = {}
        if (large := final.settings.size_split) is not None:
            choices[SPLIT] = split_by_size(
                described.sizes,
                validation.labels,
                final.classes.index(str(described.study.class_named(large))),
            )
        if final.settings.size_match:
            choices[MATCHED] = match_by_size(described.sizes, validation.labels)
        self.subsets.append(_subset(ALL, validation, assessment))
        for name, kept in choices.items():
            if obstacle := _obstacle(described.study, kept):
                self.notes.append(f"{name}: the {kept.sum():,} samples left cannot be evaluated. {obstacle}")
            else:  # Everything is fitted anew, so that the samples left out shape no word.
                repeated = cross_validate(
                    described.subset(np.flatnonzero(kept)), final.recipe, final.settings
                )
                self.subsets.append(_subset(name, repeated, assess_validation(repeated)))
        columns = {name.lower().replace(" ", "_"): kept for name, kept in choices.items()}
        self.tables["sizes"] = described.identities.assign(size=described.sizes, **columns)
        self.tables["size_check"] = pd.DataFrame([subset.row() for subset in self.subsets])

    def sentences(self) -> list[str]:
        """What matching in size showed, for the verdict."""
        return [
            f"On {len(one.sizes):,} samples matched in size, the balanced accuracy is "
            f"{one.assessment.accuracy.value:.2f}"
            + f" ({p_text(one.assessment.p_value)})" * bool(one.assessment.test)
            + "."
            for one in self.subsets
            if one.name == MATCHED
        ]


def _obstacle(study: Study, kept: np.ndarray) -> str:
    if lost := [name for label, name in enumerate(study.classes) if not kept[study.labels == label].any()]:
        return f"The classes' sizes overlap too little to leave any of {some_of(lost)}."
    try:
        check_study(study.revised(study.samples[index] for index in np.flatnonzero(kept)))
    except VoxlexError as error:
        return str(error)
    return ""


def _subset(name: str, validation: Validation, assessment: Assessment) -> Subset:
    sizes, labels = validation.described.sizes, validation.labels
    by_size = score_features(np.log(sizes)[:, None], validation)
    return Subset(name, sizes, labels, assessment, score(labels, by_size, validation.folds))

"""All the statistics of one run, from its out-of-fold probabilities and label-free vectors."""

from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass
from typing import Any

import numpy as np
import pandas as pd

from voxlex.core.text import ALPHA
from voxlex.stats.confounding import Confounder, find_confounders
from voxlex.stats.design import replicates_to_confirm
from voxlex.stats.intervals import Estimate, balanced_accuracy_interval, paired_difference
from voxlex.stats.permutation import PermutationTest, permutation_test
from voxlex.stats.scores import ReplicateScores, Roc, Scores, replicate_scores, roc_curves, score


@dataclass(frozen=True, eq=False, kw_only=True)
class Assessment:
    """Whether the conditions differ, and how well they can be told apart.

    Attributes
    ----------
    accuracy, shortcut_accuracy, advantage
        Balanced accuracy of the model and of size and brightness alone, and their paired difference.
    roc, shortcut_roc
        One curve a class, against the rest.
    test
        `None` if the replicates are not named. The intervals are then NaN.
    """

    classes: tuple[str, ...]
    folds: int
    scores: Scores
    shortcut_scores: Scores
    accuracy: Estimate
    shortcut_accuracy: Estimate
    advantage: Estimate
    roc: list[Roc]
    shortcut_roc: list[Roc]
    replicates: ReplicateScores
    test: PermutationTest | None
    confounders: tuple[Confounder, ...]

    @property
    def p_value(self) -> float:
        return self.test.p_value if self.test else np.nan

    @property
    def pattern_p_value(self) -> float:
        """Of the vectors alone, without the named measures."""
        return self.test.views[0] if self.test else np.nan

    @property
    def outcome(self) -> str:
        """What the test alone says."""
        if self.test is None:
            return "replicates not named"
        if self.replicates_needed:
            return "consistent across replicates, not confirmed" if self.test.ranks_first else "inconclusive"
        return "different" if self.p_value <= ALPHA else "no evidence of a difference"

    @property
    def replicates_needed(self) -> int | None:
        """How many groups a class could confirm a difference, if this study has too few."""
        if self.test is None or self.test.smallest_p <= ALPHA:
            return None
        return replicates_to_confirm(len(self.classes), paired=self.test.design == "paired")

    def tables(self, group_names: Sequence[str]) -> dict[str, pd.DataFrame]:
        """The numbers behind the figures of the scores."""
        classes, replicates = self.classes, self.replicates
        models = {
            "model": (self.accuracy, self.scores, self.roc),
            "shortcut": (self.shortcut_accuracy, self.shortcut_scores, self.shortcut_roc),
        }
        scores = [(name, *accuracy, scored.auc, scored.f1) for name, (accuracy, scored, _) in models.items()]
        curves = [
            pd.DataFrame({"model": name, "label": label, **vars(roc)}).drop(columns="auc")
            for name, (_, _, rocs) in models.items()
            for label, roc in zip(classes, rocs, strict=True)
        ]
        confusion = zip((f"predicted_{name}" for name in classes), self.scores.confusion.T, strict=True)
        by_replicate = {
            "group": [group_names[group] for group in replicates.groups],
            "label": [classes[label] for label in replicates.labels],
            "samples": replicates.samples,
            "recall": replicates.recall,
            **{f"p_{name}": column for name, column in zip(classes, replicates.probabilities.T, strict=True)},
        }
        return {
            "scores": pd.DataFrame(
                scores, columns=["model", "balanced_accuracy", "low", "high", "auc", "f1"]
            ),
            "roc": pd.concat(curves),
            "confusion": pd.DataFrame({"label": classes, **dict(confusion)}),
            "replicates": pd.DataFrame(by_replicate),
        }

    def summary(self) -> dict[str, Any]:
        """The statistical part of summary.json."""
        scores = self.scores
        return {
            "classes": list(self.classes),
            "n_samples": int(scores.counts.sum()),
            "n_groups": len(np.unique(self.replicates.groups)),
            "n_folds": self.folds,
            "replicates_needed": self.replicates_needed,
            "p_value": self.test and self.p_value,
            "permutation_test": self.test and asdict(self.test),
            "balanced_accuracy": scores.balanced_accuracy,
            "balanced_accuracy_interval": self.accuracy.interval,
            "auc": scores.auc,
            "pooled_auc": scores.pooled_auc,
            "f1": scores.f1,
            "precision": scores.precision,
            "recall": scores.recall,
            "accuracy": scores.accuracy,
            "confusion": scores.confusion.tolist(),
            "shortcut_balanced_accuracy": self.shortcut_scores.balanced_accuracy,
            "shortcut_balanced_accuracy_interval": self.shortcut_accuracy.interval,
            "shortcut_auc": self.shortcut_scores.auc,
            "advantage_over_shortcut": self.advantage.value,
            "advantage_over_shortcut_interval": self.advantage.interval,
            "confounded_columns": [confounder.column for confounder in self.confounders],
        }


def assess(
    classes: Sequence[str],
    labels: np.ndarray,
    groups: np.ndarray,
    *,
    folds: np.ndarray,
    probabilities: np.ndarray,
    shortcut_probabilities: np.ndarray,
    vectors: np.ndarray,
    measures: Sequence[np.ndarray] = (),
    metadata: Sequence[Mapping[str, str]] = (),
    named: bool = True,
    seed: int = 0,
) -> Assessment:
    """Score and test a cross-validated study.

    Parameters
    ----------
    classes
        The names of the labels.
    labels, groups, folds
        (samples,) integers from 0, of a design that passes `check_design`.
    probabilities, shortcut_probabilities
        (samples, classes), out-of-fold and on the same folds: of the model, and of size and brightness alone.
    vectors
        (samples, features), from an encoding that never saw the labels.
    measures
        Sets of named measures, each (samples, columns), which are tested under the same arrangements.
    metadata
        Each sample's other columns.
    named
        Whether the groups are known to be replicates. If not, there is no test and no interval.
    """
    predicted, shortcut_predicted = probabilities.argmax(axis=1), shortcut_probabilities.argmax(axis=1)
    accuracy = balanced_accuracy_interval(labels, groups, predicted)
    shortcut = balanced_accuracy_interval(labels, groups, shortcut_predicted)
    advantage = paired_difference(labels, groups, first=predicted, second=shortcut_predicted)
    if not named:
        accuracy, shortcut, advantage = (Estimate(each.value) for each in (accuracy, shortcut, advantage))
    return Assessment(
        classes=tuple(classes),
        folds=len(np.unique(folds)),
        scores=score(labels, probabilities, folds),
        shortcut_scores=score(labels, shortcut_probabilities, folds),
        accuracy=accuracy,
        shortcut_accuracy=shortcut,
        advantage=advantage,
        roc=roc_curves(labels, probabilities, folds),
        shortcut_roc=roc_curves(labels, shortcut_probabilities, folds),
        replicates=replicate_scores(labels, groups, probabilities),
        test=permutation_test(vectors, labels, groups, measures=measures, seed=seed) if named else None,
        confounders=find_confounders(metadata, labels, groups),
    )

"""All the statistics of one run, from its out-of-fold probabilities and label-free vectors."""

from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass
from typing import Any

import numpy as np
import pandas as pd

from voxlex.stats.confounding import Confounder, find_confounders
from voxlex.stats.intervals import Estimate, balanced_accuracy_interval, paired_difference
from voxlex.stats.permutation import PermutationTest, permutation_test
from voxlex.stats.scores import ReplicateScores, Roc, Scores, replicate_scores, roc_curves, score
from voxlex.stats.verdict import Verdict, judge


@dataclass(frozen=True, eq=False, kw_only=True)
class Assessment:
    """Whether the conditions differ, and how well they can be told apart.

    Attributes
    ----------
    accuracy, shortcut_accuracy, advantage
        Balanced accuracy of the model and of size and brightness alone, and their paired difference.
    roc, shortcut_roc
        One curve a class, against the rest.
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
    test: PermutationTest
    confounders: tuple[Confounder, ...]
    verdict: Verdict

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
        scores, verdict = self.scores, self.verdict
        return {
            "classes": list(self.classes),
            "n_samples": int(scores.counts.sum()),
            "n_groups": len(np.unique(self.replicates.groups)),
            "n_folds": self.folds,
            "verdict": verdict.outcome,
            "verdict_text": [verdict.headline, *verdict.details, *verdict.cautions],
            "replicates_needed": verdict.replicates_needed,
            "p_value": self.test.p_value,
            "permutation_test": asdict(self.test),
            "balanced_accuracy": scores.balanced_accuracy,
            "balanced_accuracy_interval": [self.accuracy.low, self.accuracy.high],
            "auc": scores.auc,
            "pooled_auc": scores.pooled_auc,
            "f1": scores.f1,
            "precision": scores.precision,
            "recall": scores.recall,
            "accuracy": scores.accuracy,
            "confusion": scores.confusion.tolist(),
            "shortcut_balanced_accuracy": self.shortcut_scores.balanced_accuracy,
            "shortcut_balanced_accuracy_interval": [self.shortcut_accuracy.low, self.shortcut_accuracy.high],
            "shortcut_auc": self.shortcut_scores.auc,
            "advantage_over_shortcut": self.advantage.value,
            "advantage_over_shortcut_interval": [self.advantage.low, self.advantage.high],
            "shortcut_explains": verdict.shortcut_explains,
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
    metadata: Sequence[Mapping[str, str]] = (),
    seed: int = 0,
) -> Assessment:
    """Score, test and judge a cross-validated study.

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
    metadata
        Each sample's other columns.
    """
    predicted, shortcut_predicted = probabilities.argmax(axis=1), shortcut_probabilities.argmax(axis=1)
    accuracy = balanced_accuracy_interval(labels, groups, predicted)
    shortcut = balanced_accuracy_interval(labels, groups, shortcut_predicted)
    advantage = paired_difference(labels, groups, first=predicted, second=shortcut_predicted)
    test = permutation_test(vectors, labels, groups, seed=seed)
    confounders = find_confounders(metadata, labels, groups)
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
        test=test,
        confounders=confounders,
        verdict=judge(
            classes, test, accuracy=accuracy, shortcut=shortcut, advantage=advantage, confounders=confounders
        ),
    )

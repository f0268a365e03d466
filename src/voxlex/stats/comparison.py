"""Several models on the same folds: their ranking, their paired differences, and tests over folds."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from itertools import combinations

import numpy as np
import pandas as pd

from voxlex.stats.assessment import Assessment
from voxlex.stats.intervals import paired_difference
from voxlex.stats.scores import Roc, overall_roc, roc_curves, score
from voxlex.stats.testing import false_discovery_rate

FOLD_METRICS = ("auc", "f1")
_METRICS = ("auc", "f1", "precision", "recall", "accuracy")
_DIFFERENCE = ["first", "second", "difference", "low", "high", "ahead"]


@dataclass(frozen=True, eq=False)
class Entry:
    """One model, with its out-of-fold probabilities (samples, classes)."""

    name: str
    probabilities: np.ndarray
    assessment: Assessment

    def rank(self) -> tuple[float, float, str]:
        return -self.assessment.accuracy.value, -self.assessment.scores.auc, self.name


@dataclass(frozen=True, eq=False, kw_only=True)
class Comparison:
    """Models side by side, the best first.

    Attributes
    ----------
    ranking
        A row a model. `q_value` corrects its `p_value` for the number of models.
    differences
        A row for each pair of models: the difference in balanced accuracy, with its interval. `ahead` says
        whether the first leads beyond chance, allowing for the number of pairs.
    fold_scores
        A row a model and fold.
    mean_ranks, t_tests
        The tests of Rana et al. They take folds for independent samples, which they are not.
    roc, fold_roc
        By name: the model's curve, and those of its folds. With over two classes, the mean of the classes'.
    """

    entries: Sequence[Entry]
    folds: np.ndarray
    ranking: pd.DataFrame
    differences: pd.DataFrame
    fold_scores: pd.DataFrame
    mean_ranks: pd.DataFrame
    t_tests: pd.DataFrame
    roc: Mapping[str, Roc]
    fold_roc: Mapping[str, Sequence[Roc]]

    def rivals(self, *, behind: bool) -> str:
        """The quoted names of the models that are, or are not, behind the first one beyond chance."""
        leads = self.differences[self.differences["first"] == self.entries[0].name]
        return ", ".join(f"'{name}'" for name in leads.loc[leads["ahead"] == behind, "second"])

    def conclusion(self) -> list[str]:
        """Sentences: which model ranks first, and whether its lead is more than chance."""
        best = self.entries[0]
        accuracy, classes = best.assessment.accuracy, best.assessment.classes
        sentences = [f"'{best.name}' ranks first, with a balanced accuracy of {accuracy}."]
        if not best.assessment.test:
            return sentences
        if accuracy.low <= 1 / len(classes):
            sentences.append(f"That is not shown to be better than chance, which is {1 / len(classes):.2f}.")
        if behind := self.rivals(behind=True):
            sentences.append(f"It is ahead of {behind}.")
        if level := self.rivals(behind=False):
            sentences.append(f"Its lead over {level} is within chance, allowing for the number of models.")
        return sentences


def compare_entries(
    entries: Sequence[Entry],
    labels: np.ndarray,
    groups: np.ndarray,
    *,
    folds: np.ndarray,
    twins: Sequence[tuple[str, str]] = (),
) -> Comparison:
    """Rank models by balanced accuracy, then by AUC. `twins` names the pairs that get a t-test over folds."""
    entries = sorted(entries, key=Entry.rank)
    named = entries[0].assessment.test is not None
    predicted = {entry.name: entry.probabilities.argmax(axis=1) for entry in entries}

    def difference(first: str, second: str) -> dict[str, object]:
        estimate = partial(
            paired_difference, labels, groups, first=predicted[first], second=predicted[second]
        )
        value, low, high = estimate()
        ahead = named and estimate(among=math.comb(len(entries), 2)).low > 0
        low, high = (low, high) if named else (np.nan, np.nan)
        return dict(zip(_DIFFERENCE, (first, second, value, low, high, ahead), strict=True))

    # AUC and F1 are means over the classes, so a fold without one of them is not comparable with the others.
    parts = {fold: folds == fold for fold in np.unique(folds)}
    parts = {
        fold: part
        for fold, part in parts.items()
        if np.array_equal(np.unique(labels[part]), np.unique(labels))
    }
    fold_scores = _fold_scores(entries, labels, parts)
    t_tests = [
        difference(*pair) | _t_tests(fold_scores, *pair)
        for pair in twins
        if named and set(pair) <= set(predicted)
    ]
    return Comparison(
        entries=entries,
        folds=folds,
        ranking=_ranking(entries),
        differences=pd.DataFrame(
            [difference(*pair) for pair in combinations(predicted, 2)],
            columns=_DIFFERENCE,
        ),
        fold_scores=fold_scores,
        mean_ranks=_mean_ranks(fold_scores if named else fold_scores[:0]),
        t_tests=pd.DataFrame(t_tests),
        roc={entry.name: overall_roc(entry.assessment.roc) for entry in entries},
        fold_roc={
            entry.name: [
                overall_roc(roc_curves(labels[at], entry.probabilities[at])) for at in parts.values()
            ]
            for entry in entries
        },
    )


def _ranking(entries: Sequence[Entry]) -> pd.DataFrame:
    assessments = [entry.assessment for entry in entries]
    accuracy, low, high = zip(*(each.accuracy for each in assessments), strict=True)
    p_values = np.array([each.p_value for each in assessments])
    return pd.DataFrame(
        {
            "rank": range(1, len(entries) + 1),
            "name": [entry.name for entry in entries],
            "balanced_accuracy": accuracy,
            "low": low,
            "high": high,
            **{metric: [getattr(each.scores, metric) for each in assessments] for metric in _METRICS},
            "p_value": p_values,
            "q_value": false_discovery_rate(p_values),
        }
    )


def _fold_scores(
    entries: Sequence[Entry], labels: np.ndarray, parts: Mapping[int, np.ndarray]
) -> pd.DataFrame:
    metrics = ["balanced_accuracy", *_METRICS]
    rows = []
    for entry in entries:
        for fold, part in parts.items():
            scores = score(labels[part], entry.probabilities[part])
            rows.append([entry.name, fold, *(getattr(scores, metric) for metric in metrics)])
    return pd.DataFrame(rows, columns=["name", "fold", *metrics])


def _mean_ranks(fold_scores: pd.DataFrame) -> pd.DataFrame:
    """Kruskal and Wallis's test of each metric, with each model's mean rank: higher is better."""
    from scipy.stats import kruskal

    rows = []
    for metric in FOLD_METRICS if fold_scores["name"].nunique() > 1 else ():
        values = fold_scores[metric].round(12)
        ranks = [(name, own) for name, own in values.rank().groupby(fold_scores["name"], sort=False)]
        h, p_value = kruskal(*(own for _, own in ranks)) if values.nunique() > 1 else (0.0, 1.0)
        rows += [(metric, name, own.mean(), h, p_value) for name, own in ranks]
    return pd.DataFrame(rows, columns=["metric", "name", "mean_rank", "h", "p_over_folds"])


def _t_tests(fold_scores: pd.DataFrame, first: str, second: str) -> dict[str, float]:
    """The two-sample t-test of each metric. It is undefined where the folds do not vary."""
    from scipy.stats import ttest_ind_from_stats

    results: dict[str, float] = {}
    for metric in FOLD_METRICS:
        sides = [fold_scores.loc[fold_scores["name"] == name, metric] for name in (first, second)]
        moments = [moment for side in sides for moment in (side.mean(), side.std(), len(side))]
        varies = any(side.std() > 1e-12 for side in sides)
        t, p_value = ttest_ind_from_stats(*moments) if varies else (np.nan, np.nan)
        results |= {f"{metric}_t": float(t), f"{metric}_p_over_folds": float(p_value)}
    return results

"""95% intervals for out-of-fold balanced accuracy, with groups as the replicates."""

import math
from typing import NamedTuple

import numpy as np

from voxlex.core.text import ALPHA
from voxlex.stats.design import Design

# The folds' models share training samples, so their errors are correlated and vary more than they seem to.
SHARED_TRAINING = 1.5


class Estimate(NamedTuple):
    """A value with its 95% interval, which is NaN where there is none."""

    value: float
    low: float = math.nan
    high: float = math.nan

    @property
    def interval(self) -> list[float] | None:
        return None if math.isnan(self.low) else [self.low, self.high]

    def __str__(self) -> str:
        return f"{self.value:.2f}" + f" (95% interval {self.low:.2f} to {self.high:.2f})" * bool(
            self.interval
        )


def balanced_accuracy_interval(labels: np.ndarray, groups: np.ndarray, predicted: np.ndarray) -> Estimate:
    """Balanced accuracy with a Wilson interval, whose sample size comes from the scatter between groups.

    All arguments are (samples,) integers, and each class has two groups or more.
    """
    design = Design(labels, groups)
    accuracy, variance = _mean_over_classes(design, predicted == labels)
    size = _effective_size(design, variance)
    if variance > 0:
        size = min(size, accuracy * (1 - accuracy) / variance)
    pull = _t(design) ** 2 * SHARED_TRAINING / size
    centre = (accuracy + pull / 2) / (1 + pull)
    half = math.sqrt(pull * accuracy * (1 - accuracy) + pull**2 / 4) / (1 + pull)
    return Estimate(accuracy, min(max(centre - half, 0), accuracy), max(min(centre + half, 1), accuracy))


def paired_difference(
    labels: np.ndarray, groups: np.ndarray, *, first: np.ndarray, second: np.ndarray, among: int = 1
) -> Estimate:
    """The balanced accuracy of predictions `first` minus that of `second`, made on the same folds.

    The interval is widened, after Bonferroni, so that it holds for all of `among` differences at once.
    """
    design = Design(labels, groups)
    difference, variance = _mean_over_classes(design, (first == labels).astype(float) - (second == labels))
    # As if one more sample had gone each way: models that seldom disagree are not thereby known to be equal.
    unseen = 2 / _effective_size(design, variance) ** 2
    half = _t(design, among) * math.sqrt(SHARED_TRAINING * (variance + unseen))
    return Estimate(difference, max(difference - half, -1), min(difference + half, 1))


def _mean_over_classes(design: Design, values: np.ndarray) -> tuple[float, float]:
    """The mean of the classes' means, and its variance between groups.

    For equal, unpaired groups the variance is the sum over classes of var(group means) / groups / classes².
    """
    means = design.means(values)
    weights = design.sizes / np.bincount(design.labels, design.sizes)[design.labels]
    class_means = np.bincount(design.labels, weights * means)
    deviations = means - class_means[design.labels]
    scatter = np.bincount(design.labels, deviations**2) / (design.replicates - 1)
    by_class = (scatter / _effective_groups(design)).sum()
    # This form sees that the classes of one group may err together, and that large groups may err most.
    by_group = (np.bincount(design.groups, weights * deviations / np.sqrt(1 - weights)) ** 2).sum()
    variance = max(by_class, by_group) / len(class_means) ** 2
    return float(class_means.mean().clip(-1, 1).round(12)), float(variance) if variance > 1e-20 else 0.0


def _balanced_total(counts: np.ndarray) -> float:
    """The total of a balanced study that is as precise: 2 against 200 tell little more than 4 against 4."""
    return float(len(counts) ** 2 / (1 / counts).sum())


def _effective_groups(design: Design) -> np.ndarray:
    """(classes,) Kish's count of groups: fewer than there are if a few hold most of the samples."""
    return np.bincount(design.labels, design.sizes) ** 2 / np.bincount(design.labels, design.sizes**2)


def _effective_size(design: Design, variance: float) -> float:
    """The most that the study is worth: its samples, or its groups if they show no scatter to judge by."""
    if variance > 0:
        return _balanced_total(np.bincount(design.labels, design.sizes))
    return min(_balanced_total(_effective_groups(design)), design.groups.max() + 1)


def _t(design: Design, among: int = 1) -> float:
    """Student's quantile: for two classes in equal, unpaired groups, on (groups − 2) degrees of freedom."""
    from scipy.special import stdtrit

    freedom = min(len(design.classes) * (_effective_groups(design).min() - 1), design.groups.max())
    return float(stdtrit(max(freedom, 1), 1 - ALPHA / 2 / among))

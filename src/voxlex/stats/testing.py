"""Tests of per-sample measurements, on one value a group."""

from dataclasses import dataclass

import numpy as np

from voxlex.stats.contrasts import contrasts
from voxlex.stats.design import Design
from voxlex.stats.permutation import Statistic, rank_labelling


@dataclass(frozen=True, eq=False)
class ReplicateTest:
    """How a measurement differs between classes. What too few groups leave undefined is NaN.

    Attributes
    ----------
    p_value, smallest_p
        Two-sided, and the least that these replicates could give: 0.1 for three against three.
    means, replicates
        (classes,) the mean of the groups' means, and how many groups have a value.
    contrast
        The classes (first, second) that are compared: (0, 1) of two, else those with the lowest and highest
        mean.
    difference, effect_size
        Second minus first: in the measurement's unit, and in standard deviations between groups (Hedges' g).
    """

    p_value: float
    smallest_p: float
    means: np.ndarray
    replicates: np.ndarray
    contrast: tuple[int, int]
    difference: float
    effect_size: float


def replicate_test(
    values: np.ndarray,
    labels: np.ndarray,
    groups: np.ndarray,
    *,
    seed: int = 0,
    permutations: int | None = None,
) -> ReplicateTest:
    """Test whether a measurement differs between classes, with groups as the replicates.

    It is a permutation test of Welch's statistic on the groups' means, so it assumes neither normal values
    nor equal spreads, and it serves paired, unpaired and mixed designs with any number of classes.

    Parameters
    ----------
    values
        (samples,) measurements. Those that are not finite are left out, and then any class with one group.
    labels, groups
        (samples,) integers from 0.
    permutations
        As in `permutation_test`.
    """
    values = np.asarray(values, np.float64)
    classes = labels.max() + 1
    known = np.isfinite(values)
    means, replicates, squares = _describe(values[known], labels[known], groups[known], classes)
    testable = np.flatnonzero(replicates > 1)
    if len(testable) < 2:
        return ReplicateTest(np.nan, np.nan, means, replicates, (0, 1), np.nan, np.nan)
    kept = known & np.isin(labels, testable)
    design = Design(labels[kept], groups[kept])
    statistic = _welch(design, contrasts(design, values[kept, None])[:, 0])
    test = rank_labelling(design, statistic, seed=seed, permutations=permutations)
    pair = testable if classes == 2 else testable[np.argsort(means[testable], kind="stable")[[0, -1]]]
    difference = float(means[pair[1]] - means[pair[0]])
    effect_size = _hedges_g(difference, squares[pair].sum(), replicates[pair].sum() - 2)
    contrast = int(pair[0]), int(pair[1])
    return ReplicateTest(test.p_value, test.smallest_p, means, replicates, contrast, difference, effect_size)


def false_discovery_rate(p_values: np.ndarray) -> np.ndarray:
    """Benjamini and Hochberg's q-values. NaN stays NaN, and does not count as a test."""
    from scipy.stats import false_discovery_control

    q_values = np.array(p_values, np.float64)
    tested = ~np.isnan(q_values)
    q_values[tested] = false_discovery_control(q_values[tested])
    return q_values


def _describe(
    values: np.ndarray, labels: np.ndarray, groups: np.ndarray, classes: int
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """For each class: the mean of its groups' means, their number, and their sum of squares about it."""
    design = Design(labels, groups)
    unit_labels, unit_means = design.classes[design.labels], design.means(values)
    replicates = np.bincount(unit_labels, minlength=classes)
    means = np.bincount(unit_labels, unit_means, classes) / np.where(replicates > 0, replicates, np.nan)
    return means, replicates, np.bincount(unit_labels, (unit_means - means[unit_labels]) ** 2, classes)


def _hedges_g(difference: float, squares: float, freedom: int) -> float:
    if squares <= (1e-12 * difference) ** 2:
        return np.nan if difference else 0.0
    return float(difference / np.sqrt(squares / freedom) * (1 - 3 / (4 * freedom - 1)))


def _welch(design: Design, values: np.ndarray) -> Statistic:
    counts = design.replicates

    def statistic(arrangements: np.ndarray) -> np.ndarray:
        members = arrangements[:, None, :] == np.arange(len(counts))[:, None]
        sums, squares = (members @ np.column_stack([values, values**2])).transpose(2, 0, 1)
        means = sums / counts
        scatter = (squares - sums * means).clip(0)
        # Each class borrows one observation of the pooled variance: two equal values do not prove it zero.
        pooled = scatter.sum(axis=1, keepdims=True) / (counts - 1).sum() + 1e-6
        weights = counts**2 / (scatter + pooled)
        centre = (weights * means).sum(axis=1, keepdims=True) / weights.sum(axis=1, keepdims=True)
        return (weights * (means - centre) ** 2).sum(axis=1)

    return statistic

"""Wilcoxon's rank-sum test between two classes: on samples, and on one value a group."""

import math
from dataclasses import dataclass, replace

import numpy as np

from voxlex.stats.contrasts import contrasts
from voxlex.stats.design import Design, means_by
from voxlex.stats.testing import replicate_test


@dataclass(frozen=True)
class RankSum:
    """Positive `z` and `effect_size` mean that the second class is higher. All is NaN if a class is empty.

    Attributes
    ----------
    sizes
        How many values each class has.
    p_value, smallest_p
        Two-sided, and the least that so many values could give.
    effect_size
        The rank-biserial correlation: the share of pairs in which the second is higher, minus the opposite.
    paired
        Whether groups held both classes, so that the p-value comes from permuting labels within them.
    """

    sizes: tuple[int, int]
    z: float = np.nan
    p_value: float = np.nan
    smallest_p: float = np.nan
    effect_size: float = np.nan
    paired: bool = False


def rank_sum(values: np.ndarray, second: np.ndarray) -> RankSum:
    """Test the values where `second` is true against the others, as independent. NaN is left out."""
    from scipy.stats import mannwhitneyu, rankdata, tiecorrect

    known = np.isfinite(values)
    low, high = values[known & ~second], values[known & second]
    sizes, count = (len(low), len(high)), int(known.sum())
    if not (pairs := math.prod(sizes)):
        return RankSum(sizes)
    smallest = 2 / math.comb(count, len(low))
    if not (variance := tiecorrect(rankdata(values[known])) * pairs * (count + 1) / 12):
        return RankSum(sizes, 0.0, 1.0, smallest, 0.0)
    wins, p_value = mannwhitneyu(high, low)
    # With ties the test is approximate, and can claim more than a few values allow.
    return RankSum(
        sizes,
        (wins - pairs / 2) / math.sqrt(variance),
        max(p_value, smallest),
        smallest,
        2 * wins / pairs - 1,
    )


def group_means(values: np.ndarray, second: np.ndarray, groups: np.ndarray) -> tuple[np.ndarray, ...]:
    """The mean, class and group of each group's samples of one class. Groups are integers from 0."""
    known = np.isfinite(values)
    units, members = np.unique(2 * groups[known] + second[known], return_inverse=True)
    return means_by(values[known], members), units % 2 == 1, units // 2


def group_rank_sum(values: np.ndarray, second: np.ndarray, groups: np.ndarray) -> RankSum:
    """The same test on the groups' means. It needs two groups a class for a p-value."""
    means, classes, owners = group_means(values, second, groups)
    test = rank_sum(means, classes)
    if min(test.sizes) < 2:
        return replace(test, p_value=np.nan)
    if len(set(owners)) == len(owners):
        return test
    paired = replicate_test(means, classes.astype(int), owners)
    return replace(test, p_value=paired.p_value, smallest_p=paired.smallest_p, paired=True)


def group_direction(values: np.ndarray, second: np.ndarray, groups: np.ndarray) -> float:
    """1 if the second class's groups are higher, -1 if lower, else 0 or NaN. Pairs are compared within."""
    means, classes, owners = group_means(values, second, groups)
    if len(set(owners)) == len(owners):
        return np.sign(rank_sum(means, classes).z)
    design = Design(classes.astype(int), owners)
    centred = contrasts(design, means[:, None])[:, 0]
    return np.sign(centred[design.labels == 1].mean() - centred[design.labels == 0].mean())

import numpy as np
import pytest
from scipy.stats import mannwhitneyu, norm

from voxlex.stats.ranks import group_direction, group_rank_sum, rank_sum


def test_z_and_effect_size_with_ties_and_missing_values():
    second = np.arange(60) >= 25
    values = np.round(np.random.default_rng(0).normal(size=60) + second)
    test = rank_sum(np.append(values, np.nan), np.append(second, True))
    p_value = mannwhitneyu(values[second], values[~second], use_continuity=False).pvalue
    assert test.sizes == (25, 35)
    assert test.z == pytest.approx(norm.isf(p_value / 2))
    assert test.effect_size == pytest.approx(
        np.sign(np.subtract.outer(values[second], values[~second])).mean()
    )


@pytest.mark.parametrize("values", [[1, 2, 3, 4, 5, 6], [0, 0, 0, 1, 1, 1]])
def test_three_against_three_cannot_beat_a_tenth(values):
    test = rank_sum(np.array(values, float), np.arange(6) < 3)
    assert (test.p_value, test.smallest_p, test.effect_size) == pytest.approx((0.1, 0.1, -1))


def test_equal_values_and_an_empty_class():
    assert rank_sum(np.ones(4), np.arange(4) < 2).p_value == 1
    assert np.isnan(rank_sum(np.array([1, 2, np.nan]), np.arange(3) == 2).z)


def test_only_the_test_on_groups_keeps_its_level_when_groups_differ_by_chance():
    random, groups = np.random.default_rng(0), np.repeat(np.arange(12), 15)
    studies = random.normal(size=(200, 12))[:, groups] + random.normal(size=(200, 180))
    assert np.mean([rank_sum(values, groups < 6).p_value <= 0.05 for values in studies]) > 0.3
    assert np.mean([group_rank_sum(values, groups < 6, groups).p_value <= 0.05 for values in studies]) < 0.08


def test_groups_that_hold_both_classes_are_tested_as_pairs():
    groups, second = np.repeat(np.arange(7), 2), np.arange(14) % 2 == 1
    values = 10.0 * groups - second * (1 + groups / 50)
    test = group_rank_sum(values, second, groups)
    assert test.paired
    assert test.p_value == pytest.approx(2 / 2**7)
    assert group_direction(values, second, groups) == -1


def test_one_group_a_class_gives_no_p_value():
    second = np.arange(20) < 10
    assert np.isnan(group_rank_sum(np.arange(20.0), second, second.astype(int)).p_value)

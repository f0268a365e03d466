import numpy as np
import pytest
from scipy import stats
from support.simulated_studies import lay_out

from voxlex.stats.testing import false_discovery_rate, replicate_test


@pytest.mark.parametrize(
    ("design", "kind"), [([{0: 3}, {1: 3}] * 6, "independent"), ([{0: 3, 1: 3}] * 6, "samples")]
)
def test_balanced_designs_agree_with_scipy_on_the_groups_means(design, kind):
    labels, groups = lay_out(design)
    values = np.random.default_rng(0).normal(size=len(labels)) + 0.5 * labels
    first, second = values.reshape(6, 2, 3).mean(axis=2).T
    expected = stats.permutation_test(
        (second, first), lambda a, b: a.mean() - b.mean(), permutation_type=kind
    )
    test = replicate_test(values, labels, groups)
    assert test.p_value == pytest.approx(expected.pvalue)
    assert test.difference == pytest.approx(expected.statistic)
    pooled_sd = np.sqrt((first.var(ddof=1) + second.var(ddof=1)) / 2)
    assert test.effect_size == pytest.approx(expected.statistic / pooled_sd * (1 - 3 / 39))


def test_more_cells_of_the_same_groups_add_no_evidence():
    labels, groups = lay_out([{0: 500}, {1: 500}] * 3)
    test = replicate_test(np.random.default_rng(0).normal(size=3000) - 10 * labels, labels, groups)
    assert test.p_value == test.smallest_p == 0.1
    assert test.effect_size < 0


def test_of_many_classes_the_extremes_are_contrasted():
    labels, groups = lay_out([{0: 1}, {1: 1}, {2: 1}] * 4)
    test = replicate_test(np.array([5, 9, 1])[labels] + 0.01 * groups, labels, groups)
    assert (test.contrast, test.difference) == ((2, 1), pytest.approx(7.99))
    assert test.p_value < 0.002


def test_missing_values_and_the_classes_they_leave_with_one_group_are_left_out():
    labels, groups = lay_out([{0: 1}, {1: 1}, {2: 1}] * 4)
    values = np.where((labels == 1) & (groups > 1), np.nan, groups + 100 * labels)
    test = replicate_test(values, labels, groups)
    assert (test.replicates.tolist(), test.contrast, test.p_value) == ([4, 1, 4], (0, 2), 1 / 35)
    assert np.isnan(replicate_test(values * np.nan, labels, groups).p_value)


@pytest.mark.parametrize("constant", [0, 0.1, 1e12])
def test_a_constant_measurement_is_no_evidence(constant):
    labels, groups = lay_out([{0: 3}] * 5 + [{1: 7}] * 5)
    assert replicate_test(np.full(len(labels), constant), labels, groups).p_value == 1


def test_q_values_of_a_worked_example():
    q_values = false_discovery_rate(np.array([0.04, np.nan, 0.01, 0.03, 0.5]))
    np.testing.assert_allclose(q_values, [0.04 * 4 / 3, np.nan, 0.04, 0.04 * 4 / 3, 0.5])

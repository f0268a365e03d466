import numpy as np
import pytest
from scipy import optimize, stats
from support.simulated_studies import lay_out

from voxlex.stats.intervals import balanced_accuracy_interval, paired_difference

LABELS, GROUPS = lay_out([{0: 10}] * 4 + [{1: 10}] * 4)


def predictions(hits):
    right = np.concatenate([np.arange(10) < count for count in hits])
    return np.where(right, LABELS, 1 - LABELS)


def wilson(accuracy, size, freedom):
    """The accuracies that a score test would not reject."""

    def excess(p):
        return (accuracy - p) ** 2 - stats.t.ppf(0.975, freedom) ** 2 * p * (1 - p) / size

    low = optimize.brentq(excess, 0, accuracy - 1e-9)
    return accuracy, low, 1 if accuracy == 1 else optimize.brentq(excess, accuracy, 1)


@pytest.mark.parametrize("hits", [(10, 3, 8, 9, 2, 9, 10, 7), (8, 8, 8, 9, 7, 7, 7, 7)])
def test_equal_unpaired_groups_follow_the_plain_formula(hits):
    recalls = np.reshape(hits, (2, 4)) / 10
    accuracy, variance = recalls.mean(), (recalls.var(axis=1, ddof=1) / 4).sum() / 4
    size = min(80, accuracy * (1 - accuracy) / variance) / 1.5
    interval = balanced_accuracy_interval(LABELS, GROUPS, predictions(hits))
    assert interval == pytest.approx(wilson(accuracy, size, 6))


def test_a_perfect_score_is_worth_its_groups_not_its_samples():
    assert balanced_accuracy_interval(LABELS, GROUPS, LABELS) == pytest.approx(wilson(1, 8 / 1.5, 6))


def test_a_class_of_two_is_not_vouched_for_by_a_class_of_two_hundred():
    labels, groups = lay_out([{0: 1}] * 2 + [{1: 1}] * 200)
    predicted = np.where(groups == 100, 0, labels)
    assert balanced_accuracy_interval(labels, groups, predicted).low < 0.6


def test_pairing_finds_a_small_steady_lead_that_the_separate_intervals_hide():
    hits = np.array([10, 3, 8, 9, 3, 9, 10, 5])
    first, second = predictions(hits), predictions(hits - [2, 2, 1, 2, 2, 3, 2, 2])
    lead = paired_difference(LABELS, GROUPS, first=first, second=second)
    assert lead.value == pytest.approx(0.2)
    assert lead.low > 0
    intervals = [balanced_accuracy_interval(LABELS, GROUPS, each) for each in (first, second)]
    assert intervals[0].low < intervals[1].high
    lag = paired_difference(LABELS, GROUPS, first=second, second=first)
    assert lag == pytest.approx((-lead.value, -lead.high, -lead.low))


def test_models_that_never_disagree_are_not_declared_equal():
    value, low, high = paired_difference(LABELS, GROUPS, first=LABELS, second=LABELS)
    assert low < value == 0 < high


def test_one_of_many_differences_needs_a_wider_interval():
    first, second = predictions([10, 9, 8, 9, 9, 9, 10, 8]), predictions([9, 6, 6, 8, 7, 6, 9, 7])
    alone, of_many = (paired_difference(LABELS, GROUPS, first=first, second=second, among=n) for n in (1, 28))
    assert of_many.low < 0 < alone.low

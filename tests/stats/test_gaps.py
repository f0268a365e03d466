import numpy as np
import pytest
from scipy import stats
from support.simulated_studies import DESIGNS, lay_out

from voxlex.stats.gaps import measure_gaps
from voxlex.stats.permutation import permutation_test


def measures(labels, groups, rng, count=30):
    """Correlated and skewed, with an effect of the group and of the class within it."""
    levels = (0.3, groups), (0.2, 2 * groups + labels), (1.0, np.arange(len(labels)))
    noise = sum(sd * rng.normal(size=(at.max() + 1, count))[at] for sd, at in levels)
    return np.exp(0.4 * (noise + noise[:, :1]))


@pytest.mark.parametrize("paired", [False, True])
def test_each_measure_alone_agrees_with_scipy(paired):
    labels, groups = lay_out([{0: 1, 1: 1}] * 7 if paired else [{0: 1}, {1: 1}] * 7)
    values = measures(labels, groups, np.random.default_rng(0))
    sides = values[labels == 1], values[labels == 0]
    expected = stats.ttest_rel(*sides) if paired else stats.ttest_ind(*sides)
    gaps = measure_gaps(values, labels == 1, groups)
    np.testing.assert_allclose(gaps.p_alone, expected.pvalue)
    assert (gaps.p_alone <= gaps.p_values).all() and (gaps.p_values <= 30 * gaps.p_alone + 1e-12).all()

    alone = measure_gaps(values[:, :1], labels == 1, groups)
    low, high = (end[0] for end in expected.confidence_interval())
    assert alone.margins[0] == pytest.approx((high - low) / 2)


def test_copies_of_a_measure_count_as_one():
    labels, groups = lay_out(DESIGNS["unpaired, 10 against 10"])
    values = measures(labels, groups, np.random.default_rng(0))[:, :1].repeat(40, axis=1)
    gaps = measure_gaps(values, labels == 1, groups)
    np.testing.assert_allclose(gaps.p_values, gaps.p_alone, atol=0.03)


def test_means_are_of_replicates_and_missing_values_are_left_out():
    values = np.array([[1, 1, 1, 5, 7, 9, np.nan], [1, np.nan, 3, 4, 5, np.nan, np.nan]], float).T
    gaps = measure_gaps(values, np.arange(7) >= 4, np.array([0, 0, 0, 1, 2, 3, 4]))
    assert gaps.means.tolist() == [[3, 3], [8, 5]]
    assert gaps.replicates.tolist() == [[2, 2], [2, 1]] and gaps.samples.tolist() == [[4, 3], [2, 1]]
    assert np.isfinite(gaps.p_values[0]) and np.isnan([gaps.p_values[1], gaps.margins[1]]).all()


def test_counts_that_agree_by_luck_are_no_proof():
    labels, groups = lay_out([{0: 10}] * 3 + [{1: 10}] * 3)
    one_a_replicate = (labels == 1) & (np.arange(60) % 10 == 0)
    assert measure_gaps(one_a_replicate[:, None] * 1.0, labels == 1, groups).p_values[0] > 0.05


@pytest.mark.parametrize(
    "design",
    [
        "unpaired, 4 against 4",
        "6 pairs",
        "4 groups of 4 against 12 of 30",
        "mixed, 5 pairs and 5 lone groups",
    ],
)
def test_all_intervals_hold_together(design):
    (labels, groups), held = lay_out(DESIGNS[design]), []
    shifts = np.linspace(0, 1, 30) ** 4
    for seed in range(120):
        values = measures(labels, groups, np.random.default_rng(seed)) + np.outer(labels, shifts)
        gaps = measure_gaps(values, labels == 1, groups)
        held.append(np.abs(gaps.differences - shifts) <= gaps.margins)
    assert np.mean(held) > 0.98 and np.all(held, axis=1).mean() > 0.85


def test_levelled_batches_give_the_test_of_a_block_design():
    labels, batches = np.tile([0, 0, 1, 1], 3), np.arange(3).repeat(4)
    values = np.random.default_rng(0).normal(size=12) + 5 * batches + labels
    terms = np.column_stack([labels, np.eye(3)[batches]])
    slopes, [squares], *_ = np.linalg.lstsq(terms, values)
    t = slopes[0] / np.sqrt(squares / 8 * np.linalg.inv(terms.T @ terms)[0, 0])
    gaps = measure_gaps((values - slopes[1:][batches])[:, None], labels == 1, np.arange(12), batches=3)
    assert gaps.p_alone[0] == pytest.approx(2 * stats.t.sf(abs(t), 8))


def test_one_measure_among_many_is_found_beside_a_silent_pattern():
    (labels, groups), rng = lay_out(DESIGNS["unpaired, 4 against 4"]), np.random.default_rng(0)
    vectors, values = measures(labels, groups, rng), measures(labels, groups, rng)
    values[:, 7] += 20 * labels
    test = permutation_test(vectors, labels, groups, measures=[values])
    assert test.p_value == test.views[1] == 1 / 35 and test.views[0] > 0.05


def test_two_views_are_exact_under_every_labelling():
    (labels, groups), rng = lay_out([{0: 1}] * 3 + [{1: 1}] * 5), np.random.default_rng(0)
    vectors, values = measures(labels, groups, rng), measures(labels, groups, rng)
    relabellings = np.unique(rng.permuted(np.tile(labels, (2000, 1)), axis=1), axis=0)
    found = sorted(
        permutation_test(vectors, each, groups, measures=[values]).p_value for each in relabellings
    )
    uniform = np.arange(1, 57) / 56
    assert (
        found[:20] == pytest.approx(uniform[:20]) and (found >= uniform - 1e-9).all()
    )  # Ties count against.

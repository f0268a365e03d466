import numpy as np
import pytest

from voxlex.stats.linear import MOST_GROUPS, LinearModel, squared_distances

LABELS, GROUPS = np.repeat([0, 1], 24), np.arange(48) // 4


def noise(width, seed=0, samples=48):
    return np.random.default_rng(seed).normal(size=(samples, width))


@pytest.mark.parametrize("groups", [GROUPS, GROUPS % 6], ids=["unpaired", "paired"])
def test_the_squared_distance_is_unbiased(groups):
    def distance(seed):
        values = noise(400, seed) + noise(400, seed + 99)[groups] + 0.5 * LABELS[:, None]
        return squared_distances(LinearModel(values, LABELS, groups).products())[0, 1]

    assert np.mean([distance(seed) for seed in range(30)]) == pytest.approx(400 * 0.5**2, rel=0.08)


def test_a_difference_goes_with_its_direction_and_no_other():
    first, second = np.eye(30)[:2]
    model = LinearModel(noise(30) + 6 * np.outer(LABELS, first), LABELS, GROUPS)
    assert model.without_directions(second[None]).test(0).p_value == 2 / 924
    assert model.without_directions(first[None]).test(0).p_value > 0.05


def test_covariates_are_fitted_within_pairs():
    days, size = GROUPS % 6, noise(1)
    day_effect = 10.0 * days[:, None]
    left = LinearModel(2 * size - day_effect, LABELS, days).without_covariates(size + day_effect).values
    assert max(np.ptp(left[days == day]) for day in range(6)) < 1e-9


def test_columns_are_tested_allowing_for_their_number():
    null = [LinearModel(noise(20, seed), LABELS, GROUPS).test_columns(0) for seed in range(100)]
    alone, adjusted = np.mean([[p.min() <= 0.05 for p in both] for both in null], axis=0)
    assert alone > 0.4 and adjusted <= 0.09
    values = noise(20) * np.geomspace(1e-3, 1e3, 20)
    values[:, 0] += 3e-3 * LABELS
    assert np.flatnonzero(LinearModel(values, LABELS, GROUPS).test_columns(0)[1] <= 0.05).tolist() == [0]


def test_standard_errors_are_those_of_the_t_tests():
    values, contrast = noise(1), np.array([-1, 1])
    first, second = values.reshape(2, 6, 4).mean(axis=2)
    apart, paired = (
        LinearModel(values, LABELS, own).standard_errors(contrast) for own in (GROUPS, GROUPS % 6)
    )
    assert apart == pytest.approx(np.sqrt((first.var(ddof=1) + second.var(ddof=1)) / 6))
    assert paired == pytest.approx((second - first).std(ddof=1) / np.sqrt(6))


@pytest.mark.parametrize("paired", [False, True])
def test_pooling_bounds_the_groups_and_keeps_the_design(paired):
    labels = np.arange(2000) % 2
    model = LinearModel(noise(3, samples=2000), labels, np.arange(2000) // (1 + paired))
    pooled = model.pooled()
    assert pooled.groups.max() < MOST_GROUPS and pooled.design.kind == model.design.kind
    np.testing.assert_allclose(pooled.means(), model.means(), atol=0.01)

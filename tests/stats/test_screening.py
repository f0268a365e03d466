from itertools import combinations

import numpy as np
import pandas as pd
import pytest
from support.screens import simulate_profiles

from voxlex.core.errors import VoxlexError
from voxlex.stats.screening import Layout, Profiles, check_screen, most_permutations


def profiles_of(values, labels, groups, batches):
    layout = Layout(np.array(labels), np.array(groups), np.array(batches), control=0)
    return Profiles(layout, layout.normalise(np.array(values, float).reshape(len(labels), -1)))


def p_value(profiles, label, most=999):
    return profiles.test(label, most_permutations=most, seed=0).p_value


def test_wells_are_pooled_and_centred_on_their_own_batch():
    profiles = profiles_of(
        values=[1, 1, 1, 3, 7, 100, 104, 107],
        labels=[0, 0, 0, 0, 1, 0, 0, 1],
        groups=[0, 0, 0, 1, 2, 3, 4, 5],
        batches=[0, 0, 0, 0, 0, 1, 1, 1],
    )
    assert profiles.vectors.ravel().tolist() == [-1, 1, -2, 2, 5, 5]
    assert profiles.noise == 5
    assert profiles.squared_distance(1) == 25 / 5


def test_a_group_in_two_batches_is_one_replicate():
    profiles = profiles_of([0, 10, 0, 10, 1, 13], [0, 0, 0, 0, 1, 1], [0, 0, 1, 1, 2, 2], [0, 1] * 3)
    assert profiles.vectors[profiles.members(1)].tolist() == [[2]]
    assert profiles.test(1, most_permutations=999, seed=0) is None


def test_the_p_value_is_that_of_raw_wells_exchanged_within_batches():
    random = np.random.default_rng(0)
    labels, batches = np.tile([0, 0, 0, 1, 1], 2), np.repeat([0, 1], 5)
    raw = random.normal(size=(10, 6)) + 0.5 * labels[:, None] + 50 * batches[:, None]
    centred = raw - np.array([raw[batches == batch].mean(axis=0) for batch in batches])
    gram = centred @ centred.T
    np.fill_diagonal(gram, np.nan)

    def statistic(treated):
        a, b = list(treated), [well for well in range(10) if well not in treated]
        return np.nanmean(gram[np.ix_(a, a)]) + np.nanmean(gram[np.ix_(b, b)]) - 2 * gram[np.ix_(a, b)].mean()

    every = [
        statistic(one + two) for one in combinations(range(5), 2) for two in combinations(range(5, 10), 2)
    ]
    expected = np.mean(np.array(every) >= statistic((3, 4, 8, 9)) - 1e-12)
    assert p_value(profiles_of(raw, labels, range(10), batches), 1) == pytest.approx(expected)


@pytest.mark.parametrize(
    "design",
    [
        {"controls": 3},
        {"plates": 1, "wells": 3},
        {"plates": 1, "wells": 1},
        {"plates": 6, "controls": 1, "paired": True},
    ],
    ids=str,
)
def test_squared_distance_is_unbiased_whatever_the_number_of_replicates(design):
    random = np.random.default_rng(1)
    screens = (simulate_profiles(random, [0, 2], **design) for _ in range(300))
    estimates = [[screen.squared_distance(label) * screen.noise for label in (1, 2)] for screen in screens]
    errors = np.mean(estimates, axis=0) - [0, 4]
    assert (np.abs(errors) < 3.5 * np.std(estimates, axis=0) / np.sqrt(300)).all()


def test_null_conditions_are_seldom_significant_though_plates_drift():
    random = np.random.default_rng(2)
    p_values = np.array([p_value(simulate_profiles(random, [0], controls=4), 1) for _ in range(300)])
    assert np.mean(p_values <= 0.05) <= 0.07
    assert 0.45 < p_values.mean() < 0.55


def test_permutations_grow_only_for_conditions_that_need_them():
    profiles = simulate_profiles(np.random.default_rng(3), [0, 9], plates=4, controls=12, wells=2)
    null, hit = (profiles.test(label, most_permutations=most_permutations(100), seed=0) for label in (1, 2))
    assert null.arrangements == 1000
    assert hit.p_value <= 0.05 / 100 / 10


def test_a_control_lies_as_far_from_the_other_controls_as_an_idle_condition():
    profiles = simulate_profiles(np.random.default_rng(4), [0], plates=300, controls=2)
    squares = profiles.replicate_distances() ** 2
    assert [squares[profiles.members(label)].mean() for label in (0, 1)] == pytest.approx([1, 1], abs=0.15)


def test_identical_images_give_no_distance_and_no_hit():
    profiles = profiles_of(np.ones(8), [0] * 4 + [1] * 4, range(8), [0] * 8)
    assert profiles.squared_distance(1) <= 0
    assert p_value(profiles, 1) == 1


def test_mean_average_precision_of_a_known_ranking():
    angles = np.radians([20, 170, 0, 50])
    layout = Layout(np.array([0, 0, 1, 1]), np.arange(4), np.zeros(4, int), control=0)
    assert (
        Profiles(layout, np.column_stack([np.cos(angles), np.sin(angles)])).mean_average_precision(1) == 0.5
    )


@pytest.mark.extras
def test_mean_average_precision_agrees_with_copairs():
    copairs_map = pytest.importorskip("copairs.map")
    profiles = simulate_profiles(np.random.default_rng(5), [0, 0.5, 1, 2, 4], wells=2)
    labels = profiles.layout.labels
    # copairs pairs equal values, so each control gets a value of its own.
    about = pd.DataFrame(
        {"label": np.where(labels, labels, -1 - np.arange(len(labels))), "control": labels == 0}
    )
    scores = copairs_map.average_precision(
        about, profiles.vectors, ["label"], [], [], ["control"], progress_bar=False
    )
    expected = scores[~scores["control"]].groupby("label")["average_precision"].mean()
    assert [profiles.mean_average_precision(label) for label in expected.index] == pytest.approx(
        list(expected)
    )
    assert expected.min() < 0.5 < expected.max()


@pytest.mark.parametrize(
    ("labels", "batches", "words"),
    [
        (["dmso", "taxol"], "11", "The labels are: dmso, taxol"),
        (["DMSO", "DMSO"], "11", "no condition but"),
        (["DMSO", "taxol", "taxol"], "112", "batch '2' has no controls"),
    ],
)
def test_designs_that_cannot_be_screened(labels, batches, words):
    with pytest.raises(VoxlexError, match=words):
        check_screen(labels, batches, "DMSO")

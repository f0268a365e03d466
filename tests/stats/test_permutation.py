from collections import Counter
from itertools import combinations, permutations, product

import numpy as np
import pytest
from support.simulated_studies import lay_out

from voxlex.stats import permutation
from voxlex.stats.design import Design, replicates_to_confirm
from voxlex.stats.permutation import permutation_test


def plain_statistic(means, labels):
    gram, total = means @ means.T, 0
    off_diagonal = ~np.eye(len(labels), dtype=bool)

    def mean(a, b):
        return gram[np.outer(labels == a, labels == b) & off_diagonal].mean()

    for a, b in combinations(set(labels), 2):
        total += (labels == a).sum() * (labels == b).sum() * (mean(a, a) + mean(b, b) - 2 * mean(a, b))
    return total


def separated(design, seed=0):
    labels, groups = lay_out(design)
    noise = np.random.default_rng(seed).normal(size=(len(labels), 20))
    return noise + 30 * np.eye(20)[labels], labels, groups


@pytest.mark.parametrize("features", [3, 40])
@pytest.mark.parametrize("of_groups", [(0, 0, 0, 1, 1, 1, 1), (0, 0, 1, 1, 2, 2, 2)])
def test_unpaired_groups_agree_with_a_plain_enumeration(of_groups, features):
    labels, groups = lay_out([{label: 3} for label in of_groups])
    vectors = 5 + np.random.default_rng(1).normal(size=(len(labels), features))
    means = vectors.reshape(len(of_groups), 3, features).mean(axis=1)
    others = np.array([plain_statistic(means, np.array(each)) for each in set(permutations(of_groups))])
    test = permutation_test(vectors, labels, groups)
    assert test.p_value == pytest.approx(
        np.mean(others >= plain_statistic(means, np.array(of_groups)) - 1e-9)
    )
    assert (test.design, test.exact, test.arrangements) == ("unpaired", True, len(others))


@pytest.mark.parametrize("seed", range(3))
def test_pairs_agree_with_plain_sign_flips(seed):
    labels, groups = lay_out([{0: 2, 1: 2}] * 7)
    rng = np.random.default_rng(seed)
    vectors = rng.normal(size=(len(labels), 9)) + 50 * rng.normal(size=(7, 9))[groups]
    differences = np.diff(vectors.reshape(7, 2, 2, 9).mean(axis=2), axis=1)[:, 0]
    gram = np.triu(differences @ differences.T, 1)
    flipped = np.array([signs @ gram @ signs for signs in np.array(list(product((1, -1), repeat=7)))])
    test = permutation_test(vectors, labels, groups)
    assert (test.p_value, test.design) == (np.mean(flipped >= flipped[0] - 1e-9), "paired")


@pytest.mark.parametrize(
    ("design", "smallest"),
    [
        ([{0: 3}, {1: 3}] * 3, 1 / 10),
        ([{0: 3}, {1: 3}] * 4, 1 / 35),
        ([{0: 3}] * 2 + [{1: 3}] * 5, 1 / 21),
        ([{0: 3, 1: 3}] * 3, 1 / 4),
        ([{0: 3, 1: 3}] * 6, 1 / 32),
        ([{0: 3}, {1: 3}, {2: 3}] * 2, 1 / 15),
        ([{0: 3, 1: 3, 2: 3}] * 3, 1 / 36),
        ([{0: 3, 1: 3}] * 3 + [{0: 3}, {1: 3}, {1: 3}], 1 / 24),
        ([{0: 3}] * 24 + [{1: 3}], 1 / 25),
        ([{0: 3}, {1: 3}] * 20, 1 / 10_000),
    ],
)
def test_a_perfect_separation_reaches_the_smallest_p(design, smallest):
    test = permutation_test(*separated(design))
    assert test.p_value == test.smallest_p == pytest.approx(smallest)
    assert test.ranks_first


def test_the_replicates_that_could_confirm():
    assert [replicates_to_confirm(classes, paired=False) for classes in (2, 3, 4)] == [4, 3, 2]
    assert [replicates_to_confirm(classes, paired=True) for classes in (2, 3, 4)] == [6, 3, 2]


def test_identical_vectors_are_no_evidence():
    labels, groups = lay_out([{0: 3}] * 4 + [{1: 7}] * 5)
    test = permutation_test(np.full((len(labels), 5), 0.1), labels, groups)
    assert (test.p_value, test.ranks_first) == (1, False)


def test_classes_that_never_share_a_group_are_compared_too():
    labels, groups = lay_out([{0: 2, 1: 2}, {2: 2, 3: 2}] * 6)
    vectors = np.random.default_rng(0).normal(size=(len(labels), 5)) + 5 * (labels[:, None] > 1)
    assert permutation_test(vectors, labels, groups).p_value < 0.01


def test_two_lone_groups_do_not_drown_many_pairs():
    labels, groups = lay_out([{0: 2, 1: 2}] * 10 + [{0: 2}, {1: 2}])
    for seed in range(5):
        rng = np.random.default_rng(seed)
        vectors = (
            rng.normal(size=(len(labels), 5)) + 100 * rng.normal(size=(12, 5))[groups] + 3 * labels[:, None]
        )
        assert permutation_test(vectors, labels, groups).p_value < 0.05


def test_strata_keep_a_batch_effect_from_counting():
    labels = np.array([0] * 9 + [1] * 2 + [0] * 2 + [1] * 9)
    groups, plates = np.arange(22), np.repeat([0, 1], 11)
    vectors = np.random.default_rng(0).normal(size=(22, 5)) + 20 * plates[:, None]
    assert permutation_test(vectors, labels, groups).p_value < 0.02
    assert permutation_test(vectors, labels, groups, strata=plates).p_value > 0.1
    assert permutation_test(vectors, labels, groups, strata=labels).smallest_p == 1


def test_random_arrangements_are_drawn_evenly_from_all_of_them():
    design = Design(*lay_out([{0: 1, 1: 1}, {1: 1, 2: 1}, {0: 1}, {2: 1}]))
    listed = Counter(map(tuple, np.concatenate(list(design.arrangements(16, seed=0, batch=5)))))
    assert list(listed.values()) == [1] * 16
    draws = [list(design.arrangements(15, seed=seed, batch=15))[1] for seed in range(200)]
    drawn = Counter(map(tuple, np.concatenate(draws)))
    assert drawn.keys() == listed.keys()
    assert all(abs(count - 3000 / 16) < 55 for count in drawn.values())


@pytest.mark.parametrize("limit", ["GRAM_UNITS", "DENSE_CLASSES"])
def test_the_paths_for_large_studies_give_the_same_p(monkeypatch, limit):
    labels, groups = lay_out([{0: 2, 1: 3}, {1: 1}, {2: 4}] * 5)
    vectors = np.random.default_rng(0).normal(size=(len(labels), 60))
    expected = permutation_test(vectors, labels, groups, permutations=499)
    monkeypatch.setattr(permutation, limit, 1)
    assert permutation_test(vectors, labels, groups, permutations=499) == expected

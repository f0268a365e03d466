import numpy as np

from voxlex.explain.words import counterpart, importance, word_contributions


def test_words_share_out_the_decision_and_an_unweighted_one_is_unimportant():
    random = np.random.default_rng(0)
    deviations, weights, words = random.normal(size=(7, 6)), random.normal(size=(6, 3)), np.arange(6) % 3
    weights[words == 1] = 0
    contributions = word_contributions(deviations, weights, words)
    np.testing.assert_allclose(contributions.sum(axis=1), deviations @ weights)
    assert (importance(contributions) > 0).tolist() == [True, False, True]


def test_a_word_is_matched_by_its_points_whatever_its_number():
    members = np.array([1, 1, 1, 0, 0, 0], bool)
    assert counterpart(members, np.array([4, 4, 0, 0, 0, 2])) == (4, 0.8)
    assert counterpart(np.zeros(6, bool), np.arange(6))[1] == 0

import numpy as np
import pytest
from sklearn.metrics import roc_auc_score

from voxlex.stats.sizes import match_by_size, split_by_size


def test_the_split_makes_size_a_perfect_classifier_of_equal_classes():
    labels, sizes = np.arange(200) % 2, np.random.default_rng(0).lognormal(size=200)
    kept = split_by_size(sizes, labels, 1)
    assert 80 < kept.sum() < 120
    assert roc_auc_score(labels[kept], sizes[kept]) == 1


@pytest.mark.parametrize("counts", [(150, 150), (60, 400), (150, 150, 150)])
def test_matching_leaves_equal_numbers_that_size_cannot_tell_apart(counts):
    labels = np.repeat(np.arange(len(counts)), counts)
    sizes = np.random.default_rng(0).lognormal(0.4 * (labels == 1), 0.3)
    kept = match_by_size(sizes, labels)
    assert np.ptp(np.bincount(labels[kept])) == 0
    assert np.bincount(labels[kept])[0] > 40
    assert roc_auc_score(labels == 1, sizes) > 0.78
    assert roc_auc_score(labels[kept] == 1, sizes[kept]) == pytest.approx(0.5, abs=0.03)


def test_classes_of_wholly_different_sizes_have_no_match():
    assert not match_by_size(np.array([1.0, 1.1, 5, 5.5]), np.array([0, 0, 1, 1])).any()

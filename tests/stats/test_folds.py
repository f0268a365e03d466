import numpy as np
import pytest
from support.simulated_studies import DESIGNS, lay_out

from voxlex.core.errors import VoxlexError
from voxlex.stats.folds import assign_folds, check_design


def assert_usable(labels, groups, folds):
    assert len(set(zip(groups, folds, strict=True))) == len(set(groups))
    assert set(folds) == set(range(folds.max() + 1))
    for fold in set(folds):
        assert set(labels[folds != fold]) == set(labels)


def test_one_class_is_refused():
    with pytest.raises(VoxlexError, match=r"only one class, 'wt'.*voxlex profile"):
        check_design(["wt", "wt"], ["a", "b"])


def test_every_class_with_one_group_is_named_with_the_fix():
    with pytest.raises(VoxlexError) as caught:
        check_design(["a", "a", "b", "b", "c"], ["1", "1", "2", "3", "3"])
    first, second = caught.value.problems
    assert "Class 'a' has only one group, '1'" in first
    assert "Class 'c'" in second
    assert "Add another replicate" in second


@pytest.mark.parametrize("design", DESIGNS)
def test_folds_keep_groups_whole_and_each_holds_every_class(design):
    labels, groups = lay_out(DESIGNS[design])
    folds = assign_folds(labels, groups, folds=5, seed=0)
    assert_usable(labels, groups, folds)
    assert folds.max() + 1 == min(5, *(len(set(groups[labels == label])) for label in set(labels)))
    assert all(set(labels[folds == fold]) == set(labels) for fold in set(folds))


def test_any_design_gets_usable_folds():
    rng = np.random.default_rng(0)
    for seed in range(200):
        classes, count = rng.integers(2, 6), rng.integers(2, 9)
        members = [rng.choice(count, rng.integers(2, count + 1), replace=False) for _ in range(classes)]
        labels = np.repeat(np.arange(classes), [len(each) for each in members])
        groups = np.concatenate(members)
        assert_usable(labels, groups, assign_folds(labels, groups, folds=rng.integers(2, 7), seed=seed))


def test_three_groups_that_no_two_folds_can_serve_get_three():
    labels, groups = lay_out([{0: 1, 1: 1}, {1: 1, 2: 1}, {0: 1, 2: 1}])
    assert assign_folds(labels, groups, folds=5, seed=0).max() == 2


def test_folds_are_even_and_follow_the_seed():
    labels, groups = (np.arange(1003) < 103).astype(int), np.arange(1003)
    folds = assign_folds(labels, groups, folds=5, seed=1)
    assert all(np.ptp(np.bincount(folds[labels == label])) <= 1 for label in (0, 1))
    assert np.array_equal(folds, assign_folds(labels, groups, folds=5, seed=1))
    assert not np.array_equal(folds, assign_folds(labels, groups, folds=5, seed=2))


def test_one_fold_is_refused():
    with pytest.raises(VoxlexError, match="at least 2 folds"):
        assign_folds(*lay_out(DESIGNS["6 pairs"]), folds=1, seed=0)

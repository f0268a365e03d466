"""Cross-validation folds that never split a group."""

from collections import defaultdict
from collections.abc import Sequence

import numpy as np

from voxlex.core.errors import VoxlexError, some_of
from voxlex.core.sample import Study


def check_design(labels: Sequence[str], groups: Sequence[str]) -> None:
    """Raise `VoxlexError` unless there are two classes or more, each found in two groups or more."""
    members = defaultdict(set)
    for label, group in zip(labels, groups, strict=True):
        members[label].add(group)
    if not members:
        raise VoxlexError("There are no samples to compare. Give images of at least two conditions.")
    if len(members) == 1:
        raise VoxlexError(
            f"There is only one class, '{labels[0]}', so there is nothing to compare. Add images of another "
            "condition, or use `voxlex profile`, which needs no labels."
        )
    problems = [
        f"Class '{label}' has only one group, '{min(names)}', so the condition cannot be told from that one "
        "replicate. Add another replicate (animal, dish or well), or, if its samples are independent, "
        "give them different values in the sheet's 'group' column."
        for label, names in sorted(members.items())
        if len(names) == 1
    ]
    if problems:
        raise VoxlexError(*problems)


def check_study(study: Study) -> None:
    """Like `check_design`, with what voxlex itself did to the samples that may be the cause."""
    study.check_groups()
    try:
        check_design(
            [str(sample.label) for sample in study.samples], [sample.group for sample in study.samples]
        )
    except VoxlexError as error:
        causes = study.regrouping, study.skipped and f"That is after skipping {some_of(study.skipped)}."
        raise VoxlexError(*error.problems, *filter(None, causes)) from None


def assign_folds(labels: np.ndarray, groups: np.ndarray, *, folds: int, seed: int) -> np.ndarray:
    """Deal whole groups into folds, so that each fold gets its share of every class.

    Parameters
    ----------
    labels, groups
        (samples,) integers from 0, of a design that passes `check_design`.
    folds
        How many are wanted. There are no more than the rarest class has groups, except where groups hold
        several classes and so few folds would leave a class out of a training set.

    Returns
    -------
    (samples,) integers from 0: the fold in which each sample is held out.
    """
    if folds < 2:
        raise VoxlexError(f"Cross-validation needs at least 2 folds, not {folds}. Give --folds 2 or more.")
    _, groups = np.unique(groups, return_inverse=True)
    sizes = np.zeros((groups.max() + 1, labels.max() + 1))
    np.add.at(sizes, (groups, labels), 1)
    rarest = int(np.count_nonzero(sizes, axis=0).min())
    if rarest < 2:
        raise VoxlexError("A class has fewer than two groups, so it cannot be held out. Add a replicate.")
    count = min(folds, rarest)
    while True:  # It ends at the latest when each group is a fold.
        fold_of_group, held = _deal(sizes, count, np.random.default_rng(seed))
        if np.count_nonzero(held, axis=0).min() > 1:
            return fold_of_group[groups]
        count += 1


def _deal(sizes: np.ndarray, count: int, rng: np.random.Generator) -> tuple[np.ndarray, np.ndarray]:
    """Each group's fold, and how many groups of each class each fold holds.

    Groups of rare classes go first, each to the fold with the fewest groups, then samples, of its classes.
    """
    present = sizes > 0
    rarity = present / present.sum(axis=0)
    shares = sizes / sizes.sum(axis=0)
    held = np.zeros((count, sizes.shape[1]))
    load = np.zeros_like(held)
    fold_of_group = np.empty(len(sizes), np.int64)
    for group in np.lexsort((rng.random(len(sizes)), -present.sum(axis=1), -rarity.max(axis=1))):
        fold = np.lexsort((load.sum(axis=1), load @ shares[group], held @ rarity[group]))[0]
        held[fold] += present[group]
        load[fold] += shares[group]
        fold_of_group[group] = fold
    return fold_of_group, held

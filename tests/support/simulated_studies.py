"""Studies simulated as vectors, on which error rates are measured."""

import numpy as np

from voxlex.stats.folds import assign_folds
from voxlex.stats.intervals import balanced_accuracy_interval, paired_difference
from voxlex.stats.permutation import permutation_test
from voxlex.stats.testing import replicate_test

# A design lists its groups, each as {class: samples}.
DESIGNS = {
    "unpaired, 3 against 3": [{0: 10}] * 3 + [{1: 10}] * 3,
    "unpaired, 4 against 4": [{0: 10}] * 4 + [{1: 10}] * 4,
    "unpaired, 10 against 10": [{0: 10}] * 10 + [{1: 10}] * 10,
    "ungrouped, 30 against 30": [{0: 1}] * 30 + [{1: 1}] * 30,
    "6 pairs": [{0: 10, 1: 10}] * 6,
    "12 pairs, 3 samples against 15": [{0: 3, 1: 15}] * 12,
    "4 groups against 12": [{0: 10}] * 4 + [{1: 10}] * 12,
    "2 groups against 30": [{0: 10}] * 2 + [{1: 10}] * 30,
    "groups of 2 to 40 samples": [{label: size} for label in (0, 1) for size in (2, 3, 5, 10, 20, 40)],
    "6 groups of 4 against 6 of 30": [{0: 4}] * 6 + [{1: 30}] * 6,
    "4 groups of 4 against 12 of 30": [{0: 4}] * 4 + [{1: 30}] * 12,
    "mixed, 5 pairs and 5 lone groups": [{0: 10, 1: 10}] * 5 + [{0: 10}] * 2 + [{1: 10}] * 3,
    "3 classes, 3 groups each": [{label: 10} for label in range(3)] * 3,
    "4 classes, 3 to 8 groups each": [{label: 8} for label, n in enumerate((3, 4, 6, 8)) for _ in range(n)],
    "3 classes in each of 5 groups": [{0: 8, 1: 8, 2: 8}] * 5,
    "3 classes, 1 to 3 in a group": [{0: 8, 1: 8, 2: 8}, {0: 8, 1: 8}, {1: 8, 2: 8}, {0: 8}, {2: 8}] * 2,
}

# Standard deviations: of groups, of a class's scene within a group, and of samples.
NOISES = {"near-identical frames": (1.0, 0.7, 0.05), "varied cells": (0.3, 0.15, 1.0)}
FEATURES = 24


def lay_out(design):
    """Each sample's label and group."""
    rows = [
        (label, group) for group, sizes in enumerate(design) for label, n in sizes.items() for _ in range(n)
    ]
    return np.array(rows).T


def draw_vectors(labels, groups, noise, rng, effect=0.0):
    """Vectors with a falling spectrum. An effect moves each class along a feature of its own."""
    scenes = groups * (labels.max() + 1) + labels
    levels = (groups, scenes, np.arange(len(labels)))
    parts = [sd * rng.normal(size=(at.max() + 1, FEATURES))[at] for sd, at in zip(noise, levels, strict=True)]
    return (sum(parts) + effect * np.eye(FEATURES)[labels]) / np.sqrt(np.arange(1, FEATURES + 1))


def out_of_fold(vectors, labels, folds):
    """Scores (samples, classes) of a class-balanced ridge classifier."""
    inputs, targets = (
        np.column_stack([vectors, np.full(len(labels), 100.0)]),
        np.eye(labels.max() + 1)[labels],
    )
    scores = np.empty_like(targets)
    for fold in np.unique(folds):
        train = folds != fold
        weighted = inputs[train].T / np.bincount(labels[train])[labels[train]]
        ridge = weighted @ inputs[train] + 0.3 * np.eye(inputs.shape[1])
        scores[~train] = inputs[~train] @ np.linalg.solve(ridge, weighted @ targets[train])
    return scores


def rates(design, noise, *, repeats, effect=0.0, permutations=999):
    """Shares of repeated studies in which a test finds a difference, or an interval holds the truth.

    Without an effect the true accuracy is chance. With one it is taken as the mean over the repeats.
    """
    labels, groups = lay_out(design)
    found, intervals, differences = [], [], []
    for seed in range(repeats):
        rng = np.random.default_rng(seed)
        vectors, others = (draw_vectors(labels, groups, noise, rng, effect) for _ in range(2))
        folds = assign_folds(labels, groups, folds=5, seed=seed)
        first, second = (out_of_fold(x, labels, folds).argmax(axis=1) for x in (vectors, others))
        skewed = np.exp(vectors[:, 0])
        test = permutation_test(vectors, labels, groups, seed=seed, permutations=permutations)
        measurement = replicate_test(skewed, labels, groups, seed=seed, permutations=permutations)
        found.append((test.p_value <= 0.05, measurement.p_value <= 0.05))
        intervals.append(balanced_accuracy_interval(labels, groups, first))
        differences.append(paired_difference(labels, groups, first=first, second=second))
    accuracy, low, high = np.transpose(intervals)
    truth = accuracy.mean() if effect else 1 / (labels.max() + 1)
    return {
        "accuracy": accuracy.mean(),
        "vector test": np.mean(found, axis=0)[0],
        "measurement test": np.mean(found, axis=0)[1],
        "interval": np.mean((low <= truth) & (truth <= high)),
        "difference interval": np.mean([each.low <= 0 <= each.high for each in differences]),
    }

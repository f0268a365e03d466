"""Simulated studies in which size moves the pattern, for the question of what differs beyond it."""

import numpy as np

from voxlex.checks.beyond import beyond_size_and_brightness


def answer(seed, *, gap, effect=0.0, paired=False, groups=6, cells=8, classes=2):
    """The last class is larger by `gap` SDs, and has a pattern of its own that is `effect` SDs a feature."""
    rng = np.random.default_rng(seed)
    labels = np.repeat(np.arange(classes), groups * cells)
    units = np.arange(len(labels)) // cells
    dishes, changed = units % groups if paired else units, labels == classes - 1

    def scatter(width):
        shared = rng.normal(size=(2, classes * groups, width))
        return 0.9 * rng.normal(size=(len(labels), width)) + 0.25 * (shared[0][dishes] + shared[1][units])

    size, brightness = scatter(1)[:, 0] + gap * changed, scatter(2)
    slopes = rng.normal(size=(3, 60))
    # The pattern levels off with size, so a straight line would not remove it.
    vectors = (
        scatter(60) + np.column_stack([np.tanh(size / 1.5), brightness[:, 0] / 2, effect * changed]) @ slopes
    )
    return beyond_size_and_brightness(
        vectors, labels, dishes, sizes=np.exp(size / 5), brightness=np.exp(brightness / 3), seed=seed
    )

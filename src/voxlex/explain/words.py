"""Which words a linear model leans on, and whether another model has the same ones."""

import numpy as np

SAME_WORD = 0.5
"""Two words are taken for the same if their points overlap at least this much, by Dice's coefficient."""


def word_contributions(deviations: np.ndarray, weights: np.ndarray, words: np.ndarray) -> np.ndarray:
    """(samples, words, classes): each word's part of each decision.

    Parameters
    ----------
    deviations
        (samples, features) vectors less the training mean.
    weights, words
        (features, classes) and (features,): each feature's weights, and the word that it belongs to.
    """
    features = (np.flatnonzero(words == word) for word in range(words.max() + 1))
    return np.stack([deviations[:, own] @ weights[own].astype(deviations.dtype) for own in features], axis=1)


def importance(contributions: np.ndarray) -> np.ndarray:
    """(words,) how far each word moves a decision: the root mean square over samples and classes."""
    return np.sqrt(np.square(contributions).mean(axis=(0, 2), dtype=np.float64))


def counterpart(members: np.ndarray, other_words: np.ndarray) -> tuple[int, float]:
    """The word of another codebook that best covers the same points, and the Dice overlap of the two.

    `members` marks the points of one word, and `other_words` gives every point's word in the other codebook.
    """
    if not members.any():
        return 0, 0.0
    sizes = np.bincount(other_words)
    overlaps = 2 * np.bincount(other_words[members], minlength=len(sizes)) / (sizes + members.sum())
    return int(overlaps.argmax()), float(overlaps.max())

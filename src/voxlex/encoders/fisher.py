"""Fisher pooling with hard assignment: how often each word occurs, and how its descriptors deviate."""

import numpy as np
from pydantic import Field

from voxlex.core.jit import kernel
from voxlex.core.parts import State
from voxlex.core.plan import Plan
from voxlex.encoders.base import Encoder
from voxlex.encoders.clustering import find_centres, nearest_in_each, word_moments
from voxlex.encoders.weighting import Weighting
from voxlex.encoders.whitening import learn_whitening, whiten

_VARIANCE_FLOOR = 0.1
_SECOND_MOMENT = 0.35  # Its weight beside the first, which is less noisy.


class Fisher(Encoder):
    """Compress and whiten the descriptors, find k-means words, and pool each word's count and two moments.

    Attributes
    ----------
    vocabularies
        How many. Each sees its own run of the descriptor's columns, and gives every descriptor one word.
    words
        In each vocabulary.
    components
        The most principal components that a vocabulary keeps.
    """

    weighting: Weighting = "asinh"
    vocabularies: int = Field(1, ge=1, le=32)
    words: int = Field(24, ge=1, le=1024)
    components: int = Field(32, ge=1)

    def learn(self, descriptors: np.ndarray, plan: Plan, seed: int) -> State:
        if not len(descriptors):
            descriptors = np.zeros((1, descriptors.shape[1]), np.float32)
        codebook = learn_whitening(descriptors, runs=self.vocabularies, components=self.components)
        runs, rng = whiten(codebook, descriptors), np.random.default_rng(seed)
        codebook["centres"] = np.stack([find_centres(rows, self.words, rng, rounds=8) for rows in runs])
        sizes, _, squares = _moments(codebook, runs, nearest_in_each(runs, codebook["centres"]))
        codebook["spreads"] = np.sqrt(squares / np.maximum(sizes, 1) + _VARIANCE_FLOOR)
        codebook["gains"] = 1 / np.sqrt(sizes / len(descriptors) + 0.1 / self.words)
        return codebook

    def pool(self, codebook: State, descriptors: np.ndarray) -> np.ndarray:
        runs, spreads = whiten(codebook, descriptors), codebook["spreads"]
        sizes, sums, squares = _moments(codebook, runs, nearest_in_each(runs, codebook["centres"]))
        codes = np.hstack([sizes, sums / spreads, _SECOND_MOMENT * (squares / spreads**2 - sizes)])
        return (codes * codebook["gains"]).ravel()

    def shares(self, codebook: State, descriptors: np.ndarray, weights: np.ndarray) -> np.ndarray:
        runs, centres, spreads = whiten(codebook, descriptors), _centres(codebook), codebook["spreads"]
        by_word = weights.reshape(len(centres), -1, weights.shape[1]) * codebook["gains"][:, None]
        count, first, second = np.split(by_word, [1, 1 + centres.shape[1]], axis=1)
        constant = count[:, 0] - _SECOND_MOMENT * second.sum(axis=1)
        slopes = np.stack([first / spreads[..., None], _SECOND_MOMENT * second / spreads[..., None] ** 2])
        shares = np.zeros((len(descriptors), weights.shape[1]))
        arrays = (
            runs,
            nearest_in_each(runs, codebook["centres"]),
            centres,
            constant,
            slopes.transpose(1, 3, 0, 2),
        )
        _add_shares(*map(np.ascontiguousarray, arrays), shares)
        return shares

    def match(self, codebook: State, descriptors: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Of a descriptor's words, one from each vocabulary, the one that it is most typical of."""
        runs = whiten(codebook, descriptors)
        words = nearest_in_each(runs, codebook["centres"])
        variances = np.square(codebook["spreads"]).sum(axis=1)
        typicality = -np.square(runs - _centres(codebook)[words]).sum(axis=2) / variances[words]
        best = typicality.argmax(axis=0), np.arange(len(descriptors))
        return words[best], typicality[best]

    def feature_words(self, codebook: State) -> np.ndarray:
        count, width = codebook["spreads"].shape
        return np.repeat(np.arange(count), 1 + 2 * width)

    def feature_meanings(self, codebook: State) -> list[str]:
        count, width = codebook["spreads"].shape
        moments = [
            f"{moment} along component {axis}" for moment in ("shift", "spread") for axis in range(width)
        ]
        return ["use of the word", *moments] * count

    def methods(self) -> str:
        words = f"{self.words} k-means words"
        if self.vocabularies > 1:
            words = f"{self.vocabularies} vocabularies of {words}, each on its own part of the descriptor,"
        return (
            f"Descriptors were compressed and whitened, assigned to {words} learned on the training "
            "samples, and pooled as a Fisher vector of each word's count and first and second moments."
        )


@kernel
def _add_shares(
    runs: np.ndarray,
    words: np.ndarray,
    centres: np.ndarray,
    constant: np.ndarray,
    slopes: np.ndarray,
    shares: np.ndarray,
) -> None:
    """A share is a quadratic in the residual. `slopes` are (words, classes, 2 powers, columns)."""
    residual = np.empty(runs.shape[2])
    for run in range(len(runs)):
        for i in range(len(shares)):
            word = np.uint64(words[run, i])
            for j in range(len(residual)):
                residual[j] = runs[run, i, j] - centres[word, j]
            for k in range(shares.shape[1]):
                total = constant[word, k]
                for j in range(len(residual)):
                    total += residual[j] * (slopes[word, k, 0, j] + residual[j] * slopes[word, k, 1, j])
                shares[i, k] += total


def _centres(codebook: State) -> np.ndarray:
    """(words, components) float64, vocabulary after vocabulary."""
    return codebook["centres"].reshape(-1, codebook["centres"].shape[2]).astype(np.float64)


def _moments(
    codebook: State, runs: np.ndarray, words: np.ndarray
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Each word's count as a column, and the sums of its residuals and of their squares."""
    centres = _centres(codebook)
    sizes, sums, squares = word_moments(runs.reshape(-1, runs.shape[2]), words.ravel(), len(centres))
    residuals = sums - sizes[:, None] * centres
    return sizes[:, None], residuals, squares - centres * (sums + residuals)

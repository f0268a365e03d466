"""The Fisher vector of a Gaussian mixture with diagonal covariances and soft assignment."""

from typing import ClassVar

import numpy as np
from pydantic import Field

from voxlex.core.citations import RANA
from voxlex.core.parts import State
from voxlex.core.plan import Plan
from voxlex.encoders.base import Encoder
from voxlex.encoders.clustering import find_centres, nearest
from voxlex.encoders.weighting import Weighting

# Added to each variance, as a share of the descriptors' mean variance. After a ReLU, many a column is all but
# constant within a component, and would otherwise outweigh the rest.
_VARIANCE_FLOOR = 0.01
_MOST_ROUNDS = 30
_SETTLED = 1e-3  # Gain in log-likelihood per descriptor value.
_FEWEST_ROWS = 1e-3


class GmmFisher(Encoder):
    """The gradients of the log-likelihood for all means, then for all SDs: 2 × words × d values."""

    words: int = Field(64, ge=1, le=1024)
    weighting: Weighting = "power"

    citations: ClassVar[tuple[str, ...]] = (RANA,)

    def learn(self, descriptors: np.ndarray, plan: Plan, seed: int) -> State:
        # scikit-learn's GaussianMixture takes 2 to 4 times as long, in every fold.
        rows = descriptors.astype(np.float64) if len(descriptors) else np.zeros((1, descriptors.shape[1]))
        centre = rows.mean(axis=0)
        rows -= centre
        squares = rows**2
        floor = _VARIANCE_FLOOR * squares.mean() or 1.0
        coarse = rows.astype(np.float32)
        words = nearest(coarse, find_centres(coarse, self.words, np.random.default_rng(seed), rounds=10))
        posteriors, previous = np.eye(self.words)[words], -np.inf
        for _ in range(_MOST_ROUNDS):
            sizes = posteriors.sum(axis=0) + _FEWEST_ROWS
            means = posteriors.T @ rows / sizes[:, None]
            variances = posteriors.T @ squares / sizes[:, None] - means**2 + floor
            mixture = {
                "centre": centre,
                "priors": sizes / sizes.sum(),
                "means": means,
                "sds": np.sqrt(variances),
            }
            posteriors, likelihoods = _posteriors(_log_densities(mixture, rows, squares))
            if likelihoods.mean() - previous < _SETTLED * rows.shape[1]:
                break
            previous = likelihoods.mean()
        return mixture

    def pool(self, codebook: State, descriptors: np.ndarray) -> np.ndarray:
        rows, squares, posteriors = _assign(codebook, descriptors)
        constant, linear, quadratic = _polynomials(codebook)
        sizes = posteriors.sum(axis=0)[:, None]
        return (
            constant * sizes + linear * (posteriors.T @ rows) + quadratic * (posteriors.T @ squares)
        ).ravel()

    def shares(self, codebook: State, descriptors: np.ndarray, weights: np.ndarray) -> np.ndarray:
        rows, squares, posteriors = _assign(codebook, descriptors)
        terms = _polynomials(codebook)
        shares = np.empty((len(rows), weights.shape[1]))
        for place, column in enumerate(weights.T):
            constant, linear, quadratic = (terms * column.reshape(terms.shape[1:])).sum(axis=1)
            by_word = constant.sum(axis=1) + rows @ linear.T + squares @ quadratic.T
            shares[:, place] = (posteriors * by_word).sum(axis=1)
        return shares

    def match(self, codebook: State, descriptors: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        rows = descriptors - codebook["centre"]
        densities = _log_densities(codebook, rows, rows**2)
        return densities.argmax(axis=1), densities.max(axis=1)

    def feature_words(self, codebook: State) -> np.ndarray:
        words, width = codebook["means"].shape
        return np.tile(np.repeat(np.arange(words), width), 2)

    def feature_meanings(self, codebook: State) -> list[str]:
        words, width = codebook["means"].shape
        return [
            f"{moment} along column {axis % width}"
            for moment in ("shift", "spread")
            for axis in range(words * width)
        ]

    def methods(self) -> str:
        return (
            f"Descriptors were pooled into the Fisher vector of a mixture of {self.words} diagonal Gaussians "
            "fitted on the training samples."
        )


def _log_densities(mixture: State, rows: np.ndarray, squares: np.ndarray) -> np.ndarray:
    """(n, words): the log of prior times density, up to a constant."""
    means, precisions = mixture["means"], mixture["sds"] ** -2
    offsets = np.log(mixture["priors"]) + (np.log(precisions) - means**2 * precisions).sum(axis=1) / 2
    return offsets + rows @ (means * precisions).T - squares @ precisions.T / 2


def _posteriors(log_densities: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Also each row's log-likelihood."""
    peaks = log_densities.max(axis=1, keepdims=True)
    # Unlike SciPy's softmax, the bound keeps out subnormal numbers, which slow matrix products.
    densities = np.exp(np.maximum(log_densities - peaks, -100))
    totals = densities.sum(axis=1, keepdims=True)
    return densities / totals, peaks + np.log(totals)


def _assign(mixture: State, descriptors: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    rows = descriptors - mixture["centre"]
    squares = rows**2
    return rows, squares, _posteriors(_log_densities(mixture, rows, squares))[0]


def _polynomials(mixture: State) -> np.ndarray:
    """(3, 2, words, d): the factors of 1, x and x² in z / √π and (z² - 1) / √(2π); z = (x - μ) / σ."""
    slope, intercept = 1 / mixture["sds"], -mixture["means"] / mixture["sds"]
    first = np.stack([intercept, slope, np.zeros_like(slope)])
    second = np.stack([intercept**2 - 1, 2 * slope * intercept, slope**2]) / np.sqrt(2)
    return np.stack([first, second], axis=1) / np.sqrt(mixture["priors"])[:, None]

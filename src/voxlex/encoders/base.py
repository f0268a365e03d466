"""What every encoder offers."""

from typing import ClassVar

import numpy as np

from voxlex.core.parts import Part, State
from voxlex.core.plan import Plan
from voxlex.encoders.weighting import Weighting


class Encoder(Part):
    """Learns words from training descriptors, and pools a bag into one vector.

    Descriptors are (n, d) float32 and may be read-only. A bag may be empty.

    Attributes
    ----------
    weighting
        How pooled values become the classifier's input.
    training_rows
        `learn` gets at most this many descriptors, drawn evenly from the training samples.
    has_words
        Whether `shares`, `match` and `feature_words` work.
    """

    weighting: Weighting = "frequency"
    training_rows: ClassVar[int] = 20_000
    has_words: ClassVar[bool] = True

    def learn(self, descriptors: np.ndarray, plan: Plan, seed: int) -> State:
        """Learn a codebook. There may be fewer descriptors than words, or only identical ones."""
        raise NotImplementedError

    def pool(self, codebook: State, descriptors: np.ndarray) -> np.ndarray:
        """(features,) float64: the sum of the descriptors' codes."""
        raise NotImplementedError

    def shares(self, codebook: State, descriptors: np.ndarray, weights: np.ndarray) -> np.ndarray:
        """(n, k) float64: each descriptor's part of `pool(...) @ weights`, for weights (features, k)."""
        raise NotImplementedError

    def match(self, codebook: State, descriptors: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Each descriptor's main word, and how typical of that word it is: higher is more so."""
        raise NotImplementedError

    def feature_meanings(self, codebook: State) -> list[str]:
        """What each pooled value says of its word."""
        return ["use of the word"] * len(self.feature_words(codebook))

    def feature_words(self, codebook: State) -> np.ndarray:
        """(features,) integers from 0: the word that each pooled value belongs to."""
        raise NotImplementedError

"""What every classifier offers."""

from typing import ClassVar

import numpy as np

from voxlex.core.parts import Part, State


class ClassifierPart(Part):
    """Turns vectors into class scores.

    Attributes
    ----------
    linear
        Whether its state holds "weights" (features, classes) and "bias" (classes,) such that the scores are
        `vectors @ weights + bias`. Only then are there maps.
    """

    linear: ClassVar[bool] = False

    def fit(self, vectors: np.ndarray, labels: np.ndarray, *, groups: np.ndarray, seed: int) -> State:
        """Learn from vectors (n, features). Labels run from 0, and each occurs, though perhaps only once.

        An inner split must keep the samples of each integer group together.
        """
        raise NotImplementedError

    def scores(self, state: State, vectors: np.ndarray) -> np.ndarray:
        """(n, classes) float64 logits, for two classes too: their softmax gives the probabilities.

        A classifier that is not `linear` overrides this.
        """
        return vectors @ state["weights"] + state["bias"]

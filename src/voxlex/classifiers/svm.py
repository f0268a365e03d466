"""Support vector machines: one for two classes, else one for each class against the rest."""

from typing import Annotated, Literal

import numpy as np
from pydantic import Field

from voxlex.classifiers.base import ClassifierPart
from voxlex.classifiers.tuning import deal_groups, log_softmax
from voxlex.core.parts import State

GAMMA_ROWS = 100
CALIBRATION_FOLDS = 3
# Beyond this many samples the kernel matrix is not held in memory.
_LARGEST_GRAM = 6000


class Svm(ClassifierPart):
    """A class-balanced SVM whose decision values are scaled by one factor, so that they read as log-odds.

    Attributes
    ----------
    kernel
        "rbf" is exp(-γ‖x - x'‖²). "linear" is γ x·x', and gives maps.
    gamma
        "auto" is one over the median non-zero squared distance among 100 training samples.
    c
        The cost of a sample on the wrong side of the margin.
    """

    kernel: Literal["rbf", "linear"] = "rbf"
    gamma: Annotated[float, Field(gt=0)] | Literal["auto"] = "auto"
    c: float = Field(1.0, gt=0, le=1e6)

    @property
    def linear(self) -> bool:  # type: ignore[override]
        return self.kernel == "linear"

    def fit(self, vectors: np.ndarray, labels: np.ndarray, *, groups: np.ndarray, seed: int) -> State:
        random = np.random.default_rng(seed)
        centre = vectors.mean(axis=0, dtype=np.float64)
        centred = vectors - centre
        gamma = median_gamma(centred, random) if self.gamma == "auto" else self.gamma
        points = centred * np.sqrt(gamma)
        duals, bias = self._solve(points, labels)
        factor = self._calibrate(points, labels, deal_groups(labels, groups, random, folds=CALIBRATION_FOLDS))
        if self.linear:
            weights = factor * np.sqrt(gamma) * points.T @ duals
            return {"weights": weights, "bias": factor * bias - centre @ weights}
        support = duals.any(axis=1)
        return {
            "centre": centre,
            "gamma": np.array(gamma),
            "support": points[support],
            "duals": factor * duals[support],
            "bias": factor * bias,
        }

    def scores(self, state: State, vectors: np.ndarray) -> np.ndarray:
        if self.linear:
            return super().scores(state, vectors)
        points = (vectors - state["centre"]) * np.sqrt(state["gamma"])
        return self._decide(points, state["support"], state["duals"]) + state["bias"]

    def methods(self) -> str:
        kernel = "linear" if self.linear else "radial basis function"
        gamma = f"one over the median squared distance among {GAMMA_ROWS} training samples"
        return (
            f"Samples were classified by a class-balanced support vector machine with a {kernel} kernel "
            f"(C = {self.c:g}; γ = {gamma if self.gamma == 'auto' else self.gamma}), whose decision values "
            "were scaled to log-odds on held-out parts of the training samples."
        )

    def _gram(self, points: np.ndarray, others: np.ndarray) -> np.ndarray:
        # scikit-learn has these kernels too, but predicting should not wait for its import.
        gram = points @ others.T
        if self.linear:
            return gram
        gram *= 2
        gram -= np.square(points).sum(axis=1)[:, None]
        gram -= np.square(others).sum(axis=1)
        return np.exp(np.minimum(gram, 0, out=gram), out=gram)

    def _decide(self, points: np.ndarray, support: np.ndarray, duals: np.ndarray) -> np.ndarray:
        batches = np.array_split(points, len(points) // 1000 + 1)
        return np.concatenate([self._gram(batch, support) @ duals for batch in batches])

    def _solve(self, points: np.ndarray, labels: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Dual coefficients (n, classes) and bias (classes,)."""
        from sklearn.svm import SVC

        small = len(points) <= _LARGEST_GRAM
        data = self._gram(points, points) if small else points
        solver = SVC(
            C=self.c, kernel="precomputed" if small else self.kernel, gamma=1, class_weight="balanced"
        )
        classes = labels.max() + 1
        duals, bias = np.zeros((len(points), classes)), np.zeros(classes)
        for label in range(classes) if classes > 2 else [1]:
            solver.fit(data, labels == label)
            duals[solver.support_, label], bias[label] = solver.dual_coef_[0], solver.intercept_[0]
        return duals, bias

    def _calibrate(self, points: np.ndarray, labels: np.ndarray, folds: np.ndarray) -> float:
        """The factor under which held-out decision values give the best probabilities (Platt's scaling).

        It is positive and there is no offset, so neither predictions nor ranks change.
        """
        from scipy.optimize import minimize_scalar

        sizes = np.bincount(labels)
        decisions = np.zeros((len(labels), len(sizes)))
        for fold in range(CALIBRATION_FOLDS):
            held = folds == fold
            if not held.any() or len(np.unique(labels[~held])) < len(sizes):
                continue
            duals, bias = self._solve(points[~held], labels[~held])
            decisions[held] = self._decide(points[held], points[~held], duals) + bias
        if not decisions.any():
            return 1.0
        # Targets short of certainty keep the factor finite when the classes separate.
        doubt = 1 / (sizes[labels, None] + 2)
        targets = np.where(np.eye(len(sizes), dtype=bool)[labels], 1 - doubt, doubt / (len(sizes) - 1))
        targets /= sizes[labels, None]
        best = minimize_scalar(
            lambda power: -np.sum(targets * log_softmax(np.exp(power) * decisions)),
            bounds=(np.log(0.1), np.log(100)),
        )
        return np.exp(best.x)


def median_gamma(vectors: np.ndarray, random: np.random.Generator) -> float:
    from scipy.spatial.distance import pdist

    distances = pdist(vectors[random.permutation(len(vectors))[:GAMMA_ROWS]], "sqeuclidean")
    return 1 / np.median(distances[distances > 0]) if distances.any() else 1.0

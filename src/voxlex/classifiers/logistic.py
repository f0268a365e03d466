"""Class-balanced logistic regression that chooses its own penalty and calibrates its probabilities."""

from typing import ClassVar, Literal

import numpy as np
from pydantic import Field, PositiveFloat

from voxlex.classifiers.base import ClassifierPart
from voxlex.classifiers.tuning import InnerFolds, balance, centre_and_scale, log_softmax
from voxlex.core.parts import State

_CANDIDATES = (1.0, 10.0, 100.0, 1000.0, 10_000.0)
_USUAL = 100.0
_UNTESTED = 10.0  # Cautious, for when nothing can be held out.
_MOST_AXES = 1000


class Logistic(ClassifierPart):
    """Multinomial logistic regression on vectors that are centred and scaled to a mean square length of 1.

    Attributes
    ----------
    penalty
        "l1" and "elasticnet" set some weights to zero.
    l1_ratio
        The L1 share of the elastic net.
    c
        The inverse strength of the penalty, as in scikit-learn. "auto" chooses it by cross-validation among
        the training groups, and multiplies the scores by the factor that best calibrates those held out.
    """

    linear: ClassVar[bool] = True

    penalty: Literal["l2", "l1", "elasticnet"] = "l2"
    l1_ratio: float = Field(0.5, ge=0, le=1)
    c: PositiveFloat | Literal["auto"] = "auto"

    def fit(self, vectors: np.ndarray, labels: np.ndarray, *, groups: np.ndarray, seed: int) -> State:
        rows, centre, gain = centre_and_scale(vectors)
        l1_share = {"l2": 0.0, "l1": 1.0, "elasticnet": self.l1_ratio}[self.penalty]
        problem = _Problem(rows, labels, l1_share)
        c, sharpness = _tune(problem, InnerFolds(labels, groups, seed)) if self.c == "auto" else (self.c, 1.0)
        solution = problem.solve(c, np.ones((1, len(rows)), bool))[:, 0] * sharpness
        weights = problem.weights(solution) * gain
        return {"weights": weights, "bias": solution[-1] - centre @ weights, "c": np.array(c)}

    def methods(self) -> str:
        penalty = {"l2": "an L2", "l1": "an L1", "elasticnet": "an elastic-net"}[self.penalty]
        tuning = (
            "; its strength and the calibration of the probabilities were chosen by grouped cross-validation "
            "inside each training set"
            if self.c == "auto"
            else f" (C = {self.c:g})"
        )
        return (
            f"Samples were classified by class-balanced logistic regression with {penalty} penalty{tuning}."
        )


class _Problem:
    """The penalised loss on one set of rows, minimised for several training subsets at once.

    An L2 penalty does not change under rotation, so a small problem is solved along its principal axes. There
    are no more of them than samples, and rescaling them makes the solver converge in a few steps.
    scikit-learn's LogisticRegressionCV takes 4 to 5 times as long.
    """

    def __init__(self, rows: np.ndarray, labels: np.ndarray, l1_share: float) -> None:
        self.rows, self.labels, self.l1_share = rows, labels, l1_share
        self.targets = np.eye(labels.max() + 1)[labels]
        self.axes = _principal_axes(rows) if not l1_share and min(rows.shape) <= _MOST_AXES else None
        self.design = np.ones(
            (len(rows), (rows if self.axes is None else self.axes).shape[1] + 1), np.float32
        )
        self.design[:, :-1] = rows if self.axes is None else rows @ self.axes
        self.squares = np.einsum("ij,ij->j", self.design, self.design)

    def weights(self, solution: np.ndarray) -> np.ndarray:
        return solution[:-1] if self.axes is None else self.axes @ solution[:-1]

    def logits(self, solution: np.ndarray) -> np.ndarray:
        """(rows, subsets, classes), from a solution (columns, subsets, classes) that ends in the bias."""
        flat = self.design @ solution.reshape(len(solution), -1).astype(np.float32)
        return flat.reshape(-1, *solution.shape[1:]).astype(np.float64)

    def solve(self, c: float, subsets: np.ndarray, start: np.ndarray | None = None) -> np.ndarray:
        from scipy.optimize import Bounds, minimize

        shares = np.stack([balance(self.targets, subset) for subset in subsets], axis=1)[..., None]
        shape = (self.design.shape[1], len(subsets), self.targets.shape[1])
        penalised = np.append(np.ones(shape[0] - 1), 0)[:, None, None] / c
        ridge, lasso = (1 - self.l1_share) * penalised, self.l1_share * penalised
        step = 1 / np.sqrt(0.1 / np.sqrt(max(c, 1)) * self.squares[:, None, None] + penalised)
        # For an L1 penalty each weight is a positive part minus another, which makes the loss smooth.
        signs = np.array([1.0, -1.0] if self.l1_share else [1.0]).reshape(-1, 1, 1, 1)

        def loss_and_slope(flat: np.ndarray) -> tuple[float, np.ndarray]:
            parts = flat.reshape(-1, *shape) * step
            solution = (signs * parts).sum(axis=0)
            log_p = log_softmax(self.logits(solution))
            errors = (shares * (np.exp(log_p) - self.targets[:, None])).astype(np.float32)
            slope = (self.design.T @ errors.reshape(len(errors), -1)).reshape(shape) + ridge * solution
            loss = (ridge * solution**2).sum() / 2 + (lasso * parts).sum()
            loss -= (shares * self.targets[:, None] * log_p).sum()
            return loss, ((signs * slope + lasso) * step).ravel()

        first = signs * (np.zeros(shape) if start is None else start) / step
        best = minimize(
            loss_and_slope,
            (first.clip(0) if self.l1_share else first).ravel(),
            jac=True,
            method="L-BFGS-B",
            bounds=Bounds(0, np.inf) if self.l1_share else None,
            options={"maxiter": 300, "maxcor": 6, "ftol": 1e-7 if len(subsets) == 1 else 1e-4},
        )
        return (signs * best.x.reshape(-1, *shape) * step).sum(axis=0)


def _principal_axes(rows: np.ndarray) -> np.ndarray:
    wide = rows.shape[1] > len(rows)
    variances, vectors = np.linalg.eigh(rows @ rows.T if wide else rows.T @ rows)
    kept = variances > 1e-9 * len(rows)
    return rows.T @ (vectors[:, kept] / np.sqrt(variances[kept])) if wide else vectors[:, kept]


def _tune(whole: _Problem, folds: InnerFolds) -> tuple[float, float]:
    if not folds.usable:
        return _UNTESTED, 1.0
    everything = len(folds.kept) == len(whole.rows)
    problem = (
        whole if everything else _Problem(whole.rows[folds.kept], whole.labels[folds.kept], whole.l1_share)
    )
    held_out, solution = {}, None
    for c in _CANDIDATES:
        solution = problem.solve(c, folds.training, solution)
        held_out[c] = problem.logits(solution)[np.arange(len(folds.kept)), folds.fold_of]
    return folds.choose(held_out, usual=_USUAL)

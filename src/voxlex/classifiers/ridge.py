"""A least-squares classifier for many features and few samples, with calibrated probabilities."""

from collections.abc import Sequence
from typing import ClassVar, Literal

import numpy as np
from pydantic import PositiveFloat

from voxlex.classifiers.base import ClassifierPart
from voxlex.classifiers.tuning import InnerFolds, balance, centre_and_scale
from voxlex.core.parts import State

_CANDIDATES = (0.01, 0.03, 0.1, 0.3, 1.0, 3.0, 10.0)
_USUAL = 0.3
_PRIOR_SAMPLES = 10  # With this many, a class's own held-out mean counts as much as the ideal one.
_NO_SIGNAL = 0.02
_UNTESTED_FACTOR = 2.0  # Cautious, for when nothing can be held out: a typical sample gets odds of 7 to 1.


class Ridge(ClassifierPart):
    """Class-balanced ridge regression on class indicators, which is a regularised linear discriminant.

    A feature's penalty is lighter the more of its variance lies between the classes. Training groups are held
    out in turn to learn where each class's scores lie, and the factor that calibrates them.

    Attributes
    ----------
    alpha
        The strength of the penalty, for vectors scaled to a mean square length of 1. "auto" chooses it by
        cross-validation among the training groups.
    """

    linear: ClassVar[bool] = True

    alpha: PositiveFloat | Literal["auto"] = "auto"

    def fit(self, vectors: np.ndarray, labels: np.ndarray, *, groups: np.ndarray, seed: int) -> State:
        rows, centre, gain = centre_and_scale(vectors, np.float32)
        alphas, usual = (_CANDIDATES, _USUAL) if self.alpha == "auto" else ((self.alpha,), self.alpha)
        folds = InnerFolds(labels, groups, seed)
        targets = np.eye(labels.max() + 1)[labels]
        if folds.usable:
            held_out = _held_out(rows[folds.kept], folds, alphas)
            trials = {alpha: _realigned_apart(scores, folds) for alpha, scores in held_out.items()}
            alpha, factor = folds.choose(trials, usual=usual)
            mixing, shift = _realignment(held_out[alpha], folds.targets * folds.testable[:, None])
        else:
            alpha, factor, mixing, shift = usual, _UNTESTED_FACTOR, np.eye(targets.shape[1]), np.zeros(1)
        [weights], [bias] = _solve(rows, targets, [alpha])
        weights, bias = weights @ mixing * (factor * gain), (bias @ mixing + shift) * factor
        return {"weights": weights, "bias": bias - centre @ weights, "alpha": np.array(alpha)}

    def methods(self) -> str:
        chosen = "The penalty, the" if self.alpha == "auto" else f"With α = {self.alpha:g}, the"
        return (
            "Samples were classified by class-balanced ridge regression, with each feature's penalty "
            f"inversely proportional to the share of its variance between classes. {chosen} classes' mean "
            "scores and the calibration came from grouped cross-validation inside each training set."
        )


def _held_out(rows: np.ndarray, folds: InnerFolds, alphas: Sequence[float]) -> dict[float, np.ndarray]:
    scores = np.empty((len(alphas), *folds.targets.shape))
    for training in folds.training:
        weights, bias = _solve(rows[training], folds.targets[training], alphas)
        scores[:, ~training] = rows[~training] @ weights + bias[:, None]
    return dict(zip(alphas, scores, strict=True))


def _realignment(scores: np.ndarray, targets: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The map `scores @ mixing + shift` under which the class with the nearest mean score wins.

    Least squares lets a class that lies between two others lose to both; this gives it back its ground. Rows
    whose one-hot targets are all zero are ignored.
    """
    classes, sizes = targets.shape[1], targets.sum(axis=0)[:, None]
    means = targets.T @ scores / np.maximum(sizes, 1)
    length = np.trace(means) / (classes - 1)
    if length < _NO_SIGNAL:
        return np.eye(classes), np.zeros(classes)
    trust = sizes / (sizes + _PRIOR_SAMPLES)
    means = trust * means + (1 - trust) * length * (np.eye(classes) - 1 / classes)
    return means.T / length, -np.square(means).sum(axis=1) / (2 * length)


def _realigned_apart(scores: np.ndarray, folds: InnerFolds) -> np.ndarray:
    """Each fold's scores under the realignment that the other folds give, so that it is tested too."""
    realigned = np.empty_like(scores)
    for training in folds.training:
        mixing, shift = _realignment(scores, folds.targets * (training & folds.testable)[:, None])
        realigned[~training] = scores[~training] @ mixing + shift
    return realigned


def _solve(rows: np.ndarray, targets: np.ndarray, alphas: Sequence[float]) -> tuple[np.ndarray, np.ndarray]:
    """Weights (alphas, features, classes) and biases (alphas, classes), from one-hot targets, centred."""
    from scipy.linalg import solve

    shares = balance(targets, np.ones(len(rows), bool))
    mean_target = shares @ targets / len(rows)
    mean = (shares / len(rows)).astype(np.float32) @ rows
    roots = np.sqrt(shares, dtype=np.float32)[:, None]
    design, goals = rows - mean, ((targets - mean_target) * roots).astype(np.float32)
    design *= roots
    stretch = _stretch(design, (targets * roots).astype(np.float32))
    design *= stretch

    wide = design.shape[1] > len(design)
    gram, right = (design @ design.T, goals) if wide else (design.T @ design, design.T @ goals)
    gram = gram.astype(np.float64)
    diagonal, solutions = gram.diagonal().copy(), []
    for alpha in alphas:
        # The floor is the rounding of a product in float32, which must not make the matrix indefinite.
        np.fill_diagonal(gram, diagonal + max(alpha, 1e-6 * len(rows)))
        solutions.append(solve(gram, right, assume_a="pos", check_finite=False))
    joined = np.hstack(solutions, dtype=np.float32)
    joined = (design.T @ joined if wide else joined) * stretch[:, None]
    weights = joined.reshape(len(joined), len(alphas), -1).swapaxes(0, 1)
    return weights, -mean @ weights


def _stretch(design: np.ndarray, indicators: np.ndarray) -> np.ndarray:
    """Each centred column's correlation ratio with the classes, scaled to keep the rows' mean length."""
    totals = np.einsum("ij,ij->j", design, design)
    between = np.square(indicators.T @ design).sum(axis=0)
    return np.sqrt(between / (totals + 1e-12) * len(design) / (between.sum() + 1e-12))

"""How well out-of-fold probabilities match the labels."""

from dataclasses import dataclass

import numpy as np

from voxlex.stats.design import Design

ROC_GRID = np.linspace(0, 1, 501)


@dataclass(frozen=True, eq=False)
class Scores:
    """Scores of one model. Precision, recall, F1 and AUC are means over the classes, each against the rest.

    Attributes
    ----------
    auc
        Compares samples only within a fold. Each fold has its own model with its own offset, so ranking
        across folds, as `pooled_auc` does, is biased, most of all where replicates are few.
    confusion
        (classes, classes) counts: a row for each true class, a column for each predicted one.
    counts, class_precision, class_recall, class_f1, class_auc
        (classes,) values. A class that is never predicted has precision 0.
    """

    balanced_accuracy: float
    auc: float
    pooled_auc: float
    f1: float
    precision: float
    recall: float
    accuracy: float
    confusion: np.ndarray
    counts: np.ndarray
    class_precision: np.ndarray
    class_recall: np.ndarray
    class_f1: np.ndarray
    class_auc: np.ndarray


@dataclass(frozen=True, eq=False)
class Roc:
    """The ROC curve of one class against the rest."""

    false_positive_rate: np.ndarray
    true_positive_rate: np.ndarray
    auc: float


@dataclass(frozen=True, eq=False)
class ReplicateScores:
    """One row for each class in each group.

    Attributes
    ----------
    groups, labels, samples, recall
        (rows,) the group, the class, how many samples those are, and the share classified correctly.
    probabilities
        (rows, classes) the samples' mean probabilities.
    """

    groups: np.ndarray
    labels: np.ndarray
    samples: np.ndarray
    recall: np.ndarray
    probabilities: np.ndarray


def score(labels: np.ndarray, probabilities: np.ndarray, folds: np.ndarray | None = None) -> Scores:
    """Score probabilities (samples, classes) against labels from 0. Give `folds` for out-of-fold ones.

    A class without samples is left out of the means.
    """
    classes = probabilities.shape[1]
    cells = labels * classes + probabilities.argmax(axis=1)
    confusion = np.bincount(cells, minlength=classes**2).reshape(classes, classes)
    hits, counts, calls = confusion.diagonal(), confusion.sum(axis=1), confusion.sum(axis=0)
    present = counts > 0
    recall, precision, f1 = hits / counts.clip(1), hits / calls.clip(1), 2 * hits / (counts + calls).clip(1)
    class_auc = np.array([curve.auc for curve in roc_curves(labels, probabilities, folds)])
    pooled_auc = np.array([curve.auc for curve in roc_curves(labels, probabilities)])
    return Scores(
        balanced_accuracy=float(recall[present].mean()),
        auc=float(class_auc[present].mean()),
        pooled_auc=float(pooled_auc[present].mean()),
        f1=float(f1[present].mean()),
        precision=float(precision[present].mean()),
        recall=float(recall[present].mean()),
        accuracy=float(hits.sum() / counts.sum()),
        confusion=confusion,
        counts=counts,
        class_precision=precision,
        class_recall=recall,
        class_f1=f1,
        class_auc=class_auc,
    )


def roc_curves(labels: np.ndarray, probabilities: np.ndarray, folds: np.ndarray | None = None) -> list[Roc]:
    """One curve a class. With `folds` it is the mean of the folds' curves, whose area is `class_auc`.

    A fold counts by its number of pairs of a positive and a negative sample. Without any pair a curve is NaN.
    """
    parts = [] if folds is None else [folds == fold for fold in np.unique(folds)]
    curves = []
    for label, scores in enumerate(probabilities.T):
        positive = labels == label
        mixed = [part for part in parts if positive[part].any() and not positive[part].all()]
        if not mixed:
            curves.append(_roc(positive, scores))
            continue
        pairs = [positive[part].sum() * (~positive[part]).sum() for part in mixed]
        curves.append(mean_roc([_roc(positive[part], scores[part]) for part in mixed], pairs))
    return curves


def overall_roc(curves: list[Roc]) -> Roc:
    """One curve for all the classes: the second's of two, and else their mean."""
    return curves[1] if len(curves) == 2 else mean_roc(curves)


def mean_roc(curves: list[Roc], weights: list[int] | None = None) -> Roc:
    """Average curves vertically, on a fine grid of false positive rates."""
    heights = [np.interp(ROC_GRID, curve.false_positive_rate, curve.true_positive_rate) for curve in curves]
    return Roc(
        np.r_[0, ROC_GRID],
        np.r_[0, np.average(heights, axis=0, weights=weights)],
        float(np.average([curve.auc for curve in curves], weights=weights)),
    )


def _roc(positive: np.ndarray, scores: np.ndarray) -> Roc:
    if positive.all() or not positive.any():
        return Roc(ROC_GRID, np.full_like(ROC_GRID, np.nan), np.nan)
    # scikit-learn's roc_curve takes 8 times as long, and there is a curve for each class in each fold.
    _, rank = np.unique(-scores, return_inverse=True)
    false, true = (np.r_[0, np.bincount(rank, side).cumsum()] / side.sum() for side in (~positive, positive))
    return Roc(false, true, float(np.trapezoid(true, false)))


def replicate_scores(labels: np.ndarray, groups: np.ndarray, probabilities: np.ndarray) -> ReplicateScores:
    """The scores replicate by replicate, sorted by group and class."""
    design = Design(labels, groups)
    return ReplicateScores(
        groups=np.unique(groups)[design.groups],
        labels=design.classes[design.labels],
        samples=design.sizes,
        recall=design.means(probabilities.argmax(axis=1) == labels),
        probabilities=design.means(probabilities),
    )

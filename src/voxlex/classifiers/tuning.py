"""What the classifiers share: choosing a penalty and calibrating scores inside the training set."""

from collections.abc import Mapping

import numpy as np

_FOLDS = 5
_MOST_SAMPLES = 1000
# A candidate must gain this much summed log loss for each decade that it lies from the usual value, so that a
# handful of samples cannot choose by chance.
_DOUBT = 1.0
_FACTORS = np.geomspace(2**-6, 2**6, 61)


class InnerFolds:
    """Folds among the training samples that never split a group.

    Attributes
    ----------
    kept
        The samples that take part: of a large study only some, since the best penalty changes little.
    fold_of, training
        Each kept sample's fold, and for each fold which kept samples it trains on.
    testable, usable
        Which kept samples are held out while their class is trained on, and whether two classes have any.
    """

    def __init__(self, labels: np.ndarray, groups: np.ndarray, seed: int) -> None:
        rng = np.random.default_rng(seed)
        self.kept = _even_subset(labels, rng)
        labels = labels[self.kept]
        self.targets = np.eye(labels.max() + 1)[labels]
        self.fold_of = deal_groups(labels, groups[self.kept], rng, folds=_FOLDS)
        self.training = self.fold_of != np.arange(self.fold_of.max() + 1)[:, None]
        self.testable = (self.training @ self.targets)[self.fold_of, labels] > 0
        self.usable = len(np.unique(labels[self.testable])) > 1

    def choose(self, held_out: Mapping[float, np.ndarray], *, usual: float) -> tuple[float, float]:
        """The candidate, and the factor on its held-out scores, that make the true labels most likely."""
        classes = self.targets.shape[1]
        shares = balance(self.targets, self.testable)
        # The rule of succession: a few samples, all classified correctly, are no ground for certainty.
        doubt = 1 / (shares.sum() ** 2 / (shares @ shares) + 2) / (classes - 1)
        soft = (self.targets + doubt * (1 - classes * self.targets)) * shares[:, None]
        trials = []
        for candidate, scores in held_out.items():
            losses = -(soft * log_softmax(_FACTORS[:, None, None] * scores)).sum(axis=(1, 2))
            loss = losses.min() + _DOUBT * abs(np.log10(candidate / usual))
            trials.append((loss, candidate, _FACTORS[losses.argmin()]))
        return min(trials)[1:]


def centre_and_scale(vectors: np.ndarray, dtype: type = np.float64) -> tuple[np.ndarray, np.ndarray, float]:
    """Rows `(vectors - centre) * gain` with a mean square length of 1, with that centre and gain."""
    centre = vectors.mean(axis=0, dtype=np.float64)
    rows = np.subtract(vectors, centre, out=np.empty(vectors.shape, dtype))
    length = np.sqrt(np.einsum("ij,ij->i", rows, rows).mean(dtype=np.float64))
    gain = 1 / length if length > 1e-9 * np.linalg.norm(centre) + 1e-30 else 0.0
    rows *= gain
    return rows, centre, gain


def balance(targets: np.ndarray, chosen: np.ndarray) -> np.ndarray:
    """Weights that average 1 over the chosen rows of one-hot targets, and give each class the same total."""
    sizes = targets[chosen].sum(axis=0)
    return chosen * (targets @ (sizes.sum() / np.count_nonzero(sizes) / np.maximum(sizes, 1)))


def log_softmax(logits: np.ndarray) -> np.ndarray:
    # SciPy's takes 4 to 10 times as long, since NumPy is slow to reduce a short last axis.
    by_class = np.ascontiguousarray(np.moveaxis(logits, -1, 0))
    by_class = by_class - by_class.max(axis=0)
    return np.moveaxis(by_class - np.log(np.exp(by_class).sum(axis=0)), 0, -1)


def _even_subset(labels: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """Rows drawn in turn from each class."""
    turns = np.empty(len(labels))
    for label in range(labels.max() + 1):
        turns[labels == label] = rng.permutation(np.count_nonzero(labels == label))
    return np.sort(np.argsort(turns, kind="stable")[: max(_MOST_SAMPLES, 2 * (labels.max() + 1))])


def deal_groups(
    labels: np.ndarray, groups: np.ndarray, rng: np.random.Generator, *, folds: int
) -> np.ndarray:
    """Each row's fold. Groups are dealt like cards, class by class."""
    _, first_rows, members = np.unique(groups, return_index=True, return_inverse=True)
    order = np.lexsort((rng.random(len(first_rows)), labels[first_rows]))
    return (np.argsort(order) % folds)[members]

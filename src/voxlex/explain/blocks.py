"""What each block of a recipe holds, and how much the classifier relies on it."""

from collections import defaultdict

import numpy as np
import pandas as pd

from voxlex.model.model import Model
from voxlex.model.validation import Validation
from voxlex.stats.assessment import Assessment

SHUFFLES = 10
MOST_SAMPLES = 500
METRICS = {"Precision": "precision", "Recall": "recall", "F1": "f1", "Accuracy": "accuracy", "AUC": "auc"}


class FeatureBlocks:
    """The standardised vectors of some samples: the columns of each set, and the rows of each class."""

    def __init__(self, validation: Validation, assessment: Assessment) -> None:
        self.classes, self.sets = validation.classes, feature_sets(validation.final)
        chosen = _some_of_each_class(validation.labels, validation.seed)
        vectors, labels = validation.vectors[chosen], validation.labels[chosen]
        sd = vectors.std(axis=0)
        standard = np.divide(vectors - vectors.mean(axis=0), sd, out=np.zeros_like(vectors), where=sd > 1e-9)
        self.by_class = [standard[labels == label] for label in range(len(self.classes))]
        self.means, self.sds = (
            np.stack([of(rows, axis=0) for rows in self.by_class]) for of in (np.mean, np.std)
        )
        features = {"feature": validation.final.encoding.feature_names(validation.final.plan)}
        for label, mean, spread in zip(self.classes, self.means, self.sds, strict=True):
            features |= {f"mean_{label}": mean, f"sd_{label}": spread}
        boxes = [
            (name, label, *np.percentile(rows[:, columns], [5, 25, 50, 75, 95]))
            for name, columns in self.sets.items()
            for label, rows in zip(self.classes, self.by_class, strict=True)
        ]
        models = {"This recipe": assessment.scores, "Size and brightness": assessment.shortcut_scores}
        metrics = [
            (name, *(getattr(one, field) for field in METRICS.values())) for name, one in models.items()
        ]
        self.tables = {
            "features_by_class": pd.DataFrame(features),
            "block_boxes": pd.DataFrame(boxes, columns=["block", "label", "p5", "q1", "median", "q3", "p95"]),
            "metrics_radar": pd.DataFrame(metrics, columns=["model", *METRICS]),
            "block_importance": permutation_importance(validation),
        }


def feature_sets(model: Model, *, whole_blocks: bool = False) -> dict[str, np.ndarray]:
    """The columns of each block, or of each set that its descriptor names, such as one channel's curves.

    With `whole_blocks`, a block of several sets is listed too, if there are other blocks.
    """
    blocks = model.encoding.blocks
    names = [fitted.block.name(model.plan) for fitted in blocks]
    sets = {}
    for place, (name, fitted) in enumerate(zip(names, blocks, strict=True)):
        suffix = f" (block {place + 1})" if names.count(name) > 1 else ""
        columns = range(fitted.columns.start, fitted.columns.stop)
        titles = fitted.block.source.descriptor.column_names(model.plan) or [f"{name}:"] * len(columns)
        own = defaultdict(list)
        for title, column in zip(titles, columns, strict=True):
            own[title.rpartition(":")[0] + suffix].append(column)
        if len(own) == 1:
            sets[name + suffix] = np.array(columns)
            continue
        sets |= {title: np.array(members) for title, members in own.items()}
        if whole_blocks and len(blocks) > 1:
            sets[f"{name}, all{suffix}"] = np.array(columns)
    return sets


def permutation_importance(validation: Validation) -> pd.DataFrame | None:
    """The balanced accuracy lost when a set's values are shuffled among the held-out samples of each fold.

    A fold of one class has nothing to shuffle; `None` if all are such.
    """

    def hits(fold: int) -> np.ndarray:
        """(sets, shuffles, samples): whether each sample is still classified correctly."""
        model, held = validation.models[fold], members[fold]
        vectors = validation.held_out_vectors[fold][np.isin(np.flatnonzero(validation.folds == fold), held)]
        random = np.random.default_rng([validation.seed, fold])
        donors = np.concatenate([random.permutation(len(held)) for _ in range(SHUFFLES)])
        predicted = []
        for columns in feature_sets(model, whole_blocks=True).values():
            shuffled = np.tile(vectors, (SHUFFLES, 1))
            shuffled[:, columns] = vectors[:, columns][donors]
            predicted.append(model.scores(shuffled).argmax(axis=1).reshape(SHUFFLES, -1))
        return np.array(predicted) == validation.labels[held]

    chosen = _some_of_each_class(validation.labels, validation.seed)
    members = [chosen[validation.folds[chosen] == fold] for fold in range(len(validation.models))]
    folds = [fold for fold, held in enumerate(members) if len(np.unique(validation.labels[held])) > 1]
    if not folds:
        return None
    used = np.concatenate([members[fold] for fold in folds])
    labels = validation.labels[used]
    correct = np.concatenate(list(validation.described.executor.map(hits, folds)), axis=2)
    weights = 1 / np.bincount(labels)[labels] / len(np.unique(labels))
    lost = ((validation.scores[used].argmax(axis=1) == labels).astype(int) - correct) @ weights
    names = list(feature_sets(validation.models[0], whole_blocks=True))
    return pd.DataFrame(
        {"block": names, "balanced_accuracy_lost": lost.mean(axis=1), "sd": lost.std(axis=1, ddof=1)}
    )


def _some_of_each_class(labels: np.ndarray, seed: int) -> np.ndarray:
    order = np.random.default_rng(seed).permutation(len(labels))
    quota = max(2, MOST_SAMPLES // (labels.max() + 1))
    return np.sort(np.concatenate([order[labels[order] == label][:quota] for label in np.unique(labels)]))

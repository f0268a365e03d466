"""What each block of a recipe holds, and how much the classifier relies on it."""

from collections import defaultdict

import numpy as np
import pandas as pd

from voxlex.model.model import Model
from voxlex.report import blocks as show
from voxlex.report.elements import Element, Note, Section
from voxlex.report.page import guarded_section
from voxlex.stats.assessment import Assessment
from voxlex.workflows.runtime.job import Job
from voxlex.workflows.validation import Validation

SHUFFLES = 10
MOST_SAMPLES = 500
METRICS = {"Precision": "precision", "Recall": "recall", "F1": "f1", "Accuracy": "accuracy", "AUC": "auc"}


def block_sections(job: Job, validation: Validation, assessment: Assessment) -> list[Section]:
    """The report's section, if the recipe has several sets of features. Also writes its tables."""
    if len(feature_sets(validation.models[0])) < 2:
        return []
    return [guarded_section("Feature blocks", lambda: _blocks(job, validation, assessment))]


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


def permutation_importance(job: Job, validation: Validation) -> pd.DataFrame | None:
    """The balanced accuracy lost when a set's values are shuffled among the held-out samples of each fold.

    A fold of one class has nothing to shuffle; `None` if all are such.
    """
    design = validation.design

    def hits(fold: int) -> np.ndarray:
        """(sets, shuffles, samples): whether each sample is still classified correctly."""
        model, held = validation.models[fold], members[fold]
        vectors = np.stack([validation.held_out_vectors[index] for index in held])
        random = np.random.default_rng([validation.recipe.seed, fold])
        donors = np.concatenate([random.permutation(len(held)) for _ in range(SHUFFLES)])
        predicted = []
        for columns in feature_sets(model, whole_blocks=True).values():
            shuffled = np.tile(vectors, (SHUFFLES, 1))
            shuffled[:, columns] = vectors[:, columns][donors]
            predicted.append(model.scores(shuffled).argmax(axis=1).reshape(SHUFFLES, -1))
        return np.array(predicted) == design.labels[held]

    chosen = _some_of_each_class(design.labels, validation.recipe.seed)
    members = [chosen[design.folds[chosen] == fold] for fold in range(len(validation.models))]
    folds = [fold for fold, held in enumerate(members) if len(np.unique(design.labels[held])) > 1]
    if not folds:
        return None
    used = np.concatenate([members[fold] for fold in folds])
    labels = design.labels[used]
    correct = np.concatenate(list(job.workers.map(hits, folds)), axis=2)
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


def _blocks(job: Job, validation: Validation, assessment: Assessment) -> list[Element]:
    assert validation.final is not None and validation.vectors is not None
    design, sets = validation.design, feature_sets(validation.final)
    chosen = _some_of_each_class(design.labels, validation.recipe.seed)
    vectors, labels = validation.vectors[chosen], design.labels[chosen]
    sd = vectors.std(axis=0)
    standard = np.divide(vectors - vectors.mean(axis=0), sd, out=np.zeros_like(vectors), where=sd > 1e-9)
    by_class = [standard[labels == label] for label in range(len(design.classes))]
    means, sds = (np.stack([moment(rows, axis=0) for rows in by_class]) for moment in (np.mean, np.std))

    quantiles = {"p5": 5, "q1": 25, "median": 50, "q3": 75, "p95": 95}
    boxes = pd.DataFrame(
        [
            (name, label, *np.percentile(rows[:, columns], list(quantiles.values())))
            for name, columns in sets.items()
            for label, rows in zip(design.classes, by_class, strict=True)
        ],
        columns=["block", "label", *quantiles],
    )
    features = {"feature": validation.final.encoding.feature_names(validation.final.plan)}
    for label, mean, spread in zip(design.classes, means, sds, strict=True):
        features |= {f"mean_{label}": mean, f"sd_{label}": spread}
    models = {"This recipe": assessment.scores, "Size and brightness": assessment.shortcut_scores}
    metrics = pd.DataFrame(
        [(name, *(getattr(scores, field) for field in METRICS.values())) for name, scores in models.items()],
        columns=["model", *METRICS],
    )
    job.write_table("tables/features_by_class.csv", pd.DataFrame(features))
    job.write_table("tables/block_boxes.csv", boxes)
    job.write_table("tables/metrics_radar.csv", metrics)

    ranking: list[Element] = [
        Note("No fold holds two classes, so the blocks' importance cannot be measured.")
    ]
    if (importance := permutation_importance(job, validation)) is not None:
        job.write_table("tables/block_importance.csv", importance)
        ranking = [show.importance_bars(importance, SHUFFLES)]
    profile = show.Profile(design.classes, sets, by_class, means, sds)
    return [*ranking, show.metrics_radar(metrics), *show.feature_figures(profile, boxes)]

"""Cross-validation: each sample is scored by a model that never saw its group."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property, partial

import numpy as np

from voxlex.executor.executor import Executor
from voxlex.features.describing import Described
from voxlex.model.encoding import Encoding, draw_rows, fit_encoding
from voxlex.model.model import Model, fit_model
from voxlex.model.recipe import Recipe
from voxlex.model.scored import Scored
from voxlex.settings import Settings
from voxlex.stats.folds import assign_folds, check_study

# A fold holds a few copies of its vectors, of a few thousand features each.
_FOLD_BYTES_PER_SAMPLE = 80_000
_ALL_FOLDS_BYTES = 2**30


@dataclass(frozen=True, eq=False)
class Validation(Scored):
    """The folds' models, and what they made of their held-out samples.

    Attributes
    ----------
    held_out_vectors
        For each fold, the vectors of its held-out samples in their order.
    final, vectors
        The model fitted on everything, and its vectors, which no label has shaped.
    """

    held_out_vectors: Sequence[np.ndarray]
    final: Model
    vectors: np.ndarray

    @property
    def labels(self) -> np.ndarray:
        return self.described.study.labels

    @property
    def seed(self) -> int:
        return self.final.settings.seed

    @cached_property
    def map_factors(self) -> list[float]:
        """What puts each fold's maps on the scale of the average fold.

        Each fold calibrates its own scores, and with a weak signal their scales differ many times over.
        """
        lengths = np.array([np.linalg.norm(model.weights) for model in self.models])
        return np.divide(lengths.mean(), lengths, out=np.ones_like(lengths), where=lengths > 0).tolist()


def cross_validate(described: Described, recipe: Recipe, settings: Settings) -> Validation:
    """Fit a recipe in each fold and on everything. The folds depend only on the study and the settings."""
    study, executor, everything = described.study, described.executor, np.arange(len(described.samples))
    check_study(study)
    folds = assign_folds(study.labels, study.groups, folds=settings.folds, seed=settings.seed)
    tasks = [*range(folds.max() + 1), None]
    each = _FOLD_BYTES_PER_SAMPLE * len(everything)
    at_once = min(len(tasks), executor.threads(each), max(1, _ALL_FOLDS_BYTES // each))
    spare = executor.threads() // at_once  # Threads that no fold can have share each fold's samples.
    draws = draw_rows(recipe.blocks_for(described.plan), described.bags, settings.seed)

    def fit(fold: int | None) -> tuple[Model, np.ndarray]:
        model, vectors = fit_model(
            recipe,
            described.plan,
            described.bags,
            settings=settings,
            classes=study.classes,
            labels=study.labels,
            groups=study.groups,
            training=everything[folds != fold],
            draws=draws,
            remember=described.cache.remember,
            spread=Executor(spare).map if spare > 1 else map,
        )
        return model, vectors if fold is None else vectors[folds == fold]

    *fits, (final, vectors) = Executor(at_once).map(fit, tasks, "Fitting")
    scores = np.empty((len(everything), len(study.classes)))
    for fold, (model, held_out) in enumerate(fits):
        scores[folds == fold] = model.scores(held_out)
    final = replace(
        final, familiar=final.familiar | {"marks": np.unique(described.marks[described.marks > 0])}
    )
    models, held_out_vectors = zip(*fits, strict=True)
    return Validation(described, models, folds, scores, held_out_vectors, final, vectors)


def encode_all(described: Described, recipe: Recipe, seed: int) -> tuple[Encoding, np.ndarray]:
    """Fit a recipe's blocks on all samples, without labels, and give their vectors."""
    blocks, bags, executor = recipe.blocks_for(described.plan), described.bags, described.executor
    fit = partial(
        fit_encoding, blocks, described.plan, bags, remember=described.cache.remember, spread=executor.map
    )
    draws, everything = draw_rows(blocks, bags, seed), np.arange(len(bags))
    encoding, pooled, counts = executor.alone(lambda: fit(training=everything, draws=draws, seed=seed))
    return encoding, encoding.vectors(pooled, counts)

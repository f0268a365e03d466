"""Cross-validation: each sample is scored by a model that never saw its group."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property, partial

import numpy as np

from voxlex.model.encoding import Encoding, draw_rows, fit_encoding
from voxlex.model.evidence import Evidence, probabilities
from voxlex.model.model import Model, fit_model
from voxlex.model.recipe import Recipe
from voxlex.workflows.describing import Described
from voxlex.workflows.design import Design
from voxlex.workflows.runtime.job import Job
from voxlex.workflows.runtime.workers import Workers

# A fold holds a few copies of its vectors, of a few thousand features each.
_FOLD_BYTES_PER_SAMPLE = 80_000
_ALL_FOLDS_BYTES = 2**30


@dataclass(frozen=True, eq=False)
class Validation:
    """The folds' models, and what they made of their held-out samples.

    Attributes
    ----------
    models
        One a fold.
    scores, held_out_vectors
        Each sample's logits and vector by the model that did not see it.
    final, vectors
        The model fitted on everything, and its vectors, which no label has shaped. `None` unless asked for.
    """

    recipe: Recipe
    described: Described
    design: Design
    models: Sequence[Model]
    scores: np.ndarray
    held_out_vectors: Sequence[np.ndarray]
    final: Model | None
    vectors: np.ndarray | None

    @cached_property
    def probabilities(self) -> np.ndarray:
        return probabilities(self.scores)

    @cached_property
    def map_factors(self) -> list[float]:
        """What puts each fold's maps on the scale of the average fold.

        Each fold calibrates its own scores, and with a weak signal their scales differ many times over.
        """
        lengths = np.array([np.linalg.norm(model.weights) for model in self.models])
        return np.divide(lengths.mean(), lengths, out=np.ones_like(lengths), where=lengths > 0).tolist()

    def model_of(self, index: int) -> Model:
        return self.models[self.design.folds[index]]

    def evidence(self, index: int) -> Evidence:
        """A sample's out-of-fold evidence, for a recipe that `has_maps`."""
        return self.model_of(index).evidence(self.described.bags[index])


def cross_validate(
    job: Job, described: Described, recipe: Recipe, *, design: Design, final: bool = True
) -> Validation:
    """Fit a recipe in each fold and, with `final`, on everything."""
    everything = np.arange(len(described.samples))
    splits = design.splits()
    tasks = splits + [(everything, everything)] * final
    each = _FOLD_BYTES_PER_SAMPLE * len(everything)
    at_once = min(len(tasks), job.workers.threads(each), max(1, _ALL_FOLDS_BYTES // each))
    spare = job.workers.threads() // at_once  # Threads that no fold can have share each fold's samples.

    def fit(split: tuple[np.ndarray, np.ndarray]) -> tuple[Model, np.ndarray]:
        training, wanted = split
        model, vectors = fit_model(
            recipe,
            described.plan,
            described.bags,
            classes=design.classes,
            labels=design.labels,
            groups=design.groups,
            training=training,
            draws=draws,
            remember=job.cache.remember,
            spread=Workers(spare).map if spare > 1 else map,
        )
        return model, vectors if wanted is everything else vectors[wanted]

    with job.stage("fit"):
        draws = draw_rows(recipe.blocks_for(described.plan), described.bags, recipe.seed)
        fits = list(Workers(at_once).map(fit, tasks, "Fitting"))
        scores = np.empty((len(everything), len(design.classes)))
        held_out_vectors: dict[int, np.ndarray] = {}
        for (model, vectors), (_, held) in zip(fits, splits, strict=False):
            scores[held] = model.scores(vectors)
            held_out_vectors.update(zip(held.tolist(), vectors, strict=True))
    models = [model for model, _ in fits[: len(splits)]]
    in_order = [held_out_vectors[index] for index in range(len(everything))]
    return Validation(
        recipe, described, design, models, scores, in_order, *(fits[-1] if final else (None, None))
    )


def encode_all(job: Job, described: Described, recipe: Recipe) -> tuple[Encoding, np.ndarray]:
    """Fit a recipe's blocks on all samples, without labels, and give their vectors."""
    blocks = recipe.blocks_for(described.plan)
    everything, seed = np.arange(len(described.samples)), recipe.seed
    with job.stage("fit"):
        draws = draw_rows(blocks, described.bags, seed)
        fit = partial(fit_encoding, blocks, described.plan, described.bags, remember=job.cache.remember)
        encoding, pooled, counts = job.workers.alone(
            lambda: fit(training=everything, draws=draws, seed=seed, spread=job.workers.map)
        )
        return encoding, encoding.vectors(pooled, counts)

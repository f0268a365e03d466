"""Cross-validation: each sample is scored by a model that never saw its group."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property, partial

import numpy as np
import scipy.linalg  # noqa: F401  Its BLAS must be loaded for the workers to limit its threads.

from voxlex.classifiers import CLASSIFIERS
from voxlex.core.errors import VoxlexError, some_of
from voxlex.core.options import InputOptions
from voxlex.core.sample import Study
from voxlex.evaluation.assessment import Assessment, assess
from voxlex.evaluation.folds import assign_folds, check_design
from voxlex.io.study import survey_study
from voxlex.pipeline.encoding import Encoding, draw_rows, fit_encoding
from voxlex.pipeline.evidence import Evidence, probabilities
from voxlex.pipeline.model import Model, fit_model
from voxlex.pipeline.recipe import Recipe
from voxlex.workflows.describing import Described, plan_study
from voxlex.workflows.job import Job, PathLike
from voxlex.workflows.workers import Workers

# A fold holds a few copies of its vectors, of a few thousand features each.
_FOLD_BYTES_PER_SAMPLE = 80_000
_ALL_FOLDS_BYTES = 2**30


@dataclass(frozen=True, eq=False)
class Design:
    """Each sample's class, group and fold, as integers from 0."""

    classes: tuple[str, ...]
    group_names: tuple[str, ...]
    labels: np.ndarray
    groups: np.ndarray
    folds: np.ndarray

    def splits(self) -> list[tuple[np.ndarray, np.ndarray]]:
        """For each fold, the indices of its training and held-out samples."""
        held = [self.folds == fold for fold in range(self.folds.max() + 1)]
        return [(np.flatnonzero(~chosen), np.flatnonzero(chosen)) for chosen in held]


def numbered(names: Sequence[str]) -> tuple[tuple[str, ...], np.ndarray]:
    """The distinct names in order, and each entry's place among them."""
    places = {name: place for place, name in enumerate(sorted(set(names)))}
    return tuple(places), np.array([places[name] for name in names])


def check_study(study: Study) -> None:
    """Raise `VoxlexError` if the classes and groups cannot be evaluated."""
    try:
        check_design(
            [str(sample.label) for sample in study.samples], [sample.group for sample in study.samples]
        )
    except VoxlexError as error:
        reasons = some_of([f"{entry.id} ({entry.reason})" for entry in study.skipped])
        raise VoxlexError(
            *error.problems, *([f"That is after skipping {reasons}."] if reasons else [])
        ) from None


def open_to_classify(input: PathLike, options: InputOptions) -> Study:
    """Open a labelled study, or list at once all that is wrong with its files, their match and its design."""
    study, problems = survey_study(input, options, labelled=True, headers_only=False)
    caveat = "Among the files that could be read: " if problems else ""
    found = list(problems)
    for check in (check_study, partial(plan_study, options=options)) if study.samples or not problems else ():
        try:
            check(study)
        except VoxlexError as error:
            found += [caveat + problem for problem in error.problems]
    if found:
        raise VoxlexError(*found)
    return study


def make_design(study: Study, *, folds: int, seed: int) -> Design:
    check_study(study)
    classes, labels = numbered([str(sample.label) for sample in study.samples])
    group_names, groups = numbered([sample.group for sample in study.samples])
    return Design(classes, group_names, labels, groups, assign_folds(labels, groups, folds=folds, seed=seed))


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


def shortcut_features(described: Described) -> np.ndarray:
    """Size, then each channel's mean and SD of intensity, on scales that tame their long tails."""
    intensities = np.array([[*survey.mean, *survey.sd] for survey in described.surveys])
    typical = np.abs(intensities).max(axis=1, keepdims=True).min()
    return np.column_stack([np.log(described.sizes), np.arcsinh(intensities / max(1e-2 * typical, 1e-30))])


def score_features(features: np.ndarray, design: Design, seed: int) -> np.ndarray:
    """Out-of-fold probabilities of a logistic regression on a few standardised features."""
    logistic = CLASSIFIERS.create("logistic")
    scores = np.empty((len(features), len(design.classes)))
    for training, held in design.splits():
        mean, sd = features[training].mean(axis=0), features[training].std(axis=0)
        standard = np.divide(features - mean, sd, out=np.zeros_like(features), where=sd > 1e-9)
        state = logistic.fit(
            standard[training], design.labels[training], groups=design.groups[training], seed=seed
        )
        scores[held] = logistic.scores(state, standard[held])
    return probabilities(scores)


def assess_validation(validation: Validation) -> Assessment:
    """Scores, intervals, the test and the verdict, beside the model of size and brightness."""
    design, described, seed = validation.design, validation.described, validation.recipe.seed
    assert validation.vectors is not None
    return assess(
        design.classes,
        design.labels,
        design.groups,
        folds=design.folds,
        probabilities=validation.probabilities,
        shortcut_probabilities=score_features(shortcut_features(described), design, seed),
        vectors=validation.vectors,
        metadata=[sample.metadata for sample in described.samples],
        seed=seed,
    )

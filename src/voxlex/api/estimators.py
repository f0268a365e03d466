"""The pipeline as scikit-learn estimators over images in memory."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any, Self

import numpy as np
from sklearn.base import BaseEstimator, ClassifierMixin, TransformerMixin
from sklearn.utils import Tags
from sklearn.utils.validation import check_is_fitted

from voxlex.api.describing import plan_arrays, study_of, volume_of
from voxlex.core.errors import VoxlexError
from voxlex.core.plan import Plan
from voxlex.core.sample import Sample
from voxlex.executor.executor import Executor
from voxlex.features.sources import Bags, describe_volume
from voxlex.model.encoding import Encoding, draw_rows, fit_encoding
from voxlex.model.evidence import against_others, probabilities
from voxlex.model.model import fit_model
from voxlex.model.recipe import Recipe, RecipeLike, prepare
from voxlex.model.scored import paint_sample
from voxlex.study.arrays import Images
from voxlex.study.planning import follow_plan


class _ImageEstimator(BaseEstimator):
    recipe_: Recipe
    plan_: Plan
    encoding_: Encoding

    def __init__(
        self,
        recipe: RecipeLike = "default",
        *,
        axes: str | None = None,
        spacing: Sequence[float] | None = None,
        seed: int | None = None,
        jobs: int | None = None,
    ) -> None:
        self.recipe = recipe
        self.axes = axes
        self.spacing = spacing
        self.seed = seed
        self.jobs = jobs

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags = replace(tags.input_tags, two_d_array=False, three_d_array=True, allow_nan=True)
        return tags

    def _training_bags(self, images: Images) -> list[Bags]:
        self.recipe_, self.settings_ = prepare("run", self.recipe, {"seed": self.seed, "jobs": self.jobs})
        descriptors = [block.source.descriptor for block in self.recipe_.blocks]
        study, self.plan_ = plan_arrays(study_of(images, self.axes, self.spacing), descriptors)
        return list(Executor(self.jobs).map(self._bags, study.samples))

    def _new_samples(self, images: Images) -> tuple[Sample, ...]:
        check_is_fitted(self, "encoding_")
        return follow_plan(study_of(images, self.axes, self.spacing), self.plan_).samples

    def _bags(self, sample: Sample) -> Bags:
        return describe_volume(
            volume_of(sample, self.plan_), self.plan_, self.recipe_.sources_for(self.plan_)
        )

    def _vectors(self, images: Images) -> np.ndarray:
        samples = self._new_samples(images)
        return np.array(
            list(Executor(self.jobs).map(lambda one: self.encoding_.vector(self._bags(one)), samples))
        )


class BagOfWords(TransformerMixin, _ImageEstimator):
    """Turns images into one vector each, by a recipe's feature blocks.

    Parameters
    ----------
    recipe
        A built-in recipe's name or a TOML file.
    axes, spacing
        Of the arrays, as for `describe`.
    seed
        By default the recipe's.
    jobs
        How many threads to use; by default all cores.
    """

    def fit(self, X: Images, y: Any = None) -> Self:
        """Learn the words from a list of arrays, `Image`s or (image, mask) tuples."""
        self.fit_transform(X)
        return self

    def fit_transform(self, X: Images, y: Any = None) -> np.ndarray:
        bags = self._training_bags(X)
        blocks, seed = self.recipe_.blocks_for(self.plan_), self.settings_.seed
        draws, everything = draw_rows(blocks, bags, seed), np.arange(len(bags))
        self.encoding_, pooled, counts = Executor().alone(
            lambda: fit_encoding(blocks, self.plan_, bags, training=everything, draws=draws, seed=seed)
        )
        return self.encoding_.vectors(pooled, counts)

    def transform(self, X: Images) -> np.ndarray:
        """(images, features) float32."""
        return self._vectors(X)

    def get_feature_names_out(self, input_features: Any = None) -> np.ndarray:
        check_is_fitted(self, "encoding_")
        return np.array(self.encoding_.feature_names(self.plan_), object)


class Classifier(ClassifierMixin, _ImageEstimator):
    """Classifies images by a recipe, and maps the evidence. Its parameters are those of `BagOfWords`.

    Attributes
    ----------
    classes_
        The labels, sorted.
    model_
        The fitted model, for `save_model`.
    """

    def fit(self, X: Images, y: Any, groups: Any = None) -> Self:
        """Learn from a list of arrays, `Image`s or (image, mask) tuples. `groups` names their replicates."""
        if len(y) != len(X) or (groups is not None and len(groups) != len(X)):
            raise VoxlexError(f"There are {len(X)} images. Give one label, and one group if any, for each.")
        self.classes_, labels = np.unique(y, return_inverse=True)
        if len(self.classes_) < 2:
            raise VoxlexError("There is only one class, so there is nothing to tell apart. Add another.")
        bags, everything = self._training_bags(X), np.arange(len(labels))
        self.model_, _ = Executor().alone(
            lambda: fit_model(
                self.recipe_,
                self.plan_,
                bags,
                settings=self.settings_,
                classes=tuple(map(str, self.classes_)),
                labels=labels,
                groups=everything if groups is None else np.unique(groups, return_inverse=True)[1],
                training=everything,
                draws=draw_rows(self.recipe_.blocks_for(self.plan_), bags, self.settings_.seed),
            )
        )
        self.encoding_ = self.model_.encoding
        return self

    def decision_function(self, X: Images) -> np.ndarray:
        """For two classes, the log-odds of the second; for more, each one's score against the rest."""
        return self._for_classes(against_others(self._scores(X)))

    def predict_proba(self, X: Images) -> np.ndarray:
        return probabilities(self._scores(X))

    def predict(self, X: Images) -> np.ndarray:
        best = self._scores(X).argmax(axis=1)
        return self.classes_[best]

    @property
    def baseline_(self) -> np.ndarray:
        """The decision midway between the classes, shaped as one row of `decision_function`."""
        return self._for_classes(self.model_.baseline)

    def explain(self, image: Any, mask: Any = None, *, label: Any = None) -> np.ndarray:
        """The signed evidence map of one image: float32, YX or ZYX.

        It is the evidence for `label`: by default the second of two classes, or else the predicted one. Its
        sum, `baseline_` and the share of any block that describes the image as a whole make up the decision.
        """
        [sample] = self._new_samples([image if mask is None else (image, mask)])
        if label is not None and label not in self.classes_:
            raise VoxlexError(f"There is no class {label!r}. Choose from: {', '.join(self.model_.classes)}.")
        toward = None if label is None else self.classes_.tolist().index(label)
        painted = paint_sample(self.model_.evidence(self._bags(sample)), sample, toward)
        return painted[...] if self.plan_.volumetric else painted[0]

    def _scores(self, X: Images) -> np.ndarray:
        vectors = self._vectors(X)  # First, since it checks that there is a model.
        return self.model_.scores(vectors)

    def _for_classes(self, decisions: np.ndarray) -> np.ndarray:
        return decisions.T[1] if len(self.classes_) == 2 else decisions

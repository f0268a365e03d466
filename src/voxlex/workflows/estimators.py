"""The pipeline as scikit-learn estimators over images in memory."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any, Self

import numpy as np
from sklearn.base import BaseEstimator, ClassifierMixin, TransformerMixin
from sklearn.utils import Tags
from sklearn.utils.validation import check_is_fitted

from voxlex.core.errors import VoxlexError
from voxlex.core.plan import Plan
from voxlex.features.sources import Bags, check_sources, sources_of
from voxlex.model.encoding import Encoding, draw_rows, fit_encoding
from voxlex.model.evidence import against_others, probabilities
from voxlex.model.model import fit_model
from voxlex.model.recipe import Recipe, RecipeLike, prepare_recipe
from voxlex.study.planning import follow_plan
from voxlex.workflows.arrays import Held, hold, measure_arrays, plan_arrays, with_samples
from voxlex.workflows.runtime.workers import Workers

Images = Sequence[Any]
"""Arrays, `Image`s, or (image, mask) tuples."""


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

    def _hold(self, images: Images) -> list[Held]:
        if not len(images):
            raise VoxlexError("There are no images. Give a list of arrays, Images or (image, mask) tuples.")
        pairs = (image if isinstance(image, tuple) else (image,) for image in images)
        return [
            hold(*pair, axes=self.axes, spacing=self.spacing, name=f"image {index}")
            for index, pair in enumerate(pairs)
        ]

    def _training_bags(self, images: Images) -> list[Bags]:
        self.recipe_ = prepare_recipe(self.recipe, seed=self.seed)
        plan, held = plan_arrays(self._hold(images))
        sources = sources_of(self.recipe_.blocks_for(plan))
        check_sources(sources, plan)
        self.plan_ = measure_arrays(held, plan, sources)
        return list(Workers(self.jobs).map(self._bags, held))

    def _new_images(self, images: Images) -> list[Held]:
        check_is_fitted(self, "encoding_")
        held = self._hold(images)
        return with_samples(held, follow_plan([image.sample for image in held], self.plan_)[0])

    def _bags(self, held: Held) -> Bags:
        volume, sources = held.volume(self.plan_), sources_of(self.recipe_.blocks_for(self.plan_))
        return {source.key: source.describe(volume, self.plan_) for source in sources}

    def _vectors(self, images: Images) -> np.ndarray:
        held = self._new_images(images)
        return np.array(
            list(Workers(self.jobs).map(lambda image: self.encoding_.vector(self._bags(image)), held))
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
        blocks, seed = self.recipe_.blocks_for(self.plan_), self.recipe_.seed
        draws, everything = draw_rows(blocks, bags, seed), np.arange(len(bags))
        self.encoding_, pooled, counts = Workers.alone(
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
        self.model_, _ = Workers.alone(
            lambda: fit_model(
                self.recipe_,
                self.plan_,
                bags,
                classes=tuple(map(str, self.classes_)),
                labels=labels,
                groups=everything if groups is None else np.unique(groups, return_inverse=True)[1],
                training=everything,
                draws=draw_rows(self.recipe_.blocks_for(self.plan_), bags, self.recipe_.seed),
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
        [held] = self._new_images([image if mask is None else (image, mask)])
        if label is not None and label not in self.classes_:
            raise VoxlexError(f"There is no class {label!r}. Choose from: {', '.join(self.model_.classes)}.")
        toward = None if label is None else self.classes_.tolist().index(label)
        evidence = self.model_.evidence(self._bags(held))
        painted = evidence.paint(held.sample.shape, mask=held.volume(self.plan_).mask, toward=toward)
        return painted if self.plan_.volumetric else painted[0]

    def _scores(self, X: Images) -> np.ndarray:
        vectors = self._vectors(X)
        return self.model_.scores(vectors)

    def _for_classes(self, decisions: np.ndarray) -> np.ndarray:
        return decisions.T[1] if len(self.classes_) == 2 else decisions

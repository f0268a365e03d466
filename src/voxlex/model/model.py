"""A fitted recipe."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property, partial

import numpy as np

from voxlex.core.bag import Bag
from voxlex.core.errors import VoxlexError
from voxlex.core.parts import State
from voxlex.core.plan import Plan
from voxlex.features.sources import Bags, Source
from voxlex.model.encoding import Encoding, Remember, Spread, call, fit_encoding
from voxlex.model.evidence import Evidence, Points, against_others
from voxlex.model.novelty import choose_references, fit_novelty, novelty
from voxlex.model.recipe import Recipe
from voxlex.settings import Settings

_EVERYWHERE = Bag(np.zeros((1, 0), np.float32), np.zeros((1, 3), np.float32), np.full(1, 1e7, np.float32))


@dataclass(frozen=True, eq=False)
class Model:
    """Everything needed to score and map a new sample.

    Attributes
    ----------
    settings
        Those of its training, which say how new images are to be read and segmented.
    classes
        The labels, sorted.
    state
        What the classifier learned.
    centre
        The mean of the classes' mean vectors, which evidence is measured from.
    familiar
        What the training samples looked like, to tell when a new one is unlike them, or is one of them.
    """

    recipe: Recipe
    settings: Settings
    plan: Plan
    classes: tuple[str, ...]
    encoding: Encoding
    state: State
    centre: np.ndarray
    familiar: State

    @cached_property
    def sources(self) -> list[Source]:
        return self.recipe.sources_for(self.plan)

    def scores(self, vectors: np.ndarray) -> np.ndarray:
        """(n, classes) logits."""
        return self.recipe.classifier.scores(self.state, vectors)

    def classify(self, bags: Bags) -> tuple[np.ndarray, float]:
        """A sample's logits, and its novelty: above 1, it is unlike anything in training."""
        pooled, counts = (values[None] for values in self.encoding.pool(bags))
        scores = self.scores(self.encoding.vectors(pooled, counts))
        return scores[0], novelty(self.familiar, self.encoding.means(pooled, counts))[0]

    @cached_property
    def weights(self) -> np.ndarray:
        """(features, classes): a linear classifier's weights for each class against the others."""
        if not self.recipe.has_maps:
            raise VoxlexError(
                f"The recipe '{self.recipe.name}' has no maps. "
                "They need a local descriptor and a linear classifier."
            )
        return against_others(self.state["weights"].astype(np.float64))

    @cached_property
    def baseline(self) -> np.ndarray:
        """Each class's decision for a sample midway between the classes."""
        return self.centre @ self.weights + against_others(self.state["bias"])

    def evidence(self, bags: Bags) -> Evidence:
        """Share a sample's decisions among its points, exactly."""
        bags = dict(bags)  # Stored bags are read again on each use.
        points: dict[str, Points] = {}
        unmapped = np.zeros(len(self.classes))
        decisions = self.baseline.copy()
        for fitted in self.encoding.blocks:
            key = fitted.block.source.key
            bag, weights, pooled = bags[key], self.weights[fitted.columns], fitted.pool(bags)[None]
            gain, offset = fitted.weigh(pooled, np.array([len(bag)]))
            share = ((gain * (pooled - offset))[0] - self.centre[fitted.columns]) @ weights
            decisions += share
            if not fitted.block.mappable:
                unmapped += share
                continue
            if len(bag):
                scores = fitted.block.encoder.shares(
                    fitted.codebook, bag.descriptors, gain[0, :, None] * weights
                )
                # What remains is the centre, which every point bears evenly.
                scores = scores + (share - scores.sum(axis=0)) / len(bag)
            else:  # That nothing was found is evidence too, and it lies everywhere.
                bag, scores = _EVERYWHERE, share[None]
            points[key] = Points(bag, scores + points[key].scores if key in points else scores)
        return Evidence(points, decisions, self.baseline, unmapped)


def fit_model(
    recipe: Recipe,
    plan: Plan,
    bags: Sequence[Bags],
    *,
    settings: Settings,
    classes: tuple[str, ...],
    labels: np.ndarray,
    groups: np.ndarray,
    training: np.ndarray,
    draws: Sequence[Sequence[np.ndarray]],
    remember: Remember = call,
    spread: Spread = map,
) -> tuple[Model, np.ndarray]:
    """Fit on the samples whose indices are `training`. Also gives the vectors of all samples."""
    blocks, seed = recipe.blocks_for(plan), settings.seed
    encoding, pooled, counts = fit_encoding(
        blocks, plan, bags, training=training, draws=draws, seed=seed, remember=remember, spread=spread
    )
    references = training[choose_references(len(training))]
    familiar = fit_novelty(encoding.means(pooled[references], counts[references]), groups[references])
    vectors = encoding.vectors(pooled, counts)
    del pooled
    seen = vectors if len(training) == len(vectors) else vectors[training]
    state = remember(
        partial(recipe.classifier.fit, seen, labels[training], groups=groups[training], seed=seed)
    )
    # From the mean of all samples, the commonest class would seem to hold hardly any evidence.
    members = (labels[training] == label for label in range(len(classes)))
    centre = np.mean([seen.mean(axis=0, dtype=np.float64, where=own[:, None]) for own in members], axis=0)
    return Model(recipe, settings, plan, classes, encoding, state, centre, familiar), vectors

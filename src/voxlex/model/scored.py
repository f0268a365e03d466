"""Samples and what a model made of each."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property, partial
from typing import Any

import numpy as np

from voxlex.core.image import Array
from voxlex.core.sample import Sample
from voxlex.features.describing import Described
from voxlex.features.tiling import is_large
from voxlex.io.pixels import read_volume
from voxlex.io.regions import open_mask, open_region
from voxlex.io.views import View
from voxlex.model.evidence import Evidence, against_others, probabilities, shown_classes
from voxlex.model.model import Model


@dataclass(frozen=True, eq=False)
class Scored:
    """`scores` are each sample's logits, by the one of `models` that its entry in `folds` names."""

    described: Described
    models: Sequence[Model]
    folds: np.ndarray
    scores: np.ndarray

    @property
    def classes(self) -> tuple[str, ...]:
        return self.models[0].classes

    @property
    def has_maps(self) -> bool:
        return self.models[0].recipe.has_maps

    @property
    def labels(self) -> np.ndarray:
        """The class that each sample is an example of: without true labels, the predicted one."""
        return self.scores.argmax(axis=1)

    @cached_property
    def probabilities(self) -> np.ndarray:
        return probabilities(self.scores)

    def model_of(self, index: int) -> Model:
        return self.models[self.folds[index]]

    def evidence(self, index: int) -> Evidence:
        return self.model_of(index).evidence(self.described.bags[index])

    def paint(self, index: int, evidence: Evidence, toward: int | None = None) -> Array:
        return paint_sample(
            evidence, self.described.samples[index], toward, missing=self.described.stats[index].missing
        )

    def columns(self) -> dict[str, Any]:
        """The predicted class, each class's probability, the decision, and its parts that no map holds."""
        rows, shown = range(len(self.scores)), shown_classes(self.scores)
        columns = {
            "predicted": [self.classes[place] for place in self.scores.argmax(axis=1)],
            **{f"p_{name}": column for name, column in zip(self.classes, self.probabilities.T, strict=True)},
            "decision": against_others(self.scores)[rows, shown],
            "baseline": [
                self.model_of(row).baseline[shown[row]] if self.has_maps else np.nan for row in rows
            ],
        }
        if self.has_maps and not all(block.mappable for block in self.models[0].recipe.blocks):
            columns["unmapped"] = list(
                self.described.map(lambda row: self.evidence(row).unmapped[shown[row]])
            )
        return columns | {"map": ""}  # Its file, once it is written.


def paint_sample(evidence: Evidence, sample: Sample, toward: int | None = None, *, missing: int = 1) -> Array:
    """A sample's map, lazy if it is large. With no `missing` voxels, only the mask is read."""
    exact = missing and not is_large(sample)
    mask = read_volume(open_region(sample), (1.0, 1.0, 1.0)).mask if exact else open_mask(sample)
    paint = partial(evidence.paint, sample.shape, mask=mask, toward=toward)
    return (
        View(sample.shape, np.dtype(np.float32), lambda *box: paint(box=box)) if is_large(sample) else paint()
    )

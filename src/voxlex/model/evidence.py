"""A decision, taken apart into what each point of the image gave."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import reduce

import numpy as np

from voxlex.core.bag import Bag
from voxlex.core.image import Array, Box, Shape
from voxlex.imaging.painting import paint_each


@dataclass(frozen=True, eq=False)
class Points:
    """A bag and its `scores` (n, classes): each point's evidence for each class against the others."""

    bag: Bag
    scores: np.ndarray


@dataclass(frozen=True, eq=False)
class Evidence:
    """For each class, `baseline` + `unmapped` + the sum of all points' scores = `decisions`.

    Attributes
    ----------
    points
        By `Source.key`, for each source of a local block.
    baseline
        The decisions for a sample midway between the classes: a constant of the model.
    unmapped
        The share of blocks that describe the sample as a whole.
    """

    points: dict[str, Points]
    decisions: np.ndarray
    baseline: np.ndarray
    unmapped: np.ndarray

    @property
    def shown(self) -> int:
        return int(shown_classes(self.decisions))

    def paint(
        self, shape: Shape, *, mask: Array | None = None, toward: int | None = None, box: Box | None = None
    ) -> np.ndarray:
        """The map of one class, by default the one that `decision` is about; with `box`, one tile of it."""
        return next(self.paint_each(shape, [self.shown if toward is None else toward], mask=mask, box=box))

    def paint_each(
        self, shape: Shape, classes: list[int], *, mask: Array | None = None, box: Box | None = None
    ) -> Iterator[np.ndarray]:
        """The maps of several classes, one at a time."""
        sources = [
            paint_each(points.bag, points.scores[:, classes], shape, mask=mask, box=box)
            for points in self.points.values()
        ]
        return (reduce(np.add, layers) for layers in zip(*sources, strict=True))


def against_others(scores: np.ndarray) -> np.ndarray:
    """Each class's score less the mean of the others', on the last axis. For two classes, the log-odds."""
    classes = scores.shape[-1]
    return (scores - scores.mean(axis=-1, keepdims=True)) * (classes / (classes - 1))


def shown_classes(scores: np.ndarray) -> np.ndarray:
    """The class that a decision and its map are about: the second of two, or else the predicted one."""
    return np.ones(scores.shape[:-1], int) if scores.shape[-1] == 2 else scores.argmax(axis=-1)


def probabilities(scores: np.ndarray) -> np.ndarray:
    # SciPy's softmax takes longer to import than `predict` takes to classify.
    odds = np.exp(scores - scores.max(axis=-1, keepdims=True))
    return odds / odds.sum(axis=-1, keepdims=True)

"""The analysis repeated under each intensity scaling, on the same folds."""

from dataclasses import replace
from typing import Any, get_args

import numpy as np
import pandas as pd

from voxlex.core.volume import Volume
from voxlex.explain.examples import choose_examples
from voxlex.explain.loading import load_sample
from voxlex.features.describing import Described
from voxlex.features.sources import Source
from voxlex.imaging.intensity import Scaling, scale_intensity
from voxlex.model.contenders import Contender, compare_contenders, describe_contenders
from voxlex.model.recipe import Recipe
from voxlex.settings import Settings

SAMPLES_A_CLASS = 12
VOXELS_A_SAMPLE = 20_000
BINS = 60


class ScalingCheck:
    """`own` is the recipe's scaling, and `notes` says what could not be tried. Without a choice of scaling
    there are no tables.
    """

    def __init__(self, described: Described, recipe: Recipe, settings: Settings) -> None:
        self.tables: dict[str, pd.DataFrame] = {}
        if not _scalable(recipe):
            self.notes = [
                f"The descriptors of the recipe '{recipe.name}' have no choice of intensity scaling."
            ]
            return
        self.own = _scalable(recipe)[0].scaling
        contenders = [Contender(scaling, _with_scaling(recipe, scaling)) for scaling in get_args(Scaling)]
        again = describe_contenders(
            replace(described.study, notes=()), described.plan, contenders, described.executor
        )
        self.comparison, _ = compare_contenders(again, contenders, settings)
        self.notes = [
            f"The scaling '{each.name}' failed: {each.failure}" for each in contenders if each.failure
        ]
        table = self.comparison.ranking[["name", "balanced_accuracy", "low", "high", "auc", "p_value"]]
        verdicts = [entry.assessment.outcome for entry in self.comparison.entries]
        self.tables["scaling_check"] = table.rename(columns={"name": "scaling"}).assign(verdict=verdicts)
        self.tables["scaling_histograms"] = _histograms(
            described, [_scalable(one.recipe)[0] for one in contenders]
        )


def _scalable(recipe: Recipe) -> list[Any]:
    descriptors = (block.source.descriptor for block in recipe.blocks)
    return [descriptor for descriptor in descriptors if hasattr(descriptor, "scaling")]


def _with_scaling(recipe: Recipe, scaling: Scaling) -> Recipe:
    blocks = [
        replace(block, source=Source(block.source.descriptor.model_copy(update={"scaling": scaling})))
        if hasattr(block.source.descriptor, "scaling")
        else block
        for block in recipe.blocks
    ]
    return replace(recipe, blocks=tuple(blocks))


def _scaled(descriptor: Any, volume: Volume, *, rgb: bool) -> np.ndarray:
    """A descriptor with percentiles of its own, or that clips, has a method `scaled`."""
    if hasattr(descriptor, "scaled"):
        return descriptor.scaled(volume)
    inside = volume.mask is not None and not getattr(descriptor, "surroundings", True)
    return scale_intensity(volume, descriptor.scaling, rgb=rgb, inside=inside)


def _histograms(described: Described, descriptors: list[Any]) -> pd.DataFrame:
    """The intensities inside the masks as each descriptor sees them, for some samples of each class."""
    grey = described.plan.rgb and not descriptors[0].joint

    def intensities(index: int) -> np.ndarray:
        """(scalings, channels, voxels), equally many for each sample so that all count alike."""
        volume = load_sample(described, index).volume
        volume = volume.grey() if grey else volume
        inside = np.flatnonzero(volume.inside)
        voxels = np.random.default_rng(index).choice(inside, VOXELS_A_SAMPLE)
        scaled = (_scaled(each, volume, rgb=described.plan.rgb and not grey) for each in descriptors)
        return np.stack([values.reshape(len(values), -1)[:, voxels] for values in scaled])

    chosen = choose_examples(np.zeros(len(described.samples)), described.study.labels, SAMPLES_A_CLASS)
    by_class = [np.concatenate(list(described.map(intensities, own)), axis=2) for own in chosen.values()]
    rows = []
    for place, descriptor in enumerate(descriptors):
        for channel, name in enumerate(["grey"] if grey else described.plan.channels):
            values = [own[place, channel].astype(np.float64) for own in by_class]
            edges = np.histogram_bin_edges(np.percentile(np.concatenate(values), [0.1, 99.9]), BINS)
            for class_name, own in zip(described.study.classes, values, strict=True):
                bins = zip(edges[:-1], edges[1:], np.histogram(own, edges)[0] / len(own), strict=True)
                rows += [(descriptor.scaling, name, class_name, *each) for each in bins]
    return pd.DataFrame(rows, columns=["scaling", "channel", "label", "low", "high", "share"])

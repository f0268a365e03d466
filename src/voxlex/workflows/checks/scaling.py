"""The run repeated under each intensity scaling, on the same folds."""

from dataclasses import replace
from typing import Any, get_args

import numpy as np
import pandas as pd

from voxlex.core.volume import Volume
from voxlex.features.sources import Source
from voxlex.imaging.intensity import Scaling, scale_intensity
from voxlex.model.recipe import Recipe
from voxlex.report.elements import Element, Note
from voxlex.report.scaling import scaling_elements
from voxlex.stats.comparison import compare_entries
from voxlex.workflows.contenders import Contender, describe_contenders, enter
from voxlex.workflows.design import make_design
from voxlex.workflows.insights.looks import evenly, for_samples, look_at
from voxlex.workflows.runtime.job import Job
from voxlex.workflows.validation import Validation

SAMPLES_A_CLASS = 12
VOXELS_A_SAMPLE = 20_000
BINS = 60


def scaling_check(job: Job, validation: Validation, findings: dict[str, Any]) -> list[Element]:
    """The report's section, if the recipe asks for it. The scores are added to `findings`."""
    recipe, study, plan = validation.recipe, validation.described.study, validation.described.plan
    if not recipe.extras.scaling_check:
        return []
    if not _scalable(recipe):
        return [Note(f"The descriptors of the recipe '{recipe.name}' have no choice of intensity scaling.")]
    contenders = [Contender(scaling, _with_scaling(recipe, scaling)) for scaling in get_args(Scaling)]
    described = describe_contenders(job, replace(study, notes=()), plan, contenders)
    design = make_design(described.study, folds=recipe.folds, seed=recipe.seed)
    entries = enter(job, described, contenders, design=design)
    comparison = compare_entries(entries, design.labels, design.groups, folds=design.folds)
    table = comparison.ranking[["name", "balanced_accuracy", "low", "high", "auc", "p_value"]]
    table = table.rename(columns={"name": "scaling"}).assign(
        verdict=[entry.assessment.verdict.outcome for entry in comparison.entries]
    )
    histograms = _histograms(job, validation, [_scalable(each.recipe)[0] for each in contenders])
    job.write_table("tables/scaling_check.csv", table)
    job.write_table("tables/scaling_histograms.csv", histograms)
    findings["scaling_check"] = table.to_dict("records")
    return [
        *(Note(f"The scaling '{each.name}' failed: {each.failure}") for each in contenders if each.failure),
        *scaling_elements(comparison, table, histograms, own=_scalable(recipe)[0].scaling),
    ]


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
    return scale_intensity(volume, descriptor.scaling, rgb=rgb)


def _histograms(job: Job, validation: Validation, descriptors: list[Any]) -> pd.DataFrame:
    """The intensities inside the masks as each descriptor sees them, for some samples of each class."""
    described, design = validation.described, validation.design
    grey = described.plan.rgb and not descriptors[0].joint

    def intensities(index: int) -> np.ndarray:
        """(scalings, channels, voxels), equally many for each sample so that all count alike."""
        volume = look_at(described, index).volume
        volume = volume.grey() if grey else volume
        inside = np.flatnonzero(volume.inside)
        voxels = np.random.default_rng(index).choice(inside, VOXELS_A_SAMPLE)
        scaled = (_scaled(each, volume, rgb=described.plan.rgb and not grey) for each in descriptors)
        return np.stack([values.reshape(len(values), -1)[:, voxels] for values in scaled])

    by_class = []
    for label in range(len(design.classes)):
        members = np.flatnonzero(design.labels == label)
        chosen = members[evenly(len(members), SAMPLES_A_CLASS)].tolist()
        by_class.append(
            np.concatenate(list(for_samples(job, described, intensities, indices=chosen)), axis=2)
        )
    rows = []
    for place, descriptor in enumerate(descriptors):
        for channel, name in enumerate(["grey"] if grey else described.plan.channels):
            values = [own[place, channel].astype(np.float64) for own in by_class]
            edges = np.histogram_bin_edges(np.percentile(np.concatenate(values), [0.1, 99.9]), BINS)
            for class_name, own in zip(design.classes, values, strict=True):
                bins = zip(edges[:-1], edges[1:], np.histogram(own, edges)[0] / len(own), strict=True)
                rows += [(descriptor.scaling, name, class_name, *each) for each in bins]
    return pd.DataFrame(rows, columns=["scaling", "channel", "label", "low", "high", "share"])

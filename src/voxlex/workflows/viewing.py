"""What a viewer shows: a sample of a finished result, or a saved model's reading of an image in memory."""

import math
import os
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from voxlex.core.errors import VoxlexError
from voxlex.core.image import Array, Image, Shape
from voxlex.core.sample import Sample
from voxlex.core.volume import Region
from voxlex.explain.blobs import label_blobs, local_evidence
from voxlex.features.tiling import WORKING_BYTES_PER_VALUE, is_large
from voxlex.io.pixels import read_volume, survey_volume
from voxlex.io.reading import open_scenes
from voxlex.io.regions import open_region
from voxlex.io.views import View
from voxlex.model.evidence import Evidence, probabilities
from voxlex.model.model import Model
from voxlex.study.masks import stamp_scenes
from voxlex.study.planning import follow_plan
from voxlex.workflows.arrays import hold
from voxlex.workflows.mapping import EVIDENCE_FILE, read_evidence
from voxlex.workflows.result import Result
from voxlex.workflows.runtime.resources import memory_limit
from voxlex.workflows.sources import Sources

MOST_POINTS = 20_000


@dataclass(frozen=True, eq=False)
class Overlay:
    """The evidence for one class, on a sample's grid.

    Attributes
    ----------
    map
        ZYX; for a large sample, painted as it is read.
    centres, radii, scores
        Of the points, in voxels; at most `MOST_POINTS`, those with the strongest evidence.
    blobs
        ZYX labels of the regions of strong evidence, if the result has a threshold for them.
    """

    toward: str
    map: Array
    centres: np.ndarray
    radii: np.ndarray
    scores: np.ndarray
    blobs: np.ndarray | None = None


@dataclass(frozen=True, eq=False)
class Exhibit:
    """A sample, its evidence if the recipe has maps, and a few lines about it. A large region stays lazy."""

    sample: Sample
    region: Region
    overlay: Overlay | None
    caption: list[str]


class Gallery:
    """The samples of the output folder of run, predict or demo."""

    def __init__(self, folder: str | os.PathLike[str]) -> None:
        self.result = Result(folder)
        self._sources = Sources(self.result.folder)
        self.classes: list[str] = self.result.classes
        self.has_maps = (self.result.folder / EVIDENCE_FILE).exists()
        self.rows = self.result.predictions
        ids = [sample.id for sample in self._sources.samples]
        if not {"id", "label", "predicted"} <= set(self.rows) or self.rows["id"].tolist() != ids:
            raise VoxlexError(
                f"The rows or columns of predictions.csv in {folder} were changed. Restore it, or run again."
            )

    def exhibit(self, row: int, toward: str | None = None) -> Exhibit:
        """One row of predictions.csv, with the evidence for a class: by default, that of its `decision`."""
        sample, entry = self._sources.locate(row), self.rows.iloc[row]
        caption = [sample.id, *([f"Label: {sample.label}"] if sample.label else [])]
        caption += _verdict(
            {name: entry[f"p_{name}"] for name in self.classes}, entry.get("unfamiliar", False)
        )
        if (now := _restamped(sample)) != sample:
            caption.append("The image's file, or its mask's, was changed or copied after the analysis.")
        sample = now
        try:
            region = open_region(sample)
            fits = region.shape == sample.shape and (region.mask is None or region.mask.shape == sample.shape)
            if not is_large(sample):
                region = Region(region.data[...], None if region.mask is None else region.mask[...])
        except IndexError:
            fits = False
        if not fits:
            raise VoxlexError(
                f"{sample.path} or its mask has another shape than in the analysis. Run it again."
            )
        overlay = self._overlay(row, sample, region, toward) if self.has_maps else None
        return Exhibit(sample, region, overlay, caption)

    def _overlay(self, row: int, sample: Sample, region: Region, toward: str | None) -> Overlay:
        evidence = read_evidence(self.result.folder, row)
        column = evidence.shown if toward is None else self.classes.index(toward)
        if is_large(sample):
            lazy = View(
                sample.shape, np.dtype(np.float32), _painter(evidence, sample.shape, region.mask, column)
            )
            return _overlay(evidence, lazy, self.classes, column)
        volume = read_volume(region, (1.0, 1.0, 1.0))  # Its mask leaves out voxels that are NaN.
        painted = evidence.paint(sample.shape, mask=volume.mask, toward=column)
        overlay = _overlay(evidence, painted, self.classes, column)
        if (threshold := self.result.summary.get("blob_threshold")) is None:
            return overlay
        factor = self.result.blob_fold_factors[self.result.predictions["fold"][row]]
        local = local_evidence(painted, volume.census.voxels, factor)
        return replace(overlay, blobs=label_blobs(local, threshold))


def _restamped(sample: Sample) -> Sample:
    """The sample as its files are now, so that nothing kept from their earlier content is used."""
    reading = sample.mask_reading
    if sample.mask is not None:
        reading = replace(reading, stamp=stamp_scenes(open_scenes(sample.mask, axes=reading.axes)))
    stamp = stamp_scenes(open_scenes(sample.path, axes=sample.axes))
    return replace(sample, stamp=stamp, mask_reading=reading)


def apply_model(
    model: Model, channels: Sequence[Any], *, mask: Any = None, spacing: Sequence[float] | None = None
) -> Exhibit:
    """Classify and map one image, given as YX or ZYX arrays in the order of the model's channels."""
    if len(shapes := {channel.shape for channel in channels}) > 1:
        raise VoxlexError(f"The channels have different shapes: {sorted(shapes)}. Pick those of one image.")
    if len(channels) * math.prod(channels[0].shape) * WORKING_BYTES_PER_VALUE > memory_limit() / 2:
        raise VoxlexError("The image is too large to analyse in one piece. Use `voxlex predict` on its file.")
    data = np.stack([np.asarray(channel) for channel in channels])
    image = Image(data.reshape(1, len(data), -1, *data.shape[-2:]), rgb=model.plan.rgb)
    held = hold(image, mask, spacing=spacing)
    [sample], notes = follow_plan([held.sample], model.plan)
    volume = held.volume(model.plan)
    if survey_volume(volume).blank:
        raise VoxlexError("The image is blank. Pick another layer or frame.")
    bags = {source.key: source.describe(volume, model.plan) for source in model.sources}

    scores, novelty = model.classify(bags)
    caption = _verdict(dict(zip(model.classes, probabilities(scores), strict=True)), novelty > 1)
    caption += [*notes, *(f"Note: {flag}." for bag in bags.values() for flag in bag.flags)]
    if not model.recipe.has_maps:
        return Exhibit(sample, held.region, None, caption)
    evidence = model.evidence(bags)
    painted = evidence.paint(sample.shape, mask=volume.mask)
    return Exhibit(sample, held.region, _overlay(evidence, painted, model.classes, evidence.shown), caption)


def _painter(evidence: Evidence, shape: Shape, mask: Array | None, column: int) -> Callable[..., np.ndarray]:
    return lambda *box: evidence.paint(shape, mask=mask, toward=column, box=box)


def _overlay(evidence: Evidence, painted: Array, classes: Sequence[str], column: int) -> Overlay:
    table = np.concatenate(
        [np.c_[each.bag.centres, each.bag.radii, each.scores[:, column]] for each in evidence.points.values()]
    )
    table = table[np.argsort(np.abs(table[:, 4]), kind="stable")[-MOST_POINTS:]]
    return Overlay(classes[column], painted, table[:, :3], table[:, 3], table[:, 4])


def _verdict(chances: Mapping[str, float], unfamiliar: bool) -> list[str]:
    ranked = sorted(chances, key=lambda name: -chances[name])
    lines = [f"Predicted: {ranked[0]}", ", ".join(f"{name} {chances[name]:.1%}" for name in ranked[:5])]
    return [*lines, "It is unlike the training samples, so do not trust this."] if unfamiliar else lines

"""What a viewer shows: a sample of a finished result, or a saved model's reading of an image in memory."""

import math
import os
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np

from voxlex.api.describing import study_of, volume_of
from voxlex.core.errors import VoxlexError
from voxlex.core.image import Array, Image
from voxlex.core.sample import MaskReading, Sample
from voxlex.core.volume import Region
from voxlex.executor.limits import memory_limit
from voxlex.explain.blobs import label_blobs, local_evidence
from voxlex.features.sources import describe_volume
from voxlex.features.tiling import WORKING_BYTES_PER_VALUE, is_large
from voxlex.io.pixels import pixel_stats, read_volume
from voxlex.io.reading import open_scenes
from voxlex.io.regions import open_region
from voxlex.io.stamps import stamp_scenes
from voxlex.model.evidence import Evidence, probabilities
from voxlex.model.model import Model
from voxlex.model.scored import paint_sample
from voxlex.output.evidence import EVIDENCE_FILE, read_evidence
from voxlex.output.result import Result
from voxlex.output.sources import Sources
from voxlex.study.planning import follow_plan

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
class SampleView:
    """A sample, its evidence if the recipe has maps, and a few lines about it. A large region stays lazy."""

    sample: Sample
    region: Region
    overlay: Overlay | None
    caption: list[str]


class SavedSamples:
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

    def view(self, row: int, toward: str | None = None) -> SampleView:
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
        return SampleView(sample, region, overlay, caption)

    def _overlay(self, row: int, sample: Sample, region: Region, toward: str | None) -> Overlay:
        evidence = read_evidence(self.result.folder, row)
        overlay = _overlay(evidence, sample, self.classes, toward)
        if (threshold := self.result.summary.get("blob_threshold")) is None or is_large(sample):
            return overlay
        factor = self.result.blob_fold_factors[self.rows["fold"][row]]
        local = local_evidence(overlay.map[...], read_volume(region, (1.0, 1.0, 1.0)).census.voxels, factor)
        return replace(overlay, blobs=label_blobs(local, threshold))


def _restamped(sample: Sample) -> Sample:
    """The sample as its files are now, so that nothing kept from their earlier content is used."""

    def now(path: Path | None, reading: MaskReading) -> MaskReading:
        return replace(reading, stamp=stamp_scenes(open_scenes(path, axes=reading.axes))) if path else reading

    return replace(
        sample,
        stamp=stamp_scenes(open_scenes(sample.path, axes=sample.axes)),
        mask_reading=now(sample.mask, sample.mask_reading),
        nucleus_reading=now(sample.nucleus_mask, sample.nucleus_reading),
    )


def apply_model(
    model: Model, channels: Sequence[Any], *, mask: Any = None, spacing: Sequence[float] | None = None
) -> SampleView:
    """Classify and map one image, given as YX or ZYX arrays in the order of the model's channels."""
    if len(shapes := {channel.shape for channel in channels}) > 1:
        raise VoxlexError(f"The channels have different shapes: {sorted(shapes)}. Pick those of one image.")
    if len(channels) * math.prod(channels[0].shape) * WORKING_BYTES_PER_VALUE > memory_limit() / 2:
        raise VoxlexError("The image is too large to analyse in one piece. Use `voxlex predict` on its file.")
    data = np.stack([np.asarray(channel) for channel in channels])
    image = Image(data.reshape(1, len(data), -1, *data.shape[-2:]), rgb=model.plan.rgb)
    study = follow_plan(study_of([(image, mask)], None, spacing), model.plan)
    [sample] = study.samples
    if pixel_stats(volume := volume_of(sample, model.plan)).blank:
        raise VoxlexError("The image is blank. Pick another layer or frame.")
    bags = describe_volume(volume, model.plan, model.sources)
    scores, novelty = model.classify(bags)
    caption = _verdict(dict(zip(model.classes, probabilities(scores), strict=True)), novelty > 1)
    caption += [*study.notes, *(f"Note: {flag}." for bag in bags.values() for flag in bag.flags)]
    overlay = _overlay(model.evidence(bags), sample, model.classes) if model.recipe.has_maps else None
    return SampleView(sample, Region(volume.data, volume.mask), overlay, caption)


def _overlay(
    evidence: Evidence, sample: Sample, classes: Sequence[str], toward: str | None = None
) -> Overlay:
    column = evidence.shown if toward is None else classes.index(toward)
    table = np.concatenate(
        [np.c_[each.bag.centres, each.bag.radii, each.scores[:, column]] for each in evidence.points.values()]
    )
    table = table[np.argsort(np.abs(table[:, 4]), kind="stable")[-MOST_POINTS:]]
    return Overlay(
        classes[column], paint_sample(evidence, sample, column), table[:, :3], table[:, 3], table[:, 4]
    )


def _verdict(chances: Mapping[str, float], unfamiliar: bool) -> list[str]:
    ranked = sorted(chances, key=lambda name: -chances[name])
    lines = [f"Predicted: {ranked[0]}", ", ".join(f"{name} {chances[name]:.1%}" for name in ranked[:5])]
    return [*lines, "It is unlike the training samples, so do not trust this."] if unfamiliar else lines

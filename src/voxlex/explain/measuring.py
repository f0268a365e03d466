"""Blobs and textures of every sample's out-of-fold map. Nothing here reads a sample's label."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import partial, reduce

import numpy as np

from voxlex.core.image import Shape
from voxlex.core.plan import Plan
from voxlex.core.volume import Volume
from voxlex.explain.blobs import choose_threshold, draw_voxels, local_evidence, measure_blobs
from voxlex.explain.examples import evenly
from voxlex.explain.haralick import haralick, quantise
from voxlex.explain.loading import LoadedSample, load_sample, thumbnail_side
from voxlex.imaging.pictures import Picture
from voxlex.model.validation import Validation

THRESHOLD_SAMPLES = 40
PATCHES_A_SAMPLE = 32
PATCH_REACH = 5
MOST_CLASS_MAPS = 12
"""With more classes than this, only the map of each sample's predicted class is measured."""


@dataclass(frozen=True, eq=False)
class Measured:
    """One sample's regions of strong evidence.

    Attributes
    ----------
    blobs, class_blobs
        Rows as from `measure_blobs`: of evidence of either sign, and by class of the evidence for that class.
    textures
        (patches, channels, 13) Haralick features around voxels of `blobs`.
    share
        How much of the sample was measured: below 1 for the window of a large one.
    thumbnail
        Made while the pixels are at hand, since reading them costs more than measuring.
    """

    blobs: np.ndarray
    class_blobs: dict[int, np.ndarray]
    textures: np.ndarray
    share: float
    thumbnail: Picture


def measure_maps(validation: Validation) -> tuple[float, list[Measured]]:
    """The study's threshold, and what lies above it in each sample."""
    described = validation.described

    def draw(index: int) -> np.ndarray:
        loaded = load_sample(described, index)
        return draw_voxels(strength_of(validation, index, loaded), loaded.volume.mask)

    # Not evenly spaced, since ids often run through the classes or groups with a period.
    order = np.random.default_rng(validation.seed).permutation(len(described.samples))
    threshold = choose_threshold(described.map(draw, order[:THRESHOLD_SAMPLES]))
    return threshold, list(described.map(partial(_measure, validation, threshold), task="Measuring maps"))


def patch_reach(plan: Plan) -> Shape:
    """Half a texture patch in voxels: about as long on every axis, and at least one plane."""
    z, y, x = (min(PATCH_REACH, max(1, round(PATCH_REACH * plan.spacing[2] / size))) for size in plan.spacing)
    return z if plan.volumetric else 0, y, x


def strength_of(validation: Validation, index: int, loaded: LoadedSample) -> np.ndarray:
    """The size of the strongest local evidence for or against any class."""
    return reduce(np.maximum, (np.abs(local) for _, local in _class_maps(validation, index, loaded)))


def _class_maps(validation: Validation, index: int, loaded: LoadedSample) -> Iterator[tuple[int, np.ndarray]]:
    """Each class's map as local evidence, one at a time."""
    evidence, classes = validation.evidence(index), len(validation.classes)
    voxels = validation.described.stats[index].voxels
    factor = validation.map_factors[validation.folds[index]]
    mapped = list(range(classes)) if 2 < classes <= MOST_CLASS_MAPS else [evidence.shown]
    for toward, painted in zip(mapped, loaded.paint_each(evidence, mapped), strict=True):
        local = local_evidence(painted, voxels, factor)
        yield toward, local
        if classes == 2:
            yield 0, -local


def _measure(validation: Validation, threshold: float, index: int) -> Measured:
    described = validation.described
    loaded = load_sample(described, index)
    strength = np.zeros(loaded.volume.shape, np.float32)
    class_blobs = {}
    for toward, local in _class_maps(validation, index, loaded):
        class_blobs[toward] = measure_blobs(local, threshold)
        np.maximum(strength, np.abs(local), out=strength)
    blobs = measure_blobs(strength, threshold)
    for rows in (blobs, *class_blobs.values()):
        rows[:, 1:4] += loaded.volume.origin
    share = np.count_nonzero(loaded.volume.inside) / described.stats[index].voxels
    textures = _textures(loaded.volume, strength > threshold, described.plan)
    return Measured(
        blobs, class_blobs, textures, share, loaded.picture(size=thumbnail_side(len(described.samples)))
    )


def _textures(volume: Volume, strong: np.ndarray, plan: Plan) -> np.ndarray:
    places = np.flatnonzero(strong)
    centres = np.column_stack(np.unravel_index(places[evenly(len(places), PATCHES_A_SAMPLE)], strong.shape))
    channels = (volume.grey() if plan.rgb else volume).data
    features = [haralick(quantise(channel, volume.mask), centres, patch_reach(plan)) for channel in channels]
    patches = np.stack(features, axis=1).astype(np.float32)
    return patches[np.isfinite(patches).all(axis=(1, 2))]

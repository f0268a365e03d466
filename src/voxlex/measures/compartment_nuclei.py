"""A sample's nuclei, found quickly enough to be measured in every study. Arrays are ZYX."""

import math

import numpy as np
from scipy import ndimage

from voxlex.core.image import Spacing
from voxlex.imaging.blur import gaussian
from voxlex.imaging.distance import nearest
from voxlex.measures.channel import otsu_of_ordered
from voxlex.segmentation.nuclei import filled
from voxlex.segmentation.sizing import weighted_median

LEAST_SNR = 5
# Shares of a typical nucleus: a dim one's stain, the width of a waist between two, and the size of debris.
DIM, WAIST, DEBRIS = 0.3, 0.7, 0.1
# A mask is a nucleus itself if its palest quarter has this share of the rest's DNA, or of its darkness.
MOST_DNA, MOST_DARKNESS = 0.3, 0.65
_SAMPLED = 2**14


def bright_nuclei(stain: np.ndarray, mask: np.ndarray | None, spacing: Spacing) -> np.ndarray:
    """Labels of the nuclei in a DNA stain, each cut at half its height. All those in a mask are 1."""
    smooth = _smoothed(stain, spacing)
    values = _ordered(smooth if mask is None else smooth[mask]).clip(0)
    # Roots bring dim nuclei near bright ones. Zeros stand in for the background that a mask leaves out.
    roots = np.sqrt(values if mask is None else np.append(0 * values, values))
    level = _at(values[min(values.searchsorted(otsu_of_ordered(roots) ** 2), len(values) - 1) :], 0.6)
    if level <= LEAST_SNR * _noise(stain) / math.sqrt(4 * math.pi):
        return np.zeros(stain.shape, np.int32)
    if mask is not None:
        return _within_cell(filled(mask & (smooth > level / 2)) & mask, smooth, mask, MOST_DNA)
    labels = ndimage.label(smooth > DIM * level)[0]
    inside = np.flatnonzero(labels)
    owners, heights = labels.flat[inside], smooth.flat[inside].astype(float)
    # Weighted by itself, a nucleus's mean is not pulled down by its foot.
    levels = np.bincount(owners, heights**2, 1) / np.bincount(owners, heights, 1).clip(1e-30)
    return separated(filled(smooth > np.maximum(levels / 2, DIM * level).astype(np.float32)[labels]), spacing)


def dark_nucleus(light: np.ndarray, mask: np.ndarray, spacing: Spacing) -> np.ndarray:
    """The more deeply stained part of a cell on a bright ground, as the label 1."""
    smooth = _smoothed(-light, spacing)
    return _within_cell(
        mask & (smooth > otsu_of_ordered(_ordered(smooth[mask]))), smooth, mask, MOST_DARKNESS
    )


def separated(nuclei: np.ndarray, spacing: Spacing) -> np.ndarray:
    """Labels of a mask's nuclei, with touching ones parted at their waists."""
    clumps, count = ndimage.label(nuclei)
    if not count or nuclei.all(axis=(1, 2)).any():
        return clumps
    inside = np.flatnonzero(nuclei)
    owners = clumps.flat[inside]
    depths = nearest(~nuclei, (math.inf, *spacing[1:]), sum(nuclei.shape) * max(spacing))[1].flat[inside]
    deepest, sizes = np.zeros(count + 1, np.float32), np.bincount(owners)
    np.maximum.at(deepest, owners, depths)
    typical = weighted_median(deepest, np.sqrt(sizes))
    kept = sizes >= DEBRIS * weighted_median(sizes, np.sqrt(sizes))
    cores = np.zeros(nuclei.shape, bool)
    cores.flat[inside] = kept[owners] & (depths >= WAIST * np.minimum(deepest, typical)[owners])
    seeds, parts = ndimage.label(cores, np.ones((3, 3, 3)))
    if parts == count and kept[1:].all():
        return clumps
    return nearest(seeds, spacing, 3 * typical)[0] * kept[clumps]


def _smoothed(stain: np.ndarray, spacing: Spacing) -> np.ndarray:
    """By one pixel, and above the background."""
    smooth = gaussian(stain, np.divide(spacing[2], spacing).tolist())
    return smooth - _at(_ordered(smooth), 0.05)


def _within_cell(found: np.ndarray, smooth: np.ndarray, mask: np.ndarray, most: float) -> np.ndarray:
    """The lobes without debris, or nothing if the rest of the mask is too deeply stained to be cytoplasm."""
    (pieces, count), rest = ndimage.label(found), smooth[mask & ~found]
    if not count or not len(rest) or _at(_ordered(rest), 0.25) > most * _at(_ordered(smooth[found]), 0.5):
        return 0 * pieces
    sizes = np.bincount(pieces[found])
    return (sizes >= DEBRIS * sizes.max()).astype(np.int32)[pieces]


def _noise(image: np.ndarray) -> float:
    steps = np.abs(np.diff(image[:, :: 1 + image.size // _SAMPLED], axis=2))
    return 1.05 * _at(_ordered(steps), 0.5) if steps.size else math.inf


def _ordered(values: np.ndarray) -> np.ndarray:
    """Some of the values, sorted. An odd step seldom keeps to a few columns."""
    return np.sort(values.ravel()[:: values.size // _SAMPLED | 1])


def _at(ordered: np.ndarray, share: float) -> float:
    return float(ordered[int(share * len(ordered))])

"""Blobs: connected regions of strong evidence."""

from collections.abc import Iterable

import numpy as np

STRONG_SHARE = 0.05
"""The share of the study's voxels that count as strong. At twice this, specks of noise swamp the counts."""

BLOB_FIELDS = ("voxels", "z", "y", "x", "mean_evidence")
_VOXELS_A_SAMPLE = 4096


def local_evidence(painted: np.ndarray, voxels: int, factor: float = 1.0) -> np.ndarray:
    """A map in log-odds: what it would add to the decision if the whole sample were like each voxel.

    A map adds up to the decision, so its raw values shrink as the sample's number of `voxels` grows, and one
    threshold on them would mostly measure size. `factor` puts the maps of several models on one scale.
    """
    return painted * np.float32(voxels * factor)


def draw_voxels(strength: np.ndarray, mask: np.ndarray | None) -> np.ndarray:
    """The same number of values from any sample, so that each weighs the same in the threshold."""
    values = strength.ravel() if mask is None else strength[mask]
    return values[np.random.default_rng(0).integers(len(values), size=_VOXELS_A_SAMPLE)]


def choose_threshold(draws: Iterable[np.ndarray]) -> float:
    """The strength that `STRONG_SHARE` of the drawn voxels exceed. It knows no labels."""
    return float(np.quantile(np.concatenate(list(draws)), 1 - STRONG_SHARE))


def label_blobs(strength: np.ndarray, threshold: float) -> np.ndarray:
    """Number the regions above the threshold from 1. Voxels connect through their faces."""
    from scipy import ndimage

    return ndimage.label(strength > threshold)[0]


def measure_blobs(strength: np.ndarray, threshold: float) -> np.ndarray:
    """One row a blob, with the columns `BLOB_FIELDS`. Centres are in voxels."""
    places = np.flatnonzero(strength > threshold)
    if not len(places):
        return np.zeros((0, len(BLOB_FIELDS)))
    zyx = np.array(np.unravel_index(places, strength.shape))
    low, high = zyx.min(axis=1), zyx.max(axis=1) + 1
    blobs = label_blobs(strength[tuple(map(slice, low, high))], threshold)[*(zyx - low[:, None])] - 1
    voxels = np.bincount(blobs)
    means = [np.bincount(blobs, values) / voxels for values in (*zyx, strength.ravel()[places])]
    return np.column_stack([voxels, *means])

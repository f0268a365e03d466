"""The built-in method, for nuclei of any one size that are brighter than their surroundings.

It measures that size, shrinks the field until a nucleus is about a dozen voxels wide, cuts it into pieces,
joins those that belong together, drops patches of haze, and draws the outlines on the field's own grid.
"""

import math
from dataclasses import dataclass

import numpy as np
from scipy import ndimage

from voxlex.imaging.blur import gaussian
from voxlex.imaging.resample import resize
from voxlex.segmentation.merging import merge_pieces, moments, roundness
from voxlex.segmentation.pieces import PEAK_BLUR, find_pieces
from voxlex.segmentation.sizing import typical_radii, weighted_median

METHODS = (
    "Nuclei were segmented by a watershed from difference-of-Gaussians seeds at a measured scale, with a "
    "threshold for each nucleus and merging of fragments by shape and seam intensity."
)
WORKING_RADIUS = 6
# Shares of the typical radius.
FIRST_BLUR, OUTLINE_BLUR = 0.15, 0.24
# Of a typical nucleus's volume.
SMALLEST = 0.05
LEAST_LIKENESS = 0.3
# An outline ends where the field falls to this share of the object's contrast.
RIM = 0.15
# Below a half, since blurring shrinks a convex object.
LEVEL = 0.3
_MARGIN, _LEAST_VOXELS = 3, 4
_IN_PLANE = np.pad(np.ones((1, 3, 3)), [(1, 1), (0, 0), (0, 0)])


@dataclass(frozen=True, eq=False)
class _Candidate:
    """An object on the working grid, with the mean intensity in it and the median around it."""

    box: tuple[slice, ...]
    mask: np.ndarray
    inside: float
    around: float


def segment(volume: np.ndarray, *, anisotropy: float = 1.0, radius: float | None = None) -> np.ndarray:
    """Label the nuclei of a field.

    Parameters
    ----------
    volume
        ZYX, float32 and finite. A 2D image is one plane deep.
    anisotropy
        The z step over the pixel size. This method measures the nuclei's depth instead.
    radius
        A typical nucleus's radius in pixels. Default: measured.

    Returns
    -------
    numpy.ndarray
        ZYX int32, with the nuclei numbered from 1.
    """
    low, high = float(volume.min()), float(volume.max())
    if low == high or min(volume.shape[1:]) < 4:
        return np.zeros(volume.shape, np.int32)
    volume = (volume - low) / (high - low)
    radii = np.array(typical_radii(volume, radius))
    labels = _segment_at(volume, radii)
    if radius is None and labels.any():
        # Texture can make nuclei look like smaller blobs, but the objects that come of those show their size.
        found = lateral_radius(labels)
        if found > 1.25 * radii[2]:
            return _segment_at(volume, np.array(typical_radii(volume, found)))
    return labels


def lateral_radius(labels: np.ndarray) -> float:
    """Of a typical object of a ZYX label image, in pixels."""
    boxes = ndimage.find_objects(labels)
    shadows = np.array(
        [(labels[box] == number).any(axis=0).sum() for number, box in enumerate(boxes, 1) if box]
    )
    return math.sqrt(weighted_median(shadows, shadows) / math.pi) / 1.1


def _segment_at(volume: np.ndarray, radii: np.ndarray) -> np.ndarray:
    shape = np.maximum(1, np.round(volume.shape * np.minimum(1, WORKING_RADIUS / radii))).astype(int)
    working_radii = radii * shape / volume.shape
    smooth = gaussian(resize(volume, shape), FIRST_BLUR * working_radii)
    floor = np.percentile(smooth, 10)
    smooth -= floor
    pieces = find_pieces(smooth, working_radii, _noise(volume, radii))
    if pieces is None:
        return np.zeros(volume.shape, np.int32)
    size = math.pi * working_radii[1] * working_radii[2] * min(4 / 3 * working_radii[0], len(smooth))
    candidates = _candidates(merge_pieces(pieces, smooth, size), smooth, SMALLEST * size)
    fine = gaussian(volume, np.maximum(radii / 25, (0.5, 1, 1))) - floor
    return _outlines(_without_haze(candidates, flat=len(smooth) == 1), fine, shape, radii=working_radii)


def _noise(volume: np.ndarray, radii: np.ndarray) -> float:
    """The SD of the pixels' noise that is left where seeds are judged."""
    sd = 1.05 * np.median(np.abs(np.diff(volume[:, ::4], axis=2)))
    averaged = np.clip(2 * math.sqrt(math.pi) * math.hypot(FIRST_BLUR, PEAK_BLUR) * radii, 1, volume.shape)
    return float(sd / math.sqrt(averaged.prod()))


def _candidates(labels: np.ndarray, smooth: np.ndarray, least_size: float) -> list[_Candidate]:
    candidates = []
    for number, tight in enumerate(ndimage.find_objects(labels), start=1):
        if tight is None:
            continue
        box = tuple(
            slice(max(0, part.start - _MARGIN), min(size, part.stop + _MARGIN))
            for part, size in zip(tight, labels.shape, strict=True)
        )
        parts, _ = ndimage.label(labels[box] == number)
        mask = parts == 1 + np.bincount(parts.ravel())[1:].argmax()
        if np.count_nonzero(mask) < least_size:
            continue
        shell = ndimage.maximum_filter(mask, (1, 5, 5)) & (labels[box] == 0)
        around = float(np.median(smooth[box][shell])) if shell.any() else 0.0
        if (inside := float(smooth[box][mask].mean())) > max(around, 0):
            candidates.append(_Candidate(box, mask, inside, around))
    return candidates


def _without_haze(candidates: list[_Candidate], *, flat: bool) -> list[_Candidate]:
    """Out-of-focus light makes patches too: ragged ones that stand out less than the field's nuclei do."""
    if not candidates:
        return []
    contrast = np.array([one.inside - one.around for one in candidates])
    share = contrast / [one.inside for one in candidates]
    weights = share**2 * np.sqrt(contrast) * [np.count_nonzero(one.mask) for one in candidates]
    round_ = np.array([roundness(moments(np.argwhere(one.mask)), flat=flat) for one in candidates])
    likeness = (
        share / weighted_median(share, weights)
        + 2 * (round_ - 1)
        + 0.1 * np.log2(contrast / weighted_median(contrast, weights))
    )
    return [one for one, score in zip(candidates, likeness, strict=True) if score >= LEAST_LIKENESS]


def _outlines(
    candidates: list[_Candidate], fine: np.ndarray, shape: np.ndarray, *, radii: np.ndarray
) -> np.ndarray:
    """Enlarge each object smoothly, then trim it to the field's own edges, which may be far sharper."""
    zoom = fine.shape / shape
    labels = np.zeros(fine.shape, np.int32)
    strongest = np.full(fine.shape, LEVEL, np.float32)
    for number, one in enumerate(candidates, start=1):
        box = tuple(
            slice(round(part.start * factor), round(part.stop * factor))
            for part, factor in zip(one.box, zoom, strict=True)
        )
        solid = filled(one.mask).astype(np.float32)
        claim = resize(gaussian(solid, OUTLINE_BLUR * radii), labels[box].shape)
        bright = fine[box] > one.around + RIM * (one.inside - one.around)
        won = filled((claim > LEVEL) & (bright | (claim > 0.9))) & (claim > strongest[box])
        labels[box][won], strongest[box][won] = number, claim[won]
    kept = np.bincount(labels.ravel()) >= _LEAST_VOXELS
    kept[0] = False
    return (np.cumsum(kept) * kept).astype(np.int32)[labels]


def filled(mask: np.ndarray) -> np.ndarray:
    """Without holes in any plane, such as nucleoli leave."""
    outside, _ = ndimage.label(np.pad(~mask, [(0, 0), (1, 1), (1, 1)], constant_values=True), _IN_PLANE)
    return (outside != outside[:, :1, :1])[:, 1:-1, 1:-1]

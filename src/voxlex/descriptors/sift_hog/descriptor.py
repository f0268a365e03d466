"""The settings of `sift-hog`, and its walk through the pyramid."""

import math
from collections.abc import Iterator
from functools import lru_cache
from itertools import pairwise
from typing import ClassVar, Literal

import numpy as np
from pydantic import Field

from voxlex.core.bag import Bag
from voxlex.core.citations import PITTMAN
from voxlex.core.image import Shape, Spacing
from voxlex.core.plan import Plan
from voxlex.core.volume import Census, Volume
from voxlex.descriptors.base import Descriptor
from voxlex.descriptors.sift_hog.histograms import Angles, GradientField
from voxlex.descriptors.sift_hog.keypoints import Polarity, count_rivals, curvature_ratios, find_extrema
from voxlex.descriptors.sift_hog.pyramid import Octave
from voxlex.imaging.blur import gaussian
from voxlex.imaging.intensity import Scaling, scale_intensity

SIGMAS = (1.0, 1.6, 2.2, 3.0)
PATCH_RADIUS = 2.5  # In σ.
RIVAL_RADIUS = 7.0  # In σ.
NO_KEYPOINT = "no keypoint passed the tests, so the strongest response at each scale was described"

Patch = Literal["ball", "cube"]
Rows = tuple[np.ndarray, np.ndarray, np.ndarray]
"""Summed votes (n, bins), centres (n, 3) and radii (n,)."""


class SiftHog(Descriptor):
    """Relative gradient histograms around the blobs of a difference-of-Gaussians pyramid.

    Attributes
    ----------
    scaling
        "percentile" clips to the 5th and 95th percentile in the mask.
    octaves
        How many resolutions are searched, each half as fine as the last.
    polarity
        Which blobs count.
    contrast
        The least absolute response of a keypoint, on the scaled intensities.
    edge_ratio
        The most that a keypoint's principal curvatures may differ.
    crowding
        A keypoint is dropped if this many stronger ones of its scale lie within 7σ. 0 keeps all.
    patch
        The cube of edge 5σ, or the ball inside it, which is the same from every side.
    smoothing
        σ of the blur before gradients are taken, in pixels of the octave.
    angles
        "local" angles are unchanged by rotation. "spherical" differences of polar angle and azimuth are the
        paper's, and unchanged only by rotation about z.
    """

    any_grid: ClassVar[bool] = True
    citations: ClassVar[tuple[str, ...]] = (PITTMAN,)

    scaling: Scaling = "percentile"
    octaves: int = Field(3, ge=1, le=6)
    polarity: Polarity = "both"
    contrast: float = Field(0.005, ge=0)
    edge_ratio: float = Field(6.0, ge=1)
    crowding: int = Field(3, ge=0)
    patch: Patch = "ball"
    smoothing: float = Field(0.7, ge=0, le=3)
    angles: Angles = "local"

    def describe(self, volume: Volume, plan: Plan) -> Bag:
        sums, centres, radii = self._rows(volume, plan, rescue=False)
        rescue = not len(sums) and volume.whole is None
        if rescue:
            sums, centres, radii = self._rows(volume, plan, rescue=True)
        order = np.lexsort((radii, *centres.T[::-1]))
        sums = sums[order]
        sums /= sums.sum(axis=1, keepdims=True)
        z, y, x = volume.spacing
        return Bag(
            np.sqrt(sums, out=sums),
            centres[order],
            radii[order],
            aspect=(x / z, x / y, 1.0),
            flags=(NO_KEYPOINT,) if rescue else (),
        )

    def scaled(self, volume: Volume) -> np.ndarray:
        """The CZYX intensities that keypoints and gradients are taken from."""
        return scale_intensity(volume, self.scaling, percentiles=(5, 95), clip=self.scaling == "percentile")

    def margin(self, census: Census, spacing: Spacing, plan: Plan) -> Shape:
        # In pixels of the last octave: the widest blur, the rivals, and then the finite
        # differences and the resampling, which are counted in voxels and may be longer.
        pixel = _pixel(plan) * 2 ** (self.octaves - 1)
        z, y, x = (
            math.ceil(
                ((4 * SIGMAS[-1] + RIVAL_RADIUS * SIGMAS[-2]) * pixel + 4 * max(pixel, common, own)) / own
            )
            for own, common in zip(spacing, plan.spacing, strict=True)
        )
        return z, y, x

    def methods(self) -> str:
        blobs = "bright and dark" if self.polarity == "both" else self.polarity
        return (
            f"Keypoints were the {blobs} blobs of a difference-of-Gaussians pyramid (σ 1.0, 1.6, 2.2 and "
            f"3.0; {self.octaves} octaves; contrast above {self.contrast:g}), each described by a histogram "
            f"of relative gradient orientations ({self.angles} angles) in a {self.patch} 5σ across."
        )

    def _rows(self, volume: Volume, plan: Plan, *, rescue: bool) -> Rows:
        octave = source = Octave.of(volume, self.scaled(volume)[0])
        parts: list[Rows] = []
        for number in range(self.octaves):
            octave = octave.shrunk(_pixel(plan) * 2**number, np.array(plan.spacing))
            parts += self._levels(octave, source, rescue=rescue)
        sums, centres, radii = (
            np.concatenate(column, dtype=np.float32) for column in zip(*parts, strict=True)
        )
        return sums, centres.clip(0, np.array(volume.shape, np.float32) - 1), radii

    def _levels(self, octave: Octave, source: Octave, *, rescue: bool) -> Iterator[Rows]:
        search = _strongest if rescue else self._keypoints
        keypoints = [search(octave, response, sigma) for sigma, response in _responses(octave)]
        smooth = gaussian(octave.image, self.smoothing / octave.steps)
        gradients = GradientField(smooth, octave.inside, octave.steps, angles=self.angles)
        for sigma, points in zip(SIGMAS, keypoints, strict=False):
            radius = PATCH_RADIUS * sigma
            sums, coverage = gradients.histograms(points, _offsets(self.patch, radius, tuple(octave.steps)))
            kept = ((coverage > 0.5) | rescue) & sums.any(axis=1)
            radii = np.full(kept.sum(), radius * octave.pixel / source.pixel)
            yield sums[kept], octave.locate(points[kept], source), radii

    def _keypoints(self, octave: Octave, response: np.ndarray, sigma: float) -> np.ndarray:
        points = find_extrema(response, octave.inside, contrast=self.contrast, polarity=self.polarity)
        # Planes further apart than a blob is wide cannot show how sharp it is, so they count as that close.
        points = points[
            curvature_ratios(response, points, np.minimum(octave.steps, 1.5 * sigma)) <= self.edge_ratio
        ]
        if not self.crowding:
            return points
        rivals = count_rivals(
            points, np.abs(response[*points.T]), steps=octave.steps, radius=RIVAL_RADIUS * sigma
        )
        return points[rivals < self.crowding]


@lru_cache(maxsize=256)
def _offsets(patch: Patch, radius: float, steps: tuple[float, ...]) -> np.ndarray:
    """(m, 3) voxels of a patch, from its centre."""
    reach = (radius / np.array(steps) + 1e-6).astype(np.int64)
    cube = np.argwhere(np.ones(2 * reach + 1)) - reach
    return cube if patch == "cube" else cube[np.linalg.norm(cube * steps, axis=1) <= radius + 1e-6]


def _pixel(plan: Plan) -> float:
    """The length that σ is counted in: the common grid's finest side."""
    return min(plan.spacing if plan.volumetric else plan.spacing[1:])


def _responses(octave: Octave) -> Iterator[tuple[float, np.ndarray]]:
    """Each difference of neighbouring Gaussians, positive on bright blobs, with the smaller σ."""
    blurred = (gaussian(octave.image, sigma / octave.steps) for sigma in SIGMAS)
    for sigma, (fine, coarse) in zip(SIGMAS, pairwise(blurred), strict=False):
        fine -= coarse
        yield sigma, fine


def _strongest(octave: Octave, response: np.ndarray, sigma: float) -> np.ndarray:
    """The one voxel of the mask with the largest response, if the mask has any at this resolution."""
    candidates = np.flatnonzero(octave.inside)
    best = candidates[np.argsort(np.abs(response.ravel()[candidates]), kind="stable")[-1:]]
    return np.stack(np.unravel_index(best, response.shape), axis=1)

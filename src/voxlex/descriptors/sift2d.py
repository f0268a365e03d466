"""Lowe's SIFT in each plane, from scikit-image."""

from dataclasses import replace

import numpy as np
from pydantic import Field

from voxlex.core.bag import Bag
from voxlex.core.plan import Plan
from voxlex.core.volume import Volume
from voxlex.descriptors.base import Descriptor
from voxlex.descriptors.picture import EightBit
from voxlex.imaging.intensity import scale_intensity
from voxlex.imaging.resample import resize_volume

LENGTH = 128
MOST_POINTS = 8000
# scikit-image builds no octave for a plane narrower than this.
SMALLEST_SIDE = 6
NO_POINTS = "SIFT found no keypoint in it."


class SiftSlices(Descriptor):
    """128 values of unit length at each keypoint of each plane.

    Attributes
    ----------
    size
        Planes are first resized to this many pixels square. 0 leaves them as they are.
    """

    size: int = Field(default=0, ge=0, le=4096)

    def describe(self, volume: Volume, plan: Plan) -> Bag:
        resized = resize_volume(volume, (volume.shape[0], self.size, self.size)) if self.size else volume
        picture = EightBit(
            scale_intensity(resized, "percentile"), resized.mask, np.divide(volume.shape, resized.shape)
        )
        planes = np.flatnonzero(resized.inside.any(axis=(1, 2))).tolist()
        found = [_describe_plane(picture.data[0, z], resized.inside[z], z) for z in planes]
        descriptors, centres, sigmas = (np.concatenate(parts) for parts in zip(*found, strict=True))
        rows = np.linspace(0, len(centres), min(len(centres), MOST_POINTS), endpoint=False).astype(int)
        descriptors = descriptors[rows].astype(np.float32)
        descriptors /= np.maximum(np.linalg.norm(descriptors, axis=1, keepdims=True), 1)
        bag = picture.bag(descriptors, centres[rows], 6 * sigmas[rows])
        return bag if len(bag) else replace(bag, flags=(NO_POINTS,))

    def methods(self) -> str:
        resized = f", resized to {self.size} × {self.size} pixels" if self.size else ""
        return f"SIFT keypoints and descriptors were computed with scikit-image in each plane{resized}."


def _describe_plane(plane: np.ndarray, mask: np.ndarray, z: int) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The descriptors, centres and scales of the keypoints inside the mask."""
    from skimage.feature import SIFT

    nothing = np.empty((0, LENGTH), np.uint8), np.empty((0, 3)), np.empty(0)
    if min(plane.shape) < SMALLEST_SIDE:
        return nothing
    sift = SIFT()
    try:
        sift.detect_and_extract(plane)
    except RuntimeError:  # How it says that there is no keypoint.
        return nothing
    kept = mask[tuple(np.minimum(sift.keypoints, np.array(plane.shape) - 1).T)]
    return sift.descriptors[kept], np.insert(sift.positions[kept], 0, z, axis=1), sift.sigmas[kept]

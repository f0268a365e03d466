"""3D SIFT after Rister et al. (2017), at its keypoints or on a grid."""

from typing import ClassVar, Literal

import numpy as np

from voxlex.core.bag import Bag
from voxlex.core.citations import RANA
from voxlex.core.plan import Plan
from voxlex.core.volume import Volume
from voxlex.descriptors.base import Descriptor
from voxlex.descriptors.patches import lattice_through_middle
from voxlex.descriptors.sift2d import NO_POINTS, SiftSlices
from voxlex.descriptors.sift3d.pyramid import BASE_SIGMA, INPUT_SIGMA, Level, keypoints
from voxlex.descriptors.sift3d.window import HALF_SIDE, describe_points, frames
from voxlex.imaging.intensity import scale_intensity

VOXELS_PER_POINT = 1000
FEWEST_POINTS = 64
MOST_POINTS = 2000
THIN = "It is under three planes deep, so 3D SIFT sees little along z."


class Sift3d(Descriptor):
    """768 values a point: gradient directions in 4 × 4 × 4 cells of the point's own frame.

    2D images get 2D SIFT.

    Attributes
    ----------
    points
        "keypoints" are the extrema of the scale space whose frame is well defined, of which a nucleus has
        few or none. "dense" is a grid in the mask, at the finest scale.
    """

    points: Literal["dense", "keypoints"] = "dense"
    citations: ClassVar[tuple[str, ...]] = (RANA,)

    def describe(self, volume: Volume, plan: Plan) -> Bag:
        if not plan.volumetric:
            return SiftSlices(version=1).describe(volume, plan)
        spacing = np.array(volume.spacing) / min(volume.spacing)
        source = Level(scale_intensity(volume, "percentile")[0], volume.inside, INPUT_SIGMA, spacing)
        found = [_on_grid(source)] if self.points == "dense" else _at_keypoints(source)
        descriptors = np.concatenate([describe_points(*each) for each in found])
        centres = [points * np.rint(level.spacing / spacing) for level, points, _ in found]
        radii = [np.full(len(points), HALF_SIDE * level.sigma / spacing[2]) for level, points, _ in found]
        return Bag(
            descriptors,
            np.concatenate(centres, dtype=np.float32),
            np.concatenate(radii, dtype=np.float32),
            aspect=(float(spacing[2] / spacing[0]), float(spacing[2] / spacing[1]), 1.0),
            flags=(THIN,) * (volume.shape[0] < 3) + (NO_POINTS,) * (len(descriptors) == 0),
        )

    def methods(self) -> str:
        where = "on a grid in the mask" if self.points == "dense" else "at extrema of the scale space"
        return (
            f"3D SIFT descriptors (Rister et al., 2017) were computed {where}; 2D images were given 2D SIFT."
        )


def _on_grid(source: Level) -> tuple[Level, np.ndarray, np.ndarray]:
    voxels = np.count_nonzero(source.mask)
    room = voxels / np.clip(voxels / VOXELS_PER_POINT, FEWEST_POINTS, MOST_POINTS)
    # Equal steps in space, except that a thin mask gets a single layer and wider steps within it.
    depth = np.count_nonzero(source.mask.any(axis=(1, 2)))
    step_z = np.clip(round((room * source.spacing.prod()) ** (1 / 3) / source.spacing[0]), 1, depth)
    step = max(1, round((room / step_z) ** 0.5))
    lattice = lattice_through_middle(source.mask, np.array([step_z, step, step]))
    points = np.stack(np.meshgrid(*lattice, indexing="ij"), axis=-1)[source.mask[np.ix_(*lattice)]]
    level = source.blurred(BASE_SIGMA)
    return level, points, frames(level, points)[0]


def _at_keypoints(source: Level) -> list[tuple[Level, np.ndarray, np.ndarray]]:
    found, strengths = [], []
    for level, points, strength in keypoints(source):
        axes, stable = frames(level, points)
        found.append((level, points[stable], axes[stable]))
        strengths.append(strength[stable])
    weakest = np.sort(np.concatenate(strengths))[-MOST_POINTS:].min(initial=np.inf)
    return [
        (level, points[strength >= weakest], axes[strength >= weakest])
        for (level, points, axes), strength in zip(found, strengths, strict=True)
    ]

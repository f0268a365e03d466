"""Morphometry of the mask: the baseline that texture is compared against."""

import math
from typing import ClassVar

import numpy as np

from voxlex.core.bag import Bag
from voxlex.core.citations import RANA
from voxlex.core.plan import Plan
from voxlex.core.volume import Volume
from voxlex.descriptors.base import Descriptor
from voxlex.imaging.blur import gaussian
from voxlex.imaging.intensity import otsu_threshold

MEASURES_3D = ("volume", "surface", "sphericity", "major axis", "middle axis", "minor axis")
MEASURES_2D = ("area", "perimeter", "circularity", "major axis", "minor axis")
UNMASKED = "It has no mask, so its shape is that of the foreground under Otsu's threshold."
FLAT = "It is one voxel thick, so its shape is poorly defined."


class Morphometry(Descriptor):
    """Volume, surface, sphericity and principal axes, in the plan's unit; or their 2D forms."""

    local: ClassVar[bool] = False
    joint: ClassVar[bool] = True
    any_grid: ClassVar[bool] = True
    citations: ClassVar[tuple[str, ...]] = (RANA,)

    def describe(self, volume: Volume, plan: Plan) -> Bag:
        from scipy import ndimage

        mask = _foreground(volume) if volume.mask is None else volume.mask
        mask = mask[ndimage.find_objects(mask.view(np.uint8))[0]]
        dimensions = 3 if plan.volumetric else 2
        spacing = np.array(volume.spacing[-dimensions:])
        size = np.count_nonzero(mask) * spacing.prod()
        # No shape of this size has less boundary than the ball or disc; the estimate can, on a few voxels.
        least = (36 * math.pi * size**2) ** (1 / 3) if plan.volumetric else math.sqrt(4 * math.pi * size)
        boundary = max(_boundary(mask, spacing), least)
        flags = (UNMASKED,) * (volume.mask is None) + (FLAT,) * (1 in mask.shape[-dimensions:])
        return Bag.of_whole(np.array([size, boundary, least / boundary, *_axes(mask, spacing)]), flags)

    def column_names(self, plan: Plan) -> list[str]:
        return [f"shape:{measure}" for measure in (MEASURES_3D if plan.volumetric else MEASURES_2D)]

    def methods(self) -> str:
        return "Each mask was described by its size, boundary, sphericity and principal axes."


def _foreground(volume: Volume) -> np.ndarray:
    smooth = gaussian(volume.data.mean(axis=0), (1, 1, 1))
    return smooth >= min(otsu_threshold(smooth), smooth.max())


def _boundary(mask: np.ndarray, spacing: np.ndarray) -> float:
    """The integral of the gradient's length over the smoothed mask, which has no staircase to count."""
    axes = tuple(range(3 - len(spacing), 3))
    smooth = gaussian(
        np.pad(mask, [(5, 5) if axis in axes else (0, 0) for axis in range(3)]), (0.8, 0.8, 0.8)
    )
    squares = sum(np.square(part) for part in np.gradient(smooth, *spacing, axis=axes))
    return np.sqrt(squares).sum(dtype=np.float64) * spacing.prod()


def _axes(mask: np.ndarray, spacing: np.ndarray) -> np.ndarray:
    """The full lengths of the axes of the ellipsoid with the same second moments, longest first."""
    points = np.argwhere(mask)[:, -len(spacing) :] * spacing
    moments = np.cov(points.T, bias=True) + np.diag(spacing**2 / 12)
    return 2 * np.sqrt((len(spacing) + 2) * np.linalg.eigvalsh(moments)[::-1])

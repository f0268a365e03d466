"""The samples' pixels, read again for pictures and for measuring maps."""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np

from voxlex.core.image import Box, Shape
from voxlex.core.plan import Plan
from voxlex.core.volume import Region, Volume
from voxlex.features.describing import Described
from voxlex.features.tiling import is_large
from voxlex.imaging.pictures import Picture, still
from voxlex.io.pixels import read_volume
from voxlex.io.regions import open_region
from voxlex.model.evidence import Evidence
from voxlex.study.planning import spacing_of

WINDOW_VALUES = 2**23
"""How much is read of a sample that is too large for memory."""

# All thumbnails together; at about a byte a pixel for pure noise, this bounds their share of the page.
THUMBNAIL_PIXELS = 14_000_000
PICTURE_SIDE = 256


@dataclass(frozen=True, eq=False)
class LoadedSample:
    """A sample in memory. For a large one, `volume` is the window `box` of its `region`."""

    volume: Volume
    region: Region
    box: Box | None
    plan: Plan

    def picture(self, **layers: Any) -> Picture:
        """The keywords are those of `still`."""
        return still(self.volume, rgb=self.plan.rgb, unit=self.plan.unit, **layers)

    def paint(self, evidence: Evidence, toward: int | None = None) -> np.ndarray:
        return next(self.paint_each(evidence, [evidence.shown if toward is None else toward]))

    def paint_each(self, evidence: Evidence, classes: list[int]) -> Iterator[np.ndarray]:
        mask = self.volume.mask if self.box is None else self.region.mask
        return evidence.paint_each(self.region.shape, classes, mask=mask, box=self.box)


def load_sample(described: Described, index: int, centre: np.ndarray | None = None) -> LoadedSample:
    """Read a sample, or of a large one the window around `centre`, by default its middle."""
    sample = described.samples[index]
    region, box = open_region(sample), None
    if is_large(sample):
        middle = _middle(described, index) if centre is None else centre
        box = _window(sample.shape, middle, WINDOW_VALUES // len(sample.channels))
    return LoadedSample(
        read_volume(region, spacing_of(sample, described.plan), box), region, box, described.plan
    )


def thumbnail_side(samples: int) -> int:
    return min(224, max(24, math.isqrt(THUMBNAIL_PIXELS // samples)))


def _middle(described: Described, index: int) -> np.ndarray:
    """The described point nearest the middle of them all, so that a window there meets the mask."""
    centres = max((bag.centres for bag in described.bags[index].values()), key=len)
    if len(centres) < 2:
        return np.array(described.samples[index].shape) / 2
    return centres[np.square(centres - centres.mean(axis=0, dtype=np.float64)).sum(axis=1).argmin()]


def _window(shape: Shape, centre: np.ndarray, voxels: int) -> Box:
    sides = np.array(shape)
    while sides.prod() > voxels:
        sides[sides.argmax()] = max(1, sides.max() * 7 // 8)
    start = np.clip(centre.astype(int) - sides // 2, 0, shape - sides)
    z, y, x = map(slice, start.tolist(), (start + sides).tolist())
    return z, y, x

"""A second look at the samples' pixels, for pictures and for measuring maps."""

import math
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any, TypeVar

import numpy as np
import pandas as pd

from voxlex.core.image import Box, Shape
from voxlex.core.plan import Plan
from voxlex.core.volume import Region, Volume
from voxlex.features.tiling import TILE_VALUES, WORKING_BYTES_PER_VALUE, is_large, values_in
from voxlex.imaging.pictures import still
from voxlex.io.pixels import read_volume
from voxlex.io.regions import open_region
from voxlex.model.evidence import Evidence
from voxlex.report.elements import Picture
from voxlex.workflows.describing import Described
from voxlex.workflows.runtime.job import Job

R = TypeVar("R")

WINDOW_VALUES = 2**23
"""How much is read of a sample that is too large for memory."""

# All thumbnails together; at about a byte a pixel for pure noise, this bounds their share of the page.
THUMBNAIL_PIXELS = 14_000_000
PICTURE_SIDE = 256


@dataclass(frozen=True, eq=False)
class Look:
    """A sample in memory. For a large one, `volume` is the window `box` of its `region`."""

    volume: Volume
    region: Region
    box: Box | None
    plan: Plan

    def picture(self, **layers: Any) -> Picture:
        """The keywords are those of `still`."""
        return still(self.volume, rgb=self.plan.rgb, unit=self.plan.unit, **layers)

    def with_map(self, evidence: Evidence | None, captions: tuple[str, str]) -> list[Picture]:
        """The plain picture and the same under its map, or without evidence one with both captions."""
        if evidence is None:
            return [self.picture(size=PICTURE_SIDE, caption="\n".join(captions))]
        layers = zip(captions, (None, self.paint(evidence)), strict=True)
        return [self.picture(size=PICTURE_SIDE, evidence=painted, caption=text) for text, painted in layers]

    def paint(self, evidence: Evidence, toward: int | None = None) -> np.ndarray:
        return next(self.paint_each(evidence, [evidence.shown if toward is None else toward]))

    def paint_each(self, evidence: Evidence, classes: list[int]) -> Iterator[np.ndarray]:
        mask = self.volume.mask if self.box is None else self.region.mask
        return evidence.paint_each(self.region.shape, classes, mask=mask, box=self.box)


def look_at(described: Described, index: int, centre: np.ndarray | None = None) -> Look:
    """Read a sample, or of a large one the window around `centre`, by default its middle."""
    sample = described.samples[index]
    region, box = open_region(sample), None
    if is_large(sample):
        middle = _middle(described, index) if centre is None else centre
        box = _window(sample.shape, middle, WINDOW_VALUES // len(sample.channels))
    return Look(read_volume(region, described.spacing(index), box), region, box, described.plan)


def for_samples(
    job: Job,
    described: Described,
    work: Callable[[int], R],
    *,
    indices: Sequence[int] | None = None,
    task: str = "",
) -> Iterator[R]:
    """Do work that looks at a sample, for each index in order, on as many threads as fit in memory."""
    chosen = range(len(described.samples)) if indices is None else indices
    largest = min(max(map(values_in, described.samples)), TILE_VALUES)
    return job.workers.map(work, chosen, task, bytes_each=WORKING_BYTES_PER_VALUE * largest)


def identities(described: Described) -> pd.DataFrame:
    """The columns that start every table with one row a sample."""
    rows = [(sample.id, sample.label, sample.group) for sample in described.samples]
    return pd.DataFrame(rows, columns=["id", "label", "group"])


def evenly(count: int, most: int) -> list[int]:
    """At most `most` indices, spread evenly over `count`."""
    taken = min(count, most)
    return [(2 * step + 1) * count // (2 * taken) for step in range(taken)]


def thumbnail_side(samples: int) -> int:
    return min(224, max(24, math.isqrt(THUMBNAIL_PIXELS // samples)))


def thumbnail(described: Described, look: Look) -> Picture:
    return look.picture(size=thumbnail_side(len(described.samples)))


def thumbnails(job: Job, described: Described) -> list[Picture]:
    def picture(index: int) -> Picture:
        return thumbnail(described, look_at(described, index))

    return list(for_samples(job, described, picture, task="Making pictures"))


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

"""The octaves of a scale space, on grids that are anchored to the middle of the whole sample.

That anchor is why a turned or mirrored volume, and a tile of it, meet the same grid.
"""

import math
from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np

from voxlex.core.volume import Volume
from voxlex.imaging.resample import Taps, resample

_WORTH_SHRINKING = 1.2
_FAR = 1000.0


@dataclass(frozen=True, eq=False)
class Axis:
    """One axis of an octave.

    Attributes
    ----------
    size, held
        How many voxels the whole sample has, and which of them this volume or tile holds.
    spacing
        The length of a voxel, in the plan's unit.
    """

    size: int
    held: range
    spacing: float

    def shrunk(self, spacing: float) -> tuple["Axis", Taps]:
        """The axis with coarser voxels, unless they are about that coarse already, and how to fill it."""
        ratio = spacing / self.spacing
        if ratio < _WORTH_SHRINKING or self.size == 1:
            return self, (np.arange(len(self.held))[:, None], np.ones((len(self.held), 1), np.float32))
        size = math.ceil(self.size / ratio - 1e-3)
        centres = (np.arange(size) - (size - 1) / 2) * ratio + (self.size - 1) / 2
        first, last = np.searchsorted(centres, [self.held.start - 1, self.held.stop])
        centres = centres[first:last, None]
        old = np.floor(centres - ratio).astype(np.int64) + 1 + np.arange(math.ceil(2 * ratio))
        weights = np.maximum(ratio - np.abs(old - centres), 0)
        weights /= weights.sum(axis=1, keepdims=True)
        taps = (old - self.held.start).clip(0, len(self.held) - 1), weights.astype(np.float32)
        return Axis(size, range(first, last), spacing), taps


@dataclass(frozen=True, eq=False)
class Octave:
    """A ZYX image and its mask at one resolution. `pixel` is the length that σ is counted in."""

    image: np.ndarray
    inside: np.ndarray
    axes: tuple[Axis, ...]
    pixel: float

    @classmethod
    def of(cls, volume: Volume, image: np.ndarray) -> Self:
        """An image on the own grid of a volume or tile."""
        sides = zip(volume.census.shape, volume.origin, volume.shape, volume.spacing, strict=True)
        axes = tuple(Axis(size, range(start, start + count), length) for size, start, count, length in sides)
        image, inside = (np.require(array, requirements=["C", "W"]) for array in (image, volume.inside))
        return cls(image, inside, axes, volume.spacing[2])

    @cached_property
    def steps(self) -> np.ndarray:
        """The voxel's sides in pixels of this octave. Along an axis without extent, nothing is in reach."""
        return np.array([axis.spacing / self.pixel if axis.size > 1 else _FAR for axis in self.axes])

    def shrunk(self, pixel: float, finest: np.ndarray) -> "Octave":
        """The octave with this pixel, whose voxels are no finer than `finest` along each axis."""
        axes, taps = zip(*map(Axis.shrunk, self.axes, np.maximum(finest, pixel)), strict=True)
        if axes == self.axes:
            return Octave(self.image, self.inside, axes, pixel)
        # Just under a half, so that rounding never decides a voxel that the mask's edge bisects.
        return Octave(resample(self.image, taps), resample(self.inside, taps) > 0.499, axes, pixel)

    def locate(self, points: np.ndarray, source: "Octave") -> np.ndarray:
        """Where voxels (n, 3) of this octave lie on the grid of another."""
        columns = [
            (index + own.held.start - (own.size - 1) / 2) * own.spacing / other.spacing
            + ((other.size - 1) / 2 - other.held.start)
            for index, own, other in zip(points.T, self.axes, source.axes, strict=True)
        ]
        return np.stack(columns, axis=1)

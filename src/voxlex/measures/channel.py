"""One channel of a scene: its levels and noise, and the spots, holes and fibres in it."""

from functools import cached_property

import numpy as np

from voxlex.core.jit import kernel
from voxlex.measures.bodies import find_bodies
from voxlex.measures.pyramid import Grid, Levels, make_octaves, noise_by_level
from voxlex.measures.ridges import find_ridges

_FLOOR = 0.03  # The share of the smoothed voxels that lie below the floor.
_NOISE_SDS = 6  # From the floor, which itself lies two SDs into the smoothed noise.
_SMOOTHED_NOISE = 0.28  # What the first octave leaves of white noise, at most.


class Channel:
    """Only the first octave's image is kept, so that memory grows slowly with the channels.

    Attributes
    ----------
    data, smooth
        The voxels less `offset`, 0 outside the mask; and smoothed by one pixel, NaN outside.
    floor, top
        The level of the darkest parts, which is the zero of every ratio, and that of the brightest.
    noise
        The SD of a voxel's noise.
    detail
        The SD of the two finest bands, without outliers and noise.
    """

    def __init__(self, data: np.ndarray, offset: float, grids: list[Grid], largest: float) -> None:
        octaves = make_octaves(data, grids)
        self.data, self.offset, self.smooth = data, offset, octaves[0].image
        self._ordered = ordered = np.sort(self.smooth.take(grids[0].sampled))
        self.floor, self.top = (
            float(ordered[int(_FLOOR * len(ordered))]),
            float(np.fmax.reduce(self.smooth, None)),
        )
        span = max(self.top - self.floor, 1e-30)
        noise = noise_by_level(data, self.smooth, self.floor, span)
        self.noise, self._dark_noise = float(noise[-1]), float(noise[0])
        powers = [each.texture**2 - (self.noise * each.grid.noise_gain) ** 2 for each in octaves[:2]]
        self.detail = max(sum(powers), 0) ** 0.5

        # The narrowest half of the values gives an SD that a few large bodies do not widen.
        half = len(ordered) // 2
        spread = float((ordered[half:] - ordered[: len(ordered) - half]).min()) / 1.349
        levels = Levels(self.floor, span, noise, spread)
        ridges = find_ridges(octaves, levels)
        self.spots = find_bodies(data, octaves, levels, largest, sign=1, fibres=ridges.picture)
        self.fibres = ridges.outside(self.spots.picture)
        self.holes = find_bodies(data, octaves, levels, largest, sign=-1)

    def signal_in(self, where: np.ndarray) -> float:
        """The sum above the floor."""
        return _sum_above(self.data.ravel(), self.floor, where.ravel())

    @cached_property
    def foreground(self) -> np.ndarray:
        """What is clear of the noise, and over half as bright as the typical voxel that is."""
        level = self._clear_of_noise
        for _ in range(4):
            if len(above := self._ordered[self._ordered.searchsorted(level, "right") :]):
                level = max(level, (self.floor + above[len(above) // 2]) / 2)
        return self.smooth > level

    @cached_property
    def threshold(self) -> float:
        """Otsu's, unless that lies in the noise."""
        return max(otsu_of_ordered(self._ordered), self._clear_of_noise)

    @property
    def bright(self) -> np.ndarray:
        return self.smooth > self.threshold

    @property
    def _clear_of_noise(self) -> float:
        return self.floor + max(
            _NOISE_SDS * _SMOOTHED_NOISE * self._dark_noise, 0.02 * (self.top - self.floor)
        )


@kernel
def otsu_of_ordered(ordered: np.ndarray) -> float:
    """Otsu's threshold of sorted values, without a histogram."""
    total, below, best, threshold = ordered.astype(np.float64).sum(), 0.0, 0.0, ordered[-1]
    for count in range(1, len(ordered)):
        below += ordered[count - 1]
        between = (total * count / len(ordered) - below) ** 2 / (count * (len(ordered) - count))
        if between > best:
            best, threshold = between, (ordered[count - 1] + ordered[count]) / 2
    return threshold


@kernel
def _sum_above(values: np.ndarray, floor: float, where: np.ndarray) -> float:
    total = 0.0
    for i in range(len(values)):
        total += (values[i] - floor) * where[i]
    return total

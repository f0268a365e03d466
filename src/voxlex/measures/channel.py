"""One channel of a scene: its levels and noise, and the spots, holes and fibres in it."""

from functools import cached_property

import numpy as np

from voxlex.core.jit import kernel
from voxlex.measures.bodies import find_bodies
from voxlex.measures.pyramid import LEVELS, Grid, Levels, Octave, make_octaves, noise_by_level, robust_sd
from voxlex.measures.ridges import find_ridges

_FLOOR, _HIGH = 0.03, 0.998  # Shares of the smoothed voxels.
_DETAIL_VOXELS = 2**16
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
    granularity
        Where there is signal, the SD of the finest band over the mean, without outliers and noise.
    detail
        That band, at the same voxels in every channel.
    """

    def __init__(self, data: np.ndarray, offset: float, grids: list[Grid], largest: float) -> None:
        octaves = make_octaves(data, grids)
        self.data, self.offset, self.smooth = data, offset, octaves[0].image
        self._ordered = ordered = np.sort(self.smooth.take(grids[0].sampled))
        self.floor, high = ordered[[int(_FLOOR * len(ordered)), int(_HIGH * len(ordered))]].tolist()
        # A hot pixel or a speck of dirt must not make all else look faint.
        self.top = min(float(np.fmax.reduce(self.smooth, None)), self.floor + 3 * (high - self.floor))
        span = max(self.top - self.floor, 1e-30)
        noise = noise_by_level(data, self.smooth, self.floor, span)
        self.noise, self._dark_noise = float(noise[-1]), float(noise[0])
        levels = Levels(self.floor, span, noise, robust_sd(ordered))
        self.granularity = _granularity(octaves[0], levels)
        self.detail = octaves[0].band.ravel()[:: (data.size // _DETAIL_VOXELS + 1) | 1].copy()
        ridges = find_ridges(octaves, levels)
        self.spots = find_bodies(data, octaves, levels, largest, sign=1, fibres=ridges.picture)
        self.holes = find_bodies(data, octaves, levels, largest, sign=-1)
        self.fibres = ridges.outside(self.spots.picture | self.holes.with_walls(grids[0].spacing))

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


def _granularity(octave: Octave, levels: Levels) -> float:
    signal = octave.image.take(octave.grid.sampled) - levels.floor
    stained = signal > signal.sum() / len(signal) / 2
    if not stained.any() or (mean := float(signal[stained].mean())) <= 0:
        return np.nan
    noise = levels.noise[int(LEVELS * min(mean / levels.span, 0.999) ** 0.5)] * octave.grid.noise_gain
    return max(robust_sd(octave.band.take(octave.grid.sampled[stained])) ** 2 - noise**2, 0) ** 0.5 / mean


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

"""A bounded piece of a sample, with the filtered copies that the acquisition measures share."""

from functools import cached_property
from weakref import WeakKeyDictionary

import numpy as np

from voxlex.core.volume import Volume
from voxlex.imaging.blur import gaussian

SIDE = 192
PIXELS = 2**14
MARGIN = 3  # Pixels beyond the mask that are read: enough to see the foot of the object's edge.


def grown(mask: np.ndarray, steps: int) -> np.ndarray:
    """A ZYX mask dilated within each plane, or eroded if `steps` is negative."""
    result = mask.copy() if steps > 0 else ~mask
    for _ in range(abs(steps)):
        last = result.copy()
        result[:, 1:] |= last[:, :-1]
        result[:, :-1] |= last[:, 1:]
        result[:, :, 1:] |= last[:, :, :-1]
        result[:, :, :-1] |= last[:, :, 1:]
    return result if steps > 0 else ~result


def window(mask: np.ndarray, side: int) -> tuple[slice, slice]:
    """At most `side` rows and columns of a ZYX mask. Of a larger object they hold one edge."""
    rows, columns = (np.flatnonzero(mask.any(axis=(0, axis))) for axis in (2, 1))
    top = max(0, rows[0] - MARGIN, rows[len(rows) // 2] - side // 2)
    bottom = min(top + side, rows[-1] + MARGIN + 1)
    left = max(0, np.flatnonzero(mask[:, top:bottom].any(axis=(0, 1)))[0] - MARGIN)
    return slice(top, bottom), slice(left, min(left + side, columns[-1] + MARGIN + 1))


def smoothed(data: np.ndarray, sigma: float) -> np.ndarray:
    """Blur each plane of an array (..., y, x)."""
    return gaussian(data.reshape(-1, *data.shape[-2:]), (0, sigma, sigma)).reshape(data.shape)


def bend(data: np.ndarray, axis: int) -> np.ndarray:
    """The second difference along an axis. Its first and last values wrap around."""
    return np.roll(data, 1, axis) + np.roll(data, -1, axis) - 2 * data


def speckle(data: np.ndarray) -> np.ndarray:
    """The finest detail of each plane. Of white noise it keeps the SD (Immerkær 1996)."""
    return bend(bend(data, -1), -2) / 6


class Planes:
    """The planes in which the mask is widest. Arrays are CZYX and masks ZYX.

    Attributes
    ----------
    inside, near, clear
        The mask; the mask and its margin; and the part of that whose neighbours are all near and in view.
    """

    def __init__(self, volume: Volume) -> None:
        areas = volume.inside.sum(axis=(1, 2))
        order = np.lexsort((np.abs(np.arange(len(areas)) - len(areas) // 2), -areas))
        order = order[areas[order] >= areas.max() / 2][: max(1, PIXELS // areas.max())]
        box = window(volume.inside[order], SIDE)
        self.inside = volume.inside[:, *box][order]
        self.near = grown(self.inside, MARGIN)
        self.clear = np.zeros_like(self.near)
        self.clear[:, 2:-2, 2:-2] = grown(self.inside, 1)[:, 2:-2, 2:-2]
        data = volume.data[:, :, *box][:, order]
        self.values = data[:, self.inside]
        self.data = np.where(self.near, data - self.values.mean(axis=1).reshape(-1, 1, 1, 1), np.float32(0))

    def smooth(self, sigma: float) -> np.ndarray:
        return smoothed(self.data, sigma) / smoothed(self.near, sigma).clip(1e-6)

    @cached_property
    def level(self) -> np.ndarray:
        return self.smooth(1.5)

    @cached_property
    def speckle(self) -> np.ndarray:
        return speckle(self.data)

    @cached_property
    def steps(self) -> np.ndarray:
        """(channels,) the smallest gap between grey levels, down to 16 bits; 1 if there is only one level."""
        gaps = np.diff(np.sort(self.values, axis=1), axis=1)
        smallest = gaps.min(axis=1, where=gaps > 0, initial=np.inf)
        return np.where(np.isfinite(smallest), np.maximum(smallest, gaps.sum(axis=1) / 2**16), 1)

    def brighter(self, among: np.ndarray) -> np.ndarray:
        """Where the level is above its mean in a region."""
        return self.level > (self.level[:, among].sum(axis=1) / among.sum()).reshape(-1, 1, 1, 1)

    def background(self, *, white: bool) -> np.ndarray:
        """(channels,) the level of the background, from the mean inside the mask."""
        return np.percentile(self.level[:, self.near], 98 if white else 2, axis=1)


_KEPT: WeakKeyDictionary[Volume, Planes] = WeakKeyDictionary()


def planes_of(volume: Volume) -> Planes:
    if volume not in _KEPT:
        _KEPT[volume] = Planes(volume)
    return _KEPT[volume]

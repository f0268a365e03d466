"""The scale space that the measures share: octaves of a channel, smoothed from the mask's inside alone."""

import math
from dataclasses import dataclass
from functools import lru_cache

import numpy as np

from voxlex.core.image import Shape, Spacing
from voxlex.core.jit import kernel
from voxlex.imaging.blur import gaussian

SAMPLED = 2048  # Voxels that a median or a percentile is taken from.
LEVELS = 12  # Steps of brightness, each with its own noise.
_TRUNCATE = 3.0
_BAND_OF_SPREAD = 0.4  # The most that one band has of a smooth texture's SD.
_FEWEST, _STEADY = 30, 500  # Voxels that a step needs for a noise of its own, and for a reliable one.


@dataclass(frozen=True, eq=False)
class Grid:
    """One octave's voxels, which all channels share. It sees detail from σ = 1 to 2 of its own pixels.

    Attributes
    ----------
    steps, halving
        Its voxels in those of the first octave, and those of the next in its own.
    sigmas
        The blur that leads from its fine image to its coarse one.
    fine, coarse
        The mask, blurred as those images are.
    damping
        Keeps the band's noise even at the edges, where fewer voxels are averaged; 0 outside the mask.
    sampled
        Flat indices of voxels spread over the mask.
    noise_gain
        The SD of its band, for white noise of SD 1.
    """

    steps: np.ndarray
    halving: Shape
    spacing: np.ndarray
    sigmas: tuple[float, ...]
    inside: np.ndarray
    fine: np.ndarray
    coarse: np.ndarray
    damping: np.ndarray
    sampled: np.ndarray
    noise_gain: float


@dataclass(frozen=True, eq=False)
class Octave:
    """One channel on a `Grid`.

    Attributes
    ----------
    image
        The fine image; NaN outside the mask.
    band
        The fine image less the coarse one; 0 outside the mask.
    texture
        The band's SD, but for outliers such as spots.
    """

    grid: Grid
    image: np.ndarray
    band: np.ndarray
    texture: float


@dataclass(frozen=True, eq=False)
class Levels:
    """What a channel's bodies and fibres are judged against.

    Attributes
    ----------
    floor, span
        The level of its darkest parts, and from there to its brightest.
    noise
        As `noise_by_level` gives it.
    spread
        The SD of its values, but for outliers.
    """

    floor: float
    span: float
    noise: np.ndarray
    spread: float

    def least_band(self, octave: Octave, noise_sds: float, texture_sds: float) -> np.ndarray:
        """What stands out, by step of brightness. Large bodies swamp their band, but not the spread."""
        texture = min(octave.texture, _BAND_OF_SPREAD * self.spread)
        return np.maximum(noise_sds * octave.grid.noise_gain * self.noise, texture_sds * texture)


def make_grids(inside: np.ndarray, spacing: Spacing, count: int) -> list[Grid]:
    grids: list[Grid] = []
    fine = _first_blur(inside, spacing)
    for steps, halving, sigmas, gain in _schedule(spacing, count, len(inside) > 1):
        if not (places := np.flatnonzero(inside)).size:
            break
        coarse = gaussian(fine, sigmas, truncate=_TRUNCATE)
        sampled = places[:: len(places) // SAMPLED | 1].copy()
        damping = np.sqrt(fine) * inside
        for axis in range(len(inside) == 1, 3):  # The border is a mirror, which counts voxels twice.
            damping.swapaxes(0, axis)[:: max(inside.shape[axis] - 1, 1)] *= 0.75
        grids.append(
            Grid(steps, halving, steps * spacing, sigmas, inside, fine, coarse, damping, sampled, gain)
        )
        inside, fine = _halved(inside, halving), _halved(coarse, halving)
    return grids


def make_octaves(channel: np.ndarray, grids: list[Grid]) -> list[Octave]:
    """`channel` is 0 outside the mask."""
    octaves, fine = [], _first_blur(channel, tuple(grids[0].spacing))
    for grid in grids:
        coarse = gaussian(fine, grid.sigmas, truncate=_TRUNCATE)
        halved = _halved(coarse, grid.halving)
        _normalise(fine.ravel(), coarse.ravel(), grid.fine.ravel(), grid.coarse.ravel(), grid.damping.ravel())
        octaves.append(Octave(grid, fine, coarse, robust_sd(coarse.take(grid.sampled))))
        fine = halved
    return octaves


def robust_sd(values: np.ndarray) -> float:
    """From the narrowest range that holds half of the values, which outliers on one side do not widen."""
    ordered, half = np.sort(values), len(values) // 2
    return float((ordered[half:] - ordered[: len(ordered) - half]).min()) / 1.349


def _first_blur(image: np.ndarray, spacing: tuple[float, ...]) -> np.ndarray:
    return gaussian(image, [spacing[2] / length for length in spacing], truncate=_TRUNCATE)


def _halved(image: np.ndarray, halving: Shape) -> np.ndarray:
    return image[:: halving[0], :: halving[1], :: halving[2]].copy()


@lru_cache
def _schedule(spacing: Spacing, count: int, deep: bool) -> list[tuple[np.ndarray, Shape, tuple, float]]:
    """An axis is halved once its blur spans enough voxels, so coarse octaves have nearly cubic voxels."""
    schedule, steps = [], np.ones(3, np.int64)
    for octave in range(count):
        sigmas = 2**octave * spacing[2] / np.array(spacing)
        z, y, x = np.where(2 * sigmas / steps > 1.4, 2, 1).tolist()
        gain = _noise_gain(sigmas[1 - deep :])
        schedule.append((steps, (z, y, x), tuple((math.sqrt(3) * sigmas / steps).tolist()), gain))
        steps = steps * (z, y, x)
    return schedule


def _noise_gain(sigmas: np.ndarray) -> float:
    """The norm of a band's filter, from the inner products of its two Gaussians along each axis."""
    products = np.ones((2, 2))
    for sigma in sigmas:
        offsets = np.arange(-(reach := math.ceil(8 * sigma)), reach + 1)
        filters = np.exp(-0.5 * (offsets / [[sigma], [2 * sigma]]) ** 2)
        filters /= filters.sum(axis=1, keepdims=True)
        products *= filters @ filters.T
    return math.sqrt(products.trace() - 2 * products[0, 1])


@kernel
def _normalise(
    fine: np.ndarray, coarse: np.ndarray, fine_mask: np.ndarray, coarse_mask: np.ndarray, damping: np.ndarray
) -> None:
    """Turn the blurred sums into the image and the band, in place."""
    for i in range(len(fine)):
        level = fine[i] / fine_mask[i]
        band = (level - coarse[i] / coarse_mask[i]) * damping[i]
        fine[i] = level if damping[i] else np.float32(np.nan)
        coarse[i] = band if damping[i] else np.float32(0)


@kernel
def noise_by_level(channel: np.ndarray, image: np.ndarray, floor: float, span: float) -> np.ndarray:
    """The SD of the pixels' noise (Immerkær 1996) at `LEVELS` steps of brightness, and last over them all.

    Step `k` starts at `floor + span * (k / LEVELS) ** 2`.
    """
    squares, counts = np.zeros(LEVELS), np.zeros(LEVELS)
    depth, height, width = channel.shape
    for row in range(0, depth * height, channel.size // 2**15 + 1):
        z, y = row // height, row % height
        if y == 0 or y == height - 1:
            continue
        for x in range(1, width - 1):
            level = 0.25 * (
                image[z, y - 1, x - 1]
                + image[z, y - 1, x + 1]
                + image[z, y + 1, x - 1]
                + image[z, y + 1, x + 1]
            )
            if np.isnan(level + image[z, y, x]):
                continue
            speckle = 0.0
            for dy in range(-1, 2):
                bend = channel[z, y + dy, x - 1] + channel[z, y + dy, x + 1] - 2 * channel[z, y + dy, x]
                speckle += bend if dy else -2 * bend
            step = int(LEVELS * np.sqrt(min(max((level - floor) / span, 0.0), 0.999)))
            squares[step] += speckle * speckle / 36
            counts[step] += 1
    noise = np.full(LEVELS + 1, np.sqrt(squares.sum() / max(counts.sum(), 1)))
    for step in range(LEVELS):
        if counts[step] >= _FEWEST:
            # By chance, a few voxels can seem much quieter than they are.
            steadied = (squares[step] + _STEADY * noise[LEVELS] ** 2) / (counts[step] + _STEADY)
            noise[step:LEVELS] = np.sqrt(max(squares[step] / counts[step], steadied))
    return noise

"""Bright pieces of a field: a nucleus each, or a part of one. Lengths are shares of the typical radius."""

from dataclasses import dataclass

import numpy as np
from scipy import ndimage
from skimage.segmentation import watershed

from voxlex.imaging.blur import gaussian
from voxlex.imaging.intensity import otsu_threshold
from voxlex.segmentation.sizing import weighted_median

PEAK_BLUR = 0.3
SEED_BLUR = np.array([0.27, 0.38, 0.38])
RIM_BLUR = np.array([0.15, 0.25, 0.25])
REACH = 1.5
# A seed stands this many SDs of the noise above its surroundings, and has this share of a typical response.
LEAST_SNR, LEAST_RESPONSE = 10, 0.2
BACKGROUND_QUANTILE = 0.35


@dataclass(frozen=True, eq=False)
class Pieces:
    """`labels` numbers the pieces from 1, and `backgrounds` holds the intensity around each."""

    labels: np.ndarray
    backgrounds: np.ndarray


def find_pieces(smooth: np.ndarray, radii: np.ndarray, noise: float) -> Pieces | None:
    """Grow a basin from each blob, and keep the part of it that stands out.

    `smooth` has its background near zero, and `noise` is its SD after a further blur of `PEAK_BLUR`.
    """
    compressed = _compressed(smooth)
    broad = gaussian(compressed, radii * SEED_BLUR)
    blobs = broad - gaussian(compressed, 2 * radii * SEED_BLUR)
    peaks = gaussian(smooth, radii * PEAK_BLUR)
    seeds = (blobs == ndimage.maximum_filter(blobs, 3)) & (blobs > 0)
    seeds &= peaks - gaussian(peaks, 0.8 * radii) > LEAST_SNR * noise
    if not seeds.any():
        return None
    seeds &= blobs > LEAST_RESPONSE * weighted_median(blobs[seeds], blobs[seeds])
    markers, count = ndimage.label(seeds, np.ones((3, 3, 3)))
    near = ndimage.maximum_filter(seeds, 2 * np.round(REACH * radii).astype(int) + 1)
    basins = watershed(-(blobs + 0.05 * broad), markers, mask=near)
    backgrounds = _quantiles(smooth[near], basins[near], count)

    def relative(image: np.ndarray, tops: np.ndarray) -> np.ndarray:
        """As a share of the value at each basin's seed, so that dim nuclei are cut like bright ones."""
        at_seeds = np.ones(count + 1, np.float32)
        at_seeds[markers[seeds]] = np.maximum(tops[seeds], 1e-6)
        return image / at_seeds[basins]

    # Towards its top and bottom a nucleus fades, but within each plane it still stands out of the haze.
    sharp = gaussian(compressed, radii * RIM_BLUR)
    discs = sharp - gaussian(sharp, 1.5 * radii * RIM_BLUR * (0, 1, 1))
    brightness = relative(smooth - backgrounds[basins], peaks - backgrounds[basins])
    shape = 0.8 * relative(blobs, blobs) + 0.6 * relative(discs, ndimage.maximum_filter(discs, 3))
    inside = (brightness + shape > 0.5) | (brightness > 0.7)
    return Pieces(basins * inside, backgrounds)


def _compressed(smooth: np.ndarray) -> np.ndarray:
    """A square root brings dim nuclei closer to bright ones. The offset keeps it from boosting the noise."""
    positive = np.maximum(smooth, 0)
    roots = np.sqrt(positive)
    typical = np.median(positive[roots >= otsu_threshold(roots)])
    return np.sqrt(positive / max(typical, 1e-6) + 0.05)


def _quantiles(values: np.ndarray, basins: np.ndarray, count: int) -> np.ndarray:
    sizes = np.bincount(basins, minlength=count + 1)
    places = np.cumsum(sizes) - sizes + (sizes * BACKGROUND_QUANTILE).astype(int)
    return values[np.lexsort((values, basins))[places]]

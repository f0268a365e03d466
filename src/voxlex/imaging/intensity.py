"""Putting intensities on a common scale, from statistics of the whole sample."""

from typing import Literal

import numpy as np

from voxlex.core.volume import Census, Volume

Scaling = Literal["background", "percentile", "standard", "asinh", "none"]

# An upper percentile this far below the brightest signal lies in the background of a sparse image.
_SPARSE = 0.1
_BRIGHTEST = 99.99
_WHITE = 99.8
# Shares of the sorted voxels. In Gaussian noise the first two lie 0.85 SD apart, the last three about 0.5.
_DARK_BANDS = np.array([(0, 0.005), (0.01, 0.033), (0.04, 0.07), (0.1, 0.17), (0.25, 0.3)])
_FLOOR_BAND = _DARK_BANDS[2]
# Cameras put their zero about this many times the spread of their darkest voxels below those.
_PEDESTAL = 60
# In units of the mean signal. Where the darkest voxels are structure and not noise, their spread is huge.
_MOST_PEDESTAL = 2
_LEAST_UNPADDED = 0.7


def scale_intensity(
    volume: Volume,
    scaling: Scaling,
    *,
    percentiles: tuple[float, float] = (1.0, 99.8),
    clip: bool = False,
    rgb: bool = False,
    inside: bool = False,
) -> np.ndarray:
    """Scale each channel by statistics of the whole sample. The result is CZYX float32; do not write to it.

    Parameters
    ----------
    scaling
        "percentile" maps two percentiles inside the mask to 0 and 1. "asinh" does so too, but compresses what
        is bright. "standard" gives mean 0 and SD 1. "background" replaces the camera's offset by a standard
        one and divides by the mean, which the texture of one region does not change. All four ignore gain and
        offset, and make a constant channel 0.
    clip
        Whether "percentile" and "asinh" clip to 0 and 1.
    rgb
        Whether this is a colour picture. Its background is white, so "background" makes that 1 and keeps the
        hues.
    inside
        Whether "background" must do without the voxels outside the mask, as the others always do. It then
        takes one offset off all channels of a colour picture too.
    """
    linear = offset_and_span(volume.census, scaling, percentiles=percentiles, rgb=rgb, inside=inside)
    scaled = apply_scaling(volume, scaling, *linear)
    return scaled.clip(0, 1, out=scaled) if clip and scaling in ("percentile", "asinh") else scaled


def apply_scaling(volume: Volume, scaling: Scaling, offset: np.ndarray, span: np.ndarray) -> np.ndarray:
    """The second half of `scale_intensity`, for a caller that needs the offset and span too."""
    if scaling == "none":
        return volume.data
    scaled = volume.data - offset.astype(np.float32)[:, None, None, None]
    scaled /= span.astype(np.float32)[:, None, None, None]
    return np.arcsinh(10 * scaled) / np.arcsinh(np.float32(10)) if scaling == "asinh" else scaled


def offset_and_span(
    census: Census,
    scaling: Scaling,
    *,
    percentiles: tuple[float, float] = (1.0, 99.8),
    rgb: bool = False,
    inside: bool = False,
) -> tuple[np.ndarray, np.ndarray]:
    """For each channel, the linear part of a scaling: `(value - offset) / span`. The span is positive."""
    channels = len(census.values)
    if scaling == "none":
        return np.zeros(channels), np.ones(channels)
    if scaling == "background" and inside:
        offset, span = _scaling_inside(census, rgb=rgb)
    elif scaling == "background" and rgb:
        offset, span = np.zeros(channels), np.full(channels, census.percentile(_WHITE).max())
    elif scaling == "background":
        floor, spread = np.array([_dark_floor(channel) for channel in census.everywhere]).T
        signal = np.abs(census.ordered - floor.astype(np.float32)[:, None]).mean(axis=1, dtype=np.float64)
        pedestal = np.minimum(_PEDESTAL * spread, _MOST_PEDESTAL * signal)
        offset, span = floor - pedestal, signal + pedestal
    elif scaling == "standard":
        offset, span = census.mean, census.sd
    else:
        offset = census.percentile(percentiles[0])
        span = np.maximum(
            census.percentile(percentiles[1]) - offset, _SPARSE * (census.percentile(_BRIGHTEST) - offset)
        )
        span = np.where(span > 0, span, census.percentile(100) - census.percentile(0))
    # What float32 cannot resolve is rounding, and must not be magnified.
    level = np.where(np.abs(offset) > 1e-30, np.abs(offset), 1)
    return offset, np.where(span > 1e-6 * np.abs(offset) + 1e-30, span, level)


def background_inside(census: Census, *, light: bool = False) -> np.ndarray:
    """For each channel, the level of the darkest voxels in the mask, or the lightest, but for outliers."""
    low, high = (_FLOOR_BAND * census.values.shape[1]).astype(int)
    ordered = census.ordered[:, ::-1] if light else census.ordered
    return ordered[:, low : high + 1].mean(axis=1, dtype=np.float64)


def _scaling_inside(census: Census, *, rgb: bool) -> tuple[np.ndarray, np.ndarray]:
    """The darkest voxels of a mask are often structure, whose spread says nothing of the camera's offset."""
    floor = background_inside(census)
    if rgb:
        black, white = floor.min(), census.percentile(_WHITE).max()
        return np.full_like(floor, black), np.full_like(floor, white - black)
    signal = np.abs(census.ordered - floor.astype(np.float32)[:, None]).mean(axis=1, dtype=np.float64)
    return floor - _MOST_PEDESTAL * signal, (1 + _MOST_PEDESTAL) * signal


def _dark_floor(values: np.ndarray) -> tuple[float, float]:
    """The level of a channel's background, and the spread of its noise, from bands of its darkest voxels.

    Means of bands, unlike percentiles, resolve less than one count.
    """
    ordered = _without_padding(np.sort(values))  # Quicker than a partition where many values are equal.
    bands = (ordered[low : high + 1] for low, high in (_DARK_BANDS * len(ordered)).astype(int))
    darkest, darker, floor, dim, lighter = (band.mean(dtype=np.float64) for band in bands)
    # Haze widens the upper gaps, and ringing the lower. The narrowest is noise.
    return floor, min(darker - darkest, 1.5 * min(dim - floor, lighter - dim))


def _without_padding(ordered: np.ndarray) -> np.ndarray:
    """Padding and dead pixels share one value, far below the noise. A common value is the background."""
    rest = ordered[np.searchsorted(ordered, ordered[0], "right") :]
    if len(rest) < _LEAST_UNPADDED * len(ordered):
        return ordered
    return rest if rest[0] - ordered[0] > 4 * (rest[len(rest) // 10] - rest[0]) > 0 else ordered


def otsu_threshold(values: np.ndarray) -> float:
    """In float64, since float32 cannot cut a nearly flat image's range into bins."""
    from skimage.filters import threshold_otsu

    return float(threshold_otsu(values.astype(np.float64).ravel()))

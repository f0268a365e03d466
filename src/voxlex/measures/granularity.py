"""Texture that need not be made of separate bodies."""

from functools import partial

import numpy as np

from voxlex.core.jit import kernel
from voxlex.core.plan import Plan
from voxlex.core.volume import Volume
from voxlex.measures.registry import measure
from voxlex.measures.scene import scene_of

_LAGS = np.array([1, 2, 3, 4, 6, 8, 12, 16])  # Pixels.
_CLEAR_SDS = 3

granularity = partial(measure, "granularity", missing="there is no signal")


@granularity(
    "granularity",
    definition="The typical strength of detail a few pixels across, without the noise, over the mean signal.",
    higher="a more granular texture in {channel}",
    lower="a smoother texture in {channel}",
)
def strength(volume: Volume, plan: Plan) -> np.ndarray:
    return np.array([each.granularity for each in scene_of(volume, plan).channels])


@granularity(
    "grain size",
    unit="{length}",
    definition="The width at half height of grains that would give the same texture, in the focal plane.",
    higher="a coarser grain in {channel}",
    lower="a finer grain in {channel}",
    missing="there is no texture above the noise",
)
def grain_size(volume: Volume, plan: Plan) -> np.ndarray:
    scene = scene_of(volume, plan)
    # A Gaussian grain is √2 times as wide as the lag at which its variogram is half way up.
    lags = [
        _half_way(_variogram(each.data, scene.support, scene.sampled), each.noise**2, len(scene.sampled))
        for each in scene.channels
    ]
    return np.sqrt(2) * scene.spacing[2] * np.array(lags)


@granularity(
    "unevenness",
    definition="The SD of the signal without the noise, over its mean.",
    higher="a more uneven signal in {channel}",
    lower="a more even signal in {channel}",
)
def unevenness(volume: Volume, plan: Plan) -> np.ndarray:
    scene = scene_of(volume, plan)
    variances = [
        _variance(each.data.ravel(), scene.support.ravel()) - each.noise**2 for each in scene.channels
    ]
    return np.sqrt(np.maximum(variances, 0)) / scene.signal


@kernel
def _variogram(data: np.ndarray, where: np.ndarray, places: np.ndarray) -> np.ndarray:
    """Half the mean squared difference between voxels at each of `_LAGS`, along y and x."""
    _, height, width = data.shape
    values, valid = data.ravel(), where.ravel()
    sums, counts = np.zeros(len(_LAGS)), np.zeros(len(_LAGS))
    for place in places:
        y, x = place // width % height, place % width
        for k, lag in enumerate(_LAGS):
            if x + lag < width and valid[place + lag]:
                sums[k] += np.float64(values[place + lag] - values[place]) ** 2
                counts[k] += 2
            if y + lag < height and valid[place + lag * width]:
                sums[k] += np.float64(values[place + lag * width] - values[place]) ** 2
                counts[k] += 2
    return sums / counts


@kernel
def _half_way(curve: np.ndarray, noise: float, count: int) -> float:
    """The lag at which the variogram is half way from the noise to its highest."""
    top = np.nanmax(curve)
    if not top > noise * (1 + _CLEAR_SDS * np.sqrt(8 / count)):
        return np.nan
    half, last_lag, last = (noise + top) / 2, 0, noise
    for k, lag in enumerate(_LAGS):
        if curve[k] >= half:
            return last_lag + (lag - last_lag) * (half - last) / (curve[k] - last)
        last_lag, last = lag, curve[k]
    return np.nan


@kernel
def _variance(values: np.ndarray, where: np.ndarray) -> float:
    count = first = second = 0.0
    for i in range(len(values)):
        value = np.float64(values[i]) * where[i]
        count, first, second = count + where[i], first + value, second + value * value
    return second / count - (first / count) ** 2

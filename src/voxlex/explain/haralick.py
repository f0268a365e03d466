"""Haralick's 13 texture features of patches (IEEE Trans Syst Man Cybern 3:610, 1973)."""

import math

import numpy as np

from voxlex.core.jit import kernel
from voxlex.imaging.arrays import DIRECTIONS

LEVELS = 32

FEATURES = {
    "uniformity": "High where a few pairs of grey levels repeat. Also called angular second moment.",
    "contrast": "High where neighbouring voxels differ sharply.",
    "correlation": "High where a voxel's brightness predicts its neighbour's.",
    "variance": "High where a patch spans a wide range of brightness.",
    "homogeneity": "High where the texture is smooth. Also called inverse difference moment.",
    "sum average": "High where a patch is bright for its sample.",
    "sum variance": "High where broad bright and dark areas alternate.",
    "sum entropy": "High where many levels of local brightness occur.",
    "entropy": "High where the texture is disordered.",
    "difference variance": "High where the steps between neighbours are mostly of one size.",
    "difference entropy": "High where the steps between neighbours are of many sizes.",
    "information measure 1": "Nearer −1 where neighbours depend on each other in any way; 0 for noise.",
    "information measure 2": "Nearer 1 where neighbours depend on each other in any way; 0 for noise.",
}
"""Each feature's meaning in plain words, in Haralick's order."""


def quantise(image: np.ndarray, mask: np.ndarray | None = None) -> np.ndarray:
    """Levels 1 to 32 between the 1st and 99th percentile inside the mask, and 0 outside it."""
    values = np.sort(image if mask is None else image[mask], axis=None)
    low, high = values[[round(share * (len(values) - 1)) for share in (0.01, 0.99)]]
    if high == low:  # A sparse signal on an even background.
        low, high = values[[0, -1]]
    scaled = (image - np.float32(low)) * np.float32(LEVELS / (float(high) - float(low)) if high > low else 0)
    levels = np.clip(scaled, 0, LEVELS - 1, out=scaled).astype(np.uint8) + 1
    return levels if mask is None else levels * mask


def haralick(levels: np.ndarray, centres: np.ndarray, reach: tuple[int, int, int]) -> np.ndarray:
    """The features of patches at distance 1, averaged over the directions in which a patch has pairs.

    Parameters
    ----------
    levels
        ZYX integers from 0 to `LEVELS`. Voxels at 0 are ignored.
    centres, reach
        A patch spans `reach` voxels to each side of its centre (n, 3), as far as the image goes.

    Returns
    -------
    (n, 13) in the order of `FEATURES`; NaN for a patch without any pair of neighbours.
    """
    if levels.min() < 0 or levels.max() > LEVELS:
        raise ValueError(f"Grey levels must lie between 0 and {LEVELS}.")
    centres = np.ascontiguousarray(centres, np.int64)
    starts, stops = np.clip(centres - reach, 0, levels.shape), np.clip(centres + reach + 1, 0, levels.shape)
    # A border of zeros lets every direction be one step through a flat array.
    padded = np.empty(np.minimum(np.multiply(reach, 2) + 1, levels.shape) + 2, np.uint8)
    counts = np.arange(2 * padded.size + 1.0)
    n_log_n = counts * np.log2(np.maximum(counts, 1))
    features = np.zeros((len(centres), len(FEATURES)))
    levels = np.require(levels, np.uint8, ["C", "W"])
    _describe_patches(levels, starts, stops, padded, DIRECTIONS @ padded.strides, n_log_n, features)
    return features


@kernel
def _describe_patches(
    levels: np.ndarray,
    starts: np.ndarray,
    stops: np.ndarray,
    padded: np.ndarray,
    steps: np.ndarray,
    n_log_n: np.ndarray,
    features: np.ndarray,
) -> None:
    flat = padded.reshape(-1)
    places, rows = np.empty(padded.size, np.uint32), np.empty(padded.size, np.uint32)
    pairs = np.empty((LEVELS + 1, LEVELS + 1), np.int32)
    cells = pairs.reshape(-1)
    histograms = np.empty((3, 2 * LEVELS + 1), np.int32)
    for patch in range(len(starts)):
        flat[:] = 0
        count, lowest, highest = 0, LEVELS, 1
        z0, y0, x0 = starts[patch, 0], starts[patch, 1], starts[patch, 2]
        for z in range(stops[patch, 0] - z0):
            for y in range(stops[patch, 1] - y0):
                first = ((z + 1) * padded.shape[1] + y + 1) * padded.shape[2] + 1
                for x in range(stops[patch, 2] - x0):
                    level: int = levels[z0 + z, y0 + y, x0 + x]
                    if level:
                        flat[first + x] = level
                        places[count], rows[count] = first + x, level * (LEVELS + 1)
                        count, lowest, highest = count + 1, min(lowest, level), max(highest, level)
        directions = 0
        for step in steps:
            cells[:] = 0
            neighbours = flat[step:]
            for i in range(count):
                cells[rows[i] + neighbours[places[i]]] += 1
            directions += _add_features(pairs, lowest, highest, histograms, n_log_n, features[patch])
        for feature in range(features.shape[1]):
            features[patch, feature] *= 1 / directions if directions else np.nan


@kernel
def _add_features(
    pairs: np.ndarray, lowest: int, highest: int, histograms: np.ndarray, n_log_n: np.ndarray, out: np.ndarray
) -> int:
    """Add the features of one direction's pairs, counted both ways round. Returns 0 if there are none."""
    histograms[:] = 0
    singles, sums, steps = histograms[0], histograms[1], histograms[2]
    total, squares, joint = 0, 0, 0.0
    for a in range(lowest, highest + 1):
        same = 2 * pairs[a, a]
        row = 0
        # Unsigned indices spare the check for negative ones.
        for b in range(a + 1, highest + 1):
            count = pairs[np.uint32(a), np.uint32(b)] + pairs[np.uint32(b), np.uint32(a)]
            row += count
            squares += 2 * count * count
            joint += 2 * n_log_n[np.uint32(count)]
            singles[np.uint32(b)] += count
            sums[np.uint32(a + b)] += 2 * count
            steps[np.uint32(b - a)] += 2 * count
        singles[a] += same + row
        sums[2 * a] += same
        steps[0] += same
        total, squares, joint = total + same + 2 * row, squares + same * same, joint + n_log_n[same]
    if total == 0:
        return 0

    mean, variance, single_entropy = _describe(singles, total, n_log_n)
    _, sum_variance, sum_entropy = _describe(sums, total, n_log_n)
    mean_step, step_variance, step_entropy = _describe(steps, total, n_log_n)
    contrast = step_variance + mean_step**2
    homogeneity = step_squares = 0.0
    for step in range(LEVELS):
        homogeneity += steps[step] / total / (1 + step * step)
        step_squares += (steps[step] / total) ** 2
    entropy = (n_log_n[total] - joint) / total
    information = 2 * single_entropy - entropy
    # Where the neighbours are independent, the square root below would magnify a rounding error.
    information = information if information > 1e-13 else 0.0

    out[0] += squares / total**2
    out[1] += contrast
    out[2] += 1 - contrast / (2 * variance) if variance > 0 else 1.0
    out[3] += variance
    out[4] += homogeneity
    out[5] += 2 * mean
    out[6] += sum_variance
    out[7] += sum_entropy
    out[8] += entropy
    out[9] += step_squares / (LEVELS + 1) - 1 / (LEVELS + 1) ** 2
    out[10] += step_entropy
    out[11] -= information / single_entropy if variance > 0 else 0.0
    out[12] += math.sqrt(1 - math.exp(-2 * information))
    return 1


@kernel
def _describe(histogram: np.ndarray, total: int, n_log_n: np.ndarray) -> tuple[float, float, float]:
    """Mean, variance and entropy in bits."""
    first, second, logs = 0, 0, 0.0
    for value in range(len(histogram)):
        first += value * histogram[value]
        second += value * value * histogram[value]
        logs += n_log_n[histogram[value]]
    return first / total, (second * total - first * first) / total**2, (n_log_n[total] - logs) / total

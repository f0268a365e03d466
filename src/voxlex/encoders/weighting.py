"""From pooled sums to the classifier's input.

Every weighting has the form `gain * (pooled - offset)`. For a given sample that is linear in the pooled sums,
which is what lets a map add up to the decision.
"""

from typing import Literal

import numpy as np

from voxlex.core.parts import State

Weighting = Literal["counts", "frequency", "unit", "power", "tfidf", "asinh", "standard"]

_TINY = 1e-12


def fit_weighting(weighting: Weighting, pooled: np.ndarray, counts: np.ndarray) -> State:
    """Learn from training samples: their pooled sums (n, features) and their bags' sizes (n,)."""
    if weighting == "tfidf":
        holders = np.count_nonzero(pooled, axis=0)
        return {"idf": np.log((1 + len(pooled)) / (1 + holders)) + 1}
    if weighting in ("asinh", "standard"):
        means = pooled / np.maximum(counts, 1).astype(pooled.dtype)[:, None]
        centre, sd = means.mean(axis=0, dtype=np.float64), means.std(axis=0, dtype=np.float64)
        if weighting == "asinh":
            # Values that hardly vary are not stretched to match the others.
            spread = sd + 0.2 * sd.mean()
            return {"mean": centre, "scale": np.maximum(spread / 4, 1e-6 * np.abs(centre).max() + _TINY)}
        varies = sd > 1e-6 * np.abs(centre) + _TINY
        return {"mean": centre, "gain": varies / np.maximum(sd, _TINY)}
    return {}


def weigh(
    weighting: Weighting, state: State, pooled: np.ndarray, counts: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """The gain and offset of each sample; both broadcast to the shape of `pooled`."""
    sizes = counts.astype(np.float64)[:, None]
    per_point = 1 / np.maximum(sizes, 1)
    offset = sizes * state.get("mean", 0.0)
    if weighting == "counts":
        return np.ones_like(sizes), offset
    if weighting == "frequency":
        return per_point, offset
    if weighting == "standard":
        return per_point * state["gain"], offset

    values = (pooled - offset) * per_point
    if weighting == "tfidf":
        gain = state["idf"]
    elif weighting == "power":
        gain = 1 / np.sqrt(np.maximum(np.abs(values), _TINY))
    elif weighting == "asinh":
        size = np.maximum(np.abs(values) / state["scale"], _TINY).astype(np.float32)  # For a quicker asinh.
        gain = np.arcsinh(size) / size / state["scale"]
    else:
        gain = np.ones(1)
    length = np.linalg.norm(gain * values, axis=1, keepdims=True)
    return per_point * gain / np.maximum(length, _TINY), offset

"""Putting descriptors' columns on a common footing, in overlapping runs that each get a vocabulary."""

import numpy as np

from voxlex.core.jit import kernel
from voxlex.core.parts import State

_KNEE = 3  # Compression sets in at this many times a column's typical size.
_SHRINKAGE = 0.3  # Added to each variance before whitening, so that faint directions are not magnified.


def learn_whitening(descriptors: np.ndarray, *, runs: int, components: int) -> State:
    """Learn to compress each column, and to whiten each run. A run shares half its columns with the next."""
    sizes = np.abs(descriptors[:: 1 + len(descriptors) // 2000])
    typical = np.maximum(np.median(sizes, axis=0), 0.1 * sizes.mean(axis=0))
    scales = (1 / (_KNEE * np.where(typical > 1e-20, typical, 1))).astype(np.float32)
    rows = _compressed(descriptors, scales, np.zeros_like(scales))
    mean = rows.mean(axis=0, dtype=np.float64).astype(np.float32)
    rows -= mean
    covariance = (rows.T @ rows).astype(np.float64) / len(rows)
    sd = np.sqrt(covariance.diagonal()).clip(1e-2)
    correlation = covariance / np.outer(sd, sd)

    width = -(-2 * len(sd) // (runs + 1))
    starts = np.linspace(0, len(sd) - width, runs).round().astype(np.int64)
    projections = []
    for start in starts:
        run = slice(start, start + width)
        variances, axes = np.linalg.eigh(correlation[run, run])
        projections.append((axes / sd[run, None] / np.sqrt(variances + _SHRINKAGE))[:, ::-1][:, :components])
    return {
        "scales": scales,
        "mean": mean,
        "starts": starts,
        "projections": np.array(projections, np.float32),
    }


def whiten(state: State, descriptors: np.ndarray) -> np.ndarray:
    """(runs, n, components) float32."""
    rows = _compressed(descriptors, state["scales"], state["mean"])
    runs, width, components = state["projections"].shape
    whitened = np.empty((runs, len(rows), components), np.float32)
    for start, projection, out in zip(state["starts"], state["projections"], whitened, strict=True):
        np.matmul(rows[:, start : start + width], projection, out=out)
    return whitened


def _compressed(descriptors: np.ndarray, scales: np.ndarray, mean: np.ndarray) -> np.ndarray:
    rows = np.multiply(descriptors, scales, dtype=np.float32, order="C")
    _compress(rows.reshape(-1))
    rows -= mean
    return rows


@kernel
def _compress(values: np.ndarray) -> None:
    """Linear near zero and a fourth root far from it: much like asinh, and many times faster."""
    limit = np.float32(1e6)
    for i in range(len(values)):
        value = max(-limit, min(values[i], limit))
        root = np.sqrt(np.sqrt(np.float32(1) + value * value))
        values[i] = value / (root * np.sqrt(root))

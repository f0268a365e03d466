"""Putting descriptors' columns on a common footing, in overlapping runs that each get a vocabulary."""

import numpy as np

from voxlex.core.jit import kernel
from voxlex.core.parts import State
from voxlex.imaging.arrays import read_only

_BLOCK = 256  # Rows that go through all steps while they are in cache.
_KNEE = 3  # Compression sets in at this many times a column's typical size.
_SHRINKAGE = 0.3  # Added to each variance before whitening, so that faint directions are not magnified.


def learn_whitening(descriptors: np.ndarray, *, runs: int, components: int) -> State:
    """Learn to compress each column, and to whiten each run. A run shares half its columns with the next."""
    sizes = np.abs(descriptors[:: 1 + len(descriptors) // 2000])
    typical = np.maximum(np.median(sizes, axis=0), 0.1 * sizes.mean(axis=0))
    scales = (1 / (_KNEE * np.where(typical > 1e-20, typical, 1))).astype(np.float32)
    rows = _compressed_columns(*map(read_only, (descriptors, scales, np.zeros_like(scales)))).T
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
    runs, _, components = state["projections"].shape
    whitened = np.empty((runs, len(descriptors), components), np.float32)
    arrays = (
        read_only(array) for array in (descriptors, state["scales"], state["mean"], state["projections"])
    )
    _whiten(*arrays, state["starts"], whitened)
    return whitened


@kernel
def _whiten(
    descriptors: np.ndarray,
    scales: np.ndarray,
    mean: np.ndarray,
    projections: np.ndarray,
    starts: np.ndarray,
    out: np.ndarray,
) -> None:
    for first in range(0, len(descriptors), _BLOCK):
        columns = _compressed_columns(descriptors[first : first + _BLOCK], scales, mean)
        for run in range(len(starts)):
            own = columns[starts[run] : starts[run] + projections.shape[1]]
            np.dot(own.T, projections[run], out[run, first : first + _BLOCK])


@kernel
def _compressed_columns(descriptors: np.ndarray, scales: np.ndarray, mean: np.ndarray) -> np.ndarray:
    """(d, n). Linear near zero and a fourth root far from it: much like asinh, and many times faster."""
    columns, limit = np.empty(descriptors.shape[::-1], np.float32), np.float32(1e6)
    for j in range(len(columns)):
        column, scale, centre = columns[j], scales[j], mean[j]
        for i in range(len(column)):
            column[i] = descriptors[i, j]
        for i in range(len(column)):
            value = max(-limit, min(column[i] * scale, limit))
            root = np.sqrt(np.sqrt(np.float32(1) + value * value))
            column[i] = value / (root * np.sqrt(root)) - centre
    return columns

"""How unusual a new sample is: its distance to the nearest training sample, against theirs to each other."""

import numpy as np

from voxlex.core.parts import State

# These bound the size of a model.
MAX_REFERENCES = 256
MAX_FEATURES = 4096
# Training samples shaped the codebook, so ordinary new ones lie somewhat further out than they do.
ALLOWANCE = 1.5


def choose_references(count: int) -> np.ndarray:
    """Which of the training samples a model keeps: all, or an even spread."""
    return np.linspace(0, count - 1, min(count, MAX_REFERENCES)).round().astype(int)


def fit_novelty(means: np.ndarray, groups: np.ndarray) -> State:
    """Learn from the reference samples' pooled means (n, features) and their groups."""
    kept = _thinned(means).astype(np.float64)
    variance = kept.var(axis=0)
    # The floor keeps a word that training hardly saw from outweighing the rest.
    state = {"centre": kept.mean(axis=0), "scale": np.sqrt(variance + np.median(variance) + 1e-24)}
    references = _standardised(state, means).astype(np.float16)
    distances = _distances(references.astype(np.float64), references)
    same = groups[:, None] == groups if len(set(groups)) > 1 else np.eye(len(groups), dtype=bool)
    nearest = np.where(same, np.inf, distances).min(axis=1)
    limit = ALLOWANCE * np.quantile(nearest, 0.95, method="higher")
    return state | {"references": references, "limit": np.array(max(limit, 1e-3))}


def novelty(state: State, means: np.ndarray) -> np.ndarray:
    """One value a sample; above 1, it is unlike anything that the model was trained on."""
    return _distances(_standardised(state, means), state["references"]).min(axis=1) / state["limit"]


def _thinned(means: np.ndarray) -> np.ndarray:
    return means[:, :: -(-means.shape[1] // MAX_FEATURES)]


def _standardised(state: State, means: np.ndarray) -> np.ndarray:
    return (_thinned(means) - state["centre"]) / state["scale"]


def _distances(points: np.ndarray, references: np.ndarray) -> np.ndarray:
    references = references.astype(np.float64)
    squares = (points**2).sum(axis=1)[:, None] + (references**2).sum(axis=1) - 2 * points @ references.T
    return np.sqrt(np.maximum(squares, 0))

"""Online dictionary learning, after Mairal, Bach, Ponce and Sapiro (2010)."""

import math

import numpy as np

from voxlex.core.jit import kernel
from voxlex.encoders.sparse.lasso import lasso_codes

BATCH = 512
_LEAST_BATCHES = 40  # Few rows are passed over more than once.


def learn_dictionary(rows: np.ndarray, words: int, *, alpha: float, seed: int) -> np.ndarray:
    """Learn (words, d) float32 words of at most unit length from float32 rows of about unit length."""
    rng = np.random.default_rng(seed)
    # Words start as rows, shaken a little so that no two are the same.
    dictionary = rows[rng.choice(len(rows), words, replace=len(rows) < words)]
    dictionary += 0.01 / math.sqrt(rows.shape[1]) * rng.standard_normal(dictionary.shape, np.float32)
    dictionary /= np.linalg.norm(dictionary, axis=1, keepdims=True)

    one_pass = np.array_split(rng.permutation(len(rows)), math.ceil(len(rows) / BATCH))
    usage, targets = np.zeros((words, words), np.float32), np.zeros_like(dictionary)
    for number in range(max(len(one_pass), _LEAST_BATCHES)):
        batch = rows[one_pass[number % len(one_pass)]]
        past = number / (number + 1)  # Early codes came from poor words, and count for less.
        usage *= past
        targets *= past
        _accumulate(lasso_codes(batch, dictionary, alpha), batch, usage, targets)
        _update_words(usage, targets, dictionary)
    return dictionary


@kernel
def _accumulate(codes: np.ndarray, rows: np.ndarray, usage: np.ndarray, targets: np.ndarray) -> None:
    """Add codesᵀ·codes to `usage` and codesᵀ·rows to `targets`, faster than BLAS by skipping the zeros."""
    for row in range(len(codes)):
        for word in range(len(usage)):
            value = codes[row, word]
            if value != 0:
                for j in range(len(usage)):
                    usage[word, j] += value * codes[row, j]
                for j in range(rows.shape[1]):
                    targets[word, j] += value * rows[row, j]


@kernel
def _update_words(usage: np.ndarray, targets: np.ndarray, dictionary: np.ndarray) -> None:
    """One sweep of block coordinate descent. A word that nothing uses stays as it is."""
    for word in range(len(dictionary)):
        own = usage[word, word]
        if own >= 1e-8:
            best = targets[word] - usage[word] @ dictionary + own * dictionary[word]
            dictionary[word] = best / max(math.sqrt(best @ best), own)

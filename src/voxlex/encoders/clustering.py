"""k-means that is the same on any number of threads. scikit-learn's takes 1.5 to 3 times as long."""

import numpy as np

from voxlex.core.jit import kernel
from voxlex.imaging.arrays import read_only

_BLOCK = 256  # Rows whose distances are held at once, in cache.
_SEEDING_ROWS_A_WORD = 40


def find_centres(rows: np.ndarray, count: int, rng: np.random.Generator, *, rounds: int = 30) -> np.ndarray:
    """(count, d) float32 centres. With too few distinct rows, some repeat and are never nearest."""
    centres = seed_centres(rows, count, rng)
    words = None
    for _ in range(rounds):
        previous, words = words, nearest(rows, centres)
        if previous is not None and np.array_equal(words, previous):
            break
        sizes, sums, _ = word_moments(rows, words, count)
        centres[sizes > 0] = sums[sizes > 0] / sizes[sizes > 0, None]
    return centres


def find_centres_in_batches(rows: np.ndarray, count: int, rng: np.random.Generator) -> np.ndarray:
    """Sculley's mini-batch k-means: each centre is the running mean of the rows that it has won."""
    centres = seed_centres(rows, count, rng)
    won = np.zeros(count)
    for _ in range(100):
        batch = rows[rng.integers(len(rows), size=1024)]
        sizes, sums, _ = word_moments(batch, nearest(batch, centres), count)
        won += sizes
        centres += (sums - sizes[:, None] * centres) / np.maximum(won, 1)[:, None]
    return centres


def seed_centres(rows: np.ndarray, count: int, rng: np.random.Generator) -> np.ndarray:
    """k-means++ on a subset of the rows."""
    if not len(rows):
        return np.zeros((count, rows.shape[1]), np.float32)
    pool = rows[rng.permutation(len(rows))[: _SEEDING_ROWS_A_WORD * count]].astype(np.float64)
    squares = np.einsum("ij,ij->i", pool, pool)
    chosen, distances = [0], np.full(len(pool), np.inf)
    for draw in rng.random(count - 1):
        latest = squares - 2 * (pool @ pool[chosen[-1]]) + squares[chosen[-1]]
        distances = np.minimum(distances, latest.clip(0))
        totals = distances.cumsum()
        chosen.append(int(np.searchsorted(totals, draw * totals[-1])))
    return pool[chosen].astype(np.float32)


def nearest(rows: np.ndarray, centres: np.ndarray) -> np.ndarray:
    """The index of each row's nearest centre."""
    return nearest_in_each(rows[None], centres[None])[0]


def nearest_in_each(rows: np.ndarray, centres: np.ndarray) -> np.ndarray:
    """(vocabularies, n) words, numbered through all, of rows (vocabularies, n, d) and their centres."""
    words = np.empty(rows.shape[:2], np.int64)
    _nearest(read_only(rows), read_only(centres), words)
    return words


def squared_distances(rows: np.ndarray, centres: np.ndarray, words: np.ndarray) -> np.ndarray:
    """From each row to the centre of its word."""
    residuals = rows - centres[words]
    return np.einsum("ij,ij->i", residuals, residuals)


def word_moments(
    rows: np.ndarray, words: np.ndarray, count: int
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """For each word, in float64: how many rows it has, their sum, and the sum of their squares."""
    source = read_only(rows)
    sums, squares = np.zeros((2, count, rows.shape[1]))
    _add_moments(source, words, sums, squares)
    return np.bincount(words, minlength=count).astype(np.float64), sums, squares


@kernel
def _nearest(rows: np.ndarray, centres: np.ndarray, words: np.ndarray) -> None:
    count = centres.shape[1]
    half_squares = np.zeros(count, np.float32)
    best, chosen = np.empty(_BLOCK, np.float32), np.empty(_BLOCK, np.int32)
    for vocabulary in range(len(centres)):
        for k in range(count):
            half_squares[k] = 0
            for value in centres[vocabulary, k]:
                half_squares[k] += value * value / 2
        for first in range(0, rows.shape[1], _BLOCK):
            products = np.dot(centres[vocabulary], rows[vocabulary, first : first + _BLOCK].T)
            best[:], chosen[:] = -np.inf, 0
            for k in range(count):
                word, half_square = np.int32(k), half_squares[k]
                for i in range(products.shape[1]):
                    closeness, record, leader = products[k, i] - half_square, best[i], chosen[i]
                    chosen[i] = word if closeness > record else leader
                    best[i] = max(closeness, record)
            for i in range(products.shape[1]):
                words[vocabulary, first + i] = vocabulary * count + chosen[i]


@kernel
def _add_moments(rows: np.ndarray, words: np.ndarray, sums: np.ndarray, squares: np.ndarray) -> None:
    for i in range(len(rows)):
        word = np.uint64(words[i])
        for j in range(rows.shape[1]):
            value = np.float64(rows[i, j])
            sums[word, j] += value
            squares[word, j] += value * value

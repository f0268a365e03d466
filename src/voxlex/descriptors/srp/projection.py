"""Sampling, sorting and projecting many patches at once. They are columns, so that loops vectorise."""

import hashlib
import math
from collections.abc import Iterator
from functools import cache
from itertools import accumulate, pairwise

import numpy as np

from voxlex.core.jit import exact_kernel, kernel
from voxlex.descriptors.srp.geometry import functions


def random_bytes(key: str, count: int) -> np.ndarray:
    """Bytes from SHAKE-128. A standard fixes them for good, whereas NumPy's streams may change."""
    return np.frombuffer(hashlib.shake_128(key.encode()).digest(count), np.uint8)


def projection_matrix(function: str, size: int, seed: int) -> np.ndarray:
    """One function's matrix of ±1: 10 rows for a size of up to 5, and 10 more for each further ring."""
    shape = 10 * max(1, size // 2 - 1), sum(map(len, functions(size)[function]))
    bits = random_bytes(f"srp {function} {size} {seed}", shape[0] * shape[1]) & 1
    return 2 * bits.reshape(shape).astype(np.float32) - 1


def project(voxels: np.ndarray, planes: np.ndarray, function: str, *, seed: int | None) -> np.ndarray:
    """One function of a family of planes, in float32 patches (voxels, n).

    Returns (planes, projections, n). Without a seed there is no projection, and these are the sorted values.
    """
    tables, count = _tables(function, math.isqrt(planes.shape[1]), seed)
    return _project(voxels, planes, *tables)[:, :count]


@cache
def _tables(function: str, size: int, seed: int | None) -> tuple[tuple[np.ndarray, ...], int]:
    """The sampling's terms, the sorting network and the projection; and how many values that gives."""
    rings = functions(size)[function]
    sampling = np.concatenate(rings, dtype=np.float32)
    bounds = pairwise(accumulate(map(len, rings), initial=0))
    network = [(start + i, start + j) for start, end in bounds for i, j in _merge_exchange(end - start)]
    matrix = np.eye(len(sampling)) if seed is None else projection_matrix(function, size, seed)
    # The kernel takes two rows and five columns at a time.
    padded = np.pad(matrix, [(0, len(matrix) % 2), (0, -matrix.shape[1] % 5)]).astype(np.float32)
    return (*_terms(sampling), np.array(network, np.uint64), padded), len(matrix)


def _terms(matrix: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """A matrix's non-zero entries in fours: (n, 5) a row and four columns, and (n, 4) their values."""
    places, weights = [], []
    for row, entries in enumerate(matrix):
        columns = np.flatnonzero(entries)
        spare = np.zeros(-len(columns) % 4, int)
        places += [(row, *four) for four in np.append(columns, spare).reshape(-1, 4)]
        weights += [*entries[columns], *spare]
    return np.array(places, np.uint64), np.array(weights, np.float32).reshape(-1, 4)


def _merge_exchange(count: int) -> Iterator[tuple[int, int]]:
    """The pairs that Batcher's sorting network compares and exchanges."""
    powers = [1 << bit for bit in reversed(range((count - 1).bit_length()))]
    for power in powers:
        passes = [(power, 0)] + [(larger - power, power) for larger in powers if larger > power]
        for gap, residue in passes:
            yield from ((i, i + gap) for i in range(count - gap) if i & power == residue)


@kernel
def _project(
    voxels: np.ndarray,
    planes: np.ndarray,
    places: np.ndarray,
    weights: np.ndarray,
    network: np.ndarray,
    matrix: np.ndarray,
) -> np.ndarray:
    values = np.zeros((matrix.shape[1], voxels.shape[1]), np.float32)
    projected = np.empty((len(planes), len(matrix), voxels.shape[1]), np.float32)
    for plane in range(len(planes)):
        _sample(voxels, planes[plane], places, weights, values)
        _sort_columns(values, network)
        _multiply(matrix, values, projected[plane])
    return projected


@kernel
def _sample(
    voxels: np.ndarray, plane: np.ndarray, places: np.ndarray, weights: np.ndarray, values: np.ndarray
) -> None:
    for term in range(len(places)):
        target = values[places[term, 0]]
        a, b = voxels[plane[places[term, 1]]], voxels[plane[places[term, 2]]]
        c, d = voxels[plane[places[term, 3]]], voxels[plane[places[term, 4]]]
        of_a, of_b, of_c, of_d = weights[term, 0], weights[term, 1], weights[term, 2], weights[term, 3]
        # A row's first term replaces what the last plane left there.
        kept = np.float32(term > 0 and places[term, 0] == places[term - 1, 0])
        for i in range(len(target)):
            target[i] = kept * target[i] + of_a * a[i] + of_b * b[i] + of_c * c[i] + of_d * d[i]


@kernel
def _multiply(matrix: np.ndarray, values: np.ndarray, product: np.ndarray) -> None:
    """A matrix product. BLAS takes twice as long on operands as small as these."""
    for row in range(0, len(matrix), 2):
        upper, lower = product[row], product[row + 1]
        for i in range(len(upper)):
            upper[i] = lower[i] = 0
        for k in range(0, len(values), 5):
            a, b, c, d, e = values[k], values[k + 1], values[k + 2], values[k + 3], values[k + 4]
            ua, ub, uc, ud, ue = _five(matrix[row], k)
            la, lb, lc, ld, le = _five(matrix[row + 1], k)
            for i in range(len(upper)):
                upper[i], lower[i] = (
                    upper[i] + ua * a[i] + ub * b[i] + uc * c[i] + ud * d[i] + ue * e[i],
                    lower[i] + la * a[i] + lb * b[i] + lc * c[i] + ld * d[i] + le * e[i],
                )


@kernel
def _five(row: np.ndarray, start: int) -> tuple[float, float, float, float, float]:
    return row[start], row[start + 1], row[start + 2], row[start + 3], row[start + 4]


@exact_kernel
def _sort_columns(values: np.ndarray, network: np.ndarray) -> None:
    for pair in range(len(network)):
        low, high = values[network[pair, 0]], values[network[pair, 1]]
        for column in range(len(low)):
            a, b = low[column], high[column]
            # Without the added zero the compiler stores only on exchange, which is four times slower.
            low[column] = min(a, b) + np.float32(0)
            high[column] = max(a, b)

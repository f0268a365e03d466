"""Joining the pieces of one nucleus: those that share a wide, bright seam and are rounder together."""

import heapq
import math
from collections import defaultdict

import numpy as np

from voxlex.segmentation.pieces import Pieces

# The log-odds of one nucleus. Fitted by logistic regression on labelled embryos and cultured cells, with the
# offset then lowered, since a wrong merge spoils two nuclei.
ROUNDER, WIDER, BRIGHTER, LARGER, OFFSET = 3.4, 2.5, 3.0, -0.4, -4.6


def moments(points: np.ndarray) -> np.ndarray:
    """The 4 × 4 sums of products of (1, z, y, x). Those of a union are the sum of its parts'."""
    terms = np.column_stack([np.ones(len(points)), points])
    return terms.T @ terms


def roundness(sums: np.ndarray, *, flat: bool) -> float:
    """An object's size over that of the ellipsoid with the same second moments: 1 at best."""
    # In plain numbers, since NumPy is slow over so few.
    (size, *firsts), *rows = sums.tolist()
    (zz, zy, zx), (_, yy, yx), (_, _, xx) = (
        [(product - row[0] * first / size) / size for product, first in zip(row[1:], firsts, strict=True)]
        for row in rows
    )
    zz, yy, xx = zz + 1 / 12, yy + 1 / 12, xx + 1 / 12
    if flat:
        return size / (4 * math.pi * math.sqrt(yy * xx - yx * yx))
    determinant = zz * (yy * xx - yx * yx) - zy * (zy * xx - yx * zx) + zx * (zy * yx - yy * zx)
    return size / (4 / 3 * math.pi * 5**1.5 * math.sqrt(determinant))


def merge_pieces(pieces: Pieces, smooth: np.ndarray, typical_size: float) -> np.ndarray:
    """The pieces' labels, with the likeliest pair joined until no likely pair is left."""
    graph = _Graph(pieces, smooth, typical_size)
    queue = [(-graph.odds(a, b), a, b) for a, others in graph.seams.items() for b in others if a < b]
    heapq.heapify(queue)
    owners = np.arange(len(pieces.backgrounds))
    while queue and queue[0][0] < 0:
        score, a, b = heapq.heappop(queue)
        if b not in graph.seams[a] or score != -graph.odds(a, b):
            continue  # One of the two has changed since.
        graph.join(a, b)
        owners[owners == b] = a
        for other in graph.seams[a]:
            pair = min(a, other), max(a, other)
            heapq.heappush(queue, (-graph.odds(*pair), *pair))
    return owners[pieces.labels]


class _Graph:
    """Sums over each piece, and over each seam its area and intensity."""

    def __init__(self, pieces: Pieces, smooth: np.ndarray, typical_size: float) -> None:
        labels, count = pieces.labels, len(pieces.backgrounds)
        self.flat, self.typical_size = len(labels) == 1, typical_size
        where = np.nonzero(labels)
        owners = labels[where]
        sizes = np.bincount(owners, minlength=count)
        points = np.split(np.column_stack(where)[np.argsort(owners)], np.cumsum(sizes)[:-1])
        self.moments = np.stack([moments(part) for part in points])
        self.intensity = np.bincount(owners, smooth[where], count)
        self.background = pieces.backgrounds * sizes
        self.seams: dict[int, dict[int, np.ndarray]] = defaultdict(dict)
        for (a, b), seam in zip(*_seams(labels, smooth), strict=True):
            self.seams[a][b] = self.seams[b][a] = seam

    def odds(self, a: int, b: int) -> float:
        area, seam_intensity = self.seams[a][b]
        parts = self.moments[[a, b]]
        sizes = parts[:, 0, 0]
        size = sizes.sum()
        apart = sum(part[0, 0] * roundness(part, flat=self.flat) for part in parts) / size
        gain = roundness(parts.sum(axis=0), flat=self.flat) - apart
        cross_section = 1.44 * sizes.min() ** 0.5 if self.flat else 1.8 * sizes.min() ** (2 / 3)
        background, mean = (sums[[a, b]].sum() / size for sums in (self.background, self.intensity))
        seam = (seam_intensity / area - background) / max(mean - background, 1e-6)
        return (
            ROUNDER * gain
            + WIDER * min(area / cross_section, 2)
            + BRIGHTER * min(seam, 1.2)
            + LARGER * math.log2(size / self.typical_size)
            + OFFSET
        )

    def join(self, a: int, b: int) -> None:
        for sums in (self.moments, self.intensity, self.background):
            sums[a] += sums[b]
        for other, seam in self.seams.pop(b).items():
            del self.seams[other][b]
            if other != a:
                self.seams[a][other] = self.seams[other][a] = self.seams[a].get(other, 0) + seam


def _seams(labels: np.ndarray, smooth: np.ndarray) -> tuple[list[list[int]], np.ndarray]:
    """The pairs of pieces that touch, and for each the count and summed intensity of its voxel faces."""
    pairs, values = [], []
    for axis in range(3):
        ids, image = np.moveaxis(labels, axis, 0), np.moveaxis(smooth, axis, 0)
        touch = (ids[1:] != ids[:-1]) & (ids[1:] > 0) & (ids[:-1] > 0)
        pairs.append(np.column_stack([ids[1:][touch], ids[:-1][touch]]))
        values.append((image[1:][touch] + image[:-1][touch]) / 2)
    distinct, which = np.unique(np.sort(np.concatenate(pairs), axis=1), axis=0, return_inverse=True)
    which = which.ravel()
    return distinct.tolist(), np.column_stack(
        [np.bincount(which), np.bincount(which, np.concatenate(values))]
    )

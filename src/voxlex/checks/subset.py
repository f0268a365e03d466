"""The few samples that the technical check reads again, so that its cost does not grow with the study."""

import math
from dataclasses import replace

import numpy as np

from voxlex.core.volume import Volume
from voxlex.measures.planes import planes_of

MEASURED = 24
MOST_VALUES = 2**20
MOST_PLANES = 32


def choose(labels: np.ndarray, groups: np.ndarray, pair: tuple[int, int], seed: int) -> np.ndarray:
    """`MEASURED` samples of each class of the pair, and as many of all others, from each group in turn."""
    rng, classes, chosen = np.random.default_rng(seed), labels.max() + 1, []
    places = rng.permutation(groups.max() + 1)[groups]
    for label in range(classes):
        members = rng.permutation(np.flatnonzero(labels == label))
        members = members[np.argsort(places[members], kind="stable")]
        turns = np.arange(len(members)) - np.searchsorted(places[members], places[members])
        quota = MEASURED if label in pair else max(2, MEASURED // (classes - 2))
        chosen.append(members[np.argsort(turns, kind="stable")[:quota]])
    return np.concatenate(chosen)


def capped(volume: Volume) -> Volume:
    """The sample, or of a large one a window around the middle of its mask."""
    if volume.data.size <= MOST_VALUES:
        return Volume(volume.data, volume.mask, volume.spacing)
    depth = min(volume.shape[0], MOST_PLANES)
    side = max(64, math.isqrt(MOST_VALUES // (depth * len(volume.data))))
    box, inside = [], volume.inside
    for length in (depth, side, side):
        held = np.flatnonzero(inside.reshape(len(inside), -1).any(axis=1))
        middle = held[len(held) // 2]
        start = max(0, min(middle - length // 2, len(inside) - length))
        box.append(slice(start, start + length))
        inside = inside[middle]
    mask = None if volume.mask is None else volume.mask[*box].copy()
    return Volume(volume.data[:, *box].copy(), mask, volume.spacing)


def is_cut_out(volume: Volume) -> bool:
    """Whether one value has replaced all that lay around the mask."""
    planes = planes_of(volume)
    around = planes.data[:, planes.near & ~planes.inside]
    return volume.mask is not None and bool((around == around[:, :1]).all())


def cut_out(volume: Volume, *, white: bool) -> Volume:
    """The sample on a plain background, which makes it comparable with those that were stored so."""
    background = volume.census.percentile(99 if white else 1).astype(np.float32).reshape(-1, 1, 1, 1)
    return replace(volume, data=np.where(volume.inside, volume.data, background))

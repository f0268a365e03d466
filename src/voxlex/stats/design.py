"""The replicates of a study, and the ways in which chance could have labelled them."""

import math
from collections import Counter
from collections.abc import Iterator
from itertools import permutations, product
from typing import Literal

import numpy as np

from voxlex.core.text import ALPHA

Kind = Literal["unpaired", "paired", "mixed"]


class Design:
    """A study reduced to units: a unit is all the samples of one class in one group.

    Under the null hypothesis the labels within a group may be shuffled, and groups that hold equally many
    classes may swap their labels. Groups that may swap form a block. With one class a group this permutes the
    groups' labels, and with two classes in every group it flips the signs of their differences.

    Parameters
    ----------
    labels, groups, strata
        (samples,) integers. Labels never move from one stratum, such as a plate, to another.

    Attributes
    ----------
    classes
        The labels that occur, sorted.
    labels, groups, sizes
        (units,) each unit's place in `classes`, its group from 0, and how many samples it holds.
    unit_of_sample
        (samples,) each sample's unit.
    blocks
        For each block, its units as an array (groups, classes a group).
    """

    def __init__(self, labels: np.ndarray, groups: np.ndarray, strata: np.ndarray | None = None) -> None:
        self.classes, labels = np.unique(labels, return_inverse=True)
        keys = np.column_stack([np.zeros_like(labels) if strata is None else strata, groups, labels])
        units, self.unit_of_sample, self.sizes = np.unique(
            keys, axis=0, return_inverse=True, return_counts=True
        )
        self.labels = units[:, 2]
        _, self.groups, widths = np.unique(units[:, :2], axis=0, return_inverse=True, return_counts=True)
        stratum, width = units[:, 0], widths[self.groups]
        self.blocks = [
            np.flatnonzero((stratum == one) & (width == wide)).reshape(-1, wide)
            for one, wide in np.unique(np.column_stack([stratum, width]), axis=0)
        ]

    @property
    def kind(self) -> Kind:
        widths = {block.shape[1] for block in self.blocks}
        return "unpaired" if widths == {1} else "paired" if widths == {len(self.classes)} else "mixed"

    @property
    def replicates(self) -> np.ndarray:
        """(classes,) how many groups hold each class."""
        return np.bincount(self.labels)

    def means(self, values: np.ndarray) -> np.ndarray:
        """Average values (samples, ...) by unit."""
        return means_by(values, self.unit_of_sample)

    def arrangements(self, limit: int, *, seed: int, batch: int) -> Iterator[np.ndarray]:
        """Yield labellings of the units as arrays (at most `batch`, units).

        These are all there are if that is at most `limit`, else the true one and `limit` random ones.
        """
        if self.is_enumerable(limit):
            choices = [list(_orderings(self.label_sets(block))) for block in self.blocks]
            listed = np.array([sum(choice, ()) for choice in product(*choices)])
            listed = listed[:, np.argsort(np.concatenate([block.ravel() for block in self.blocks]))]
            yield from np.split(listed, range(batch, len(listed), batch))
            return
        rng = np.random.default_rng(seed)
        yield self.labels[None]
        for start in range(0, limit, batch):
            drawn = np.empty((min(batch, limit - start), len(self.labels)), np.int64)
            for block in self.blocks:
                swaps = rng.permuted(np.tile(np.arange(len(block)), (len(drawn), 1)), axis=1)
                sets = self.labels[block][swaps]
                drawn[:, block] = sets if block.shape[1] == 1 else rng.permuted(sets, axis=2)
            yield drawn

    def is_enumerable(self, limit: int) -> bool:
        """Whether there are at most `limit` arrangements."""
        count = 1
        for block in self.blocks:
            left = len(block)
            count *= math.factorial(block.shape[1]) ** left
            for alike in self.label_sets(block).values():
                count *= math.comb(left, alike)
                left -= alike
        return count <= limit

    def is_renaming(self, arrangements: np.ndarray) -> np.ndarray:
        """Which arrangements part the units as the true one does, and so always tie with it."""
        _, first_unit = np.unique(self.labels, return_index=True)
        return (arrangements == arrangements[:, first_unit[self.labels]]).all(axis=1)

    def label_sets(self, block: np.ndarray) -> Counter[tuple[int, ...]]:
        """How many groups of a block hold each set of classes."""
        return Counter(map(tuple, self.labels[block].tolist()))


def means_by(values: np.ndarray, sets: np.ndarray) -> np.ndarray:
    """The mean of the rows in each set, numbered from 0. Many float32 vectors stay so, to save memory."""
    order, sizes = np.argsort(sets, kind="stable"), np.bincount(sets)
    starts = np.cumsum(sizes) - sizes
    means = values[order[starts]]
    means = np.ascontiguousarray(
        means, np.float64 if means.size <= 2**24 else np.result_type(means, np.float32)
    )
    for one in np.flatnonzero(sizes > 1):
        means[one] = values[order[starts[one] : starts[one] + sizes[one]]].mean(axis=0, dtype=np.float64)
    return means


def _orderings(sets: Counter[tuple[int, ...]]) -> Iterator[tuple[int, ...]]:
    """Every distinct way to lay the sets of labels end to end, each in any order."""
    partial: list[tuple[tuple[int, ...], Counter[tuple[int, ...]]]] = [((), sets)]
    while partial:
        laid, left = partial.pop()
        if len(left) == 1:
            [(labels, count)] = left.items()
            for rest in product(permutations(labels), repeat=count):
                yield laid + tuple(label for order in rest for label in order)
            continue
        for labels in left:
            others = left - Counter([labels])
            partial.extend((laid + order, others) for order in permutations(labels))


def replicates_to_confirm(classes: int, *, paired: bool) -> int:
    """The fewest groups a class with which a permutation test can reach `ALPHA`."""
    renamings = math.factorial(classes)
    replicates = 2
    while True:
        if paired:
            arrangements = renamings**replicates
        else:
            arrangements = math.factorial(classes * replicates) // math.factorial(replicates) ** classes
        if renamings / arrangements <= ALPHA:
            return replicates
        replicates += 1

"""Bags to vectors: the codebooks and weightings of all blocks, fitted on training samples only."""

import math
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property, partial
from typing import Any

import numpy as np

from voxlex.core.parts import State
from voxlex.core.plan import Plan
from voxlex.encoders.weighting import fit_weighting, weigh
from voxlex.features.sources import Bags
from voxlex.model.recipe import Block

Remember = Callable[[partial[State]], State]
"""Makes a fitting call, or recalls what the same call gave before."""
Spread = Callable[[Callable[[Any], Any], Sequence[Any]], Iterator[Any]]
"""Like the built-in `map`, perhaps on several threads."""

# Rows are drawn once for all folds, so a few more than one fold needs.
_SPARE_ROWS = 1.25
_ROWS_AT_ONCE = 256


def call(fitting: partial[State]) -> State:
    return fitting()


@dataclass(frozen=True, eq=False)
class FittedBlock:
    """A block with its codebook and weighting. `columns` are its place in the model's vector."""

    block: Block
    codebook: State
    weighting: State
    columns: slice

    @cached_property
    def words(self) -> np.ndarray:
        """The word that each of its columns belongs to, if the block is local."""
        return self.block.encoder.feature_words(self.codebook)

    def descriptors(self, bags: Bags) -> np.ndarray:
        return bags[self.block.source.key].descriptors

    def pool(self, bags: Bags) -> np.ndarray:
        return self.block.encoder.pool(self.codebook, self.descriptors(bags)).astype(np.float32)

    def weigh(self, pooled: np.ndarray, counts: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        gain, offset = weigh(self.block.encoder.weighting, self.weighting, pooled, counts)
        return gain * self.block.weight, offset

    def vectors(self, pooled: np.ndarray, counts: np.ndarray) -> np.ndarray:
        gain, offset = self.weigh(pooled, counts)
        return (gain * (pooled - offset)).astype(np.float32)


@dataclass(frozen=True, eq=False)
class Encoding:
    blocks: tuple[FittedBlock, ...]

    def pool(self, bags: Bags) -> tuple[np.ndarray, np.ndarray]:
        """A sample's pooled sums, all blocks joined, and the size of each block's bag."""
        # Stored bags are read again on each use.
        bags = {key: bags[key] for key in {fitted.block.source.key for fitted in self.blocks}}
        pooled = np.concatenate([block.pool(bags) for block in self.blocks])
        return pooled, np.array([len(block.descriptors(bags)) for block in self.blocks])

    def vectors(self, pooled: np.ndarray, counts: np.ndarray) -> np.ndarray:
        """Weigh pooled sums (n, features), given the bags' sizes (n, blocks)."""
        vectors = np.empty_like(pooled)
        for start in range(0, len(pooled), _ROWS_AT_ONCE):
            rows = slice(start, start + _ROWS_AT_ONCE)
            for place, block in enumerate(self.blocks):
                vectors[rows, block.columns] = block.vectors(pooled[rows, block.columns], counts[rows, place])
        return vectors

    def means(self, pooled: np.ndarray, counts: np.ndarray) -> np.ndarray:
        """Pooled sums per descriptor: unlike the vectors, they keep how far a sample lies from the rest."""
        widths = [block.columns.stop - block.columns.start for block in self.blocks]
        return pooled / np.repeat(np.maximum(counts, 1).astype(np.float32), widths, axis=1)

    def vector(self, bags: Bags) -> np.ndarray:
        pooled, counts = self.pool(bags)
        return self.vectors(pooled[None], counts[None])[0]

    def features(self, plan: Plan) -> dict[str, list[Any]]:
        """Each column's name, descriptor, channel if it has one, word or -1, and meaning."""
        rows = []
        for fitted in self.blocks:
            source, width = fitted.block.source, fitted.columns.stop - fitted.columns.start
            channel = "" if source.channel is None else plan.channels[source.channel]
            if fitted.block.mappable:
                own = zip(
                    fitted.words.tolist(), fitted.block.encoder.feature_meanings(fitted.codebook), strict=True
                )
            else:
                names = source.descriptor.column_names(plan) or ["a value of the whole sample"] * width
                own = zip([-1] * width, names, strict=True)
            rows += [(source.descriptor.name, channel, word, meaning) for word, meaning in own]
        columns = zip(
            ("descriptor", "channel", "word", "meaning"), map(list, zip(*rows, strict=True)), strict=True
        )
        return {"feature": self.feature_names(plan), **dict(columns)}

    def feature_names(self, plan: Plan) -> list[str]:
        """A unique name for each column, such as "jets_12"."""
        names = [block.block.name(plan).replace(" ", "_") for block in self.blocks]
        prefixes = [
            name if names.count(name) == 1 else f"{name}{place + 1}" for place, name in enumerate(names)
        ]
        return [
            f"{prefix}_{column}"
            for prefix, block in zip(prefixes, self.blocks, strict=True)
            for column in range(block.columns.stop - block.columns.start)
        ]


def draw_rows(blocks: Sequence[Block], bags: Sequence[Bags], seed: int) -> list[list[np.ndarray]]:
    """For each block, an equal share of each sample's descriptors, capped so that memory does not grow."""
    draws: list[list[np.ndarray]] = [[] for _ in blocks]
    for index, turn in enumerate(np.random.default_rng(seed).permutation(len(bags))):
        # A generator of its own, so that a held-out sample cannot sway what is drawn from the others.
        sample, random = bags[index], np.random.default_rng([seed, index])
        for block, drawn in zip(blocks, draws, strict=True):
            rows = sample[block.source.key].descriptors
            wanted = _SPARE_ROWS * block.encoder.training_rows
            quota = min(len(rows), math.ceil(wanted / len(bags))) if turn < wanted else 0
            drawn.append(rows[random.choice(len(rows), quota, replace=False)])
    return draws


def fit_encoding(
    blocks: Sequence[Block],
    plan: Plan,
    bags: Sequence[Bags],
    *,
    training: np.ndarray,
    draws: Sequence[Sequence[np.ndarray]],
    seed: int,
    remember: Remember = call,
    spread: Spread = map,
) -> tuple[Encoding, np.ndarray, np.ndarray]:
    """Fit on the samples whose indices are `training`. Also gives all samples' pooled sums and bag sizes."""
    codebooks = []
    for place, (block, drawn) in enumerate(zip(blocks, draws, strict=True)):
        rows = np.concatenate([drawn[index] for index in training])
        rows = rows[np.random.default_rng(seed).permutation(len(rows))[: block.encoder.training_rows]]
        # Blocks that are alike learn different words, so that together they form an ensemble.
        codebooks.append(remember(partial(block.encoder.learn, rows, plan, seed + place)))

    unweighted = [
        FittedBlock(block, codebook, {}, slice(0)) for block, codebook in zip(blocks, codebooks, strict=True)
    ]
    edges = np.cumsum([0] + [len(block.pool(bags[0])) for block in unweighted]).tolist()
    pooled = np.empty((len(bags), edges[-1]), np.float32)
    counts = np.empty((len(bags), len(blocks)), np.int64)
    for index, sums in enumerate(spread(Encoding(tuple(unweighted)).pool, bags)):
        pooled[index], counts[index] = sums

    fitted = []
    for place, (block, codebook) in enumerate(zip(blocks, codebooks, strict=True)):
        columns = slice(edges[place], edges[place + 1])
        weighting = fit_weighting(block.encoder.weighting, pooled[training, columns], counts[training, place])
        fitted.append(FittedBlock(block, codebook, weighting, columns))
    return Encoding(tuple(fitted)), pooled, counts

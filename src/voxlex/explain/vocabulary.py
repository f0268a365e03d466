"""The final model's words: their weights, their use by class, their match in the folds, and real patches."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd

from voxlex.explain.examples import evenly
from voxlex.explain.loading import load_sample
from voxlex.explain.words import SAME_WORD, counterpart, importance, word_contributions
from voxlex.features.describing import Described
from voxlex.imaging.pictures import Picture, patch
from voxlex.model.encoding import FittedBlock
from voxlex.model.model import Model
from voxlex.model.validation import Validation

SHOWN_WORDS = 6
PATCHES_A_WORD = 8
PROBE_SAMPLES = 60
PROBE_POINTS = 120
# A gallery shows more than the neighbourhood that a score is spread over, since descriptors see beyond it.
CONTEXT = 1.5
LEAST_REACH = 8


@dataclass(frozen=True, eq=False)
class Words:
    """`table` has a row a word, the most important first; `galleries` belong to its first rows."""

    table: pd.DataFrame
    galleries: Sequence[Sequence[Picture]]


def study_words(validation: Validation) -> Words:
    """Rank the words of a recipe that has maps."""
    blocks = dict(enumerate(validation.final.encoding.blocks))
    found = {place: _block_words(validation, place) for place in blocks if blocks[place].block.mappable}
    table = pd.concat({place: words for place, (words, _) in found.items()})
    table = table.sort_values("importance", ascending=False, kind="stable")
    table["importance"] /= table["importance"].sum() or 1
    shown = ((blocks[place], found[place][1][word]) for place, word in table.index[:SHOWN_WORDS])
    return Words(table.reset_index(drop=True), [word_gallery(validation.described, *each) for each in shown])


def _block_words(validation: Validation, place: int) -> tuple[pd.DataFrame, list[dict[int, int]]]:
    """One row a word of one block, and each word's most typical points."""
    model, labels = validation.final, validation.labels
    fitted, contributions = model.encoding.blocks[place], _contributions(model, place, validation.vectors)
    use, typical = word_usage(validation.described, fitted)
    squares = np.square(model.weights[fitted.columns]).mean(axis=1)
    table = {
        "block": fitted.block.name(model.plan),
        "word": np.arange(len(typical)),
        "importance": importance(contributions),
        "weight": np.sqrt(np.bincount(fitted.words, squares)),
        **_in_folds(validation, place, len(typical)),
    }
    for label, name in enumerate(model.classes):
        table[f"use_{name}"] = use[labels == label].mean(axis=0)
        table[f"evidence_{name}"] = contributions[labels == label, :, label].mean(axis=0)
    return pd.DataFrame(table), typical


def _contributions(model: Model, place: int, vectors: np.ndarray) -> np.ndarray:
    fitted = model.encoding.blocks[place]
    weights, centre = model.weights[fitted.columns], model.centre[fitted.columns].astype(np.float32)
    batches = np.array_split(vectors[:, fitted.columns], 1 + len(vectors) // 512)
    return np.concatenate([word_contributions(batch - centre, weights, fitted.words) for batch in batches])


def word_usage(described: Described, fitted: FittedBlock) -> tuple[np.ndarray, list[dict[int, int]]]:
    """(samples, words) shares of points, and each word's most typical points: by sample, a row of its bag."""
    count = fitted.words.max() + 1

    def match(index: int) -> np.ndarray:
        words, typicality = fitted.block.encoder.match(
            fitted.codebook, fitted.descriptors(described.bags[index])
        )
        order = np.argsort(-typicality, kind="stable")
        present, first, sizes = np.unique(words[order], return_index=True, return_counts=True)
        found = np.zeros((3, count))
        found[:, present] = sizes / max(len(words), 1), typicality[order[first]], order[first]
        return found

    use, typicality, rows = np.stack(list(described.map(match, task="Counting words")), axis=1)
    best = np.argsort(np.where(use > 0, -typicality, np.inf), axis=0, kind="stable")[:PATCHES_A_WORD]
    return use, [{at: int(rows[at, word]) for at in best[:, word] if use[at, word]} for word in range(count)]


def _in_folds(validation: Validation, place: int, count: int) -> dict[str, np.ndarray]:
    """For each word: how many folds have the same word, and how many rank it in their top quarter."""
    fitted, bags = validation.final.encoding.blocks[place], validation.described.bags
    chosen = (fitted.descriptors(bags[index]) for index in evenly(len(bags), PROBE_SAMPLES))
    probe = np.concatenate([rows[evenly(len(rows), PROBE_POINTS)] for rows in chosen])
    own, _ = fitted.block.encoder.match(fitted.codebook, probe)
    overlaps, leading = [], []
    for fold, vectors in zip(validation.models, validation.held_out_vectors, strict=True):
        theirs, _ = fitted.block.encoder.match(fold.encoding.blocks[place].codebook, probe)
        words, overlap = zip(*(counterpart(own == word, theirs) for word in range(count)), strict=True)
        sway = importance(_contributions(fold, place, vectors))
        overlaps.append(overlap)
        leading.append(sway[list(words)] >= np.quantile(sway, 0.75))
    same = np.array(overlaps) >= SAME_WORD
    return {
        "fold_overlap": np.mean(overlaps, axis=0),
        "folds_matching": same.sum(axis=0),
        "folds_important": (same & leading).sum(axis=0),
    }


def word_gallery(described: Described, fitted: FittedBlock, rows: dict[int, int]) -> list[Picture]:
    """Patches around points, given for each sample as a row of its bag."""
    key, plan = fitted.block.source.key, described.plan

    def picture(index: int) -> Picture:
        bag = described.bags[index][key]
        centre, radius = bag.centres[rows[index]], bag.radii[rows[index]]
        volume = load_sample(described, index, centre).volume
        # Only the planes near the point, or whatever lies above and below it would hide it.
        lateral = max(CONTEXT * radius, LEAST_REACH)
        reach = np.rint(np.multiply([radius / 3, lateral, lateral], bag.aspect)).astype(int)
        middle = np.clip(np.rint(centre).astype(int) - volume.origin, 0, np.subtract(volume.shape, 1))
        z, y, x = map(slice, np.maximum(middle - reach, 0), middle + reach + 1)
        caption = str(described.samples[index].label)
        return patch(volume, (z, y, x), rgb=plan.rgb, unit=plan.unit, caption=caption)

    return list(described.map(picture, rows))

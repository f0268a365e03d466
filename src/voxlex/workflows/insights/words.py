"""The final model's words: their weights, their use by class, their match in the folds, and real patches."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from voxlex.explain.words import SAME_WORD, counterpart, importance, word_contributions
from voxlex.imaging.pictures import patch
from voxlex.model.model import Model
from voxlex.report.elements import Picture
from voxlex.report.run.words import Words
from voxlex.workflows.describing import Described
from voxlex.workflows.insights.looks import evenly, for_samples, look_at
from voxlex.workflows.runtime.job import Job
from voxlex.workflows.validation import Validation

SHOWN_WORDS = 6
PATCHES_A_WORD = 8
PROBE_SAMPLES = 60
PROBE_POINTS = 120
# A gallery shows more than the neighbourhood that a score is spread over, since descriptors see beyond it.
CONTEXT = 1.5
LEAST_REACH = 8


def study_words(job: Job, validation: Validation) -> Words:
    """Rank the words of a recipe that has maps, and write tables/words.csv."""
    model, vectors = validation.final, validation.vectors
    assert model is not None and vectors is not None
    places = [place for place, fitted in enumerate(model.encoding.blocks) if fitted.block.mappable]
    tables, typical = zip(
        *(_block_words(job, validation, model, vectors, place) for place in places), strict=True
    )
    table = pd.concat(tables, keys=range(len(places))).sort_values(
        "importance", ascending=False, kind="stable"
    )
    table["importance"] /= table["importance"].sum() or 1
    shown = [(places[block], typical[block][word]) for block, word in table.index[:SHOWN_WORDS]]
    table = table.reset_index(drop=True)
    job.write_table("tables/words.csv", table)
    galleries = [word_gallery(job, validation.described, model, place, points) for place, points in shown]
    return Words(model.classes, len(validation.models), table, galleries)


def _block_words(
    job: Job, validation: Validation, model: Model, vectors: np.ndarray, place: int
) -> tuple[pd.DataFrame, list[list[tuple[int, int]]]]:
    """One row a word of one block, and each word's most typical points as (sample, row of its bag)."""
    fitted, labels = model.encoding.blocks[place], validation.design.labels
    contributions = _contributions(model, place, vectors)
    count = contributions.shape[1]
    use, typical = word_usage(job, validation.described, model, place, count)
    squares = np.square(model.weights[fitted.columns]).mean(axis=1)
    table = {
        "block": fitted.block.name(model.plan),
        "word": np.arange(count),
        "importance": importance(contributions),
        "weight": np.sqrt(np.bincount(fitted.block.encoder.feature_words(fitted.codebook), squares)),
        **_in_folds(validation, model, place, count),
    }
    for label, name in enumerate(model.classes):
        table[f"use_{name}"] = use[labels == label].mean(axis=0)
        table[f"evidence_{name}"] = contributions[labels == label, :, label].mean(axis=0)
    return pd.DataFrame(table), typical


def _contributions(model: Model, place: int, vectors: np.ndarray) -> np.ndarray:
    fitted = model.encoding.blocks[place]
    words = fitted.block.encoder.feature_words(fitted.codebook)
    weights, centre = model.weights[fitted.columns], model.centre[fitted.columns].astype(np.float32)
    batches = np.array_split(vectors[:, fitted.columns], 1 + len(vectors) // 512)
    return np.concatenate([word_contributions(batch - centre, weights, words) for batch in batches])


def word_usage(
    job: Job, described: Described, model: Model, place: int, count: int
) -> tuple[np.ndarray, list[list[tuple[int, int]]]]:
    """(samples, words) shares of points, and each word's most typical points, one a sample."""
    fitted = model.encoding.blocks[place]

    def match(index: int) -> np.ndarray:
        words, typicality = fitted.block.encoder.match(
            fitted.codebook, fitted.descriptors(described.bags[index])
        )
        order = np.argsort(-typicality, kind="stable")
        present, first, sizes = np.unique(words[order], return_index=True, return_counts=True)
        found = np.zeros((3, count))
        found[:, present] = sizes / max(len(words), 1), typicality[order[first]], order[first]
        return found

    matches = job.workers.map(match, range(len(described.samples)), "Counting words")
    use, typicality, rows = np.stack(list(matches), axis=1)
    best = np.argsort(np.where(use > 0, -typicality, np.inf), axis=0, kind="stable")[:PATCHES_A_WORD]
    return use, [
        [(int(index), int(rows[index, word])) for index in best[:, word] if use[index, word]]
        for word in range(count)
    ]


def _in_folds(validation: Validation, model: Model, place: int, count: int) -> dict[str, np.ndarray]:
    """For each word: how many folds have the same word, and how many rank it in their top quarter."""
    fitted, bags = model.encoding.blocks[place], validation.described.bags
    chosen = (fitted.descriptors(bags[index]) for index in evenly(len(bags), PROBE_SAMPLES))
    probe = np.concatenate([rows[evenly(len(rows), PROBE_POINTS)] for rows in chosen])
    own, _ = fitted.block.encoder.match(fitted.codebook, probe)
    overlaps, leading = [], []
    for fold, (_, held) in zip(validation.models, validation.design.splits(), strict=True):
        theirs, _ = fitted.block.encoder.match(fold.encoding.blocks[place].codebook, probe)
        words, overlap = zip(*(counterpart(own == word, theirs) for word in range(count)), strict=True)
        vectors = np.stack([validation.held_out_vectors[index] for index in held])
        sway = importance(_contributions(fold, place, vectors))
        overlaps.append(overlap)
        leading.append(sway[list(words)] >= np.quantile(sway, 0.75))
    same = np.array(overlaps) >= SAME_WORD
    return {
        "fold_overlap": np.mean(overlaps, axis=0),
        "folds_matching": same.sum(axis=0),
        "folds_important": (same & leading).sum(axis=0),
    }


def word_gallery(
    job: Job, described: Described, model: Model, place: int, points: Sequence[tuple[int, int]]
) -> list[Picture]:
    """Patches around points, given as (sample, row of its bag) in the block at `place`."""
    key, plan, rows = model.encoding.blocks[place].block.source.key, described.plan, dict(points)

    def picture(index: int) -> Picture:
        bag = described.bags[index][key]
        centre, radius = bag.centres[rows[index]], bag.radii[rows[index]]
        volume = look_at(described, index, centre).volume
        # Only the planes near the point, or whatever lies above and below it would hide it.
        lateral = max(CONTEXT * radius, LEAST_REACH)
        reach = np.rint(np.multiply([radius / 3, lateral, lateral], bag.aspect)).astype(int)
        middle = np.clip(np.rint(centre).astype(int) - volume.origin, 0, np.subtract(volume.shape, 1))
        z, y, x = map(slice, np.maximum(middle - reach, 0), middle + reach + 1)
        caption = str(described.samples[index].label)
        return patch(volume, (z, y, x), rgb=plan.rgb, unit=plan.unit, caption=caption)

    return list(for_samples(job, described, picture, indices=list(rows)))

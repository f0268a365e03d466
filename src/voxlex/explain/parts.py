"""A look inside fitted parts: where a network attends, what it fills in, and how many words were chosen."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from voxlex.explain.blocks import feature_sets
from voxlex.explain.examples import typical_samples
from voxlex.model.validation import Validation

ATTENTION_EXAMPLES = 5
RECONSTRUCTIONS = 4


@dataclass(frozen=True, eq=False)
class Attention:
    """Every sample's weights as a table, a few square maps by title, and the features in each segment."""

    table: pd.DataFrame
    maps: dict[str, np.ndarray]
    contents: dict[str, list[str]]


def find_attention(validation: Validation) -> Attention | None:
    """`None` unless the classifier attends to segments of its input."""
    if (attend := getattr(validation.final.recipe.classifier, "attention", None)) is None:
        return None
    folds = zip(validation.models, validation.held_out_vectors, strict=True)
    weights, (width, *_) = zip(*(attend(model.state, vectors) for model, vectors in folds), strict=True)
    attention = np.concatenate(weights)[np.argsort(np.argsort(validation.folds, kind="stable"))]
    segments = [f"{start}–{start + width - 1}" for start in width * np.arange(attention.shape[1])]
    sets = feature_sets(validation.models[-1])
    contents = {
        segment: [name for name, columns in sets.items() if place in columns // width]
        for place, segment in enumerate(segments)
    }
    rows = pd.MultiIndex.from_product(
        [validation.described.identities["id"], segments], names=["id", "segment"]
    )
    table = pd.DataFrame(attention.reshape(len(rows), -1), rows, [f"to_{segment}" for segment in segments])
    examples = {
        _title(validation, at): attention[at] for at in typical_samples(validation, ATTENTION_EXAMPLES)
    }
    return Attention(table.reset_index(), {"Mean of all": attention.mean(axis=0), **examples}, contents)


def find_reconstructions(validation: Validation) -> dict[str, np.ndarray]:
    """By title, what an encoder that learns by filling in hidden pixels makes of held-out samples."""
    return {
        _title(validation, index): fill(
            fitted.codebook, fitted.descriptors(validation.described.bags[index]), index
        )[0]
        for index in typical_samples(validation, RECONSTRUCTIONS)
        for fitted in validation.model_of(index).encoding.blocks
        if (fill := getattr(fitted.block.encoder, "reconstruct", None))
    }


def find_elbows(validation: Validation) -> pd.DataFrame | None:
    """For each block that chose its number of words: each number's error, and how many folds chose it."""
    rows = []
    for place, fitted in enumerate(validation.final.encoding.blocks):
        codebook = fitted.codebook
        if "elbow_words" not in codebook:
            continue
        name = f"{place + 1}. {fitted.block.name(validation.described.plan)}"
        choices = [len(model.encoding.blocks[place].codebook["centres"]) for model in validation.models]
        rows += [
            (name, words, error, words == len(codebook["centres"]), choices.count(words))
            for words, error in zip(codebook["elbow_words"], codebook["elbow_sse"], strict=True)
        ]
    return pd.DataFrame(rows, columns=["block", "words", "sse", "chosen", "folds"]) if rows else None


def _title(validation: Validation, index: int) -> str:
    sample = validation.described.samples[index]
    return f"{sample.label}\n{sample.id}"

"""A look inside the networks of a recipe: where they attend, and what they fill in."""

from typing import Protocol, runtime_checkable

import numpy as np
import pandas as pd

from voxlex.core.parts import State
from voxlex.report import networks as show
from voxlex.report.elements import Element, Section
from voxlex.report.page import guarded_section
from voxlex.workflows.insights.blocks import feature_sets
from voxlex.workflows.runtime.job import Job
from voxlex.workflows.validation import Validation

ATTENTION_EXAMPLES = 5
RECONSTRUCTIONS = 4


@runtime_checkable
class Attending(Protocol):
    """A classifier with attention over segments of its input."""

    def attention(self, state: State, vectors: np.ndarray) -> tuple[np.ndarray, int]: ...


@runtime_checkable
class Reconstructing(Protocol):
    """An encoder that learns by filling in hidden pixels."""

    def reconstruct(self, codebook: State, descriptors: np.ndarray, seed: int) -> np.ndarray: ...


def network_sections(job: Job, validation: Validation) -> list[Section]:
    """The report's sections, if the recipe has such networks. Also writes their tables."""
    recipe, sections = validation.recipe, []
    if isinstance(classifier := recipe.classifier, Attending):
        sections.append(guarded_section("Attention", lambda: _attention(job, validation, classifier)))
    if any(isinstance(block.encoder, Reconstructing) for block in recipe.blocks):
        sections.append(guarded_section("Autoencoder", lambda: _reconstructions(validation)))
    return sections


def _attention(job: Job, validation: Validation, classifier: Attending) -> list[Element]:
    design, samples = validation.design, validation.described.samples
    by_sample: dict[int, np.ndarray] = {}
    for model, (_, held) in zip(validation.models, design.splits(), strict=True):
        weights, width = classifier.attention(
            model.state, np.stack([validation.held_out_vectors[i] for i in held])
        )
        by_sample.update(zip(held, weights, strict=True))
    attention = np.stack([by_sample[index] for index in range(len(samples))])
    segments = [f"{start}–{start + width - 1}" for start in width * np.arange(attention.shape[1])]
    sets = feature_sets(model)
    contents = {
        segment: [name for name, columns in sets.items() if place in columns // width]
        for place, segment in enumerate(segments)
    }
    rows = pd.MultiIndex.from_product([[sample.id for sample in samples], segments], names=["id", "segment"])
    table = pd.DataFrame(attention.reshape(len(rows), -1), rows, [f"to_{segment}" for segment in segments])
    job.write_table("tables/attention.csv", table.reset_index())
    examples = {_title(validation, i): attention[i] for i in _examples(validation, ATTENTION_EXAMPLES)}
    return show.attention_maps({"Mean of all": attention.mean(axis=0), **examples}, contents)


def _reconstructions(validation: Validation) -> list[Element]:
    triples = {}
    for index in _examples(validation, RECONSTRUCTIONS):
        for fitted in validation.model_of(index).encoding.blocks:
            if isinstance(encoder := fitted.block.encoder, Reconstructing):
                rows = fitted.descriptors(validation.described.bags[index])
                triples[_title(validation, index)] = encoder.reconstruct(fitted.codebook, rows, index)[0]
    return [show.reconstructions(triples)]


def _examples(validation: Validation, count: int) -> list[int]:
    """Random samples, taking the classes in turn."""
    labels = validation.design.labels
    order = np.random.default_rng(validation.recipe.seed).permutation(len(labels))
    turns = pd.Series(labels[order]).groupby(labels[order]).cumcount().to_numpy()
    return order[np.lexsort((labels[order], turns))][:count].tolist()


def _title(validation: Validation, index: int) -> str:
    sample = validation.described.samples[index]
    return f"{sample.label}\n{sample.id}"

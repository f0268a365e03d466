"""The samples that the report shows with their maps: typical ones, and the most confident mistakes."""

import numpy as np
import pandas as pd

from voxlex.imaging.pictures import stack
from voxlex.report.elements import Picture, Stack
from voxlex.report.run.examples import call_captions
from voxlex.report.style import shorten
from voxlex.workflows.insights.looks import PICTURE_SIDE, evenly, for_samples, look_at
from voxlex.workflows.insights.measuring import strength_of
from voxlex.workflows.runtime.job import Job
from voxlex.workflows.validation import Validation

EXAMPLES_A_CLASS = 3
MOST_CLASSES = 24
MOST_STACKS = 12
SHOWN_MISTAKES = 6


def example_pictures(job: Job, validation: Validation) -> dict[str, list[Picture]]:
    """By class, a few samples from the most to the least confident, each plain and under its map."""
    classes = validation.design.classes[:MOST_CLASSES]
    return {
        name: _pairs(job, validation, _spread(validation, label, EXAMPLES_A_CLASS))
        for label, name in enumerate(classes)
    }


def example_stacks(job: Job, validation: Validation) -> list[Stack]:
    described, classes, plan = validation.described, validation.design.classes, validation.described.plan

    def build(index: int) -> Stack:
        look, evidence, sample = (
            look_at(described, index),
            validation.evidence(index),
            described.samples[index],
        )
        shown = shorten(classes[evidence.shown])
        legend = f"for {shorten(classes[0])}" if len(classes) == 2 else f"against {shown}", f"for {shown}"
        name = f"{sample.label}: {sample.id}"
        return stack(
            look.volume, look.paint(evidence), name=name, legend=legend, rgb=plan.rgb, unit=plan.unit
        )

    return list(for_samples(job, described, build, indices=_typical(validation)))


def blob_pictures(job: Job, validation: Validation, threshold: float) -> list[Picture]:
    described = validation.described

    def picture(index: int) -> Picture:
        look, caption = look_at(described, index), str(described.samples[index].label)
        blobs = strength_of(validation, index, look) > threshold
        return look.picture(regions=blobs, size=PICTURE_SIDE, caption=caption)

    return list(for_samples(job, described, picture, indices=_typical(validation)))


def confident_mistakes(job: Job, validation: Validation) -> tuple[pd.DataFrame, list[Picture]]:
    """All misclassified samples, the most confident first, with pictures of the first few."""
    design, samples = validation.design, validation.described.samples
    predicted, confidence = validation.probabilities.argmax(axis=1), validation.probabilities.max(axis=1)
    wrong = [
        int(index)
        for index in np.argsort(-confidence, kind="stable")
        if predicted[index] != design.labels[index]
    ]
    rows = [
        (
            samples[index].id,
            samples[index].label,
            samples[index].group,
            design.classes[predicted[index]],
            confidence[index],
        )
        for index in wrong
    ]
    table = pd.DataFrame(rows, columns=["id", "label", "group", "predicted", "probability"])
    job.write_table("tables/mistakes.csv", table)
    return table, _pairs(job, validation, wrong[:SHOWN_MISTAKES])


def _typical(validation: Validation) -> list[int]:
    """At most a dozen samples, equally many of each class."""
    labels = range(min(len(validation.design.classes), MOST_STACKS))
    each = min(EXAMPLES_A_CLASS, MOST_STACKS // len(labels))
    return [index for label in labels for index in _spread(validation, label, each)]


def _spread(validation: Validation, label: int, count: int) -> list[int]:
    """Samples of a class at even steps through its ranking by confidence, so that none is cherry-picked."""
    members = np.flatnonzero(validation.design.labels == label)
    ranked = members[np.argsort(-validation.probabilities[members, label], kind="stable")]
    return ranked[evenly(len(ranked), count)].tolist()


def _pairs(job: Job, validation: Validation, indices: list[int]) -> list[Picture]:
    described, classes, has_maps = validation.described, validation.design.classes, validation.recipe.has_maps

    def pictures(index: int) -> list[Picture]:
        captions = call_captions(described.samples[index], classes, validation.probabilities[index])
        return look_at(described, index).with_map(validation.evidence(index) if has_maps else None, captions)

    return [picture for pair in for_samples(job, described, pictures, indices=indices) for picture in pair]

"""Samples with their maps, and the samples that went wrong."""

import pandas as pd

from voxlex.assays.classification import Classification
from voxlex.assays.experiment import Experiment
from voxlex.imaging.pictures import channel_key
from voxlex.report.elements import Element, Gallery, Note, Table, Text, Viewer
from voxlex.report.style import PICTURE_WIDTH, map_key


def map_elements(run: Classification) -> list[Element]:
    """The viewer, if the recipe has maps, and a gallery by class."""
    stacks, examples, classes, plan = run.stacks, run.galleries, run.study.classes, run.described.plan
    choice = (
        "The samples below are taken at even steps through each class, from more to less confident"
        + ", as maximum projections" * plan.volumetric
        + ", with the mask outlined" * plan.masked
        + f". {channel_key(plan.channels, plan.rgb)}"
    )
    if len(examples) < len(classes):
        choice += f" The first {len(examples)} classes are shown."
    galleries: list[Element] = [
        Text(choice),
        *(Gallery(pictures, name, PICTURE_WIDTH) for name, pictures in examples.items()),
    ]
    if not stacks:
        absent = (
            "This recipe has no maps, and so no blobs, textures or ranked words. They need a local "
            "descriptor and a linear classifier, as in the default recipe."
        )
        return [Note(absent), *galleries]
    colours = map_key(classes)
    caption = (
        "Brightness and colour are scaled sample by sample."
        + plan.masked * " What lies outside the mask is dimmed."
    )
    if plan.volumetric:
        caption = f"Click or drag in a slice to move the other two. {caption}"
    return [
        Text(
            f"A map shares out the decision of a model that had not seen the sample's {run.study.unit}. "
            f"{colours}"
        ),
        Viewer(stacks, caption),
        *galleries,
    ]


def mistake_elements(run: Classification) -> list[Element]:
    mistakes, pictures, total = run.mistakes, run.mistake_pictures, len(run.predictions)
    if mistakes.empty:
        return [Text("No sample was misclassified.")]
    return [
        Text(
            f"{len(mistakes):,} of {total:,} samples {'was' if len(mistakes) == 1 else 'were'} "
            "misclassified. The most confident mistakes deserve a look: they often show a wrong label, a "
            "poor mask or an unusual cell."
        ),
        Gallery(pictures, width=PICTURE_WIDTH),
        Table(mistakes.rename(columns=str.capitalize).rename(columns={"Id": "Sample"}), rows=10),
    ]


def sample_elements(assay: Experiment) -> list[Element]:
    """What was analysed, skipped and flagged."""
    study, flags = assay.study, assay.described.flags
    elements: list[Element] = [
        Text(
            f"{len(study.samples):,} samples in {study.groups_in_words} were analysed, and "
            f"{len(study.skipped) or 'none'} skipped. The groups come from {study.grouping}."
        )
    ]
    if study.skipped:
        skipped = pd.DataFrame(
            [(entry.id, entry.reason) for entry in study.skipped], columns=["Skipped", "Reason"]
        )
        elements.append(Table(skipped, "summary.json lists them all.", 200))
    if flags:
        flagged = pd.DataFrame(
            [(name, "; ".join(texts)) for name, texts in flags.items()], columns=["Flagged", "Why"]
        )
        elements.append(Table(flagged, "These were analysed. predictions.csv has every flag.", 20))
    return elements

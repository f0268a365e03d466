"""The report of a saved model on new images."""

from collections.abc import Mapping, Sequence

import pandas as pd

from voxlex.core.plan import Plan
from voxlex.core.sample import Study
from voxlex.imaging.pictures import channel_key
from voxlex.report.elements import (
    Bullets,
    Element,
    Gallery,
    Headline,
    Numbers,
    Picture,
    Section,
    Table,
    Text,
)
from voxlex.report.run.examples import PICTURE_WIDTH, map_key


def prediction_sections(
    predictions: pd.DataFrame, classes: Sequence[str], study: Study, *, examples: Section
) -> list[Section]:
    counts = predictions["predicted"].value_counts()
    unfamiliar = predictions[predictions["unfamiliar"]]
    shown = ["id", "predicted", *(f"p_{name}" for name in classes), "novelty"]
    doubt = (
        f"{len(unfamiliar):,} of them {'are' if len(unfamiliar) > 1 else 'is'} unlike anything that the "
        "model was trained on, so do not trust those probabilities. Check their channel, mask, focus and "
        "voxel size; another microscope or stain can also be the cause."
    )
    headline = f"{len(predictions):,} sample{'s were' if len(predictions) > 1 else ' was'} classified."
    overview: list[Element] = [
        Headline(headline, [doubt], "doubtful") if len(unfamiliar) else Headline(headline),
        Numbers([(f"{counts.get(name, 0):,}", name, "predicted") for name in classes]),
    ]
    labelled = predictions[predictions["label"] != ""]
    if len(labelled):
        agreement = pd.crosstab(labelled["label"], labelled["predicted"]).reindex(
            columns=classes, fill_value=0
        )
        table = agreement.reset_index(names="given label", allow_duplicates=True)
        overview.append(Table(table, "How many samples of each given label went to each class."))
    strangest = Table(
        unfamiliar[shown].sort_values("novelty", ascending=False), "A novelty above 1 is unfamiliar.", 10
    )
    return [
        Section("Result", overview),
        examples,
        Section("Unfamiliar samples", [strangest] if len(unfamiliar) else []),
        Section("Samples", [Table(predictions[shown], "predictions.csv has every row and its map.")]),
        Section("Notes", [Bullets(study.remarks)] if study.remarks else []),
    ]


def example_elements(
    galleries: Mapping[str, Sequence[Picture]], classes: Sequence[str], plan: Plan, *, mapped: bool
) -> list[Element]:
    sentences = [
        f"Samples of each class from more to less confident{', as maximum projections' * plan.volumetric}.",
        f"Each is followed by its map. {map_key(classes)}" * mapped,
        channel_key(plan.channels, plan.rgb),
    ]
    return [
        Text(" ".join(filter(None, sentences))),
        *(Gallery(pictures, title, PICTURE_WIDTH) for title, pictures in galleries.items()),
    ]

"""The report of a saved model on new images."""

from collections.abc import Sequence

import pandas as pd

from voxlex.assays.prediction import Prediction
from voxlex.imaging.pictures import channel_key
from voxlex.report.elements import Bullets, Element, Gallery, Headline, Note, Numbers, Page, Table, Text
from voxlex.report.style import PICTURE_WIDTH, map_key


def prediction_page(assay: Prediction) -> Page:
    predictions, classes, study = assay.predictions, assay.model.classes, assay.study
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
        *map(Note, filter(None, [assay.training_note])),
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
    sections: dict[str, Sequence[Element]] = {
        "Result": overview,
        "Examples": _examples(assay),
        "Unfamiliar samples": [strangest] if len(unfamiliar) else [],
        "Samples": [Table(predictions[shown], "predictions.csv has every row and its map.")],
        "Notes": [Bullets(study.remarks)] if study.remarks else [],
    }
    return Page("Predictions", sections, f"recipe {assay.recipe.name}")


def _examples(assay: Prediction) -> list[Element]:
    classes, plan, mapped = assay.model.classes, assay.model.plan, assay.recipe.has_maps
    sentences = [
        f"Samples of each class from more to less confident{', as maximum projections' * plan.volumetric}.",
        f"Each is followed by its map. {map_key(classes)}" * mapped,
        channel_key(plan.channels, plan.rgb),
    ]
    return [
        Text(" ".join(filter(None, sentences))),
        *(Gallery(pictures, title, PICTURE_WIDTH) for title, pictures in assay.galleries.items()),
    ]

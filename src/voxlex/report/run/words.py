"""What the words that matter most look like."""

import numpy as np
import pandas as pd

from voxlex.assays.classification import Classification
from voxlex.core.text import shorten
from voxlex.report import plots
from voxlex.report.elements import Axes, Element, Figure, Gallery, Table, Text
from voxlex.report.style import GREY, colours


def word_elements(run: Classification) -> list[Element]:
    if (words := run.words) is None:
        return []
    top, classes = words.table.head(len(words.galleries)), run.study.classes
    blocks = top["block"] + " " if words.table["block"].nunique() > 1 else "Word "
    names = (blocks + top["word"].astype(str)).tolist()
    use, evidence = (top[[f"{kind}_{name}" for name in classes]].to_numpy() for kind in ("use", "evidence"))

    def draw(whole: Axes) -> None:
        panels = {
            "Use (% of a sample's points)": 100 * use,
            "Evidence for the true class (log-odds)": evidence,
        }
        hues = [colours(len(classes))] * 2
        if len(classes) == 2:  # Evidence is measured from midway, so both classes have the same.
            hues[1] = [GREY]
        for axes, (title, values), own in zip(
            plots.panels(whole, 1, 2, sharey=True)[0], panels.items(), hues, strict=True
        ):
            height = 0.8 / len(own)
            for place, colour in enumerate(own):
                axes.barh(
                    np.arange(len(top)) - 0.4 + (place + 0.5) * height, values[:, place], height, color=colour
                )
            axes.axvline(0, color=GREY, linewidth=0.7)
            axes.set_yticks(range(len(top)), [shorten(name) for name in names])
            axes.set(xlabel=title, ylim=(len(top) - 0.5, -0.5))
        plots.class_legend(whole, classes)

    out_of_folds = f"{{}} of {run.assessment.folds}".format
    summary = {
        "Word": names,
        "Importance": top["importance"].map("{:.1%}".format),
        "Weight": top["weight"],
        "Used most by": [classes[place] for place in use.argmax(axis=1)],
        "Folds with a matching word": top["folds_matching"].map(out_of_folds),
        "Folds where it also matters": top["folds_important"].map(out_of_folds),
    }
    titles = (
        f"{name}: {share:.1%} of the points in '{classes[most]}', {least_share:.1%} in '{classes[least]}'"
        for name, share, most, least_share, least in zip(
            names, use.max(axis=1), use.argmax(axis=1), use.min(axis=1), use.argmin(axis=1), strict=True
        )
    )
    return [
        Text(
            f"A word is a kind of small neighbourhood that recurs in the images. These {len(top)} of the "
            f"{len(words.table)} words move the final model's decisions most. Each row shows a word's most "
            "typical places, from different samples, with the word at the centre and the sample's class "
            "below."
        ),
        *(Gallery(pictures, title, 112) for pictures, title in zip(words.galleries, titles, strict=True)),
        Figure(
            "words",
            draw,
            "Means over each class's samples, from the model fitted on all of them. A point counts for its "
            "main word. A word can matter through how often it occurs or, with Fisher pooling, through how "
            "it varies.",
            (9.4, 0.9 + len(top) * min(1.0, 0.25 + 0.06 * len(classes))),
        ),
        Table(
            pd.DataFrame(summary),
            "Importance is the word's share of how far all words move decisions, and weight is the length "
            "of its classifier weights. Each fold learns its own words: one matches if the two share at "
            "least half of their points (Dice), and matters if it is in that fold's top quarter. Trust the "
            "words that the folds agree on.",
        ),
    ]

"""The check of intensity scalings in a report."""

from typing import TYPE_CHECKING

import pandas as pd

from voxlex.report import plots
from voxlex.report.elements import Element, Figure, Note, Text
from voxlex.report.scorecards import roc_figure, titled_table
from voxlex.report.style import colours, shorten
from voxlex.stats.comparison import Comparison

if TYPE_CHECKING:
    import matplotlib.figure


def scaling_elements(
    comparison: Comparison, table: pd.DataFrame, histograms: pd.DataFrame, *, own: str
) -> list[Element]:
    """`table` has a row for each scaling, and `own` is the recipe's setting."""
    classes = comparison.entries[0].assessment.classes
    scalings, channels = (histograms[column].unique().tolist() for column in ("scaling", "channel"))

    def draw_histograms(figure: "matplotlib.figure.Figure") -> None:
        panels = figure.subplots(len(channels), len(scalings), squeeze=False)
        shades = dict(zip(classes, colours(len(classes)), strict=True))
        for (scaling, channel, label), bins in histograms.groupby(["scaling", "channel", "label"]):
            axes = panels[channels.index(channel), scalings.index(scaling)]
            axes.plot((bins["low"] + bins["high"]) / 2, bins["share"], color=shades[label], linewidth=1.2)
            axes.set_title(scaling if len(channels) == 1 else f"{scaling}, {shorten(channel, 16)}")
        figure.supxlabel("Scaled intensity", fontsize="medium")
        figure.supylabel("Share of voxels", fontsize="medium")
        plots.class_legend(panels[0, 0], classes)

    return [
        _reading(comparison, table, own),
        titled_table(table, "All scalings have the same folds. Only 'none' keeps each sample's brightness."),
        Figure(
            "scaling_histograms",
            draw_histograms,
            "Intensities inside the masks after each scaling, for up to a dozen samples of each class.",
            (9.6, 0.6 + 1.7 * len(channels)),
        ),
        roc_figure("scaling_roc", comparison.roc, classes),
    ]


def _reading(comparison: Comparison, table: pd.DataFrame, own: str) -> Element:
    accuracies = table["balanced_accuracy"]
    span = (
        f"The recipe's setting is '{own}'. Under the {len(table)} scalings, balanced accuracy ranges from "
        f"{accuracies.min():.2f} to {accuracies.max():.2f}."
    )
    if table["verdict"].nunique() > 1:
        return Note(f"{span} The verdict depends on the scaling, so report it with that caveat.")
    best, behind = comparison.entries[0].name, comparison.rivals(behind=True)
    scores = f"'{best}' is ahead of {behind}" if behind else f"the lead of '{best}' is within chance"
    return Text(f"{span} The verdict is the same under all, and {scores}.")

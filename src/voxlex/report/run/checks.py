"""The checks of size and of intensity scaling in a report."""

import numpy as np
import pandas as pd

from voxlex.assays.classification import Classification
from voxlex.checks.size import SPLIT, Subset
from voxlex.core.text import shorten
from voxlex.report import plots
from voxlex.report.elements import Axes, Element, Figure, Note, Text
from voxlex.report.scorecards import roc_figure, titled_table
from voxlex.report.style import colours
from voxlex.stats.comparison import Comparison
from voxlex.stats.scores import overall_roc


def size_elements(run: Classification) -> list[Element]:
    if (check := run.size_check) is None or not check.tables:
        return [*map(Note, check.notes if check else ())]
    subsets, plan = check.subsets, run.described.plan
    classes = subsets[0].assessment.classes
    curves = {subset.name: overall_roc(subset.assessment.roc) for subset in subsets}

    def distributions(whole: Axes) -> None:
        everything = subsets[0].sizes
        edges = np.geomspace(everything.min(), everything.max(), 25)
        panels = plots.panels(whole, len(subsets), sharex=True)[:, 0]
        for axes, subset in zip(panels, subsets, strict=True):
            for label, colour in enumerate(colours(len(classes))):
                counts, _ = np.histogram(subset.sizes[subset.labels == label], edges)
                axes.stairs(counts, edges, color=colour, fill=True, alpha=0.2)
                axes.stairs(counts, edges, color=colour, linewidth=1.2)
            axes.set(title=subset.name, ylabel="Samples")
        plots.log_scale(panels[-1], "x")
        panels[-1].set_xlabel(f"{'Volume' if plan.volumetric else 'Area'} ({plan.size_unit})")
        plots.class_legend(whole, classes)

    return [
        *map(Note, check.notes),
        *(_size_reading(subset, subsets[0], run.settings.size_split) for subset in subsets[1:]),
        titled_table(
            check.tables["size_check"],
            "Words and classifier were fitted anew for each row. The size-only model has the same folds.",
        ),
        Figure("sizes", distributions, "The sizes of each class.", (5.4, 0.6 + 1.2 * len(subsets))),
        roc_figure("size_roc", curves, classes),
    ]


def _size_reading(subset: Subset, whole: Subset, large: str | None) -> Element:
    scores = (
        f"On these {len(subset.sizes):,} samples the balanced accuracy is "
        f"{subset.assessment.accuracy.value:.2f}, against {whole.assessment.accuracy.value:.2f} on all. "
        "Size alone scores "
        f"{subset.size_only.balanced_accuracy:.2f}, against {whole.size_only.balanced_accuracy:.2f}."
    )
    if subset.name == SPLIT:
        return Note(
            f"The size split of Pittman et al. keeps '{large}' above the median size and the rest below it. "
            f"{scores} The split makes the classes differ in size even if the conditions do nothing, so it "
            "is no evidence of a difference, and it has no p-value."
        )
    return Text(f"Size matching keeps equally many samples of each class at each size. {scores}")


def scaling_elements(run: Classification) -> list[Element]:
    if (check := run.scaling_check) is None or not check.tables:
        return [*map(Note, check.notes if check else ())]
    comparison, table, histograms = (
        check.comparison,
        check.tables["scaling_check"],
        check.tables["scaling_histograms"],
    )
    classes = comparison.entries[0].assessment.classes
    scalings, channels = (histograms[column].unique().tolist() for column in ("scaling", "channel"))

    def draw_histograms(whole: Axes) -> None:
        panels = plots.panels(whole, len(channels), len(scalings))
        shades = dict(zip(classes, colours(len(classes)), strict=True))
        for (scaling, channel, label), bins in histograms.groupby(["scaling", "channel", "label"]):
            axes = panels[channels.index(channel), scalings.index(scaling)]
            axes.plot((bins["low"] + bins["high"]) / 2, bins["share"], color=shades[label], linewidth=1.2)
            axes.set_title(scaling if len(channels) == 1 else f"{scaling}, {shorten(channel, 16)}")
        panels[-1, len(scalings) // 2].set_xlabel("Scaled intensity")
        panels[len(channels) // 2, 0].set_ylabel("Share of voxels")
        plots.class_legend(whole, classes)

    return [
        *map(Note, check.notes),
        _scaling_reading(comparison, table, check.own),
        titled_table(table, "All scalings have the same folds. Only 'none' keeps each sample's brightness."),
        Figure(
            "scaling_histograms",
            draw_histograms,
            "Intensities inside the masks after each scaling, for up to a dozen samples of each class.",
            (9.6, 0.6 + 1.7 * len(channels)),
        ),
        roc_figure("scaling_roc", comparison.roc, classes),
    ]


def _scaling_reading(comparison: Comparison, table: pd.DataFrame, own: str) -> Element:
    accuracies = table["balanced_accuracy"]
    span = (
        f"The recipe's setting is '{own}'. Under the {len(table)} scalings, balanced accuracy ranges from "
        f"{accuracies.min():.2f} to {accuracies.max():.2f}."
    )
    if not comparison.entries[0].assessment.test:
        return Text(span)
    if table["verdict"].nunique() > 1:
        return Note(f"{span} The verdict depends on the scaling, so report it with that caveat.")
    best, behind = comparison.entries[0].name, comparison.rivals(behind=True)
    scores = f"'{best}' is ahead of {behind}" if behind else f"the lead of '{best}' is within chance"
    return Text(f"{span} The test's outcome is the same under all, and {scores}.")

"""The size split and size matching in a report."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from voxlex.core.plan import Plan
from voxlex.core.significance import format_p
from voxlex.report import plots
from voxlex.report.elements import Element, Figure, Note, Text
from voxlex.report.scorecards import roc_figure, titled_table
from voxlex.report.style import colours
from voxlex.stats.assessment import Assessment
from voxlex.stats.scores import Scores, overall_roc

if TYPE_CHECKING:
    import matplotlib.figure

ALL, SPLIT, MATCHED = "All samples", "Size split", "Size matched"


@dataclass(frozen=True, eq=False)
class Subset:
    """The result on some of the samples. `size_only` is that of a model of size alone, on the same folds."""

    name: str
    sizes: np.ndarray
    labels: np.ndarray
    assessment: Assessment
    size_only: Scores

    def row(self) -> dict[str, Any]:
        accuracy = self.assessment.accuracy
        return {
            "subset": self.name,
            "samples": len(self.sizes),
            "balanced_accuracy": accuracy.value,
            "low": accuracy.low,
            "high": accuracy.high,
            "auc": self.assessment.scores.auc,
            # The split chooses samples by their labels, so a test of the labels would mean nothing.
            "p_value": np.nan if self.name == SPLIT else self.assessment.test.p_value,
            "size_only_balanced_accuracy": self.size_only.balanced_accuracy,
            "size_only_auc": self.size_only.auc,
        }


def size_elements(subsets: Sequence[Subset], plan: Plan, *, large: str | None) -> list[Element]:
    """The first subset is all samples. `large` is the class whose large samples the split kept."""
    classes = subsets[0].assessment.classes
    curves = {subset.name: overall_roc(subset.assessment.roc) for subset in subsets}

    def distributions(figure: "matplotlib.figure.Figure") -> None:
        everything = subsets[0].sizes
        edges = np.geomspace(everything.min(), everything.max(), 25)
        panels = figure.subplots(len(subsets), sharex=True, squeeze=False)[:, 0]
        for axes, subset in zip(panels, subsets, strict=True):
            for label, colour in enumerate(colours(len(classes))):
                counts, _ = np.histogram(subset.sizes[subset.labels == label], edges)
                axes.stairs(counts, edges, color=colour, fill=True, alpha=0.2)
                axes.stairs(counts, edges, color=colour, linewidth=1.2)
            axes.set(title=subset.name, ylabel="Samples")
        plots.log_scale(panels[-1], "x")
        panels[-1].set_xlabel(f"{'Volume' if plan.volumetric else 'Area'} ({plan.size_unit})")
        plots.class_legend(panels[-1], classes)

    return [
        *(_reading(subset, subsets[0], large) for subset in subsets[1:]),
        titled_table(
            pd.DataFrame([subset.row() for subset in subsets]),
            "Words and classifier were fitted anew for each row. The size-only model has the same folds.",
        ),
        Figure("sizes", distributions, "The sizes of each class.", (5.4, 0.6 + 1.2 * len(subsets))),
        roc_figure("size_roc", curves, classes),
    ]


def _reading(subset: Subset, whole: Subset, large: str | None) -> Element:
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
    test, outcome = subset.assessment.test, subset.assessment.verdict.outcome
    return Text(
        f"Size matching keeps equally many samples of each class at each size. {scores} "
        f"The verdict at equal size is: {outcome} (p = {format_p(test.p_value)})."
    )

"""Each stated difference as a SuperPlot, beside typical samples with what was counted."""

from collections.abc import Mapping, Sequence
from functools import partial
from typing import Any

import numpy as np

from voxlex.core.plan import Plan
from voxlex.core.sample import Study
from voxlex.core.text import p_text, shorten
from voxlex.explain.counted import FIELD_PIXELS, PROJECTED
from voxlex.explain.differences import Differences
from voxlex.explain.wording import amounts, per, phrase
from voxlex.imaging.pictures import Picture, channel_key
from voxlex.report import plots
from voxlex.report.elements import Axes, Beside, Details, Element, Figure, Gallery, Table
from voxlex.report.style import PICTURE_WIDTH, colours

PANELS_A_ROW = 5
_HEADINGS = {
    "condition": "Condition",
    "measure": "Measure",
    "unit": "Unit",
    "mean": "Mean",
    "control_mean": "Control",
    "low": "Difference from",
    "high": "to",
    "effect_size": "Effect size",
    "p_value": "p",
    "n_groups": "n",
    "n_control_groups": "n of control",
}


def difference_elements(
    differences: Differences, pictures: Mapping[int, Sequence[Picture]], study: Study, plan: Plan
) -> list[Element]:
    """`pictures` are by row of `differences.stated`, and only those rows are drawn."""
    rows = list(differences.stated.loc[list(pictures)].itertuples())
    elements: list[Element] = []
    for number, row in enumerate(rows, 1):
        column, contrast = differences.columns[row.place], differences.contrasts[row.condition]
        key = plots.superplot_key(contrast.treated, contrast.groups, study.unit)
        key += " The batches were brought to one level." * (contrast.batches > 1)
        figure = Figure(f"difference_{number}", partial(_draw, differences, row, study), key, (2.9, 3.0))
        view = "Maximum projections" if row.family in PROJECTED else "Single planes"
        hues = (
            channel_key(column.channels, plan.rgb)
            if column.channels
            else channel_key(plan.channels, plan.rgb)
        )
        legend = (
            f"{column.definition} {plan.noun.capitalize()}s nearest each median are shown under one "
            f"contrast, and what was measured is outlined in cyan. {f'{view}. ' * plan.volumetric}{hues}"
        )
        legend += " Of a large field, only the middle is shown." * (
            not plan.masked and max(plan.shape[1:]) > FIELD_PIXELS
        )
        title = f"{row.condition}: {phrase(differences, row)} ({amounts(row)})"
        elements.append(Beside(title, figure, Gallery(pictures[row.Index], width=PICTURE_WIDTH), legend))

    def draw_all(whole: Axes) -> None:
        for axes, row in zip(plots.flowing_panels(whole, len(rows), PANELS_A_ROW), rows, strict=True):
            _draw(differences, row, study, axes)

    if rows:
        size = 0.3 + 2.0 * min(len(rows), PANELS_A_ROW), 2.8 * -(-len(rows) // PANELS_A_ROW)
        elements.append(Details("As one figure", [Figure("differences", draw_all, key, size)]))
    table = differences.table.sort_values("effect_size", key=np.abs, ascending=False, kind="stable")
    caption = (
        "The effect size is the difference in standard deviations of single samples. Intervals and p-values "
        "allow for the number of measures. Many of these say the same thing in other ways."
    )
    shown = table[list(_HEADINGS)].dropna(axis=1, how="all").rename(columns=_HEADINGS)
    return [*elements, Details("Every measure", [Table(shown, caption, rows=200)])]


def _draw(differences: Differences, row: Any, study: Study, axes: Axes) -> None:
    contrast, palette = differences.contrasts[row.condition], colours(len(study.classes))
    classes = [contrast.control, contrast.condition]
    plots.superplot(
        axes,
        contrast.values[:, row.place],
        labels=np.array(classes, object)[contrast.treated.astype(int)],
        groups=contrast.groups,
        classes=classes,
        hues=[palette[study.classes.index(name)] for name in classes],
    )
    axes.set_ylabel(f"{shorten(row.measure, 40)}\n{per(row.unit)}".strip())
    axes.set_title(p_text(row.p_value) if differences.tested else "", fontsize=9, fontweight="normal")

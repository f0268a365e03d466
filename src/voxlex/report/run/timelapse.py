"""The score against time, for studies whose groups were imaged more than once."""

from collections.abc import Sequence
from functools import partial

import pandas as pd

from voxlex.assays.classification import Classification
from voxlex.core.text import shorten
from voxlex.report.elements import Axes, Element, Figure, Text
from voxlex.report.plots import MOST_VECTOR_MARKS, class_legend, flowing_panels
from voxlex.report.style import FAINT, colours

MOST_PANELS = 12
_PANELS_A_ROW = 4


def time_course_elements(run: Classification) -> list[Element]:
    if (course := run.time_course) is None:
        return []
    classes = run.study.classes
    if len(classes) == 2:
        panels = {"decision": f"Log-odds of {shorten(classes[1])}"}
    else:
        panels = {f"p_{name}": f"Probability of {shorten(name, 20)}" for name in classes[:MOST_PANELS]}
    rows = -(-len(panels) // _PANELS_A_ROW)
    size = (6.4, 3.4) if len(panels) == 1 else (10.0, 0.4 + 2.4 * rows)
    return [
        Text(
            "Each frame was scored by a model that saw no frame of its group. A score that drifts within one "
            "condition may follow bleaching or focus, not the treatment."
        ),
        Figure(
            "time_course",
            partial(_draw, course, classes, panels),
            "Thin lines are groups and thick lines their mean, in the colour of the true class. The numbers "
            "are in tables/time_course.csv.",
            size,
        ),
    ]


def _draw(course: pd.DataFrame, classes: Sequence[str], panels: dict[str, str], whole: Axes) -> None:
    grid = flowing_panels(whole, len(panels), _PANELS_A_ROW, sharey=True)
    for axes, (column, title) in zip(grid, panels.items(), strict=False):
        _draw_panel(axes, course, classes, column)
        axes.set(xlabel="Frame", title=title)
        axes.locator_params(axis="x", integer=True, nbins=5)
    class_legend(whole, classes)


def _draw_panel(axes: Axes, course: pd.DataFrame, classes: Sequence[str], column: str) -> None:
    if column == "decision":
        axes.axhline(0, color=FAINT, linewidth=1)
    else:
        axes.set_ylim(-0.03, 1.03)
    many = len(course) > MOST_VECTOR_MARKS
    for _, line in course.sort_values("frame").groupby("group"):
        if line["frame"].is_unique:  # Joins the phases of one scene.
            axes.plot(line["frame"], line[column], color=FAINT, linewidth=0.6, rasterized=many)
    for name, colour in zip(classes, colours(len(classes)), strict=True):
        own = course[course["label"] == name]
        for _, line in own.groupby("group"):
            style = {"linewidth": 0.6, "markersize": 2, "alpha": 0.4, "rasterized": many}
            axes.plot(line["frame"], line[column], "o-", color=colour, **style)
        mean = own.groupby("frame")[column].mean()
        axes.plot(mean.index, mean, "o-", color=colour, linewidth=2, markersize=3.5, zorder=3)

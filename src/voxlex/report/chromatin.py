"""The report of the heterochromatin ratios."""

from collections.abc import Mapping, Sequence
from functools import partial

import numpy as np
import pandas as pd

from voxlex.assays.chromatin.findings import MAIN_RATIOS, TITLES
from voxlex.assays.chromatin.ratios import ChromatinRatios
from voxlex.core.citations import RANA
from voxlex.core.text import shorten
from voxlex.report import plots
from voxlex.report.elements import (
    Axes,
    Bullets,
    Details,
    Downloads,
    Element,
    Figure,
    Gallery,
    Headline,
    Note,
    Page,
    Table,
    Text,
)
from voxlex.report.style import INK, colours

SHOWN_GROUPS = 60
# Ratios that span more than this factor are drawn on a logarithmic axis.
WIDE_RANGE = 20

_PAIR = {"measure": "Measure", "second": "Class", "first": "Against", "direction": "Direction"}
_GROUPS = {"z_groups": "z, groups", "effect_groups": "Effect, groups", "p_groups": "p, groups"}
_NUCLEI = {"z_nuclei": "z, nuclei", "effect_nuclei": "Effect, nuclei", "p_nuclei": "p, nuclei (Rana et al.)"}
_FILES = {
    "chromatin.csv": "One row a nucleus: every ratio, why any is empty, and its file of masks.",
    "tables/groups.csv": "Each group's count, mean, median and SD.",
    "tables/tests.csv": "The tests of every ratio, for each pair of classes.",
    "tables/left_out.csv": "The test on nuclei, with each group left out.",
}


def chromatin_page(shown: ChromatinRatios) -> Page:
    headline, *details = shown.findings["findings"]
    galleries = [Gallery(pictures, label, 140) for label, pictures in shown.galleries.items()]
    about_masks = (
        "The widest plane of nuclei with low, middle and high aggregation, each beside its voxels above "
        "the 60% threshold. The files in masks/ also mark where the patches' ratios exceed the nucleus's."
    )
    sections: dict[str, Sequence[Element]] = {
        "Verdict": [Headline(headline, details), *map(Note, shown.study.notes)],
        "Distributions": _distributions(shown.nuclei, shown.study.unit),
        "Tests": [] if shown.left_out.empty else _tests(shown),
        "Heterochromatin": [Text(about_masks), *galleries],
        "Nuclei without a value": _gaps(shown),
        "Methods and files": [Text(shown.method.methods()), Bullets([RANA]), Downloads(_FILES)],
    }
    return Page("Chromatin", sections)


def _distributions(nuclei: pd.DataFrame, unit: str) -> list[Element]:
    present = [measure for measure in MAIN_RATIOS if nuclei[measure].notna().any()]
    elements: list[Element] = [
        Figure(f"{measure}_by_class", partial(_draw_classes, nuclei, measure), size=(2.8, 3.2))
        for measure in present
    ]
    units = nuclei.groupby(["label", "group"]).ngroups
    elements.append(Text(plots.superplot_key(nuclei["label"], nuclei["group"], unit)))
    if 2 * units > len(nuclei):  # Most groups are one nucleus, so they would show nothing more.
        return elements
    caption = "Nuclei and their median, group by group. A group that stands apart may hold a sub-population."
    size = min(10.5, 3.5 + 0.3 * units), 3.6
    return elements + [
        Figure(f"{measure}_by_group", partial(_draw_groups, nuclei, measure), caption, size)
        for measure in present[:2]
    ]


def _draw_classes(nuclei: pd.DataFrame, measure: str, axes: Axes) -> None:
    plots.superplot(axes, nuclei[measure].to_numpy(), labels=nuclei["label"], groups=nuclei["group"])
    _label(axes, nuclei[measure])


def _draw_groups(nuclei: pd.DataFrame, measure: str, axes: Axes) -> None:
    classes = sorted(set(nuclei["label"]))
    units = nuclei.groupby(["label", "group"])
    places, palette = units.ngroup().to_numpy(), dict(zip(classes, colours(len(classes)), strict=True))
    spread = np.random.default_rng(0).uniform(-0.25, 0.25, len(nuclei))
    many = len(nuclei) > plots.MOST_VECTOR_MARKS
    axes.scatter(
        places + spread, nuclei[measure], 8, nuclei["label"].map(palette), linewidths=0, rasterized=many
    )
    medians = units[measure].median()
    middles = np.arange(len(medians))
    axes.hlines(medians, middles - 0.4, middles + 0.4, color=INK, linewidth=1.2)
    names = [shorten(group, 18) for _, group in medians.index] if len(medians) <= SHOWN_GROUPS else []
    axes.set_xticks(
        middles[: len(names)], names, rotation=60, ha="right", rotation_mode="anchor", fontsize=7.5
    )
    _label(axes, nuclei[measure])
    if len(classes) > 1:
        plots.class_legend(axes, classes)


def _label(axes: Axes, values: pd.Series) -> None:
    axes.set_ylabel(TITLES[values.name])
    if 0 < WIDE_RANGE * values.min() < values.max():
        plots.log_scale(axes)


def _tests(shown: ChromatinRatios) -> list[Element]:
    tests, is_main = shown.tests, shown.tests["measure"].isin(MAIN_RATIOS)
    by_test = shown.left_out.groupby(["measure", "second", "first"], sort=False)
    weakest = shown.left_out.loc[by_test["p_nuclei"].transform("max") == shown.left_out["p_nuclei"]]
    return [
        Text(
            "Wilcoxon's rank-sum test, two-sided; the effect is the rank-biserial correlation, from −1 to 1. "
            "Rely on the test of the groups' means. The test on nuclei is that of Rana et al.: it takes the "
            "nuclei of one group to be independent, and overstates the evidence if they are not."
        ),
        *(
            [Text("Where groups hold both classes, their p-value comes from permuting within groups.")]
            * bool(tests["paired"].any())
        ),
        _table(tests[is_main], _PAIR | _GROUPS | {"q_groups": "q"} | _NUCLEI),
        _table(
            weakest.drop_duplicates(["measure", "second", "first"]),
            _PAIR | {"left_out": "Without"} | _NUCLEI,
            "The test on nuclei was repeated with each group left out. These omissions weaken it most.",
        ),
        Details(
            "Other forms, no projection, and the number of patches",
            [
                _table(
                    tests[~is_main],
                    _PAIR | _GROUPS | _NUCLEI,
                    "For comparison; not corrected for their number.",
                )
            ],
        ),
    ]


def _table(frame: pd.DataFrame, headings: Mapping[str, str], caption: str = "") -> Table:
    named = frame.assign(measure=frame["measure"].str.removesuffix("_ratio").str.replace("_", ", "))
    return Table(named[list(headings)].rename(columns=headings), caption, rows=80)


def _gaps(shown: ChromatinRatios) -> list[Element]:
    nuclei = shown.nuclei[shown.nuclei["reason"] != ""]
    rows = [*zip(nuclei["id"], nuclei["reason"], strict=True)]
    rows += [(skipped.id, f"skipped: {skipped.reason}") for skipped in shown.study.skipped]
    return [Table(pd.DataFrame(rows, columns=["Sample", "Reason"]), rows=15)] if rows else []

"""The report of the heterochromatin ratios."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from voxlex.core.citations import RANA
from voxlex.core.errors import some_of
from voxlex.core.sample import Study
from voxlex.core.significance import ALPHA, p_text
from voxlex.core.volume import Volume
from voxlex.imaging.pictures import still
from voxlex.report import plots
from voxlex.report.elements import (
    Bullets,
    Details,
    Downloads,
    Element,
    Figure,
    Gallery,
    Headline,
    Note,
    Picture,
    Section,
    Table,
    Text,
)
from voxlex.report.style import INK, colours, shorten

if TYPE_CHECKING:
    import matplotlib.axes
    import matplotlib.figure

MAIN_RATIOS = ("intensity_ratio", "aggregation_ratio", "threshold_ratio")
"""The two ratios of Rana et al., and the older one of the 60% threshold."""
# A direction that fewer of the matrices share belongs to the projection, not to the nuclei.
LEAST_AGREEMENT = 0.8
# A rank-biserial correlation of this size is conventionally a large one.
LARGE_EFFECT = 0.5
SHOWN_GROUPS = 60
# Ratios that span more than this factor are drawn on a logarithmic axis.
WIDE_RANGE = 20

_TITLES = dict(
    zip(MAIN_RATIOS, ("HC/EC intensity", "HC/EC aggregation", "HC/EC at the 60% threshold"), strict=True)
)
_PAIR = {"measure": "Measure", "second": "Class", "first": "Against", "direction": "Direction"}
_GROUPS = {"z_groups": "z, groups", "effect_groups": "Effect, groups", "p_groups": "p, groups"}
_NUCLEI = {"z_nuclei": "z, nuclei", "effect_nuclei": "Effect, nuclei", "p_nuclei": "p, nuclei (Rana et al.)"}
_FILES = {
    "chromatin.csv": "One row a nucleus: every ratio, why any is empty, and its file of masks.",
    "tables/groups.csv": "Each group's count, mean, median and SD.",
    "tables/tests.csv": "The tests of every ratio, for each pair of classes.",
    "tables/left_out.csv": "The test on nuclei, with each group left out.",
}


@dataclass(frozen=True, eq=False, kw_only=True)
class ChromatinReport:
    """`tests` and `left_out` are empty where there are no classes to compare."""

    study: Study
    nuclei: pd.DataFrame
    tests: pd.DataFrame
    left_out: pd.DataFrame
    examples: Mapping[str, Sequence[Picture]]
    projections: int
    signed: bool
    methods: str


def chromatin_sections(shown: ChromatinReport) -> list[Section]:
    headline, *details = findings(shown)
    galleries = [Gallery(pictures, label, 140) for label, pictures in shown.examples.items()]
    about_masks = (
        "The widest plane of nuclei with low, middle and high aggregation, each beside its voxels above "
        "the 60% threshold. The files in masks/ also mark where the patches' ratios exceed the nucleus's."
    )
    return [
        Section("Verdict", [Headline(headline, details), *map(Note, shown.study.notes)]),
        Section("Distributions", _distributions(shown.nuclei)),
        Section("Tests", [] if shown.tests.empty else _tests(shown)),
        Section("Heterochromatin", [Text(about_masks), *galleries]),
        Section("Nuclei without a value", _gaps(shown)),
        Section("Methods and files", [Text(shown.methods), Bullets([RANA]), Downloads(_FILES)]),
    ]


def findings(shown: ChromatinReport) -> list[str]:
    """A headline, then a sentence for each ratio and pair of classes, then what qualifies them."""
    caveats = []
    if undefined := shown.nuclei[list(MAIN_RATIOS[:2])].isna().any(axis=1).sum():
        caveats.append(
            f"{undefined} of {len(shown.nuclei)} nuclei lack a ratio; chromatin.csv says why. For small or "
            "thin nuclei, try --size 3 or --form pseudo3d."
        )
    if shown.signed:
        caveats.append(
            "These are the signed ratios of the published formula. The seed can decide their direction."
        )
    if shown.tests.empty:
        return [f"Measured {len(shown.nuclei)} nuclei. There are no two classes to compare.", *caveats]

    main = list(shown.tests[shown.tests["measure"].isin(MAIN_RATIOS[:2])].itertuples())
    outcomes = [_outcome(test, shown.projections) for test in main]
    sizes = shown.tests[shown.tests["measure"] == "patches"]
    unequal = sizes[(sizes["p_groups"] <= ALPHA) | (sizes["effect_nuclei"].abs() >= LARGE_EFFECT)]
    if len(unequal):
        pairs = some_of(
            [f"{test.second} against {test.first}" for test in unequal.itertuples()], separator="; "
        )
        caveats.append(
            f"The nuclei differ in size ({pairs}). The threshold is a minimum over patches, so larger "
            "nuclei tend to higher ratios whatever their chromatin."
        )
    if "confirmed" in outcomes:
        explained = any(
            outcome == "confirmed" and _follows_size(test, unequal)
            for test, outcome in zip(main, outcomes, strict=True)
        )
        headline = f"The ratios differ between conditions{', and so does nuclear size' * explained}."
    elif "consistent across replicates, not confirmed" in outcomes:
        headline = "A difference is consistent across replicates, but they are too few to confirm it."
    elif set(outcomes) == {"not tested"}:
        headline = "The ratios cannot be tested: that needs values from two groups a class."
    else:
        headline = "No difference in the ratios was confirmed."
    sentences = [
        _sentence(test, outcome, shown.projections) for test, outcome in zip(main, outcomes, strict=True)
    ]
    return [headline, *sentences, *caveats]


def _follows_size(test: Any, unequal: pd.DataFrame) -> bool:
    return ((unequal["first"] == test.first) & (unequal["second"] == test.second)).any()


def _outcome(test: Any, projections: int) -> str:
    if np.isnan(test.p_groups):
        return "not tested"
    few = test.smallest_p > ALPHA
    if not (np.isclose(test.p_groups, test.smallest_p) if few else test.q_groups <= ALPHA):
        return "inconclusive" if few else "not confirmed"
    if test.matrices_agreeing < LEAST_AGREEMENT * projections:
        return "not confirmed, since it depends on the random matrix"
    return "consistent across replicates, not confirmed" if few else "confirmed"


def _sentence(test: Any, outcome: str, projections: int) -> str:
    subject = f"{_TITLES[test.measure]}, {test.second} against {test.first}"
    groups = f"{test.groups_second} against {test.groups_first} groups"
    if outcome == "not tested":
        return f"{subject}: not tested, with values from {groups}."
    reading = "no clear difference" if outcome == "not confirmed" else f"{test.direction}; {outcome}"
    needed = f" {'Six pairs' if test.paired else 'Four groups a class'} could confirm it." * (
        test.smallest_p > ALPHA
    )
    return (
        f"{subject}: {reading} ({groups}, {p_text(test.p_groups)}, "
        f"{p_text(test.q_groups, 'q')}; {test.matrices_agreeing} of {projections} matrices agree).{needed}"
    )


def _distributions(nuclei: pd.DataFrame) -> list[Element]:
    present = [measure for measure in MAIN_RATIOS if nuclei[measure].notna().any()]
    elements: list[Element] = [
        Figure(f"{measure}_by_class", partial(_draw_classes, nuclei, measure), size=(2.8, 3.2))
        for measure in present
    ]
    units = nuclei.groupby(["label", "group"]).ngroups
    elements.append(Text(plots.superplot_key(nuclei["label"], nuclei["group"])))
    if 2 * units > len(nuclei):  # Most groups are one nucleus, so they would show nothing more.
        return elements
    caption = "Nuclei and their median, group by group. A group that stands apart may hold a sub-population."
    size = min(10.5, 3.5 + 0.3 * units), 3.6
    return elements + [
        Figure(f"{measure}_by_group", partial(_draw_groups, nuclei, measure), caption, size)
        for measure in present[:2]
    ]


def _draw_classes(nuclei: pd.DataFrame, measure: str, figure: "matplotlib.figure.Figure") -> None:
    axes = figure.subplots()
    plots.superplot(axes, nuclei[measure].to_numpy(), labels=nuclei["label"], groups=nuclei["group"])
    _label(axes, nuclei[measure])


def _draw_groups(nuclei: pd.DataFrame, measure: str, figure: "matplotlib.figure.Figure") -> None:
    axes, classes = figure.subplots(), sorted(set(nuclei["label"]))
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


def _label(axes: "matplotlib.axes.Axes", values: pd.Series) -> None:
    axes.set_ylabel(_TITLES[values.name])
    if 0 < WIDE_RANGE * values.min() < values.max():
        plots.log_scale(axes)


def _tests(shown: ChromatinReport) -> list[Element]:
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


def _gaps(shown: ChromatinReport) -> list[Element]:
    nuclei = shown.nuclei[shown.nuclei["reason"] != ""]
    rows = [*zip(nuclei["id"], nuclei["reason"], strict=True)]
    rows += [(skipped.id, f"skipped: {skipped.reason}") for skipped in shown.study.skipped]
    return [Table(pd.DataFrame(rows, columns=["Sample", "Reason"]), rows=15)] if rows else []


def example(volume: Volume, dense: np.ndarray, *, unit: str, caption: str) -> list[Picture]:
    """A nucleus's widest plane, plain and under its heterochromatin."""
    plane = [volume.inside.sum(axis=(1, 2)).argmax()]
    widest = Volume(volume.data[:, plane], volume.inside[plane], volume.spacing)
    marked = still(widest, unit=unit, evidence=dense[plane].astype(np.float32))
    return [still(widest, unit=unit, caption=caption), marked]

"""The report of a screen."""

from collections.abc import Sequence
from functools import partial

import numpy as np
import pandas as pd

from voxlex.assays.screen.hits import Hit
from voxlex.assays.screen.screen import Screen
from voxlex.checks.verdict import TECHNICAL
from voxlex.core.errors import some_of
from voxlex.core.text import NAME_REPLICATES, number, p_text
from voxlex.report import screen_plots
from voxlex.report.differences import difference_elements
from voxlex.report.elements import (
    Bullets,
    Details,
    Downloads,
    Element,
    Figure,
    Gallery,
    Headline,
    Note,
    Numbers,
    Page,
    Scatter,
    Table,
    Text,
)
from voxlex.report.run.scores import technical_elements

SHOWN_CONDITIONS = 40
SHOWN_PLATES = 24
# A change of size or brightness beyond this factor could by itself make a hit.
NOTABLE_RATIO = 1.2
_HEADINGS = {
    "label": "Condition",
    "distance": "Distance",
    "p_value": "p",
    "q_value": "q",
    "status": "Status",
    "mean_average_precision": "mAP",
    "n_groups": "Groups",
    "n_samples": "Samples",
    "size_ratio": "Size ×",
    "brightness_ratio": "Brightness ×",
}
_FILES = {
    "ranking.csv": "One row a condition, the most distant first.",
    "profiles.csv": "One vector a sample.",
    "tables/measurements.csv": "Each sample's named measures.",
    "tables/measure_tests.csv": "Each measure in each hit against its controls.",
    "tables/replicates.csv": "Each replicate's place, distance and coordinates.",
    "tables/replicate_profiles.csv": "One normalised vector a replicate.",
    "tables/similarity.csv": "The cosine between conditions.",
    "recipe.toml": "The settings used.",
}


def screen_page(screen: Screen) -> Page:
    study = screen.study
    sections: dict[str, Sequence[Element]] = {
        "Result": _result(screen),
        "Ranking": _ranking(screen),
        "What differs": _differences(screen),
        "Could it be technical?": _technical(screen),
        "Similarity": _similarity(screen),
        "Plates": _plates(screen),
        "What sets them apart": _hits(screen),
        "Notes": [Bullets([f"The groups come from {study.grouping}.", *study.remarks])],
        "Methods": [Text(_methods(screen)), Downloads(_FILES)],
    }
    return Page("Screen", sections, f"against {screen.control}")


def _result(screen: Screen) -> list[Element]:
    ranking, control = screen.ranking, screen.control
    hits, tested = screen.hits, int(ranking["tested"].sum())
    compared = f"Each replicate was compared with {screen.design.reference}."
    if hits:
        headline = Headline(
            f"{len(hits):,} of {len(ranking):,} conditions differ{'s' * (len(hits) == 1)} from {control}.",
            [
                f"From the most distant: {some_of(hits, most=8)}.",
                f"On average, at most 5% of hits are false. {compared}",
            ],
            "found",
        )
    elif doubtful := ranking["label"][ranking["status"] == TECHNICAL].tolist():
        text = f"The difference of {some_of(doubtful)} from {control} is possibly technical."
        headline = Headline(text, ["No other condition is shown to differ.", compared], "doubtful")
    elif not screen.study.named:
        text = "The replicates are not named, so the conditions are ranked but not tested."
        headline = Headline(text, [NAME_REPLICATES], "doubtful")
    elif tested:
        unproven = "That does not show that they are alike: a small effect needs more replicates."
        headline = Headline(f"No condition is shown to differ from {control}.", [unproven, compared])
    else:
        advice = "The ranking is exploratory. Give each condition, and the control, at least two groups."
        headline = Headline("No condition has enough replicates for a test.", [advice, compared], "doubtful")
    controls = int((screen.replicates["label"] == control).sum())
    counts = [
        (f"{len(ranking):,}", "conditions", f"{tested:,} tested"),
        (f"{len(hits):,}", "hits", "q ≤ 0.05"),
        (f"{len(screen.replicates):,}", f"{screen.study.unit}s", f"{controls:,} of them controls"),
        (f"{len(screen.study.samples):,}", "samples", f"{len(screen.study.skipped):,} skipped"),
    ]
    return [headline, Numbers(counts)]


def _differences(screen: Screen) -> list[Element]:
    if not screen.compared:
        return []
    plotted = difference_elements(
        screen.compared, screen.counted_pictures, screen.study, screen.described.plan
    )
    return [*map(Text, screen.results_text.splitlines()), *plotted]


def _technical(screen: Screen) -> list[Element]:
    elements: list[Element] = []
    for name in screen.technical:
        elements.append(Text(f"{name}: {screen.technical_text(name)}"))
        elements += technical_elements(screen.technical_pictures[name])
    return elements


def _ranking(screen: Screen) -> list[Element]:
    top = screen.ranking[:SHOWN_CONDITIONS]
    return [
        Figure(
            "ranking",
            partial(screen_plots.ranking, top, screen.replicates, screen.control),
            "Bars are conditions, with hits in colour; dots are single replicates, which include their "
            "noise. The unit is a control replicate's typical distance from the controls' mean.",
            (6.0, 1.1 + 0.19 * (len(top) + 1)),
        ),
        Table(
            screen.ranking[list(_HEADINGS)].dropna(axis=1, how="all").rename(columns=_HEADINGS),
            "mAP is 1 when a condition's replicates resemble each other more than any control. Size and "
            "brightness are ratios to the controls.",
            rows=200,
        ),
    ]


def _similarity(screen: Screen) -> list[Element]:
    top = screen.similarity.iloc[:SHOWN_CONDITIONS, :SHOWN_CONDITIONS]
    side = min(8.0, 3.2 + 0.13 * len(top))
    heat_map = Figure(
        "similarity",
        partial(screen_plots.similarity, top),
        "Conditions that change the images in the same way have a cosine near 1. Those without an effect "
        "share only the noise of their controls, which also makes them look somewhat alike.",
        (side + 0.8, side),
    )
    replicates = screen.replicates
    points = replicates[["group", "label", "batch", "n_samples", "distance"]]
    known = points.loc[:, (points != "").any()]
    scatter = Scatter(
        {screen.embedding.method.upper(): screen.embedding.plane},
        known,
        caption="Each point is a replicate, normalised to its controls.",
    )
    return [heat_map, scatter] if len(top) > 1 else [scatter]


def _plates(screen: Screen) -> list[Element]:
    placed = screen.replicates[screen.replicates["well"] != ""]
    if placed.empty:
        return []
    plates = list(placed.groupby("plate"))
    shape, most = screen_plots.plate_shape(placed["well"]), float(placed["distance"].quantile(0.99))
    elements: list[Element] = [
        Text(
            "Each well's distance from its controls, which are ringed. A pattern along rows, columns or "
            "edges is drift within the plate. The test cannot tell it from an effect, unless conditions were "
            "placed at random."
        )
    ]
    for place, (name, wells) in enumerate(plates[:SHOWN_PLATES], 1):
        draw = partial(screen_plots.plate, wells, shape=shape, control=screen.control, most=most)
        elements.append(Figure(f"plate_{place}", draw, str(name), (4.2, 2.7)))
    if len(plates) > SHOWN_PLATES:
        elements.append(Note(f"tables/replicates.csv has the wells of all {len(plates)} plates."))
    return elements


def _hits(screen: Screen) -> list[Element]:
    if not screen.explained:
        return [Note("This recipe describes each sample as a whole, so it has no words or maps.")]
    elements: list[Element] = [
        Text(
            "A sample's score is 0 at the mean of its controls and 1 at the mean of the condition, measured "
            "without the sample's own group where there are others. Its map adds up to that score: orange "
            "speaks for the condition and blue for the control."
        )
    ]
    for hit in screen.explained:
        row = screen.ranking[screen.ranking["label"] == hit.label].iloc[0]
        outcome = p_text(row["q_value"], "q") if row["tested"] else "untested"
        title = f"{hit.label}: distance {number(row['distance'])}, {outcome}"
        shown = _one_hit(hit, row, screen.control)
        elements += [Headline(title), *shown] if hit is screen.explained[0] else [Details(title, shown)]
    return elements


def _one_hit(hit: Hit, row: pd.Series, control: str) -> list[Element]:
    elements: list[Element] = []
    if row["status"] != "hit":
        elements.append(
            Note("This is the most distant condition, but no hit, so what follows is exploratory.")
        )
    for measure in ("size", "brightness"):
        if abs(np.log(ratio := row[f"{measure}_ratio"])) > np.log(NOTABLE_RATIO):
            elements.append(
                Note(f"Its {measure} is {ratio:.2f} times the controls', which may explain its distance.")
            )
    elements.append(Gallery(hit.maps, "Typical samples and a control, each with its map", width=104))
    for word, pictures in zip(hit.words.itertuples(), hit.galleries, strict=False):
        title = (
            f"Word {word.word} of {word.block}: {word.share:.0%} of the squared distance; {word.use:.1%} of "
            f"the points, against {word.control_use:.1%} in {control}"
        )
        elements.append(Gallery(pictures, title, width=96))
    return elements


def _methods(screen: Screen) -> str:
    return " ".join(
        [
            *dict.fromkeys(part.methods() for part in screen.recipe.parts[:-1]),
            "No step so far used the labels. Vectors were averaged by condition and group, and centred on "
            f"the mean of {screen.design.reference}. A condition's distance is the root of an unbiased "
            "estimate of "
            "its squared distance from the control.",
            f"It was tested by exchanging its {screen.study.unit}s with the controls of the same batches, in "
            f"up to {screen.ranking['permutations'].max():,} arrangements, and the false discovery rate was "
            "controlled by the method of Benjamini and Hochberg." * screen.study.named,
            "Mean average precision follows Kalinin et al. (Nat Commun 16:5181, 2025), with cosine "
            "similarity and the controls as negatives.",
        ]
    )

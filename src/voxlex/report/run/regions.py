"""Blobs and textures: the shape of the evidence, and what the image looks like there."""

import textwrap
from collections.abc import Sequence

import numpy as np
import pandas as pd

from voxlex.assays.classification import Classification
from voxlex.core.text import format_p, number, shorten
from voxlex.explain.blobs import STRONG_SHARE
from voxlex.explain.findings import describe_findings
from voxlex.explain.haralick import FEATURES, LEVELS
from voxlex.explain.measuring import PATCHES_A_SAMPLE
from voxlex.explain.regions import Regions
from voxlex.report import plots
from voxlex.report.elements import Axes, Details, Element, Figure, Gallery, Note, Table, Text
from voxlex.report.style import GREY, PICTURE_WIDTH, colours

NO_BLOBS = "No voxel is above the threshold, so there is nothing to measure."
MOST_CLASS_PANELS = 6


def blob_elements(run: Classification) -> list[Element]:
    if (regions := run.regions) is None:
        return []
    if not regions.samples["blob count"].any():
        return [Note(NO_BLOBS)]
    tests = regions.tests[~regions.tests["feature"].isin(FEATURES)]
    extent = "volume" if regions.plan.volumetric else "area"
    titles = {
        "blob count": "Blobs a sample",
        "blob size": f"Typical blob {extent} ({regions.plan.size_unit})",
        "covered share": "Share of the sample covered",
    }
    shown = regions.classes[:MOST_CLASS_PANELS]

    def draw_by_class(whole: Axes) -> None:
        grid = plots.panels(whole, 2, len(shown), sharex=True, sharey="row")
        for column, name in zip(grid.T, shown, strict=True):
            rows = regions.by_class[regions.by_class["evidence_for"] == name]
            for axes, measure in zip(column, titles, strict=False):
                plots.superplot(
                    axes, rows[measure], labels=rows["label"], groups=rows["group"], classes=regions.classes
                )
                axes.set_ylabel(titles[measure] if name == shown[0] else "")
                axes.set_xticks([])
            column[0].set_title(f"Evidence for\n{shorten(name, 20)}", size=8.5)
        plots.class_legend(whole, regions.classes)

    elements: list[Element] = [
        Text(
            f"A blob is a connected region of strong evidence: the strongest {STRONG_SHARE:.0%} of the "
            f"study's voxels, by one threshold for all samples ({number(regions.threshold)} log-odds). "
            "Evidence for any class counts, so the regions do not depend on a sample's own label."
        ),
        Text(describe_findings(regions)),
        Gallery(regions.pictures, "Typical samples, with their blobs outlined in magenta", PICTURE_WIDTH),
        _superplots("blobs", regions, tests, list(titles.values())),
        *_test_table(regions, tests, list(titles.values())),
        Details(
            "Blobs of the evidence for each class",
            [
                Figure(
                    "blobs_by_class",
                    draw_by_class,
                    "These have no p-values, since regions chosen for one class make the tests too eager. "
                    "tables/blobs_by_class.csv has every class.",
                    (min(9.6, 2.4 + 2.4 * len(shown)), 4.8),
                )
            ],
        ),
    ]
    if regions.windowed:
        note = (
            f"{regions.windowed:,} of the samples are too large for memory. Their blobs and textures come "
            "from a window in the middle, with counts scaled to the whole; the rest of each is left out."
        )
        elements.insert(1, Note(note))
    return elements


def texture_elements(run: Classification) -> list[Element]:
    if (regions := run.regions) is None:
        return []
    if regions.densities.empty:
        return [Note(NO_BLOBS)]
    every = regions.tests[regions.tests["feature"].isin(FEATURES)]
    channel = every.groupby("channel", sort=False)["p_value"].mean().fillna(1).idxmin()
    tests = every[every["channel"] == channel]
    densities = regions.densities[regions.densities["channel"] == channel]

    def draw_densities(whole: Axes) -> None:
        hues = dict(zip(regions.classes, colours(len(regions.classes)), strict=True))
        for axes, feature in zip(plots.flowing_panels(whole, len(FEATURES), 5), FEATURES, strict=True):
            for label, curve in densities[densities["feature"] == feature].groupby("label"):
                axes.plot(curve["value"], curve["density"], color=hues[label], linewidth=1.3)
            axes.set(xlabel=feature.capitalize(), yticks=[], ylim=(0, None))
            axes.locator_params(axis="x", nbins=3)
            axes.spines["left"].set_visible(False)
        plots.class_legend(whole, regions.classes)

    elements: list[Element] = [
        Text(
            f"Haralick's features describe the image inside the blobs: up to {PATCHES_A_SAMPLE} patches of "
            f"{regions.patch_text} voxels a sample, with each sample's brightness cut into {LEVELS} levels."
            + (
                f" The figures show the channel that differs most, {channel}; the table has all."
                if channel
                else ""
            )
        ),
        _superplots("textures", regions, tests, tests["feature"].str.capitalize().tolist()),
        Figure(
            "texture_densities",
            draw_densities,
            "Densities over all patches of each class. Patches of one sample are not independent, so these "
            "only describe.",
            (9.6, 4.6),
        ),
        *_test_table(regions, every, [name[0].upper() + name[1:] for name in every["measure"]]),
    ]
    if regions.mixed_spacing:
        note = (
            "The samples' voxel sizes differ, and these features compare neighbouring voxels. If voxel "
            "size goes with the condition, that alone can make them differ."
        )
        elements.insert(1, Note(note))
    return elements


def _superplots(name: str, regions: Regions, tests: pd.DataFrame, titles: Sequence[str]) -> Figure:
    samples, classes = regions.samples, regions.classes
    columns = min(
        len(tests), 5 if len(classes) <= 4 else 3 if len(classes) <= 8 else 2 if len(classes) <= 24 else 1
    )
    # Many small panels share a key; a few large ones name their classes.
    keyed = len(tests) > 3 or len(classes) > 8

    def draw(whole: Axes) -> None:
        for axes, title, test in zip(
            plots.flowing_panels(whole, len(tests), columns), titles, tests.itertuples(), strict=True
        ):
            plots.superplot(
                axes, samples[test.measure], labels=samples["label"], groups=samples["group"], classes=classes
            )
            axes.set_title(
                "not tested" * regions.named if np.isnan(test.q_value) else f"q = {format_p(test.q_value)}",
                color=GREY,
                size=8.5,
            )
            axes.set_ylabel(textwrap.fill(title, 32))
            axes.locator_params(axis="y", nbins=4)
            if keyed:
                axes.set_xticks([])
        if keyed:
            plots.class_legend(whole, classes)

    size = 9.6, -(-len(tests) // columns) * (2.1 if keyed else 3.4)
    return Figure(name, draw, plots.superplot_key(samples["label"], samples["group"], regions.unit), size)


def _test_table(regions: Regions, tests: pd.DataFrame, names: Sequence[str]) -> list[Element]:
    two = len(regions.classes) == 2
    columns = [("Measure", list(names))]
    if tests["feature"].isin(FEATURES).all():
        columns.append(("Meaning", tests["feature"].map(FEATURES).tolist()))
    for side, name, heading in zip(("first", "second"), regions.classes, ("Lowest", "Highest"), strict=False):
        means = tests[f"{side}_mean"].tolist()
        described = [
            f"{shorten(label)}: {number(mean)}" for label, mean in zip(tests[side], means, strict=True)
        ]
        columns.append((shorten(name), means) if two else (heading, described))
    columns += regions.named * [
        ("Effect (g)", tests["effect_size"].round(2).tolist()),
        *((letter, list(map(format_p, tests[f"{letter}_value"]))) for letter in "pq"),
        ("Reading", tests["status"].tolist()),
    ]
    frame = pd.DataFrame(dict(enumerate(values for _, values in columns))).set_axis(
        [name for name, _ in columns], axis=1
    )
    caption = (
        "Means and tests use one value a replicate. The effect is Hedges' g, the difference in standard "
        f"deviations{'' if two else ' between the two extreme classes'}. q controls the false discovery "
        f"rate over all {len(regions.tests)} blob and texture tests."
    )
    if not regions.confirmed:
        caption += " The study as a whole does not confirm a difference, so nothing here counts as a finding."
    return [Table(frame, caption if regions.named else "Means over the images.", len(frame))]

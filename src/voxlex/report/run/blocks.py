"""The figures of TopoBoW, for any recipe of several blocks."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from voxlex.assays.classification import Classification
from voxlex.core.text import shorten
from voxlex.explain.blocks import SHUFFLES, FeatureBlocks
from voxlex.report.elements import Axes, Element, Figure, Note
from voxlex.report.plots import class_legend, panels
from voxlex.report.style import FAINT, GREY, INK, PALETTE, colours

_MOST_COLUMNS = 1000
_MOST_LINES = 60
_WIDE = 9.4


def _importance_bars(importance: pd.DataFrame) -> Figure:
    def draw(axes: Axes) -> None:
        places = range(len(importance))
        axes.barh(
            places, importance["balanced_accuracy_lost"], xerr=importance["sd"], color=PALETTE[0], ecolor=INK
        )
        axes.axvline(0, color=INK, linewidth=0.7)
        axes.set_yticks(places, map(shorten, importance["block"]))
        axes.set(xlabel="Balanced accuracy lost", ylim=(len(importance) - 0.4, -0.6))

    caption = (
        "Permutation importance: each block was shuffled among the held-out samples (mean and SD of "
        f"{SHUFFLES} shuffles). A block that others can stand in for loses little, however informative it is."
    )
    return Figure("block_importance", draw, caption, (4.6, max(3.6, 0.22 * len(importance))))


def metrics_radar(metrics: pd.DataFrame) -> Figure:
    """One outline for each row: its name in the first column, and scores from 0 to 1 in the others."""

    def draw(axes: Axes) -> None:
        angles = np.linspace(0, 2 * np.pi, metrics.shape[1] - 1, endpoint=False)
        radar = _radar(axes, angles, metrics.iloc[:, 1:].to_numpy(float), linewidth=1.6)
        radar.set_xticks(angles, metrics.columns[1:])
        radar.set_ylim(0, 1)
        names = [shorten(name) for name in metrics.iloc[:, 0]]
        radar.legend(radar.lines, names, loc="upper center", bbox_to_anchor=(0.5, -0.15), ncols=2)

    return Figure("metrics_radar", draw, "Out-of-fold scores. All but accuracy are means over the classes.")


def block_elements(run: Classification) -> list[Element]:
    if (profile := run.feature_blocks) is None:
        return []
    boxes, importance, step = (
        profile.tables["block_boxes"],
        profile.tables["block_importance"],
        _shown(profile)[1],
    )
    thinned = f" One feature in {step} is drawn." * int(step > 1)
    unmeasured = Note("No fold holds two classes, so the blocks' importance cannot be measured.")
    return [
        unmeasured if importance is None else _importance_bars(importance),
        metrics_radar(profile.tables["metrics_radar"]),
        Figure(
            "feature_vectors",
            lambda axes: _vectors(axes, profile),
            "Standardised features by class. Above: some single samples, and each class's mean in bold. "
            f"Below: mean ± SD.{thinned}",
            (_WIDE, 4.8),
        ),
        Figure(
            "feature_radar",
            lambda axes: _feature_radar(axes, profile),
            "Each class's mean features around a circle. The dark ring is the mean of all samples.",
            (4.6, 3.8),
        ),
        Figure(
            "block_boxes",
            lambda axes: _boxes(axes, boxes, profile.classes),
            "Standardised values by block: median, quartiles, and 5th to 95th percentile.",
            (4.6 if len(boxes) <= 15 else _WIDE, 3.8),
        ),
    ]


def _shown(profile: FeatureBlocks) -> np.ndarray:
    """No more columns than a figure can resolve."""
    return np.arange(0, width := profile.means.shape[1], -(-width // _MOST_COLUMNS))


def _vectors(whole: Axes, profile: FeatureBlocks) -> None:
    single, bands = panels(whole, 2, sharex=True, sharey=True)[:, 0]
    shown, count = _shown(profile), len(profile.classes)
    for rows, mean, sd, colour in zip(
        profile.by_class, profile.means[:, shown], profile.sds[:, shown], colours(count), strict=True
    ):
        lines = rows[: max(1, _MOST_LINES // count), shown].T
        single.plot(shown, lines, color=colour, linewidth=0.3, alpha=0.2, rasterized=True, zorder=1)
        bands.fill_between(
            shown, mean - sd, mean + sd, color=colour, alpha=0.3 / count**0.5, lw=0, rasterized=True
        )
        for axes in (single, bands):
            axes.plot(shown, mean, color=colour, linewidth=0.9)
    for axes in (single, bands):
        for columns in profile.sets.values():
            axes.axvline(columns[0], color=GREY, linewidth=0.6)
        axes.set(ylabel="SDs from the mean", xlim=(0, profile.means.shape[1] - 1))
    reach = np.percentile(np.abs(profile.means) + profile.sds, 99.5) + 0.5
    bands.set(xlabel="Feature", ylim=(-reach, reach))
    top = single.secondary_xaxis("top")
    top.set_ticks(
        [columns.mean() for columns in profile.sets.values()], [shorten(name, 20) for name in profile.sets]
    )
    top.tick_params(length=0, labelrotation=0 if len(profile.sets) <= 6 else 45)
    class_legend(whole, profile.classes)


def _feature_radar(axes: Axes, profile: FeatureBlocks) -> None:
    turn = 2 * np.pi / profile.means.shape[1]
    axes = _radar(axes, _shown(profile) * turn, profile.means[:, _shown(profile)], linewidth=0.6)
    reach = np.abs(profile.means).max() + 0.1
    axes.plot(np.linspace(0, 2 * np.pi, 120), np.zeros(120), color=INK, linewidth=0.7)
    for columns in profile.sets.values():
        axes.axvline(columns[0] * turn, color=GREY, linewidth=0.6)
    axes.set_xticks(
        [columns.mean() * turn for columns in profile.sets.values()],
        [shorten(name, 16) for name in profile.sets],
    )
    axes.xaxis.grid(False)
    axes.set(ylim=(-1.3 * reach, reach), yticks=[])


def _radar(axes: Axes, angles: np.ndarray, outlines: np.ndarray, *, linewidth: float) -> Axes:
    polar = {"projection": "polar", "theta_offset": np.pi / 2, "theta_direction": -1}
    axes = panels(axes, subplot_kw=polar)[0, 0]
    for values, colour in zip(outlines, colours(len(outlines)), strict=True):
        axes.plot(
            [*angles, 2 * np.pi], [*values, values[0]], color=colour, linewidth=linewidth, clip_on=False
        )
    axes.grid(color=FAINT)
    axes.spines["polar"].set_color(FAINT)
    axes.tick_params(axis="x", pad=12)
    axes.tick_params(axis="y", labelsize=7, labelcolor=GREY)
    return axes


def _boxes(axes: Axes, boxes: pd.DataFrame, classes: Sequence[str]) -> None:
    count = len(classes)
    names, step = boxes["block"].iloc[::count], 0.8 / count
    for place, colour in enumerate(colours(count)):
        own, x = boxes.iloc[place::count], np.arange(len(names)) + (place + 0.5) * step - 0.4
        axes.vlines(x, own["p5"], own["p95"], color=colour, linewidth=0.9)
        axes.bar(x, own["q3"] - own["q1"], 0.85 * step, own["q1"], color=colour)
        axes.hlines(own["median"], x - 0.42 * step, x + 0.42 * step, color=INK, linewidth=1)
    axes.set_xticks(range(len(names)), map(shorten, names), rotation=25, ha="right", rotation_mode="anchor")
    axes.set_ylabel("SDs from the mean")
    class_legend(axes, classes)

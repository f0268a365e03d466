"""The figures of TopoBoW, for any recipe of several blocks."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np

from voxlex.report.elements import Element, Figure
from voxlex.report.plots import class_legend
from voxlex.report.style import FAINT, GREY, INK, PALETTE, colours, shorten

if TYPE_CHECKING:
    import pandas as pd
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure as Canvas

_MOST_COLUMNS = 1000
_MOST_LINES = 60
_WIDE = 9.4


@dataclass(frozen=True, eq=False)
class Profile:
    """Standardised vectors: the columns of each set, the rows of each class, and their means and SDs."""

    classes: Sequence[str]
    sets: Mapping[str, np.ndarray]
    by_class: Sequence[np.ndarray]
    means: np.ndarray
    sds: np.ndarray

    @property
    def width(self) -> int:
        return self.means.shape[1]

    @property
    def shown(self) -> np.ndarray:
        """No more columns than a figure can resolve."""
        return np.arange(0, self.width, -(-self.width // _MOST_COLUMNS))


def importance_bars(importance: "pd.DataFrame", shuffles: int) -> Figure:
    def draw(canvas: "Canvas") -> None:
        axes, places = canvas.subplots(), range(len(importance))
        axes.barh(
            places, importance["balanced_accuracy_lost"], xerr=importance["sd"], color=PALETTE[0], ecolor=INK
        )
        axes.axvline(0, color=INK, linewidth=0.7)
        axes.set_yticks(places, map(shorten, importance["block"]))
        axes.set(xlabel="Balanced accuracy lost", ylim=(len(importance) - 0.4, -0.6))

    caption = (
        "Permutation importance: each block was shuffled among the held-out samples (mean and SD of "
        f"{shuffles} shuffles). A block that others can stand in for loses little, however informative it is."
    )
    return Figure("block_importance", draw, caption, (4.6, max(3.6, 0.22 * len(importance))))


def metrics_radar(metrics: "pd.DataFrame") -> Figure:
    """One outline for each row: its name in the first column, and scores from 0 to 1 in the others."""

    def draw(canvas: "Canvas") -> None:
        angles = np.linspace(0, 2 * np.pi, metrics.shape[1] - 1, endpoint=False)
        axes = _radar(canvas, angles, metrics.iloc[:, 1:].to_numpy(float), linewidth=1.6)
        axes.set_xticks(angles, metrics.columns[1:])
        axes.set_ylim(0, 1)
        names = [shorten(name) for name in metrics.iloc[:, 0]]
        canvas.legend(axes.lines, names, loc="outside lower center", ncols=2)

    return Figure("metrics_radar", draw, "Out-of-fold scores. All but accuracy are means over the classes.")


def feature_figures(profile: Profile, boxes: "pd.DataFrame") -> list[Element]:
    thinned = "" if len(profile.shown) == profile.width else f" One feature in {profile.shown[1]} is drawn."
    return [
        Figure(
            "feature_vectors",
            lambda canvas: _vectors(canvas, profile),
            "Standardised features by class. Above: some single samples, and each class's mean in bold. "
            f"Below: mean ± SD.{thinned}",
            (_WIDE, 4.8),
        ),
        Figure(
            "feature_radar",
            lambda canvas: _feature_radar(canvas, profile),
            "Each class's mean features around a circle. The dark ring is the mean of all samples.",
            (4.6, 3.8),
        ),
        Figure(
            "block_boxes",
            lambda canvas: _boxes(canvas, boxes, profile.classes),
            "Standardised values by block: median, quartiles, and 5th to 95th percentile.",
            (4.6 if len(boxes) <= 15 else _WIDE, 3.8),
        ),
    ]


def _vectors(canvas: "Canvas", profile: Profile) -> None:
    single, bands = canvas.subplots(2, sharex=True, sharey=True)
    shown, count = profile.shown, len(profile.classes)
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
        axes.set(ylabel="SDs from the mean", xlim=(0, profile.width - 1))
    reach = np.percentile(np.abs(profile.means) + profile.sds, 99.5) + 0.5
    bands.set(xlabel="Feature", ylim=(-reach, reach))
    top = single.secondary_xaxis("top")
    top.set_ticks(
        [columns.mean() for columns in profile.sets.values()], [shorten(name, 20) for name in profile.sets]
    )
    top.tick_params(length=0, labelrotation=0 if len(profile.sets) <= 6 else 45)
    class_legend(bands, profile.classes)


def _feature_radar(canvas: "Canvas", profile: Profile) -> None:
    turn = 2 * np.pi / profile.width
    axes = _radar(canvas, profile.shown * turn, profile.means[:, profile.shown], linewidth=0.6)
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


def _radar(canvas: "Canvas", angles: np.ndarray, outlines: np.ndarray, *, linewidth: float) -> "Axes":
    axes = canvas.add_subplot(projection="polar", theta_offset=np.pi / 2, theta_direction=-1)
    for values, colour in zip(outlines, colours(len(outlines)), strict=True):
        axes.plot(
            [*angles, 2 * np.pi], [*values, values[0]], color=colour, linewidth=linewidth, clip_on=False
        )
    axes.grid(color=FAINT)
    axes.spines["polar"].set_color(FAINT)
    axes.tick_params(axis="x", pad=12)
    axes.tick_params(axis="y", labelsize=7, labelcolor=GREY)
    return axes


def _boxes(canvas: "Canvas", boxes: "pd.DataFrame", classes: Sequence[str]) -> None:
    axes, count = canvas.subplots(), len(classes)
    names, step = boxes["block"].iloc[::count], 0.8 / count
    for place, colour in enumerate(colours(count)):
        own, x = boxes.iloc[place::count], np.arange(len(names)) + (place + 0.5) * step - 0.4
        axes.vlines(x, own["p5"], own["p95"], color=colour, linewidth=0.9)
        axes.bar(x, own["q3"] - own["q1"], 0.85 * step, own["q1"], color=colour)
        axes.hlines(own["median"], x - 0.42 * step, x + 0.42 * step, color=INK, linewidth=1)
    axes.set_xticks(range(len(names)), map(shorten, names), rotation=25, ha="right", rotation_mode="anchor")
    axes.set_ylabel("SDs from the mean")
    class_legend(axes, classes)

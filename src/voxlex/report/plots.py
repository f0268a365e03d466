"""Plots that several reports share. Each draws on the axes it is given."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd

from voxlex.core.text import number, shorten
from voxlex.report.elements import Axes
from voxlex.report.style import FAINT, GREY, INK, colours

# Beyond this many marks, a layer is stored as pixels, to keep the SVG small.
MOST_VECTOR_MARKS = 1000


def panels(axes: Axes, rows: int = 1, columns: int = 1, **sharing: Any) -> np.ndarray:
    """Fill the place of some axes with a grid of new ones. The old ones shrink aside, to bear a legend."""
    if rows == columns == 1 and "subplot_kw" not in sharing:
        return np.array([[axes]])
    axes.set_axis_off()
    (left, bottom), (right, top) = axes.get_position().get_points()
    place = (
        axes.get_subplotspec() or axes.figure.add_gridspec(left=left, bottom=bottom, right=right, top=top)[0]
    )
    beside = place.subgridspec(1, 2, width_ratios=[1000, 1], wspace=0)
    axes.set_subplotspec(beside[1])
    return beside[0].subgridspec(rows, columns).subplots(squeeze=False, **sharing)


def flowing_panels(axes: Axes, count: int, columns: int, **sharing: Any) -> list[Axes]:
    """So many `panels`, row after row."""
    grid = panels(axes, -(-count // columns), min(count, columns), **sharing).ravel().tolist()
    for unused in grid[count:]:
        unused.remove()
    return grid[:count]


def roc(
    axes: Axes, curves: Sequence[tuple[str, np.ndarray, np.ndarray]], *, hues: Sequence[str] = ()
) -> None:
    """ROC curves, each as (legend text, false positive rates, true positive rates)."""
    axes.plot([0, 1], [0, 1], color=FAINT, linewidth=1, linestyle="--")
    lines = [
        axes.plot(false, true, color=colour, clip_on=False)[0]
        for (_, false, true), colour in zip(curves, hues or colours(len(curves)), strict=True)
    ]
    axes.set(xlim=(-0.02, 1), ylim=(0, 1.02), xlabel="False positive rate", ylabel="True positive rate")
    if len(curves) <= 12:
        axes.legend(lines, [name for name, _, _ in curves], loc="lower right", handlelength=1.2)


def confusion(axes: Axes, counts: np.ndarray, classes: Sequence[str]) -> None:
    """A confusion matrix with true classes as rows, shaded by each row's shares."""
    counts = np.asarray(counts)
    shares = counts / np.maximum(counts.sum(axis=1, keepdims=True), 1)
    edges = np.arange(len(classes) + 1) - 0.5
    axes.pcolormesh(edges, edges, shares, cmap="Blues", vmin=0, vmax=1, rasterized=len(classes) > 20)
    if len(classes) <= 20:
        size = 9 if len(classes) <= 8 else 7
        for (row, column), count in np.ndenumerate(counts):
            colour = "white" if shares[row, column] > 0.55 else INK if count else GREY
            axes.text(column, row, f"{count:,}", ha="center", va="center", color=colour, fontsize=size)
    class_ticks(axes, classes)
    axes.set_yticks(range(len(classes)), [shorten(name) for name in classes])
    axes.set(xlabel="Predicted class", ylabel="True class", ylim=(len(classes) - 0.5, -0.5))
    axes.tick_params(length=0)
    axes.spines[:].set_visible(False)


def superplot(
    axes: Axes,
    values: np.ndarray,
    *,
    labels: Sequence[str] | np.ndarray,
    groups: Sequence[str] | np.ndarray,
    classes: Sequence[str] | None = None,
    hues: Sequence[str] = (),
) -> None:
    """Samples as small dots, replicates' means as large ones, and the mean of those as a bar.

    A replicate that holds several classes is joined by a line. Missing values are left out.
    After Lord et al., J Cell Biol 219:e202001064 (2020).
    """
    samples = pd.DataFrame({"value": np.asarray(values, float), "label": labels, "group": groups})
    classes = sorted(set(samples["label"])) if classes is None else classes
    samples["place"] = samples["label"].map({name: place for place, name in enumerate(classes)})
    # Styles follow the design and not the missing values, so that all panels of a figure are alike.
    units = len(samples.drop_duplicates(["place", "group"]))
    nested, few = units < len(samples), units <= 12 * len(classes)
    samples = samples[np.isfinite(samples["value"])]
    means = samples.groupby(["place", "group"], as_index=False)["value"].mean()
    means["x"] = means["place"] + _offsets(means["place"].to_numpy(), 0.22 if nested else 0.3)
    paired = means[means.duplicated("group", keep=False)]
    if len(paired):
        # One line with gaps, since a thousand lines draw slowly.
        gaps = paired.drop_duplicates("group").assign(x=np.nan)
        path = pd.concat([paired, gaps]).sort_values("group", kind="stable")
        many = len(paired) > MOST_VECTOR_MARKS
        axes.plot(path["x"], path["value"], color=GREY, linewidth=0.5, alpha=0.5, zorder=1, rasterized=many)

    for place, colour in enumerate(hues or colours(len(classes))):
        dots = samples.loc[samples["place"] == place, "value"].to_numpy()
        own = means[means["place"] == place]
        if nested:
            small = {"markersize": 2.6, "alpha": 0.35, "rasterized": len(samples) > MOST_VECTOR_MARKS}
            spread = place + _offsets(np.zeros(len(dots)), 0.34)
            axes.plot(spread, dots, "o", color=colour, markeredgewidth=0, zorder=1, **small)
        edge = {"markeredgecolor": INK, "markeredgewidth": 0.6 if few or nested else 0}
        large = {
            "markersize": 6 if few else 4.2 if nested else 3.4,
            "rasterized": len(means) > MOST_VECTOR_MARKS,
        }
        axes.plot(own["x"], own["value"], "o", color=colour, alpha=0.9 if few else 0.7, **edge, **large)
    centres = means.groupby("place")["value"].mean()
    axes.hlines(centres, centres.index - 0.36, centres.index + 0.36, color=INK, linewidth=1.3, zorder=3)
    axes.set_xlim(-0.6, len(classes) - 0.4)
    class_ticks(axes, classes)


def superplot_key(labels: Sequence[str] | np.ndarray, groups: Sequence[str] | np.ndarray, unit: str) -> str:
    """How to read a `superplot` of these samples, for its caption. `unit` is what a group is."""
    units = set(zip(labels, groups, strict=True))
    if len(units) == len(labels):
        key = f"Dots are samples, each its own {unit}, and bars are their means."
    else:
        key = f"Small dots are samples, large dots are the {unit}s' means, and bars are the means of those."
    return key + f" Lines join the classes of one {unit}." * (len(set(groups)) < len(units))


def _offsets(places: np.ndarray, width: float) -> np.ndarray:
    """Sideways shifts that spread the dots of each place evenly. `places` is sorted."""
    ranks = np.arange(len(places)) - np.searchsorted(places, places)
    return ((0.5 + ranks * 0.618034) % 1 - 0.5) * 2 * width


def class_ticks(axes: Axes, classes: Sequence[str]) -> None:
    """Name the classes along x, slanted if they would collide."""
    names = [shorten(name) for name in classes]
    inches = 1.25 * axes.get_position().width * axes.figure.bbox.width / axes.figure.dpi - 0.45
    if (0.066 * max(map(len, names)) + 0.05) * len(names) > inches:
        axes.set_xticks(range(len(names)), names, rotation=40, ha="right", rotation_mode="anchor")
    else:
        axes.set_xticks(range(len(names)), names)


def class_legend(axes: Axes, classes: Sequence[str]) -> None:
    """A key to the classes' colours, to the right of the axes."""
    from matplotlib.lines import Line2D

    dots = [Line2D([], [], marker="o", linestyle="", color=colour) for colour in colours(len(classes))]
    place = {"loc": "upper left", "bbox_to_anchor": (1, 1), "ncols": 1 + len(classes) // 18}
    axes.legend(dots, [shorten(name) for name in classes], handletextpad=0.1, **place)


def log_scale(axes: Axes, axis: str = "y") -> None:
    """A logarithmic axis with plain numbers; matplotlib's own labels need mathtext, which is off."""
    from matplotlib.ticker import LogLocator, NullFormatter

    axes.set(**{f"{axis}scale": "log"})
    scale = getattr(axes, f"{axis}axis")
    low, high = scale.get_view_interval()
    scale.set_major_locator(LogLocator(subs=(1,) if high > 100 * low else (1, 2, 5)))
    scale.set_major_formatter(lambda value, _: number(value))
    scale.set_minor_formatter(NullFormatter())

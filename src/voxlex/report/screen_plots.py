"""The figures of a screen."""

from collections.abc import Iterable

import numpy as np
import pandas as pd

from voxlex.core.text import shorten
from voxlex.core.wells import ROWS, well_position
from voxlex.report.elements import Axes
from voxlex.report.plots import MOST_VECTOR_MARKS
from voxlex.report.style import FAINT, INK, PALETTE

PLATES = ((2, 3), (3, 4), (4, 6), (6, 8), (8, 12), (16, 24), (32, 48))


def ranking(top: pd.DataFrame, replicates: pd.DataFrame, control: str, axes: Axes) -> None:
    names = [*top["label"], control]
    colours = np.where(top["status"] == "hit", PALETTE[4], FAINT)
    axes.barh(range(len(top)), top["distance"], height=0.75, color=colours)
    places = replicates["label"].map({name: place for place, name in enumerate(names)})
    many = places.count() > MOST_VECTOR_MARKS
    axes.plot(
        replicates["distance"], places, "o", color=INK, markersize=2.8, alpha=0.6, mew=0, rasterized=many
    )
    marks = [*np.where(top["tested"], "", " (untested)"), " (control)"]
    axes.set_yticks(
        range(len(names)), [shorten(name) + mark for name, mark in zip(names, marks, strict=True)]
    )
    axes.set(xlabel="Distance from the control", ylim=(len(names) - 0.4, -0.6), xlim=(0, None))
    axes.tick_params(axis="y", length=0)


def similarity(cosines: pd.DataFrame, axes: Axes) -> None:
    """A heat map with like conditions side by side."""
    from scipy.cluster.hierarchy import leaves_list, linkage

    values = cosines.to_numpy()
    tree = linkage(1 - values[np.triu_indices(len(values), 1)], "average", optimal_ordering=True)
    order = leaves_list(tree)
    names = [shorten(name, 20) for name in cosines.index[order]]
    edges = np.arange(len(order) + 1) - 0.5
    cells = axes.pcolormesh(
        edges, edges, values[np.ix_(order, order)], cmap="RdBu_r", vmin=-1, vmax=1, rasterized=True
    )
    axes.set_xticks(range(len(names)), names, rotation=90)
    axes.set_yticks(range(len(names)), names)
    axes.set(aspect="equal", ylim=(len(names) - 0.5, -0.5))
    axes.tick_params(length=0, labelsize=8)
    axes.spines[:].set_visible(False)
    axes.figure.colorbar(cells, ax=axes, label="Cosine similarity", shrink=0.6)


def plate_shape(wells: Iterable[str]) -> tuple[int, int]:
    """The smallest standard plate that has these wells."""
    rows, columns = _positions(wells).max(axis=0) + 1
    return next(((high, wide) for high, wide in PLATES if rows <= high and columns <= wide), (rows, columns))


def plate(wells: pd.DataFrame, axes: Axes, *, shape: tuple[int, int], control: str, most: float) -> None:
    """Wells coloured by distance, on a scale up to `most` that all plates share."""
    distances = wells.groupby("well")["distance"].mean()
    grid = np.full(shape, np.nan)
    grid[*_positions(distances.index).T] = distances
    (rows, columns) = shape
    edges = np.arange(columns + 1) - 0.5, np.arange(rows + 1) - 0.5
    style = {"edgecolors": "white", "linewidth": 12 / columns, "rasterized": grid.size > MOST_VECTOR_MARKS}
    cells = axes.pcolormesh(*edges, grid, cmap="viridis", vmin=0, vmax=max(2.0, most), **style)
    y, x = _positions(wells["well"][wells["label"] == control]).T
    axes.plot(x, y, "o", markerfacecolor="none", markeredgecolor="white", markersize=120 / columns)
    step = 1 + columns // 25
    axes.set_xticks(range(0, columns, step), [str(column + 1) for column in range(0, columns, step)])
    axes.set_yticks(range(0, rows, step), ROWS[:rows:step])
    axes.set(aspect="equal", ylim=(rows - 0.5, -0.5), facecolor=FAINT)
    axes.tick_params(length=0, labelsize=8 if columns <= 12 else 6, labeltop=True, labelbottom=False)
    axes.spines[:].set_visible(False)
    axes.figure.colorbar(cells, ax=axes, label="Distance", shrink=0.7)


def _positions(wells: Iterable[str]) -> np.ndarray:
    return np.array([well_position(well) for well in wells], int).reshape(-1, 2)

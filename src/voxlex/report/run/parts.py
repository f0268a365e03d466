"""The figures of fitted parts: attention, reconstructions, and the choice of the number of words."""

from functools import partial

import numpy as np
import pandas as pd

from voxlex.assays.classification import Classification
from voxlex.core.text import shorten
from voxlex.report import plots
from voxlex.report.elements import Axes, Element, Figure, Text
from voxlex.report.style import GREY, INK, PALETTE


def attention_elements(run: Classification) -> list[Element]:
    if run.attention is None:
        return []
    maps, contents = run.attention.maps, run.attention.contents

    def draw(whole: Axes) -> None:
        panels = plots.panels(whole, 1, len(maps), sharey=True)[0]
        edges, top = np.arange(len(contents) + 1) - 0.5, max(weights.max() for weights in maps.values())
        for axes, (title, weights) in zip(panels, maps.items(), strict=True):
            mesh = axes.pcolormesh(edges, edges, weights, cmap="viridis", vmin=0, vmax=top)
            axes.set_xticks(range(len(contents)), contents, rotation=90)
            axes.set_title(_short_lines(title), fontsize=8)
            axes.set_aspect("equal")
        panels[0].set_yticks(range(len(contents)), contents)
        panels[0].invert_yaxis()
        whole.figure.colorbar(mesh, ax=panels, shrink=0.6, label="Attention")

    key = "; ".join(f"{segment}: {', '.join(names) or 'padding'}" for segment, names in contents.items())
    caption = (
        f"How much each segment (row) attends to each other (column) in held-out samples. Features {key}."
    )
    return [
        Text("Attention shows how the network mixes its input. It is no evidence that a feature matters."),
        Figure("attention", draw, caption, (9.4, 2.5)),
    ]


def reconstruction_elements(run: Classification) -> list[Element]:
    """Each triple is a sample (3, C, Z, Y, X) as it is, with NaN where it was hidden, and filled in again."""
    triples = run.reconstructions

    def draw(whole: Axes) -> None:
        grid = plots.panels(whole, 3, len(triples), subplot_kw={"xticks": [], "yticks": []})
        for column, (title, triple) in zip(grid.T, triples.items(), strict=True):
            planes = triple[:, :, triple.shape[2] // 2]
            colour = np.moveaxis(planes[:, np.arange(3) % planes.shape[1]], 1, -1)
            low, high = colour[0].min(), colour[0].max()
            shades = ((colour - low) / (high - low or 1)).clip(0, 1)
            for axes, picture in zip(
                column, np.where(np.isnan(shades), [0.45, 0.6, 0.8], shades), strict=True
            ):
                axes.imshow(picture, interpolation="none")
                axes.set_frame_on(False)
            column[0].set_title(_short_lines(title), fontsize=8)
        for axes, name in zip(grid[:, 0], ("Original", "Masked", "Reconstructed"), strict=True):
            axes.set_ylabel(name)

    caption = (
        "Held-out samples as the network sees them, with the hidden blocks in pale blue, and with its guess "
        "in their place. Of a volume, the middle plane is shown."
    )
    return [Figure("reconstructions", draw, caption, (0.5 + 1.8 * len(triples), 5.8))] if triples else []


def _short_lines(title: str) -> str:
    return "\n".join(shorten(line, 20) for line in title.splitlines())


def elbow_elements(run: Classification) -> list[Element]:
    if (curves := run.elbows) is None:
        return []
    elements: list[Element] = [
        Text(
            "The elbow is the number of words whose squared error lies furthest below the dashed line. "
            "Each fold made its own choice from its training samples; these curves are the final model's."
        )
    ]
    for place, (name, curve) in enumerate(curves.groupby("block", sort=False)):
        folds = ", ".join(f"{row.words} in {row.folds}" for row in curve.itertuples() if row.folds)
        caption = f"{name}: {curve['words'][curve['chosen']].item()} words. The folds chose {folds}."
        elements.append(Figure(f"elbow_{place + 1}", partial(_draw_elbow, curve), caption, (4.0, 3.0)))
    return elements


def _draw_elbow(curve: pd.DataFrame, axes: Axes) -> None:
    ends, chosen = curve.iloc[[0, -1]], curve[curve["chosen"]]
    axes.plot(ends["words"], ends["sse"], "--", color=GREY, linewidth=1)
    axes.plot(curve["words"], curve["sse"], "o-", color=PALETTE[0], markersize=4)
    axes.plot(chosen["words"], chosen["sse"], "o", markersize=11, fillstyle="none", color=INK)
    axes.set(xticks=curve["words"], xlabel="Words", ylabel="Sum of squared errors")

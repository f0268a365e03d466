"""The figures of the networks: attention, and reconstructions."""

from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING

import numpy as np

from voxlex.report.elements import Element, Figure, Text
from voxlex.report.style import shorten

if TYPE_CHECKING:
    from matplotlib.figure import Figure as Canvas


def attention_maps(maps: Mapping[str, np.ndarray], contents: Mapping[str, Sequence[str]]) -> list[Element]:
    """Square maps by title, and the sets of features that lie in each segment."""

    def draw(canvas: "Canvas") -> None:
        panels = canvas.subplots(1, len(maps), sharey=True)
        edges, top = np.arange(len(contents) + 1) - 0.5, max(weights.max() for weights in maps.values())
        for axes, (title, weights) in zip(panels, maps.items(), strict=True):
            mesh = axes.pcolormesh(edges, edges, weights, cmap="viridis", vmin=0, vmax=top)
            axes.set_xticks(range(len(contents)), contents, rotation=90)
            axes.set_title(_short_lines(title), fontsize=8)
            axes.set_aspect("equal")
        panels[0].set_yticks(range(len(contents)), contents)
        panels[0].invert_yaxis()
        canvas.colorbar(mesh, ax=panels, shrink=0.6, label="Attention")

    key = "; ".join(f"{segment}: {', '.join(names) or 'padding'}" for segment, names in contents.items())
    caption = (
        f"How much each segment (row) attends to each other (column) in held-out samples. Features {key}."
    )
    return [
        Text("Attention shows how the network mixes its input. It is no evidence that a feature matters."),
        Figure("attention", draw, caption, (9.4, 2.5)),
    ]


def reconstructions(triples: Mapping[str, np.ndarray]) -> Figure:
    """By title, a sample (3, C, Z, Y, X) as it is, with NaN where it was hidden, and filled in again."""

    def draw(canvas: "Canvas") -> None:
        grid = canvas.subplots(3, len(triples), squeeze=False, subplot_kw={"xticks": [], "yticks": []})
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
    return Figure("reconstructions", draw, caption, (0.5 + 1.8 * len(triples), 5.8))


def _short_lines(title: str) -> str:
    return "\n".join(shorten(line, 20) for line in title.splitlines())

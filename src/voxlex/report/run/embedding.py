"""The samples as points, with or without labels."""

from collections.abc import Sequence
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from voxlex.explain.embedding import Embedding
from voxlex.report import plots
from voxlex.report.elements import Details, Element, Figure, Note, Picture, Scatter
from voxlex.report.style import colours

if TYPE_CHECKING:
    import matplotlib.figure


def embedding_elements(
    embedding: Embedding, points: pd.DataFrame, pictures: Sequence[Picture]
) -> list[Element]:
    """The clickable plot, and a still one. `points` is as for `Scatter`; its second column colours both."""
    layouts = {"PCA": embedding.pca[:, :2], "PCA in 3D": embedding.pca[:, :3]}
    planes = [
        (embedding.pca, [f"PC {axis + 1} ({embedding.explained[axis]:.0%} of variance)" for axis in (0, 1)])
    ]
    caption = (
        "Each point is a sample, placed without its label. Samples that lie close have similar profiles."
    )
    if embedding.method == "umap":
        layouts = {"UMAP": embedding.plane, "UMAP in 3D": embedding.space} | layouts
        planes.insert(0, (embedding.plane, ["UMAP 1", "UMAP 2"]))
        caption += " In UMAP, the sizes of clusters and the gaps between them mean little."
    names, codes = np.unique(points.iloc[:, 1].astype(str).to_numpy(object), return_inverse=True)

    def draw(figure: "matplotlib.figure.Figure") -> None:
        order = np.random.default_rng(0).permutation(len(points))  # So that no class hides the others.
        style = {"s": np.clip(4000 / len(points), 3, 24), "linewidths": 0, "alpha": 0.85}
        for axes, (plane, titles) in zip(
            figure.subplots(1, len(planes), squeeze=False)[0], planes, strict=True
        ):
            hues = np.array(colours(len(names)))[codes[order]]
            axes.scatter(
                *plane[order, :2].T, c=hues, rasterized=len(points) > plots.MOST_VECTOR_MARKS, **style
            )
            axes.set(xlabel=titles[0], ylabel=titles[1], xticks=[], yticks=[])
        plots.class_legend(axes, names.tolist())

    still = Figure("embedding", draw, f"Coloured by {points.columns[1]}.", (1.6 + 3.9 * len(planes), 3.8))
    return [
        *map(Note, embedding.notes),
        Scatter(layouts, points, pictures, caption),
        Details("As a still figure", [still]),
    ]

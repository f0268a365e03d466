"""The samples as points and in clusters, with or without labels."""

import numpy as np
import pandas as pd

from voxlex.assays.profiling import Profiling
from voxlex.report import plots
from voxlex.report.elements import Axes, Details, Element, Figure, Note, Scatter, Text
from voxlex.report.style import colours

# Below this silhouette, the usual reading is that there is no substantial structure.
DISTINCT = 0.25


def embedding_elements(assay: Profiling) -> list[Element]:
    """The clickable plot and a still one, both coloured by label or else by cluster."""
    embedding, results = assay.embedding, assay.point_columns
    points = assay.described.table({**results, **assay.measurements[assay.point_measures]})
    points = points.drop(columns=["path", "offset_z", "offset_y", "offset_x"], errors="ignore")
    if points["label"].any():
        points["label"] = pd.Categorical(points["label"])
    else:
        points = points[["id", *results, *points.columns.drop(["id", "label", *results])]]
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

    def draw(whole: Axes) -> None:
        order = np.random.default_rng(0).permutation(len(points))  # So that no class hides the others.
        style = {"s": np.clip(4000 / len(points), 3, 24), "linewidths": 0, "alpha": 0.85}
        for axes, (plane, titles) in zip(plots.flowing_panels(whole, len(planes), 2), planes, strict=True):
            hues = np.array(colours(len(names)))[codes[order]]
            axes.scatter(
                *plane[order, :2].T, c=hues, rasterized=len(points) > plots.MOST_VECTOR_MARKS, **style
            )
            axes.set(xlabel=titles[0], ylabel=titles[1], xticks=[], yticks=[])
        plots.class_legend(whole, names.tolist())

    still = Figure("embedding", draw, f"Coloured by {points.columns[1]}.", (1.6 + 3.9 * len(planes), 3.8))
    return [
        *map(Note, embedding.notes),
        Scatter(layouts, points, assay.thumbnails, caption),
        Details("As a still figure", [still]),
    ]


def cluster_elements(assay: Profiling) -> list[Element]:
    """How distinct the clusters are and, with classes, how well they match them."""
    clusters, classes = assay.clusters, assay.study.classes
    if clusters.silhouette is None:
        return [Note("There are too few different samples to form clusters.")]
    text = (
        f"k-means on the principal components made {clusters.count} clusters, without placing any sample by "
        f"its label. Their silhouette is {clusters.silhouette:.2f}, where 1 means wholly separate and 0 "
        "overlapping."
    )
    if clusters.silhouette < DISTINCT:
        text += " That is low: they are better read as parts of a continuum than as distinct kinds."
    if (counts := clusters.counts) is None:
        return [Text(text)]
    text += (
        f" Their purity is {clusters.purity:.2f}: that share of the samples is of its cluster's commonest "
        f"class. No partition gives less than {clusters.least_purity:.2f}."
    )

    def draw(axes: Axes) -> None:
        numbers = range(1, clusters.count + 1)
        starts = counts.cumsum(axis=1) - counts
        for widths, lefts, colour in zip(counts.T, starts.T, colours(len(classes)), strict=True):
            axes.barh(numbers, widths, 0.7, lefts, color=colour)
        axes.set(xlabel="Samples", ylabel="Cluster", yticks=numbers, ylim=(clusters.count + 0.5, 0.5))
        plots.class_legend(axes, classes)

    height = 1.1 + 0.28 * max(clusters.count, min(len(classes), 18))
    return [Text(text), Figure("clusters", draw, "The classes in each cluster.", (6.0, height))]

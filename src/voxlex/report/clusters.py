"""k-means clusters in a report."""

from collections.abc import Sequence
from typing import TYPE_CHECKING

from voxlex.report import plots
from voxlex.report.elements import Element, Figure, Note, Text
from voxlex.report.style import colours
from voxlex.stats.clusters import Clusters

if TYPE_CHECKING:
    import matplotlib.figure

# Below this silhouette, the usual reading is that there is no substantial structure.
DISTINCT = 0.25


def cluster_elements(clusters: Clusters, classes: Sequence[str] = ()) -> list[Element]:
    """How distinct the clusters are and, with classes, how well they match them."""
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

    def draw(figure: "matplotlib.figure.Figure") -> None:
        axes, numbers = figure.subplots(), range(1, clusters.count + 1)
        starts = counts.cumsum(axis=1) - counts
        for widths, lefts, colour in zip(counts.T, starts.T, colours(len(classes)), strict=True):
            axes.barh(numbers, widths, 0.7, lefts, color=colour)
        axes.set(xlabel="Samples", ylabel="Cluster", yticks=numbers, ylim=(clusters.count + 0.5, 0.5))
        plots.class_legend(axes, classes)

    height = 1.1 + 0.28 * max(clusters.count, min(len(classes), 18))
    return [Text(text), Figure("clusters", draw, "The classes in each cluster.", (6.0, height))]

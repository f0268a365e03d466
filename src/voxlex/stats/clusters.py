"""k-means clusters, found without labels, and how well they match the labels."""

from dataclasses import dataclass

import numpy as np

from voxlex.core.threads import one_blas_thread, one_openmp_thread

MOST_CLUSTERS = 8
SILHOUETTE_SAMPLES = 3000


@dataclass(frozen=True, eq=False)
class Clusters:
    """A partition of the samples.

    Attributes
    ----------
    members
        (samples,) each sample's cluster, from 0 for the largest.
    silhouette
        From -1 to 1: how much nearer samples are to their own cluster than to the next, if there is one.
    counts
        (clusters, classes) samples, if there are labels.
    """

    members: np.ndarray
    silhouette: float | None
    counts: np.ndarray | None = None

    @property
    def count(self) -> int:
        return int(self.members.max()) + 1

    @property
    def purity(self) -> float | None:
        """The share of samples that are of their cluster's commonest class."""
        return None if self.counts is None else float(self.counts.max(axis=1).sum() / self.counts.sum())

    @property
    def least_purity(self) -> float | None:
        """The purity that any partition reaches: the share of the commonest class."""
        return None if self.counts is None else float(self.counts.sum(axis=0).max() / self.counts.sum())

    def summary(self) -> dict[str, float | None]:
        return {"n_clusters": self.count, "silhouette": self.silhouette, "purity": self.purity}


def find_clusters(
    points: np.ndarray, labels: np.ndarray | None = None, *, count: int | None = None, seed: int = 0
) -> Clusters:
    """Cluster points (samples, dimensions), such as principal components.

    Parameters
    ----------
    labels
        (samples,) integers from 0. They do not place any sample.
    count
        How many clusters. By default one a class, or without classes the number from 2 to 8 with the best
        silhouette. There are fewer if the points are too few.
    """
    if count is None and labels is not None and labels.max() > 0:
        count = int(labels.max()) + 1
    most = min(len(np.unique(points, axis=0)), len(points) - 1)
    tried = range(2, min(MOST_CLUSTERS, most) + 1) if count is None else [min(count, most)]
    with one_blas_thread(), one_openmp_thread():
        partitions = [_partition(points, number, seed) for number in tried if number > 1]
    members, silhouette = max(
        partitions, key=lambda pair: pair[1], default=(np.zeros(len(points), int), None)
    )
    if labels is None:
        return Clusters(members, silhouette)
    counts = np.zeros((members.max() + 1, labels.max() + 1), np.int64)
    np.add.at(counts, (members, labels), 1)
    return Clusters(members, silhouette, counts)


def _partition(points: np.ndarray, count: int, seed: int) -> tuple[np.ndarray, float]:
    from sklearn.cluster import KMeans
    from sklearn.metrics import silhouette_score

    members = KMeans(count, n_init=10, random_state=seed).fit_predict(points)
    _, first_members, members, sizes = np.unique(
        members, return_index=True, return_inverse=True, return_counts=True
    )
    judged = np.union1d(
        np.random.default_rng(seed).permutation(len(points))[:SILHOUETTE_SAMPLES], first_members
    )
    by_size = np.argsort(np.lexsort((first_members, -sizes)))
    return by_size[members], float(silhouette_score(points[judged], members[judged]))

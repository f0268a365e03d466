import numpy as np
import pytest
from sklearn.metrics import silhouette_score

from voxlex.stats.clusters import find_clusters

CLOUDS = np.repeat([1, 0, 2], [10, 15, 5])
POINTS = np.random.default_rng(0).normal(size=(30, 3)) + 20 * np.eye(3)[CLOUDS]


def test_without_labels_the_silhouette_finds_the_number_and_the_largest_comes_first():
    clusters = find_clusters(POINTS)
    assert np.array_equal(clusters.members, CLOUDS)
    assert clusters.silhouette == pytest.approx(silhouette_score(POINTS, CLOUDS))
    assert clusters.purity is None


def test_purity_counts_each_clusters_commonest_class():
    labels = np.where(np.arange(30) < 3, 2, CLOUDS)
    clusters = find_clusters(POINTS, labels)
    assert (clusters.purity, clusters.least_purity) == (27 / 30, 15 / 30)


@pytest.mark.parametrize(
    ("points", "count"), [(POINTS[:1], 1), (POINTS[:2], 1), (0 * POINTS, 1), (POINTS[:4], 3)]
)
def test_there_are_no_more_clusters_than_the_points_allow(points, count):
    clusters = find_clusters(points, count=5)
    assert clusters.count == count
    assert (clusters.silhouette is None) == (count == 1)

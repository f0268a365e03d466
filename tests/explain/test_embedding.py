import sys

import numpy as np
import pytest
from scipy.spatial.distance import pdist
from sklearn.metrics import silhouette_score

from voxlex.explain.embedding import embed


def three_clouds(each=15):
    labels = np.repeat(np.arange(3), each)
    return np.random.default_rng(0).normal(size=(len(labels), 80)) + 12 * np.eye(80)[labels], labels


def test_pca_keeps_distances_and_reports_the_variance():
    vectors, _ = three_clouds()
    embedding = embed(vectors, method="pca")
    np.testing.assert_allclose(pdist(embedding.pca), pdist(vectors), rtol=1e-4)
    variances = np.linalg.svd(vectors - vectors.mean(axis=0), compute_uv=False) ** 2
    np.testing.assert_allclose(embedding.explained[:3], variances[:3] / variances.sum(), rtol=1e-6)
    assert list(embedding.columns()) == ["pca_1", "pca_2", "pca_3"]
    assert not embedding.notes


@pytest.mark.parametrize(
    "vectors", [np.ones((1, 5)), np.eye(2), np.eye(9), np.ones((30, 4)), np.eye(3)[:, :1]]
)
def test_too_few_different_samples_give_pca_and_a_note(vectors):
    embedding = embed(vectors)
    assert embedding.method == "pca"
    assert "at least 10" in embedding.notes[0]
    assert embedding.space.shape == (len(vectors), 3)
    assert np.isfinite(embedding.space).all()


def test_a_failure_of_umap_gives_pca_and_a_note(monkeypatch):
    monkeypatch.setitem(sys.modules, "umap", None)
    embedding = embed(three_clouds()[0])
    assert embedding.method == "pca"
    assert "UMAP failed" in embedding.notes[0]


@pytest.mark.extras  # umap-learn compiles for a minute on first use.
@pytest.mark.parametrize(("each", "features"), [(15, 80), (4, 80), (15, 2)])
def test_umap_keeps_clouds_apart_and_repeats_itself(each, features):
    vectors, labels = three_clouds(each)
    embedding = embed(vectors[:, :features])
    assert (embedding.method, embedding.notes) == ("umap", ())
    assert embedding.plane.shape[1] == 2
    assert embedding.space.shape[1] == 3
    assert silhouette_score(embedding.plane, labels) > 0.4
    assert silhouette_score(embedding.space, labels) > 0.4
    np.testing.assert_array_equal(embed(vectors[:, :features]).plane, embedding.plane)

import numpy as np
import pytest
from scipy.spatial.distance import cdist
from sklearn.cluster import KMeans

from voxlex.core.plan import Plan
from voxlex.encoders.clustering import find_centres, find_centres_in_batches, nearest
from voxlex.encoders.fisher import Fisher
from voxlex.encoders.kmeans import KMeansWords, elbow
from voxlex.encoders.weighting import fit_weighting, weigh
from voxlex.encoders.whitening import whiten

ENCODERS = [
    KMeansWords(words=7),
    KMeansWords(words=7, minibatch=True),
    Fisher(words=5),
    Fisher(vocabularies=3),
]


def clusters(count, rows=2000, width=9):
    rng = np.random.default_rng(0)
    centres = rng.normal(0, 4, (count, width))
    return (centres[rng.integers(count, size=rows)] + rng.normal(size=(rows, width))).astype(np.float32)


def test_nearest_matches_all_distances():
    rows = clusters(5, rows=5000)
    np.testing.assert_array_equal(nearest(rows, rows[:30]), cdist(rows, rows[:30]).argmin(axis=1))


@pytest.mark.parametrize("find", [find_centres, find_centres_in_batches])
def test_k_means_is_about_as_good_as_scikit_learns(find):
    rows = clusters(4)
    error = cdist(rows, find(rows, 20, np.random.default_rng(0)), "sqeuclidean").min(axis=1).sum()
    assert error < 1.05 * KMeans(20, n_init=1, random_state=0).fit(rows).inertia_


def test_the_elbow_is_the_point_furthest_below_the_chord():
    assert elbow(np.array([32, 64, 96, 128, 160]), np.array([100, 70, 30, 25, 22])) == 2
    codebook = KMeansWords(words="elbow").learn(clusters(50), Plan(), 0)
    assert len(codebook["centres"]) == 64
    assert codebook["elbow_words"].tolist() == [32, 64, 96, 128, 160]
    assert (np.diff(codebook["elbow_sse"]) < 0).all()


def test_fisher_pooling_matches_its_definition():
    rows, encoder = clusters(5), Fisher(words=4, components=6)
    codebook = encoder.learn(rows, Plan(), 0)
    expected = np.zeros((4, 13))
    for row in whiten(codebook, rows[:100])[0]:
        word = cdist([row], codebook["centres"][0]).argmin()
        residual = (row - codebook["centres"][0, word]) / codebook["spreads"][word]
        expected[word] += np.array([1, *residual, *(0.35 * (residual**2 - 1))]) * codebook["gains"][word]
    np.testing.assert_allclose(encoder.pool(codebook, rows[:100]), expected.ravel(), atol=1e-4)


@pytest.mark.parametrize("encoder", ENCODERS)
def test_pooling_is_a_sum_and_each_share_is_its_own_descriptors(encoder):
    rows = clusters(5)
    rows.flags.writeable = False
    codebook = encoder.learn(rows, Plan(), 0)
    owners = encoder.feature_words(codebook)
    weights = np.random.default_rng(1).normal(size=(len(owners), 3))
    shares = encoder.shares(codebook, rows[:40], weights)
    np.testing.assert_allclose(shares.sum(axis=0), encoder.pool(codebook, rows[:40]) @ weights, rtol=1e-9)
    for row, share, word in zip(rows[:40], shares, encoder.match(codebook, rows[:40])[0], strict=True):
        code = encoder.pool(codebook, row[None])
        np.testing.assert_allclose(share, code @ weights, atol=1e-3)
        assert code[owners == word].any()


@pytest.mark.parametrize("encoder", [*ENCODERS, KMeansWords(words="elbow")])
@pytest.mark.parametrize(
    "training", [np.ones((0, 9)), np.ones((1, 9)), np.zeros((50, 9)), clusters(2, rows=3)]
)
def test_too_few_descriptors_and_empty_bags_are_no_trouble(encoder, training):
    codebook = encoder.learn(training.astype(np.float32), Plan(), 0)
    pooled, empty = encoder.pool(codebook, clusters(2, rows=10)), np.zeros((0, 9), np.float32)
    assert np.isfinite(pooled).all()
    assert pooled.any()
    assert not encoder.pool(codebook, empty).any()
    assert encoder.shares(codebook, empty, np.ones((len(pooled), 2))).shape == (0, 2)
    assert len(encoder.match(codebook, empty)[0]) == 0


def test_asinh_weighting_gives_unit_vectors_whatever_the_size_of_the_bag():
    means, counts = np.random.default_rng(0).random((20, 30)), np.arange(10, 30)
    state = fit_weighting("asinh", means * counts[:, None], counts)
    expected = np.arcsinh((means - means.mean(axis=0)) / state["scale"])
    for sizes in (counts, 7 * counts):
        gain, offset = weigh("asinh", state, means * sizes[:, None], sizes)
        vectors = gain * (means * sizes[:, None] - offset)
        np.testing.assert_allclose(vectors, expected / np.linalg.norm(expected, axis=1)[:, None], 1e-6)

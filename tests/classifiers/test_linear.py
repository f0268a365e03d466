import numpy as np
import pytest
from scipy.special import softmax
from sklearn.feature_selection import f_classif
from sklearn.linear_model import LogisticRegression
from sklearn.linear_model import Ridge as PlainRidge

from voxlex.classifiers.logistic import Logistic
from voxlex.classifiers.ridge import Ridge
from voxlex.classifiers.tuning import InnerFolds

LINEAR = [Logistic(), Ridge()]


def samples(count, width, *, gap, classes=2, seed=0):
    """Gaussian classes, each shifted by `gap` along an axis of its own."""
    labels = np.arange(count) % classes
    return np.random.default_rng(seed).normal(5, 1, (count, width)) + gap * np.eye(classes, width)[
        labels
    ], labels


def fit(classifier, vectors, labels, groups=None):
    state = classifier.fit(
        vectors, labels, groups=np.arange(len(labels)) if groups is None else groups, seed=0
    )
    return state, lambda new: softmax(classifier.scores(state, new), axis=1)


def unit_length(vectors):
    centred = vectors - vectors.mean(axis=0)
    return centred / np.sqrt(np.square(centred).sum(axis=1).mean())


@pytest.mark.parametrize(
    ("penalty", "l1_ratio", "width"), [("l2", 0, 6), ("l2", 0, 90), ("l1", 1, 6), ("elasticnet", 0.5, 6)]
)
def test_logistic_matches_scikit_learn(penalty, l1_ratio, width):
    vectors, labels = samples(60, width, gap=1.5, classes=3)
    labels[:20] = 0
    state, predict = fit(Logistic(penalty=penalty, c=1), vectors, labels)
    oracle = LogisticRegression(
        l1_ratio=l1_ratio, class_weight="balanced", solver="saga", tol=1e-8, max_iter=9999
    )
    oracle.fit(unit_length(vectors), labels)
    np.testing.assert_allclose(predict(vectors), oracle.predict_proba(unit_length(vectors)), atol=3e-3)
    np.testing.assert_array_equal(state["weights"] == 0, oracle.coef_.T == 0)


@pytest.mark.parametrize("width", [6, 90])
def test_ridge_matches_scikit_learn_on_features_stretched_by_their_correlation_ratio(width):
    vectors, labels = samples(60, width, gap=1.5, classes=3)
    f = f_classif(vectors, labels)[0]
    rows = unit_length(vectors * np.sqrt(2 * f / (2 * f + 57)))
    expected = PlainRidge(0.5).fit(rows, np.eye(3)[labels]).predict(rows)
    # With one group a class nothing can be held out, so the scores are only centred and doubled.
    found = Ridge().scores(fit(Ridge(alpha=0.5), vectors, labels, groups=labels)[0], vectors)
    np.testing.assert_allclose(found, 2 * (expected - 1 / 3), atol=1e-4)


def test_ridge_finds_a_class_that_lies_between_two_others():
    labels = np.arange(600) % 3
    vectors = np.random.default_rng(0).normal(size=(600, 5)) + 3 * labels[:, None]
    _, predict = fit(Ridge(), vectors[:300], labels[:300])
    assert np.mean(predict(vectors[300:]).argmax(axis=1) == labels[300:]) > 0.95


@pytest.mark.parametrize("classifier", LINEAR)
@pytest.mark.parametrize(("count", "width", "gap"), [(100, 300, 0), (100, 300, 2.5), (1500, 20, 1)])
def test_probabilities_are_calibrated(classifier, count, width, gap):
    _, predict = fit(classifier, *samples(count, width, gap=gap, classes=3))
    vectors, labels = samples(3000, width, gap=gap, classes=3, seed=1)
    probabilities = predict(vectors)
    accuracy = np.mean(probabilities.argmax(axis=1) == labels)
    assert probabilities.max(axis=1).mean() == pytest.approx(accuracy, abs=0.04 if count > 1000 else 0.1)


@pytest.mark.parametrize("classifier", LINEAR)
def test_copies_within_a_group_earn_no_confidence(classifier):
    groups, new = np.repeat(np.arange(30), 4), samples(500, 200, gap=0)[0]

    def confidence(given):
        studies = (samples(30, 200, gap=0, seed=seed) for seed in range(1, 7))
        fits = (fit(classifier, vectors[groups], labels[groups], given) for vectors, labels in studies)
        return np.mean([predict(new).max(axis=1) for _, predict in fits])

    assert confidence(groups) < 0.65 < confidence(None)


@pytest.mark.parametrize("classifier", LINEAR)
def test_a_rare_class_counts_as_much_as_a_common_one(classifier):
    vectors, labels = samples(800, 4, gap=1)
    kept = (labels == 0) | (np.arange(800) < 80)
    _, predict = fit(classifier, vectors[kept], labels[kept])
    assert predict(vectors).argmax(axis=1).mean() == pytest.approx(0.5, abs=0.07)


@pytest.mark.parametrize("classifier", LINEAR)
@pytest.mark.parametrize("count", [2, 3, 10])
def test_a_few_samples_are_learned_without_certainty(classifier, count):
    vectors, labels = samples(count, 20, gap=12)
    own = fit(classifier, vectors, labels)[1](vectors)[np.arange(count), labels]
    assert ((own > 0.6) & (own < 0.99)).all()


@pytest.mark.parametrize("classifier", [*LINEAR, Logistic(penalty="l1")])
def test_identical_vectors_give_even_odds(classifier):
    vectors = np.full((9, 5), 0.1, np.float32)
    np.testing.assert_allclose(fit(classifier, vectors, np.arange(9) // 6)[1](vectors), 0.5, atol=1e-3)


def test_inner_folds_keep_groups_whole_and_rare_classes_in():
    labels = (np.arange(3000) < 12).astype(int)
    groups = np.arange(3000) // 4
    folds = InnerFolds(labels, groups, 0)
    assert (len(folds.kept), labels[folds.kept].sum()) == (1000, 12)
    assert len(set(zip(groups[folds.kept], folds.fold_of, strict=True))) == len(set(groups[folds.kept]))

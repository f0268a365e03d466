import numpy as np
import pytest
from sklearn import metrics

from voxlex.stats.scores import replicate_scores, roc_curves, score


def guesses(classes, samples=120):
    rng = np.random.default_rng(classes)
    labels = rng.choice(classes, samples, p=rng.dirichlet(np.full(classes, 8)))
    votes = rng.integers(1, 5, (samples, classes)) + np.eye(classes)[labels]  # With many ties.
    return labels, votes / votes.sum(axis=1, keepdims=True)


@pytest.mark.parametrize("classes", [2, 4])
def test_scores_agree_with_scikit_learn(classes):
    labels, probabilities = guesses(classes)
    scores, predicted = score(labels, probabilities), probabilities.argmax(axis=1)
    macro = metrics.precision_recall_fscore_support(labels, predicted, average="macro")[:3]
    assert (scores.precision, scores.recall, scores.f1) == pytest.approx(macro)
    assert scores.balanced_accuracy == pytest.approx(metrics.balanced_accuracy_score(labels, predicted))
    assert scores.accuracy == pytest.approx(metrics.accuracy_score(labels, predicted))
    assert scores.auc == pytest.approx(metrics.roc_auc_score(np.eye(classes)[labels], probabilities))
    assert np.array_equal(scores.confusion, metrics.confusion_matrix(labels, predicted))


def test_the_offsets_of_the_folds_models_do_not_bias_auc():
    labels, folds = np.array([0, 0, 0, 1, 0, 1, 1, 1]), np.repeat([0, 1], 4)
    training_share = np.where(folds == 0, 0.75, 0.25)  # A model that knows only how common the classes are.
    scores = score(labels, np.column_stack([1 - training_share, training_share]), folds)
    assert (scores.auc, scores.pooled_auc) == (0.5, 0.25)


def test_the_mean_curve_of_the_folds_has_the_reported_area():
    labels, probabilities = guesses(3)
    folds = np.arange(len(labels)) % 4
    areas = score(labels, probabilities, folds).class_auc
    for curve, area in zip(roc_curves(labels, probabilities, folds), areas, strict=True):
        assert np.trapezoid(curve.true_positive_rate, curve.false_positive_rate) == pytest.approx(
            area, abs=2e-3
        )


def test_a_class_without_samples_or_predictions_breaks_nothing():
    scores = score(np.array([0, 0, 1]), np.array([[0.8, 0.1, 0.1], [0.7, 0.2, 0.1], [0.5, 0.4, 0.1]]))
    assert (scores.balanced_accuracy, scores.auc) == (0.5, 1)
    assert scores.precision == pytest.approx(1 / 3)


def test_scores_replicate_by_replicate():
    second = np.array([0.1, 0.7, 0.9, 0.6])
    rows = replicate_scores(
        np.array([0, 0, 1, 1]), np.array([5, 5, 5, 2]), np.column_stack([1 - second, second])
    )
    assert (rows.groups.tolist(), rows.labels.tolist()) == ([2, 5, 5], [1, 0, 1])
    assert (rows.samples.tolist(), rows.recall.tolist()) == ([1, 2, 1], [1, 0.5, 1])
    assert rows.probabilities[:, 1] == pytest.approx([0.6, 0.4, 0.9])

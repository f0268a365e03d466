import numpy as np
import pytest
from sklearn.base import clone
from sklearn.exceptions import NotFittedError
from sklearn.linear_model import RidgeClassifier
from sklearn.model_selection import cross_val_score
from sklearn.pipeline import Pipeline
from support.cells import cell, cells

import voxlex


@pytest.mark.parametrize("recipe", ["default", "sift-hog"])
def test_both_estimators_work_in_scikit_learn(recipe):
    images, labels = cells(4)
    pipeline = Pipeline([("words", voxlex.BagOfWords(recipe)), ("classify", RidgeClassifier(0.01))])
    assert cross_val_score(pipeline, images, labels, cv=2).mean() > 0.85
    assert (
        cross_val_score(clone(voxlex.Classifier(recipe, seed=1)), np.array(images), labels, cv=2).mean()
        > 0.85
    )


def test_transform_repeats_what_fitting_gave():
    images, _ = cells(2)
    words = voxlex.BagOfWords()
    vectors = words.fit_transform(images)
    np.testing.assert_array_equal(words.transform(images), vectors)
    assert len(set(words.get_feature_names_out())) == vectors.shape[1]


@pytest.mark.parametrize("shape", [(8, 24, 24), (40, 40)])
@pytest.mark.parametrize("labels", [("coarse", "fine"), ("coarse", "fine", "medium")])
def test_a_map_adds_up_to_the_decision_inside_the_mask(shape, labels):
    classifier = voxlex.Classifier().fit(*cells(3, labels, shape))
    image, mask = cell("fine", 99, shape), np.zeros(shape, bool)
    mask[..., 4:] = True
    evidence = classifier.explain(image, mask, label="fine")
    decision = classifier.decision_function([(image, mask)])[0] - classifier.baseline_
    assert evidence.shape == shape and not evidence[~mask].any()
    assert evidence.sum(dtype=float) == pytest.approx(decision if len(labels) == 2 else decision[1], abs=1e-4)


def test_missing_voxels_do_not_reach_the_vector():
    images, _ = cells(2)
    words, mask = voxlex.BagOfWords().fit(images), np.ones(images[0].shape, bool)
    holed = images[0].astype(float)
    holed[0, 0, :3], mask[0, 0, :3] = [np.nan, np.inf, -np.inf], False
    vector, reference = words.transform([holed, (images[0], mask)])
    assert vector @ reference / np.linalg.norm(vector) / np.linalg.norm(reference) > 0.95


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        ({"array": np.zeros((2, 3, 4, 5))}, "axes such as"),
        ({"array": np.zeros((4, 5), complex)}, "real numbers"),
        ({"array": np.zeros((4, 5)), "mask": np.ones((5, 4))}, r"\(5, 4\).*\(1, 4, 5\)"),
        ({"array": np.zeros((4, 5)), "mask": np.zeros((4, 5))}, "mask is empty"),
        ({"array": np.zeros((0, 5))}, "no voxels"),
        ({"array": np.full((4, 5), np.nan)}, "NaN"),
        ({"array": np.zeros((4, 5)), "spacing": (1, -1, 1)}, "cannot take spacing"),
        ({"array": np.zeros((2, 4, 5)), "axes": "TYX"}, "2 frames"),
        ({"array": np.zeros((2, 4, 5)), "axes": "CYX", "method": "srp"}, "one channel"),
        ({"array": np.zeros((4, 5)), "method": "sift"}, "sift-hog"),
    ],
)
def test_describe_explains_bad_input(arguments, words):
    with pytest.raises(voxlex.VoxlexError, match=words):
        voxlex.describe(**arguments)


def test_misuse_of_a_classifier_is_explained():
    images, labels = cells(2)
    with pytest.raises(NotFittedError):
        voxlex.Classifier().predict(images)
    with pytest.raises(voxlex.VoxlexError, match="one class"):
        voxlex.Classifier().fit(images, ["a"] * 4)
    with pytest.raises(voxlex.VoxlexError, match="trained on 3D"):
        voxlex.Classifier().fit(images, labels).predict([images[0][0]])

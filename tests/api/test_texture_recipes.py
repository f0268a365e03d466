"""The recipes of Rana et al., from images to decisions."""

import numpy as np
import pytest
import tifffile
from support.recipes import recipe_dict, recipe_of
from support.textures import texture

import voxlex

VOLUMETRIC = ["srp", "lbp-top", "rsurf", "sift3d"]
LOCAL = VOLUMETRIC + [f"{name}-pseudo3d" for name in VOLUMETRIC]


def stacks(count, first_seed, shape=(6, 22, 22)):
    """Two classes whose slices are alike. In the second, each slice is shifted at random, with wrapping."""
    images, labels = [], np.arange(count) % 2
    for seed, shifted in enumerate(labels, first_seed):
        shifts = shifted * np.random.default_rng(seed).integers(shape[1], size=(shape[0], 2))
        planes = zip(texture(shape, seed, (2, 1.5, 1.5)), shifts, strict=True)
        images.append(np.array([np.roll(plane, shift, (0, 1)) for plane, shift in planes]))
    return images, labels


@pytest.mark.parametrize("name", VOLUMETRIC)
def test_only_the_3d_form_sees_how_slices_relate(name):
    training, held_out = stacks(12, 0), stacks(20, 100)
    solid, sliced = (
        voxlex.Classifier(recipe).fit(*training).score(*held_out) for recipe in (name, f"{name}-pseudo3d")
    )
    assert solid >= 0.9
    assert sliced <= 0.75


@pytest.mark.parametrize(
    ("name", "classifier"),
    [*((name, {"name": "logistic"}) for name in LOCAL), ("srp", {"name": "svm", "kernel": "linear"})],
)
def test_a_linear_classifier_gives_maps_that_add_up_to_the_decision(name, classifier):
    recipe = recipe_of(recipe_dict(name) | {"classifier": classifier})
    images, labels = stacks(5, 0)
    model = voxlex.Classifier(recipe).fit(images[:4], labels[:4])
    evidence, (decision,) = model.explain(images[4]), model.decision_function(images[4:])
    assert evidence.any()
    assert model.baseline_ + evidence.sum() == pytest.approx(decision, abs=1e-3)


def test_a_run_with_the_elbow_plots_it_and_saves_a_model_that_predicts(tmp_path):
    for index, (image, label) in enumerate(zip(*stacks(8, 0), strict=True)):
        (tmp_path / "in" / str(label)).mkdir(parents=True, exist_ok=True)
        tifffile.imwrite(tmp_path / "in" / str(label) / f"{index}.tif", image, metadata={"axes": "ZYX"})
    settings = recipe_dict("srp")
    settings["blocks"][0]["encoder"]["words"] = "elbow"
    result = voxlex.run(
        tmp_path / "in", tmp_path / "out", recipe=recipe_of(settings), folds=2, embedding="pca"
    )
    curve = result.table("elbow")
    assert curve["words"].tolist() == [32, 64, 96, 128, 160]
    assert (curve["chosen"].sum(), curve["folds"].sum()) == (1, 2)
    assert (result.folder / "figures" / "elbow_1.svg").exists()
    assert "could not be drawn" not in result.report.read_text("utf-8")
    predicted = voxlex.predict(result.folder, tmp_path / "in", tmp_path / "new").predictions
    assert predicted["predicted"].tolist() == predicted["label"].tolist()


@pytest.mark.extras
def test_the_3d_recipes_tell_four_antibodies_apart(shared, tmp_path):
    result = voxlex.compare(shared / "data" / "hela3d" / "samples.csv", tmp_path / "out", recipes=VOLUMETRIC)
    scores = result.table("comparison").set_index("name")["balanced_accuracy"]
    assert scores["srp"] >= 0.95
    assert scores.min() >= 0.9

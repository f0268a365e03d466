"""TopoBoW and the deep baselines, from files to report and saved model."""

import numpy as np
import pandas as pd
import pytest
import tifffile
from scipy import ndimage
from support.recipes import recipe_dict, recipe_of
from support.tiny_vgg import write_tiny_vgg

import voxlex

FIGURES = {"block_importance", "metrics_radar", "feature_vectors", "feature_radar", "block_boxes"}
TINY_ATTENTION = {"widths": [64] * 4, "epochs": 30, "rate": 0.001}


@pytest.fixture(scope="module")
def pictures(tmp_path_factory):
    """Colour pictures whose classes differ only in the grain of green. Red is empty, as in the paper."""
    folder, random = tmp_path_factory.mktemp("pictures"), np.random.default_rng(0)
    for label, grain in (("fine", 1.0), ("coarse", 4.0)):
        (folder / label).mkdir()
        for number in range(6):
            green = ndimage.gaussian_filter(random.normal(size=(60, 80)), grain)
            blue = random.normal(128, 3, green.shape)
            picture = np.dstack([0 * green, 128 + 40 * green / green.std(), blue]).clip(0, 255)
            tifffile.imwrite(folder / label / f"{number}.tif", picture.astype(np.uint8), photometric="rgb")
    return folder


def run(pictures, folder, name, *, descriptor=(), encoder=(), classifier=()):
    settings = recipe_dict(name)
    settings["blocks"][-1]["descriptor"].update(descriptor)
    settings["blocks"][-1]["encoder"].update(encoder)
    settings["classifier"].update(classifier)
    voxlex.run(pictures, folder / "out", recipe=recipe_of(settings), folds=2, embedding="pca", jobs=2)
    assert "could not be drawn" not in (folder / "out/report.html").read_text("utf-8")
    voxlex.predict(folder / "out/model.voxlex", pictures, folder / "new", maps="none")
    for stage in ("out", "new"):
        predictions = pd.read_csv(folder / stage / "predictions.csv")
        assert (predictions["predicted"] == predictions["label"]).mean() > 0.8, stage
    return folder / "out"


def figures(out):
    return {path.stem for path in (out / "figures").iterdir()}


def test_topobow_linear_maps_the_words_and_ranks_the_blocks(pictures, tmp_path):
    out = run(pictures, tmp_path, "topobow-linear")
    assert figures(out) >= FIGURES
    assert pd.read_csv(out / "tables/features_by_class.csv").shape == (950, 5)

    row = pd.read_csv(out / "predictions.csv").iloc[0]
    painted = tifffile.imread(out / row["map"]).sum(dtype=float)
    assert painted != 0 and row["unmapped"] != 0
    assert row["baseline"] + row["unmapped"] + painted == pytest.approx(row["decision"], abs=1e-4)

    lost = pd.read_csv(out / "tables/block_importance.csv", index_col="block")["balanced_accuracy_lost"]
    assert list(lost.index) == [
        *(f"Betti {c}" for c in ("grey", "red", "green", "blue")),
        "betti, all",
        "surf",
    ]
    assert lost["Betti red"] == 0 and lost["Betti blue"] < 0.1 and lost["betti, all"] > 0.25


@pytest.mark.extras
def test_topobow_shows_its_attention(pictures, tmp_path):
    # Six training pictures are too few to standardise 150 words on.
    out = run(pictures, tmp_path, "topobow", encoder={"words": 4}, classifier=TINY_ATTENTION)
    assert figures(out) >= FIGURES | {"attention"}
    attention = pd.read_csv(out / "tables/attention.csv", index_col=["id", "segment"])
    assert attention.shape == (12 * 5, 5) and attention.columns[-1] == "to_680–849"
    np.testing.assert_allclose(attention.sum(axis=1), 1, atol=1e-4)


@pytest.mark.extras
def test_the_autoencoder_shows_its_reconstructions(pictures, tmp_path):
    out = run(pictures, tmp_path, "mae-2d", encoder={"width": 8, "epochs": 3})
    assert figures(out) & (FIGURES | {"reconstructions"}) == {"reconstructions"}


@pytest.mark.extras
def test_fv_cnn_runs_on_weights_in_a_folder(pictures, tmp_path):
    run(pictures, tmp_path, "fv-cnn", descriptor={"weights": write_tiny_vgg(tmp_path)}, encoder={"words": 2})


@pytest.mark.parametrize(
    "name",
    ["topobow-sift", "topobow-xgboost", "betti-xgboost", "betti-attention", "hog-xgboost", "hog-attention"],
)
def test_a_constant_picture_gives_finite_features(name):
    textured = np.random.default_rng(0).integers(0, 65536, (40, 70), dtype=np.uint16)
    settings = recipe_dict(name) | {"classifier": "logistic"}
    words = voxlex.BagOfWords(recipe_of(settings)).fit([textured, textured.T])
    assert np.isfinite(words.transform([np.full((40, 70), 500, np.uint16), textured])).all()

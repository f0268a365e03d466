"""What an earlier version wrote must keep opening, and keep giving the same answers."""

from pathlib import Path

import numpy as np
import pytest

import voxlex
from voxlex.model.recipe import load_recipe
from voxlex.workflows.mapping import read_evidence
from voxlex.workflows.viewing import Gallery

FORMATS = sorted((Path(__file__).parent / "fixtures").glob("format-*"))
pytestmark = pytest.mark.parametrize("folder", FORMATS, ids=lambda folder: folder.name)


def test_the_model_predicts_what_it_did(folder, tmp_path):
    then = voxlex.Result(folder / "predicted").predictions
    now = voxlex.predict(folder / "result/model.voxlex", folder / "images/samples.csv", tmp_path).predictions
    assert now["predicted"].tolist() == then["predicted"].tolist()
    for column in ("decision", "baseline", "novelty"):
        np.testing.assert_allclose(now[column], then[column], atol=0.02)


def test_the_result_opens_whole(folder):
    result = voxlex.Result(folder / "result")
    assert (result.classes, result.n_samples, len(result.profiles)) == (["coarse", "fine"], 4, 4)
    assert load_recipe(folder / "result/recipe.toml").to_dict() == result.model.recipe.to_dict()
    for row, entry in result.predictions.iterrows():
        painted = read_evidence(result.folder, row).paint((6, 12, 12))
        assert entry["baseline"] + painted.sum() == pytest.approx(entry["decision"], abs=1e-4)
        np.testing.assert_allclose(
            voxlex.read_image(result.folder / entry["map"]).data[0, 0], painted, atol=1e-5
        )


def test_the_viewer_finds_the_images_that_moved_with_the_result(folder):
    assert Gallery(folder / "result").exhibit(0).region.shape == (6, 12, 12)

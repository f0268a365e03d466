"""What an earlier version wrote must keep opening, and keep giving the same answers."""

from pathlib import Path

import numpy as np
import pytest

import voxlex
from voxlex.api.viewing import SavedSamples
from voxlex.core.version import FORMAT
from voxlex.descriptors.jets import Jets
from voxlex.model.recipe import read_recipe
from voxlex.output.evidence import read_evidence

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
    recipe, stated = read_recipe(folder / "result/recipe.toml")
    assert recipe.to_dict(stated) == result.model.recipe.to_dict(result.model.settings.stated("run"))
    for row, entry in result.predictions.iterrows():
        painted = read_evidence(result.folder, row).paint((6, 12, 12))
        assert entry["baseline"] + painted.sum() == pytest.approx(entry["decision"], abs=1e-4)
        np.testing.assert_allclose(
            voxlex.read_image(result.folder / entry["map"]).data[0, 0], painted, atol=1e-5
        )


def test_the_viewer_finds_the_images_that_moved_with_the_result(folder):
    assert SavedSamples(folder / "result").view(0).region.shape == (6, 12, 12)


def test_its_recipe_repeats_the_run(folder, tmp_path, no_figures):
    then = voxlex.Result(folder / "result")
    now = voxlex.run(
        folder / "images/samples.csv", tmp_path, recipe=then.folder / "recipe.toml", group="path"
    )
    np.testing.assert_allclose(now.predictions["decision"], then.predictions["decision"], atol=0.02)
    assert (now.format, now.p_value) == (FORMAT, then.p_value)


def test_a_later_version_of_a_descriptor_does_not_reach_a_stored_model(folder, monkeypatch):
    class Retuned(Jets):
        version: int = 99

    monkeypatch.setattr("voxlex.descriptors.jets.Jets", Retuned)
    assert read_recipe("default")[0].blocks[0].source.descriptor.version == 99
    assert voxlex.load_model(folder / "result").sources[0].descriptor.version == 1


def test_a_model_and_a_recipe_of_masked_cells_still_see_what_they_saw(folder, tmp_path, no_figures):
    masked = folder.with_name(f"masked-{folder.name}")
    then = voxlex.read_table(masked / "predictions.csv")
    refitted = voxlex.analyse(masked / "samples.csv", recipe=masked / "recipe.toml").model
    for model in (masked / "model.voxlex", refitted):
        now = voxlex.predict(model, masked / "samples.csv", tmp_path).predictions
        np.testing.assert_allclose(now["decision"], then["decision"], rtol=0.02)
        np.testing.assert_allclose(now["novelty"], then["novelty"], atol=0.02)

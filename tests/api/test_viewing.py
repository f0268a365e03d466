import shutil
import sys

import numpy as np
import pytest
from support.cells import SPACING, cell, quick_run, write_study

import voxlex
from voxlex.api.viewing import SavedSamples, apply_model
from voxlex.cli.tools import view
from voxlex.core.errors import VoxlexError
from voxlex.features import tiling
from voxlex.io.maps import write_image


@pytest.fixture(scope="module")
def project(tmp_path_factory):
    folder = tmp_path_factory.mktemp("project")
    quick_run(write_study(folder / "study", masks=True), folder / "out", maps="all")
    return folder


@pytest.fixture
def own_project(tmp_path, project):
    """A prediction whose files may be moved and changed."""
    sheet = shutil.copytree(project / "study", tmp_path / "here/study") / "samples.csv"
    voxlex.predict(project / "out", sheet, tmp_path / "here/out", maps="none")
    return tmp_path / "here"


def test_an_exhibit_holds_the_pixels_the_written_map_and_the_listed_blobs(project):
    saved = SavedSamples(project / "out")
    blobs, found = saved.result.table("blobs"), 0
    for row, entry in saved.rows.iterrows():
        view = saved.view(row)
        np.testing.assert_array_equal(view.region.data[0], cell(entry["label"], row))
        written = voxlex.read_image(project / "out" / entry["map"]).data[0, 0]
        np.testing.assert_allclose(view.overlay.map, written, atol=1e-6)
        assert view.overlay.scores.sum() + entry["baseline"] == pytest.approx(entry["decision"], abs=1e-3)
        assert f"Predicted: {entry['predicted']}" in view.caption
        listed = blobs[(blobs["id"] == entry["id"]) & (blobs["evidence_for"] == "fine")]["voxels"]
        assert sorted(np.bincount(view.overlay.blobs.ravel())[1:]) == sorted(listed)
        found += len(listed)
    assert found
    np.testing.assert_allclose(saved.view(row, "coarse").overlay.map, -written, atol=1e-6)


def test_a_large_sample_is_painted_as_it_is_read(project, monkeypatch):
    saved = SavedSamples(project / "out")
    whole = saved.view(0).overlay.map
    monkeypatch.setattr(tiling, "TILE_VALUES", 100)
    view = saved.view(0)
    assert not isinstance(view.overlay.map, np.ndarray) and not isinstance(view.region.data, np.ndarray)
    np.testing.assert_allclose(view.overlay.map[3, 5:20], whole[3, 5:20], atol=1e-6)


def test_images_are_found_after_the_result_moves_alone_or_with_them(own_project, tmp_path):
    alone = shutil.copytree(own_project / "out", tmp_path / "elsewhere/out")
    assert SavedSamples(alone).view(2).sample.path == own_project / "study/cell02.ome.tif"
    moved = own_project.rename(tmp_path / "there")
    assert SavedSamples(moved / "out").view(2).sample.mask == moved / "study/cell02_mask.ome.tif"
    with pytest.raises(VoxlexError, match=r"cell02\.ome\.tif is no longer there"):
        SavedSamples(alone).view(2)


def test_changed_files_are_named(own_project):
    saved = SavedSamples(own_project / "out")
    assert "changed" not in saved.view(0).caption[-1]
    write_image(own_project / "study/cell01.ome.tif", cell("fine", 99), axes="ZYX")
    assert "changed" in saved.view(1).caption[-1]
    write_image(own_project / "study/cell02.ome.tif", cell("fine", 99)[:4], axes="ZYX")
    with pytest.raises(VoxlexError, match="another shape"):
        SavedSamples(own_project / "out").view(2)

    table = own_project / "out/predictions.csv"
    header, *rows = table.read_text("utf-8").splitlines()
    table.write_text("\n".join([header, *rows[::-1]]), "utf-8")
    with pytest.raises(VoxlexError, match="were changed"):
        SavedSamples(own_project / "out")


def test_applying_a_model_equals_predict(own_project, project):
    predicted, model = SavedSamples(own_project / "out").view(7), voxlex.load_model(project / "out")
    applied = apply_model(model, predicted.region.data, mask=predicted.region.mask, spacing=SPACING)
    np.testing.assert_allclose(applied.overlay.map, predicted.overlay.map, atol=1e-6)
    assert applied.caption[:2] == predicted.caption[2:4]


@pytest.mark.parametrize(
    ("channels", "problem"),
    [
        ([np.ones((8, 24, 24))], "blank"),
        ([cell("fine", 0)[0]], "trained on 3D"),
        ([cell("fine", 0), cell("fine", 0)[1:]], "different shapes"),
        ([np.broadcast_to(0, (10**4,) * 3)], "too large"),
    ],
)
def test_images_that_do_not_suit_the_model_are_refused(project, channels, problem):
    with pytest.raises(VoxlexError, match=problem):
        apply_model(voxlex.load_model(project / "out"), channels, spacing=SPACING)


def test_view_says_what_is_missing(project, monkeypatch):
    with pytest.raises(VoxlexError, match=r"summary\.json"):
        view(project / "study")
    monkeypatch.setitem(sys.modules, "qtpy.QtWidgets", None)
    monkeypatch.setenv("DISPLAY", "unused")
    with pytest.raises(VoxlexError, match="'napari' extra"):
        view(project / "out")
    if sys.platform == "linux":
        monkeypatch.delenv("DISPLAY")
        monkeypatch.delenv("WAYLAND_DISPLAY", raising=False)
        with pytest.raises(VoxlexError, match="no display"):
            view(project / "out")

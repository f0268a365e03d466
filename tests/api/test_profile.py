import sys

import numpy as np
import pandas as pd
import pytest
from support.cells import cells, quick_run, read_sheet, write_sheet, write_study
from support.recipes import LIGHT

import voxlex
from voxlex.cli import main


@pytest.fixture(scope="module")
def sheet(tmp_path_factory):
    """Two kinds of cell, with labels and a column that are awkward to store."""
    path = write_study(tmp_path_factory.mktemp("study"))
    names = {"coarse": "-/-", "fine": "=<b>µ"}
    rows = [row | {"label": names[row["label"]], "mg/kg": "001"} for row in read_sheet(path)]
    return write_sheet(path, rows)


def test_a_flat_folder_falls_into_its_two_kinds(sheet, tmp_path, capsys):
    write_study(tmp_path / "flat").unlink()
    main(["profile", str(tmp_path / "flat"), "-o", str(tmp_path / "out"), "--embedding", "pca"])
    result = voxlex.Result(tmp_path / "out")
    assert (result.classes, result.n_clusters, result.purity) == ([], 2, None)
    assert result.table("embedding")["cluster"].tolist() == [1] * 6 + [2] * 6
    assert "2 clusters" in capsys.readouterr().out
    assert "could not be drawn" not in result.report.read_text("utf-8")


def test_labels_give_purity_and_the_vectors_are_those_of_a_run(sheet, tmp_path):
    result = voxlex.profile(sheet, tmp_path / "out", recipe=LIGHT, embedding="pca", clusters=3)
    assert (result.classes, result.n_clusters, result.purity) == (["-/-", "=<b>µ"], 3, 1)
    pd.testing.assert_frame_equal(result.profiles, quick_run(sheet, tmp_path / "run", recipe=LIGHT).profiles)


def test_one_file_gives_a_profile_and_notes(sheet, tmp_path):
    result = voxlex.profile(sheet.parent / "cell00.ome.tif", tmp_path / "out")
    assert (result.n_samples, result.embedding, result.silhouette) == (1, "pca", None)
    page = result.report.read_text("utf-8")
    assert "UMAP needs at least" in page
    assert "could not be drawn" not in page


def test_bad_options_are_refused_before_any_image_is_read(tmp_path, monkeypatch):
    monkeypatch.setitem(sys.modules, "anndata", None)
    for workflow in (voxlex.profile, voxlex.run):
        with pytest.raises(voxlex.VoxlexError, match="--export h5ad needs the 'tables' extra"):
            workflow(tmp_path / "absent", tmp_path / "out", export="h5ad")
    with pytest.raises(voxlex.VoxlexError, match=r"clusters = 0.*2"):
        voxlex.profile(tmp_path / "absent", tmp_path / "out", clusters=0)


@pytest.mark.extras
@pytest.mark.parametrize("workflow", [voxlex.profile, quick_run])
@pytest.mark.usefixtures("no_figures")
def test_exports_hold_the_profiles_and_the_text_as_typed(sheet, tmp_path, workflow):
    import anndata

    result = workflow(sheet, tmp_path, recipe=LIGHT, embedding="pca", export=["h5ad", "parquet"])
    features = result.profiles.filter(regex="^(?!Metadata_)")
    parquet, data = (
        pd.read_parquet(tmp_path / "profiles.parquet"),
        anndata.read_h5ad(tmp_path / "profiles.h5ad"),
    )
    assert list(parquet) == list(result.profiles)
    assert list(data.var_names) == list(features)
    assert list(data.obs_names) == list(parquet["Metadata_id"])
    assert list(parquet["Metadata_label"]) == list(data.obs["label"]) == ["-/-"] * 6 + ["=<b>µ"] * 6
    assert set(parquet["Metadata_mg/kg"]) == set(data.obs["mg∕kg"]) == {"001"}
    np.testing.assert_array_equal(parquet[features.columns], data.X)
    np.testing.assert_array_equal(features.to_numpy(np.float32), data.X)
    np.testing.assert_allclose(data.obsm["X_pca"][:, 0], result.table("embedding")["pca_1"], rtol=1e-6)


@pytest.mark.extras
@pytest.mark.usefixtures("no_figures")
def test_profiles_go_through_pycytominer(tmp_path):
    import pycytominer

    voxlex.profile(write_study(tmp_path, *cells()), tmp_path / "out", recipe=LIGHT, embedding="pca")
    path = str(tmp_path / "out" / "profiles.csv")
    features = [name for name in pd.read_csv(path, nrows=0) if not name.startswith("Metadata_")]
    normal = pycytominer.normalize(path, features=features, samples="Metadata_label == 'fine'")
    pooled = pycytominer.aggregate(normal, ["Metadata_label"], features, operation="mean")
    coarse, fine = pooled.set_index("Metadata_label").loc[["coarse", "fine"]].abs().to_numpy()
    assert fine.max() < 1e-6
    assert np.median(coarse) > 1

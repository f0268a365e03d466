import numpy as np
import pytest
from scipy import stats
from support.cells import cell, cells, quick_run, write_study
from support.recipes import LIGHT

import voxlex
from voxlex.classifiers.svm import Svm
from voxlex.cli import main
from voxlex.descriptors import DESCRIPTORS
from voxlex.features import store
from voxlex.model.recipe import read_recipe

RECIPES = ["lbp-top", "lbp-top-pseudo3d", LIGHT]


def fail(*_, **__):
    raise RuntimeError("out of luck")


@pytest.fixture(scope="module")
def sheet(tmp_path_factory):
    images, labels = cells(labels=("fine", "medium"), first_seed=500)
    labels[5], labels[6] = labels[6], labels[5]  # So that the scores vary.
    return write_study(tmp_path_factory.mktemp("study"), images, labels)


@pytest.fixture(scope="module")
def reads():
    return []


@pytest.fixture(scope="module")
def result(sheet, reads, tmp_path_factory):
    opening = store.open_region
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("VOXLEX_CACHE", str(tmp_path_factory.mktemp("empty")))
        patch.setattr(store, "open_region", lambda sample: reads.append(sample.id) or opening(sample))
        return voxlex.compare(sheet, tmp_path_factory.mktemp("out"), recipes=RECIPES, folds=3)


def test_each_image_is_read_once_and_all_recipes_have_the_same_folds(result, reads):
    assert len(reads) == len(set(reads)) == 12
    assert len(result.predictions) == 36
    assert (result.predictions.groupby("id")["fold"].nunique() == 1).all()


def test_the_ranking_is_that_of_the_predictions(result):
    table, predictions = result.table("comparison"), result.predictions
    assert sorted(table["name"]) == ["lbp-top", "lbp-top-pseudo3d", "light"]
    assert table["balanced_accuracy"].is_monotonic_decreasing
    hits = (predictions["label"] == predictions["predicted"]).groupby(predictions["name"]).mean()
    np.testing.assert_allclose(table["accuracy"], hits[table["name"]])
    assert (table[["describe_seconds", "fit_seconds"]] >= 0).all(axis=None)
    assert result.best == table["name"][0]
    assert len(result.table("differences")) == 3
    assert "could not be drawn" not in result.report.read_text("utf-8")


def test_the_tests_over_folds_agree_with_scipy(result):
    by_name = {name: rows["f1"].round(12) for name, rows in result.table("fold_scores").groupby("name")}
    ranks = result.table("mean_ranks").query("metric == 'f1'")
    assert ranks["p_over_folds"].iloc[0] == pytest.approx(stats.kruskal(*by_name.values()).pvalue)
    assert ranks["mean_rank"].mean() == pytest.approx(5)
    [twins] = result.table("t_tests").to_dict("records")
    assert (twins["first"], twins["second"]) == ("lbp-top", "lbp-top-pseudo3d")
    expected = stats.ttest_ind(by_name["lbp-top"], by_name["lbp-top-pseudo3d"])
    assert twins["f1_p_over_folds"] == pytest.approx(expected.pvalue)


@pytest.mark.usefixtures("no_figures")
def test_each_channel_finds_the_marker_and_equals_a_run_on_that_channel(tmp_path):
    images, labels = cells(first_seed=600)
    stacks = [np.stack([cell("medium", seed), image]) for seed, image in enumerate(images)]
    sheet = write_study(tmp_path, stacks, labels, axes="CZYX", channels=("DAPI", "<H3K27me3>"))
    result = voxlex.compare(sheet, tmp_path / "out", each_channel=True, recipe=LIGHT, folds=2)
    marker, other = result.ranking
    assert (marker["name"], marker["balanced_accuracy"]) == ("<H3K27me3>", 1)
    assert marker["q_value"] < 0.05 < other["q_value"]
    alone = quick_run(sheet, tmp_path / "alone", recipe=LIGHT, channels="DAPI").predictions
    np.testing.assert_allclose(result.predictions.query("name == 'DAPI'")["p_fine"], alone["p_fine"])
    assert "<H3K27me3>" not in result.report.read_text("utf-8")


@pytest.mark.parametrize("step", ["check", "describe", "fit"])
@pytest.mark.usefixtures("no_figures")
def test_a_failing_recipe_does_not_lose_the_others(sheet, tmp_path, monkeypatch, capsys, step):
    (tmp_path / "light.toml").write_text(LIGHT.to_toml({}))
    monkeypatch.setenv("VOXLEX_CACHE", str(tmp_path / "cache"))
    monkeypatch.setattr(Svm if step == "fit" else type(DESCRIPTORS.create("lbp-top")), step, fail)
    recipes = ["lbp-top", str(tmp_path / "light.toml")]
    main(["compare", str(sheet), "-o", str(tmp_path / "out"), "--folds", "2", "--recipes", *recipes])
    result = voxlex.Result(tmp_path / "out")
    assert [row["name"] for row in result.ranking] == ["light"]
    assert "out of luck" in result.failures[0]["reason"]
    assert "'lbp-top' failed" in capsys.readouterr().out
    assert "out of luck" in result.report.read_text("utf-8")
    with pytest.raises(voxlex.VoxlexError, match="out of luck"):
        voxlex.compare(sheet, tmp_path / "none", recipes=["lbp-top", "lbp-top"])


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({}, "nothing to compare"),
        ({"recipes": "srp"}, "nothing to compare"),
        ({"recipes": ["default", "spr"]}, "no recipe or file 'spr'"),
        ({"each_channel": True}, "needs two channels"),
    ],
)
def test_what_cannot_be_compared_is_refused(sheet, tmp_path, options, message):
    with pytest.raises(voxlex.VoxlexError, match=message):
        voxlex.compare(sheet, tmp_path / "out", **options)


@pytest.mark.parametrize(
    ("table", "option"), [("input", "spacing = [1, 1, 1]"), ("quality", "drop_border = true")]
)
def test_recipes_that_would_see_other_samples_are_refused(sheet, tmp_path, table, option):
    (tmp_path / "mine.toml").write_text(f'[[blocks]]\ndescriptor = "shape"\n[{table}]\n{option}\n')
    with pytest.raises(voxlex.VoxlexError, match=f"recipes differ in {option.split()[0]}"):
        voxlex.compare(sheet, tmp_path / "out", recipes=["default", tmp_path / "mine.toml"])


@pytest.mark.usefixtures("no_figures")
def test_the_recipes_record_only_what_was_used(sheet, tmp_path):
    stated = {"a": {"exclude": ["cell00.ome.tif"], "size_match": True}, "b": {"folds": 3}}
    for name, options in stated.items():
        (tmp_path / f"{name}.toml").write_text(LIGHT.to_toml(options))
    recipes = [tmp_path / "a.toml", tmp_path / "b.toml"]
    result = voxlex.compare(sheet, tmp_path / "out", recipes=recipes, exclude="cell01.ome.tif")
    assert [entry["id"] for entry in result.skipped] == ["cell01.ome.tif"]
    for place in "12":
        recorded = read_recipe(result.folder / f"recipes/{place}.toml")[1]
        assert (recorded["exclude"], recorded["folds"]) == (("cell01.ome.tif",), result.n_folds)
        assert "size_match" not in recorded

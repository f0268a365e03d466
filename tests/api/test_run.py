import json
import shutil

import numpy as np
import pytest
from support.cells import SPACING, cell, cells, quick_run, read_sheet, write_sheet, write_study

import voxlex
from voxlex.explain.examples import choose_examples, end_to_end, leading
from voxlex.io.maps import write_image
from voxlex.model.storage import save_model
from voxlex.output.evidence import read_evidence


@pytest.fixture(scope="module")
def sheet(tmp_path_factory):
    return write_study(tmp_path_factory.mktemp("study"), masks=True)


@pytest.fixture(scope="module")
def result(sheet, tmp_path_factory):
    return quick_run(sheet, tmp_path_factory.mktemp("out"), maps="all", seed=3, jobs=2)


def validate(sheet, recipe):
    return voxlex.analyse(sheet, recipe=recipe, folds=2).validation


def assert_maps_add_up(result):
    for row in result.predictions.to_dict("records"):
        painted = voxlex.read_image(result.folder / row["map"])
        assert painted.data.dtype == np.float32 and painted.spacing == SPACING
        total = row["baseline"] + row.get("unmapped", 0) + painted.data.sum(dtype=float)
        assert total == pytest.approx(row["decision"], abs=1e-4)


def test_a_run_writes_every_promised_file(result):
    names = {"report.html", "summary.json", "predictions.csv", "profiles.csv", "model.voxlex", "recipe.toml"}
    assert names | {"maps", "tables", "figures"} <= {path.name for path in result.folder.iterdir()}
    summary = json.loads((result.folder / "summary.json").read_text("utf-8"))
    assert (summary["format"], summary["classes"], summary["skipped"]) == (2, ["coarse", "fine"], [])
    assert (summary["n_samples"], summary["n_groups"], summary["balanced_accuracy"], summary["auc"]) == (
        12,
        12,
        1,
        1,
    )
    assert summary["p_value"] == pytest.approx(2 / 924)
    assert result.profiles["Metadata_id"].tolist() == result.predictions["id"].tolist()


def test_the_decision_is_the_log_odds_and_its_map_adds_up(result):
    table = result.predictions
    np.testing.assert_allclose(table["decision"], np.log(table["p_fine"] / table["p_coarse"]), atol=1e-9)
    assert table.groupby("fold")["baseline"].nunique().tolist() == [1, 1]
    assert_maps_add_up(result)


def test_three_classes_and_a_global_block_add_up_too(tmp_path):
    sheet = write_study(tmp_path, *cells(4, ("coarse", "fine", "medium")))
    (tmp_path / "mixed.toml").write_text(
        '[[blocks]]\ndescriptor = "sift-hog"\nencoder = "sparse"\n'
        '[[blocks]]\ndescriptor = "betti"\nweight = 0.05'
    )
    result = quick_run(sheet, tmp_path / "out", recipe=tmp_path / "mixed.toml", maps="all")
    logs = np.log(result.predictions[["p_coarse", "p_fine", "p_medium"]].to_numpy())
    expected = logs.max(axis=1) - (logs.sum(axis=1) - logs.max(axis=1)) / 2
    np.testing.assert_allclose(result.predictions["decision"], expected, atol=1e-6)
    assert result.predictions["unmapped"].abs().min() > 0
    assert_maps_add_up(result)


def test_any_map_can_be_painted_again_from_the_kept_scores(result, sheet):
    mask = voxlex.read_image(sheet.parent / "cell04_mask.ome.tif").data[0, 0]
    written = voxlex.read_image(result.folder / result.predictions["map"][4]).data[0, 0]
    np.testing.assert_allclose(
        read_evidence(result.folder, 4).paint(mask.shape, mask=mask, toward=0), -written, atol=1e-7
    )


def test_its_recipe_repeats_a_run_whatever_the_jobs_order_and_place(result, sheet, tmp_path, monkeypatch):
    monkeypatch.setenv("VOXLEX_CACHE", str(tmp_path / "cache"))
    moved = shutil.copytree(sheet.parent, tmp_path / "moved") / sheet.name
    write_sheet(moved, read_sheet(sheet)[::-1])
    again = voxlex.run(moved, tmp_path / "out", recipe=result.folder / "recipe.toml", jobs=1)
    for name in ("predictions.csv", "profiles.csv", "model.voxlex"):
        assert (again.folder / name).read_bytes() == (result.folder / name).read_bytes()


@pytest.mark.parametrize("recipe", ["default", "sift-hog", "srp"])
def test_no_fitted_step_sees_a_held_out_sample(recipe, tmp_path):
    """Whatever replaces the held-out images, that fold's model stays the same to the last bit."""
    images, labels = cells(4)
    before = validate(write_study(tmp_path / "a", images, labels), recipe)
    for index in np.flatnonzero(before.folds == 0):
        images[index] = cell("medium", 100 + index) * 3
    after = validate(write_study(tmp_path / "b", images, labels), recipe)

    def saved(model):
        save_model(model, tmp_path / "model")
        return (tmp_path / "model").read_bytes()

    assert saved(before.models[0]) == saved(after.models[0])
    assert saved(before.models[1]) != saved(after.models[1])


def test_blank_images_and_empty_masks_are_skipped_and_missing_voxels_counted(sheet, tmp_path):
    folder = shutil.copytree(sheet.parent, tmp_path / "study")
    holed = cell("coarse", 2).astype(np.float32)
    holed[4, 10, 10:15] = np.nan
    replacements = {
        "cell00": np.full_like(holed, 7),
        "cell01_mask": np.zeros(holed.shape, np.uint8),
        "cell02": holed,
    }
    for name, array in replacements.items():
        write_image(folder / f"{name}.ome.tif", array, axes="ZYX", spacing=SPACING)
    result = quick_run(folder / "samples.csv", tmp_path / "out", maps="all")
    assert [entry["id"] for entry in result.skipped] == ["cell00.ome.tif", "cell01.ome.tif"]
    assert "blank" in result.skipped[0]["reason"] and "cell00.ome.tif" in result.report.read_text("utf-8")
    assert result.predictions["flags"][0].startswith("5 voxels are NaN")
    assert_maps_add_up(result)


def test_the_channel_that_holds_the_difference_gets_the_evidence(tmp_path):
    images, labels = cells()
    stacks = [np.stack([cell("medium", 50 + seed), image]) for seed, image in enumerate(images)]
    sheet = write_study(tmp_path, stacks, labels, axes="CZYX", channels=("DAPI", "GFP"))
    for recipe in ("default", "sift-hog"):
        shares = quick_run(sheet, tmp_path / "out", recipe=recipe).channel_shares
        assert shares["GFP"] > 0.8 and shares["DAPI"] + shares["GFP"] == pytest.approx(1)


def test_groups_that_hold_copies_of_one_image_are_one_replicate_unless_it_is_blank(tmp_path):
    images, labels = cells(5)
    images[4], images[9] = 0 * images[0], 0 * images[0]
    sheet = write_study(tmp_path, images, labels)
    for copy, original in ((1, 0), (6, 1), (9, 4)):
        shutil.copy(tmp_path / f"cell0{original}.ome.tif", tmp_path / f"cell0{copy}.ome.tif")
    groups = ["a", "b", "c", "d", "c", "e", "f", "g", "h", "g"]
    write_sheet(sheet, [row | {"group": group} for row, group in zip(read_sheet(sheet), groups, strict=True)])
    result = quick_run(sheet, tmp_path / "out")
    assert result.predictions["group"].tolist() == ["a", "a", "c", "d", "e", "a", "g", "h"]
    assert result.n_groups == 6
    assert "[cell00.ome.tif, cell01.ome.tif, cell06.ome.tif]" in result.notes[-1]


def test_a_voxel_size_that_goes_with_the_label_is_called_a_confounder(result, tmp_path):
    images, labels = cells(4)
    sheet = write_study(tmp_path, images, labels)
    for number in range(4):
        write_image(tmp_path / f"cell0{number}.ome.tif", images[number], axes="ZYX", spacing=(0.5, 0.2, 0.2))
    assert quick_run(sheet, tmp_path / "out").confounded_columns == ["voxel size"]
    assert result.confounded_columns == []


@pytest.mark.parametrize(
    ("command", "options"),
    [
        ("profile", {"size_match": True}),
        ("screen", {"control": "fine", "scaling_check": True}),
        ("compare", {"each_channel": True, "export": "h5ad"}),
        ("predict", {"drop_border": True}),
    ],
)
def test_an_option_that_a_command_would_ignore_is_refused(command, options, result, sheet, tmp_path):
    model = [result.model] * (command == "predict")
    with pytest.raises(voxlex.VoxlexError, match=f"no option '{list(options)[-1]}'"):
        getattr(voxlex, command)(*model, sheet, tmp_path / "out", **options)


def test_a_common_class_gets_as_much_evidence_as_a_rare_one(tmp_path):
    images, labels = cells(15)
    predictions = quick_run(write_study(tmp_path, images[:19], labels[:19]), tmp_path / "out").predictions
    mapped = (predictions["decision"] - predictions["baseline"]).groupby(predictions["label"]).mean()
    assert mapped["fine"] == pytest.approx(-mapped["coarse"], rel=0.4)


def test_examples_are_taken_at_even_steps_from_the_top_or_from_end_to_end():
    kinds, merit = np.repeat([0, 1], [40, 2]), np.arange(42.0)
    assert choose_examples(merit, kinds, 4) == {0: [34, 24, 14, 4], 1: [41, 40]}
    assert choose_examples(merit, kinds, 2, leading)[0] == [39, 38]
    assert choose_examples(merit, kinds, 4, end_to_end) == {0: [39, 26, 13, 0], 1: [41, 40]}


def test_a_saved_model_predicts_exactly_as_before_saving(sheet, tmp_path):
    validation = validate(sheet, "default")
    save_model(validation.final, tmp_path / "model.voxlex")
    before = voxlex.predict(validation.final, sheet, tmp_path / "before")
    after = voxlex.predict(tmp_path / "model.voxlex", sheet, tmp_path / "after")
    assert after.predictions.equals(before.predictions)
    np.testing.assert_allclose(
        after.predictions["decision"], np.diff(validation.final.scores(validation.vectors))[:, 0]
    )
    assert_maps_add_up(after)


def test_predict_flags_only_the_sample_that_is_unlike_the_training_images(result, tmp_path):
    images, labels = cells(3, first_seed=200)
    stripes = np.broadcast_to(np.arange(24) % 6 < 2, images[0].shape).astype(np.uint16) * 900
    predicted = voxlex.predict(
        result.folder, write_study(tmp_path, [*images, stripes], [*labels, "?"], masks=True), tmp_path / "out"
    )
    assert predicted.predictions["predicted"].tolist()[:6] == labels
    assert predicted.unfamiliar == ["cell06.ome.tif"]
    page = predicted.report.read_text("utf-8")
    assert "Predicted as coarse" in page and "cell06.ome.tif" in page.partition("The most unfamiliar")[2]


def test_predict_reads_files_as_the_models_study_was_read(tmp_path):
    images, labels = cells(3)
    stacks = [np.stack([cell("medium", 50 + seed), image]) for seed, image in enumerate(images)]
    sheet = write_study(tmp_path, stacks, labels, axes="CZYX")
    trained = quick_run(sheet, tmp_path / "out", channels=2)
    assert voxlex.predict(trained.model, sheet, tmp_path / "same").predictions["predicted"].tolist() == labels
    single = write_study(tmp_path / "single", images, labels)
    assert voxlex.predict(trained.model, single, tmp_path / "one").predictions["predicted"].tolist() == labels


def test_real_cells_are_classified(shared, tmp_path):
    result = quick_run(shared / "data/hela3d/samples.csv", tmp_path, folds=5)
    assert result.balanced_accuracy >= 0.97 > result.shortcut_balanced_accuracy

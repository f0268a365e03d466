"""What a run says about cells whose truth is known."""

import numpy as np
import pandas as pd
import pytest
from scipy import ndimage
from support.cells import write_study

import voxlex
from voxlex.cli import main
from voxlex.explain.differences import find_control

CHANNELS = ("DAPI", "GFP")
SPOTS = [(14, 14), (14, 30), (24, 22), (33, 15), (32, 31)]


def cell(seed, *, spots=0, protein=1.0):
    random, plane = np.random.default_rng(seed), np.mgrid[-24:24, -24:24]
    mask = np.hypot(*plane) < random.uniform(18, 21)
    texture = ndimage.gaussian_filter(random.normal(size=(2, 48, 48)), (0, 3, 3))
    glow = mask * (1 + 0.04 * texture / texture.std()) * random.uniform(0.9, 1.1)
    glow[1] *= protein
    for place in SPOTS[:spots]:
        glow[1][place] += 20
    return random.poisson(20 + 400 * ndimage.gaussian_filter(glow, (0, 1.2, 1.2))).astype(np.uint16), mask


def sheet_of(folder, conditions, *, groups=6):
    """`conditions` gives each label the keywords of its cells."""
    labels = [label for label in conditions for _ in range(3 * groups)]
    images, masks = zip(*(cell(seed, **conditions[label]) for seed, label in enumerate(labels)), strict=True)
    sheet = write_study(folder, images, labels, axes="CYX", channels=CHANNELS)
    write_study(folder / "masks", [mask.astype(np.uint8) for mask in masks], labels, axes="YX")
    table = pd.read_csv(sheet)
    table.assign(group=table.index // 3, mask="masks/" + table["path"]).to_csv(sheet, index=False)
    return sheet


@pytest.fixture(scope="module")
def sheet(tmp_path_factory):
    return sheet_of(tmp_path_factory.mktemp("spots"), {"WT": {}, "<b>KO": {"spots": 5}})


@pytest.fixture(scope="module")
def analysis(sheet):
    return voxlex.analyse(sheet, folds=2, embedding="pca", maps="none")


@pytest.fixture(scope="module")
def result(analysis, tmp_path_factory):
    return analysis.save(tmp_path_factory.mktemp("out"))


def test_planted_spots_are_stated_first_in_their_channel_against_the_control(result):
    first = result.differences[0]
    assert (result.verdict, result.control, first["condition"]) == ("different", "WT", "<b>KO")
    assert (first["measure"], first["family"], first["channels"]) == ("spot count (GFP)", "spots", ["GFP"])
    assert first["direction"] == "higher" and first["mean"] == pytest.approx(5, rel=0.1)
    assert first["interval"][0] < first["mean"] - first["control_mean"] < first["interval"][1]
    assert first["p_value"] < 0.001 and first["q_value"] < 0.001 and result.explained_share > 0.9
    assert all("GFP" in each["channels"] for each in result.differences)
    restated = {"spot density (GFP)", "share in spots (GFP)", "granularity (GFP)", "unevenness (GFP)"}
    assert not restated & {each["measure"] for each in result.differences}
    assert "Compared with 'WT', '<b>KO' cells have more spots in GFP (5" in result.results_text
    assert "n = 6 and 6 replicates" in result.results_text


def test_spots_come_before_the_loss_of_colocalisation_that_they_cause():
    images, masks = zip(*(cell(seed, spots=(1 + seed % 4) * (seed >= 24)) for seed in range(48)), strict=True)
    study = {"labels": np.arange(48) // 24, "groups": np.arange(48) // 4, "masks": masks}
    families = voxlex.analyse(images, **study, axes="CYX", folds=2).differences["family"].tolist()
    assert families[0] == "spots" and "colocalisation" not in families


def test_the_tables_hold_what_is_stated(result):
    first, table = result.differences[0], result.table("measurements")
    means = table.groupby(["group", "label"])[first["measure"]].mean().unstack()
    assert means.mean().tolist() == pytest.approx([first["mean"], first["control_mean"]])
    prism = result.table("prism")
    assert list(prism.columns) == ["Measure", "Replicate", "WT", "<b>KO"]
    assert prism[prism["Measure"] == first["measure"]]["<b>KO"].mean() == pytest.approx(first["mean"])
    assert result.table("measures")["measure"].tolist() == list(table.columns[3:-1])


def test_a_measure_that_cannot_be_taken_is_empty_with_its_reason(result):
    table = result.table("measurements")
    bare = table[table["spot count (GFP)"] == 0]
    assert len(bare) > 12 and bare["spot size (GFP)"].isna().all()
    assert bare["missing"].str.contains("spot size (GFP)", regex=False).all()
    tests = result.table("measure_tests").set_index("measure")
    assert tests.loc["spot size (GFP)", "n_control_samples"] == 18 - len(bare)


def test_each_difference_is_plotted_and_pictured_and_text_stays_text(analysis, result):
    count, page = len(result.differences), result.report.read_text("utf-8")
    assert {path.stem for path in (result.folder / "figures").glob("difference*")} == {
        "differences",
        *(f"difference_{number + 1}" for number in range(count)),
    }
    assert [len(each) for each in analysis.counted_pictures.values()] == [4] * count
    assert "&lt;b&gt;KO: more spots in GFP" in page and "<b>KO" not in page
    assert analysis.differences["measure"].tolist() == [each["measure"] for each in result.differences]


def test_another_control_turns_the_statement_around(sheet):
    first = voxlex.analyse(sheet, folds=2, control="<b>KO").differences.iloc[0]
    assert (first["condition"], first["direction"]) == ("WT", "lower")
    with pytest.raises(voxlex.VoxlexError, match="--control names 'wild', which is not a class"):
        voxlex.analyse(sheet, control="wild")


def test_only_a_plain_name_is_taken_for_the_control():
    assert [find_control(["a", name]) for name in ("DMSO", "Control", "wt")] == ["DMSO", "Control", "wt"]
    assert find_control(["WT", "DMSO"]) is find_control(["WT_taxol", "uncontrolled"]) is None


def test_twice_the_protein_is_found_and_said_with_both_readings(tmp_path):
    analysis = voxlex.analyse(sheet_of(tmp_path, {"control": {}, "induced": {"protein": 2}}), folds=2)
    first = analysis.differences.iloc[0]
    assert (analysis.verdict, first["family"], first["channels"]) == ("different", "brightness", ["GFP"])
    assert first["mean"] / first["control_mean"] == pytest.approx(2, rel=0.15)
    assert "shorter exposure" in analysis.results_text


@pytest.mark.parametrize(
    "change", [lambda image, mask: image * mask, lambda image, mask: image + np.uint16(300)]
)
def test_a_blanked_outside_or_a_camera_offset_is_no_difference(change):
    images, masks = map(list, zip(*map(cell, range(48)), strict=True))
    images[24:] = map(change, images[24:], masks[24:])
    named = [voxlex.Image(image[None, :, None], channels=CHANNELS) for image in images]
    study = {"labels": np.arange(48) // 24, "groups": np.arange(48) // 4, "masks": masks}
    assert voxlex.analyse(named, **study, folds=2).verdict == "no evidence of a difference"


def test_nothing_is_stated_of_cells_that_are_alike(tmp_path):
    analysis = voxlex.analyse(sheet_of(tmp_path, {"a": {}, "b": {}}), folds=2)
    assert analysis.differences.empty and analysis.results_text.startswith("There is no evidence")


def test_too_few_replicates_give_a_description(tmp_path):
    analysis = voxlex.analyse(sheet_of(tmp_path, {"a": {}, "b": {"spots": 5}}, groups=3), folds=2)
    first = analysis.summary["differences"][0]
    assert (first["family"], first["interval"], first["p_value"]) == ("spots", None, None)
    assert "not confirmed by a test" in analysis.results_text and "interval" not in analysis.results_text


def test_a_screen_says_it_for_each_hit_despite_drift(tmp_path, no_figures, capsys):
    sheet = sheet_of(tmp_path, {"DMSO": {}, "spotted": {"spots": 5}, "few": {"spots": 2}, "idle": {}})
    table = pd.read_csv(sheet)
    table.assign(plate=table["group"] % 2).to_csv(sheet, index=False)
    for path in table["path"][table["group"] % 2 == 1]:
        image = voxlex.read_image(tmp_path / path).data[0, :, 0]
        write_study(tmp_path / "gain", [image + np.uint16(900)], ["x"], axes="CYX", channels=CHANNELS)
        (tmp_path / "gain/cell00.ome.tif").replace(tmp_path / path)
    main(["screen", str(sheet), "-o", str(tmp_path / "out"), "--control", "DMSO", "--embedding", "pca"])
    stated = pd.DataFrame(voxlex.Result(tmp_path / "out").differences).drop_duplicates("condition")
    assert stated.set_index("condition")["mean"].to_dict() == pytest.approx({"spotted": 5, "few": 2}, rel=0.1)
    assert "'spotted' cells have more spots in GFP" in capsys.readouterr().out

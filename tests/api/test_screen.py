import numpy as np
import pandas as pd
import pytest
from support.inputs import save_all, sheet, study_of
from support.screens import write_screen

import voxlex
from voxlex.assays.screen.design import design_screen
from voxlex.cli import main

EFFECTS = {"strong": 1.2, "-/- <b>weak": 0.5, "idle": 0, "lone": 0}


@pytest.fixture(scope="module")
def listed(tmp_path_factory):
    path = write_screen(tmp_path_factory.mktemp("screen"), EFFECTS, controls=5, cells=2)
    rows = pd.read_csv(path)
    rows.drop(rows.index[rows["label"] == "lone"][2:]).to_csv(path, index=False)
    return path


@pytest.fixture(scope="module")
def result(listed):
    return voxlex.screen(listed, listed.parent / "out", control="DMSO", embedding="pca")


def test_real_effects_rank_first_and_in_order_despite_drift(result):
    ranking = result.table("ranking")
    assert list(ranking.columns[:4]) == ["label", "distance", "p_value", "q_value"]
    assert list(ranking["label"][:2]) == result.hits == ["strong", "-/- <b>weak"]
    assert ranking["distance"].is_monotonic_decreasing
    assert result.normalised_to == "the controls of the same plate"


def test_a_condition_with_one_well_is_ranked_but_untested(result):
    lone = result.table("ranking").set_index("label").loc["lone"]
    assert lone["status"] == "untested" and lone["distance"] >= 0
    assert np.isnan(lone["p_value"]) and np.isnan(lone["q_value"])
    assert result.untested == ["lone"]


def test_the_controls_of_each_plate_are_the_origin(result):
    profiles = result.table("replicate_profiles")
    controls = profiles[profiles["Metadata_label"] == "DMSO"]
    means = controls.filter(regex="^(?!Metadata_)").groupby(controls["Metadata_plate"]).mean()
    assert len(means) == 2 and np.abs(means).max(axis=None) < 1e-6


def test_maps_add_up_to_scores_that_run_from_control_to_hit(result):
    maps = result.table("maps")
    for row in maps[::7].itertuples():
        assert voxlex.read_image(result.folder / row.map).data.sum() + row.baseline == pytest.approx(
            row.decision, abs=1e-4
        )
    scores = maps[maps["condition"] == "strong"].groupby("label")["decision"].mean()
    assert scores.to_dict() == pytest.approx({"DMSO": 0, "strong": 1}, abs=0.25)
    assert result.table("words").groupby("label")["share"].sum().tolist() == pytest.approx([1, 1])


def test_the_report_has_every_part_and_keeps_text_as_text(result):
    page = result.report.read_text("utf-8")
    figures = {path.stem for path in (result.folder / "figures").iterdir()}
    assert figures >= {"differences", "difference_1", "ranking", "similarity", "plate_1", "plate_2"}
    assert "of the squared distance" in page and "&lt;b&gt;weak" in page and "<b>weak" not in page


def test_the_command_gives_the_same_ranking_whatever_the_row_order_and_jobs(listed, result, capsys):
    backwards = listed.with_name("backwards.csv")
    pd.read_csv(listed)[::-1].to_csv(backwards, index=False)
    output = listed.parent / "again"
    main(
        [
            "screen",
            str(backwards),
            "-o",
            str(output),
            *["--control", "DMSO", "--jobs", "1", "--maps", "none", "--embedding", "pca"],
        ]
    )
    assert (output / "ranking.csv").read_bytes() == (result.folder / "ranking.csv").read_bytes()
    assert "differ from DMSO: 2 of 4" in capsys.readouterr().out
    assert not (output / "maps").exists()


@pytest.mark.parametrize(
    ("options", "words"),
    [
        ({"control": "dmso"}, "The labels are: .*DMSO, idle, lone, strong"),
        ({"control": "lone"}, "batch 'plate 1' has no controls"),
        ({"control": "DMSO", "batch": "day"}, "There are: plate, well"),
    ],
)
def test_bad_designs_are_refused_and_leave_nothing(listed, tmp_path, options, words):
    with pytest.raises(voxlex.VoxlexError, match=words):
        voxlex.screen(listed, tmp_path / "out", **options)
    assert not (tmp_path / "out").exists()


@pytest.mark.parametrize(("names", "replicates"), [(("A01", "B02"), 4), (("M1", "M2"), 2)])
def test_a_name_in_two_batches_is_two_wells_but_one_animal(tmp_path, names, replicates):
    save_all(tmp_path, *(f"{number}.tif" for number in range(4)))
    rows = [f"{number}.tif,{'cd'[number % 2]},{names[number % 2]},{number // 2}" for number in range(4)]
    design = design_screen(study_of(sheet(tmp_path, "path,label,group,batch", *rows)), "c", None)
    assert design.layout.groups.max() + 1 == replicates
    assert any(design.wells) == (replicates == 4)


@pytest.mark.extras
@pytest.mark.usefixtures("no_figures")
def test_the_profiles_can_be_exported(listed, tmp_path):
    main(["screen", str(listed), f"-o={tmp_path}", "--control=DMSO", "--embedding=pca", "--export=parquet"])
    exported = pd.read_parquet(tmp_path / "profiles.parquet")
    assert exported.shape == voxlex.Result(tmp_path).profiles.shape

import numpy as np
import pandas as pd
import pytest
import tifffile
from PIL import Image
from support.textures import nucleus

import voxlex
from voxlex.cli import main
from voxlex.core.errors import VoxlexError


def write_study(folder, nuclei):
    """From (label, group, image, mask)."""
    rows = []
    for index, (label, group, image, mask) in enumerate(nuclei):
        rows.append({"path": f"{index:02}.tif", "mask": f"{index:02}m.tif", "label": label, "group": group})
        for name, array in zip(("path", "mask"), (image, mask.astype(np.uint8)), strict=True):
            axes = "CZYX"[-array.ndim :]
            tifffile.imwrite(
                folder / rows[-1][name], array, metadata={"axes": axes}, photometric="minisblack"
            )
    pd.DataFrame(rows).to_csv(folder / "samples.csv", index=False)
    return folder / "samples.csv"


def two_states(groups, each=2):
    return [
        (label, f"{label}{index // each}", *nucleus(100 * state + index, condensed=state, shape=(15, 36, 36)))
        for state, label in enumerate(["open", "dense"])
        for index in range(groups * each)
    ]


@pytest.fixture(scope="module")
def result(tmp_path_factory):
    folder = tmp_path_factory.mktemp("chromatin")
    image, mask = nucleus(999, condensed=False, shape=(15, 36, 36))
    thin = "open", "open0", image, mask & (np.arange(15) == 7)[:, None, None]
    sheet = write_study(folder, [*two_states(5), thin])
    main(["chromatin", str(sheet), "-o", str(folder / "out"), "--control", "open", "--stride", "4"])
    return voxlex.Result(folder / "out")


def test_condensation_is_confirmed_on_groups(result):
    tests = result.table("tests").set_index("measure")
    both = tests.loc[["intensity_ratio", "aggregation_ratio"]]
    assert result.findings[0] == "The ratios differ between conditions."
    assert both[["first", "second", "direction"]].to_numpy().tolist() == [["open", "dense", "higher"]] * 2
    np.testing.assert_allclose(
        both[["p_groups", "effect_groups", "matrices_agreeing"]], [[2 / 252, 1, 10]] * 2
    )
    assert (both["z_nuclei"] > 3).all()
    assert {"threshold_ratio", "intensity_pseudo3d", "aggregation_2d", "intensity_3d_unprojected"} < set(
        tests.index
    )


def test_each_group_is_left_out_once(result):
    left_out = result.table("left_out").query("measure == 'intensity_ratio'")
    assert sorted(left_out["left_out"]) == sorted(result.table("groups")["group"])
    assert (left_out["nuclei_first"] + left_out["nuclei_second"] == 18).all()


def test_a_thin_nucleus_has_an_empty_ratio_and_a_reason(result):
    thin = result.table("chromatin").iloc[-1]
    assert np.isnan(thin["intensity_ratio"])
    assert thin["intensity_2d"] > 0
    assert thin["reason"].startswith("3d: no patch fits")
    assert result.n_undefined == 1


def test_masks_mark_bright_chromatin_inside_the_nucleus(result):
    row = result.table("chromatin").query("label == 'dense'").iloc[0]
    image, mask = (
        tifffile.imread(result.folder.parent / row["path"].replace(".", end)) for end in (".", "m.")
    )
    masks = voxlex.read_image(result.folder / row["heterochromatin"])
    assert masks.channels == ("threshold", "intensity", "aggregation")
    for dense in masks.data[0] > 0:
        assert mask[dense].all()
        assert image[dense].mean() > 1.1 * image[mask > 0].mean()


def test_the_report_has_every_figure(result):
    assert "could not be drawn" not in result.report.read_text("utf-8")
    assert len(list((result.folder / "figures").glob("*_ratio_by_*.svg"))) == 5


def test_three_replicates_are_consistent_but_not_confirmed(tmp_path):
    result = voxlex.chromatin(
        write_study(tmp_path, two_states(3, each=1)), tmp_path / "out", projections=2, stride=4
    )
    assert "too few to confirm" in result.findings[0]


def test_a_difference_in_size_is_named(tmp_path):
    nuclei = [
        (str(side), f"{side}-{n}", *nucleus(side + n, condensed=True, shape=(11, side, side)))
        for side in (24, 48)
        for n in range(4)
    ]
    result = voxlex.chromatin(
        write_study(tmp_path, nuclei), tmp_path / "out", projections=2, form="2d", stride=4
    )
    assert "The nuclei differ in size (48 against 24)" in result.findings[-1]


def test_a_study_without_any_ratio_is_reported_as_untested(tmp_path):
    nuclei = [
        (label, group, image, mask & (np.indices(mask.shape)[2] == 18))
        for label, group, image, mask in two_states(2, each=1)
    ]
    result = voxlex.chromatin(write_study(tmp_path, nuclei), tmp_path / "out", signed=True)
    assert "cannot be tested" in result.findings[0]
    assert "signed ratios" in result.findings[-1]
    assert result.n_undefined == 4
    assert "could not be drawn" not in result.report.read_text("utf-8")


def test_a_dark_stain_in_an_unlabelled_colour_picture_is_recognised(tmp_path):
    image, mask = (array[7] for array in nucleus(0, condensed=True))
    Image.fromarray((255 * np.exp(image / -300)).astype(np.uint8)).convert("RGB").save(tmp_path / "cell.png")
    Image.fromarray(mask).save(tmp_path / "mask.png")
    (tmp_path / "samples.csv").write_text("path,mask\ncell.png,mask.png\n")
    result = voxlex.chromatin(tmp_path / "samples.csv", tmp_path / "out")
    assert (result.settings["dark"], result.settings["form"]) == (True, "2d")
    assert result.table("chromatin")["aggregation_ratio"].item() > 0
    with pytest.raises(VoxlexError, match="--stain dark"):
        voxlex.chromatin(tmp_path / "cell.png", tmp_path / "unmasked")


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({}, "Name the DNA stain with --channels"),
        ({"channels": 1, "control": "b"}, "control's label 'b'"),
        ({"channels": 1, "stain": "blue"}, "stain = 'blue'.*'bright' or 'dark'"),
        ({"size": 4}, "odd"),
        ({"size": 99}, "size = 99"),
        ({"stride": 0}, "stride = 0"),
        ({"projections": 0}, "projections = 0"),
        ({"form": "4d"}, "form = '4d'"),
    ],
)
def test_bad_input_is_refused(tmp_path, options, message):
    image, mask = nucleus(0, condensed=True, shape=(9, 20, 20))
    sheet = write_study(tmp_path, [("a", "1", np.stack([image, image]), mask)])
    with pytest.raises(VoxlexError, match=message):
        voxlex.chromatin(sheet, tmp_path / "out", **options)
    assert not (tmp_path / "out").exists()

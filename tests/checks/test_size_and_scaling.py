import numpy as np
import pytest
from support.cells import cell, quick_run, write_study
from support.recipes import LIGHT

import voxlex
from voxlex.cli import main


def sized_study(folder, sides):
    """Cells of one texture; `sides` gives each class's lengths."""
    labels, lengths = zip(*((label, side) for label, own in sides.items() for side in own), strict=True)
    images = [cell("medium", seed, (side, 24)) for seed, side in enumerate(lengths)]
    return write_study(folder, images, labels, axes="YX")


def test_the_split_inflates_the_score_of_size_and_matching_removes_it(tmp_path):
    sheet = sized_study(tmp_path, {"wt": range(20, 52, 2), "-/-": range(28, 60, 2)})
    (tmp_path / "light.toml").write_text(LIGHT.to_toml({}))
    quick = ["--recipe", str(tmp_path / "light.toml"), "--folds", "2", "--embedding", "pca", "--maps", "none"]
    main(["run", str(sheet), "-o", str(tmp_path / "out"), *quick, "--size-match", "--size-split=-/-"])
    result = voxlex.Result(tmp_path / "out")
    whole, split, matched = result.size_check
    assert (whole["samples"], whole["balanced_accuracy"]) == (32, pytest.approx(result.balanced_accuracy))
    assert (split["samples"], split["size_only_auc"], split["p_value"]) == (20, 1, None)
    assert matched["samples"] == 24
    assert matched["size_only_auc"] < 0.6 < whole["size_only_auc"]
    sizes = result.table("sizes")
    means = sizes[sizes["size_matched"]].groupby("label")["size"].mean()
    assert means["wt"] == pytest.approx(means["-/-"], rel=0.03)
    assert (tmp_path / "out" / "figures" / "sizes.svg").exists()
    assert 'size_split = "-/-"' in (tmp_path / "out" / "recipe.toml").read_text("utf-8")


@pytest.mark.usefixtures("no_figures")
def test_sizes_that_do_not_overlap_give_a_note(tmp_path):
    sheet = sized_study(tmp_path, {"a": [20, 21, 22], "b": [40, 41, 42]})
    result = quick_run(sheet, tmp_path / "out", recipe=LIGHT, size_match=True)
    assert [row["subset"] for row in result.size_check] == ["All samples"]
    assert "overlap too little" in result.report.read_text("utf-8")
    with pytest.raises(voxlex.VoxlexError, match="'c', which is not a class"):
        quick_run(sheet, tmp_path / "out", size_split="c")


def test_a_difference_in_brightness_alone_depends_on_the_scaling(tmp_path):
    images = [cell("medium", seed, (32, 32)) * (1 + seed % 2) for seed in range(16)]
    sheet = write_study(tmp_path, images, ["dim", "bright"] * 8, axes="YX")
    result = quick_run(sheet, tmp_path / "out", recipe=LIGHT, scaling_check=True)
    rows = {row["scaling"]: row for row in result.scaling_check}
    assert set(rows) == {"percentile", "standard", "asinh", "background", "none"}
    assert rows["background"]["auc"] == result.auc
    assert (rows["none"]["verdict"], rows["background"]["verdict"]) == (
        "different",
        "no evidence of a difference",
    )
    assert "differ in brightness, with no evidence of a pattern" in result.verdict_text[0]
    assert "The verdict depends on the scaling" in result.report.read_text("utf-8")

    bins = result.table("scaling_histograms").eval("mass = share * (low + high) / 2")
    means = bins.groupby(["scaling", "label"])["mass"].sum()
    assert means["none", "bright"] / means["none", "dim"] == pytest.approx(2, rel=0.02)
    assert np.abs(means["standard"]).max() < 0.02
    assert (tmp_path / "out" / "figures" / "scaling_histograms.svg").exists()

import numpy as np
import pytest
import tifffile
from support.inputs import column, noise, noted, problems_of, save, save_all, sheet, study_of

from voxlex.io.regions import open_region

TWO_OBJECTS = np.repeat(np.array([[0, 3, 0, 7]], np.uint8), 2, axis=1).repeat(8, axis=0)


def test_class_and_group_folders(tmp_path):
    save_all(tmp_path, "wt/m1/1.tif", "wt/m1/deeper/2.TIF", "ko/m2/1.tif", "ko/loose.tif")
    study = study_of(tmp_path, labelled=True)
    assert column(study, "id") == ["ko/loose.tif", "ko/m2/1.tif", "wt/m1/1.tif", "wt/m1/deeper/2.TIF"]
    assert column(study, "label") == ["ko", "ko", "wt", "wt"]
    assert column(study, "group") == ["ko/loose.tif", "m2", "m1", "m1"]
    assert study.grouping == "the group folders, else the source file and scene"


def test_a_group_folder_in_two_classes_is_one_replicate_unless_told_otherwise(tmp_path):
    save_all(tmp_path, "a/day1/1.tif", "b/day1/1.tif")
    study = study_of(tmp_path)
    assert column(study, "group") == ["day1", "day1"]
    assert noted(study, "--group label group")
    assert column(study_of(tmp_path, group=["label", "group"]), "group") == ["a_day1", "b_day1"]


def test_side_files_and_earlier_results_are_no_samples(tmp_path):
    save_all(tmp_path, "a/1.tif", "a/1_cp_outlines.tif", "out/maps/1.tif", ".trash/1.tif", "__MACOSX/1.tif")
    for name in ("a/._1.tif", "a/1_seg.npy", "out/report.html", "out/summary.json"):
        (tmp_path / name).write_text("x")
    study = study_of(tmp_path)
    assert column(study, "id") == ["a/1.tif"]
    assert noted(study, "1_seg.npy") and noted(study, "earlier results")


def test_a_flat_folder_and_one_file_have_no_labels(tmp_path):
    save_all(tmp_path, "a.tif", "b.tif")
    assert column(study_of(tmp_path), "label") == [None, None]
    assert column(study_of(tmp_path / "b.tif"), "id") == ["b.tif"]
    assert "folder of its own" in problems_of(tmp_path, labelled=True)[0]


def test_an_absent_or_empty_folder_is_refused(tmp_path):
    assert "holds no images" in problems_of(tmp_path)[0]
    assert "does not exist" in problems_of(tmp_path / "absent")[0]


def test_links_neither_loop_nor_leak(tmp_path):
    save_all(tmp_path, "a/1.tif", "b/2.tif")
    try:
        (tmp_path / "a/up").symlink_to(tmp_path)
    except OSError:
        pytest.skip("this account may not make links")
    assert len(study_of(tmp_path).samples) == 2
    (tmp_path / "b/3.tif").symlink_to(tmp_path / "a/1.tif")
    assert "same image" in problems_of(tmp_path)[0]


@pytest.mark.parametrize(
    ("image", "mask", "objects"),
    [
        ("a/x.tif", "a/x_mask.tif", [None]),
        ("a/x.ome.tif", "a/X_Labels.ome.tif", [3, 7]),
        ("a/x.ome.tif", "a/x.ome_cp_masks.tif", [3, 7]),
        ("a/images/x.tif", "a/masks/x.tiff", [None]),
        ("images/a/x.tif", "labels/a/x.tif", [3, 7]),
    ],
)
def test_masks_pair_with_their_images_and_are_never_images(tmp_path, image, mask, objects):
    save(tmp_path / image)
    save(tmp_path / mask, TWO_OBJECTS)
    save(tmp_path / "a/orphan_mask.tif", TWO_OBJECTS)
    study = study_of(tmp_path, labelled=True)
    assert column(study, "object") == objects
    assert {(sample.label, sample.group, sample.mask) for sample in study.samples} == {
        ("a", image, tmp_path / mask)
    }
    assert noted(study, "orphan_mask.tif")


def test_a_lost_mask_is_refused(tmp_path):
    save_all(tmp_path, "a/1.tif", "a/2.tif")
    save(tmp_path / "a/1_mask.tif", TWO_OBJECTS)
    assert problems_of(tmp_path, labelled=True)[0].startswith("a/2.tif has no mask")


def test_columns_from_file_names(tmp_path):
    save_all(tmp_path, "WT_0.5uM_mouse12_c1.ome.tif", "KO_0uM_mouse3_c2.tif")
    study = study_of(tmp_path, name_pattern="{genotype}_{dose}_mouse{group}_*", label=["genotype", "dose"])
    assert column(study, "label") == ["KO_0uM", "WT_0.5uM"]
    assert column(study, "group") == ["3", "12"]
    assert study.grouping == "the file names"
    assert len(problems_of(tmp_path, name_pattern="{label}-*")) == 2
    assert "names no column" in problems_of(tmp_path, name_pattern="*.tif")[0]
    assert "not understood" in problems_of(tmp_path, name_pattern="{a}_{a}")[0]


@pytest.mark.parametrize("mask_by_slice", [False, True])
def test_slices_are_stacked_only_on_request(tmp_path, mask_by_slice):
    stack = noise(11, 8, 8)
    for number, plane in enumerate(stack, 1):
        save(tmp_path / f"a/cell1_z{number}.tif", plane)
    unstacked = study_of(tmp_path)
    assert len(unstacked.samples) == 11
    assert noted(unstacked, "--slice-pattern")

    mask = (stack > 500).astype(np.uint8)
    if mask_by_slice:
        for number, plane in enumerate(mask, 1):
            save(tmp_path / f"a/cell1_z{number}_mask.tif", plane)
    else:
        save(tmp_path / "a/cell1_mask.tif", mask)
    [sample] = study_of(tmp_path, slice_pattern="*_z{z}.tif").samples
    np.testing.assert_array_equal(open_region(sample).data[0], stack)
    np.testing.assert_array_equal(open_region(sample).mask[...], mask)


def test_one_file_a_channel(tmp_path):
    dapi, gfp = save(tmp_path / "a/f1_DAPI.tif"), save(tmp_path / "a/f1_GFP.tif", noise(8, 8, seed=1))
    [sample] = study_of(tmp_path, slice_pattern="f*_{c}.tif", channels=["gfp", "dapi"]).samples
    np.testing.assert_array_equal(open_region(sample).data[:, 0], [gfp, dapi])


def test_a_sheet_may_name_a_folder_or_a_pattern_of_slices(tmp_path):
    save_all(tmp_path, *(f"{cell}/z{number}.tif" for cell in "ab" for number in range(3)))
    assert column(study_of(sheet(tmp_path, "path", "a", "b\\z*.tif")), "shape") == [(3, 8, 8)] * 2


def test_stacks_without_axes_get_one_reading(tmp_path):
    for depth in (4, 5):
        tifffile.imwrite(tmp_path / f"{depth}.tif", noise(depth, 8, 8), photometric="minisblack")
    study = study_of(tmp_path)
    assert column(study, "shape") == [(4, 8, 8), (5, 8, 8)]
    assert noted(study, "read as ZYX") == 1

    tifffile.imwrite(tmp_path / "3.tif", noise(3, 8, 8), imagej=True)
    assert "one reading for all files" in problems_of(tmp_path, channels=1)[0]
    assert column(study_of(tmp_path, axes="ZYX"), "shape") == [(3, 8, 8), (4, 8, 8), (5, 8, 8)]


def test_a_set_of_files_is_one_sample(shared):
    [first] = shared.glob("formats/ome-tiff/**/tubhiswt_C0*")
    study = study_of(first.parent)
    assert len({sample.path for sample in study.samples if "tubhiswt_C" in sample.id}) == 1
    assert noted(study, "counted once")

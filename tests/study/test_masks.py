import numpy as np
import PIL.Image
import pytest
import tifffile
from scipy import ndimage
from support.inputs import column, noise, noted, problems_of, save, sheet, study_of

from voxlex.io import objects
from voxlex.io.regions import open_region


def two_blobs(first, second, dtype):
    mask = np.zeros((5, 40, 40), dtype)
    mask[1:3, 10:14, 10:14], mask[2:5, 10:14, 15:20] = first, second
    return mask


def listed(folder, mask, kind="mask", **saving):
    save(folder / "a.tif", noise(5, 40, 40), spacing=(2.0, 0.5, 0.5))
    tifffile.imwrite(folder / "m.tif", mask, **{"photometric": "minisblack", **saving})
    return sheet(folder, f"path,{kind}", "a.tif,m.tif")


@pytest.mark.parametrize(
    ("ids", "dtype"),
    [((1, 256), np.uint16), ((1, 65537), np.int32), ((459, 2_000_000_000), np.uint32), ((1, 2), np.float32)],
)
def test_each_object_keeps_its_id_and_place(tmp_path, ids, dtype):
    labels = two_blobs(*ids, dtype)
    study = study_of(listed(tmp_path, labels, "objects"))
    assert column(study, "object") == list(ids)
    assert column(study, "voxels") == [32, 60]
    assert column(study, "group") == ["a.tif"] * 2
    assert (study.samples[0].offset, study.samples[0].shape) == ((0, 6, 6), (5, 12, 12))
    for sample in study.samples:
        region = open_region(sample)
        box = tuple(
            slice(start, start + size) for start, size in zip(sample.offset, sample.shape, strict=True)
        )
        np.testing.assert_array_equal(region.data[0], noise(5, 40, 40)[box])
        np.testing.assert_array_equal(region.mask, labels[box] == sample.object)


@pytest.mark.parametrize("seed", range(20))
def test_a_survey_in_blocks_agrees_with_scipy(seed, monkeypatch):
    random = np.random.default_rng(seed)
    monkeypatch.setattr(objects, "_BLOCK_VOXELS", int(random.integers(1, 200)))
    shape = tuple(random.integers(1, 9, 3))
    labels = random.integers(0, 9, shape) * (random.random(shape) < random.random())
    found = objects.take_inventory(labels, "labels")
    boxes = [box for box in ndimage.find_objects(labels) if box]
    values, counts = np.unique(labels[labels > 0], return_counts=True)
    assert (found.values.tolist(), found.voxels.tolist()) == (values.tolist(), counts.tolist())
    assert found.first.tolist() == [[part.start for part in box] for box in boxes]
    assert found.last.tolist() == [[part.stop - 1 for part in box] for box in boxes]


@pytest.mark.parametrize(("inside", "outside"), [(255, 0), (0.004, 0), (1, np.nan), (-1, 0)])
def test_any_value_but_zero_is_inside_a_region(tmp_path, inside, outside):
    expected = two_blobs(1, 1, bool)
    [sample] = study_of(listed(tmp_path, np.where(expected, inside, outside).astype(np.float32))).samples
    assert (sample.voxels, sample.shape, sample.spacing) == (92, (5, 40, 40), (2.0, 0.5, 0.5))
    np.testing.assert_array_equal(open_region(sample).mask[...], expected)


def test_one_value_of_a_mask(tmp_path):
    mask = two_blobs(128, 255, np.uint8)
    [sample] = study_of(listed(tmp_path, mask), mask_value=255).samples
    np.testing.assert_array_equal(open_region(sample).mask[...], mask == 255)
    assert "is empty for the value 7" in problems_of(tmp_path / "sheet.csv", mask_value=7)[0]


def test_a_binary_mask_is_split_on_request_and_never_taken_for_one_object(tmp_path):
    path = listed(tmp_path, two_blobs(255, 255, np.uint8), "objects")
    assert "--split-mask" in problems_of(path)[0]
    assert column(study_of(path, mask="objects"), "voxels") == [92]
    study = study_of(path, split_mask=True)
    assert [open_region(sample).mask.sum() for sample in study.samples] == column(study, "voxels") == [32, 60]


@pytest.mark.parametrize(
    ("mask", "kind", "words"),
    [
        (two_blobs(0.3, 0.9, np.float32), "mask", "not whole numbers"),
        (two_blobs(1, 1.5, np.float32), "objects", "not whole numbers"),
        (two_blobs(1, 1, np.uint8) + 1, "mask", "--mask-value"),
        (two_blobs(1, 2, np.int8) - 1, "objects", "0 for the background"),
        (two_blobs(1, 1, np.uint8)[:4], "mask", "(4, 40, 40) (ZYX)"),
        (two_blobs(1, 1, np.uint8)[2], "mask", "(40, 40) (YX)"),
    ],
)
def test_masks_that_would_mislead_are_refused(tmp_path, mask, kind, words):
    [problem] = problems_of(listed(tmp_path, mask, kind))
    assert words in problem and "m.tif" in problem


def test_smoothly_resized_labels_are_pointed_out(tmp_path):
    sharp = two_blobs(100, 200, np.uint8)
    assert not noted(study_of(listed(tmp_path, sharp, "objects")), "tiny")
    smooth = ndimage.zoom(sharp[:, 5:22, 5:22], (1, 40 / 17, 40 / 17), order=1)
    assert noted(study_of(listed(tmp_path, smooth, "objects")), "tiny")


def test_empty_and_one_voxel_masks_are_skipped_with_their_reason(tmp_path):
    for count, name in enumerate("abc"):
        save(tmp_path / f"{name}.tif")
        save(tmp_path / f"{name}_mask.tif", (np.arange(64) < count).reshape(8, 8).astype(np.uint8))
    study = study_of(tmp_path)
    assert column(study, "id") == ["c.tif"]
    assert [(skipped.id, skipped.reason) for skipped in study.skipped] == [
        ("a.tif", "the mask a_mask.tif is empty"),
        ("b.tif", "the mask b_mask.tif holds one voxel"),
    ]


@pytest.mark.parametrize("saving", [{"imagej": True}, {"photometric": "rgb", "planarconfig": "separate"}])
def test_a_mask_saved_with_wrong_axes_takes_its_images(tmp_path, saving):
    mask = two_blobs(1, 2, np.uint8)[:3]
    save(tmp_path / "a.tif", noise(2, 3, 40, 40), "CZYX")
    tifffile.imwrite(tmp_path / "a_mask.tif", mask, **saving)
    np.testing.assert_array_equal(open_region(study_of(tmp_path).samples[0]).mask[...], mask > 0)


def test_a_mask_follows_the_axes_given_for_its_image(tmp_path):
    cube = noise(6, 6, 6)
    tifffile.imwrite(tmp_path / "a.tif", cube, photometric="minisblack")
    tifffile.imwrite(tmp_path / "a_mask.tif", (cube > 500).astype(np.uint8), photometric="minisblack")
    region = open_region(study_of(tmp_path, axes="YXZ").samples[0])
    np.testing.assert_array_equal(region.mask[...], region.data[0] > 500)


def test_each_colour_of_a_label_picture_is_an_object(tmp_path):
    picture = np.zeros((8, 8, 3), np.uint8)
    picture[0], picture[2:4, :, 2], picture[5:, :, 0] = 9, 9, 9
    save(tmp_path / "a.tif")
    PIL.Image.fromarray(picture).save(tmp_path / "a_labels.png")
    study = study_of(tmp_path)
    assert sorted(column(study, "voxels")) == [8, 16, 24]
    assert 9 in column(study, "object")


def test_rows_may_label_single_objects(tmp_path):
    listed(tmp_path, two_blobs(3, 8, np.uint8))
    header = "path,objects,object,label"
    study = study_of(sheet(tmp_path, header, "a.tif,m.tif,8,dead", "a.tif,m.tif,3,alive"))
    assert list(zip(column(study, "object"), column(study, "label"), strict=True)) == [
        (3, "alive"),
        (8, "dead"),
    ]
    assert "Its ids are: 3, 8" in problems_of(sheet(tmp_path, header, "a.tif,m.tif,4,dead"))[0]


def test_regions_of_one_image_share_its_group(tmp_path):
    listed(tmp_path, two_blobs(1, 0, np.uint8))
    save(tmp_path / "n.tif", two_blobs(0, 1, np.uint8))
    study = study_of(sheet(tmp_path, "path,mask", "a.tif,m.tif", "a.tif,n.tif"))
    assert column(study, "id") == ["a.tif_m.tif", "a.tif_n.tif"]
    assert column(study, "group") == ["a.tif"] * 2
    split = sheet(tmp_path, "path,mask,group", "a.tif,m.tif,1", "a.tif,n.tif,2")
    assert "not independent" in problems_of(split)[0]


def test_another_column_as_the_mask(shared):
    path = shared / "data/hela3d/samples.csv"
    assert {sample.mask.parent.name for sample in study_of(path, mask="nucleus_mask").samples} == {
        "nucleus_masks"
    }
    [problem] = problems_of(path, mask="nucleus")
    assert "nucleus_mask" in problem


def test_real_fields_give_their_annotated_nuclei(shared):
    study = study_of(shared / "data/embryo-fields/samples.csv")
    paths = column(study, "path")
    assert all(paths.count(sample.path) == int(sample.metadata["n_nuclei"]) for sample in study.samples)

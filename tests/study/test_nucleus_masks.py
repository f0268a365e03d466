import numpy as np
import pytest
import tifffile
from support.inputs import noise, problems_of, save, sheet, study_of

from voxlex.core.errors import VoxlexError
from voxlex.io.pixels import read_volume
from voxlex.io.regions import check_sample, fingerprint, open_region
from voxlex.output.sources import Sources, write_sources
from voxlex.study.planning import make_plan

CELLS, NUCLEI = np.zeros((2, 5, 40, 40), np.uint8)
CELLS[:, 5:20, 5:20], CELLS[:, 5:20, 20:35] = 1, 2
NUCLEI[1:4, 8:14, 12:19], NUCLEI[1:4, 8:12, 21:25] = 9, 4


def listed(folder, nuclei=NUCLEI, kind="objects"):
    save(folder / "a.tif", noise(5, 40, 40))
    for name, mask in {"cells": CELLS, "nuclei": nuclei}.items():
        tifffile.imwrite(folder / f"{name}.tif", mask, photometric="minisblack")
    return sheet(folder, f"path,{kind},Nucleus_Mask", "a.tif,cells.tif,nuclei.tif")


def volume_of(sample, box=None):
    return read_volume(open_region(sample), (1, 1, 1), box)


def test_each_object_gets_its_own_nucleus_whatever_the_ids(tmp_path):
    study, plan = make_plan(study_of(listed(tmp_path)))
    assert plan.nucleus_masks and not study.samples[0].metadata
    for sample, number in zip(study.samples, (9, 4), strict=True):
        np.testing.assert_array_equal(volume_of(sample).select([0]).nucleus, NUCLEI[sample.box] == number)


def test_a_tile_has_its_part_and_the_mask_value_does_not_reach_the_nucleus(tmp_path):
    [sample] = study_of(listed(tmp_path, kind="mask"), mask_value=1).samples
    box = slice(0, 3), slice(10, 30), slice(0, 40)
    np.testing.assert_array_equal(volume_of(sample, box).nucleus, NUCLEI[box] == 9)


def test_the_column_can_be_the_mask_itself(tmp_path):
    study, plan = make_plan(study_of(listed(tmp_path, kind="mask"), mask="nucleus_mask"))
    assert study.samples[0].voxels == np.count_nonzero(NUCLEI) and not plan.nucleus_masks


def test_a_nucleus_may_be_empty_or_not_given(tmp_path):
    assert not volume_of(study_of(listed(tmp_path, 0 * NUCLEI)).samples[0]).nucleus.any()
    save(tmp_path / "b.tif", noise(5, 40, 40, seed=1))
    samples = study_of(sheet(tmp_path, "path,nucleus_mask", "a.tif,nuclei.tif", "b.tif,")).samples
    assert [volume_of(sample).nucleus is None for sample in samples] == [False, True]


@pytest.mark.parametrize(
    ("nuclei", "words"),
    [(NUCLEI[:, 1:], "has the shape"), (NUCLEI / 10, "not whole numbers"), (NUCLEI + 1, "no background")],
)
def test_it_is_checked_like_a_mask(tmp_path, nuclei, words):
    [problem] = problems_of(listed(tmp_path, nuclei))
    assert words in problem and "nuclei.tif" in problem


def test_another_nucleus_is_another_sample_and_is_noticed(tmp_path):
    before = study_of(listed(tmp_path)).samples[0]
    tifffile.imwrite(tmp_path / "nuclei.tif", NUCLEI[:, ::-1], photometric="minisblack")
    assert fingerprint(study_of(tmp_path / "sheet.csv").samples[0]) != fingerprint(before)
    with pytest.raises(VoxlexError, match=r"nuclei\.tif"):
        check_sample(before)


def test_a_result_finds_it_again(tmp_path):
    samples = study_of(listed(tmp_path)).samples
    write_sources(tmp_path, tmp_path, samples)
    assert Sources(tmp_path).locate(1) == samples[1]

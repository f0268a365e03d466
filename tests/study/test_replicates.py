"""Which columns are taken for the replicates, and when two names are one."""

import pytest
from support.inputs import column, noise, noted, problems_of, save, sheet, study_of

import voxlex


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("replicates")
    for number in range(8):
        save(folder / f"{number}.tif", noise(8, 8, seed=number))
    return folder


def listed(folder, **columns):
    columns = {"path": [f"{number}.tif" for number in range(8)], "label": "aaaabbbb", **columns}
    return sheet(folder, ",".join(columns), *map(",".join, zip(*columns.values(), strict=True)))


@pytest.mark.parametrize(
    "name",
    ["replicate", "Replicate", "EXPERIMENT", "day", "Dish", "mouse_id", "Patient ID", "bio_rep", "donor"],
)
def test_a_column_that_plainly_means_a_replicate_is_the_group(folder, name):
    study = study_of(listed(folder, **{name: "12341234"}))
    assert column(study, "group") == list("12341234")
    assert study.groups_in_words == "4 independent replicates"


@pytest.mark.parametrize("name", ["field", "site", "cell", "report", "exposure", "ratio"])
def test_no_other_column_is(folder, name):
    assert not study_of(listed(folder, **{name: "12341234"})).named


def test_a_day_that_is_the_condition_is_no_replicate(folder):
    assert not study_of(listed(folder, day="33337777")).named


def test_the_group_comes_before_a_replicate_column_and_that_before_the_well(folder):
    wells = [f"A0{number}" for number in range(1, 9)]
    assert len(study_of(listed(folder, group="11223344", mouse="12345678", well=wells)).group_names) == 4
    assert len(study_of(listed(folder, mouse="11223344", well=wells)).group_names) == 4
    assert study_of(listed(folder, well=wells)).groups_in_words == "8 wells of one plate"
    assert (
        study_of(listed(folder, well=wells[:4] * 2, plate="xxxxyyyy")).groups_in_words
        == "8 wells of 2 plates"
    )


def test_of_nested_columns_the_outer_is_taken(folder):
    for columns in (
        {"dish": "12345678", "experiment": "xxyyxxyy"},
        {"experiment": "xxyyxxyy", "dish": "12345678"},
    ):
        assert column(study_of(listed(folder, **columns)), "group") == list("xxyyxxyy")


def test_between_crossed_columns_the_user_is_asked(folder):
    crossed = listed(folder, mouse="11221122", day="12121212")
    with pytest.raises(voxlex.VoxlexError, match="--group mouse"):
        voxlex.analyse(crossed)
    assert column(study_of(crossed, group="day"), "group") == list("12121212")


def test_files_are_replicates_only_if_the_user_says_so(folder):
    assert not study_of(listed(folder)).named
    assert study_of(listed(folder), group="path").groups_in_words == "8 independent replicates"


def test_names_that_differ_only_in_unicode_form_are_one(folder):
    labels = ["10 \u00b5M", "10 \u03bcM"] * 2 + ["caf\u00e9", "cafe\u0301"] * 2
    study = study_of(listed(folder, label=labels, group=["Zo\u00eb", "Zoe\u0308", "b", "c"] * 2))
    assert (len(study.classes), len(study.group_names)) == (2, 3)
    assert study.class_named("10 \u00b5M") == study.class_named("10 \u03bcM") == study.classes[0]


@pytest.mark.parametrize("name", ["label", "group"])
def test_names_that_differ_only_in_case_are_ambiguous(folder, name):
    [problem] = problems_of(listed(folder, **{name: ["m0", "M0", "m1", "m2"] * 2}), labelled=True)
    assert "'M0'" in problem and "'m0'" in problem and "'m1'" not in problem


def with_one_odd(folder, factor):
    for number in range(8):
        size = 0.2 * (factor if number == 3 else 1)
        save(folder / f"{number}.tif", noise(32, 32, seed=number), spacing=(None, size, size))
    return voxlex.analyse(listed(folder, group="12345678")).described


@pytest.mark.parametrize("factor", [10, 0.1, 1000])
def test_a_file_with_a_voxel_size_far_off_is_named_and_left_out(tmp_path, factor):
    usual, odd = with_one_odd(tmp_path / "usual", 1), with_one_odd(tmp_path / "odd", factor)
    assert odd.plan == usual.plan
    assert [each.id for each in odd.study.skipped] == ["3.tif"] and noted(odd.study, "3.tif")


def test_a_file_that_is_a_little_coarse_is_kept_but_sets_no_scale(tmp_path):
    usual, odd = with_one_odd(tmp_path / "usual", 1), with_one_odd(tmp_path / "odd", 2)
    assert odd.plan == usual.plan and len(odd.samples) == 8 and noted(odd.study, "3.tif")


def test_a_small_copy_in_another_format_is_the_same_replicate(tmp_path):
    from PIL import Image

    for number in range(8):
        save(tmp_path / f"{number}.tif", noise(12, 12, seed=number))
    Image.fromarray(noise(12, 12, seed=1)).save(tmp_path / "copy.png")
    paths = ["copy.png", *(f"{number}.tif" for number in range(1, 8))]
    study = voxlex.analyse(listed(tmp_path, path=paths, group="12345678")).described.study
    assert len(study.group_names) == 7 and "copy.png" in study.regrouping

import json
from dataclasses import replace
from types import SimpleNamespace
from xml.etree import ElementTree

import numpy as np
import pandas as pd
import pytest
from support.browser import open_page, pixels
from support.planted import write_planted

import voxlex
from voxlex.explain import loading, measuring
from voxlex.explain.findings import describe_findings
from voxlex.explain.regions import Regions, compare_measures
from voxlex.io.tables import read_table
from voxlex.report.elements import Note
from voxlex.report.run.regions import blob_elements, texture_elements

CONTROL, MUTANT = "-/-</script><b>", "=$mutant$"


@pytest.fixture(scope="module")
def sheet(tmp_path_factory):
    return write_planted(tmp_path_factory.mktemp("planted"), labels=(CONTROL, MUTANT))


@pytest.fixture(scope="module")
def output(sheet, tmp_path_factory):
    folder = tmp_path_factory.mktemp("result")
    voxlex.run(sheet, folder, embedding="pca", maps="none", jobs=1)
    return folder


@pytest.fixture(scope="module")
def fitted(sheet):
    return voxlex.analyse(sheet, folds=3, jobs=1).validation


def test_the_report_recovers_the_planted_directions(output):
    tests = read_table(output / "tables/region_tests.csv").set_index("measure")
    planted = tests.loc[["blob count", "blob size", "homogeneity"]]
    assert (planted["second"] == MUTANT).all()
    assert np.sign(planted["effect_size"]).tolist() == [1, -1, 1]
    assert (planted["status"] == "finding").all()
    sentence = json.loads((output / "summary.json").read_bytes())["findings_text"]
    assert sentence.startswith(f"In '{MUTANT}', the regions of strong evidence are more numerous")
    assert "smaller" in sentence
    assert "smoother" in sentence
    assert "could not be drawn" not in (output / "report.html").read_text("utf-8")


def test_the_tables_agree_with_each_other(output):
    blobs, samples = (read_table(output / f"tables/{name}.csv") for name in ("blobs", "region_measures"))
    tested = (
        blobs[blobs["region"] == "either sign"]
        .groupby("id")["size"]
        .agg(["count", lambda sizes: (sizes**2).sum() / sizes.sum()])
    )
    np.testing.assert_allclose(
        samples.set_index("id").loc[tested.index, ["blob count", "blob size"]], tested, 1e-5
    )
    voxels = blobs.groupby("region")["voxels"].sum()
    assert voxels["one class"] == voxels["either sign"]
    words = read_table(output / "tables/words.csv")
    assert words[["importance", f"use_{CONTROL}", f"use_{MUTANT}"]].sum().tolist() == pytest.approx([1, 1, 1])
    assert words["importance"].is_monotonic_decreasing


def test_markup_and_formulas_stay_text(output):
    assert CONTROL not in (output / "report.html").read_text("utf-8")
    texts = {node.text for node in ElementTree.parse(output / "figures/blobs.svg").iterfind(".//{*}text")}
    assert {CONTROL, MUTANT} <= texts
    assert set(read_table(output / "tables/blobs.csv")["label"]) == {CONTROL, MUTANT}
    for table in output.glob("tables/*.csv"):
        cells = pd.read_csv(table, dtype=str, header=None, keep_default_na=False).stack()
        assert not cells.str.startswith(("=", "-/-<")).any(), table.name


@pytest.mark.extras
def test_the_report_in_a_browser(output):
    with open_page(output / "report.html") as page:
        page.wait_for_selector(".viewer[data-shown]")
        assert page.inner_text("h1") == f"{CONTROL} against {MUTANT}"
        assert page.evaluate("[...document.images].every(image => image.naturalWidth > 0)")
        assert page.evaluate("document.documentElement.scrollWidth <= innerWidth")

        plot, picture = page.locator(".scatter canvas"), page.get_attribute("aside img", "src")
        x, y, _ = page.evaluate("document.querySelector('.scatter').plot.places[17]")
        plot.click(position={"x": x, "y": y})
        assert page.inner_text("aside .name") == read_table(output / "predictions.csv")["id"][17]
        assert page.get_attribute("aside img", "src") != picture

        page.select_option("[name=colour]", label="day")
        assert page.locator(".legend span").all_inner_texts() == ["<i>day</i> 0", "<i>day</i> 1"]
        page.select_option("[name=layout]", label="PCA in 3D")
        before = pixels(plot)
        plot.drag_to(plot, target_position={"x": 30, "y": 30})
        assert pixels(plot) != before

        with page.expect_download() as download:
            page.get_by_role("link", name="predictions.csv").click()
        assert download.value.path().read_bytes() == (output / "predictions.csv").read_bytes()


def test_tested_regions_ignore_the_samples_own_labels(fitted):
    study = fitted.described.study
    others = (
        replace(one, label=other.label) for one, other in zip(study.samples, study.samples[::-1], strict=True)
    )
    swapped = replace(fitted, described=fitted.described.of(study.revised(others)))
    first, second = (Regions(version, 1).samples for version in (fitted, swapped))
    assert (first["label"] != second["label"]).any()
    pd.testing.assert_frame_equal(first.drop(columns="label"), second.drop(columns="label"))


def test_measures_of_noise_give_few_small_p_values_and_no_findings(fitted):
    design, random = fitted.described.study, np.random.default_rng(0)
    # Samples of a dish are near copies, which would fool a test on samples.
    values = random.normal(size=(12, 200))[design.groups] + random.normal(0, 0.1, (24, 200))
    tests = compare_measures(pd.DataFrame(values).rename(columns=str), design, p_value=0.5, seed=0)
    assert (tests["p_value"] < 0.05).mean() <= 0.075
    assert "finding" not in set(tests["status"])


def test_without_an_overall_difference_all_is_exploratory(fitted):
    regions = Regions(fitted, 0.1)
    assert "finding" not in set(regions.tests["status"])
    assert describe_findings(regions).startswith("What follows is exploratory")


def test_no_voxel_above_the_threshold_gives_a_note(fitted, monkeypatch):
    monkeypatch.setattr(measuring, "choose_threshold", lambda draws: np.inf)
    regions = Regions(fitted, 0.01)
    run = SimpleNamespace(regions=regions)
    assert [type(element) for element in blob_elements(run) + texture_elements(run)] == [
        Note,
        Note,
    ]
    assert describe_findings(regions) == ""


def test_a_large_sample_is_measured_in_a_window_of_its_whole_map(fitted, monkeypatch):
    validation = fitted
    whole = loading.load_sample(validation.described, 0).paint(validation.evidence(0))
    monkeypatch.setattr(loading, "is_large", lambda sample: True)
    monkeypatch.setattr(loading, "WINDOW_VALUES", 6000)
    look = loading.load_sample(validation.described, 0)
    assert 3000 < look.volume.data.size <= 6000
    np.testing.assert_allclose(look.paint(validation.evidence(0)), whole[look.box], atol=1e-8)
    assert (
        "24 of the samples are too large"
        in blob_elements(SimpleNamespace(regions=Regions(validation, 1)))[1].text
    )

import subprocess
import sys
from xml.etree import ElementTree

import numpy as np
import pandas as pd
import pytest
from support.browser import open_page, pixels

from voxlex.core.volume import Volume
from voxlex.explain.loading import thumbnail_side
from voxlex.imaging.pictures import stack, still
from voxlex.output.saving import write_report
from voxlex.report import plots
from voxlex.report.elements import Downloads, Figure, Page, Scatter, Table, Text, Viewer
from voxlex.report.page import EMBEDDED_BYTES
from voxlex.report.style import aligned

NAMES = ["$x^2$", "-/-", "</script><b>", "_wild", "野生型"]


def test_names_stay_editable_text_in_figures(tmp_path):
    def draw(axes):
        left, right = plots.panels(axes, 1, 2)[0]
        plots.confusion(left, np.eye(5, dtype=int), NAMES)
        plots.superplot(right, np.arange(10), labels=NAMES * 2, groups=[0] * 5 + [1] * 5)
        plots.class_legend(right, NAMES)

    write_report(tmp_path, Page("Names", {"Plots": [Figure("names", draw, size=(9, 4))]}))
    texts = [node.text for node in ElementTree.parse(tmp_path / "figures/names.svg").iterfind(".//{*}text")]
    assert [texts.count(name) for name in NAMES] == [4] * 5


@pytest.mark.breaks_a_figure
def test_a_figure_that_cannot_be_drawn_costs_only_itself(tmp_path):
    page = Page("Failures", {"First": [Figure("broken", lambda axes: 1 / 0), Text("Still here")]})
    html = write_report(tmp_path, page).read_text("utf-8")
    assert "could not be drawn" in html and "Still here" in html


def test_a_page_without_figures_needs_neither_matplotlib_nor_scripts(tmp_path):
    code = (
        "import pathlib, sys; from voxlex.output import saving; from voxlex.report import elements as e;"
        "page = e.Page('Plain', {'Only': [e.Text('words')]});"
        "saving.write_report(pathlib.Path(sys.argv[1]), page);"
        "assert 'matplotlib' not in sys.modules"
    )
    subprocess.run([sys.executable, "-c", code, tmp_path], check=True)
    assert "<script" not in (tmp_path / "report.html").read_text("utf-8")


def test_long_tables_and_large_downloads_stay_out_of_the_page(tmp_path):
    (tmp_path / "small.csv").write_text("abc")
    (tmp_path / "large.csv").write_bytes(bytes(EMBEDDED_BYTES))
    files = Downloads(dict.fromkeys(["small.csv", "large.csv", "absent.csv"], ""))
    section = [Table(pd.DataFrame({"n": range(9000)})), files]
    html = write_report(tmp_path, Page("Sizes", {"Files": section})).read_text("utf-8")
    assert "base64,YWJj" in html
    assert 'href="large.csv"' in html
    assert "absent.csv" not in html
    assert "The first 40 of 9000 rows" in html


def test_columns_line_up_without_hiding_small_values():
    assert aligned([1, 0.96, -0.5, np.nan]) == ["1.00", "0.96", "−0.50", "–"]
    assert aligned([0.5, 0.0001]) == ["0.5", "0.0001"]


@pytest.mark.extras
@pytest.mark.parametrize("webgl", [True, False])
def test_the_viewer_in_a_browser(tmp_path, webgl):
    data = np.random.default_rng(0).random((2, 1, 12, 20, 24), np.float32)
    evidence = np.zeros((12, 20, 24), np.float32)
    evidence[3, 15, 7] = 1
    stacks = [
        stack(Volume(voxels), evidence, name=name, legend=("for a", name), rgb=False, unit="µm")
        for voxels, name in zip(data, NAMES[1:3], strict=True)
    ]
    with open_page(write_report(tmp_path, Page("Viewer", {"Maps": [Viewer(stacks)]})), webgl=webgl) as page:
        page.wait_for_selector(".viewer[data-shown]")
        sliders, views = page.locator(".slice input").all(), page.locator(".views canvas").all()
        assert [slider.input_value() for slider in sliders] == ["3", "15", "7"]
        assert ("no WebGL" in page.inner_text(".rendering")) != webgl

        views[0].click(position={"x": 1, "y": 120})
        assert sliders[2].input_value() == "0"
        before = pixels(views[3])
        views[3].drag_to(views[2])
        assert (pixels(views[3]) != before) == webgl

        before = list(map(pixels, views))
        page.select_option("[name=sample]", index=1)
        page.wait_for_selector(".viewer[data-shown^='<']")
        assert page.inner_text(".positive") == NAMES[2]
        assert all(pixels(view) != old for view, old in zip(views, before, strict=True))


def test_ten_thousand_thumbnails_of_noise_leave_room_in_the_page(tmp_path):
    random = np.random.default_rng(0)
    side = thumbnail_side(10_000)
    noise = still(Volume(random.random((3, 1, side, side), np.float32)), size=side)
    points = pd.DataFrame(
        {"id": [f"plate/well/field {i}.tif" for i in range(10_000)], "size": random.random(10_000)}
    )
    layouts = {str(name): random.random((10_000, 3)) for name in range(4)}
    page = write_report(tmp_path, Page("Many", {"Embedding": [Scatter(layouts, points, [noise] * 10_000)]}))
    # Downloads, the viewer and the figures may take 16 MB of the 40.
    assert 1e6 < page.stat().st_size < 24e6

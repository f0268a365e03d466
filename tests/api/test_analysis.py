import os
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import matplotlib
import numpy as np
import pandas as pd
import pytest
import scipy.linalg  # noqa: F401  So that its BLAS is among those whose limits are compared.
from matplotlib.figure import Figure
from support.cells import SPACING, cell, cells, quick_run, write_study
from support.recipes import LIGHT
from threadpoolctl import threadpool_info, threadpool_limits

import voxlex
from voxlex.assays import conclusion

QUICK = {"recipe": LIGHT, "folds": 2, "embedding": "pca"}


@pytest.fixture(scope="module")
def sheet(tmp_path_factory):
    images, labels = cells(labels=("fine", "coarse"))
    stacks = [np.stack([cell("medium", 50 + seed), image]) for seed, image in enumerate(images)]
    labels = ["$-/-$" if label == "fine" else "wt" for label in labels]
    folder = tmp_path_factory.mktemp("study")
    return write_study(folder, stacks, labels, axes="CZYX", channels=("DAPI", "GFP"), masks=True)


@pytest.fixture(scope="module")
def analysis(sheet):
    return voxlex.analyse(sheet, **QUICK, size_match=True)


@pytest.fixture(scope="module")
def result(analysis, tmp_path_factory):
    return analysis.save(tmp_path_factory.mktemp("out"))


def test_a_sheet_a_table_and_arrays_give_the_same_answer(analysis, sheet, monkeypatch):
    monkeypatch.chdir(sheet.parent)
    table = pd.read_csv(sheet)
    images, masks = ([voxlex.read_image(path).data[0] for path in table[name]] for name in ("path", "mask"))
    in_memory = voxlex.analyse(
        images,
        labels=table["label"],
        groups=table.index + 10,
        masks=masks,
        axes="CZYX",
        spacing=SPACING,
        **QUICK,
    )
    for other in (voxlex.analyse(table[::-1], **QUICK), in_memory):
        assert (other.verdict, other.p_value) == (analysis.verdict, pytest.approx(2 / 924))
        np.testing.assert_array_equal(other.predictions["decision"], analysis.predictions["decision"])
    np.testing.assert_array_equal(in_memory.map("image 03"), analysis.map("cell03.ome.tif"))


def test_a_result_is_computed_only_when_asked_and_only_once(sheet, tmp_path, monkeypatch):
    calls, fit = [], conclusion.cross_validate
    monkeypatch.setattr(conclusion, "cross_validate", lambda *given: calls.append(1) or fit(*given))
    monkeypatch.chdir(tmp_path)
    analysis = voxlex.analyse(sheet, **QUICK)
    assert "wt" in repr(analysis) and set(analysis.seconds) == {"open"}
    assert len(analysis.measurements) == 12 and not calls
    analysis.plot.roc(ax=Figure().subplots())
    assert analysis.p_value < 0.05 and len(analysis.predictions) == 12 and len(calls) == 1
    assert not {"embed", "regions", "words"} & set(analysis.seconds) and not list(tmp_path.iterdir())


def test_what_is_saved_is_what_is_in_memory(analysis, result):
    pd.testing.assert_frame_equal(
        result.predictions.drop(columns="map"), analysis.predictions.drop(columns="map")
    )
    assert {path.stem for path in result.folder.rglob("*.csv")} == set(analysis.tables)
    assert (result.verdict, result.p_value) == (analysis.verdict, analysis.p_value)
    row = result.predictions.iloc[4]
    painted = analysis.map(row["id"])
    np.testing.assert_array_equal(voxlex.read_image(result.folder / row["map"]).data[0, 0], painted)
    np.testing.assert_allclose(analysis.map(row["id"], label="$-/-$"), -painted, atol=1e-7)
    assert row["baseline"] + painted.sum() == pytest.approx(row["decision"], abs=1e-4)


def test_every_figure_of_the_report_is_drawn_inside_the_users_axes(analysis, result):
    names = [path.stem for path in result.folder.glob("figures/*.svg")]
    assert {"roc", "blobs", "words", "embedding", "channels"} <= set(names) <= set(dir(analysis.plot))
    for name in names:
        left, right = (figure := Figure()).subplots(1, 2)
        assert getattr(analysis.plot, name)(ax=right) is right
        drawn = [axes for axes in figure.axes if axes.has_data()]
        assert drawn and left not in drawn and all(axes.get_position().x0 >= 0.5 for axes in drawn), name


def test_a_superplot_shows_the_measure_under_labels_as_typed(analysis):
    axes = analysis.plot.superplot("raw brightness (GFP)", ax=Figure().add_axes((0.1, 0.1, 0.5, 0.5)))
    values = np.concatenate([line.get_ydata() for line in axes.lines])
    assert sorted(values) == pytest.approx(sorted(analysis.measurements["raw brightness (GFP)"]))
    assert [(text.get_text(), text.get_parse_math()) for text in axes.get_xticklabels()] == [
        ("$-/-$", False),
        ("wt", False),
    ]


def test_unknown_names_list_the_known_ones(analysis):
    for ask, words in (
        (lambda: analysis.map("cell3"), "cell00.ome.tif"),
        (lambda: analysis.plot.superplot("mass"), "decision"),
        (lambda: analysis.plot.time_course(), "no figure 'time_course'"),
    ):
        with pytest.raises(voxlex.VoxlexError, match=words):
            ask()


@pytest.mark.parametrize(
    ("options", "words"),
    [
        ({"labels": None}, "Give labels"),
        ({"labels": ["a", "b"]}, "4 images. Give as many labels"),
        ({"labels": ["a", "a", "b", np.nan]}, "Image 3 has no label"),
        ({"groups": [1, 1, 2, 3]}, "'coarse' has only one group"),
        ({"masks": [np.ones((3, 3))] * 4}, "must agree"),
        ({"name_pattern": "{label}_*"}, "option for files"),
    ],
)
def test_bad_arrays_are_refused_at_once(options, words):
    images, labels = cells(2)
    with pytest.raises(voxlex.VoxlexError, match=words):
        voxlex.analyse(images, **{"labels": labels, **options})


@pytest.mark.usefixtures("no_figures")
def test_fields_in_memory_are_segmented_and_saved(tmp_path):
    y, x = np.indices((64, 64))
    discs = sum((y - at) ** 2 + (x - along) ** 2 < 81 for at in (16, 48) for along in (16, 48))
    images, labels = cells(2, shape=(64, 64))
    result = voxlex.run(
        [image * discs + 50 for image in images],
        tmp_path,
        labels=labels,
        segment=True,
        spacing=(1, 1),
        **QUICK,
    )
    assert (result.n_samples, result.n_groups) == (16, 4)
    assert [voxlex.read_image(path).data.max() for path in tmp_path.glob("labels/*")] == [4] * 4


def test_an_array_that_changes_before_it_is_read_is_refused():
    images, labels = cells(2, first_seed=900)
    analysis = voxlex.analyse(images, labels=labels, **QUICK)
    images[1] += 1
    with pytest.raises(voxlex.VoxlexError, match="image 1 was changed"):
        analysis.verdict  # noqa: B018


def test_analyses_side_by_side_leave_the_process_as_it_was(sheet, tmp_path):
    def state():
        return dict(dict.items(matplotlib.rcParams)), {
            lib["filepath"]: lib["num_threads"] for lib in threadpool_info()
        }

    def run(number):
        return voxlex.run(sheet, tmp_path / str(number), **QUICK, maps="none", seed=number).p_value

    quick_run(sheet, tmp_path / "first", recipe=LIGHT)  # It loads the libraries.
    with matplotlib.rc_context({"font.size": 17}), threadpool_limits(2), ThreadPoolExecutor(3) as pool:
        before = state()
        assert list(pool.map(run, range(3))) == pytest.approx([2 / 924] * 3)
        assert state() == before
    assert "17px" not in (tmp_path / "1/figures/roc.svg").read_text("utf-8")


@pytest.mark.extras
def test_anndata_has_scores_metadata_and_the_meaning_of_each_feature(analysis, tmp_path):
    import anndata

    analysis.to_anndata().write_h5ad(tmp_path / "mine.h5ad")
    data = anndata.read_h5ad(tmp_path / "mine.h5ad")
    np.testing.assert_array_equal(data.X, analysis.profiles[data.var_names])
    assert data.obs_names.tolist() == analysis.predictions["id"].tolist()
    np.testing.assert_array_equal(data.obs["decision"], analysis.predictions["decision"])
    assert set(data.obs["label"]) == {"$-/-$", "wt"} and "raw brightness (GFP)" in data.obs
    assert data.var["word"].value_counts().to_dict() == dict.fromkeys(range(4), 1 + 2 * 16)
    assert data.var["meaning"].iloc[[0, 1, 17]].tolist() == [
        "use of the word",
        "shift along component 0",
        "spread along component 0",
    ]


@pytest.mark.extras
def test_a_notebook_shows_the_verdict_and_figures(sheet, tmp_path):
    import nbformat
    from nbclient import NotebookClient

    sources = [
        f"import voxlex\nanalysis = voxlex.analyse({str(sheet)!r}, folds=2)\nanalysis",
        "analysis.plot.superplot('decision');",
        "import matplotlib.pyplot as plt\n_, (a, b) = plt.subplots(1, 2)\nanalysis.plot.roc(ax=b);",
    ]
    notebook = nbformat.v4.new_notebook(cells=[nbformat.v4.new_code_cell(source) for source in sources])
    client = NotebookClient(notebook, timeout=300, kernel_name="python3")
    client.execute(
        cwd=str(tmp_path), env=os.environ | {"PATH": str(Path(sys.executable).parent), "MPLBACKEND": ""}
    )
    [shown], [first], [second] = (
        [one.data for one in cell.outputs if "data" in one] for cell in notebook.cells
    )
    assert "wt&#39; differ" in shown["text/html"] and "data:image/svg+xml" in shown["text/html"]
    assert "image/png" in first and "image/png" in second and not list(tmp_path.iterdir())

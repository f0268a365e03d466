"""What goes wrong around an analysis must not change its answer, or cost an earlier one."""

import errno
import os
import shutil
import sys

import numpy as np
import pandas as pd
import pytest
from support.cells import SPACING, cell, cells, quick_run, write_study
from support.inputs import column, save_all, sheet, study_of
from support.recipes import LIGHT

import voxlex
from voxlex.api.viewing import SavedSamples
from voxlex.io.maps import write_image
from voxlex.output.folder import open_output


def files_in(folder):
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}


@pytest.mark.parametrize(
    ("step", "error"),
    [
        ("voxlex.checks.size.cross_validate", OSError(errno.ENOSPC, "No space left on device")),
        ("voxlex.model.contenders.cross_validate", OSError(errno.ENOSPC, "No space left on device")),
        ("voxlex.explain.regions.measure_maps", ZeroDivisionError()),
        ("voxlex.assays.profiling.embed", ZeroDivisionError()),
        ("voxlex.report.run.scores._roc_curves", OSError(errno.ENOSPC, "No space left on device")),
        ("voxlex.output.saving.write_table", OSError(errno.ENOSPC, "No space left on device")),
    ],
)
def test_a_failure_other_than_drawing_fails_the_run_and_keeps_the_earlier_result(
    step, error, tmp_path, monkeypatch
):
    def fail(*_, **__):
        raise error

    images = [cell("fine" if seed % 2 else "coarse", seed, (24 + seed // 2, 24)) for seed in range(8)]
    study = write_study(tmp_path, images, "ab" * 4, axes="YX")
    before = files_in(quick_run(study, tmp_path / "out", recipe=LIGHT).folder)
    monkeypatch.setattr(step, fail)
    with pytest.raises(voxlex.VoxlexError if isinstance(error, OSError) else type(error)):
        voxlex.run(
            study,
            tmp_path / "out",
            recipe=LIGHT,
            folds=2,
            embedding="pca",
            size_match=True,
            scaling_check="contenders" in step,
        )
    assert files_in(tmp_path / "out") == before


@pytest.mark.parametrize("kind", ["mask", "objects"])
@pytest.mark.parametrize("victim", ["cell01.ome.tif", "cell01_mask.ome.tif"])
def test_a_file_overwritten_before_it_is_read_poisons_nothing(kind, victim, tmp_path, monkeypatch):
    def decisions():
        return voxlex.analyse(study, recipe=LIGHT, folds=2, **{kind: "mask"}).predictions["decision"].tolist()

    study = write_study(tmp_path, *cells(3, first_seed=700), masks=True)
    monkeypatch.setenv("VOXLEX_CACHE", str(tmp_path / "cache"))
    opened, original = (
        voxlex.analyse(study, recipe=LIGHT, folds=2, **{kind: "mask"}),
        (tmp_path / victim).read_bytes(),
    )
    write_image(
        tmp_path / victim,
        np.flip(voxlex.read_image(tmp_path / victim).data[0, 0]),
        axes="ZYX",
        spacing=SPACING,
    )
    with pytest.raises(voxlex.VoxlexError, match=f"{victim} was changed after the study was opened"):
        opened.verdict  # noqa: B018
    (tmp_path / victim).write_bytes(original)
    afterwards = decisions()
    study = shutil.copytree(tmp_path, tmp_path / "copy", ignore=shutil.ignore_patterns("cache")) / study.name
    monkeypatch.setenv("VOXLEX_CACHE", str(tmp_path / "fresh"))
    assert afterwards == decisions()


def test_columns_that_would_join_to_one_name_stay_apart(tmp_path):
    save_all(tmp_path, "a.tif", "b.tif", "c.tif")
    path = sheet(tmp_path, "path,day,dish", "a.tif,1,1_2", "b.tif,1_1,2", "c.tif,2,1_2")
    study = study_of(path, group=["day", "dish"], label=["day", "dish"])
    assert column(study, "group") == column(study, "label") == ["('1', '1_2')", "('1_1', '2')", "2_1_2"]


@pytest.mark.parametrize("export", [(), pytest.param("parquet", marks=pytest.mark.extras)])
def test_programs_get_a_label_that_a_spreadsheet_would_run_as_typed(export, tmp_path):
    images, labels = cells(2)
    study = write_study(tmp_path, images, ["-/-" if label == "fine" else "001" for label in labels])
    path = quick_run(study, tmp_path / "out", recipe=LIGHT, export=export).folder / "predictions.csv"
    table = pd.read_parquet(path.with_suffix(".parquet")) if export else voxlex.read_table(path)
    assert [table[f"p_{label}"][row] > 0.5 for row, label in table["predicted"].items()] == [True] * 4
    assert set(table["label"]) == {"-/-", "001"} and ",-/-" not in path.read_text("utf-8")


@pytest.mark.skipif(sys.platform != "linux", reason="only Linux lets a name hold any bytes")
@pytest.mark.usefixtures("no_figures")
def test_latin_1_names_go_through_every_step(tmp_path):
    root, (y, x) = tmp_path / os.fsdecode(b"caf\xe9"), np.indices((40, 40))
    for number, (image, label) in enumerate(zip(*cells(2, shape=(40, 40)), strict=True)):
        write_image(tmp_path / "plain.tif", image * ((y - 20) ** 2 + (x - 20) ** 2 < 150) + 50, axes="YX")
        (folder := root / "in" / (os.fsdecode(b"5\xb5M") if label == "fine" else "0")).mkdir(
            parents=True, exist_ok=True
        )
        (tmp_path / "plain.tif").rename(folder / os.fsdecode(b"%d\xb5.tif" % number))
    result = quick_run(root / "in", root / "out", recipe=LIGHT, maps="all")
    assert result.classes == ["0", "5µM"] and result.predictions["id"][3] == "5µM/3µ.tif"
    assert SavedSamples(result.folder).view(3).region.shape == (1, 40, 40)
    nuclei = voxlex.segment(root / "in", root / "nuclei").folder / "samples.csv"
    assert quick_run(nuclei, root / "again", recipe=LIGHT).n_samples == 4


@pytest.mark.skipif(sys.platform == "win32", reason="needs flock")
@pytest.mark.filterwarnings("ignore:flock not supported")
@pytest.mark.parametrize("code", [errno.ENOSYS, errno.ENOLCK, errno.EOPNOTSUPP])
def test_a_folder_without_flock_is_written_to_by_one_run_at_a_time(code, tmp_path, monkeypatch):
    def refuse(*_):
        raise OSError(code, os.strerror(code))

    monkeypatch.setattr("fcntl.flock", refuse)
    for text in ("first", "second"):
        with open_output(tmp_path, "run") as staging:
            (staging / "summary.json").write_text(text)
            with pytest.raises(voxlex.VoxlexError, match="Another voxlex run"), open_output(tmp_path, "run"):
                pass
    assert (tmp_path / "summary.json").read_text() == "second"

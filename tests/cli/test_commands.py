import inspect
import json
import os
import re
import subprocess
import sys
import time

import numpy as np
import pytest
from support.cells import SPACING, cells, quick_run, read_sheet, write_sheet, write_study
from support.recipes import LIGHT

import voxlex
from voxlex.cli import main
from voxlex.cli.app import COMMANDS
from voxlex.io.maps import write_image
from voxlex.settings import OPTIONS

QUICK = ["--folds", "2", "--embedding", "pca"]


def command(*arguments):
    main([str(argument) for argument in arguments])


def errors_of(capsys, *arguments):
    with pytest.raises(SystemExit) as stop:
        command(*arguments)
    assert stop.value.code == 1
    return [line for line in capsys.readouterr().err.splitlines() if line.startswith("error: ")]


def loaded_by(code):
    script = f"import sys\n{code}\nprint(*sys.modules)"
    return set(
        subprocess.run(
            [sys.executable, "-c", script], capture_output=True, text=True, check=True
        ).stdout.split()
    )


def test_importing_and_help_load_no_heavy_library():
    loaded = loaded_by("import voxlex.cli\nvoxlex.cli.main(['--help'])")
    assert not loaded & {"numpy", "numba", "pandas", "pydantic", "scipy", "matplotlib"}


def test_every_public_name_exists_without_loading_an_extra():
    assert not loaded_by("from voxlex import *") & {"torch", "xgboost", "napari", "distributed", "umap"}
    assert all(callable(getattr(voxlex, name)) for name in voxlex.__all__)


@pytest.mark.parametrize("name", COMMANDS)
def test_every_command_has_help(name, capsys):
    command(name, "--help")
    assert f"voxlex {name}" in capsys.readouterr().out


def test_the_demo_finds_its_planted_difference_and_says_that_it_is_synthetic(tmp_path, capsys):
    command("demo", "-o", tmp_path)
    result = voxlex.Result(tmp_path)
    assert "synthetic" in capsys.readouterr().out and "synthetic" in result.report.read_text("utf-8")
    assert result.p_value < 0.05 and result.balanced_accuracy > 0.9 > result.shortcut_balanced_accuracy
    command(
        "predict",
        tmp_path / "model.voxlex",
        tmp_path / "synthetic/samples.csv",
        "-o",
        tmp_path / "again",
        "--maps",
        "none",
    )
    assert "20 as 'punctate', 20 as 'smooth'" in capsys.readouterr().out


def test_a_check_that_was_asked_for_is_in_the_summary(tmp_path, capsys, monkeypatch):
    monkeypatch.setattr("voxlex.report.page.draw_svg", lambda figure: "<svg/>")
    sheet = write_study(tmp_path, *cells(4, shape=(24, 24)), axes="YX")
    command("run", sheet, "-o", tmp_path / "out", *QUICK, "--maps", "none", "--scaling-check")
    printed = {line.split()[0]: line.split()[1:] for line in capsys.readouterr().out.splitlines() if line}
    for row in voxlex.Result(tmp_path / "out").scaling_check:
        assert float(printed[row["scaling"]][2]) == pytest.approx(row["p_value"], rel=0.01)


def test_class_folders_and_options_reach_the_run(tmp_path, capsys):
    for number, (image, label) in enumerate(zip(*cells(4), strict=True)):
        write_image(tmp_path / f"in/[red]{label}/dish{number // 2}/{number}.ome.tif", image, axes="ZYX")
    before = {path: path.read_bytes() for path in (tmp_path / "in").rglob("*.tif")}
    command(
        "run",
        tmp_path / "in",
        "-o",
        tmp_path / "out",
        *QUICK,
        "--spacing",
        2,
        1,
        1,
        "--seed",
        4,
        "--maps",
        "none",
    )
    assert "8 samples in 4 groups; classes: [red]coarse, [red]fine." in capsys.readouterr().out
    model = voxlex.load_model(tmp_path / "out")
    assert (model.plan.spacing, model.settings.seed) == ((2, 1, 1), 4) and not (
        tmp_path / "out/maps"
    ).exists()
    assert {path: path.read_bytes() for path in (tmp_path / "in").rglob("*") if path.is_file()} == before


def test_all_problems_are_listed_at_once(tmp_path, capsys):
    sheet = write_study(tmp_path, masks=True)
    (tmp_path / "cell00.ome.tif").unlink()
    (tmp_path / "cell01.ome.tif").write_bytes((tmp_path / "cell01.ome.tif").read_bytes()[:3000])
    write_image(tmp_path / "cell02_mask.ome.tif", np.ones((7, 24, 24), np.uint8), axes="ZYX", spacing=SPACING)
    write_sheet(
        sheet, [row | {"group": "A" if row["label"] == "fine" else row["path"]} for row in read_sheet(sheet)]
    )
    lines = errors_of(capsys, "run", sheet, "-o", tmp_path / "out")
    wanted = [["cell00"], ["cell01"], ["cell02.ome", "cell02_mask", "7", "8"], ["'fine' has only one group"]]
    assert len(lines) == 4 and all(
        any(all(word in line for word in words) for line in lines) for words in wanted
    )
    assert not (tmp_path / "out").exists()


def test_one_class_a_missing_model_and_a_missing_input_are_explained(tmp_path, capsys):
    sheet = write_study(tmp_path, *cells(2, ["fine"]))
    assert "only one class" in errors_of(capsys, "run", sheet, "-o", tmp_path / "out")[0]
    assert (
        "no model at" in errors_of(capsys, "predict", tmp_path / "absent", sheet, "-o", tmp_path / "out")[0]
    )
    assert "does not exist" in errors_of(capsys, "run", tmp_path / "absent.csv", "-o", tmp_path / "out")[0]


def test_recipes_are_listed_and_printed_ready_to_edit(tmp_path, capsys):
    command("recipes")
    assert "sift-hog" in capsys.readouterr().out
    command("recipes", "sift-hog")
    (tmp_path / "mine.toml").write_text(capsys.readouterr().out, "utf-8")
    assert voxlex.BagOfWords(tmp_path / "mine.toml").fit(cells(1)[0]).recipe_.name == "sift-hog"


def test_the_cache_is_shown_and_cleared(tmp_path, capsys, monkeypatch):
    monkeypatch.setenv("VOXLEX_CACHE", str(tmp_path / "cache"))
    voxlex.predict(
        voxlex.Classifier().fit(*cells(2)).model_, write_study(tmp_path, *cells(1)), tmp_path / "out"
    )
    command("cache", "--clear")
    command("cache")
    first, _, last = capsys.readouterr().out.splitlines()
    assert "holds 4 entries" in first and "holds 0 entries" in last


@pytest.mark.skipif(sys.platform == "win32", reason="needs POSIX signals and limits")
def test_after_a_full_disk_ctrl_c_and_a_kill_the_same_command_gives_the_same_numbers(tmp_path):
    import resource
    import signal

    sheet = write_study(tmp_path, *cells(15))
    expected = quick_run(sheet, tmp_path / "expected")
    arguments = [
        sys.executable,
        "-m",
        "voxlex",
        "run",
        sheet,
        "-o",
        tmp_path / "out",
        *QUICK,
        "--maps",
        "none",
    ]

    def start(prepare=None):
        environment = os.environ | {"VOXLEX_CACHE": str(tmp_path / "cache")}
        return subprocess.Popen(
            arguments, env=environment, stderr=subprocess.PIPE, text=True, preexec_fn=prepare
        )

    def entries():
        return len(list((tmp_path / "cache").rglob("*.npz")))

    full = start(lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (2000, 2000)))
    assert "no room left" in full.communicate()[1] and full.returncode == 1
    for stop, code in ((signal.SIGINT, 130), (signal.SIGKILL, -9)):
        done, process = entries(), start(lambda: signal.signal(signal.SIGINT, signal.SIG_DFL))
        while process.poll() is None and entries() == done < 60:
            time.sleep(0.002)
        process.send_signal(stop)
        assert "Traceback" not in process.communicate()[1] and process.returncode == code
    start().communicate()
    assert (tmp_path / "out/predictions.csv").read_bytes() == (
        expected.folder / "predictions.csv"
    ).read_bytes()
    assert json.loads((tmp_path / "out/summary.json").read_bytes())["p_value"] == expected.p_value


@pytest.mark.usefixtures("no_figures")
def test_a_flag_overrides_the_recipe_even_where_it_equals_the_default(tmp_path):
    stated = {"segment": True, "method": "given", "drop_border": True, "size_match": True, "maps": "all"}
    (tmp_path / "mine.toml").write_text(LIGHT.to_toml(stated))
    flags = ["--method", "built-in", "--no-segment", "--no-drop-border", "--maps", "examples"]
    command(
        "run",
        write_study(tmp_path),
        "-o",
        tmp_path / "out",
        "--recipe",
        tmp_path / "mine.toml",
        *QUICK,
        *flags,
    )
    used = voxlex.load_model(tmp_path / "out").settings
    assert [getattr(used, name) for name in stated] == [False, "built-in", False, True, "examples"]


@pytest.mark.parametrize("name", OPTIONS)
def test_a_command_has_the_flags_of_its_keywords(name, capsys, monkeypatch):
    monkeypatch.setenv("COLUMNS", "400")
    command(name, "--help")
    keywords = set(inspect.signature(getattr(voxlex, name)).parameters) - {"input", "model"}
    flags = set(re.findall(r"--([a-z-]+)", capsys.readouterr().out))
    assert {keyword.replace("_", "-") for keyword in keywords} <= flags and set(OPTIONS[name]) <= keywords


@pytest.mark.usefixtures("no_figures")
def test_profile_segments(tmp_path):
    sheet = write_study(tmp_path, *cells(2), masks=True)
    command("profile", sheet, "-o", tmp_path / "out", "--segment", "--method", "given", "--embedding", "pca")
    assert voxlex.Result(tmp_path / "out").profiles["Metadata_object"].tolist() == [1] * 4


def test_a_flag_with_several_values_does_not_swallow_the_input(tmp_path, capsys):
    images, labels = cells(2)
    sheet = write_study(
        tmp_path, [np.stack([image] * 2) for image in images], labels, axes="CZYX", channels="AB"
    )
    command("inspect", "--channels", "B", sheet)
    first = capsys.readouterr().out
    command("inspect", sheet, "--channels", "B")
    assert "2 B" in first and first == capsys.readouterr().out
    assert "input is missing" in errors_of(capsys, "inspect", "--channels", "B", "absent.csv")[0]

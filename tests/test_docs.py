"""The manual's commands are run as they are printed."""

import re
import shlex
from pathlib import Path

import pytest

from voxlex import Result
from voxlex.cli import main

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", ROOT / "CONTRIBUTING.md", *sorted(ROOT.glob("docs/**/*.md"))]


def blocks(page, language):
    return re.findall(
        rf"^```{language}\n(.*?)^```", (ROOT / page).read_text("utf-8"), re.DOTALL | re.MULTILINE
    )


def run_commands(page):
    lines = "".join(blocks(page, "sh")).splitlines()
    commands = [shlex.split(line, comments=True)[1:] for line in lines if line.startswith("voxlex ")]
    for command in commands:
        main(command)
    return [Result(command[command.index("-o") + 1]) for command in commands if "-o" in command]


@pytest.fixture(autouse=True)
def in_an_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.mark.extras  # The default embedding compiles UMAP, which takes a minute.
def test_the_readmes_commands():
    demo, run = run_commands("README.md")
    assert demo.verdict == run.verdict == "different" and run.embedding == "umap"


@pytest.mark.extras
def test_the_tutorials_commands(shared):
    for name in ("embryo-fields", "embryo-nuclei", "blood-cells"):
        Path(name).symlink_to(shared / "data" / name)
    results = {result.command: result for result in run_commands("docs/tutorial.md")}
    assert set(results) == {"segment", "run", "predict", "compare"}
    assert results["run"].n_groups == 11 and all(result.report.exists() for result in results.values())


def test_the_python_examples(capsys, monkeypatch):
    monkeypatch.setenv("MPLBACKEND", "agg")
    exec("".join(blocks("docs/api.md", "python")), {})
    assert "{'punctate': 20, 'smooth': 20}" in capsys.readouterr().out and Path("mine.voxlex").exists()


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    targets = re.findall(r"\]\((?!https?:|#)([^)#]+)", page.read_text("utf-8"))
    assert [target for target in targets if not (page.parent / target).exists()] == []

import pytest
from support.cells import quick_run, write_study

from voxlex import Result, VoxlexError
from voxlex.output import folder as output_module
from voxlex.output.folder import open_output


def publish(folder, files, command="run"):
    with open_output(folder, command) as staging:
        for name, text in files.items():
            (staging / name).parent.mkdir(exist_ok=True)
            (staging / name).write_text(text)


def contents(folder):
    files = (path for path in folder.rglob("*") if path.is_file() and ".voxlex" not in path.parts)
    return {path.relative_to(folder).as_posix(): path.read_text() for path in files}


def test_a_new_result_replaces_the_old_one_and_leaves_the_users_files(tmp_path):
    publish(tmp_path, {"summary.json": "old", "maps/a.tif": "old", "tables/t.csv": "old"})
    (tmp_path / "maps/mine.txt").write_text("mine")
    publish(tmp_path, {"summary.json": "new"})
    assert contents(tmp_path) == {"summary.json": "new", "maps/mine.txt": "mine"}
    assert not (tmp_path / "tables").exists()


def test_a_failed_run_keeps_the_earlier_result_and_leaves_no_new_folder(tmp_path):
    publish(tmp_path / "old", {"summary.json": "old"})
    for name in ("old", "new"):
        with pytest.raises(ZeroDivisionError), open_output(tmp_path / name, "run") as staging:
            (staging / "summary.json").write_text("half")
            raise ZeroDivisionError
    assert contents(tmp_path) == {"old/summary.json": "old"} and not (tmp_path / "new").exists()


def test_a_run_killed_while_it_swaps_files_is_completed_by_the_next(tmp_path, monkeypatch):
    publish(tmp_path, {"summary.json": "old", "stale.csv": "old"})
    with monkeypatch.context() as patch, pytest.raises(ZeroDivisionError):
        patch.setattr(output_module._Output, "_publish", lambda self: 1 / 0)
        publish(tmp_path, {"summary.json": "new", "fresh.csv": "new"})
    with open_output(tmp_path, "run"):
        assert contents(tmp_path) == {"summary.json": "new", "fresh.csv": "new"}


@pytest.mark.parametrize("mine", ["report.html", "figures/roc.svg", "tables"])
def test_a_users_file_is_never_replaced(tmp_path, mine):
    (tmp_path / mine).parent.mkdir(exist_ok=True)
    (tmp_path / mine).write_text("mine")
    with pytest.raises(VoxlexError, match=f"{mine}, which voxlex did not write"):
        publish(tmp_path, {"report.html": "", "figures/roc.svg": "", "tables/t.csv": ""})
    assert contents(tmp_path) == {mine: "mine"}


def test_a_second_run_is_refused_while_the_first_lives(tmp_path):
    with open_output(tmp_path, "run") as staging:
        (staging / "summary.json").write_text("first")
        with pytest.raises(VoxlexError, match="Another voxlex run"):
            publish(tmp_path, {})
    assert contents(tmp_path) == {"summary.json": "first"}


def test_another_commands_result_and_the_input_are_not_written_over(tmp_path):
    publish(tmp_path, {"model.voxlex": "model"})
    with pytest.raises(VoxlexError, match="result of `voxlex run`"):
        publish(tmp_path, {}, "predict")
    with pytest.raises(VoxlexError, match="is the input"):
        quick_run(write_study(tmp_path / "in").parent, tmp_path / "in")


@pytest.mark.parametrize(
    ("text", "words"), [('{"format": 3}', "newer voxlex"), ("{", "no readable"), ("[]", "no readable")]
)
def test_a_result_that_cannot_be_opened_says_why(tmp_path, text, words):
    (tmp_path / "summary.json").write_text(text)
    with pytest.raises(VoxlexError, match=words):
        Result(tmp_path)

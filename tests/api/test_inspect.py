import numpy as np
import pytest
from support.inputs import noise, save, sheet

import voxlex
from voxlex.cli import main
from voxlex.io.formats.lazy import LazyArray


@pytest.fixture
def folder(tmp_path):
    for number, name in enumerate(["ko/m1", "ko/m2", "wt/m3", "wt/m4"]):
        stack = noise(2, 3, 8, 8 + number)
        save(tmp_path / name / "a.tif", stack, "CZYX", spacing=(2, 0.5, 0.5), channels=["DAPI", "[b]GFP"])
        save(tmp_path / name / "a_mask.tif", np.ones(stack.shape[1:], np.uint8))
    return tmp_path


def test_a_study_is_described_without_reading_pixels(folder, monkeypatch):
    monkeypatch.setattr(LazyArray, "__getitem__", lambda *_: pytest.fail("pixels were read"))
    found = voxlex.inspect(folder)
    assert found.classes == [
        {"label": label, "samples": 2, "groups": 2, "files": 2} for label in ("ko", "wt")
    ]
    [images] = found.images
    expected = [
        "CZYX uint16",
        "1 DAPI, 2 [b]GFP",
        "2 × 0.5 × 0.5",
        "3 × 8 × 8–11",
        "region",
        4,
        "ko/m1/a.tif",
    ]
    assert list(images.values()) == expected
    assert found.problems == found.obstacles == ()


def test_the_command_shows_the_study(folder, capsys):
    main(["inspect", str(folder), "--channels", "2"])
    shown = capsys.readouterr().out
    for words in ("Samples: 4. Groups: 4.", "the group folders", "2 [b]GFP", "No problems"):
        assert words in shown


def test_problems_follow_what_is_in_order_and_fail_the_command(folder, capsys):
    path = sheet(folder, "path,label", "ko/m1/a.tif,ko", "wt/m3/a.tif,wt", "gone.tif,wt", "wt/m4/a.tif,")
    with pytest.raises(SystemExit, match="1"):
        main(["inspect", str(path)])
    shown = capsys.readouterr()
    assert "Samples: 2." in shown.out and "Class 'ko' has only one group" in shown.out
    assert "gone.tif does not exist" in shown.err and "has no label" in shown.err


def test_an_unknown_option_is_refused(folder):
    with pytest.raises(voxlex.VoxlexError, match="no option 'axis'"):
        voxlex.inspect(folder, axis="ZYX")

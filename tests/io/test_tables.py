import csv

import numpy as np
import pandas as pd
import pytest

from voxlex.io.tables import read_table, write_table

FORMULAS = ["=1+1", "+A1", "-2+3", "@SUM(A1)", " =cmd|' /C calc'!A0", "\t=1", "-ve", "-5", "+/+", "-/-"]
PLAIN = [
    "WT",
    "NA",
    "None",
    "001",
    "1e3",
    "True",
    "5 µM",
    "a,b",
    'a "b"',
    "a\nb",
    "'tis",
    "",
]


def cells(path):
    with path.open(encoding="utf-8", newline="") as file:
        return list(csv.reader(file))


def test_formulas_cannot_run_and_other_text_is_unchanged(tmp_path):
    write_table(pd.DataFrame({"=name": FORMULAS + PLAIN}), tmp_path / "t.csv")
    assert [row[0] for row in cells(tmp_path / "t.csv")] == [
        f"'{text}" for text in ["=name", *FORMULAS]
    ] + PLAIN


@pytest.mark.parametrize("text", [*FORMULAS, *PLAIN, "'=1", "''=1"])
def test_text_comes_back_as_it_was(tmp_path, text):
    frame = pd.DataFrame({"n": [1, 2], f"p_{text}": [text, "7"], "x": [-0.5, np.nan]})
    write_table(frame, tmp_path / "t.csv")
    pd.testing.assert_frame_equal(read_table(tmp_path / "t.csv"), frame)


def test_a_table_of_format_1_reads_as_it_did(tmp_path):
    (tmp_path / "t.csv").write_bytes(
        b'label,group,"p_a,""b""\nc",map,fold,ok\n'
        b'\'-/-,"001",,"",1,True\n'
        b'NA,"002",0.1,"x,""y""\n.tif",2,False\n'
    )
    expected = {
        "label": ["-/-", "NA"],
        "group": ["001", "002"],
        'p_a,"b"\nc': [np.nan, 0.1],
        "map": ["", 'x,"y"\n.tif'],
        "fold": [1, 2],
        "ok": [True, False],
    }
    pd.testing.assert_frame_equal(read_table(tmp_path / "t.csv"), pd.DataFrame(expected), check_exact=True)


def test_a_file_name_that_is_not_utf_8_is_escaped(tmp_path):
    write_table(pd.DataFrame({"path": ["5\udcb5M.tif"]}, dtype=object), tmp_path / "t.csv")
    assert list(read_table(tmp_path / "t.csv")["path"]) == ["5\\udcb5M.tif"]


def test_numbers_come_back_exactly(tmp_path):
    random = np.random.default_rng(0)
    values = random.normal(size=(1200, 3)) * 10.0 ** random.integers(-30, 30, (1200, 3))
    frame = pd.DataFrame(values, columns=list("abc")).astype({"c": np.float32})
    frame = frame.assign(
        id=np.arange(1200) + 2**53, flag=values[:, 0] > 0, gaps=np.resize([np.nan, np.inf], 1200)
    )
    write_table(frame, tmp_path / "t.csv")
    pd.testing.assert_frame_equal(
        read_table(tmp_path / "t.csv").astype({"c": np.float32}), frame, check_exact=True
    )


def test_missing_values_and_empty_tables(tmp_path):
    frame = pd.DataFrame({"frame": pd.array([None, 3], "Int64"), "map": [None, "a.tif"]})
    write_table(frame, tmp_path / "t.csv")
    assert cells(tmp_path / "t.csv") == [["frame", "map"], ["", ""], ["3", "a.tif"]]
    write_table(frame[:0], tmp_path / "t.csv")
    assert read_table(tmp_path / "t.csv").shape == (0, 2)

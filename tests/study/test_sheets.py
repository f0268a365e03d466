import os
import unicodedata
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from support.inputs import column, noise, problems_of, save, save_all, sheet, study_of

from voxlex.io.tables import write_table
from voxlex.study.listing import sheets
from voxlex.study.remarks import Remarks

PLAIN = "path,label,group\nin/a.tif,5 µM café,m1\nin/b.tif,NA,001\n"


@pytest.fixture
def folder(tmp_path):
    save_all(tmp_path, "in/a.tif", "in/b.tif", "in/c.tif")
    return tmp_path


@pytest.mark.parametrize(
    "data",
    [
        pytest.param(PLAIN.encode(), id="plain"),
        pytest.param(PLAIN.encode("utf-8-sig"), id="byte-order mark"),
        pytest.param(PLAIN.encode("cp1252"), id="Windows code page"),
        pytest.param(PLAIN.replace(",", "\t").encode("utf-16"), id="Excel's Unicode text"),
        pytest.param(PLAIN.replace(",", ";").replace("\n", "\r\n").encode(), id="semicolons"),
        pytest.param(PLAIN.replace(",", "|").replace("\n", "\r").encode(), id="bars"),
        pytest.param(f"sep=;\n{PLAIN.replace(',', ';')}".encode(), id="separator hint"),
        pytest.param(
            f"File path list, May; final\n\n{PLAIN}\n,,\n# checked\n".encode(), id="title and comment"
        ),
        pytest.param(f"Study, May, 2020\n{PLAIN.replace(',', ';')}".encode(), id="title with commas"),
        pytest.param(PLAIN.replace(",", ":").encode(), id="colons"),
        pytest.param(PLAIN.replace("5 µM café", '"5 µM café"').replace(",", " ").encode(), id="only spaces"),
        pytest.param(("," + PLAIN.replace("\n", ",,\n,")).encode(), id="empty columns"),
        pytest.param(
            PLAIN.replace("path,label,group", " Path , LABEL,Metadata_Group").encode(), id="headings"
        ),
        pytest.param(PLAIN.replace(",", " ,\xa0").encode(), id="spaces"),
        pytest.param(PLAIN.replace("/", "\\").encode(), id="Windows paths"),
        pytest.param(PLAIN.replace("in/", "C:\\Users\\me\\in\\").encode(), id="another computer"),
        pytest.param(PLAIN.replace("in/a.tif", "In/A.TIF").encode(), id="letter case of paths"),
        pytest.param(PLAIN.replace("m1\n", "m1\npath,label,group\n").encode(), id="joined sheets"),
    ],
)
def test_sheets_as_people_save_them(folder, data):
    (folder / "sheet.csv").write_bytes(data)
    study = study_of(folder / "sheet.csv", labelled=True)
    assert all(map(os.path.samefile, column(study, "path"), [folder / "in/a.tif", folder / "in/b.tif"]))
    assert column(study, "label") == ["5 µM café", "NA"]
    assert column(study, "group") == ["m1", "001"]
    assert column(study, "metadata") == [{}, {}]


@pytest.mark.parametrize("paths", [["in/a 1.tif", "in/b 2.tif"], ["C:\\in\\a.tif", "C:\\in\\b.tif"]])
def test_a_lone_path_column_is_not_split(tmp_path, paths):
    listing = sheets.list_sheet(sheet(tmp_path, "path", *paths), Remarks())
    assert [record.cells for record in listing.records] == [{"path": path} for path in paths]


def test_rows_of_a_data_frame_are_cleaned_like_a_sheet(tmp_path):
    frame = pd.DataFrame(
        {
            "Path": [Path("a.tif"), " b.tif", None],
            "label": ["None", "nan", None],
            "group": pd.array([1, None, None], "Int64"),
            "day": [3.0, np.nan, np.nan],
            "dose": pd.array([0.1, 2, None], "Float32"),
            7: [None, "001", pd.NaT],
        }
    )
    listing = sheets.list_rows([frame.columns, *frame.itertuples(index=False)], "table", tmp_path, Remarks())
    assert [record.cells for record in listing.records] == [
        {"path": "a.tif", "label": "None", "group": "1", "day": "3", "dose": "0.1", "7": ""},
        {"path": "b.tif", "label": "nan", "group": "", "day": "", "dose": "2", "7": "001"},
    ]
    assert (listing.folder, listing.records[1].origin) == (tmp_path, "table, row 3")


def test_labels_stay_as_typed_also_through_a_table_of_voxlex(tmp_path):
    labels = ["None", "NA", "001", "+/+", "-/-", "=1+1", "1.0", "TRUE", "a,b", "-ve", "'=x"]
    names = [f"{number:02}.tif" for number in range(len(labels))]
    save_all(tmp_path, *names)
    write_table(pd.DataFrame({"path": names, "label": labels}), tmp_path / "own.csv")
    assert column(study_of(tmp_path / "own.csv"), "label") == labels


@pytest.mark.extras
def test_a_workbook_is_read_from_the_tab_that_lists_images(folder):
    book = pytest.importorskip("openpyxl").Workbook()
    book.active.append(["Notes"])
    tab = book.create_sheet("Images")
    for row in (
        ["Title"],
        [],
        [None, "Path", "Label", "Dose"],
        [None, "in/a.tif", 3, 0.1],
        [None, "in/b.tif", "001"],
    ):
        tab.append(row)
    book.save(folder / "sheet.xlsx")
    study = study_of(folder / "sheet.xlsx")
    assert column(study, "label") == ["3", "001"]
    assert column(study, "metadata") == [{"Dose": "0.1"}, {"Dose": ""}]

    tab.merge_cells("D4:D5")
    book.save(folder / "sheet.xlsx")
    assert column(study_of(folder / "sheet.xlsx"), "metadata") == [{"Dose": "0.1"}] * 2

    book.copy_worksheet(tab)
    book.save(folder / "sheet.xlsx")
    assert "several tabs" in problems_of(folder / "sheet.xlsx")[0]


def test_accents_in_paths_match_however_they_are_encoded(tmp_path):
    save(tmp_path / unicodedata.normalize("NFD", "kø/é.tif"))
    assert len(study_of(sheet(tmp_path, "path", "kø/é.tif")).samples) == 1


def test_other_columns_as_label_and_group(folder):
    path = sheet(folder, "path,Genotype,drug name,day,dish", "in/a.tif,WT,none,1,1", "in/b.tif,KO,taxol,1,2")
    study = study_of(path, label=["genotype", "drug_name"], group=["day", "dish"])
    assert column(study, "label") == ["WT_none", "KO_taxol"]
    assert column(study, "group") == ["1_1", "1_2"]
    assert study.grouping == "the columns 'day', 'dish'"
    assert "Choose from: path, Genotype" in problems_of(path, label="strain")[0]
    assert "--label" in problems_of(path, labelled=True)[0]


def test_wells_are_the_default_groups(folder):
    study = study_of(sheet(folder, "path,plate,well", "in/a.tif,P1,B03", "in/b.tif,P1,b3", "in/c.tif,P2,B3"))
    assert column(study, "group") == ["P1_B3", "P1_B3", "P2_B3"]
    assert study.grouping == "the plate's well"


def test_all_problems_are_listed_at_once(folder):
    save(folder / "small.tif", noise(7, 8))
    save(folder / "cut.tif", noise(9, 64, 64))
    (folder / "cut.tif").write_bytes((folder / "cut.tif").read_bytes()[:9000])
    rows = [
        "gone.tif,,g1,",
        "cut.tif,x,g2,",
        "in/a.tif,x,g3,small.tif",
        "in/b.tif,x,,",
        ",x,g,",
        "in/c.tif,x,g,,5",
    ]
    problems = problems_of(sheet(folder, "path,label,group,mask", *rows), labelled=True)
    expected = [
        ("row 2", "gone.tif does not exist"),
        ("row 2", "has no label"),
        ("row 3", "cut.tif"),
        ("row 4", "small.tif", "(7, 8)", "a.tif", "(8, 8)"),
        ("row 5", "has no group"),
        ("row 6", "names no image"),
        ("row 7", "5 cells"),
    ]
    assert len(problems) == len(expected)
    for words in expected:
        assert any(all(word in problem for word in words) for problem in problems), words


@pytest.mark.parametrize(
    ("name", "data", "words"),
    [
        ("s.csv", b"", "no 'path' column"),
        ("s.csv", b"image,label\nin/a.tif,x\n", "no 'path' column"),
        ("s.csv", b"path,label\n", "no rows"),
        ("s.csv", b"path,label,Label\nin/a.tif,x,y\n", "more than one column"),
        ("s.csv", b'path,label\nin/a.tif,"x\nin/b.tif,y\n', "quote"),
        ("s.csv", bytes(range(256)) * 9, "not text"),
        ("s.csv", b"path\n" + b"x" * 5000, "row 2"),
        ("s.xlsx", b"PK\x03\x04 not a workbook", "workbook"),
        ("s.pkl", b"\x80\x04.", "no sample sheet"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_what_is_no_sheet_is_refused(folder, name, data, words):
    (folder / name).write_bytes(data)
    assert words in problems_of(folder / name)[0]


def test_too_many_rows_are_refused(folder, monkeypatch):
    monkeypatch.setattr(sheets, "MAX_ROWS", 2)
    assert "more than 2 rows" in problems_of(sheet(folder, "path", "in/a.tif", "in/b.tif", "in/c.tif"))[0]


def test_a_repeated_row_is_counted_once(folder):
    study = study_of(sheet(folder, "path,label", "in/a.tif,x", "in/b.tif,y", "./in/../in/a.tif,x"))
    assert column(study, "id") == ["in/a.tif", "in/b.tif"]
    assert "repeats" in study.skipped[0].reason


@pytest.mark.parametrize("second", ["in/a.tif,y,g1", "in/a.tif,x,g2"])
def test_one_image_cannot_be_in_two_classes_or_groups(folder, second):
    [problem] = problems_of(sheet(folder, "path,label,group", "in/a.tif,x,g1", second))
    assert "row 2" in problem and "row 3" in problem


def test_ids_depend_neither_on_row_order_nor_on_where_the_sheet_lies(folder):
    (folder / "out").mkdir()
    forwards = study_of(sheet(folder / "out", "path", "../in/a.tif", "../in/b.tif"))
    backwards = study_of(sheet(folder / "in", "path", str(folder / "in/b.tif"), "a.tif"))
    assert column(forwards, "id") == column(backwards, "id") == ["a.tif", "b.tif"]

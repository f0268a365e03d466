"""Sample sheets as people save them. Every cell is read as text."""

import csv
import io
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from itertools import islice, zip_longest
from pathlib import Path

import numpy as np

from voxlex.core.errors import VoxlexError, some_of
from voxlex.io.tables import restore_text
from voxlex.study.listing.records import MAX_ROWS, Listing, Record, column_key, column_name
from voxlex.study.remarks import Remarks

TEXT_SUFFIXES = (".csv", ".tsv", ".tab", ".txt")
WORKBOOK_SUFFIXES = (".xlsx", ".xlsm", ".xls", ".ods")
MAX_BYTES = 2**29
HEADER_WITHIN_ROWS = 100
_SEPARATORS = ",;\t|: "
# A last line that reads as empty. If it ends up in a cell, an open quote has swallowed the rows above.
_END = "\x1a\u200b"
_MISSING = ("None", "nan", "<NA>", "NaT")
_INVISIBLE = str.maketrans("\xa0\u202f", "  ", "\ufeff\u200b\x1a")


def is_sheet(path: Path) -> bool:
    return path.suffix.lower() in TEXT_SUFFIXES + WORKBOOK_SUFFIXES and path.is_file()


def list_sheet(path: Path, remarks: Remarks) -> Listing:
    if path.stat().st_size > MAX_BYTES:
        raise VoxlexError(f"{path.name} is larger than {MAX_BYTES >> 20} MiB. Split the sheet.")
    rows = _workbook_rows(path) if path.suffix.lower() in WORKBOOK_SUFFIXES else _text_rows(path)
    return list_rows(rows, path.name, path.parent, remarks)


def list_rows(rows: Iterable[Iterable[object]], name: str, folder: Path, remarks: Remarks) -> Listing:
    """The rows below the header, which is the first row with a cell that says 'path'.

    Cells may be of any type. Messages call the table `name`, and relative paths start at `folder`.
    """
    numbered = ((number, [_clean(cell) for cell in row]) for number, row in enumerate(rows, 1))
    header = next((row for _, row in islice(numbered, HEADER_WITHIN_ROWS) if _is_header(row)), None)
    if header is None:
        raise VoxlexError(f"{name} has no 'path' column. Give it a header row such as: path,label,mask,group")
    columns = [column_name(heading) for heading in header]
    repeated = [key for key, count in Counter(map(column_key, columns)).items() if key and count > 1]
    if repeated:
        raise VoxlexError(f"{name} has more than one column named {some_of(repeated)}. Rename or remove one.")

    records = []
    for number, row in numbered:
        if number > MAX_ROWS:
            raise VoxlexError(f"{name} has more than {MAX_ROWS:,} rows. Split the sheet.")
        if any(row) and row != header and not _is_comment(row):
            origin = f"{name}, row {number}"
            with remarks.collecting(origin):
                records.append(Record(_cells(row, columns), origin))
    if not records and not remarks.problems:
        raise VoxlexError(f"{name} has no rows below its header. Add one row an image.")
    return Listing(folder, records, sheet=folder / name)


def _cells(row: list[str], names: list[str]) -> dict[str, str]:
    if any(row[len(names) :]):
        raise VoxlexError(
            f"it has {len(row)} cells and the header {len(names)}. Put quotes around a value that holds the "
            "separator, or name the last column."
        )
    return {name: cell for name, cell in zip_longest(names, row, fillvalue="") if name}


def _clean(cell: object) -> str:
    text = str(cell)
    if text in _MISSING and not isinstance(cell, str | Path):
        return ""
    if isinstance(cell, float | np.floating):  # Workbooks, and columns with gaps, store 3 as 3.0.
        return f"{float(text):.15g}"
    return restore_text(text.translate(_INVISIBLE).strip())


def _is_header(row: Iterable[object]) -> bool:
    return any(column_key(_clean(cell)) == "path" for cell in row)


def _is_comment(row: list[str]) -> bool:
    return row[0].startswith("# ") or (row[0].startswith("#") and not any(row[1:]) and "." not in row[0])


def _text_rows(path: Path) -> Iterator[list[str]]:
    import chardet

    data = path.read_bytes()
    try:
        if (encoding := chardet.detect(data, max_bytes=MAX_BYTES)["encoding"]) is None:
            raise UnicodeError("it is not text")
        text = data.decode(encoding)
        # The header shows the separator: csv.Sniffer trips on titles, clevercsv on a lone path column.
        separator = max(_SEPARATORS, key=lambda separator: _header_merit(text, separator))
        for number, row in enumerate(_split(f"{text}\n{_END}", separator), 1):
            if row and row != [_END] and row[-1].endswith(_END):
                raise csv.Error(f"a quote in row {number} is never closed")
            yield row
    except (UnicodeError, csv.Error) as error:
        raise VoxlexError(f"{path.name} cannot be read as a table ({error}). Save it as CSV UTF-8.") from None


def _split(text: str, separator: str) -> Iterator[list[str]]:
    return csv.reader(io.StringIO(text, newline=None), delimiter=separator, skipinitialspace=True)


def _header_merit(text: str, separator: str) -> tuple[bool, bool, int]:
    """Words of a title or a heading are also split by spaces and colons, so those come last."""
    rows = islice(_split(text[: csv.field_size_limit()], separator), HEADER_WITHIN_ROWS)
    width = next((len(row) for row in rows if _is_header(row)), 0)
    return width > 0, separator not in ": ", width


def _workbook_rows(path: Path) -> Sequence[Sequence[object]]:
    from python_calamine import CalamineError, CalamineWorkbook

    try:
        with CalamineWorkbook.from_path(path) as workbook:
            merges = path.suffix.lower() != ".ods"
            tabs = {
                name: workbook.get_sheet_by_name(name, load_merged_cells=merges)
                for name in workbook.sheet_names
            }
    except CalamineError as error:
        raise VoxlexError(f"{path.name} cannot be read as a workbook ({error}). Save it again.") from None
    listed = [
        name for name, tab in tabs.items() if any(map(_is_header, tab.to_python(nrows=HEADER_WITHIN_ROWS)))
    ]
    if len(listed) > 1:
        raise VoxlexError(
            f"{path.name} has a 'path' column on several tabs ({some_of(listed)}). Keep one table."
        )
    if not listed:
        return []
    rows = tabs[listed[0]].to_python(skip_empty_area=False)
    # A label that is merged down several rows belongs to each of them.
    for (top, column), (bottom, _) in tabs[listed[0]].merged_cell_ranges if merges else ():
        for row in rows[top + 1 : bottom + 1]:
            row[column : column + 1] = rows[top][column : column + 1]
    return rows

"""The CSV files that voxlex writes: UTF-8, in which text stays text and numbers stay numbers.

Text that looks like a number is quoted. Text that a spreadsheet would run as a formula follows an apostrophe.
`DataFrame.to_csv` writes profiles ten times slower, and cannot tell empty text from a missing number.
"""

import csv
import re
from collections.abc import Iterator
from itertools import groupby
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np
import orjson

if TYPE_CHECKING:
    import pandas as pd

_ROWS_AT_ONCE = 512
_NUMBER = r"[+-]?(\d+\.?\d*|\.\d+)(e[+-]?\d+)?"
_NOT_TEXT = re.compile(rf"\s*(|{_NUMBER}|[+-]?inf|true|false)\s*", re.IGNORECASE)
# Text that already has the apostrophe gets another, so that it too is read back as it was.
_FORMULA = re.compile(r"'*\s*[=+\-@]")


def write_table(frame: "pd.DataFrame", path: Path) -> None:
    """Write a table without its index. A missing number is an empty cell."""
    with Path(path).open("w", encoding="utf-8", errors="backslashreplace", newline="") as file:
        file.write(",".join(_cell(str(name)) for name in frame.columns) + "\n")
        for start in range(0, len(frame), _ROWS_AT_ONCE):
            parts = _formatted_columns(frame.iloc[start : start + _ROWS_AT_ONCE])
            file.writelines(",".join(row) + "\n" for row in zip(*parts, strict=True))


def read_table(path: Path) -> "pd.DataFrame":
    """Read what `write_table` wrote. Missing text comes back empty."""
    import pandas as pd

    with Path(path).open(encoding="utf-8", newline="") as file:
        # Tripled quotes outlast parsing, and show that "001" is text.
        rows = csv.reader(line.replace('"', '"""') for line in file)
        header, first_row = next(rows), next(rows, [])
    text = {column for column, cell in enumerate(first_row) if not _NOT_TEXT.fullmatch(cell)}
    # From 3.1 on, pandas reads floats exactly unasked, and warns if asked.
    exact = {"float_precision": "round_trip"} if np.lib.NumpyVersion(pd.__version__) < "3.1.0" else {}
    frame = pd.read_csv(
        path,
        converters=dict.fromkeys(text, restore_text),
        keep_default_na=False,
        na_values={column: [""] for column in range(len(header)) if column not in text},
        skip_blank_lines=False,
        low_memory=False,
        **exact,
    )
    return frame.rename(columns=restore_text)


def restore_text(cell: str) -> str:
    """Remove the apostrophe that kept a cell from running as a formula."""
    return cell[1:] if cell.startswith("'") and _FORMULA.match(cell) else cell


def _formatted_columns(rows: "pd.DataFrame") -> Iterator[list[str]]:
    """The cells of each column; those of neighbouring float columns come joined, which is far quicker."""
    start = 0
    for dtype, run in groupby(rows.dtypes, key=str):
        block = rows.iloc[:, start : start + len(list(run))]
        start += block.shape[1]
        if dtype in ("float32", "float64") and np.isfinite(values := block.to_numpy()).all():
            array = orjson.dumps(np.ascontiguousarray(values), option=orjson.OPT_SERIALIZE_NUMPY)
            yield array[2:-2].decode().split("],[")
        else:
            yield from (_cells(column) for _, column in block.items())


def _cells(column: "pd.Series") -> list[str]:
    values = list(column.array)
    blank = '""' if any(isinstance(value, str | Path) for value in values) else ""
    return [blank if missing else _cell(value) for value, missing in zip(values, column.isna(), strict=True)]


def _cell(value: object) -> str:
    text = str(value)
    if np.isscalar(value) and not isinstance(value, str):
        return text
    if _FORMULA.match(text):
        text = f"'{text}"
    # Semicolons and tabs separate cells in some spreadsheets, so a formula could start after one.
    if _NOT_TEXT.fullmatch(text) or re.search(r'[,;"\t\r\n]', text):
        return '"' + text.replace('"', '""') + '"'
    return text

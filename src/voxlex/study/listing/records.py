"""The form that sheets and folders share: cells of text under column names."""

import re
from dataclasses import dataclass
from pathlib import Path

MAX_ROWS = 1_000_000
KNOWN_COLUMNS = frozenset(
    {"path", "label", "group", "mask", "objects", "object", "scene", "frame", "batch", "plate", "well"}
)


@dataclass(frozen=True)
class Record:
    """One listed file. `origin` says where, such as "samples.csv, row 3"; it is empty in a folder."""

    cells: dict[str, str]
    origin: str = ""


@dataclass(frozen=True)
class Listing:
    """The records of a sheet or a folder. Relative paths start at `folder`."""

    folder: Path
    records: list[Record]
    sheet: Path | None = None


def column_key(heading: str) -> str:
    """A heading without regard to letter case, spaces, or the prefix that CellProfiler gives it."""
    return re.sub(r"[\s_\-]+", "_", heading.strip().casefold()).removeprefix("metadata_")


def column_name(heading: str) -> str:
    """The columns that voxlex understands get their own spelling; others keep the user's."""
    key = column_key(heading)
    return key if key in KNOWN_COLUMNS else heading.strip()

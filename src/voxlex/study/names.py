"""One name for each label and group, however its cells were spelled."""

import unicodedata
from collections import Counter
from collections.abc import Iterable

from voxlex.core.errors import VoxlexError, some_of
from voxlex.core.text import folded

Cells = tuple[str, ...]


def joined_names(cells: Iterable[Cells]) -> dict[Cells, str]:
    """Such as WT_taxol. Cells that differ only in Unicode form get one name, and any others never do."""
    keys = {parts: tuple(map(folded, parts)) for parts in sorted(set(cells), reverse=True)}
    spelled = {
        key: tuple(unicodedata.normalize("NFC", part) for part in parts) for parts, key in keys.items()
    }
    counts = Counter(map("_".join, spelled))
    return {
        parts: "_".join(spelled[key]) if counts["_".join(key)] == 1 or len(key) == 1 else str(spelled[key])
        for parts, key in keys.items()
    }


def check_case(kind: str, names: Iterable[str]) -> None:
    """m0 beside M0 may be a slip, or two things."""
    distinct = sorted(set(names))
    counts = Counter(name.casefold() for name in distinct)
    if alike := sorted((name for name in distinct if counts[name.casefold()] > 1), key=str.casefold):
        raise VoxlexError(
            f"The {kind}s {some_of([repr(name) for name in alike], most=6)} differ only in letter case. If "
            "they are the same, spell them alike; if not, rename one."
        )

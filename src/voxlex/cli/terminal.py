"""Progress bars, notices and tables. Users' text is printed as it is, never read as markup."""

import logging
import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from typing import TYPE_CHECKING, Any

from rich.cells import cell_len
from rich.console import Console

from voxlex.core.errors import some_of
from voxlex.core.progress import log, tracker
from voxlex.core.text import number, printable

if TYPE_CHECKING:
    from voxlex.output.result import Result

MOST_ROWS = 30
_CONSOLES = {
    stderr: Console(stderr=stderr, markup=False, emoji=False, highlight=False, soft_wrap=True)
    for stderr in (False, True)
}
_CONTROL_CHARACTERS = re.compile(r"[\x00-\x08\x0b-\x1f\x7f-\x9f]")


def say(text: str, *, style: str = "", stderr: bool = False) -> None:
    console = _CONSOLES[stderr]
    plain = _CONTROL_CHARACTERS.sub("?", printable(text)).encode(console.encoding, "backslashreplace")
    console.print(plain.decode(console.encoding), style=style)


class _Notices(logging.Handler):
    def emit(self, record: logging.LogRecord) -> None:
        say(record.getMessage(), style="yellow" if record.levelno > logging.INFO else "dim", stderr=True)


@contextmanager
def showing_progress() -> Iterator[None]:
    """Draw the library's progress and print its notices for the duration."""
    notices, level = _Notices(), log.level
    log.addHandler(notices)
    log.setLevel(logging.INFO)
    token = tracker.set(_track if _CONSOLES[True].is_terminal else None)
    try:
        yield
    finally:
        tracker.reset(token)
        log.setLevel(level)
        log.removeHandler(notices)


def _track(items: Iterable[Any], task: str, total: int) -> Iterator[Any]:
    from rich.progress import track

    yield from track(items, f"{task:<24}", total=total, console=_CONSOLES[True])


def say_where(result: "Result") -> None:
    """End a summary with the skipped samples and the report's path."""
    if skipped := result.summary["skipped"]:
        reasons = some_of([f"{entry['id']} ({entry['reason']})" for entry in skipped])
        say(f"Skipped {len(skipped)}: {reasons}.", style="yellow")
    say(f"Report: {result.report}")


def say_lines(lines: Sequence[str]) -> None:
    """A headline, and what follows it."""
    for place, line in enumerate(lines):
        say(line, style="" if place else "bold")


def say_table(rows: Sequence[Mapping[str, object]]) -> None:
    """Print rows under their keys. Lines are never wrapped or cut, so they can be searched and copied."""
    lines = [list(rows[0]), *(list(map(_cell, row.values())) for row in rows[:MOST_ROWS])]
    widths = [max(map(cell_len, column)) for column in zip(*lines, strict=True)]
    say("")
    for place, line in enumerate(lines):
        padded = (cell + " " * (width - cell_len(cell)) for cell, width in zip(line, widths, strict=True))
        say("  ".join(padded).rstrip(), style="" if place else "bold")
    say(f"... and {len(rows) - MOST_ROWS:,} more.\n" if len(rows) > MOST_ROWS else "")


def _cell(value: object) -> str:
    return "–" if value is None else number(value) if isinstance(value, float) else str(value)

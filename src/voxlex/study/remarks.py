"""Everything worth saying about an input, gathered so that it is said at once."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field

from voxlex.core.errors import VoxlexError, some_of
from voxlex.core.sample import Skipped


@dataclass
class Remarks:
    skipped: list[Skipped] = field(default_factory=list)
    _problems: dict[str, dict[str, None]] = field(default_factory=dict)
    _notes: dict[str, set[str]] = field(default_factory=dict)

    def problem(self, text: str, origin: str = "") -> None:
        """Record what must be mended. It is stated once, after the first row that has it."""
        self._problems.setdefault(text, {})[origin] = None

    @property
    def problems(self) -> tuple[str, ...]:
        return tuple(
            f"{some_of(list(origins), most=1)}: {text}" if any(origins) else text
            for text, origins in self._problems.items()
        )

    def note(self, text: str, *subjects: str) -> None:
        """Record an assumption or a warning. It is stated once, with the first few things it applies to."""
        self._notes.setdefault(text, set()).update(subjects)

    @property
    def notes(self) -> tuple[str, ...]:
        return tuple(
            f"{text} [{some_of(sorted(subjects))}]" if subjects else text
            for text, subjects in sorted(self._notes.items())
        )

    @contextmanager
    def collecting(self, origin: str = "") -> Iterator[None]:
        """Record the problems that the block raises, after where they were listed, and carry on."""
        try:
            yield
        except VoxlexError as error:
            for problem in error.problems:
                self.problem(problem, origin)

"""Errors that the user can mend. The command line prints them without a traceback."""

from collections.abc import Sequence
from importlib import import_module
from types import ModuleType


class VoxlexError(ValueError):
    """One or more problems, each a line that names the thing, the cause and the fix."""

    @property
    def problems(self) -> tuple[str, ...]:
        return self.args

    def __str__(self) -> str:
        return "\n".join(self.problems)


class UnusableSample(VoxlexError):
    """A sample with nothing to analyse. A study skips it and lists the reason."""


def require(module: str, *, extra: str, purpose: str) -> ModuleType:
    """Import a module that belongs to an extra, or say what to install."""
    try:
        return import_module(module)
    except ImportError as error:
        raise VoxlexError(
            f"{purpose} needs the '{extra}' extra ({error}). "
            f'Install it from the voxlex folder with: pip install ".[{extra}]"'
        ) from error


def some_of(names: Sequence[object], *, most: int = 3, separator: str = ", ") -> str:
    """The first few names and how many more there are, for a message."""
    rest = len(names) - most
    return separator.join(map(str, names[:most])) + (f" and {rest} more" if rest > 0 else "")

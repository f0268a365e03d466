"""Finds the files that a sheet names, though it may have been written on another system."""

import unicodedata
from collections.abc import Sequence
from pathlib import Path, PureWindowsPath

from voxlex.core.errors import VoxlexError
from voxlex.core.text import printable
from voxlex.study.remarks import Remarks


class Locator:
    def __init__(self, folder: Path, remarks: Remarks) -> None:
        self._folder = folder
        self._findings = remarks
        self._contents: dict[Path, dict[str, list[Path]]] = {}

    def locate(self, listed: str) -> Path:
        """The absolute path of an existing file or folder."""
        try:
            found = self._search(listed.strip('"'))
        except (OSError, RuntimeError) as error:
            raise VoxlexError(
                f"{listed} cannot be reached ({error}). Check its path and permissions."
            ) from None
        if found is None:
            raise VoxlexError(
                f"{listed} does not exist. Correct the path; a relative one starts at {self._folder}."
            )
        return found.parent.resolve() / found.name if ".." in found.parts else found

    def _search(self, text: str) -> Path | None:
        if (as_typed := self._folder / text).exists():
            return as_typed
        windows = PureWindowsPath(text)
        if "*" in windows.name or "{" in windows.name:  # A pattern of slices, which their reader checks.
            folder = self._search(str(windows.parent))
            return folder and folder / windows.name
        if not windows.drive or Path(windows.as_posix()).parent.exists():
            path = self._folder / Path(windows.as_posix()).expanduser()
            return self._descend(Path(path.anchor), path.parts[1:])
        for start in range(1, len(windows.parts)):
            if found := self._descend(self._folder, windows.parts[start:]):
                self._findings.note(
                    "Paths of another computer were found again below the sheet's folder.", text
                )
                return found
        return None

    def _descend(self, path: Path, parts: Sequence[str]) -> Path | None:
        """Follow the parts as macOS would: letter case and the encoding of accents do not count."""
        for part in parts:
            matches = [path / part] if (path / part).exists() else self._children(path).get(_folded(part), [])
            if len(matches) != 1:
                return None
            path = matches[0]
        return path

    def _children(self, folder: Path) -> dict[str, list[Path]]:
        if folder not in self._contents:
            self._contents[folder] = {}
            for child in folder.iterdir() if folder.is_dir() else ():
                self._contents[folder].setdefault(_folded(child.name), []).append(child)
        return self._contents[folder]


def _folded(name: str) -> str:
    return unicodedata.normalize("NFC", printable(name)).casefold()

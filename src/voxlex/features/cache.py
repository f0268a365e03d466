"""Bags and slow fits on disk, by a key that covers everything they depend on."""

import hashlib
import os
import shutil
import tempfile
import time
import weakref
import zipfile
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import Any
from uuid import uuid4

import numpy as np
import platformdirs

from voxlex.core.errors import VoxlexError
from voxlex.core.parts import Part, State
from voxlex.core.progress import log
from voxlex.core.version import code_version

# Entries lie in a folder of their own, so that clearing them cannot touch a user's files.
_ENTRIES = "voxlex-entries"
# A quicker fit is not worth its space on disk.
SLOW_FIT_SECONDS = 2.0
KEPT_DAYS = 30
_DAY = 24 * 60 * 60


def cache_folder() -> Path:
    return Path(os.environ.get("VOXLEX_CACHE") or platformdirs.user_cache_dir("voxlex")).expanduser()


def make_key(*ingredients: Any) -> str:
    digest = hashlib.sha256(code_version().encode())
    for ingredient in ingredients:
        if isinstance(ingredient, np.ndarray):
            digest.update(np.ascontiguousarray(ingredient).reshape(-1).view(np.uint8).data)
            ingredient = (ingredient.shape, ingredient.dtype)
        text = ingredient.model_dump_json() if isinstance(ingredient, Part) else repr(ingredient)
        digest.update(text.encode() + b"\0")
    return digest.hexdigest()[:40]


class Cache:
    def __init__(self, folder: Path) -> None:
        self.entries = folder / _ENTRIES
        self.identity = self._read_identity()

    def is_here(self) -> bool:
        """Whether this machine sees the folder that was opened, and not another of that name."""
        return (
            bool(self.identity)
            and self._read_identity() == self.identity
            and os.access(self.entries, os.W_OK)
        )

    def holds(self, key: str) -> bool:
        return self._path(key).exists()

    def load(self, key: str) -> State | None:
        """`None` if the entry is absent or fails its checksums."""
        try:
            with self._path(key).open("rb") as file, np.load(file) as arrays:
                state = dict(arrays)
            return state if state.pop("_names").tolist() == list(state) else None
        except (OSError, EOFError, LookupError, ValueError, SyntaxError, RuntimeError, zipfile.BadZipFile):
            return None

    def save(self, key: str, state: State) -> None:
        path = self._path(key)
        path.parent.mkdir(parents=True, exist_ok=True)
        unfinished = path.with_name(f"{uuid4().hex}.part")
        try:
            with unfinished.open("wb") as file:
                np.savez(file, allow_pickle=False, _names=np.array(list(state), str), **state)
            unfinished.replace(path)
        finally:
            unfinished.unlink(missing_ok=True)

    def remember(self, fitting: partial[State]) -> State:
        """Make a call to a part's fitting method, unless an earlier run made the same one."""
        method: Any = fitting.func
        key = make_key(method.__self__, method.__name__, *fitting.args, *fitting.keywords.values())
        if (state := self.load(key)) is None:
            start = time.perf_counter()
            state = fitting()
            if time.perf_counter() - start > SLOW_FIT_SECONDS:
                self.save(key, state)
        return state

    def usage(self) -> tuple[int, int]:
        """How many entries there are, and their bytes."""
        sizes = [path.stat().st_size for path in self.entries.glob("*/*")]
        return len(sizes), sum(sizes)

    def expire(self) -> None:
        """Delete what has long been unused, such as an earlier version's entries. It looks once a day."""
        marker, now = self.entries / "expired", time.time()  # An empty folder, so that it is no entry.
        if marker.exists() and marker.stat().st_mtime > now - _DAY:
            return
        marker.mkdir(exist_ok=True)
        os.utime(marker)
        for path in self.entries.glob("*/*"):
            status = path.stat()
            if max(status.st_atime, status.st_mtime) < now - KEPT_DAYS * _DAY:
                path.unlink()

    def clear(self) -> None:
        if self.entries.exists():
            shutil.rmtree(self.entries)

    def move_to(self, folder: Path) -> None:
        target = Cache(folder).entries
        if target.resolve().is_relative_to(self.entries.resolve()):
            raise VoxlexError(f"The cache is already in {folder}. Name another folder.")
        if self.entries.exists():
            shutil.copytree(self.entries, target, dirs_exist_ok=True)
        self.clear()

    def _read_identity(self) -> bytes:
        with suppress(OSError):
            return (self.entries / "identity").read_bytes()
        return b""

    def _path(self, key: str) -> Path:
        return self.entries / key[:2] / f"{key}.npz"


def open_cache() -> Cache:
    """The user's cache or, where that cannot be written to, one that lasts while it is in use."""
    lasting = Cache(cache_folder())
    try:
        # Entries can hold pixels, so other users of the machine may not read them.
        lasting.entries.mkdir(mode=0o700, parents=True, exist_ok=True)
        tempfile.TemporaryFile(dir=lasting.entries).close()
        if not lasting.identity:
            (lasting.entries / "identity").write_bytes(uuid4().bytes)
        return Cache(cache_folder())
    except OSError as error:
        log.warning(
            f"The cache in {cache_folder()} is not used ({error.strerror}). VOXLEX_CACHE names another."
        )
    temporary = Cache(Path(tempfile.mkdtemp(prefix="voxlex-")))
    weakref.finalize(temporary, shutil.rmtree, temporary.entries.parent, ignore_errors=True)
    return temporary

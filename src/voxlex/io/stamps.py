"""Cheap digests that change whenever a file's content could have."""

import hashlib
from collections.abc import Iterable, Iterator, Sequence
from functools import lru_cache
from pathlib import Path

import numpy as np

from voxlex.core.errors import VoxlexError
from voxlex.io.reading import Scene

WHOLE_BELOW = 2**23
_PROBES, _PROBE_BYTES = 32, 2**13


def stamp(files: Iterable[Path]) -> str:
    """A digest of an image's files and folders.

    Small images are hashed whole, so copies of them share their stamp. Larger ones go by their times, among
    them that of the last change of status, which no program can set back, and by a few blocks of content for
    file systems that do not keep it.
    """
    digest = hashlib.sha256()
    try:
        members = [
            (path, name, path.stat()) for file in dict.fromkeys(files) for path, name in _members(file)
        ]
        small = sum(found.st_size for _, _, found in members) < WHOLE_BELOW
        for path, name, found in members:
            digest.update(repr((name, found.st_size)).encode())
            if small:
                digest.update(path.read_bytes())
                continue
            digest.update(repr((found.st_mtime_ns, found.st_ctime_ns, found.st_ino)).encode())
            if found.st_size >= WHOLE_BELOW:
                digest.update(_probe(path, found.st_size))
    except OSError as error:
        raise VoxlexError(
            f"{error.filename} cannot be read ({error.strerror}). Check its permissions."
        ) from None
    return digest.hexdigest()


def stamp_scenes(scenes: Sequence[Scene]) -> str:
    return stamp(file for scene in scenes for file in scene.files)


def stamp_array(array: np.ndarray) -> str:
    digest = hashlib.sha256(repr((array.shape, array.dtype)).encode())
    for plane in np.ndindex(array.shape[:-2]):
        digest.update(np.ascontiguousarray(array[plane]).data)
    return digest.hexdigest()


def status(path: Path) -> tuple[int, ...]:
    """What changes whenever a file is written or replaced. It is empty where there is no such file."""
    found = path.stat() if path.exists() else None
    return (found.st_size, found.st_mtime_ns, found.st_ctime_ns, found.st_ino) if found else ()


def check_unchanged(path: Path, scenes: Sequence[Scene], expected: str) -> None:
    """Raise `VoxlexError` unless an image still has its stamp. Files are read only if their status is new."""
    files = tuple(dict.fromkeys(file for scene in scenes for file in scene.files))
    if (
        _stamp_at(files, hash(tuple(status(part) for file in files for part, _ in _members(file))))
        != expected
    ):
        raise changed(path)


def changed(name: object) -> VoxlexError:
    return VoxlexError(f"{name} was changed after the study was opened. Leave it as it is, and start again.")


@lru_cache(maxsize=256)
def _stamp_at(files: tuple[Path, ...], statuses: int) -> str:
    return stamp(files)


def _members(file: Path) -> Iterator[tuple[Path, str]]:
    """A file, or those of an OME-Zarr array, where the name of a chunk says where it lies."""
    if file.is_dir():
        yield from (
            (path, path.relative_to(file).as_posix()) for path in sorted(file.rglob("*")) if path.is_file()
        )
    else:
        yield file, ""


def _probe(path: Path, size: int) -> bytes:
    blocks = []
    with path.open("rb") as file:
        for probe in range(_PROBES):
            file.seek((size - _PROBE_BYTES) * probe // (_PROBES - 1))
            blocks.append(file.read(_PROBE_BYTES))
    return b"".join(blocks)

"""One image from many files, placed by the numbers in their names."""

import fnmatch
import math
import re
from collections.abc import Iterable, Sequence
from dataclasses import replace
from itertools import product
from pathlib import Path

import numpy as np

from voxlex.io.formats import adapter_for, is_image, stored_scenes
from voxlex.io.formats.stored import Key, Stored, Unreadable, file_errors, gather, incomplete, split_positions

_WORDS = {
    "Z": ("z", "slice", "plane", "section"),
    "T": ("t", "tp", "time", "timepoint", "frame"),
    "C": ("c", "ch", "chan", "channel", "w", "wave"),
    "P": ("pos", "position", "xy", "scene", "series", "site", "field", "tile"),
}
_AXIS_OF = {word: axis for axis, words in _WORDS.items() for word in words}
_NUMBER = re.compile(r"([0-9]+)")
_LAST_WORD = re.compile(r"([a-z]*)[-_ =]?$")
_PLACEHOLDER = re.compile(r"\{([tczp])\}", re.IGNORECASE)
_USE_A_PATTERN = "Name the files of one image with a pattern, such as cell1_z{z}_{c}.tif."

Place = tuple[int | str, ...]


def is_series(path: Path) -> bool:
    """Whether a path is a pattern for file names, or a folder that is not an OME-Zarr."""
    if path.exists():
        return path.is_dir() and adapter_for(path) is None
    return any(mark in path.name for mark in "*?") or _PLACEHOLDER.search(path.name) is not None


def look_like_slices(paths: Sequence[Path]) -> bool:
    """Whether some of these names differ only in a number that is marked as a slice or a channel."""
    templates = [
        (path.parent, *parts[:place], None, *parts[place + 1 :])
        for path in paths
        for parts in [_NUMBER.split(path.name.lower())]
        for place in range(1, len(parts), 2)
        if _axis_before(parts[place - 1]) in "ZC"
    ]
    return len(set(templates)) < len(templates)


def scenes(path: Path) -> list[Stored]:
    with file_errors(path):
        folder, pattern = (path, "*") if path.is_dir() else (path.parent, path.name)
        names = _PLACEHOLDER.sub("*", pattern).replace("[", "[[]").lower()
        listed = sorted(folder.iterdir()) if folder.is_dir() else []
        files = [file for file in listed if fnmatch.fnmatchcase(file.name.lower(), names) and is_image(file)]
        if not files:
            raise Unreadable("names no image files. Check the path.")
        first = stored_scenes(files[0])
        if set(files) <= {files[0], *(member for scene in first for member in scene.files)}:
            return first  # One file, or a set that describes itself.
        axes, places = _by_pattern(files, pattern) if _PLACEHOLDER.search(pattern) else _by_numbers(files)
        return _stack(axes, places)


def _axis_before(text: str) -> str:
    match = _LAST_WORD.search(text)
    return _AXIS_OF.get(match[1] if match else "", "Q")


def _by_numbers(files: list[Path]) -> tuple[str, list[tuple[Place, Path]]]:
    """Each number that varies among the names is an axis, named by the word before it."""
    split = [_NUMBER.split(file.name.lower()) for file in files]
    for file, parts in zip(files, split, strict=True):
        if parts[::2] != split[0][::2]:
            raise Unreadable(
                f"holds {files[0].name} and {file.name}, which differ in more than numbers. {_USE_A_PATTERN}"
            )
    varying = [
        place for place in range(1, len(split[0]), 2) if len({int(parts[place]) for parts in split}) > 1
    ]
    axes = "".join(_axis_before(split[0][place - 1]) for place in varying)
    if any(axes.count(axis) > 1 for axis in "TCZ"):
        raise Unreadable(
            f"holds names with two numbers for one axis, such as {files[0].name}. {_USE_A_PATTERN}"
        )
    return axes, [
        (tuple(int(parts[place]) for place in varying), file)
        for file, parts in zip(files, split, strict=True)
    ]


def _by_pattern(files: list[Path], pattern: str) -> tuple[str, list[tuple[Place, Path]]]:
    """{t} and {z} match numbers; {c} and {p} match names too."""
    parts = _PLACEHOLDER.split(pattern)
    axes = "".join(parts[1::2]).upper()
    parts[::2] = [re.escape(text).replace(r"\*", ".*").replace(r"\?", ".") for text in parts[::2]]
    parts[1::2] = ["([0-9]+)" if axis in "TZ" else "(.+?)" for axis in axes]
    matches = [(re.fullmatch("".join(parts), file.name, re.IGNORECASE), file) for file in files]
    places: list[tuple[Place, Path]] = [
        (tuple(int(value) if _NUMBER.fullmatch(value) else value for value in match.groups()), file)
        for match, file in matches
        if match
    ]
    if not places:
        raise Unreadable("names no image files: {t} and {z} stand for numbers. Check the pattern.")
    return axes, places


def _stack(axes: str, places: list[tuple[Place, Path]]) -> list[Stored]:
    files: dict[Place, Path] = {}
    for place, file in places:
        if files.setdefault(place, file) != file:
            raise Unreadable(
                f"holds {files[place].name} and {file.name} for the same plane. {_USE_A_PATTERN}"
            )
    values = [
        sorted(set(along), key=lambda value: (isinstance(value, str), value))
        for along in zip(*files, strict=True)
    ]
    if len(files) < math.prod(map(len, values)):
        absent = next(place for place in product(*values) if place not in files)
        raise incomplete(f"it has no file for {_spell(zip(axes, absent, strict=True))}")
    notes = tuple(note for axis, along in zip(axes, values, strict=True) for note in _check_gaps(axis, along))
    members = _members(files[place] for place in product(*values))
    first, grid = members[0], tuple(map(len, values))

    def read(key: Key) -> np.ndarray:
        def read_member(*position: int) -> np.ndarray:
            member = members[np.ravel_multi_index(position, grid)]
            with file_errors(member.files[0]):
                return member.read(key[len(grid) :])

        return gather(key, len(grid), first.dtype, read_member)

    deep = any(axis in "ZQ" and size > 1 for axis, size in zip(first.axes, first.shape, strict=True))
    names = {axis: [str(value) for value in along] for axis, along in zip(axes, values, strict=True)}
    channels = names.get("C", [])
    stored = replace(
        first,
        axes=axes + first.axes,
        shape=grid + first.shape,
        read=read,
        spacing=(
            first.spacing[0] if deep else None,
            *first.spacing[1:],
        ),  # A single plane's is a placeholder.
        channels=tuple("" if name.isdecimal() else name for name in channels) or first.channels,
        rgb=first.rgb and len(channels) < 2,
        alpha=first.alpha and len(channels) < 2,
        name="",
        files=tuple(file for member in members for file in member.files),
        notes=notes,
    )
    return split_positions(stored, names.get("P", ()))


def _spell(place: Iterable[tuple[str, int | str]]) -> str:
    return ", ".join(f"{'number' if axis == 'Q' else axis.lower()} {value}" for axis, value in place)


def _check_gaps(axis: str, values: Sequence[int | str]) -> list[str]:
    """Refuse a series with holes. Numbers that fill under half of their range were chosen, and get a note."""
    numbers = [value for value in values if isinstance(value, int)]
    if axis in "CP" or len(numbers) < 3:
        return []
    expected = range(numbers[0], numbers[-1] + 1, math.gcd(*(number - numbers[0] for number in numbers)))
    if len(expected) == len(numbers):
        return []
    absent = next(due for due, found in zip(expected, numbers, strict=False) if due != found)
    gap = f"no file for {_spell([(axis, absent)])} ({len(expected) - len(numbers)} missing in all)"
    if len(expected) <= 2 * len(numbers):
        raise incomplete(f"it has {gap}")
    return [f"A series has gaps, with {gap}. Its files were stacked in order, as if evenly spaced."]


def _members(files: Iterable[Path]) -> list[Stored]:
    members: list[Stored] = []
    for file in files:
        member, *others = stored_scenes(file)
        if others or len(member.files) > 1:
            raise Unreadable(
                f"holds {file.name}, which has several scenes or files of its own. Name it by itself."
            )
        members.append(replace(member, files=(file,)))
        first = members[0]
        if (member.axes, member.shape, member.dtype, member.spacing[1:]) != (
            first.axes,
            first.shape,
            first.dtype,
            first.spacing[1:],
        ):
            raise Unreadable(
                f"holds {first.files[0].name} and {file.name}, which differ in shape, type or pixel size. "
                f"{_USE_A_PATTERN}"
            )
    return members

"""File-name patterns such as `{label}_mouse{group}_*.tif`."""

import re
from functools import lru_cache
from pathlib import PurePosixPath

from voxlex.core.errors import VoxlexError
from voxlex.study.listing.records import column_name

_TOKEN = re.compile(r"\{(\w+)\}|\*")
_AXES = frozenset("zctp")
_NUMBERED_AXES = frozenset("zt")
# A placeholder with the marker before it, as in _z{z} or -channel{c}.
_MARKED_PLACEHOLDER = re.compile(r"([_\- .]+[a-z]*|[zctp])?\{[zctp]\}", re.IGNORECASE)


def check_name_pattern(pattern: str) -> None:
    if not _compile(pattern).groupindex:
        raise VoxlexError(
            f"The name pattern '{pattern}' names no column. Write one in braces, as in {{label}}_*."
        )


def check_slice_pattern(pattern: str) -> None:
    if not _AXES & _compile(pattern).groupindex.keys():
        raise VoxlexError(
            f"The slice pattern '{pattern}' names no axis. Put {{z}}, {{c}} or {{t}} where the slice, "
            "channel or frame stands."
        )


def name_fields(pattern: str, listed_path: str) -> dict[str, str]:
    """The values that the pattern takes from a path. A pattern with slashes also sees the folders."""
    if (match := _match(pattern, listed_path)) is None:
        raise VoxlexError(
            f"{listed_path} does not fit the name pattern '{pattern}'. Write * for any part that varies."
        )
    return {column_name(name): value for name, value in match.groupdict().items()}


def stack_template(pattern: str, listed_path: str, axes: frozenset[str] = _AXES) -> str | None:
    """The path of a slice with {z} and the like in place of its numbers. `None` if it does not fit."""
    if (match := _match(pattern, listed_path)) is None:
        return None
    template = listed_path
    for axis in sorted(axes & match.groupdict().keys(), key=match.start, reverse=True):
        template = f"{template[: match.start(axis)]}{{{axis}}}{template[match.end(axis) :]}"
    return template


def mask_template(pattern: str, listed_path: str, mask: str) -> str:
    """The pattern of a stack's masks, if this mask is named after one of its slices; else the mask itself."""
    template = stack_template(pattern, listed_path, _AXES - {"c"}) or listed_path
    own, general = (PurePosixPath(path).stem.removesuffix(".ome") for path in (listed_path, template))
    folder, slash, name = mask.rpartition("/")
    return folder + slash + re.sub(rf"\A{re.escape(own)}(?!\d)", lambda _: general, name)


def stack_name(template: str) -> str:
    """What the slices of `cell_z{z}.tif` have in common: `cell.tif`."""
    return _MARKED_PLACEHOLDER.sub("", template)


def _match(pattern: str, listed_path: str) -> re.Match[str] | None:
    levels = pattern.replace("\\", "/").count("/") + 1
    tail = "/".join(listed_path.split("/")[-levels:])
    return _compile(pattern).fullmatch(listed_path, len(listed_path) - len(tail))


@lru_cache
def _compile(pattern: str) -> re.Pattern[str]:
    """Each field takes as little as it can, but {z} and {t} take a whole run of digits."""
    pieces = _TOKEN.split(pattern.replace("\\", "/"))
    expression = ""
    for text, field in zip(pieces[:-1:2], pieces[1::2], strict=True):
        value = r"(?<!\d)\d+(?!\d)" if field in _NUMBERED_AXES else "[^/]+?"
        expression += re.escape(text) + (f"(?P<{field}>{value})" if field else "[^/]*?")
    try:
        return re.compile(rf"{expression}{re.escape(pieces[-1])}(?:\.[a-z]\w*)*", re.IGNORECASE)
    except re.error:
        raise VoxlexError(
            f"The pattern '{pattern}' is not understood. Name each field once, starting with a letter."
        ) from None

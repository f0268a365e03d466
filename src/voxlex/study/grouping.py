"""Groups, the independent replicates. No scene is counted twice or lies in two of them."""

import re
from collections import defaultdict
from collections.abc import Hashable, Sequence
from functools import partial

from voxlex.core.sample import Skipped, Study
from voxlex.core.wells import well_name
from voxlex.settings import Settings
from voxlex.study.fields import Field, SceneKey
from voxlex.study.listing.records import column_key
from voxlex.study.names import Cells, joined_names
from voxlex.study.remarks import Remarks

_FILES = "the source file and scene"
_TIME = re.compile("day|date")
_REPLICATE = re.compile(
    r"(bio|biol|biological|technical|independent|imaging|experimental|experiment)?_?"
    r"(rep|replicate|repeat|repetition|exp|expt|experiment|trial|session|day|date|dish|flask|coverslip|culture"
    r"|prep|preparation|animal|mouse|mice|rat|fish|zebrafish|fly|worm|larva|embryo|plant|litter|patient|donor"
    r"|subject|participant|individual|specimen)s?[_.]?(id|no|nr|num|number|name|code|#)?\.?"
)


def without_repeats(fields: list[Field], remarks: Remarks) -> list[Field]:
    """The fields by name, each once."""
    kept: dict[Hashable, Field] = {}
    for field in sorted(fields, key=lambda field: (field.name, sorted(field.metadata.items()))):
        row = field.row
        picked = row.cells.get("object") if row.objects else None
        first = kept.setdefault((field.source, field.frame, row.mask, picked), field)
        if first is field:
            continue
        if (first.label, first.row.group) != (field.label, row.group):
            remarks.problem(
                f"{_mention(first)} and {_mention(field)} are the same image, with different labels or "
                "groups. Keep one, or say in a 'scene' or 'frame' column which part each means."
            )
        elif row.path != first.row.path and len(field.scene.files) > 1:
            remarks.note("Files that make up one image were counted once.", first.file_name)
        else:
            reason = f"it repeats {_mention(first)}"
            remarks.skipped.append(Skipped(f"{field.name} ({row.origin or 'again'})", reason))
    return list(kept.values())


def assign_groups(
    fields: list[Field], options: Settings, remarks: Remarks, *, from_sheet: bool
) -> tuple[list[str], Study]:
    """The group of each field, and a study without samples that says where the groups came from."""
    keys, origin = _choose_groups(fields, options, from_sheet)
    names = joined_names(keys)
    groups = [names[key] for key in keys]
    owners: dict[SceneKey, tuple[Field, str]] = {}
    labels = defaultdict(set)
    for field, group in zip(fields, groups, strict=True):
        labels[group].add(field.row.label)
        owner, owners_group = owners.setdefault(field.source, (field, group))
        if group != owners_group:
            remarks.problem(
                f"{_mention(owner)} is in the group '{owners_group}' and {_mention(field)} in '{group}', but "
                "they are parts of one scene, which are not independent. Give them the same group."
            )
    guessed = origin.unit == "replicate" and not options.group and (origin.group_columns or not from_sheet)
    if guessed and (shared := [group for group, found in labels.items() if len(found) > 1]):
        remarks.note(
            "A group with the same name in several classes is one replicate, measured under each condition. "
            "If they are different animals or dishes, give --group label "
            f"{' '.join(origin.group_columns) or 'group'}.",
            *shared,
        )
    return groups, origin


def _choose_groups(fields: list[Field], options: Settings, from_sheet: bool) -> tuple[list[Cells], Study]:
    """The groups that the user gave; else those of a column that plainly names them; else the wells."""
    origin, owners = partial(Study, samples=()), {field.source: field for field in reversed(fields)}
    files: list[Cells] = [(owners[field.source].scene_name,) for field in fields]
    if any(field.row.group for field in fields):
        keys = [field.row.group or file for field, file in zip(fields, files, strict=True)]
        words = _named_origin(options, from_sheet)
        if not all(field.row.group for field in fields):
            return keys, origin(grouping=f"{words}, else {_FILES}", unit="file")
        if "scene" in options.group:
            keys = [
                key + (() if field.place is None else (f"s{field.place:03}",))
                for key, field in zip(keys, fields, strict=True)
            ]
        by_well = "well" in map(column_key, options.group)
        return keys, origin(
            grouping=words, unit="well" if by_well else "replicate", group_columns=options.group
        )
    columns = _outermost(_replicate_columns(fields))
    if len(columns) == 1:
        [(name, cells)] = columns.items()
        return [(cell,) for cell in cells], origin(grouping=f"the column '{name}'", group_columns=(name,))
    wells = [(_plate(field), well_name(field.metadata.get("well", ""))) for field in fields]
    if not columns and wells and all(well for _, well in wells):
        first = len({plate for plate, _ in wells}) == 1
        return [place[first:] for place in wells], origin(
            grouping="the plate's well", unit="well", group_columns=("well",)
        )
    return files, origin(grouping=_FILES, unit="file", group_columns=tuple(columns))


def _replicate_columns(fields: list[Field]) -> dict[str, list[str]]:
    """The filled columns whose names plainly mean a replicate, and that do tell some images apart."""
    found, labels = {}, [field.label for field in fields]
    for name in dict.fromkeys(name for field in fields for name in field.metadata):
        cells, key = [field.metadata.get(name, "") for field in fields], column_key(name)
        # Day 3 against day 7 is the condition, not a repeat.
        condition = _TIME.match(key) and _lies_within(labels, cells) and len(set(labels)) > 1
        if _REPLICATE.fullmatch(key) and all(cells) and len(set(cells)) > 1 and not condition:
            found[name] = cells
    return found


def _outermost(columns: dict[str, list[str]]) -> dict[str, list[str]]:
    """Dishes within experiments are not independent repeats: the experiments are."""
    outer = dict(columns)
    for name in reversed(columns):
        if any(other != name and _lies_within(columns[name], cells) for other, cells in outer.items()):
            del outer[name]
    return outer


def _lies_within(inner: Sequence[Hashable], outer: Sequence[Hashable]) -> bool:
    return len(set(zip(inner, outer, strict=True))) == len(set(inner))


def _plate(field: Field) -> str:
    return field.metadata.get("plate") or field.metadata.get("batch", "")


def _named_origin(options: Settings, from_sheet: bool) -> str:
    if options.group:
        return (
            f"the {'columns' if len(options.group) > 1 else 'column'} {', '.join(map(repr, options.group))}"
        )
    if "{group}" in (options.name_pattern or "").lower():
        return "the file names"
    return "the sheet's 'group' column" if from_sheet else "the group folders"


def _mention(field: Field) -> str:
    return f"{field.row.listed_path} ({field.row.origin})" if field.row.origin else field.row.listed_path

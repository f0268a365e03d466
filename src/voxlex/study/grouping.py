"""Groups, the independent replicates. No scene is counted twice or lies in two of them."""

from collections import defaultdict
from collections.abc import Hashable

from voxlex.core.sample import Skipped
from voxlex.core.wells import well_name
from voxlex.settings import Settings
from voxlex.study.fields import Field, SceneKey
from voxlex.study.listing.rows import joined_names
from voxlex.study.remarks import Remarks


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
) -> tuple[list[str], str]:
    """The group of each field, and where the groups came from."""
    several_plates = len({_plate(field) for field in fields}) > 1
    owners: dict[SceneKey, tuple[Field, tuple[str, ...]]] = {}
    groups, origins = [], set()
    for field in fields:
        owner, owners_group = owners.get(field.source, (field, ()))
        if field.row.group:
            group, origin = field.row.group, _named_origin(options, from_sheet)
        elif well := well_name(field.metadata.get("well", "")):
            group, origin = (_plate(field), well) if several_plates else (well,), "the plate's well"
        else:
            group, origin = (owner.scene_name,), "the source file and scene"
        owners.setdefault(field.source, (field, group))
        if owners_group and group != owners_group:
            remarks.problem(
                f"{_mention(owner)} is in the group '{'_'.join(owners_group)}' and {_mention(field)} in "
                f"'{'_'.join(group)}', but "
                "they are parts of one scene, which are not independent. Give them the same group."
            )
        groups.append(group)
        origins.add(origin)
    if not from_sheet and not options.group:
        _note_shared_names(fields, remarks)
    names = joined_names(groups)
    return [names[group] for group in groups], ", else ".join(
        sorted(origins, key=lambda origin: ("source" in origin, "plate's" in origin))
    )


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


def _note_shared_names(fields: list[Field], remarks: Remarks) -> None:
    labels = defaultdict(set)
    for field in fields:
        if field.row.group:
            labels[field.row.group].add(field.row.label)
    if shared := ["_".join(group) for group, found in labels.items() if len(found) > 1]:
        remarks.note(
            "A group with the same name in several classes is one replicate, measured under each condition. "
            "If they are different animals or dishes, give --group label group.",
            *shared,
        )


def _mention(field: Field) -> str:
    return f"{field.row.listed_path} ({field.row.origin})" if field.row.origin else field.row.listed_path

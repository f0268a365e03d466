"""A study's labels, groups and batches, read as a screen."""

import re
from collections.abc import Sequence
from dataclasses import dataclass

from voxlex.core.errors import VoxlexError, some_of
from voxlex.core.sample import Sample, Study, numbered
from voxlex.core.wells import well_position
from voxlex.stats.screening import Layout, check_screen
from voxlex.study.listing.records import column_key

_BATCH_COLUMNS = ("batch", "plate")


@dataclass(frozen=True, eq=False)
class ScreenDesign:
    """`batches`, `plates` and `wells` have one name a sample, and `reference` says what is subtracted."""

    batches: Sequence[str]
    plates: Sequence[str]
    wells: Sequence[str]
    layout: Layout
    reference: str
    notes: tuple[str, ...]


def design_screen(study: Study, control: str, batch: str | None) -> ScreenDesign:
    samples = study.samples
    labels, groups = [str(sample.label) for sample in samples], [sample.group for sample in samples]
    column = _batch_column(samples, batch)
    batches = [sample.metadata.get(column, "") if column else "" for sample in samples]
    if column and not all(batches):
        blank = [sample.listed_path for sample, name in zip(samples, batches, strict=True) if not name]
        raise VoxlexError(f"The column '{column}' is empty for {some_of(blank)}. Say which batch each is in.")
    check_screen(labels, batches, control)

    notes = []
    plates = [sample.metadata.get("plate") or name for sample, name in zip(samples, batches, strict=True)]
    named_wells = _wells_in(groups)
    wells = [sample.metadata.get("well") or named_wells.get(sample.group, "") for sample in samples]
    if spanning := _spanning(groups, plates):
        if all(named_wells.get(group) == group for group in groups):
            groups = [repr(place) for place in zip(plates, groups, strict=True)]
            notes.append(
                "The groups are named like wells, so a name on several plates is several replicates."
            )
        else:
            notes.append(
                f"A group found in several batches counts as one replicate ({some_of(spanning)}). If the "
                f"name only repeats, give --group {column} group."
            )
    layout = Layout(study.labels, numbered(groups), numbered(batches), control=study.classes.index(control))
    scope = "group" if layout.paired else column
    reference = f"the controls of the same {scope}" if scope else "all controls"
    return ScreenDesign(batches, plates, wells, layout, reference, tuple(notes))


def _batch_column(samples: Sequence[Sample], wanted: str | None) -> str | None:
    columns = {column_key(name): name for sample in samples for name in sample.metadata}
    if wanted is None:
        return next((columns[name] for name in _BATCH_COLUMNS if name in columns), None)
    if column_key(wanted) not in columns:
        offered = some_of(list(columns.values()), most=30) or "none"
        raise VoxlexError(
            f"--batch names the column '{wanted}', which is absent or empty. There are: {offered}."
        )
    return columns[column_key(wanted)]


def _wells_in(groups: Sequence[str]) -> dict[str, str]:
    """The well that ends each group's name. Names in one row, such as mice M1 to M8, are no wells."""
    wells = {group: re.split(r"[_\-:/ ]", group)[-1] for group in set(groups)}
    positions = [well_position(well) if well.isupper() else None for well in wells.values()]
    return wells if all(positions) and len({position[0] for position in positions if position}) > 1 else {}


def _spanning(groups: Sequence[str], batches: Sequence[str]) -> list[str]:
    first = dict(zip(groups, batches, strict=True))
    return sorted({group for group, batch in zip(groups, batches, strict=True) if first[group] != batch})

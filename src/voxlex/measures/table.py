"""The columns of a study's table of measures, and one sample's row."""

from dataclasses import dataclass
from functools import lru_cache

import numpy as np

from voxlex.core.plan import Plan
from voxlex.core.volume import Volume
from voxlex.measures.registry import MEASURES, Measure
from voxlex.measures.stains import in_stains, stain_plan

_FIRST_FAMILIES = ("size", "shape", "brightness", "spots", "fibres", "holes", "radial", "compartment")


@dataclass(frozen=True)
class Column:
    """One measure of one channel, of a pair, or of the whole sample.

    Attributes
    ----------
    name
        The heading, unique in its study, such as "spot count (GFP)".
    measure
        The measure's plain name: its key in `MEASURES`.
    channels
        None, one or a pair. Those of a colour picture are its stains.
    higher, lower
        Complete "Treated cells have ...".
    """

    name: str
    measure: str
    family: str
    channels: tuple[str, ...]
    unit: str
    definition: str
    higher: str
    lower: str


def columns(plan: Plan) -> list[Column]:
    """Every named measure of a study, but for the family `acquisition`."""
    return [_column(each, channels, plan) for each, channels in entries(plan)]


def entries(plan: Plan) -> list[tuple[Measure, tuple[int, ...]]]:
    """For each column, its measure and the indices of its channels."""
    count = len(stain_plan(plan).channels)
    return [(each, channels) for each in _measures(plan) for channels in _channel_sets(each, count)]


def measure_all(volume: Volume, plan: Plan, *, whole: bool | None = None) -> np.ndarray:
    """One sample's values, in the order of `columns`; NaN where a measure cannot be taken.

    With `whole`, only the measures that do, or do not, need the whole mask are taken.
    """
    measures, volume, plan = _measures(plan), in_stains(volume, plan), stain_plan(plan)
    with np.errstate(divide="ignore", invalid="ignore"):
        values = np.hstack(
            [
                each.function(volume, plan)
                if whole in (None, each.whole)
                else np.full(len(_channel_sets(each, len(plan.channels))), np.nan)
                for each in measures
            ],
            dtype=np.float64,
        )
    return np.where(np.isfinite(values), values, np.nan)


def overlay(column: Column, volume: Volume, plan: Plan) -> np.ndarray | None:
    """A ZYX boolean picture, on the volume's grid, of what a column counted; `None` if it has none."""
    each, channels = entries(plan)[columns(plan).index(column)]
    with np.errstate(divide="ignore", invalid="ignore"):
        return each.overlay(in_stains(volume, plan), stain_plan(plan), channels) if each.overlay else None


def _measures(plan: Plan) -> list[Measure]:
    chosen = [
        each
        for each in MEASURES.values()
        if each.family != "acquisition" and (each.applies is None or each.applies(plan))
    ]
    return sorted(chosen, key=lambda each: _rank(each.family))


@lru_cache
def _rank(family: str) -> int:
    return (*_FIRST_FAMILIES, family).index(family)


def _channel_sets(each: Measure, count: int) -> list[tuple[int, ...]]:
    if each.pairs:
        return list(each.pairs(range(count), 2))
    return [(channel,) for channel in range(count)] if each.per_channel else [()]


def _column(each: Measure, indices: tuple[int, ...], plan: Plan) -> Column:
    names = stain_plan(plan).channels
    # Channels may be mere numbers, or share a name.
    labels = [
        f"channel {name}" if name.isdigit() else f"{name} {index + 1}" if names.count(name) > 1 else name
        for index in indices
        for name in [names[index]]
    ]

    def phrase(given: str, direction: str) -> str:
        text = given or f"{direction} {each.name}" + " in {channel}" * bool(indices)
        if len(names) == 1:
            return text.replace(" in {channel}", "").format(channel="the signal")
        return text.format(**dict(zip(("channel", "other"), labels, strict=False)))

    return Column(
        name=f"{each.name} ({', '.join(labels)})" if labels and len(names) > 1 else each.name,
        measure=each.name,
        family=each.family,
        channels=tuple(names[index] for index in indices),
        unit=each.unit.format(
            length=plan.unit, size=plan.size_unit, each="a cell" if plan.masked else "an image"
        ),
        definition=each.definition,
        higher=phrase(each.higher, "higher"),
        lower=phrase(each.lower, "lower"),
    )

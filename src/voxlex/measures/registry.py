"""What a named measure is, and the list of them all."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np

from voxlex.core.plan import Plan
from voxlex.core.volume import Volume

Function = Callable[[Volume, Plan], np.ndarray | float]
Overlay = Callable[[Volume, Plan, tuple[int, ...]], np.ndarray | None]


@dataclass(frozen=True)
class Measure:
    """A function of one sample, with the words that explain it.

    Attributes
    ----------
    unit
        May hold `{length}`, `{size}` (an area or a volume) and `{each}` ("a cell" or "an image").
    per_channel, pairs
        It gives one value a channel, or else one in all; or one for each pair of channels that `pairs`
        (`itertools.combinations` or `permutations`) lists.
    higher, lower
        Complete "Treated cells have ...". They may hold `{channel}` and, for a pair, `{other}`.
    missing
        Why it gives NaN, when it does.
    overlay
        From the sample and the indices of a column's channels, a ZYX boolean picture of what was counted.
    applies
        Whether a study with this plan has the measure. By default all do.
    stands_in_for
        A better measure. This one is tested only in a study where that is often missing.
    summed, weight, whole
        How it is taken of a sample that is too large for memory. Tiles are added up, or else averaged by the
        measure `weight` or by their foreground. One that needs the `whole` mask gets a coarser copy of it.
    """

    function: Function
    family: str
    name: str
    unit: str
    definition: str
    per_channel: bool = True
    pairs: Callable[..., Any] | None = None
    higher: str = ""
    lower: str = ""
    missing: str = "it is not defined for this sample"
    overlay: Overlay | None = None
    applies: Callable[[Plan], bool] | None = None
    summed: bool = False
    weight: "Measure | None" = None
    whole: bool = False
    stands_in_for: "Measure | None" = None

    def __call__(self, volume: Volume, plan: Plan) -> np.ndarray:
        """(channels,) values, or (1,) for a measure of the whole sample. NaN where it cannot be taken."""
        with np.errstate(divide="ignore", invalid="ignore"):
            values = np.atleast_1d(np.asarray(self.function(volume, plan), np.float64))
        return np.where(np.isfinite(values), values, np.nan)


MEASURES: dict[str, Measure] = {}


def measure(
    family: str, name: str, *, unit: str = "", definition: str, per_channel: bool = True, **more: Any
) -> Callable[[Function], Measure]:
    """Register the decorated function under its plain name. `more` takes the other fields of `Measure`."""

    def register(function: Function) -> Measure:
        MEASURES[name] = Measure(function, family, name, unit, definition, per_channel, **more)
        return MEASURES[name]

    return register


def measures_of(family: str) -> list[Measure]:
    return [each for each in MEASURES.values() if each.family == family]

"""What a named measure is, and the list of them all."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from voxlex.core.plan import Plan
from voxlex.core.volume import Volume

Function = Callable[[Volume, Plan], np.ndarray | float]


@dataclass(frozen=True)
class Measure:
    """A function of one sample, with the words that explain it."""

    function: Function
    family: str
    name: str
    unit: str
    definition: str
    per_channel: bool = True

    def __call__(self, volume: Volume, plan: Plan) -> np.ndarray:
        """(channels,) values, or (1,) for a measure of the whole sample. NaN where it cannot be taken."""
        with np.errstate(divide="ignore", invalid="ignore"):
            values = np.atleast_1d(np.asarray(self.function(volume, plan), np.float64))
        return np.where(np.isfinite(values), values, np.nan)


MEASURES: dict[str, Measure] = {}


def measure(
    family: str, name: str, *, unit: str = "", definition: str, per_channel: bool = True
) -> Callable[[Function], Measure]:
    """Register the decorated function under its plain name."""

    def register(function: Function) -> Measure:
        MEASURES[name] = Measure(function, family, name, unit, definition, per_channel)
        return MEASURES[name]

    return register


def measures_of(family: str) -> list[Measure]:
    return [each for each in MEASURES.values() if each.family == family]

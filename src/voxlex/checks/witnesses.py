"""The acquisition measures of some samples, compared between the classes."""

from dataclasses import replace

import numpy as np

from voxlex.checks.beyond import Shift
from voxlex.core.plan import Plan
from voxlex.core.text import ALPHA
from voxlex.core.volume import Volume
from voxlex.measures import measures_of
from voxlex.stats.linear import LinearModel

ACQUISITION = measures_of("acquisition")
_NEGLIGIBLE = 2e-3


def take(volume: Volume, plan: Plan) -> np.ndarray:
    """(measures, channels)."""
    return np.array([measure(volume, plan) for measure in ACQUISITION])


class Witnesses:
    """Measures (samples, measures, channels), tested by replicate on a scale that tames their tails."""

    def __init__(self, values: np.ndarray, labels: np.ndarray, groups: np.ndarray, seed: int) -> None:
        typical = np.ma.median(np.ma.masked_invalid(values), axis=0).filled(0)
        values = np.where(np.isnan(values), typical, values)
        self._scales = np.abs(typical).clip(_NEGLIGIBLE)
        self._shape = typical.shape
        self._raw = LinearModel(values.reshape(len(values), -1), labels, groups)
        self._model = LinearModel(np.arcsinh(values / self._scales).reshape(len(values), -1), labels, groups)
        self._adjusted = self._model.test_columns(seed)[1].reshape(self._shape)

    def shifts(self) -> tuple[Shift, ...]:
        """Those that go with the label, the surest first."""
        means = self._raw.means().T.reshape(*self._shape, -1)
        found = [
            Shift(
                ACQUISITION[k].name,
                channel,
                tuple(means[k, channel].tolist()),
                float(self._adjusted[k, channel]),
            )
            for k, channel in np.argwhere(self._adjusted <= ALPHA).tolist()
        ]
        return tuple(sorted(found, key=lambda shift: shift.p_value))

    def typical(self, label: int) -> int:
        """The sample of a class that lies nearest to its medians."""
        members = np.flatnonzero(self._model.labels == label)
        own = self._model.values[members]
        return int(members[np.abs(own - np.median(own, axis=0)).sum(axis=1).argmin()])

    def gap(self, source: int, target: int) -> np.ndarray:
        """(measures, channels) one class minus another, in standard errors."""
        return (self._contrast(source, target) @ self._model.means()).reshape(self._shape) / self._errors(
            source, target
        )

    def change(self, before: np.ndarray, after: np.ndarray, pair: tuple[int, int]) -> np.ndarray:
        """The mean change of measures (samples, measures, channels), in the units of `gap`."""
        changes = np.nan_to_num(np.arcsinh(after / self._scales) - np.arcsinh(before / self._scales))
        return changes.mean(axis=0) / self._errors(*pair)

    def _contrast(self, source: int, target: int) -> np.ndarray:
        classes = np.arange(len(self._model.design.classes))
        return 1.0 * (classes == target) - (classes == source)

    def _errors(self, source: int, target: int) -> np.ndarray:
        """By replicate, but no smaller than by sample: a few replicates may agree by luck."""
        models = self._model, replace(self._model, groups=np.arange(len(self._model.groups)))
        errors = np.maximum(*(model.standard_errors(self._contrast(source, target)) for model in models))
        return errors.reshape(self._shape).clip(0.005)

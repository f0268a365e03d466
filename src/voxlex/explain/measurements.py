"""A study's named measures, as numbers and as tables."""

from functools import cached_property

import numpy as np
import pandas as pd

from voxlex.features.describing import Described
from voxlex.features.measuring import measures_source, read_measures
from voxlex.measures import MEASURES, columns

USUALLY = 0.8


class Measurements:
    """`values` is (samples, columns): NaN where a measure cannot be taken, or only stands in for another."""

    def __init__(self, described: Described) -> None:
        self.described, self.columns = described, columns(described.plan)
        self.names, key = [column.name for column in self.columns], measures_source().key
        rows, missing = [], []
        for bags in described.bags:
            values, reasons = read_measures(bags[key])
            absent: dict[str, list[str]] = {}
            for place in np.flatnonzero(np.isnan(values)):
                absent.setdefault(reasons[place], []).append(self.names[place])
            rows.append(values)
            missing.append("; ".join(f"{', '.join(names)}: {reason}" for reason, names in absent.items()))
        self._taken, self._missing = np.array(rows), missing
        shares = np.isfinite(self._taken).mean(axis=0)
        known = {
            (each.measure, each.channels): share for each, share in zip(self.columns, shares, strict=True)
        }
        needed = [
            not (better := MEASURES[each.measure].stands_in_for)
            or known[better.name, each.channels] < USUALLY
            for each in self.columns
        ]
        self.values = np.where(needed, self._taken, np.nan)

    @cached_property
    def table(self) -> pd.DataFrame:
        """A row a sample: who it is, a column a measure, and why any is empty."""
        measured = pd.DataFrame(self._taken.astype(np.float32), columns=self.names)
        return pd.concat([self.described.identities, measured], axis=1).assign(missing=self._missing)

    @property
    def definitions(self) -> pd.DataFrame:
        rows = [
            (one.name, one.family, ", ".join(one.channels), one.unit, one.definition) for one in self.columns
        ]
        return pd.DataFrame(rows, columns=["measure", "family", "channels", "unit", "definition"])

    def standardised(self, values: np.ndarray | None = None) -> np.ndarray:
        """The study's values, or others, with tamed tails, no gaps and one spread. No label plays a part."""
        low, middle, high, spread = self._scales
        values = self.values if values is None else values
        return np.nan_to_num((np.clip(values, low, high) - middle) / spread)

    @cached_property
    def _scales(self) -> np.ndarray:
        low, high = pd.DataFrame(self.values).quantile([0.01, 0.99]).to_numpy()
        # Gaps get the mean, so that a measure that one condition lacks does not seem to differ.
        tamed = pd.DataFrame(np.clip(self.values, low, high))
        middle, spread = tamed.mean().to_numpy(), tamed.std().to_numpy()
        return np.stack([low, middle, high, np.where(spread > 1e-6 * np.abs(middle), spread, np.inf)])

    def by_replicate(self, names: list[str], classes: list[str]) -> pd.DataFrame:
        """For each of these measures, a row a replicate and a column a condition, as Prism takes them."""
        means = self.table.groupby(["group", "label"])[names].mean()
        blocks = {name: means[name].unstack().reindex(columns=classes) for name in names}
        table = pd.concat(blocks, names=["Measure", "Replicate"]).rename_axis(columns=None)
        return table.reset_index(allow_duplicates=True)

"""What differs between each condition and the control, in named measures."""

import re
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from voxlex.core.text import ALPHA
from voxlex.explain.selection import Selection
from voxlex.measures import Column
from voxlex.stats.gaps import measure_gaps
from voxlex.stats.testing import false_discovery_rate

_CONTROL = re.compile(
    r"(neg(ative)?[ _-]?)?(control|ctrl|ctl)|dmso|vehicle|veh|untreated|mock|wt|wild[ _-]?type|negative"
    r"|scrambled?|si[ _-]?(control|ctrl)"
)
_TESTED = ["low", "high", "p_value", "p_alone", "q_value"]


def find_control(classes: Sequence[str]) -> str | None:
    """The one class whose name plainly means a control."""
    found = [name for name in classes if _CONTROL.fullmatch(name.casefold())]
    return found[0] if len(found) == 1 else None


def are_plain(columns: Sequence[Column]) -> np.ndarray:
    """Size and brightness are always asked about, so they are not left to drown among all the measures."""
    return np.array(
        [each is columns[0] or each.measure in ("mean brightness", "raw brightness") for each in columns]
    )


@dataclass(frozen=True, eq=False)
class Contrast:
    """A condition's samples with those of its control.

    Attributes
    ----------
    samples, treated, groups
        For each: its index in the study, whether it is the condition's, and its replicate.
    values
        (samples, columns), less any drift between the `batches`.
    """

    condition: str
    control: str
    samples: np.ndarray
    treated: np.ndarray
    groups: np.ndarray
    values: np.ndarray
    batches: int = 1


class Differences:
    """Every measure's test in every contrast, and the few that are stated.

    Parameters
    ----------
    tested
        If not, the differences are descriptions, without p-values or intervals.
    families
        Those of which a difference may be stated. By default all.
    apart
        Whether p-values and intervals allow only for the measures, and not for the number of conditions.

    Attributes
    ----------
    table
        A row for each condition and measure; `place` is the measure's in `columns`.
    stated
        At most five of those rows a condition, its most telling first.
    """

    def __init__(
        self,
        columns: Sequence[Column],
        contrasts: Sequence[Contrast],
        *,
        tested: bool = True,
        families: Collection[str] | None = None,
        apart: bool = False,
        seed: int = 0,
    ) -> None:
        self.columns, self.tested = columns, tested
        self.contrasts = {contrast.condition: contrast for contrast in contrasts}
        self._allowed = np.array([families is None or column.family in families for column in columns])
        tables, chosen = [], []
        for number, contrast in enumerate(contrasts):
            selection = Selection(columns, contrast.values, contrast.treated)
            tables.append(
                table := self._test(contrast, selection.effects, 1 if apart else len(contrasts), seed)
            )
            # Taming the outliers must not turn a difference around.
            clear = (table["p_value" if tested else "p_alone"] <= ALPHA) & (
                selection.effects * table["difference"] > 0
            )
            chosen += [
                number * len(columns) + at for at in selection.choose(self._allowed & clear.to_numpy())
            ]
        self.table = pd.concat(tables, ignore_index=True)
        self.table["q_value"] = false_discovery_rate(self.table["p_alone"].to_numpy())
        if not tested:
            self.table[_TESTED] = np.nan
        self.stated = self.table.loc[chosen].reset_index(drop=True)

    def of(self, condition: str) -> pd.DataFrame:
        return self.stated[self.stated["condition"] == condition]

    def chosen_from(self, seen: np.ndarray) -> list[int]:
        """The columns that as many statements would use if only these samples (booleans) were known."""
        places = set()
        for name, count in self.stated["condition"].value_counts().items():
            contrast = self.contrasts[str(name)]
            rows = seen[contrast.samples]
            selection = Selection(self.columns, contrast.values[rows], contrast.treated[rows])
            places.update(selection.choose(self._allowed, count))
        return sorted(places)

    def summary(self) -> list[dict[str, Any]]:
        """The key `differences` of summary.json."""
        rows = self.stated.astype(object).where(self.stated.notna(), None).to_dict("records")
        return [
            {name: value for name, value in row.items() if name not in ("place", "low", "high", "p_alone")}
            | {
                "channels": list(self.columns[row["place"]].channels),
                "interval": [row["low"], row["high"]] if self.tested else None,
            }
            for row in rows
        ]

    def _test(self, contrast: Contrast, effects: np.ndarray, among: int, seed: int) -> pd.DataFrame:
        gaps = measure_gaps(
            contrast.values,
            contrast.treated,
            contrast.groups,
            among=among,
            favoured=are_plain(self.columns),
            batches=contrast.batches,
            seed=seed,
        )
        difference, columns = gaps.differences, self.columns
        return pd.DataFrame(
            {
                "condition": contrast.condition,
                "control": contrast.control,
                "measure": [column.name for column in columns],
                "family": [column.family for column in columns],
                "channels": [", ".join(column.channels) for column in columns],
                "unit": [column.unit for column in columns],
                "direction": np.select([difference > 0, difference < 0], ["higher", "lower"], ""),
                "mean": gaps.means[1],
                "control_mean": gaps.means[0],
                "difference": difference,
                "low": difference - gaps.margins,
                "high": difference + gaps.margins,
                "effect_size": np.where(np.isnan(gaps.p_values), np.nan, effects),
                "p_value": gaps.p_values,
                "q_value": np.nan,
                "p_alone": gaps.p_alone,
                "n_groups": gaps.replicates[1],
                "n_control_groups": gaps.replicates[0],
                "n_samples": gaps.samples[1],
                "n_control_samples": gaps.samples[0],
                "place": np.arange(len(columns)),
            }
        )


def contrasts_with(
    control: str, classes: Sequence[str], labels: np.ndarray, groups: np.ndarray, values: np.ndarray
) -> list[Contrast]:
    """Each other class against the control."""
    reference, contrasts = classes.index(control), []
    for label, name in enumerate(classes):
        if label != reference:
            rows = np.flatnonzero(np.isin(labels, (reference, label)))
            contrasts.append(Contrast(name, control, rows, labels[rows] == label, groups[rows], values[rows]))
    return contrasts

"""Of the many measures that differ, the few that say it."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from voxlex.core.channels import dna_channel
from voxlex.measures import MEASURES, Column

MOST_STATED = 5
# Added spots or fibres move the general measures just as much, so those must separate better to be stated.
# A cell that grows or stretches takes its structures with it, so size and shape come sooner.
FAMILY_WEIGHTS = {"size": 1.4, "shape": 1.4, "granularity": 0.4, "colocalisation": 0.7}
LATER_IN_FAMILY = 0.6  # A family's first measure is its plainest, and so is any count.
WITH_DNA = 0.5  # Colocalisation with DNA is a roundabout way to say "in the nucleus".
STRUCTURES = ("spots", "fibres", "holes")
LEAST_COVERAGE = 0.5
LEAST_STRENGTH, LEAST_BESIDE_FIRST = 0.15, 0.25
ALIKE = 0.65
CLEAR, FULLY_APART = 1.0, 3.0  # Standard deviations.


class Selection:
    """How single samples' measures (samples, columns) part a condition from its control.

    Attributes
    ----------
    effects
        (columns,) the difference in standard deviations of the samples, with outliers tamed.
    """

    def __init__(self, columns: Sequence[Column], values: np.ndarray, treated: np.ndarray) -> None:
        self.columns = columns
        sides = [pd.DataFrame(values[side]) for side in (~treated, treated)]
        self._coverage = np.min([side.notna().mean() for side in sides], axis=0)
        sides = [
            pd.DataFrame(np.clip(side.to_numpy(), *side.quantile([0.03, 0.97]).to_numpy())) for side in sides
        ]
        means = np.nan_to_num([side.mean() for side in sides])
        spread = np.sqrt(np.nan_to_num([side.var() for side in sides]).mean(axis=0))
        spread = spread.clip(1e-3 * np.abs(means).sum(axis=0) + 1e-300)
        self.effects = (means[1] - means[0]) / spread * (np.min([side.count() for side in sides], axis=0) > 1)
        # Scaled so that products of columns are correlations within the conditions, which count alike.
        self._within = np.concatenate(
            [
                np.nan_to_num((side.to_numpy() - mean) / spread) / np.sqrt(2 * len(side))
                for side, mean in zip(sides, means, strict=True)
            ]
        )

    def choose(self, allowed: np.ndarray, most: int = MOST_STATED) -> list[int]:
        """The places of the most telling of the allowed columns, none of which follows from those before."""
        strengths = self._strengths(allowed)
        chosen: list[int] = []
        for place in np.argsort(-strengths, kind="stable").tolist():
            least = (
                max(LEAST_STRENGTH, LEAST_BESIDE_FIRST * min(strengths.max(), FULLY_APART)) if chosen else 0
            )
            if len(chosen) == most or strengths[place] <= least:
                break
            if not self._follows(place, chosen):
                chosen.append(place)
        return chosen

    def _strengths(self, allowed: np.ndarray) -> np.ndarray:
        strengths = np.abs(self.effects) * self._weights() * allowed * (self._coverage >= LEAST_COVERAGE)
        # Once a family's plainest measure parts the conditions fully, no other of them can do better.
        plainest: dict[tuple, int] = {}
        for place, column in enumerate(self.columns):
            first = plainest.setdefault((column.family, column.channels), place)
            if strengths[first] and abs(self.effects[first]) >= FULLY_APART:
                strengths[first] = max(strengths[first], strengths[place])
        # A clear change within one channel moves its colocalisation with every other, and is the cause.
        causes: dict[str, float] = {}
        for column, strength in zip(self.columns, strengths.tolist(), strict=True):
            if column.family in (*STRUCTURES, "compartment") and strength >= CLEAR:
                causes[column.channels[0]] = max(strength, causes.get(column.channels[0], 0))
        for place, column in enumerate(self.columns):
            if column.family == "colocalisation":
                strengths[place] = min(
                    strengths[place], *(0.99 * causes.get(name, np.inf) for name in column.channels)
                )
        return strengths

    def _weights(self) -> np.ndarray:
        firsts = {column.family: column.measure for column in reversed(self.columns)}
        weights = np.array([FAMILY_WEIGHTS.get(each.family, 1.0) for each in self.columns])
        for place, each in enumerate(self.columns):
            plain = firsts[each.family] == each.measure or MEASURES[each.measure].unit == "{each}"
            weights[place] *= 1 if plain else LATER_IN_FAMILY
            if each.family == "colocalisation" and "compartment" in firsts:
                weights[place] *= 1 if dna_channel(each.channels) is None else WITH_DNA
        return weights

    def _follows(self, place: int, chosen: list[int]) -> bool:
        """Whether it would only say again what has been said."""
        column = self.columns[place]
        said = [self.columns[at] for at in chosen if set(self.columns[at].channels) == set(column.channels)]
        kin = [each for each in said if each.family == column.family]
        if len(kin) >= (2 if column.family in (*STRUCTURES, "shape") else 1):
            return True
        # Of a structure, one statement says how much there is. The other can only say what it is like.
        if (
            kin
            and column.family in STRUCTURES
            and not any(MEASURES[each.measure].weight for each in (*kin, column))
        ):
            return True
        if column.family == "granularity" and any(each.family in STRUCTURES for each in said):
            return True
        if column.family == "colocalisation":
            own = {
                self.columns[at].family
                for at in chosen
                if set(self.columns[at].channels) <= set(column.channels)
            }
            diluted = self.effects[place] < 0 and own & set(STRUCTURES)
            if diluted or ("compartment" in own and dna_channel(column.channels) is not None):
                return True
        known = self._within[:, chosen]
        shared = known.T @ self._within[:, place]
        slopes = np.linalg.solve(known.T @ known + 0.02 * np.eye(len(chosen)), shared)
        effects = self.effects.clip(-FULLY_APART, FULLY_APART)
        predicted = slopes @ effects[chosen] / effects[place]
        return bool(slopes @ shared >= ALIKE**2 or predicted >= 0.6)

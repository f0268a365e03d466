"""How much each of many measures differs between a condition and its control, by replicate."""

from dataclasses import dataclass

import numpy as np
import pandas as pd
from scipy.special import betainc, stdtr, stdtrit

from voxlex.core.text import ALPHA
from voxlex.stats.design import means_by

ROTATIONS = 4000
FAVOUR = 1 / 3


@dataclass(frozen=True, eq=False)
class Gaps:
    """One value a measure; NaN where a side has fewer than two replicates with a value.

    Attributes
    ----------
    means, replicates, samples
        (2, measures), of the control and of the condition. A mean is that of the replicates' means.
    margins
        Half the width of intervals that all hold together with a probability of 95%.
    p_alone, p_values
        Before and after allowing for the number of measures and conditions.
    """

    means: np.ndarray
    replicates: np.ndarray
    samples: np.ndarray
    margins: np.ndarray
    p_alone: np.ndarray
    p_values: np.ndarray

    @property
    def differences(self) -> np.ndarray:
        return self.means[1] - self.means[0]


def measure_gaps(
    values: np.ndarray,
    treated: np.ndarray,
    groups: np.ndarray,
    *,
    favoured: np.ndarray | None = None,
    among: int = 1,
    batches: int = 1,
    seed: int = 0,
) -> Gaps:
    """A t test of the replicates' means: with each side's own variance, or paired where they hold both sides.

    Parameters
    ----------
    values
        (samples, measures). NaN is left out.
    treated, groups
        (samples,) booleans, and integers.
    favoured
        (measures,) booleans: a few that share a third of the error rate among them alone.
    among
        How many conditions are compared with the control in all.
    batches
        How many were fitted to these values and brought to one level, which has used up some scatter.
    """
    names, groups = np.unique(groups, return_inverse=True)
    by_unit = pd.DataFrame(values).groupby(treated * len(names) + groups)
    units, counts, scatter = (
        table.reindex(range(2 * len(names))).to_numpy(float).reshape(2, len(names), -1)
        for table in (by_unit.mean(), by_unit.count(), by_unit.var())
    )
    held = ~np.isnan(units)
    replicates = held.sum(axis=1)
    with np.errstate(divide="ignore", invalid="ignore"):
        means = np.nansum(units, axis=1) / replicates
        errors, freedom = _errors(units - means[:, None], counts)
        left = 1 - (batches - 1) / (replicates.sum(axis=0) - 2).clip(1)
        errors, freedom = errors / np.sqrt(left), np.where(left > 0, freedom * left, np.nan)
        # A few replicates can agree by luck, above all in counts, but hardly better than their samples allow.
        sampling = np.sqrt((np.nansum(scatter / counts, axis=1) / replicates**2).sum(axis=0))
        errors = np.fmax(errors, np.fmax(0.75 * sampling, _one_step_off(values, counts)))
        t = np.nan_to_num(np.abs(means[1] - means[0]) / errors)
    freedom = np.where(replicates.min(axis=0) > 1, freedom, np.nan)
    alone, adjusted, margins = 2 * stdtr(freedom, -t), np.full(len(t), np.nan), np.full(len(t), np.nan)
    parts = [(True, 1.0)] if favoured is None else [(favoured, FAVOUR), (~favoured, 1 - FAVOUR)]
    for members, share in parts:
        if (tested := np.isfinite(freedom) & members).any():
            least = _least_p_by_chance(units[..., tested], held.any(axis=2), seed)
            adjusted[tested], level = _adjusted(alone[tested], least, among / share)
            margins[tested] = -stdtrit(freedom[tested], level / 2) * errors[tested]
    return Gaps(means, replicates, np.nansum(counts, axis=1).astype(int), margins, alone, adjusted)


def _adjusted(alone: np.ndarray, least: np.ndarray, families: float) -> tuple[np.ndarray, float]:
    """p-values that allow for this family of measures and others like it, and the level for each."""
    # Too few rotations fall below a very small p to count them, and there Bonferroni's bound serves.
    by_chance = np.minimum((np.searchsorted(least, alone) + 1) / ROTATIONS, alone * len(alone))
    each = 1 - (1 - ALPHA) ** (1 / families)
    level = np.clip(least[max(0, int(each * ROTATIONS) - 1)], each / len(alone), each)
    return 1 - (1 - np.clip(by_chance, alone, 1)) ** families, level


def _one_step_off(values: np.ndarray, counts: np.ndarray) -> np.ndarray:
    """Where all samples of a side have the same count, the next one might still have had another."""
    steps = np.diff(np.sort(values, axis=0), axis=0)
    smallest = steps.min(axis=0, where=steps > 1e-6 * np.fmax.reduce(np.abs(values)), initial=np.inf)
    return np.nan_to_num(smallest, posinf=0) * np.linalg.norm(1 / np.nansum(counts, axis=1), axis=0)


def _errors(deviations: np.ndarray, samples: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Standard errors with each replicate as a cluster, and Satterthwaite's degrees of freedom."""
    held = samples > 0
    counts = held.sum(axis=1, keepdims=True)
    control, treated = np.nan_to_num(deviations / np.sqrt(counts * (counts - 1)))
    kinds = np.stack([held[0] & ~held[1], held[1] & ~held[0], held[0] & held[1]])
    parts, freedoms = (kinds * (treated - control) ** 2).sum(axis=1), (kinds.sum(axis=1) - 1).clip(1)
    # Without pairs the design tells each side's share better than a few replicates do (Bell and McCaffrey).
    expected = (kinds * np.where(held, 1 / samples / counts**2, 0).sum(axis=0)).sum(axis=1)
    shares = np.where(kinds[2].any(axis=0) & parts.any(axis=0), parts, expected)
    return np.sqrt(parts.sum(axis=0)), shares.sum(axis=0) ** 2 / (shares**2 / freedoms).sum(axis=0)


def _least_p_by_chance(units: np.ndarray, held: np.ndarray, seed: int) -> np.ndarray:
    """(ROTATIONS,) sorted: the smallest p among the measures, for contrasts that point anywhere at random.

    This is the rotation test (Langsrud 2005). Measures that go together count nearly as one.
    """
    rows, groups = units[held], np.nonzero(held)[1]
    rows = np.nan_to_num(rows - np.nanmean(rows, axis=0))
    sets = np.unique(np.where(held[0, groups] & held[1, groups], groups, -1), return_inverse=True)[1]
    rows, dimensions = rows - means_by(rows, sets)[sets], len(rows) - sets.max() - 1
    if dimensions < 2 or not rows.any():
        return np.ones(ROTATIONS)
    _, lengths, axes = np.linalg.svd(rows / np.linalg.norm(rows, axis=0).clip(1e-300), full_matrices=False)
    columns, random = (lengths[:, None] * axes)[:dimensions], np.random.default_rng(seed)
    drawn = random.normal(size=(ROTATIONS, len(columns)))
    squares = np.square(drawn).sum(axis=1) + 2 * random.gamma((dimensions - len(columns)) / 2, size=ROTATIONS)
    explained = (
        np.concatenate([np.square(part @ columns).max(axis=1) for part in np.split(drawn, 20)]) / squares
    )
    return np.sort(betainc((dimensions - 1) / 2, 0.5, (1 - explained).clip(0)))

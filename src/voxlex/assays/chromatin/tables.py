"""The chromatin ratios, compared between each pair of classes."""

from collections.abc import Mapping, Sequence
from itertools import combinations
from typing import Any

import numpy as np
import pandas as pd

from voxlex.core.errors import VoxlexError, some_of
from voxlex.stats.ranks import RankSum, group_direction, group_rank_sum, rank_sum
from voxlex.stats.testing import false_discovery_rate

MOST_CLASSES = 12
MOST_LEFT_OUT = 200
Pair = tuple[str, str]


def class_pairs(classes: Sequence[str], control: str | None) -> list[Pair]:
    if control is None:
        if len(classes) > MOST_CLASSES:
            raise VoxlexError(
                f"There are {len(classes)} classes, too many to compare each with each. Name the one to "
                "compare the others with, by --control."
            )
        return list(combinations(classes, 2))
    if control not in classes:
        found = f"Give one of: {some_of(classes)}" if classes else "The input has no labels"
        raise VoxlexError(f"No usable sample has the control's label '{control}'. {found}.")
    return [(control, other) for other in classes if other != control]


def compare_classes(
    nuclei: pd.DataFrame, pairs: Sequence[Pair], measures: Sequence[str], *, seeded: Mapping[str, np.ndarray]
) -> pd.DataFrame:
    """One row for each measure and pair.

    `seeded` holds the main measures as (nuclei, matrices). Only they get q-values.
    """
    rows = []
    for pair in pairs:
        chosen, second, groups = _members(nuclei, pair)
        for measure in measures:
            values = nuclei[measure].to_numpy(float)[chosen]
            test, direction = group_rank_sum(values, second, groups), group_direction(values, second, groups)
            row = {
                "measure": measure,
                "first": pair[0],
                "second": pair[1],
                "direction": _in_words(direction),
                "median_first": pd.Series(values[~second]).dropna().median(),
                "median_second": pd.Series(values[second]).dropna().median(),
                **_columns(test, "groups"),
                "smallest_p": test.smallest_p,
                "paired": test.paired,
                **_columns(rank_sum(values, second), "nuclei"),
            }
            if measure in seeded:
                others = [group_direction(other, second, groups) for other in seeded[measure][chosen].T]
                row["matrices_agreeing"] = others.count(direction)
            rows.append(row)
    tests = pd.DataFrame(rows).astype({"matrices_agreeing": "Int64"})
    main = tests["p_groups"].where(tests["measure"].isin(seeded))
    return tests.assign(q_groups=false_discovery_rate(main.to_numpy()))


def leave_groups_out(nuclei: pd.DataFrame, pairs: Sequence[Pair], measures: Sequence[str]) -> pd.DataFrame:
    """The test on nuclei without each group in turn; of very many groups, without each of the largest."""
    rows = []
    for pair in pairs:
        chosen, second, _ = _members(nuclei, pair)
        names = nuclei["group"].to_numpy()[chosen]
        largest = pd.Series(names).value_counts().sort_index().nlargest(MOST_LEFT_OUT).index
        for measure in measures:
            values = nuclei[measure].to_numpy(float)[chosen]
            for name in sorted(largest):
                test = rank_sum(values[names != name], second[names != name])
                about = {"measure": measure, "first": pair[0], "second": pair[1], "left_out": name}
                rows.append({**about, "direction": _in_words(np.sign(test.z)), **_columns(test, "nuclei")})
    return pd.DataFrame(rows)


def summarise_groups(nuclei: pd.DataFrame, measures: Sequence[str]) -> pd.DataFrame:
    table = nuclei.groupby(["label", "group"])[list(measures)].agg(["count", "mean", "median", "std"])
    table.columns = [f"{statistic}_{measure}" for measure, statistic in table.columns]
    return table.reset_index()


def _members(nuclei: pd.DataFrame, pair: Pair) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Which nuclei belong to a pair; and for those, whether to its second class, and to which group."""
    chosen = nuclei["label"].isin(pair).to_numpy()
    return chosen, (nuclei["label"][chosen] == pair[1]).to_numpy(), pd.factorize(nuclei["group"][chosen])[0]


def _columns(test: RankSum, unit: str) -> dict[str, Any]:
    return {
        f"{unit}_first": test.sizes[0],
        f"{unit}_second": test.sizes[1],
        f"z_{unit}": test.z,
        f"p_{unit}": test.p_value,
        f"effect_{unit}": test.effect_size,
    }


def _in_words(direction: float) -> str:
    return {1: "higher", -1: "lower", 0: "level"}.get(direction, "")  # type: ignore[call-overload]

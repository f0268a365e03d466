"""Stated differences in the sentences of a Results section."""

import math
import re
from typing import Any

from voxlex.core.text import listed, p_text
from voxlex.explain.differences import Differences

LITTLE_EXPLAINED = 0.5


def sentences_on(differences: Differences, condition: str, *, noun: str, unit: str) -> str:
    """`noun` is what a sample is, and `unit` what a group is. Empty if no difference is stated."""
    clauses, said = [], None
    for row in differences.of(condition).itertuples():
        counts = row.n_groups, row.n_control_groups
        size = f"; n = {counts[0]:,} and {counts[1]:,} {unit}s" * (counts != said)
        clauses.append(f"{phrase(differences, row)} ({amounts(row)}{size})")
        said = counts
    if not clauses:
        return ""
    control = differences.contrasts[condition].control
    first = f"Compared with '{control}', '{condition}' {noun}s have {clauses[0]}."
    return first + f" They also have {listed(clauses[1:])}." * (len(clauses) > 1)


def phrase(differences: Differences, row: Any) -> str:
    """Such as "more spots in GFP"."""
    column = differences.columns[row.place]
    return column.higher if row.direction == "higher" else column.lower


def amounts(row: Any) -> str:
    """Both means and the difference, to the decimal place that the difference needs."""
    tested = not math.isnan(row.low)
    ends = [3 * (row.high - row.low), 10 * min(abs(row.low), abs(row.high)) or math.inf] * tested
    power = math.floor(math.log10(min([abs(row.difference), *ends])))
    decimals = max(1 - power, min(0, 2 - power))

    def rounded(value: float) -> str:
        return f"{round(value, decimals) + 0.0:,.{max(0, decimals)}f}".replace("-", "−")

    measure = "" if row.unit else f"{row.measure.partition(' (')[0]} "
    means = f"{measure}{rounded(row.mean)} against {rounded(row.control_mean)} {row.unit}".strip()
    if not tested:
        return means
    interval = f"95% interval {rounded(row.low)} to {rounded(row.high)}"
    return f"{means}; difference {rounded(row.difference)}, {interval}; {p_text(row.p_value)}"


def footnotes(differences: Differences, *, unit: str) -> list[str]:
    """What a reader needs to take the stated numbers rightly."""
    notes = []
    if "brightness" in set(differences.stated["family"]):
        notes.append(
            "Less stain and a shorter exposure give the same pixels, so brightness speaks of amount only if "
            "the imaging and staining were alike."
        )
    count = differences.table.dropna(subset="difference")["measure"].nunique()
    if len(differences.stated) and differences.tested:
        notes.append(
            f"Means are of {unit}s; intervals and p-values allow for the {count:,} measures examined."
        )
    elif len(differences.stated):
        notes.append(f"These are descriptions, picked from {count:,} measures and not confirmed by a test.")
    return notes


def explained_sentence(share: float, count: int) -> str:
    """`share` is the stated measures' accuracy above chance, against the model's."""
    subject = "This measure gives" if count == 1 else "These measures give"
    amount = "all" if share >= 0.995 else f"{share:.0%}"
    sentence = f"{subject} {amount} of the model's separation of the conditions"
    return sentence + (", so most of what it sees has no name here." if share < LITTLE_EXPLAINED else ".")


def per(unit: str) -> str:
    """A unit as it reads outside a sentence: "per cell" for "a cell"."""
    return re.sub("^an? ", "per ", unit)

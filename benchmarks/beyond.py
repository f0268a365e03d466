"""How often a pattern is claimed beyond size and brightness: `python -m benchmarks.beyond REPEATS`."""

import sys
from pathlib import Path

from benchmarks.timing import print_table

# The tests run a smaller version of the same simulation.
sys.path.append(str(Path(__file__).parents[1] / "tests"))
from support.covariates import answer

DESIGNS = {
    "6 against 6 groups": {},
    "6 pairs": {"paired": True},
    "100 against 100 files": {"groups": 100, "cells": 1},
    "3 classes of 6 groups": {"classes": 3},
}
GAPS = (0, 1, 2, 4, 8)


def row(name, effect, repeats):
    def rates(gap):
        answers = [answer(seed, gap=gap, effect=effect, **DESIGNS[name]).answer for seed in range(repeats)]
        return " / ".join(f"{answers.count(each) / repeats:.0%}" for each in ("beyond", "inseparable"))

    return [name, "yes" if effect else "no", *map(rates, GAPS)]


if __name__ == "__main__":
    print("Each cell: the share of studies called 'beyond' / 'inseparable'.\n")
    rows = (row(name, effect, int(sys.argv[1])) for effect in (0, 0.5) for name in DESIGNS)
    print_table(["Design", "Pattern of its own", *(f"Sizes {gap} SD apart" for gap in GAPS)], rows)

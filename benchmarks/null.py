"""How often the statistics mislead when labels mean nothing: `python -m benchmarks.null KIND REPEATS`.

KIND is "vectors" (simulated vectors), "effect" (the same with a real difference) or "images" (the pipeline).
"""

import os
import sys
import tempfile
from pathlib import Path

import numpy as np

from benchmarks.timing import print_table

# The tests run smaller versions of the same simulations.
sys.path.append(str(Path(__file__).parents[1] / "tests"))
from support.null_images import FRAME_DESIGNS, null_assessments
from support.recipes import LIGHT
from support.simulated_studies import DESIGNS, NOISES, rates

EFFECTS = {"near-identical frames": 2.5, "varied cells": 0.8}


def on_vectors(repeats, *, with_effect):
    """Each cell has one value for each kind of noise."""

    def row(name):
        measured = [
            rates(DESIGNS[name], noise, repeats=repeats, effect=EFFECTS[kind] * with_effect, permutations=199)
            for kind, noise in NOISES.items()
        ]
        forms = {key: "{:.2f}" if key == "accuracy" else "{:.1%}" for key in measured[0]}
        return [
            name,
            *(" / ".join(form.format(each[key]) for each in measured) for key, form in forms.items()),
        ]

    header = ["Design", "Balanced accuracy", "`p_value` ≤ 0.05", "Measurement's p ≤ 0.05"]
    print_table([*header, "Interval covers", "Difference's interval covers"], map(row, DESIGNS))


def on_images(repeats):
    def row(name, assessments):
        chance = 1 / len(assessments[0].classes)
        measured = [
            (each.accuracy.value, each.scores.auc, each.test.p_value <= 0.05, low <= chance <= high)
            for each in assessments
            for _, low, high in [each.accuracy]
        ]
        accuracy, auc, found, covered = np.mean(measured, axis=0)
        return [name, f"{accuracy:.2f}", f"{auc:.2f}", f"{found:.1%}", f"{covered:.1%}"]

    with tempfile.TemporaryDirectory() as folder:
        os.environ["VOXLEX_CACHE"] = str(Path(folder, "cache"))
        studies = null_assessments(
            Path(folder), FRAME_DESIGNS.values(), recipe=LIGHT, repeats=repeats, pool=100
        )
        header = ["Design", "Balanced accuracy", "AUC", "`p_value` ≤ 0.05", "Interval covers"]
        print_table(header, map(row, FRAME_DESIGNS, studies))


if __name__ == "__main__":
    kind, repeats = sys.argv[1], int(sys.argv[2])
    if kind == "images":
        on_images(repeats)
    else:
        on_vectors(repeats, with_effect=kind == "effect")

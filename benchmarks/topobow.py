"""The comparison of Akan et al. on a set of real images, with all recipes on the same folds."""

import argparse
import sys
import time

import numpy as np
import pandas as pd

import voxlex
from benchmarks.timing import DATA, print_table

RECIPES = "betti-xgboost betti-attention hog-xgboost hog-attention topobow-xgboost topobow default"


def row(sheet, name, options):
    start, table = time.process_time(), pd.read_csv(sheet, dtype=str)
    for column in table.columns.intersection(["path", "mask"]):
        table[column] = [sheet.parent / path for path in table[column]]
    if options.shuffle:
        table["label"] = np.random.default_rng(0).permutation(table["label"])
    scores = voxlex.analyse(table, recipe=name, folds=options.folds, jobs=options.jobs).assessment.scores
    values = scores.precision, scores.balanced_accuracy, scores.f1, scores.accuracy, scores.auc
    cells = f"`{name}`", *(f"{value:.3f}" for value in values), f"{time.process_time() - start:.0f}"
    print(*cells, file=sys.stderr, flush=True)
    return cells


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("set", help="such as histology or blood-cells")
    parser.add_argument("--folds", type=int, default=20)
    parser.add_argument("--recipes", nargs="+", default=RECIPES.split())
    parser.add_argument("--shuffle", action="store_true", help="shuffle the labels")
    parser.add_argument("--jobs", type=int)
    options = parser.parse_args()
    sheet = DATA / "data" / options.set / "samples.csv"
    rows = [row(sheet, name, options) for name in options.recipes]
    print_table(["Recipe", "Precision", "Recall", "F1", "Accuracy", "AUC", "CPU seconds"], rows)


if __name__ == "__main__":
    main()

"""The deep baselines end to end on HeLa cells, cut down to what two cores can do in minutes."""

import argparse
import json
import time
from pathlib import Path

import pandas as pd

import voxlex
from benchmarks.timing import DATA, print_table
from tests.support.recipes import recipe_dict, recipe_of

CELLS_A_CLASS = 12
FOLDS = 3
# The settings of the descriptor and of the encoder that differ from the recipe's.
REDUCED = {
    "mae-2d": ({"largest": 64}, {"width": 32, "epochs": 50, "rate": 1e-3}),
    "mae": ({"largest": 64}, {"width": 16, "epochs": 25, "rate": 1e-3}),
    "c-fc": ({"planes": 2}, {}),
    "fv-cnn": ({"planes": 2}, {}),
}


def write_subset(path):
    folder = DATA / "data" / "hela3d"
    sheet = (
        pd.read_csv(folder / "samples.csv").groupby("label").head(CELLS_A_CLASS)[["path", "label", "mask"]]
    )
    sheet[["path", "mask"]] = sheet[["path", "mask"]].map(lambda name: folder / name)
    sheet.to_csv(path, index=False)


def row(name, sheet, output):
    start, settings = time.process_time(), recipe_dict(name)
    for part, changes in zip(("descriptor", "encoder"), REDUCED[name], strict=True):
        settings["blocks"][0][part] |= changes
    voxlex.run(sheet, output, recipe=recipe_of(settings), folds=FOLDS, embedding="pca")
    summary = json.loads((output / "summary.json").read_text("utf-8"))
    figures = (summary[key] for key in ("balanced_accuracy", "auc", "shortcut_balanced_accuracy"))
    return f"`{name}`", *(f"{figure:.3f}" for figure in figures), f"{time.process_time() - start:.0f}"


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("output", type=Path, help="a folder for the runs")
    parser.add_argument("--recipes", nargs="+", choices=REDUCED, default=list(REDUCED))
    options = parser.parse_args()
    options.output.mkdir(parents=True, exist_ok=True)
    write_subset(options.output / "samples.csv")
    print_table(
        ["Recipe", "Balanced accuracy", "AUC", "Size and brightness", "CPU seconds"],
        [row(name, options.output / "samples.csv", options.output / name) for name in options.recipes],
    )


if __name__ == "__main__":
    main()

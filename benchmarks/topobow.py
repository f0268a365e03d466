"""The comparison of Akan et al. on a set of real images, with all recipes on the same folds."""

import argparse
import sys
import time
from dataclasses import replace
from tempfile import TemporaryDirectory

import numpy as np

from benchmarks.timing import DATA, print_table
from voxlex.model.recipe import load_recipe
from voxlex.stats.scores import score
from voxlex.study.opening import open_study
from voxlex.workflows.describing import describe_for
from voxlex.workflows.design import make_design
from voxlex.workflows.runtime.job import open_job
from voxlex.workflows.validation import cross_validate

RECIPES = "betti-xgboost betti-attention hog-xgboost hog-attention topobow-xgboost topobow default"


def shuffled(study):
    labels = np.random.default_rng(0).permutation([sample.label for sample in study.samples]).tolist()
    samples = [replace(sample, label=label) for sample, label in zip(study.samples, labels, strict=True)]
    return replace(study, samples=tuple(samples))


def row(job, sheet, name, options):
    start, recipe = time.process_time(), load_recipe(name)
    recipe.check()
    study = open_study(sheet, recipe.input, labelled=True)
    described = describe_for(job, shuffled(study) if options.shuffle else study, recipe)
    design = make_design(described.study, folds=options.folds, seed=0)
    validation = cross_validate(job, described, recipe, design=design, final=False)
    scores = score(design.labels, validation.probabilities, design.folds)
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
    with TemporaryDirectory() as folder, open_job("run", sheet, f"{folder}/out", jobs=options.jobs) as job:
        print_table(
            ["Recipe", "Precision", "Recall", "F1", "Accuracy", "AUC", "CPU seconds"],
            [row(job, sheet, name, options) for name in options.recipes],
        )


if __name__ == "__main__":
    main()

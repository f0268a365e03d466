"""How much of the out-of-fold evidence for the class "nucleolus" lies inside the nucleus, on `hela3d`.

Also whether a model that never saw the eight `hela3d-fine` cells knows them at four times the magnification.
"""

import numpy as np
import pandas as pd

import voxlex
from benchmarks.timing import DATA, print_table
from voxlex.stats.folds import assign_folds


def read_set(name):
    folder = DATA / "data" / name
    sheet = pd.read_csv(folder / "samples.csv")
    files = sheet.drop(columns="label").map(lambda path: folder / path)
    cells = [(voxlex.read_image(row.path), voxlex.read_image(row.mask)) for row in files.itertuples()]
    return sheet, files, cells


def main():
    sheet, files, cells = read_set("hela3d")
    labels = sheet.label.to_numpy()

    def fit(chosen):
        return voxlex.Classifier().fit([cells[index] for index in np.flatnonzero(chosen)], labels[chosen])

    folds = assign_folds(pd.factorize(labels, sort=True)[0], np.arange(len(labels)), folds=5, seed=0)
    shares = []
    for fold in range(5):
        classifier = fit(folds != fold)
        for index in np.flatnonzero((folds == fold) & (labels == "nucleolus")):
            inside = cells[index][1].data[0, 0] > 0
            nucleus = voxlex.read_image(files.nucleus_mask[index]).data[0, 0][inside] > 0
            evidence = classifier.explain(cells[index], label="nucleolus")[inside].clip(0)
            strongest = evidence >= np.percentile(evidence, 95)
            in_nucleus = evidence[nucleus].sum() / evidence.sum()
            shares.append([nucleus.mean(), in_nucleus, nucleus[strongest].mean(), nucleus[evidence.argmax()]])
    measures = (
        "The cell's voxels",
        "The positive evidence",
        "The strongest 5% of voxels",
        "The strongest voxel",
    )
    rows = [
        (measure, f"{values.mean():.0%}", f"{values.min():.0%} to {values.max():.0%}")
        for measure, values in zip(measures, np.transpose(shares), strict=True)
    ]
    print_table(["Share inside the nucleus", "Mean", f"Range over {len(shares)} cells"], rows)

    fine_sheet, _, fine_cells = read_set("hela3d-fine")
    right = fit(~sheet.path.isin(fine_sheet.path).to_numpy()).predict(fine_cells) == fine_sheet.label
    print(f"\n`hela3d-fine`: {right.sum()} of {len(right)} right.")


if __name__ == "__main__":
    main()

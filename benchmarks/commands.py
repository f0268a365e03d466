"""The commands that have targets, with wall time and peak memory: `python -m benchmarks.commands`.

Kernels are compiled beforehand and the cache of bags is empty, unless a row says otherwise.
"""

import sys
import tempfile
from pathlib import Path

import pandas as pd

from benchmarks.processes import enlarged, measure, stage_seconds, voxlex
from benchmarks.timing import print_table

PCA = ("--embedding", "pca")
CP_MEASURE = """
import sys
from pathlib import Path
import numpy as np, pandas as pd, tifffile
from benchmarks.accuracy.peers import cp_measure
from voxlex.core.volume import Volume
sheet = Path(sys.argv[1])
for row in pd.read_csv(sheet).itertuples():
    image, mask = (np.array(tifffile.imread(sheet.parent / name), ndmin=3) for name in (row.path, row.mask))
    cp_measure(Volume(image[None].astype("float32"), mask != 0), rescale=False)
"""


def best_of(repeats, *command):
    return min((measure(*command) for _ in range(repeats)), key=lambda cost: cost.seconds)


def targets(folder):
    command, out = Path(sys.executable).with_name("voxlex"), folder / "out"
    yield "`import voxlex`", best_of(3, sys.executable, "-c", "import voxlex"), "0.3 s"
    yield "`voxlex --help`", best_of(3, command, "--help"), "0.3 s"
    kernels = {"NUMBA_CACHE_DIR": str(folder / "kernels")}
    yield "`demo`, compiling", voxlex("demo", "-o", folder / "demo", **kernels), "120 s"
    yield "`demo`", voxlex("demo", "-o", folder / "demo", **kernels), "20 s"
    sheet = enlarged("hela3d", 200, folder / "cells")
    yield "`run` on 200 cells, `--embedding pca`", voxlex("run", sheet, "-o", out, *PCA), "cp_measure"
    print(stage_seconds(out), file=sys.stderr)
    yield "cp_measure's features of those cells", measure(sys.executable, "-c", CP_MEASURE, sheet), "–"
    yield "The same `run` with UMAP", voxlex("run", sheet, "-o", out), "5 s more"
    pd.read_csv(sheet).head(1).to_csv(sheet.with_name("one.csv"), index=False)
    predict = ("predict", out, sheet.with_name("one.csv"), "-o", folder / "one")
    yield "`predict` on one cell", best_of(3, command, *predict), "2 s"


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        print_table(["Work", "Measured", "Target"], targets(Path(scratch)))

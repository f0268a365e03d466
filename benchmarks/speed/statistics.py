"""The statistics of a large study, and what UMAP adds to a new process."""

import subprocess
import sys

import numpy as np
from sklearn.model_selection import StratifiedGroupKFold

from benchmarks.timing import cpu_seconds, peak_bytes, print_table
from voxlex.stats.folds import assign_folds
from voxlex.stats.permutation import permutation_test

GROUPS, FEATURES = 10_000, 2_000
EMBEDDING = """
import time, numpy as np
from voxlex.explain.embedding import embed
vectors = np.random.default_rng(0).normal(size=(200, 4000)).astype(np.float32)
embed(vectors, method="pca")
start = time.process_time()
assert embed(vectors, method="umap").method == "umap"
print(time.process_time() - start)
"""


def umap_seconds():
    """In the second of two processes, since the first may have to compile."""
    return [float(subprocess.check_output([sys.executable, "-c", EMBEDDING])) for _ in range(2)][1]


def rows():
    groups = np.arange(GROUPS)
    labels, vectors = groups % 2, np.random.default_rng(0).standard_normal((GROUPS, FEATURES), np.float32)
    ours = cpu_seconds(lambda: assign_folds(labels, groups, folds=5, seed=0), 1)
    theirs = cpu_seconds(lambda: list(StratifiedGroupKFold(5).split(labels, labels, groups)), 1)
    yield (
        f"Folds, {GROUPS:,} groups",
        f"{ours:.2f} s",
        f"scikit-learn {theirs:.2f} s",
        f"{theirs / ours:.0f}×",
        "–",
        "–",
    )

    def test():
        return permutation_test(vectors, labels, groups)

    work = f"Permutation test, {GROUPS:,} groups × {FEATURES:,} features"
    yield work, f"{cpu_seconds(test, 1):.2f} s", "–", "–", "–", f"{peak_bytes(test) / 2**20:.0f} MB"
    yield "UMAP in 2D and 3D, 200 samples, new process", f"{umap_seconds():.1f} s", "–", "–", "5 s", "–"


if __name__ == "__main__":
    print_table(["Work", "voxlex", "Peer", "Ratio", "Target", "Peak memory"], rows())

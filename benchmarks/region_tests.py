"""Do the blob and texture tests find what was planted, and nothing once the labels are shuffled?

Run as `python -m benchmarks.region_tests [SHUFFLES]`. Each shuffle refits every fold and repaints every map.
"""

import sys
import tempfile
from dataclasses import replace
from pathlib import Path

import numpy as np

import voxlex
from benchmarks.timing import print_table
from tests.support.planted import write_planted
from voxlex.explain.haralick import FEATURES
from voxlex.explain.regions import Regions
from voxlex.model.validation import cross_validate


def tests_of(analysis, described):
    validation = cross_validate(described, analysis.recipe, analysis.settings)
    return Regions(validation, p_value=1).tests.set_index("measure")


def shuffled(described, random):
    """The same study with its labels dealt out anew among the groups."""
    labels = {sample.group: sample.label for sample in described.samples}
    dealt = dict(zip(labels, random.permutation(list(labels.values())).tolist(), strict=True))
    samples = tuple(replace(sample, label=dealt[sample.group]) for sample in described.samples)
    return replace(described, study=replace(described.study, samples=samples))


def main(shuffles=200):
    with tempfile.TemporaryDirectory() as scratch:
        rows = []
        for name, shape in {"3D": (36, 80, 80), "2D": (1, 128, 128)}.items():
            analysis = voxlex.analyse(write_planted(Path(scratch) / name, shape))
            tests = tests_of(analysis, analysis.described).loc[["blob count", "blob size", "homogeneity"]]
            rows += [
                (name, test.Index, f"{test.first_mean:.4g}", f"{test.second_mean:.4g}", f"{test.q_value:.2g}")
                for test in tests.itertuples()
            ]
        print_table(["Phantoms", "Measure", "Few, large, rough", "Many, small, smooth", "q"], rows)

        random = np.random.default_rng(0)
        null = [tests_of(analysis, shuffled(analysis.described, random))["p_value"] for _ in range(shuffles)]
    p_values, textures = np.array(null), null[0].index.isin(FEATURES)
    rows = []
    for name, chosen in {"Blobs": p_values[:, ~textures], "Textures": p_values[:, textures]}.items():
        # A measure goes untested when too few replicates have a blob, and must not dilute the rate.
        tested = np.isfinite(chosen).sum()
        rate = f"{(chosen < 0.05).sum() / tested:.1%}" if tested else "none tested"
        rows.append((name, shuffles, f"{tested} of {chosen.size}", rate, "7.5%"))
    print()
    print_table(["Tests", "Shuffles", "Possible", "p < 0.05", "Limit"], rows)


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))

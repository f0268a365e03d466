"""How true, specific and quick the named measures are: `python -m benchmarks.measures [PART ...]`.

The parts are phantoms, real, peer and channels. All but the first and last need real images, and
peer needs cp-measure.
"""

import sys
import warnings
from dataclasses import replace
from itertools import product
from pathlib import Path

import numpy as np
import pandas as pd

from benchmarks.timing import DATA, cpu_seconds, peak_bytes, print_table
from voxlex.io.pixels import read_volume
from voxlex.io.regions import open_region
from voxlex.measures import columns, measure_all
from voxlex.settings import Settings
from voxlex.study.opening import open_study
from voxlex.study.planning import make_plan, spacing_of

# The tests run smaller versions of the same trials.
sys.path.append(str(Path(__file__).parents[1] / "tests"))
from support import known_values as known

SHOWN = {
    "hela3d": ("spot count", "spot size", "share in spots", "fibre length", "share in fibres"),
    "blood-cells": ("area", "nuclear lobes", "nuclear solidity", "grain size (blue nuclear stain)"),
    "translocation": ("cell count", "object size", "Pearson's correlation (FKHR-GFP, DNA)"),
    "cycloheximide": ("object size", "mean brightness (actin)", "fibre length (actin)", "spot count (DNA)"),
}


def load(name, most=None):
    """The plan, and the labels and volumes of at most so many samples, spread over the set."""
    study, plan = make_plan(open_study(DATA / "data" / name / "samples.csv", Settings(), labelled=True))
    samples = study.samples[:: -(-len(study.samples) // most) if most else 1]
    volumes = [read_volume(open_region(sample), spacing_of(sample, plan)) for sample in samples]
    return plan, [sample.label for sample in samples], volumes


def measured(volumes, plan):
    # A copy, since what is found in a volume is kept for as long as it lives.
    return np.array([measure_all(replace(volume), plan) for volume in volumes])


def phantoms():
    """The worst error of the mean of five phantoms, over two voxel sizes and three noise levels."""
    rows = []
    for phantom in known.PHANTOMS:
        found = {}
        for dimensions, pixel, noise in product((2, 3), known.PIXELS, known.NOISES):
            errors = known.errors(phantom, range(5), dimensions=dimensions, pixel=pixel, noise=noise)
            for name, error in errors.items():
                found.setdefault(name, {2: [], 3: []})[dimensions].append(error)
        for name, by_dimensions in found.items():
            worst = [
                max(errors, key=lambda pair: abs(pair[0]), default=None) for errors in by_dimensions.values()
            ]
            cells = ["" if not w else f"{w[0]:+.0%}" if w[1] else f"{w[0]:.1f} for 0" for w in worst]
            rows.append([phantom.__name__.replace("_", " "), name, *cells])
    print_table(["Phantom", "Measure", "2D", "3D"], rows)


def real():
    for name, shown in SHOWN.items():
        plan, labels, volumes = load(name)
        table = pd.DataFrame(measured(volumes, plan), columns=[column.name for column in columns(plan)])
        medians = table[list(shown)].groupby(labels).median()
        print_table(
            [name, *shown], ([label, *(f"{v:.4g}" for v in row)] for label, row in medians.iterrows())
        )
        print()


def peer():
    rows = [_beside_peer(name) for name in ("embryo-nuclei", "hela3d", "cycloheximide", "blood-cells")]
    print_table(["Set", "voxlex, ms a cell", "cp_measure", "Ratio", "Largest disagreement"], rows)


def _beside_peer(name):
    from cp_measure.featurizer import featurize, make_featurizer_config

    plan, _, volumes = load(name, 12)
    channels, top = [f"c{index}" for index in range(len(plan.channels))], 255 if plan.rgb else 65535
    config = make_featurizer_config(channels, correlation_costes_params={"scale_max": top})

    def theirs():
        with warnings.catch_warnings(action="ignore"):
            return [
                featurize(
                    volume.data[None] / top, volume.inside[None, None].astype(np.int32), config, is_3d=True
                )
                for volume in volumes
            ]

    ours, other = (
        1000 * cpu_seconds(work, 2) / len(volumes) for work in (lambda: measured(volumes, plan), theirs)
    )
    table = pd.DataFrame(measured(volumes, plan), columns=[column.name for column in columns(plan)])
    found = theirs()
    peer = pd.DataFrame([values[0] for values, *_ in found], columns=found[0][1])
    pairs = []
    if plan.masked:
        voxels = np.array([np.prod(volume.spacing[plan.axes]) for volume in volumes])
        size = "volume" if plan.volumetric else "area"
        pairs.append((table[size], peer[size.title()] * voxels))
    if "raw brightness" in table:
        pairs.append((table["raw brightness"], peer["Intensity_MeanIntensity__c0"] * top))
    if plan.masked and not plan.volumetric:
        pairs += [
            (table["solidity"], peer["Solidity"]),
            (table["elongation"], peer["MajorAxisLength"] / peer["MinorAxisLength"]),
        ]
    worst = f"{max((mine / other - 1).abs().max() for mine, other in pairs):.2%}" if pairs else ""
    return [name, f"{ours:.1f}", f"{other:.1f}", f"{other / ours:.1f}", worst]


def channels():
    volume, plan = known.puncta(known.Canvas(3))[0]
    rows = []
    for count in (1, 2, 4, 8, 16):
        many = replace(volume, data=np.repeat(volume.data, count, axis=0))
        named = replace(plan, channels=tuple(map(str, range(1, count + 1))))

        def work(many=many, named=named):
            measured([many], named)

        rows.append([count, f"{1000 * cpu_seconds(work):.1f}", f"{peak_bytes(work) / 2**20:.1f}"])
    print_table(["Channels", "ms", "Peak MB"], rows)


if __name__ == "__main__":
    for part in (phantoms, real, peer, channels):
        if part.__name__ in (sys.argv[1:] or [part.__name__]):
            part()
            print()

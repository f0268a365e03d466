"""Haralick features of 11³ patches of real cells and of noise, against mahotas."""

import mahotas
import numpy as np
import pandas as pd
import tifffile

from benchmarks.timing import DATA, cpu_seconds, peak_bytes, print_table
from voxlex.explain.haralick import haralick, quantise

PATCHES = 200
REACH = 5


def compare(name, image, mask):
    levels = quantise(image.astype(np.float32), mask)
    inner = np.argwhere(mask[REACH:-REACH, REACH:-REACH, REACH:-REACH]) + REACH
    centres = np.random.default_rng(0).choice(inner, PATCHES)
    patches = [levels[tuple(map(slice, centre - REACH, centre + REACH + 1))].copy() for centre in centres]

    def ours():
        return haralick(levels, centres, (REACH,) * 3)

    def theirs():
        return [mahotas.features.haralick(patch, ignore_zeros=True, return_mean=True) for patch in patches]

    own, peer = cpu_seconds(ours) / PATCHES, cpu_seconds(theirs) / PATCHES
    # In mahotas, difference variance depends on the patch's largest level.
    error = np.abs(np.delete(ours() - theirs(), 9, axis=1)).max()
    memory = f"{peak_bytes(ours) / 1e6:.2f} MB"
    return (
        name,
        f"{own * 1e6:.0f} µs",
        f"{peer * 1e6:.0f} µs",
        f"{peer / own:.0f}×",
        "20×",
        f"{error:.0e}",
        memory,
    )


def main():
    folder = DATA / "data" / "hela3d"
    cell = pd.read_csv(folder / "samples.csv").iloc[0]
    image, mask = (tifffile.imread(folder / cell[column]) for column in ("path", "mask"))
    noise = np.random.default_rng(0).random((40, 40, 40))
    print_table(
        ["Work", "voxlex", "mahotas", "Ratio", "Target", "Largest difference", "Peak memory"],
        [
            compare("Haralick, an 11³ patch of a `hela3d` cell", image, mask > 0),
            compare("Haralick, an 11³ patch of noise", noise, noise >= 0),
        ],
    )


if __name__ == "__main__":
    main()

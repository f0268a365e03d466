"""Opening a study and writing its profiles. Run as `python -m benchmarks.speed.study`."""

import tempfile
from pathlib import Path

import numpy as np
import pandas as pd
import tifffile

import voxlex
from benchmarks.timing import DATA, cpu_seconds, print_table
from voxlex.io.tables import write_table
from voxlex.settings import Settings
from voxlex.study.opening import open_study


def row(work, ours, peer_name, peer):
    mine, theirs = cpu_seconds(ours, repeats=1), cpu_seconds(peer, repeats=1)
    return [work, f"{mine:.2f} s", f"{peer_name} {theirs:.2f} s", f"{theirs / mine:.1f}×", "–"]


def rows():
    sheet = DATA / "data/embryo-nuclei/samples.csv"
    listed = pd.read_csv(sheet)

    def read_all():
        for name in [*listed["path"], *listed["mask"]]:
            tifffile.imread(sheet.parent / name)

    files = f"{len(listed)} nuclei with masks"
    yield row(f"Inspect {files}", lambda: voxlex.inspect(sheet), "tifffile.imread", read_all)
    yield row(
        f"Open {files}", lambda: open_study(sheet, Settings(), labelled=True), "tifffile.imread", read_all
    )
    frame = pd.DataFrame(np.random.default_rng(0).normal(size=(1000, 4000)).astype(np.float32))
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder) / "profiles.csv"
        yield row(
            "Write 1,000 × 4,000 profiles",
            lambda: write_table(frame, path),
            "pandas",
            lambda: frame.to_csv(path),
        )


if __name__ == "__main__":
    print_table(["Work", "voxlex", "Peer", "Ratio", "Target"], rows())

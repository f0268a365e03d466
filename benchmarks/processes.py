"""Running voxlex as a user does, in a process of its own, with its wall time and peak memory."""

import json
import os
import subprocess
import sys
import tempfile
import time
from dataclasses import dataclass
from pathlib import Path

import pandas as pd

from benchmarks.timing import DATA
from voxlex import read_image
from voxlex.io.maps import write_image

VOXLEX = Path(sys.executable).with_name("voxlex")
# A child starts with its parent's peak memory, so a small process in between does the measuring.
_MEASURE = """
import resource, subprocess, sys, time
start = time.perf_counter()
subprocess.run(sys.argv[2:], check=True, stdout=subprocess.DEVNULL, timeout=float(sys.argv[1]))
print(time.perf_counter() - start, resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss)
"""


@dataclass
class Cost:
    seconds: float
    gigabytes: float

    def __str__(self):
        return f"{self.seconds:.{1 + (self.seconds < 3)}f} s, {self.gigabytes:.2f} GB"


def measure(*command, cache=None, limit=86_400, **environment):
    """Run a command, with an empty cache of bags unless one is named."""
    with tempfile.TemporaryDirectory() as empty:
        environment = os.environ | {"VOXLEX_CACHE": str(cache or empty)} | environment
        arguments = [sys.executable, "-c", _MEASURE, str(limit), *map(str, command)]
        done = subprocess.run(arguments, env=environment, capture_output=True, text=True)
    if "TimeoutExpired" in done.stderr:
        raise TimeoutError
    if done.returncode:
        raise RuntimeError(done.stderr)
    seconds, peak = map(float, done.stdout.split())
    return Cost(seconds, peak / 2 ** (30 if sys.platform == "darwin" else 20))


def voxlex(*arguments, **options):
    return measure(VOXLEX, *arguments, **options)


def kill_after(seconds, *arguments, cache):
    """Whether the command was still running when its time was up."""
    environment = os.environ | {"VOXLEX_CACHE": str(cache)}
    quiet = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}
    with subprocess.Popen([VOXLEX, *map(str, arguments)], env=environment, **quiet) as process:
        time.sleep(seconds)
        process.kill()
    return process.returncode != 0


def stage_seconds(output):
    return json.loads((output / "summary.json").read_bytes())["seconds"]


def enlarged(name, count, folder):
    """A study of `count` different files: a real set, then flipped and brightened copies of it."""
    source, rows = DATA / "data" / name, []
    sheet = pd.read_csv(source / "samples.csv", dtype=str).sample(frac=1, random_state=0)
    for place, row in enumerate(sheet.head(count).to_dict("records")):
        images = {column: read_image(source / row[column]) for column in ("path", "mask") if column in row}
        for copy in range(len(range(place, count, len(sheet)))):
            flips = tuple(axis for axis in (2, 3, 4) if copy >> (4 - axis) & 1)
            files = {column: f"{place}/{copy}_{column}.ome.tif" for column in images}
            for column, image in images.items():
                data = image.data[tuple(slice(None, None, -1 if axis in flips else 1) for axis in range(5))]
                data = data + copy // 8 * (column == "path")
                write_image(folder / files[column], data, axes="TCZYX", spacing=image.spacing)
            rows.append({**files, "label": row["label"], "group": row.get("group", place)})
    pd.DataFrame(rows).to_csv(folder / "samples.csv", index=False)
    return folder / "samples.csv"

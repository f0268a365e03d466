"""Every command and recipe, from the shell and from Python: `python -m benchmarks.everything [NAME …]`.

The shell's time is the whole process. Python's is one call in a process that has already made it on the tiny
input. The cache of bags is always empty.
"""

import signal
import subprocess
import sys
import tempfile
from functools import partial
from pathlib import Path

import numpy as np

from benchmarks import unseen
from benchmarks.commands import CP_MEASURE
from benchmarks.processes import Cost, measure, voxlex
from benchmarks.timing import print_table
from voxlex.model.recipe import recipe_names

SAMPLES, FIELDS = (8, 40, 400), (1, 4, 40)
LIMIT_SECONDS = 45
# After a size that takes longer than this, from the shell or from Python, the next is not tried.
SLOW_PROCESS, SLOW_CALL = 15, 4
COMMANDS = {
    "inspect": {},
    "run": {"embedding": "pca"},
    "predict": {},
    "profile": {"embedding": "pca"},
    "compare": {"recipes": ["default", "srp"]},
    "chromatin": {},
    "screen": {"control": "plain", "embedding": "pca"},
    "segment": {},
}
BASELINES = {
    "tifffile reads the files": """
import sys, pathlib, tifffile
for path in pathlib.Path(sys.argv[1]).parent.glob("*.tif"):
    tifffile.imread(path)
""",
    "cp_measure's features": CP_MEASURE,
    "Otsu and watershed": """
import sys, pathlib, tifffile
from scipy import ndimage
from skimage import feature, filters, segmentation
for path in pathlib.Path(sys.argv[1]).glob("*.tif"):
    smooth = filters.gaussian(tifffile.imread(path))
    inside = smooth > filters.threshold_otsu(smooth)
    depth = ndimage.distance_transform_edt(inside)
    peaks = 0 * depth
    peaks[*feature.peak_local_max(depth, min_distance=4, exclude_border=False).T] = 1
    segmentation.watershed(-depth, ndimage.label(peaks)[0], mask=inside)
""",
}
# Prints the time and peak memory of the call for each input but the first, which warms it up.
PYTHON = """
import os, resource, signal, sys, tempfile, time, pandas as pd, pathlib, voxlex
call, limit, slow, *inputs = sys.argv[1:]
def images(sheet):
    table, folder = pd.read_csv(sheet), pathlib.Path(sheet).parent
    pairs = zip(table["path"], table["mask"])
    return [tuple(voxlex.read_image(folder / name) for name in pair) for pair in pairs], table["label"]
for place, given in enumerate(inputs):
    with tempfile.TemporaryDirectory() as out:
        os.environ["VOXLEX_CACHE"] = out + "/cache"
        data = images(given) if "*data" in call else None
        signal.alarm(int(limit))
        start = time.perf_counter()
        eval(call)
        seconds = time.perf_counter() - start
        signal.alarm(0)
        if place:
            print(seconds, resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 2**20, flush=True)
            if seconds > float(slow):
                break
"""


def padded(costs, *, timed_out):
    return [*map(str, costs), *[f"over {LIMIT_SECONDS} s"] * timed_out, "–", "–"][: len(SAMPLES)]


def in_processes(start, inputs):
    costs = []
    for given in inputs:
        try:
            costs.append(start(given, limit=LIMIT_SECONDS))
        except TimeoutError:
            return padded(costs, timed_out=True)
        if costs[-1].seconds > SLOW_PROCESS:
            break
    return padded(costs, timed_out=False)


def in_python(call, inputs):
    # By way of a shell, since a child starts with its parent's peak memory.
    command = [
        "sh",
        "-c",
        '"$@"; echo $?',
        "sh",
        sys.executable,
        "-c",
        PYTHON,
        call,
        LIMIT_SECONDS,
        SLOW_CALL,
    ]
    done = subprocess.run([*map(str, [*command, inputs[0], *inputs])], capture_output=True, text=True)
    *lines, status = done.stdout.splitlines()
    if int(status) not in (0, 128 + signal.SIGALRM):
        raise RuntimeError(done.stderr)
    return padded([Cost(*map(float, line.split())) for line in lines], timed_out=int(status) > 0)


def in_shell(name, options, inputs, folder, model=()):
    flags = [word for key, value in options.items() for word in (f"--{key}", *np.atleast_1d(value))]
    flags += ["-o", folder / name] * (name != "inspect")
    return in_processes(lambda given, limit: voxlex(name, *model, given, *flags, limit=limit), inputs)


def cells(name, interface, folder):
    """The three sizes of one dimension, whose studies lie in `folder`."""
    on_fields = name in ("segment", "Otsu and watershed")
    inputs = [folder / f"fields{count}" for count in FIELDS]
    inputs = inputs if on_fields else [folder / f"{count}/samples.csv" for count in SAMPLES]
    if name in BASELINES:
        measure(sys.executable, "-c", BASELINES[name], inputs[0])  # It may have kernels to compile.
        return in_processes(partial(measure, sys.executable, "-c", BASELINES[name]), inputs)
    if name not in COMMANDS and interface == "shell":
        return in_shell("run", {"recipe": name, "folds": 4, "embedding": "pca"}, inputs, folder)
    if name not in COMMANDS:
        return in_python(f"voxlex.Classifier({name!r}).fit(*data)", inputs)
    model = [str(folder / "model")] * (name == "predict")
    if interface == "shell":
        return in_shell(name, COMMANDS[name], inputs, folder, model)
    output = "out + '/out', " * (name != "inspect")
    return in_python(f"voxlex.{name}(*{model}, given, {output}**{COMMANDS[name]})", inputs)


def rows(folder, wanted):
    for dimension in unseen.SOURCES:
        for samples, fields in zip(SAMPLES, FIELDS, strict=True):
            unseen.crops(dimension, samples, folder / dimension / str(samples))
            unseen.fields(dimension, fields, folder / dimension / f"fields{fields}")
        sheet = folder / dimension / f"{SAMPLES[0]}/samples.csv"
        voxlex("run", sheet, "-o", folder / dimension / "model", "--embedding", "pca")
    interfaces = [name for name in ("Python", "shell") if name in wanted] or ["Python", "shell"]
    for name in [name for name in wanted if name not in interfaces] or [
        *BASELINES,
        *COMMANDS,
        *recipe_names(),
    ]:
        for interface in ["script"] if name in BASELINES else interfaces:
            measured = (cell for each in unseen.SOURCES for cell in cells(name, interface, folder / each))
            yield name if name in BASELINES else f"`{name}`", interface, *measured


if __name__ == "__main__":
    sizes = [
        f"{dimension}, {size}" for dimension in unseen.SOURCES for size in ("tiny", "usual", "ten times")
    ]
    with tempfile.TemporaryDirectory() as scratch:
        print_table(["Work", "From", *sizes], rows(Path(scratch), sys.argv[1:]))

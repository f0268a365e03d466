"""The default descriptors against the blur yardstick and cp_measure; a field; learning and pooling."""

from dataclasses import replace

import numpy as np

from benchmarks.accuracy.peers import cp_measure
from benchmarks.timing import blur_seconds, cpu_seconds, peak_bytes, print_table
from benchmarks.volumes import read_volumes
from voxlex.core.plan import Plan
from voxlex.core.volume import Volume
from voxlex.descriptors.jets import Jets
from voxlex.model.recipe import read_recipe


def describe(volume, plan):
    return Jets().describe(replace(volume), plan)  # A copy, so that no census is kept between calls.


def milliseconds(work, items):
    return 1e3 * cpu_seconds(lambda: [work(item) for item in items]) / len(items)


def object_rows(name, every, target):
    volumes, _, plan = read_volumes(name)
    volumes = volumes[::every]
    ours = milliseconds(lambda volume: describe(volume, plan), volumes)
    theirs = milliseconds(lambda volume: cp_measure(volume, rescale=False), volumes)
    memory = max(peak_bytes(lambda v=volume: describe(v, plan)) for volume in volumes)
    work = f"Descriptors, one sample of `{name}`", f"{ours:.1f} ms"
    yield *work, f"cp_measure {theirs:.1f} ms", f"{theirs / ours:.1f}×", target, f"{memory / 2**20:.0f} MB"
    if name == "hela3d":
        blur = 1e3 * np.mean([blur_seconds(volume.data[0]) for volume in volumes])
        yield *work, f"one blur {blur:.1f} ms", f"{ours / blur:.1f} blurs", "2 blurs", ""
        yield from encoder_rows([describe(volume, plan).descriptors for volume in volumes], plan)


def encoder_rows(bags, plan):
    encoder = read_recipe("default")[0].blocks[0].encoder
    rows = np.random.default_rng(0).permutation(np.concatenate(bags))[: encoder.training_rows]
    learning = milliseconds(lambda seed: encoder.learn(rows, plan, seed), [0])
    codebook = encoder.learn(rows, plan, 0)
    pooling = milliseconds(lambda bag: encoder.pool(codebook, bag), bags)
    yield "Learning the vocabularies", f"{learning:.0f} ms", "", "", "", ""
    yield "Pooling a `hela3d` cell", f"{pooling:.1f} ms", "", "", "", ""


def field_row():
    field = Volume(np.random.default_rng(0).random((1, 80, 512, 512), np.float32))
    plan = Plan(object_size=362)
    seconds, memory = cpu_seconds(lambda: describe(field, plan), 2), peak_bytes(lambda: describe(field, plan))
    per_voxel = f"{1e9 * seconds / field.data.size:.0f} ns a voxel"
    return "Descriptors, an 80 × 512 × 512 field", per_voxel, "", "", "", f"{memory / 2**20:.0f} MB"


def main():
    rows = [*object_rows("hela3d", 7, "6×"), *object_rows("embryo-nuclei", 7, "2×"), field_row()]
    print_table(["Work", "voxlex", "Peer", "Ratio", "Target", "Peak memory"], rows)


if __name__ == "__main__":
    main()

"""Is the verdict fooled by the microscope, or deaf to true differences? `python -m benchmarks.technical`

Each study is 6 against 6 groups of real samples: one class with one half changed, or two classes.
"""

import argparse
import zlib
from concurrent.futures import ProcessPoolExecutor
from functools import cache, partial
from typing import NamedTuple

import numpy as np
import pandas as pd
from threadpoolctl import threadpool_limits

import voxlex
from benchmarks import changes
from benchmarks.timing import DATA, print_table

GROUPS, SAMPLES = 6, 4


class Set(NamedTuple):
    """A labelled set: the class that is changed, the pairs that truly differ, and the side of its tiles."""

    changed: str
    pairs: tuple[tuple[str, str], ...]
    tile: int | None = None
    sheet: str = "samples.csv"


SETS = {
    "hela3d": Set(
        "mitochondria",
        (
            ("endosome", "lysosome"),
            ("lysosome", "mitochondria"),
            ("endosome", "mitochondria"),
            ("nucleolus", "lysosome"),
            ("nucleolus", "mitochondria"),
        ),
    ),
    "embryo-nuclei": Set(
        "7-17_nuclei",
        (("2-4_nuclei", "7-17_nuclei"), ("7-17_nuclei", "26+_nuclei"), ("2-4_nuclei", "26+_nuclei")),
    ),
    "embryo-fields": Set("t501", (("t301", "t501"),), 56, "two-stages.csv"),
    "blood-cells": Set(
        "neutrophil",
        (
            ("neutrophil", "eosinophil"),
            ("lymphocyte", "monocyte"),
            ("neutrophil", "monocyte"),
            ("lymphocyte", "neutrophil"),
            ("eosinophil", "monocyte"),
        ),
    ),
    "histology": Set("D", tuple(zip("ACEGI", "BDFHJ", strict=True)), 84),
    "cycloheximide": Set("DMSO", (("DMSO", "cycloheximide"),) * 3),
    "translocation": Set("negative", (("negative", "positive"), ("negative", "wortmannin")), 160),
    "cell-cycle": Set(
        "G2",
        (
            ("G1", "G2"),
            ("G1", "S_phase"),
            ("G2", "Prophase"),
            ("Prophase", "Metaphase"),
            ("Metaphase", "Telophase"),
        ),
    ),
    "nuclei-2d": Set("fluorescence", (), 128),
}
BESIDES = (changes.gaussian_blur, changes.read_noise, changes.jpeg)
DRAWN = {"drawn-2d": (1, 72, 72), "drawn-3d": (16, 44, 44)}


def judge(images, masks, labels, groups, *, axes, spacing):
    """The verdict and its cause, for arrays with these axes."""
    masks = None if masks[0] is None else masks
    analysis = voxlex.analyse(
        images, labels=labels, groups=groups, masks=masks, axes=axes, spacing=spacing, folds=2, jobs=1
    )
    technical = analysis.technical
    if technical and technical.brightness_only:
        return "different in brightness only", technical.cause
    return analysis.verdict, technical and technical.cause


@cache
def read_class(name, label):
    """Its samples as (CZYX image, mask), and whether they are colour pictures, and their voxel size."""
    folder, tile, samples = DATA / "data" / name, SETS[name].tile, []
    sheet = pd.read_csv(folder / SETS[name].sheet).rename(columns={"kind": "label"})
    for row in sheet[sheet.label == label].to_dict("records"):
        image = voxlex.read_image(folder / row["path"])
        data = np.asarray(image.data[0], np.float32)
        if "mask" in row:
            samples.append((data, np.asarray(voxlex.read_image(folder / row["mask"]).data[0, 0]) > 0))
        elif tile:
            data = data[:, max(0, data.shape[1] // 2 - 8) :][:, :16]
            tops, lefts = (range(0, size - tile + 1, tile)[:4] for size in data.shape[2:])
            samples += [(data[..., y : y + tile, x : x + tile], None) for y in tops for x in lefts]
        else:
            samples.append((data, None))
    return samples, image.rgb, image.spacing


def drawn(name, rng, **truth):
    return [changes.nucleus(rng, DRAWN[name], **truth) for _ in range(GROUPS * SAMPLES)]


def make_study(name, kind, seed):
    """The arguments of `judge`. A kind is a change, a pair of classes, or a drawn nucleus's setting."""
    rng = np.random.default_rng([seed, zlib.crc32(f"{name} {title(kind)}".encode())])
    strength, rgb, spacing = rng.random(), False, None
    if name in DRAWN:
        truth = {kind[0]: changes.between(*kind[1:3], strength)} if isinstance(kind, Drawn) else {}
        halves = [drawn(name, rng), drawn(name, rng, **truth)]
    elif callable(kind):
        samples, rgb, spacing = read_class(name, SETS[name].changed)
        order = rng.permutation(len(samples))[: 2 * GROUPS * min(SAMPLES, len(samples) // (2 * GROUPS))]
        halves = [[samples[index] for index in half] for half in np.split(order, 2)]
    else:
        classes = [read_class(name, label) for label in kind[:2]]
        _, rgb, spacing = classes[0]
        halves = [
            [own[index] for index in rng.permutation(len(own))[: GROUPS * SAMPLES]] for own, *_ in classes
        ]
    if change := kind if callable(kind) else getattr(kind, "then", None):
        # Stored in the camera's own grey levels, or their spacing would give the change away.
        step = np.gcd.reduce([np.gcd.reduce(image.astype(int), axis=None) for image, _ in halves[1]])
        changed = (change(image, mask, strength, rng) for image, mask in halves[1])
        halves[1] = [
            (step * np.round(image / step).clip(0, 255 if rgb else None), mask) for image, mask in changed
        ]
    images, masks = zip(*halves[0], *halves[1], strict=True)
    labels = np.repeat([0, 1], [len(half) for half in halves])
    groups = GROUPS * labels + np.arange(len(labels)) % GROUPS
    return (images, masks, labels, groups), {
        "axes": "SZYX" if rgb else "CZYX",
        "spacing": spacing and spacing[2] and tuple(size or spacing[2] for size in spacing),
    }


class Drawn(NamedTuple):
    """One setting of the drawn nuclei, the range that it is moved to, and the right causes if technical."""

    setting: str
    low: float
    high: float
    title: str
    causes: set[str] | None = None


class Pair(NamedTuple):
    first: str
    second: str
    title: str
    then: object = None


def title(kind):
    return kind.__name__.replace("_", " ") if callable(kind) else kind.title


def causes_of(kind):
    return changes.TECHNICAL.get(kind) if callable(kind) else getattr(kind, "causes", None)


def kinds_of(name):
    masked = name in DRAWN or read_class(name, SETS[name].changed)[0][0][1] is not None
    kinds = [kind for kind in changes.TECHNICAL if masked or kind not in changes.NEED_MASKS]
    if name in DRAWN:
        return [
            *kinds,
            Drawn("psf", 1.15, 1.8, "wider point-spread function", {"blur"}),
            Drawn("photons", 100, 100, "half the photons", {"exposure"}),
            Drawn("grain", 1.3, 1.8, "coarser chromatin"),
            Drawn("grain", 1.8, 3, "much coarser chromatin"),
            Drawn("contrast", 0.22, 0.16, "fainter chromatin"),
            Drawn("contrast", 0.16, 0.05, "much fainter chromatin"),
            changes.smoother_chromatin,
        ]
    pairs = [Pair(*pair, f"{' against '.join(pair)} ({n})") for n, pair in enumerate(SETS[name].pairs, 1)]
    added = [*BESIDES, *[changes.zeros_outside, changes.narrower_margin] * masked]
    pairs += [
        Pair(*first[:2], f"{first.title}, {title(then)}", then) for first in pairs[:1] for then in added
    ]
    return kinds + pairs + [changes.smoother_chromatin] * (name in ("embryo-nuclei", "cycloheximide"))


def run_study(task, seed):
    name, place = task
    kind = kinds_of(name)[place]
    arrays, options = make_study(name, kind, seed)
    with threadpool_limits(1):
        verdict, cause = judge(*arrays, **options)
    causes = causes_of(kind)
    truth = "technical" if causes else "both" if getattr(kind, "then", None) in BESIDES else "true"
    if verdict == "different in brightness only" and truth == "technical" and "exposure" not in causes:
        verdict = "different"
    return name, title(kind), truth, verdict, cause, cause in (causes or ())


def scores(studies):
    """Of true differences, only those that the test finds reach the check."""

    def share(hits):
        return f"{hits.sum()} of {len(hits)} ({hits.mean():.0%})" if len(hits) else "–"

    technical = studies[studies.truth == "technical"]
    found = studies[studies.verdict != "no evidence of a difference"]
    return [
        share(technical.verdict != "different"),
        share(found.named[found.truth == "technical"]),
        share(found.verdict[found.truth == "true"] == "different"),
        share(found.verdict[found.truth == "both"] == "different"),
    ]


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--sets", nargs="+", choices=[*SETS, *DRAWN], default=[*SETS, *DRAWN])
    parser.add_argument("--seed", type=int, default=5, help="draws the samples and the strengths")
    parser.add_argument("--jobs", type=int, default=2)
    options = parser.parse_args()
    tasks = [(name, place) for name in options.sets for place in range(len(kinds_of(name)))]
    with ProcessPoolExecutor(options.jobs) as pool:
        rows = list(pool.map(partial(run_study, seed=options.seed), tasks))
    studies = pd.DataFrame(rows, columns=["set", "kind", "truth", "verdict", "cause", "named"])
    header = ["Technical, not `different`", "Cause named", "True, still `different`", "Both, `different`"]
    by_set = [[f"`{name}`", *scores(own)] for name, own in studies.groupby("set", sort=False)]
    print_table(["Set", *header], [*by_set, ["All", *scores(studies)]])
    unfound = studies[studies.verdict == "no evidence of a difference"]
    print(f"\nNot found by the test, so never checked: {unfound.truth.value_counts().to_dict()}\n\nMisses:\n")
    found = studies.drop(unfound.index)
    wrong = (found.verdict == "different") == (found.truth == "technical")
    missed = found[wrong | ((found.truth == "technical") & ~found.named)]
    print_table(["Set", "Study", "Truth", "Verdict", "Cause"], missed.to_numpy()[:, :5])


if __name__ == "__main__":
    main()

"""Synthetic nuclei with a known difference, analysed end to end."""

import os
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from voxlex.assays.classification import Classification
from voxlex.core.sample import Study
from voxlex.imaging.blur import gaussian
from voxlex.io.maps import write_image, write_labels
from voxlex.io.tables import write_table
from voxlex.model.recipe import RecipeLike
from voxlex.output.folder import open_output
from voxlex.output.result import Result
from voxlex.output.saving import Writer
from voxlex.settings import with_options

SHAPE = (24, 64, 64)
SPACING = (0.4, 0.2, 0.2)
DISHES, NUCLEI_PER_DISH = 5, 4
SYNTHETIC = "These nuclei are synthetic: one class was drawn with bright puncta, the other smooth."


@with_options
def demo(
    output: str | os.PathLike[str] = "demo-output", *, recipe: RecipeLike = "default", **options: Any
) -> Result:
    """Draw 40 synthetic nuclei, punctate and smooth, into `output`/synthetic, and analyse them."""
    options["embedding"] = options.get("embedding") or "pca"  # UMAP first compiles for a minute.
    options["control"] = options.get("control") or "smooth"
    with open_output(Path(output), "demo") as staging:
        Writer(
            _Demo(_write_study(staging / "synthetic"), options, recipe), staging, Path(output).resolve()
        ).write()
    return Result(output)


class _Demo(Classification):
    command = "demo"

    def _open(self, input: Any) -> Study:
        study = super()._open(input)
        return replace(study, notes=(SYNTHETIC, *study.notes))


def synthetic_nucleus(random: np.random.Generator, *, punctate: bool) -> tuple[np.ndarray, np.ndarray]:
    """A noisy ZYX image and its mask. A punctate nucleus has three puncta, at least 2 µm apart."""
    places = np.moveaxis(np.indices(SHAPE), 0, -1) - (np.array(SHAPE) - 1) / 2
    depth = np.linalg.norm(places / (random.uniform(0.36, 0.46, 3) * SHAPE), axis=-1)

    def blurred(values: np.ndarray, micrometres: float) -> np.ndarray:
        return gaussian(values.astype(np.float32), tuple(micrometres / size for size in SPACING))

    glow, free = 1 + random.uniform(1.5, 3) * blurred(random.normal(size=SHAPE), 0.6), depth < 0.7
    for _ in range(3 if punctate else 0):
        distance = np.linalg.norm((places - random.choice(places[free])) * SPACING, axis=-1)
        glow += 1.8 * np.exp(-0.5 * (distance / 0.3) ** 2)
        free &= distance > 2
    glow = blurred((depth < 1) * glow, 0.12)
    return random.poisson(10 + random.uniform(150, 250) * glow.clip(0)).astype(np.uint16), depth < 1


def _write_study(folder: Path) -> Path:
    random, rows = np.random.default_rng(0), []
    for label in ("punctate", "smooth"):
        for number in range(DISHES * NUCLEI_PER_DISH):
            image, mask = synthetic_nucleus(random, punctate=label == "punctate")
            name = f"{label}_{number + 1:02d}"
            row = {"path": f"{name}.ome.tif", "label": label, "mask": f"{name}_mask.ome.tif"}
            write_image(folder / row["path"], image, axes="ZYX", spacing=SPACING)
            write_labels(folder / row["mask"], mask, spacing=SPACING)
            rows.append(row | {"group": f"{label} dish {number // NUCLEI_PER_DISH + 1}"})
    write_table(pd.DataFrame(rows), folder / "samples.csv")
    return folder / "samples.csv"

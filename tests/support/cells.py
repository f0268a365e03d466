"""Tiny two-class studies that run end to end in a second or two."""

import csv
from unittest import mock

import numpy as np
from scipy import ndimage

import voxlex
from voxlex.io.maps import write_image

SPACING = (0.5, 0.25, 0.25)
GRAIN = {"fine": 0.7, "coarse": 2.0, "medium": 1.2}


def cell(label, seed, shape=(8, 24, 24)):
    """Smoothed noise as uint16, whose grain tells its class."""
    noise = ndimage.gaussian_filter(np.random.default_rng(seed).normal(size=shape), GRAIN[label])
    return np.clip(1000 + 150 * noise / noise.std(), 0, None).astype(np.uint16)


def cells(count=6, labels=("coarse", "fine"), shape=(8, 24, 24), first_seed=0):
    names = [label for label in labels for _ in range(count)]
    return [cell(label, first_seed + seed, shape) for seed, label in enumerate(names)], names


def write_sheet(path, rows):
    with path.open("w", newline="", encoding="utf-8") as file:
        writer = csv.DictWriter(file, list(rows[0]))
        writer.writeheader()
        writer.writerows(rows)
    return path


def read_sheet(path):
    with path.open(newline="", encoding="utf-8") as file:
        return list(csv.DictReader(file))


def write_study(folder, images=None, labels=None, *, axes="ZYX", spacing=SPACING, masks=False, channels=()):
    """Write the images, each a replicate, and their samples.csv, and return its path."""
    if images is None:
        images, labels = cells()
    rows = []
    for number, (image, label) in enumerate(zip(images, labels, strict=True)):
        row = {"path": f"cell{number:02d}.ome.tif", "label": label, "group": f"dish {number:03d}"}
        write_image(folder / row["path"], image, axes=axes, spacing=spacing, channels=channels)
        if masks:
            row["mask"] = f"cell{number:02d}_mask.ome.tif"
            mask = np.zeros(image.shape[-3:], np.uint8)
            mask[:, 3:-3, 2:-4] = 255
            write_image(folder / row["mask"], mask, axes="ZYX", spacing=spacing)
        rows.append(row)
    return write_sheet(folder / "samples.csv", rows)


def quick_run(input, output, **options):
    """Its figures stay empty: drawing them would take most of the time, and they have their own tests."""
    with mock.patch("voxlex.report.page.draw_svg", return_value="<svg/>"):
        return voxlex.run(input, output, **{"folds": 2, "embedding": "pca", "maps": "none", **options})

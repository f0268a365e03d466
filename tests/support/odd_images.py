"""Images and studies of any small shape, type and content."""

import numpy as np
from support.cells import write_sheet

from voxlex.io.maps import write_image

TYPES = ["bool", "uint8", "int8", ">u2", "int16", "uint32", "int64", "float16", "float32", "float64"]
_IN_OME = {"bool": "uint8", "int64": "int32", "float16": "float32"}


def odd_image(random, dimensions):
    shape = tuple(random.choice([1, 2, 3, 5, 8, 13, 33], dimensions).tolist())
    values = [
        random.random(shape) * 100,
        np.full(shape, 7.0),
        (random.random(shape) < 0.02) * 100.0,
        np.minimum(random.random(shape) * 500, 100),
    ][random.integers(4)]
    array = values.astype(random.choice(TYPES))
    if array.dtype.kind == "f" and array.itemsize > 2:
        array *= random.choice([1, -1, 1e-30, 1e-9, 1e12])
    if array.dtype.kind == "f" and random.random() < 0.5:
        array[random.random(shape) < 0.1] = random.choice([np.nan, np.inf, -np.inf])
    mask = random.random(shape) < random.choice([0.02, 0.5]) if random.random() < 0.5 else None
    return array.T.copy().T if random.random() < 0.3 else array, mask


def odd_spacing(random):
    return (10 ** random.uniform(-2, 2) * 10 ** random.uniform(-1, 1, 3)).tolist()


def odd_study(random, folder):
    """A sheet of two or three classes. Its images share only their axes, channels and voxel size."""
    dimensions, channels = random.integers(2, 4), random.choice([1, 1, 2])
    spacing, masked = odd_spacing(random) if random.random() < 0.6 else [None] * 3, random.random() < 0.5
    classes, each, rows = random.integers(2, 4), random.integers(2, 7), []
    while len(rows) < classes * each:
        image, mask = odd_image(random, dimensions)
        if len(image) == 1 and dimensions == 3:
            continue
        image = image.astype(_IN_OME.get(image.dtype.name, image.dtype))
        row, axes = {"path": f"{len(rows)}.ome.tif", "label": "abc"[len(rows) % classes]}, "ZYX"[-dimensions:]
        write_image(
            folder / row["path"],
            np.stack([image, np.flip(image)][:channels]),
            axes=f"C{axes}",
            spacing=spacing,
        )
        if masked:
            row["mask"] = f"{len(rows)}_mask.ome.tif"
            inside = np.ones(image.shape) if mask is None else mask
            write_image(folder / row["mask"], inside.astype(np.uint8), axes=axes)
        rows.append(row)
    return write_sheet(folder / "samples.csv", rows)

"""Studies cut from the unlabelled images, on which no recipe was developed."""

import numpy as np
import pandas as pd
from scipy import ndimage

from benchmarks.timing import DATA
from voxlex import read_image
from voxlex.io.maps import write_image

# By dimension: the image and channel that samples are cut from, their shape, and a field of nuclei.
SOURCES = {
    "2D": (("skm_hs_cw.tif", 0), (1, 96, 96), ("skm_rat_R7x10ta.tif", 0)),
    "3D": (("cells3d_nuclei.ome.tif", 0), (16, 48, 48), ("xyz_8bit__nuclei_autothresh.tif", 0)),
}
GROUPS = 8


def _read(name, channel):
    image = read_image(DATA / "data/unlabelled" / name)
    return image.data[0, channel], image.spacing


def crops(dimension, count, folder):
    """Masked crops from random places. Those of the class "soft" are slightly blurred."""
    source, shape, _ = SOURCES[dimension]
    (image, spacing), random, rows = _read(*source), np.random.default_rng(0), []
    versions = {"plain": image, "soft": ndimage.gaussian_filter(image, (0, 0.5, 0.5))}
    depths = np.linalg.norm(np.moveaxis(np.indices(shape) + 0.5, 0, -1) / shape - 0.5, axis=-1)
    for number in range(count):
        corner, label = random.integers(np.subtract(image.shape, shape) + 1), list(versions)[number % 2]
        row = {"path": f"{number}.ome.tif", "mask": f"{number}_mask.ome.tif"}
        crop = versions[label][tuple(map(slice, corner, corner + shape))]
        write_image(folder / row["path"], crop, axes="ZYX", spacing=spacing)
        write_image(folder / row["mask"], np.uint8(depths < random.uniform(0.4, 0.5)), axes="ZYX")
        rows.append(row | {"label": label, "group": number % GROUPS})
    pd.DataFrame(rows).to_csv(folder / "samples.csv", index=False)
    return folder / "samples.csv"


def fields(dimension, count, folder):
    image, spacing = _read(*SOURCES[dimension][2])
    for number in range(count):
        write_image(folder / f"{number}.ome.tif", np.roll(image, number, -1), axes="ZYX", spacing=spacing)
    return folder

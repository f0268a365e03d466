"""Nuclei built like the finding of Pittman et al.: a few large rough regions, or many small smooth ones."""

import numpy as np
import pandas as pd
import tifffile
from scipy import ndimage

from voxlex.io.tables import write_table


def planted_nucleus(random, shape, *, mutant, grain=1.0):
    """An image and its mask. Regions differ in texture, not in brightness; `grain` is that of the rest."""
    places = np.moveaxis(np.indices(shape), 0, -1)
    radii = np.multiply(shape, random.uniform(0.44, 0.48, 3))
    depth = np.linalg.norm((places - (np.array(shape) - 1) / 2) / radii, axis=-1)

    def texture(sigma):
        noise = ndimage.gaussian_filter(random.normal(size=shape), sigma)
        return noise / noise.std()

    count, radius = (random.integers(8, 12), 6) if mutant else (random.integers(2, 4), 11)
    centres = []
    for centre in random.permutation(places[depth < (0.75 if mutant else 0.55)])[:500]:
        if len(centres) < count and all(np.linalg.norm(centre - other) > 2 * radius + 6 for other in centres):
            centres.append(centre)
    inside = np.any([np.square(places - centre).sum(axis=-1) < radius**2 for centre in centres], axis=0)
    image = 100 + 20 * np.where(inside, 0.3 * texture(2.5) if mutant else texture(0.3), texture(grain))
    return (image * (depth < 1) + random.normal(10, 1, shape)).clip(0).astype(np.uint16), depth < 1


def write_planted(folder, shape=(1, 128, 128), *, labels=("control", "mutant"), dishes=6, nuclei=2, seed=0):
    """Write a study whose dishes each have a grain of their own, and return its sheet."""
    random, rows = np.random.default_rng(seed), []
    folder.mkdir(parents=True, exist_ok=True)
    for dish in range(len(labels) * dishes):
        grain = random.uniform(0.97, 1.03)
        for nucleus in range(nuclei):
            image, mask = planted_nucleus(random, shape, mutant=dish // dishes == 1, grain=grain)
            names = f"={dish}&amp_{nucleus}.tif", f"mask_{dish}_{nucleus}.tif"
            for name, pixels in zip(names, (image, mask.astype(np.uint8)), strict=True):
                tifffile.imwrite(folder / name, pixels, metadata={"axes": "ZYX"}, photometric="minisblack")
            rows.append((*names, labels[dish // dishes], f"dish {dish}", f"<i>day</i> {nucleus}"))
    write_table(pd.DataFrame(rows, columns=["path", "mask", "label", "group", "day"]), folder / "samples.csv")
    return folder / "samples.csv"

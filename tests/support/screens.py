"""Synthetic screens, with drift between plates and between wells."""

import numpy as np
import pandas as pd
from scipy import ndimage

from voxlex.io.maps import write_image
from voxlex.stats.screening import Layout, Profiles

SIDE = 40


def simulate_profiles(random, effects, *, plates=3, controls=8, wells=1, cells=4, features=30, paired=False):
    """Label 0 is the control. Each other has `wells` on each plate, and its effect in SDs of a well's drift.

    Noise lies mostly in a few features and has long tails, and wells hold unequal numbers of cells.
    """
    spread = 1 / np.arange(1, features + 1)
    spread /= np.linalg.norm(spread)
    shifts = random.normal(size=(len(effects), features))
    shifts *= np.array(effects)[:, None] / np.linalg.norm(shifts, axis=1, keepdims=True)
    one_plate = np.repeat(np.arange(len(effects) + 1), [controls] + [wells] * len(effects))
    labels, batches = np.tile(one_plate, plates), np.arange(plates).repeat(len(one_plate))
    means = (
        np.vstack([np.zeros(features), shifts])[labels] + 5 * random.normal(size=(plates, features))[batches]
    )
    means += random.standard_t(5, means.shape) * spread * np.sqrt(3 / 5)
    well = np.arange(len(labels)).repeat(random.integers(1, 2 * cells, len(labels)))
    vectors = means[well] + 0.5 * random.normal(size=(len(well), features)) * spread
    groups, batches = (batches[well], np.zeros_like(well)) if paired else (well, batches[well])
    layout = Layout(labels[well], groups, batches, control=0)
    return Profiles(layout, layout.normalise(vectors))


def write_screen(folder, effects, *, seed=0, plates=2, controls=8, wells=2, cells=4):
    """An effect is the strength of the puncta. Plates and wells drift in focus, gain and puncta."""
    random, rows = np.random.default_rng(seed), []
    listed = ["DMSO"] * controls + [name for name in effects for _ in range(wells)]
    for plate in range(plates):
        plate_drift = random.normal(0, [0.12, 0.3, 0.1])
        for place, label in zip(random.permutation(96), listed, strict=False):
            well = f"{'ABCDEFGH'[place // 12]}{place % 12 + 1:02}"
            blur, gain, puncta = plate_drift + random.normal(0, [0.02, 0.1, 0.03])
            for cell in range(cells):
                image = _cell(random, np.exp(blur), np.exp(gain), 0.3 + puncta + effects.get(label, 0))
                path = f"plate{plate}/{well}_{cell}.ome.tif"
                write_image(folder / path, image, axes="YX", spacing=(None, 0.3, 0.3))
                rows.append({"path": path, "label": label, "plate": f"plate {plate}", "well": well})
    pd.DataFrame(rows).to_csv(folder / "sheet.csv", index=False)
    return folder / "sheet.csv"


def _cell(random, blur, gain, puncta):
    texture = ndimage.gaussian_filter(random.normal(size=(SIDE, SIDE)), 3)
    spots = np.zeros((SIDE, SIDE))
    spots.flat[random.choice(spots.size, 16, replace=False)] = 10 * max(puncta, 0)
    glow = ndimage.gaussian_filter(np.maximum(1 + 0.25 * texture / texture.std(), 0) + spots, blur)
    return random.poisson(10 + 300 * gain * glow).astype(np.uint16)

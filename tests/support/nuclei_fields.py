"""Synthetic fields of nuclei with known labels, and the two usual scores of a segmentation."""

import numpy as np
from scipy import ndimage


def field(shape, radii, count, *, seed=0, gap=1.05):
    """Textured, noisy ellipsoids of unequal brightness on a camera offset. `gap` 1 lets them touch."""
    random = np.random.default_rng(seed)
    radii, grid = np.array(radii, float), np.indices(shape).transpose(1, 2, 3, 0)
    margin = np.minimum(radii * 1.3, (np.array(shape) - 1) / 2)
    labels, centres = np.zeros(shape, np.int32), []
    for centre in random.uniform(margin, np.array(shape) - 1 - margin, (100 * count, 3)):
        if len(centres) < count and all(
            np.linalg.norm((centre - other) / radii) > 2 * gap for other in centres
        ):
            centres.append(centre)
            labels[np.linalg.norm((grid - centre) / (radii * random.uniform(0.85, 1.05, 3)), axis=-1) < 1] = (
                len(centres)
            )
    texture = ndimage.gaussian_filter(random.normal(size=shape), radii / 8)
    signal = np.r_[0, random.uniform(150, 500, count)][labels] * (1 + 0.15 * texture / texture.std())
    image = 100 + random.poisson(10 + ndimage.gaussian_filter(np.maximum(signal, 0), (0.5, 0.8, 0.8)))
    return image.astype(np.uint16), labels


def match(truth, found):
    """Counts of pairs with IoU over 0.5, of true and of found objects; and each true object's SEG."""
    ids = [np.unique(np.r_[0, labels.ravel()], return_inverse=True)[1][1:] for labels in (truth, found)]
    columns = ids[1].max() + 1
    overlap = np.bincount(ids[0] * columns + ids[1], minlength=(ids[0].max() + 1) * columns).reshape(
        -1, columns
    )
    true_sizes, found_sizes, shared = overlap.sum(axis=1)[1:, None], overlap.sum(axis=0)[1:], overlap[1:, 1:]
    iou = shared / (true_sizes + found_sizes - shared)
    return int((iou > 0.5).sum()), *iou.shape, (iou * (shared > true_sizes / 2)).sum(axis=1)


def scores(truth, found):
    """F1 at IoU 0.5, and the Cell Tracking Challenge's SEG."""
    pairs, true_count, found_count, overlaps = match(truth, found)
    return 2 * pairs / (true_count + found_count), overlaps.mean()


def cell_field(shape, spacing, *, ratio=0.5, noise=5.0, seed=0, pitch=22.0):
    """Cells on a grid, 18 µm wide with nuclei of 8: (GFP and DNA, cell labels, nucleus labels).

    GFP is 100 above the offset in the cytoplasm of an average cell, and `ratio` times that in its nucleus.
    """
    random = np.random.default_rng(seed)
    z, y, x = (np.indices(shape) + 0.5) * np.reshape(spacing, (3, 1, 1, 1))
    z -= shape[0] * spacing[0] / 2
    rows, columns = (y // pitch).astype(int), (x // pitch).astype(int)
    numbers = 1 + rows * (columns.max() + 1) + columns
    gains, *shifts = random.uniform([0.7, -1, -1], [1.3, 1, 1], (numbers.max() + 1, 3)).T[:, numbers]
    across = np.hypot(y % pitch - pitch / 2 + shifts[0], x % pitch - pitch / 2 + shifts[1])
    cells, nuclei = np.hypot(across / 9, z / 6) < 1, np.hypot(across / 4, z / 3) < 1
    signal = np.stack([100 * np.where(nuclei, ratio, cells), 300.0 * nuclei]) * gains
    blurred = ndimage.gaussian_filter(signal, (0, *np.divide((0.4, 0.2, 0.2), spacing)))
    image = (500 + blurred + random.normal(0, noise, signal.shape)).astype(np.float32)
    return image, numbers * cells, numbers * nuclei

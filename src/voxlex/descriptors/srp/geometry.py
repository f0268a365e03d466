"""Where SRP samples: the rings of a square patch, and the planes through a cube."""

from functools import cache

import numpy as np

from voxlex.core.image import Shape

FUNCTIONS = "GCSAR"
"""Global, circular, square, angular and radial, in the order of the paper's Eq. 9."""


@cache
def functions(size: int) -> dict[str, list[np.ndarray]]:
    """Each function's rings, from the inside out: the runs of its values that are sorted.

    A ring is the matrix (values, size²) that samples them from a flattened patch.
    """
    half = size // 2
    radii = range(1, half + 1)
    pixels = np.eye(size * size)
    distance = np.abs(np.indices((size, size)) - half).max(axis=0).ravel()
    circles = [_circle(size, radius, 8 * radius) for radius in radii]
    return {
        "G": [pixels],
        "C": [pixels[distance == 0], *circles],
        "S": [pixels[distance == radius] for radius in (0, *radii)],
        "A": [circle - np.roll(circle, -1, axis=0) for circle in circles],
        "R": [circles[radius - 1] - _circle(size, radius - 1, 8 * radius) for radius in radii],
    }


def _circle(size: int, radius: int, count: int) -> np.ndarray:
    """(count, size²) bilinear weights of points on a circle, anticlockwise from the right."""
    angles = 2 * np.pi * np.arange(count) / count
    points = np.round(radius * np.stack([-np.sin(angles), np.cos(angles)]), 12) + size // 2
    rows, columns = np.maximum(1 - np.abs(points[..., None] - np.arange(size)), 0)
    return (rows[:, :, None] * columns[:, None, :]).reshape(count, -1)


def paths(size: int) -> np.ndarray:
    """(size², size): Bresenham's line from each column of the bottom slice to each of the top slice.

    Ties round to even, which makes the set of lines symmetric under mirroring and under reversal of z.
    """
    bottom, top, slices = np.indices((size, size, size))
    return np.rint(bottom + (top - bottom) * slices / (size - 1)).astype(np.int64).reshape(-1, size)


@cache
def families(extent: Shape) -> tuple[np.ndarray, ...]:
    """The YZ, XZ and XY planes of a cube, or the one plane of a square.

    Each family is (planes, size²): the places of its planes' pixels in the flattened patch.
    """
    depth, _, size = extent
    patch = np.arange(depth * size * size).reshape(extent)
    slices = np.arange(size)
    upright = [patch[slices, :, paths(size)], patch[slices, paths(size), :]] if depth > 1 else []
    return tuple(family.reshape(len(family), -1) for family in (*upright, patch))

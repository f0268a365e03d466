"""Euclidean distances up to a limit, at a cost that falls with the limit."""

import math
from collections.abc import Sequence

import numpy as np

from voxlex.core.jit import kernel


def nearest(labels: np.ndarray, spacing: Sequence[float], limit: float) -> tuple[np.ndarray, np.ndarray]:
    """For each voxel of a ZYX label image, the nearest object and the distance to it.

    Beyond `limit` they are 0 and infinite. A spacing of `math.inf` keeps the search within each plane.
    """
    owners = np.array(labels, np.int32, order="C")
    squares = np.where(owners, np.float32(0), np.float32(np.inf))
    for axis, step in enumerate(spacing):
        if (size := labels.shape[axis]) > 1 and step <= limit:
            lines = math.prod(labels.shape[:axis]), size, -1
            _spread(squares.reshape(lines), owners.reshape(lines), float(step), float(limit))
    return owners, np.sqrt(squares, out=squares)


@kernel
def _spread(squares: np.ndarray, owners: np.ndarray, step: float, limit: float) -> None:
    """Each voxel offers its object along the middle axis, up to the first voxel that has one as near."""
    count, size, width = squares.shape
    old_squares, old_owners = np.empty((size, width), np.float32), np.empty((size, width), np.int32)
    for block in range(count):
        for i in range(size):
            for x in range(width):
                old_squares[i, x], old_owners[i, x] = squares[block, i, x], owners[block, i, x]
        for i in range(size):
            for x in range(width):
                if old_owners[i, x] == 0:
                    continue
                own = old_squares[i, x]
                for way in (-1, 1):
                    j = i + way
                    while 0 <= j < size and old_squares[j, x] > own:
                        square = own + (step * (j - i)) ** 2
                        if square > limit * limit:
                            break
                        if square < squares[block, j, x]:
                            squares[block, j, x], owners[block, j, x] = square, old_owners[i, x]
                        j += way

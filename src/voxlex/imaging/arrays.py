"""A voxel's neighbours, and handing arrays to kernels."""

import numpy as np

DIRECTIONS = np.argwhere(np.ones((3, 3, 3)))[14:] - 1
"""One of each opposite pair of steps to the 26 neighbours. The first four stay in their plane."""


def read_only(array: np.ndarray) -> np.ndarray:
    """The array as contiguous, read-only float32: one type for the compiler, whatever the caller holds."""
    view = np.ascontiguousarray(array, np.float32).view()
    view.flags.writeable = False
    return view

"""Betti curves of a cubical complex, without computing its persistence diagram.

Voxels are the top cells, so the foreground is connected through corners and the background through faces.
"""

import numpy as np
from numpy.typing import ArrayLike

from voxlex.core.errors import VoxlexError
from voxlex.core.jit import exact_kernel
from voxlex.descriptors.betti.plane import plane_curves
from voxlex.descriptors.betti.solid import solid_curves

_LARGEST_EXACT_INTEGER = 2**53


def betti_curves(array: ArrayLike, thresholds: ArrayLike, *, mask: ArrayLike | None = None) -> np.ndarray:
    """The Betti numbers of the sublevel set {array ≤ t} at each threshold t.

    They equal those of cubical persistence with voxels as top cells, with the infinite bar kept.

    Parameters
    ----------
    array
        Real numbers on one, two or three axes.
    thresholds
        A list of intensities, in any order.
    mask
        Of the array's shape. Voxels where it is zero never enter the set.

    Returns
    -------
    numpy.ndarray
        (array.ndim, len(thresholds)) integers: components, loops and, in 3D, cavities.

    Examples
    --------
    >>> betti_curves([[0, 0, 0], [0, 9, 0], [0, 0, 0]], [-1, 5, 9]).tolist()
    [[0, 1, 1], [0, 1, 0]]
    """
    array, thresholds = np.asarray(array), np.asarray(thresholds)
    outside = None if mask is None else np.asarray(mask) == 0
    _check(array, thresholds, outside)
    if array.size == 0 or thresholds.size == 0:
        return np.zeros((array.ndim, len(thresholds)), np.int64)

    order = thresholds.argsort()
    rising, places = thresholds[order], order.argsort()
    levels = _levels(array, rising)
    if outside is not None:
        levels[outside] = len(rising)
    if array.ndim == 3:
        return solid_curves(levels, len(rising))[:, places]
    return plane_curves(np.atleast_2d(levels), len(rising))[: array.ndim, places]


def _check(array: np.ndarray, thresholds: np.ndarray, outside: np.ndarray | None) -> None:
    if not 1 <= array.ndim <= 3:
        raise VoxlexError(
            f"Betti curves need an array of 1 to 3 axes, not of shape {array.shape}. Pass one channel."
        )
    if thresholds.ndim != 1:
        raise VoxlexError(f"The thresholds have shape {thresholds.shape}. Pass a flat list of intensities.")
    if outside is not None and outside.shape != array.shape:
        raise VoxlexError(
            f"The mask has shape {outside.shape} and the array {array.shape}. Make them the same."
        )
    for name, values in (
        ("array", array if outside is None else array[~outside]),
        ("thresholds", thresholds),
    ):
        if values.dtype.kind not in "buif":
            raise VoxlexError(
                f"Betti curves need real numbers in the {name}, not {values.dtype}. Convert them."
            )
        if values.dtype.kind == "f" and np.isnan(values).any():
            raise VoxlexError(
                f"There is NaN in the {name}, and NaN has no order. Replace it or leave it out."
            )


def _levels(array: np.ndarray, rising: np.ndarray) -> np.ndarray:
    """For each voxel, how many of the thresholds lie below it."""
    if not (_fits_double(array) and _fits_double(rising)):
        return np.searchsorted(rising.astype(object), array.astype(object))
    # For floats, searchsorted alone would take longer than the rest of a 2D curve.
    values = np.require(array, np.float64, ["C", "A", "W"]).ravel()
    return _search(values, np.concatenate([[-np.inf], rising, [np.inf]], dtype=np.float64)).reshape(
        array.shape
    )


def _fits_double(values: np.ndarray) -> bool:
    if values.dtype.kind == "f":
        return values.itemsize <= 8
    return values.itemsize < 8 or max(-int(values.min()), int(values.max())) <= _LARGEST_EXACT_INTEGER


@exact_kernel
def _search(values: np.ndarray, fences: np.ndarray) -> np.ndarray:
    """Each value's interval (fences[i], fences[i + 1]]. Guesses that they are evenly spaced, then checks."""
    last = len(fences) - 2
    first, scale = fences[1], (last - 1) / (fences[last] - fences[1])
    levels = np.empty(len(values), np.uint32)
    for i in range(len(values)):
        guess = np.ceil((values[i] - first) * scale)
        levels[i] = np.int32(min(guess, last) if guess > 0 else 0.0)
    tops = fences[1:]
    for i in range(len(values)):
        if not fences[levels[i]] < values[i] <= tops[levels[i]]:
            low, span = 0, last + 1
            while span > 1:
                low += span // 2 * (fences[low + span // 2] < values[i])
                span -= span // 2
            levels[i] = low
    return levels

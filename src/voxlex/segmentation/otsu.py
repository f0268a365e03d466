"""The segmentation of Rana et al.: adaptive three-class Otsu in each slice, then a watershed on shape.

The paper gives no settings. The window, the bounds and the seeds are chosen here.
"""

from itertools import pairwise

import numpy as np
from scipy import ndimage
from skimage.filters import threshold_multiotsu
from skimage.segmentation import relabel_sequential, watershed

from voxlex.imaging.blur import gaussian
from voxlex.imaging.intensity import otsu_threshold
from voxlex.imaging.resample import resize
from voxlex.segmentation.sizing import typical_radii

METHODS = (
    "Nuclei were segmented as by Rana et al.: each slice was thresholded by three-class Otsu in 50-pixel "
    "windows, with the middle class as foreground, and touching nuclei were split by a watershed."
)
WINDOW = 50
# A window of pure background also has three classes, so its threshold is held near the whole field's.
BOUNDS = (0.7, 1.5)
SMALLEST = 0.05
_BINS = 64


def segment(volume: np.ndarray, *, anisotropy: float, radius: float | None) -> np.ndarray:
    """Label the nuclei of a ZYX volume. See `nuclei.segment` for the arguments."""
    smooth = gaussian(volume, (0, 1, 1))
    smooth -= smooth.min()
    low, high = np.multiply(BOUNDS, _threshold(smooth))
    foreground = np.stack(
        [ndimage.binary_fill_holes(plane > _local_thresholds(plane, low, high)) for plane in smooth]
    )
    if foreground.all() or not foreground.any():
        return np.zeros(volume.shape, np.int32)
    radii = np.array(typical_radii(volume, radius))
    distance = gaussian(ndimage.distance_transform_edt(foreground, (anisotropy, 1, 1)), radii / 5)
    tops = ndimage.maximum_filter(distance, 2 * np.ceil(radii * 0.7).astype(int) + 1)
    seeds, _ = ndimage.label((distance == tops) & foreground, np.ones((3, 3, 3)))
    labels = watershed(-distance, seeds, mask=foreground)
    typical = np.prod(np.minimum(2 * radii, volume.shape)) / 2
    labels[(np.bincount(labels.ravel()) < SMALLEST * typical)[labels]] = 0
    return relabel_sequential(labels)[0]


def _threshold(values: np.ndarray) -> float:
    """Between the darkest of three classes and the other two."""
    counts, edges = np.histogram(values.astype(np.float64), _BINS)
    if np.count_nonzero(counts) < 3:
        return otsu_threshold(values)
    upper_edges = edges[1:]
    return float(threshold_multiotsu(hist=(counts / counts.sum(), upper_edges))[0])


def _local_thresholds(plane: np.ndarray, low: float, high: float) -> np.ndarray:
    rows, columns = (
        list(pairwise(np.linspace(0, size, max(1, round(size / WINDOW)) + 1).astype(int)))
        for size in plane.shape
    )
    windows = [[plane[top:bottom, left:right] for left, right in columns] for top, bottom in rows]
    grid = [[_threshold(window) if window.max() > low else low for window in row] for row in windows]
    return resize(np.clip(grid, low, high)[None], (1, *plane.shape))[0]

"""How large a field's nuclei are, from the image alone."""

import numpy as np
from scipy import ndimage

from voxlex.core.image import Spacing
from voxlex.imaging.blur import gaussian
from voxlex.imaging.intensity import otsu_threshold
from voxlex.imaging.resample import resize

_PLANES = 8
_STEPS_AN_OCTAVE = 3
_FIRST_SIGMA = 1.6
_RATIO = 2 ** (1 / _STEPS_AN_OCTAVE)
_AXIAL_RADIUS_A_SIGMA = 1.6


def typical_radii(volume: np.ndarray, lateral: float | None = None) -> Spacing:
    """The half-axes (z, y, x) of a typical bright object, in voxels. `lateral` fixes those in y and x."""
    radius = lateral or _lateral_radius(_flattened(volume))
    return _axial_radius(volume, radius) if len(volume) > 1 else 1.0, radius, radius


def weighted_median(values: np.ndarray, weights: np.ndarray) -> float:
    return float(np.quantile(values, 0.5, weights=weights, method="inverted_cdf"))


def _roots(image: np.ndarray) -> np.ndarray:
    """The square root of what is above the background, in which dim nuclei count too."""
    return np.sqrt(np.maximum(image - np.percentile(image[:, ::2, ::2], 10), 0))


def _flattened(volume: np.ndarray) -> np.ndarray:
    """The image with objects as plain discs, so that bright specks within them do not pass for objects."""
    picture = _roots(gaussian(volume, (0, 1, 1)))
    values = picture[:, ::2, ::2].ravel()
    typical = np.percentile(values[values >= otsu_threshold(values)], 60)
    # Where haze fills the field, the first threshold lies below it and the second above.
    return np.minimum(picture, max(typical, np.sqrt(otsu_threshold(values**2))))


def _lateral_radius(picture: np.ndarray) -> float:
    """The weighted median size of the blobs in some of the planes with most contrast."""
    by_contrast = np.argsort(-picture.std(axis=(1, 2)))
    chosen = np.sort(by_contrast[: max(_PLANES, len(picture) // 2)])
    radii, weights = _blobs(picture[chosen[:: -(-len(chosen) // _PLANES)]])
    return weighted_median(radii, weights * radii**1.5) if weights.any() else max(picture.shape[1:]) / 4


def _blobs(planes: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The radius and weight of each maximum in each plane's difference-of-Gaussians scale space."""
    sigmas = _FIRST_SIGMA * _RATIO ** np.arange(_STEPS_AN_OCTAVE + 3)
    radii, weights = [np.empty(0)], [np.empty(0)]
    squares, blur, zoom = planes**2, 1.0, 1
    while min(planes.shape[1:]) >= 6:
        steps = np.sqrt(sigmas**2 - blur**2)
        means, powers = (
            np.stack([gaussian(one, (0, step, step)) for step in steps]) for one in (planes, squares)
        )
        response = means[:-1] - means[1:]
        peaks = (response == ndimage.maximum_filter(response, (3, 1, 3, 3))) & (response > 1e-4 * means.max())
        peaks[[0, -1]] = False
        # A cluster of nuclei is a blob too, but one that explains little of the variance around it.
        energy = response[peaks].astype(float) ** 2
        explained = energy / np.maximum(powers[1:][peaks] - means[1:][peaks] ** 2, energy)
        radii.append(np.sqrt(2 * _RATIO) * sigmas[np.nonzero(peaks)[0]] * zoom)
        weights.append(energy * explained**3)
        planes, squares = (levels[_STEPS_AN_OCTAVE][:, ::2, ::2] for levels in (means, powers))
        blur, zoom = sigmas[0], 2 * zoom
    return np.concatenate(radii), np.concatenate(weights)


def _axial_radius(volume: np.ndarray, radius: float) -> float:
    """From the scale space of columns half a radius wide. This sees optical stretch as well as the z step."""
    depth, height, width = volume.shape
    columns = resize(volume, (depth, *(max(1, round(2 * size / max(radius, 2))) for size in (height, width))))
    columns = _roots(columns)
    sigmas = 0.56 * _RATIO ** np.arange(max(4, _STEPS_AN_OCTAVE * np.log2(depth / 0.56)))
    response = -np.diff([gaussian(columns, (sigma, 0, 0)) for sigma in sigmas], axis=0)
    peaks = (response == ndimage.maximum_filter(response, 3)) & (response > 1e-4 * columns.max())
    peaks[[0, -1]] = False
    if not peaks.any():
        return depth
    # A low quantile, because nuclei that lie on one another also make one long blob.
    sizes, weights = sigmas[np.nonzero(peaks)[0]], response[peaks].astype(float) ** 3
    return _AXIAL_RADIUS_A_SIGMA * float(np.quantile(sizes, 0.2, weights=weights, method="inverted_cdf"))

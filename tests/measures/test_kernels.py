"""The measures' kernels against plain NumPy, SciPy and scikit-image."""

import numpy as np
import pytest
from scipy import ndimage
from skimage import filters, morphology

from voxlex.measures import bodies, granularity, ridges
from voxlex.measures.channel import _sum_above, otsu_of_ordered
from voxlex.measures.geometry import convex_area, depth_map, lobe_depths, moments
from voxlex.measures.pyramid import make_grids, make_octaves, noise_by_level

SPACING = (0.5, 0.2, 0.2)


@pytest.fixture(params=[(1, 40, 50), (9, 30, 40)], ids=["2D", "3D"])
def field(request):
    return ndimage.gaussian_filter(np.random.default_rng(0).normal(size=request.param), 2.5).astype(
        np.float32
    )


def test_depth(field):
    mask, deep = field > -0.01, int(len(field) > 1)
    plain = ndimage.distance_transform_edt(np.pad(mask, [(deep, deep), (1, 1), (1, 1)]), SPACING)
    plain = plain[deep : deep + len(mask), 1:-1, 1:-1]
    np.testing.assert_allclose(depth_map(mask, SPACING), plain, 1e-5)
    np.testing.assert_allclose(depth_map(mask, SPACING, 0.45), plain.clip(0, 0.45), 1e-5)


def test_lobes(field):
    depth = depth_map(field > 0, SPACING) + np.float32(1e-3) * (field + 1) * (field > 0)
    plain = []
    for peak in np.argwhere((depth == ndimage.maximum_filter(depth, 3)) & (depth > 0.25)):
        height = depth[*peak]
        labels = ndimage.label(depth >= min(0.8 * height, height - 0.1), np.ones((3, 3, 3)))[0]
        plain += [height] * int(depth[labels == labels[*peak]].max() == height)
    found = lobe_depths(depth, 0.2)
    assert found[found > 0.25].tolist() == sorted(plain, reverse=True) and len(plain) > 2


def test_moments_sums_and_variance(field):
    where, floor = field > 0, -0.1
    places, weights = np.argwhere(where) * SPACING, field[where] - floor
    centre, covariance = moments(field, floor, where, np.array(SPACING))
    np.testing.assert_allclose(centre, np.average(places, 0, weights), 1e-5)
    plain = np.cov(places.T, aweights=weights, bias=True) + np.diag(np.square(SPACING) / 12)
    np.testing.assert_allclose(covariance, plain, 1e-4, 1e-6)
    assert _sum_above(field.ravel(), floor, where.ravel()) == pytest.approx(weights.sum(), rel=1e-5)
    assert granularity._variance(field.ravel(), where.ravel()) == pytest.approx(field[where].var(), rel=1e-4)


def test_convex_area_and_otsu(field):
    for level in (0, 0.5 * field[0].max(), 0.99 * field[0].max()):
        assert convex_area(field[0] > level) == morphology.convex_hull_image(field[0] > level).sum()
    threshold = filters.threshold_otsu(field.ravel(), 4096)
    assert otsu_of_ordered(np.sort(field, None)) == pytest.approx(threshold, abs=0.01 * float(np.ptp(field)))


def test_the_first_octave_and_the_noise(field):
    mask, sigmas = field > -0.05, np.array([0.4, 1, 1])
    data = ((field + np.random.default_rng(1).normal(size=field.shape)) * mask).astype(np.float32)
    first, second = make_octaves(data, make_grids(mask, SPACING, 2))
    fine = [ndimage.gaussian_filter(each.astype(float), sigmas, truncate=3) for each in (data, mask)]
    coarse = [ndimage.gaussian_filter(each, np.sqrt(3) * sigmas, truncate=3) for each in fine]
    image, blurred = (values[mask] / weights[mask] for values, weights in (fine, coarse))
    np.testing.assert_allclose(first.image[mask], image, atol=1e-4)
    np.testing.assert_allclose(first.band[mask], (image - blurred) * first.grid.damping[mask], atol=1e-4)
    assert np.isnan(first.image[~mask]).all() and second.band.shape[1] == mask.shape[1] // 2
    noise = noise_by_level(data, first.image, -1.0, 2.0)[-1]
    assert noise == pytest.approx(1, rel=0.08)
    assert first.texture == pytest.approx(first.grid.noise_gain, rel=0.2)


def test_variogram(field):
    where = field > -0.02
    found = granularity._variogram(field, where, np.flatnonzero(where))
    values = np.where(where, field, np.nan)
    for lag, value in zip(granularity._LAGS, found, strict=True):
        steps = np.append(values[:, lag:] - values[:, :-lag], values[..., lag:] - values[..., :-lag])
        assert value == pytest.approx(np.nanmean(steps**2) / 2, rel=1e-4)


def test_peaks_and_crests(field):
    inner = np.zeros(field.shape, bool)
    inner[:, 1:-1, 1:-1] = field[:, 1:-1, 1:-1] > 0
    peaks = inner & (field == ndimage.maximum_filter(field, 3, mode="nearest"))
    assert bodies._peaks(field, np.float32(1), np.float32(0)) == list(map(tuple, np.argwhere(peaks)))
    tops = sum(field == ndimage.maximum_filter1d(field, 3, axis, mode="nearest") for axis in range(3))
    assert [each[:3] for each in ridges._crests(field, np.float32(0))] == list(
        map(tuple, np.argwhere(inner & (tops >= 2)))
    )


def test_a_rings_median(field):
    plane, places = field[0], np.array([15.3, 20.6]) + 4 * bodies._RAYS
    plain = np.median(ndimage.map_coordinates(plane, places.T, order=1))
    assert bodies._ring(plane, plane < 9, 15.3, 20.6, 4.0, 1.0, np.empty(16)) == pytest.approx(
        plain, abs=1e-6
    )


def test_a_tangent_is_the_hessians_flattest_direction():
    axes = np.linalg.qr(np.random.default_rng(0).normal(size=(3, 3)))[0]
    places = np.moveaxis(np.indices((3, 3, 3)) - 1, 0, -1)
    band = -(np.square(places @ axes) @ (0.1, 1, 2)).astype(np.float32)
    *tangent, bend = ridges._tangent(band, 1, 1, 1)
    assert abs(tangent @ axes[:, 0]) == pytest.approx(1, abs=1e-4) and bend == pytest.approx(
        0.1 / 2**0.5, rel=0.01
    )

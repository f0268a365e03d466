"""Each step of `sift-hog` against a plain statement of the same thing."""

from itertools import product

import numpy as np
import pytest
from scipy import ndimage
from scipy.spatial.distance import cdist

from voxlex.core.volume import Volume
from voxlex.descriptors.sift_hog.histograms import GradientField
from voxlex.descriptors.sift_hog.keypoints import count_rivals, curvature_ratios, find_extrema
from voxlex.descriptors.sift_hog.pyramid import Octave

STEPS = np.array([2.5, 1.0, 1.1])


def noise(shape):
    rng = np.random.default_rng(0)
    return ndimage.gaussian_filter(rng.random(shape), 0.8).astype(np.float32), rng.random(shape) < 0.8


def plain_histogram(image, inside, point, patch, angles):
    padded = np.pad(image.astype(float), 1, mode="edge")
    gradient = np.stack(np.gradient(padded, *STEPS), axis=-1)[1:-1, 1:-1, 1:-1]
    gain = 1 + ndimage.uniform_filter(image, 3, mode="nearest")

    def exists(voxel):
        return ((voxel >= 0) & (voxel < image.shape)).all()

    values, weights = [], []
    for voxel, move in product(point + patch, np.argwhere(np.ones((3, 3, 3))) - 1):
        if move.any() and exists(voxel) and exists(voxel + move) and inside[*voxel]:
            own, other = gradient[*voxel], gradient[*(voxel + move)]
            u, v, d = (vector / np.linalg.norm(vector) for vector in (own, other, move * STEPS))
            weights.append(np.arctan(np.linalg.norm(own) / np.linalg.norm(other)) * gain[*voxel])
            if angles == "local":
                spread = np.sign((v - u) @ d) * np.sqrt(abs((v - u) @ d) / 2)
                values.append([np.linalg.norm(u - v) / 2, (spread + 1) / 2, abs((u + v) @ d) / 2])
            else:
                polar, azimuth = np.arccos(u[0]) - np.arccos(v[0]), np.arctan2(*u[1:]) - np.arctan2(*v[1:])
                values.append([polar / np.pi % 1, azimuth / (2 * np.pi) % 1])
    bins = (8, 8, 4) if angles == "local" else (18, 36)
    return np.histogramdd(np.array(values), bins, [(0, 1)] * len(bins), weights=weights)[0].ravel()


@pytest.mark.parametrize("angles", ["local", "spherical"])
@pytest.mark.parametrize("depth", [1, 2, 5])
def test_histograms_equal_a_loop_over_voxels_and_neighbours(angles, depth):
    image, inside = noise((depth, 9, 8))
    points, patch = np.array([[depth // 2, 4, 4], [0, 0, 7]]), np.argwhere(np.ones((3, 3, 5))) - (1, 1, 2)
    sums, coverage = GradientField(image, inside, STEPS, angles=angles).histograms(points, patch)
    expected = [plain_histogram(image, inside, point, patch, angles) for point in points]
    np.testing.assert_allclose(sums, expected, rtol=1e-3, atol=1e-3)
    assert coverage[1] == inside[:2, :2, 5:].mean()


@pytest.mark.parametrize("shape", [(1, 40, 37), (2, 30, 30), (9, 20, 21)])
@pytest.mark.parametrize("polarity", ["bright", "dark", "both"])
def test_extrema_equal_maximum_and_minimum_filters(shape, polarity):
    response, inside = noise(shape)
    response = (response - 0.5).round(2)  # With ties.
    bright = (response == ndimage.maximum_filter(response, 3)) & (response > 0.105)
    dark = (response == ndimage.minimum_filter(response, 3)) & (response < -0.105)
    expected = np.argwhere({"bright": bright, "dark": dark, "both": bright | dark}[polarity] & inside)
    assert len(expected) > 5
    np.testing.assert_array_equal(find_extrema(response, inside, contrast=0.105, polarity=polarity), expected)


def test_curvature_ratios_are_those_of_a_turned_quadratic_in_physical_units():
    turn = np.linalg.qr(np.random.default_rng(0).normal(size=(3, 3)))[0]
    places = (np.moveaxis(np.indices((5, 5, 5)), 0, -1) - 2) * STEPS
    response = ((places @ turn) ** 2 @ [1, -3, 7]).astype(np.float32)
    assert curvature_ratios(response, np.array([[2, 2, 2]]), STEPS) == pytest.approx([7], rel=1e-4)
    flat = (places[2:3] ** 2 @ [0, 2, 5]).astype(np.float32)
    assert curvature_ratios(flat, np.array([[0, 2, 2]]), STEPS) == pytest.approx([2.5], rel=1e-4)


def test_rivals_equal_a_count_over_all_pairs():
    rng = np.random.default_rng(0)
    points, strengths = rng.integers(0, 30, (300, 3)), rng.random(300, np.float32)
    expected = ((cdist(points * STEPS, points * STEPS) <= 8.3) & (strengths > strengths[:, None])).sum(axis=1)
    np.testing.assert_array_equal(count_rivals(points, strengths, steps=STEPS, radius=8.3), expected)


@pytest.mark.parametrize("axis", [0, 1, 2])
def test_an_octave_knows_where_its_voxels_lie(axis):
    shape = (13, 24, 31)
    ramp = np.indices(shape, np.float32)[axis]
    source = Octave.of(Volume(ramp[None], spacing=tuple(STEPS)), ramp)
    halved = source.shrunk(2, STEPS)
    assert halved.image.shape == (13, 12, 18)  # z is coarse enough already.
    coarse = halved.shrunk(4, STEPS)
    inner = np.argwhere(np.ones(np.array(coarse.image.shape) - 2)) + 1
    np.testing.assert_allclose(coarse.image[*inner.T], coarse.locate(inner, source)[:, axis], atol=0.1)

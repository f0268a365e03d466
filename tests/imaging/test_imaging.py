import numpy as np
import pytest
from PIL import Image
from scipy import ndimage

from voxlex.core.volume import Volume
from voxlex.imaging.blur import gaussian
from voxlex.imaging.intensity import scale_intensity
from voxlex.imaging.resample import resize


def noise(*shape):
    return np.random.default_rng(0).random(shape, np.float32)


@pytest.mark.parametrize("shape", [(1, 1, 1), (2, 3, 1), (1, 70, 45), (9, 40, 61)])
@pytest.mark.parametrize("sigmas", [(0, 0, 0), (0.3, 1, 1.3), (6, 2.2, 0), (1, 9, 20)])
def test_blur_matches_scipy(shape, sigmas):
    volume = noise(*shape)
    np.testing.assert_allclose(gaussian(volume, sigmas), ndimage.gaussian_filter(volume, sigmas), atol=2e-6)


@pytest.mark.parametrize("shape", [(37, 50), (11, 13), (80, 7), (1, 1), (74, 25)])
def test_resize_matches_pillow(shape):
    picture = noise(37, 50)
    expected = Image.fromarray(picture).resize(shape[::-1], Image.Resampling.BILINEAR)
    np.testing.assert_allclose(resize(picture[None], (1, *shape))[0], expected, atol=1e-5)


def test_resize_treats_axes_and_directions_alike():
    volume = noise(13, 20, 9)
    turned = resize(volume[::-1, ::-1, ::-1].T, (20, 7, 5))
    np.testing.assert_allclose(turned, resize(volume, (5, 7, 20))[::-1, ::-1, ::-1].T, atol=1e-6)


def test_scaling_looks_only_inside_the_mask():
    data, mask = noise(2, 4, 30, 30), noise(4, 30, 30).T.reshape(4, 30, 30) > 0.5
    data[:, ~mask] = 1000
    scaled = scale_intensity(Volume(data, mask), "percentile", percentiles=(5, 95))[:, mask]
    np.testing.assert_allclose(np.percentile(scaled, [5, 95], axis=1), [[0, 0], [1, 1]], atol=1e-5)
    standard = scale_intensity(Volume(data, mask), "standard")[:, mask]
    np.testing.assert_allclose([standard.mean(), standard.std()], [0, 1], atol=1e-5)


@pytest.mark.parametrize("scaling", ["background", "percentile", "asinh", "standard"])
def test_a_constant_image_becomes_zero(scaling):
    assert not scale_intensity(Volume(np.full((1, 3, 5, 5), 0.1, np.float32)), scaling).any()


@pytest.mark.parametrize("background", [0, 1])
def test_the_background_of_a_sparse_image_is_not_amplified(background):
    data = background * noise(1, 10, 50, 50)
    data[0, 5, 20:23, 20:23] = 500
    scaled = scale_intensity(Volume(data), "percentile", percentiles=(5, 95), clip=True)
    assert scaled[0, 5, 21, 21] == 1
    assert scaled[0, 0].max() < 0.05


def camera_frame():
    """A disc of 400 counts, on an offset of 100 with read noise of 2."""
    disc = np.hypot(*(np.indices((200, 200)) - 100)) < 60
    frame = 100 + 400 * disc + np.random.default_rng(0).normal(0, 2, disc.shape)
    return frame.astype(np.float32)[None, None], disc[None]


def test_background_scaling_puts_back_about_the_offset_of_a_usual_camera():
    frame, disc = camera_frame()
    scaled = scale_intensity(Volume(frame - 100, disc), "background")[0]
    assert (scaled[disc].mean(), scaled[~disc].mean()) == pytest.approx((1, 100 / 500), abs=0.02)


@pytest.mark.parametrize("lost", [np.s_[..., ::37, ::41], *(np.s_[..., :width] for width in (2, 7, 10, 30))])
def test_background_scaling_ignores_dead_pixels_and_padding(lost):
    frame, disc = camera_frame()
    damaged = frame.copy()
    damaged[lost] = 0
    whole, holed = (scale_intensity(Volume(data, disc), "background") for data in (frame, damaged))
    assert np.abs(whole - holed)[damaged > 0].max() < 0.03

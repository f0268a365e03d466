import imagecodecs
import numpy as np
import pytest
from scipy import ndimage

from voxlex.core.plan import Plan
from voxlex.core.volume import Volume
from voxlex.measures import MEASURES, acquisition, measures_of

PLAN = Plan()


def cell(depth=1, *, blur=0.7, noise=10, radius=30, side=96):
    """A disc or cylinder 200 above its background."""
    mask = np.tile(np.hypot(*np.indices((side, side)) - side / 2) < radius, (depth, 1, 1))
    image = 500 + ndimage.gaussian_filter(200.0 * mask, (0, blur, blur))
    return np.round(image + np.random.default_rng(0).normal(0, noise, mask.shape))[None], mask


def value(measure, image, mask=None):
    return measure(Volume(np.asarray(image, np.float32), mask), PLAN)[0]


def everything(image, mask):
    return [value(measure, image, mask) for measure in measures_of("acquisition")]


def test_each_measure_is_registered_with_its_words():
    assert MEASURES["noise"] is acquisition.noise
    assert all(name == each.name and each.definition.endswith(".") for name, each in MEASURES.items())


@pytest.mark.parametrize("depth", [1, 5])
@pytest.mark.parametrize("masked", [False, True])
def test_gain_and_offset_change_nothing(depth, masked):
    image, mask = cell(depth)
    mask = mask if masked else None
    np.testing.assert_allclose(
        everything(3 * image + 77, mask), everything(image, mask), rtol=0.02, atol=1e-4
    )


def test_a_wider_crop_changes_nothing():
    image, mask = cell()
    tight = np.s_[..., 15:-14, 16:-14]
    np.testing.assert_allclose(everything(image[tight], mask[tight]), everything(image, mask), atol=1e-6)


@pytest.mark.parametrize("depth", [1, 5])
def test_noise_is_its_sd_over_the_signal(depth):
    # The background is read close to the edge, where some of the signal remains.
    assert 20 / 200 <= value(acquisition.noise, *cell(depth, noise=20)) <= 20 / 165


def test_edge_sharpness_falls_with_blur_and_not_with_noise():
    sharp, noisy, blurred = (
        value(acquisition.edge_sharpness, *cell(**how)) for how in ({}, {"noise": 25}, {"blur": 1.5})
    )
    assert noisy == pytest.approx(sharp, rel=0.04) and blurred < 0.85 * sharp


def test_graininess_is_one_until_the_noise_is_smoothed():
    image, _ = cell(radius=0)
    assert value(acquisition.graininess, image) == pytest.approx(1, abs=0.05)
    assert value(acquisition.graininess, *cell()) == pytest.approx(1, abs=0.05)
    assert value(acquisition.graininess, ndimage.gaussian_filter(image, 0.6)) < 0.8


def test_clipped_shares_and_bit_depth():
    ramp = np.arange(4096.0).reshape(1, 1, 64, 64)
    assert value(acquisition.saturated_share, ramp.clip(None, 3071)) == 0.25
    assert value(acquisition.black_share, ramp.clip(512)) == 0.125
    assert [value(acquisition.bit_depth, each) for each in (ramp, ramp // 16 * 16)] == [12, 8]


def test_jpeg_blocks_are_found_wherever_the_crop_starts():
    image = (cell()[0][0, 0] / 4).astype(np.uint8)
    coded = imagecodecs.jpeg8_decode(imagecodecs.jpeg8_encode(image, level=60))[3:, 5:]
    assert value(acquisition.block_artefacts, image[None, None]) < 1.06
    assert value(acquisition.block_artefacts, coded[None, None]) > 1.15


def test_stripes_hot_pixels_and_tilt():
    (image, _), rng = cell(radius=0), np.random.default_rng(1)
    assert value(acquisition.stripes, image) < 2 < value(acquisition.stripes, image + rng.normal(0, 5, 96))
    hot = image + 300 * (rng.random(image.shape) < 0.005)
    assert value(acquisition.hot_pixels, image) < 1.05 < 1.3 < value(acquisition.hot_pixels, hot)
    lit = image - 5 * np.arange(96)
    assert value(acquisition.tilt_across, lit) < -0.99 and abs(value(acquisition.tilt_down, lit)) < 0.01


def test_a_loose_mask_takes_in_background():
    image, mask = cell()
    assert value(acquisition.mask_tightness, image, mask) > 0.7
    assert value(acquisition.mask_tightness, image, cell(radius=33)[1]) < 0.2


def test_what_cannot_be_measured_is_nan():
    assert np.isnan(value(acquisition.noise, np.ones((1, 1, 20, 20))))
    assert np.isnan(value(acquisition.mask_tightness, cell()[0]))
    assert np.isnan(everything(np.ones((1, 1, 1, 1)), None)).sum() >= 9

import numpy as np
import pytest
from scipy import ndimage

from voxlex.explain.haralick import FEATURES, LEVELS, haralick, quantise


def features_of(patch):
    return dict(zip(FEATURES, haralick(patch, np.zeros((1, 3)), patch.shape)[0], strict=True))


@pytest.mark.extras
@pytest.mark.parametrize("smoothing", [0, 1, 3])
@pytest.mark.parametrize("shape", [(14, 20, 18), (1, 30, 25)])
def test_equals_mahotas(shape, smoothing):
    texture = pytest.importorskip("mahotas.features.texture")
    rng = np.random.default_rng(smoothing)
    image = ndimage.gaussian_filter(rng.random(shape), smoothing).astype(np.float32)
    levels = quantise(image, rng.random(shape) < 0.8)
    centres = rng.integers(0, shape, (12, 3))
    for centre, ours in zip(centres, haralick(levels, centres, (3, 5, 4)), strict=True):
        box = tuple(slice(max(0, at - r), at + r + 1) for at, r in zip(centre, (3, 5, 4), strict=True))
        patch = levels[box].squeeze()
        # Difference variance depends on the size of the matrix, which mahotas takes from the patch.
        matrices = [
            texture.cooccurence(patch, direction, np.zeros((LEVELS + 1, LEVELS + 1), np.int32))
            for direction in range(13 if patch.ndim == 3 else 4)
        ]
        theirs = texture.haralick_features(matrices, ignore_zeros=True, return_mean=True)
        np.testing.assert_allclose(ours, theirs, rtol=0, atol=1e-6)
        plain = texture.haralick(patch, ignore_zeros=True, return_mean=True)
        np.testing.assert_allclose(np.delete(ours, 9), np.delete(plain, 9), rtol=0, atol=1e-6)


def test_a_line_of_alternating_levels_has_one_direction():
    found = features_of(np.array([[[1, 4, 1, 4, 1]]]))
    expected = {"uniformity": 0.5, "contrast": 9, "correlation": -1, "homogeneity": 0.1, "entropy": 1}
    assert {name: found[name] for name in expected} == pytest.approx(expected)


def test_an_even_patch_is_perfectly_smooth():
    found = features_of(np.full((3, 4, 5), 7))
    assert [found[name] for name in ("homogeneity", "correlation", "sum average", "entropy")] == [1, 1, 14, 0]


@pytest.mark.parametrize(
    "patch", [np.zeros((2, 3, 3), int), np.ones((1, 1, 1), int), np.array([[[1, 0, 2]]])]
)
def test_a_patch_without_pairs_has_no_features(patch):
    assert np.isnan(list(features_of(patch).values())).all()


def test_levels_beyond_the_matrix_are_refused():
    with pytest.raises(ValueError, match="between 0 and 32"):
        features_of(np.full((1, 2, 2), 33))


def test_quantising_spans_the_levels_inside_the_mask_only():
    image = np.arange(2000, dtype=np.float32).reshape(1, 40, 50)
    levels = quantise(image, image < 1000)
    assert set(levels[image < 1000]) == set(range(1, LEVELS + 1))
    assert not levels[image >= 1000].any()
    assert (quantise(np.ones((1, 3, 3), np.float32)) == 1).all()

import io

import numpy as np
import pytest
from PIL import Image

from voxlex.core.volume import Volume
from voxlex.imaging.pictures import STACK_SIDE, STACK_VOXELS, patch, stack, still


def decoded(picture):
    return np.asarray(Image.open(io.BytesIO(picture.webp))).astype(int)


def test_proportions_and_the_scale_bar_are_physical():
    data = np.ones((1, 2, 10, 50), np.float32)
    data[..., :5] = 0
    picture = still(Volume(data, spacing=(1, 1, 0.4)), unit="µm", size=100)
    assert picture.bar == (0.25, "5 µm")
    assert (decoded(picture)[:, 60, 1] > 128).sum() == 50


def test_positive_evidence_is_orange_and_negative_blue():
    evidence = np.ones((1, 20, 20), np.float32)
    evidence[..., 10:] = -1
    red, _, blue = decoded(still(Volume(np.zeros((1, 1, 20, 20), np.float32)), evidence=evidence))[
        90, [30, 160]
    ].T
    assert red[0] > blue[0] + 50
    assert blue[1] > red[1] + 50


def test_a_dim_patch_says_how_much_it_was_brightened():
    data = np.zeros((1, 1, 40, 40), np.float32)
    data[..., 30:], data[..., 5:10, :10] = 1, 0.08
    assert patch(Volume(data), np.s_[:, :10, :10], caption="a").caption == "a\nbrightened 10×"


@pytest.mark.parametrize("shape", [(1, 1, 1, 1), (6, 2, 1, 9), (2, 1, 3, 3000), (1, 40, 150, 130)])
def test_any_sample_fits_the_viewer_at_its_true_size(shape):
    volume = Volume(np.ones(shape, np.float32), np.ones(shape[1:], bool), (2, 1, 1))
    evidence = np.zeros(shape[1:], np.float32)
    shown = stack(volume, evidence, name="", legend=("", ""), rgb=False, unit="px")
    assert shown.evidence.size <= STACK_VOXELS
    assert max(shown.evidence.shape) <= STACK_SIDE
    assert shown.extent == (2 * shape[1], *shape[2:])
    assert decoded(still(volume, evidence=evidence, size=32)).shape == (32, 32, 3)

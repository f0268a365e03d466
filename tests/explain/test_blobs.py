import numpy as np
import pytest

from voxlex.explain.blobs import STRONG_SHARE, choose_threshold, draw_voxels, measure_blobs


def test_blobs_connect_through_faces_only():
    strength = np.zeros((5, 9, 9), np.float32)
    strength[1:3, 2:4, 2:5] = 3
    strength[3, 4, 5] = 5
    strength[4, 8, 8] = 1
    np.testing.assert_allclose(measure_blobs(strength, 1), [[12, 1.5, 2.5, 3, 3], [1, 3, 4, 5, 5]])


def test_nothing_above_the_threshold_gives_no_rows():
    assert measure_blobs(np.zeros((1, 1, 1), np.float32), 0).shape == (0, 5)


def test_the_threshold_weighs_samples_equally_and_ignores_what_is_outside_masks():
    small = np.linspace(1, 2, 1000).reshape(1, 10, 100)
    large = np.zeros((20, 50, 50))
    large[:10] = 99
    threshold = choose_threshold([draw_voxels(small, None), draw_voxels(large, large == 0)])
    assert threshold == pytest.approx(2 - 2 * STRONG_SHARE, abs=0.02)

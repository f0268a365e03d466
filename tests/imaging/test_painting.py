import itertools

import numpy as np
import pytest

from voxlex.core.bag import Bag
from voxlex.imaging.painting import paint

SHAPES = [(9, 20, 23), (1, 31, 17), (1, 1, 1), (2, 1, 40)]


def random_case(shape, seed, masked):
    rng = np.random.default_rng(seed)
    centres = np.round(rng.random((80, 3)) * (np.array(shape) - 1) * 2) / 2
    radii = rng.choice([0, 1.5, 4, 30], 80)
    bag = Bag(np.zeros((80, 1)), centres.astype(np.float32), radii.astype(np.float32), (0.4, 1, 1))
    mask = rng.random(shape) < 0.6
    mask[tuple(centres.astype(int).T)] = True
    return bag, rng.normal(size=80), mask if masked else None


def plain_paint(bag, scores, shape, mask):
    painted = np.zeros(shape)
    for centre, radius, score in zip(bag.centres, bag.radii, scores, strict=True):
        window = np.ones(shape) if mask is None else mask.astype(float)
        for axis, places in enumerate(np.indices(shape)):
            distance = np.abs(places - centre[axis]) / (radius * bag.aspect[axis] + 1)
            window *= np.where(distance < 1, np.cos(distance * np.pi / 2) ** 2, 0)
        painted += score * window / window.sum()
    return painted


@pytest.mark.parametrize("masked", [False, True])
@pytest.mark.parametrize("shape", SHAPES)
def test_agrees_with_one_window_a_point_and_keeps_the_sum(shape, masked):
    bag, scores, mask = random_case(shape, 0, masked)
    painted = paint(bag, scores, shape, mask=mask)
    np.testing.assert_allclose(painted, plain_paint(bag, scores, shape, mask), atol=1e-5)
    assert painted.sum(dtype=np.float64) == pytest.approx(scores.sum(), abs=1e-5)
    assert mask is None or not painted[~mask].any()


@pytest.mark.parametrize("masked", [False, True])
def test_tiles_equal_the_whole(masked):
    shape = (9, 20, 23)
    bag, scores, mask = random_case(shape, 1, masked)
    mask = None if mask is None else mask * np.uint16(256)
    whole = paint(bag, scores, shape, mask=mask)
    for corner in itertools.product(*(range(0, size, 8) for size in shape)):
        box = tuple(slice(start, start + 8) for start in corner)
        np.testing.assert_allclose(paint(bag, scores, shape, mask=mask, box=box), whole[box], atol=1e-7)


def test_points_off_the_mask_or_the_grid_keep_their_score():
    mask = np.zeros((1, 30, 30), bool)
    mask[0, :3, :3] = True
    bag = Bag(np.zeros((2, 1)), np.float32([[0, 20, 20], [-1, 99, 5]]), np.float32([2, 2]))
    assert paint(bag, np.array([1.0, 2.0]), mask.shape, mask=mask).sum() == pytest.approx(3)


def test_an_empty_bag_paints_nothing():
    bag = Bag(np.zeros((0, 1)), np.zeros((0, 3), np.float32), np.zeros(0, np.float32))
    assert not paint(bag, np.zeros(0), (2, 3, 4)).any()

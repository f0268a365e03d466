from pathlib import Path

import numpy as np
import pytest

from voxlex import VoxlexError
from voxlex.core.plan import Plan
from voxlex.core.sample import Sample, Study
from voxlex.core.volume import Volume
from voxlex.descriptors import DESCRIPTORS
from voxlex.features.sources import Source
from voxlex.io.pixels import intensity_range, pixel_stats
from voxlex.study import planning


def sample(name, spacing=(1.0, 0.5, 0.5), names=("",), shape=(10, 40, 40), voxels=4000):
    return Sample(
        id=name,
        path=Path(name),
        listed_path=name,
        label=None,
        group=name,
        shape=shape,
        voxels=voxels,
        spacing=spacing,
        channels=tuple(range(len(names))),
        channel_names=names,
    )


def make_plan(samples, **options):
    study, plan = planning.make_plan(Study(samples=samples, grouping=""), **options)
    return plan, study.samples, study.notes


def follow_plan(samples, plan):
    return planning.follow_plan(Study(samples=samples, grouping=""), plan).samples


def test_mixed_voxel_sizes_share_the_coarsest_grid():
    plan, _, notes = make_plan([sample("a"), sample("b", (2.0, 0.25, 0.25))])
    assert plan.spacing == (2.0, 0.5, 0.5)
    assert "range from 1 × 0.25 × 0.25" in notes[0]


def test_object_size_is_that_of_an_equal_ball_and_ignores_one_more_image():
    ball = round(4 / 3 * np.pi * 8**3 / 0.25)
    samples = [sample(f"{number}", voxels=ball + 100 * number) for number in range(5)]
    assert make_plan(samples)[0].object_size == 16
    assert make_plan(samples[:4])[0] == make_plan(samples)[0]


def test_channels_in_another_order_are_matched_by_name():
    plan, samples, _ = make_plan([sample("a", names=("DAPI", "GFP")), sample("b", names=("GFP", "DAPI"))])
    assert (plan.channels, samples[1].channels) == (("DAPI", "GFP"), (1, 0))
    [picked] = follow_plan([sample("c", names=("RFP", "GFP", "DAPI"))], plan)
    assert picked.channels == (2, 1)


@pytest.mark.parametrize(
    ("odd", "fix"),
    [
        (sample("odd.tif", (None, None, None), ("DAPI", "GFP")), "--spacing"),
        (sample("odd.tif", names=("DAPI",)), "--channels"),
        (sample("odd.tif", names=("DAPI", "RFP")), "--channels"),
        (sample("odd.tif", names=("DAPI", "GFP"), shape=(1, 40, 40)), "--axes"),
        (sample("odd.tif", (1.0, 0.0005, 0.0005), ("DAPI", "GFP")), "--spacing"),
    ],
)
def test_an_image_that_does_not_fit_is_named_with_the_fix(odd, fix):
    usual = sample("usual.tif", names=("DAPI", "GFP"))
    with pytest.raises(VoxlexError, match=f"odd.tif.*{fix}"):
        make_plan([usual, odd])
    with pytest.raises(VoxlexError, match=f"odd.tif.*{fix}"):
        follow_plan([odd], make_plan([usual])[0])


def test_channels_picked_by_the_user_may_have_other_names():
    pair = [sample("a", names=("DAPI", "GFP")), sample("b", names=("405", "488"))]
    assert make_plan(pair, chosen_channels=True)[0].channels == ("1", "2")


@pytest.mark.parametrize(
    ("values", "expected"),
    [
        ([3, 100], (0, 255)),
        ([0, 255], (0, 255)),
        ([90, 3000], (0, 4095)),
        ([0.1, 0.7], (0, 1)),
        ([-3.5, 6.5], (-4, 8)),
    ],
)
def test_the_intensity_range_follows_the_values_and_not_their_type(values, expected):
    volume = Volume(np.array(values * 8, np.float32).reshape(1, 1, 4, 4))
    assert intensity_range([pixel_stats(volume)]) == expected


def test_a_voxel_grid_descriptor_sees_a_finer_image_on_the_plans_grid():
    coarse = np.random.default_rng(0).random((1, 10, 20, 20), np.float32)
    source, plan = Source(DESCRIPTORS.create("lbp-top")), Plan(calibrated=True)
    bag = source.describe(Volume(coarse), plan)
    finer = source.describe(Volume(coarse.repeat(2, 2).repeat(2, 3), spacing=(1.0, 0.5, 0.5)), plan)
    np.testing.assert_allclose(finer.centres, bag.centres * [1, 2, 2] + [0, 0.5, 0.5])
    np.testing.assert_allclose(finer.radii[0] * np.array(finer.aspect), bag.radii[0] * np.array([1, 2, 2]))

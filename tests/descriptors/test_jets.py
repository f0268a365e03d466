from dataclasses import replace

import numpy as np
import pytest
from scipy import ndimage
from support.textures import ellipsoid, texture

import voxlex
from voxlex.core.errors import VoxlexError
from voxlex.core.plan import Plan
from voxlex.core.volume import Volume
from voxlex.descriptors.jets import Jets
from voxlex.descriptors.jets.derivatives import _filters, derivatives, local_mean
from voxlex.descriptors.jets.invariants import eigenvalues
from voxlex.descriptors.jets.lattice import choose_lattice

ORDERS = [
    (0, 0, 0),
    (1, 0, 0),
    (0, 1, 0),
    (0, 0, 1),
    (2, 0, 0),
    (0, 2, 0),
    (0, 0, 2),
    (1, 1, 0),
    (1, 0, 1),
    (0, 1, 1),
]


def rough(shape, seed=0):
    return 10 + texture(shape, seed)


def in_order(descriptors):
    return np.sort(descriptors, axis=0)


@pytest.mark.parametrize("shape", [(17, 30, 41), (2, 5, 60), (1, 40, 33)])
def test_derivatives_match_scipy_at_the_lattice_points(shape):
    data, sigmas = texture(shape), np.array([1.5, 2.0, 3.1])
    lattice = choose_lattice(Volume(data[None], rough(shape, 1) > 9.5), 300)
    points = tuple(lattice.centres.astype(int).T)
    found = derivatives(data, lattice, sigmas)
    for row, order in zip(found, ORDERS, strict=True):
        expected = data
        for axis in range(3):
            expected = ndimage.correlate1d(expected, _filters(sigmas[axis])[order[axis]], axis)
        np.testing.assert_allclose(row, expected[points], atol=1e-5)
    for mean, truncate in ((found[0], 3), (local_mean(data, lattice, sigmas), 2)):
        np.testing.assert_allclose(
            mean, ndimage.gaussian_filter(data, sigmas, truncate=truncate)[points], atol=1e-5
        )


@pytest.mark.parametrize("sigma", [0.1, 0.7, 2.0])
def test_derivatives_of_a_quadric_are_exact_at_any_scale(sigma):
    z, y, x = np.indices((15, 15, 15), np.float32) - 7
    data = z + 2 * y + 3 * x + (4 * z * z + 5 * y * y + 6 * x * x) / 2 + 7 * z * y + 8 * z * x + 9 * y * x
    lattice = choose_lattice(Volume(data[None], (z == 0) & (y == 0) & (x == 0)), 1)
    expected = np.arange(1, 10) * sigma ** np.sum(ORDERS[1:], axis=1)
    np.testing.assert_allclose(derivatives(data, lattice, [sigma] * 3)[1:, 0], expected, rtol=1e-4)


def test_eigenvalues_match_numpy():
    parts = np.random.default_rng(0).normal(size=(6, 500)).astype(np.float32)
    parts[:, :3] = np.transpose([[0, 0, 0, 0, 0, 0], [2, 2, 2, 0, 0, 0], [1, 1, 3, 0, 0, 0]])
    matrices = parts[[[0, 3, 4], [3, 1, 5], [4, 5, 2]]].T
    np.testing.assert_allclose(np.transpose(eigenvalues(parts)), np.linalg.eigvalsh(matrices), atol=2e-3)


@pytest.mark.parametrize(
    "turn", [lambda a: a[::-1], lambda a: a[..., ::-1], lambda a: np.rot90(a, axes=(0, 2))]
)
def test_a_mirror_or_a_quarter_turn_only_reorders_the_descriptors(turn):
    data, mask = rough((22, 37, 40)), rough((22, 37, 40), 1) > 9
    before, after = voxlex.describe(data, mask), voxlex.describe(turn(data), turn(mask))
    np.testing.assert_allclose(in_order(after.descriptors), in_order(before.descriptors), atol=5e-3)


def test_the_result_depends_on_neither_dtype_nor_gain():
    counts = (100 * rough((6, 30, 30))).astype(np.uint16)
    expected = voxlex.describe(counts).descriptors
    np.testing.assert_array_equal(voxlex.describe(counts.astype(np.float32)).descriptors, expected)
    for gain in (1e-20, 3, 1e9):
        np.testing.assert_allclose(voxlex.describe(counts * float(gain)).descriptors, expected, atol=5e-3)


@pytest.mark.parametrize("scaling", ["background", "percentile", "standard", "asinh"])
def test_a_cameras_offset_is_ignored(scaling):
    data, describe = rough((2, 3, 40, 40)), Jets(scaling=scaling).describe
    gains, offsets = np.float32([[3, 0.5], [100, -7]])[..., None, None, None]
    mask, plan = rough((3, 40, 40), 1) > 9, Plan(channels=("a", "b"))
    bags = [describe(Volume(image, mask), plan) for image in (data, gains * data + offsets)]
    np.testing.assert_allclose(bags[0].descriptors, bags[1].descriptors, atol=5e-3, rtol=5e-3)


def test_a_tile_with_its_margin_gives_the_rows_of_the_whole():
    shape, spacing = (5, 30, 200), (2.0, 0.5, 0.5)
    whole = Volume(np.stack([rough(shape), rough(shape, 1)]), rough(shape, 2) > 9, spacing)
    plan = Plan(channels=("a", "b"), spacing=(2.0, 1.0, 1.0), object_size=8, masked=True)
    start = 128 - Jets().margin(whole.census, spacing, plan)[2]
    tile = Volume(
        whole.data[..., start:].copy(), whole.mask[..., start:].copy(), spacing, (0, 0, start), whole.census
    )
    expected, found = Jets().describe(whole, plan), Jets().describe(tile, plan)
    theirs, ours = expected.centres[:, 2] >= 128, found.centres[:, 2] + start >= 128
    assert start > 0
    np.testing.assert_array_equal(found.centres[ours] + tile.origin, expected.centres[theirs])
    np.testing.assert_allclose(found.descriptors[ours], expected.descriptors[theirs], atol=1e-3)


@pytest.mark.parametrize("volumetric", [False, True])
def test_each_column_comes_from_the_channel_that_it_names(volumetric):
    shape = (1 + 5 * volumetric, 24, 24)
    plan = Plan(channels=("a", "b"), volumetric=volumetric, masked=True)
    volume = Volume(np.stack([rough(shape), rough(shape, 1)]), ellipsoid(shape, (9, 9, 9)))
    other = replace(volume, data=np.stack([rough(shape), rough(shape, 2)]))
    changed = (Jets().describe(volume, plan).descriptors != Jets().describe(other, plan).descriptors).any(
        axis=0
    )
    np.testing.assert_array_equal(changed, Jets().column_channels(plan) == 1)


@pytest.mark.parametrize(
    ("plan", "finest", "count"),
    [
        (Plan(calibrated=True, spacing=(0.5, 0.2, 0.2), object_size=11, masked=True), 0.14, 5),
        (Plan(calibrated=True, spacing=(0.2, 0.05, 0.05), object_size=11, masked=True), 0.07, 5),
        (Plan(calibrated=True, spacing=(0.005, 0.005, 0.005), object_size=0.25), 0.0035, 5),
        (Plan(object_size=8, masked=True), 0.7, 4),
        (Plan(object_size=512, masked=True), 1.4, 5),
        (Plan(object_size=2048), 0.7, 5),
    ],
)
def test_scales_follow_voxel_and_object_size(plan, finest, count):
    assert Jets().scales_for(plan).sigmas == pytest.approx(finest * 2.0 ** np.arange(count))


@pytest.mark.parametrize("finest", [1e-3, 1e9])
def test_scales_far_from_the_pixel_size_are_refused(finest):
    with pytest.raises(VoxlexError, match="Set 'finest'"):
        Jets(finest=finest).check_plan(Plan())


def test_a_field_gets_a_bounded_number_of_points():
    small = Volume(np.ones((1, 1, 1, 1), np.float32))
    for shape in [(80, 1024, 1024), (1, 20_000, 20_000), (900, 2048, 2048)]:
        census = replace(small.census, shape=shape, voxels=np.prod(shape))
        field = Volume(np.broadcast_to(small.data, (1, *shape)), whole=census)
        assert 30_000 < choose_lattice(field, Jets().points).inside.size < 100_000


@pytest.mark.parametrize("plane", range(4))
def test_a_mask_one_plane_thick_is_not_missed(plane):
    mask = np.zeros((4, 150, 150), bool)
    mask[plane] = True
    assert 1000 < len(voxlex.describe(rough(mask.shape), mask)) < 10_000


@pytest.mark.parametrize("shape", [(1, 1), (1, 7), (2, 1, 1), (2, 3, 40), (3, 2, 2)])
@pytest.mark.parametrize("level", [0, 0.1, -3e4])
def test_flat_and_thin_images_have_no_structure(shape, level):
    descriptors = voxlex.describe(np.full(shape, level)).descriptors
    assert len(descriptors)
    assert not descriptors.round(1).any()


@pytest.mark.parametrize("depth", [1 / 255, 1, 257])
def test_a_colour_picture_keeps_its_hues_at_any_bit_depth(depth):
    colour = np.float32([30, 90, 200]) * np.float32(depth)
    volume = Volume(np.ones((3, 1, 8, 8), np.float32) * colour[:, None, None, None])
    plan = Plan(channels=("r", "g", "b"), volumetric=False, rgb=True)
    np.testing.assert_allclose(Jets().describe(volume, plan).descriptors[0, :3], [0.15, 0.45, 1], rtol=1e-5)

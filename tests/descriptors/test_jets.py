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


@pytest.mark.parametrize("shape", [(17, 30, 41), (2, 5, 60), (1, 40, 33)])
def test_derivatives_of_a_cut_out_sample_match_scipy_with_zeros_past_the_border(shape):
    data, sigmas = texture(shape), np.array([1.5, 2.0, 3.1])
    volume = Volume(data[None], rough(shape, 1) > 9.5)
    lattice = choose_lattice(volume, 300, volume.census.bounds)
    for row, order in zip(derivatives(data, lattice, sigmas), ORDERS, strict=True):
        expected = data
        for axis, size in enumerate(shape):
            mode = "constant" if size > 1 else "reflect"
            expected = ndimage.correlate1d(expected, _filters(sigmas[axis])[order[axis]], axis, mode=mode)
        np.testing.assert_allclose(row, expected[*lattice.centres.astype(int).T], atol=1e-5)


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
@pytest.mark.parametrize("surroundings", [False, True])
def test_a_cameras_gain_and_offset_are_ignored(scaling, surroundings):
    data, describe = rough((2, 3, 40, 40)), Jets(scaling=scaling, surroundings=surroundings).describe
    gains, offsets = np.float32([[3, 0.5], [100, -7]])[..., None, None, None]
    mask, plan = rough((3, 40, 40), 1) > 9, Plan(channels=("a", "b"), masked=True)
    bags = [describe(Volume(image, mask), plan) for image in (data, gains * data + offsets)]
    np.testing.assert_allclose(bags[0].descriptors, bags[1].descriptors, atol=5e-3, rtol=5e-3)


def test_a_masked_colour_picture_ignores_gain_and_offset_but_not_hue():
    picture, mask = 20 * rough((3, 1, 40, 40)), ellipsoid((1, 40, 40), (9, 15, 12))
    plan = Plan(channels=("r", "g", "b"), volumetric=False, rgb=True, masked=True)
    plain, exposed, tinted = (
        Jets().describe(Volume(image, mask), plan).descriptors
        for image in (picture, 257 * picture + 3000, picture + np.float32([40, 0, 0])[:, None, None, None])
    )
    np.testing.assert_allclose(exposed, plain, atol=5e-3, rtol=5e-3)
    assert (tinted[:, 0] - tinted[:, 1]).mean() > (plain[:, 0] - plain[:, 1]).mean() + 0.1


def cropped(image, mask, margins, seed):
    """The sample in a crop with these margins before and after each axis, amid other neighbours."""
    [box] = ndimage.find_objects(mask.astype(int))
    inside = np.pad(mask[box], margins)
    outside = 30 * seed * rough((len(image), *inside.shape), seed)
    return np.where(inside, np.pad(image[:, *box], [(0, 0), *margins]), outside), inside


def described_in_crops(shape, margins, **options):
    image = rough((3 if "S" in options["axes"] else 2, *shape))
    mask = ellipsoid(shape, np.divide(shape, 2.2)) & (rough(shape, 1) > 8.5)
    for seed, margin in enumerate(margins):
        yield voxlex.describe(*cropped(image, mask, margin, seed), **options)


CROPS_3D = [[(0, 0)] * 3, [(4, 4)] * 3, [(3, 3)] * 3, [(0, 5), (1, 40), (7, 0)]]
CROPS_2D = [[(0, 0), *margins[1:]] for margins in CROPS_3D]


@pytest.mark.parametrize("scaling", ["background", "percentile", "standard", "asinh", "none"])
@pytest.mark.parametrize(
    ("shape", "crops", "axes"),
    [((11, 30, 41), CROPS_3D, "CZYX"), ((1, 90, 71), CROPS_2D, "CZYX"), ((1, 90, 71), CROPS_2D, "SZYX")],
)
def test_neither_the_outside_nor_the_crop_changes_a_bag(shape, crops, axes, scaling):
    tight, *others = described_in_crops(shape, crops, axes=axes, scaling=scaling)
    for bag, margins in zip(others, crops[1:], strict=True):
        np.testing.assert_array_equal(bag.descriptors, tight.descriptors)
        np.testing.assert_array_equal(bag.centres, tight.centres + np.array(margins)[:, 0])
        np.testing.assert_array_equal(bag.radii, tight.radii)


def test_nor_does_the_crop_choose_the_voxels_that_scale_a_large_sample(monkeypatch):
    monkeypatch.setattr("voxlex.core.volume.CENSUS_VOXELS", 500)
    tight, *others = described_in_crops((11, 30, 41), CROPS_3D, axes="CZYX")
    for bag in others:
        np.testing.assert_array_equal(bag.descriptors, tight.descriptors)


@pytest.mark.parametrize(("shape", "crops"), [((11, 30, 41), CROPS_3D), ((1, 90, 71), CROPS_2D)])
def test_with_surroundings_the_outside_is_seen(shape, crops):
    empty, crowded = described_in_crops(shape, [crops[1]] * 2, axes="CZYX", surroundings=True)
    np.testing.assert_array_equal(crowded.centres, empty.centres)
    assert np.abs(crowded.descriptors - empty.descriptors).mean() > 0.1


@pytest.mark.parametrize("holed", [False, True])
def test_a_sample_without_a_mask_has_no_surroundings(holed):
    image = rough((6, 30, 30))
    image[2, 3, 4] = np.nan if holed else 0
    alone, amid = (voxlex.describe(image, surroundings=value) for value in (False, True))
    np.testing.assert_array_equal(alone.descriptors, amid.descriptors)


@pytest.mark.parametrize("shape", [(1, 1, 1), (1, 1, 9), (1, 6, 6), (4, 1, 1)])
def test_the_smallest_masks_get_points_inside_them(shape):
    image, mask = cropped(np.random.default_rng(0).random((1, *shape)), np.ones(shape, bool), [(2, 3)] * 3, 1)
    bag = voxlex.describe(image[0], mask)
    assert len(bag) and np.isfinite(bag.descriptors).all()
    assert mask[*bag.centres.astype(int).T].all()


@pytest.mark.parametrize("surroundings", [False, True])
def test_a_tile_with_its_margin_gives_the_rows_of_the_whole(surroundings):
    shape, spacing, jets = (5, 30, 200), (2.0, 0.5, 0.5), Jets(surroundings=surroundings)
    mask = np.pad(rough((4, 25, 180), 2) > 9, [(1, 0), (2, 3), (13, 7)])
    whole = Volume(np.stack([rough(shape), rough(shape, 1)]), mask, spacing)
    plan = Plan(channels=("a", "b"), spacing=(2.0, 1.0, 1.0), object_size=8, masked=True)
    start = 128 - jets.margin(whole.census, spacing, plan)[2]
    tile = Volume(
        whole.data[..., start:].copy(), whole.mask[..., start:].copy(), spacing, (0, 0, start), whole.census
    )
    expected, found = jets.describe(whole, plan), jets.describe(tile, plan)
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

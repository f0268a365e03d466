"""Each family against phantoms, against scikit-image, and under changes that must not matter."""

from dataclasses import replace

import numpy as np
import pytest
from scipy import ndimage
from skimage import color, measure
from support import known_values as known
from support.known_values import Canvas, measured
from support.plantings import Planting

from voxlex.core.plan import Plan
from voxlex.core.volume import Volume
from voxlex.measures import columns, measure_all, overlay
from voxlex.measures.stains import DENSITIES, in_stains

SETTINGS = [
    {"dimensions": 2, "pixel": 0.2, "noise": 20},
    {"dimensions": 2, "pixel": 0.13, "noise": 3},
    {"dimensions": 3, "pixel": 0.2, "noise": 10},
]


def busy_cell(dimensions=2):
    """Spots, fibres and holes in one channel, and nucleoli in another."""
    drawn = [
        phantom(Canvas(dimensions, noise=3))[0]
        for phantom in (known.filaments, known.nucleoli, known.vacuoles)
    ]
    (fibres, plan), (nucleoli, _), (holes, _) = drawn
    data = np.concatenate([fibres.data + holes.data, nucleoli.data])
    return replace(fibres, data=data), replace(plan, channels=("GFP", "RFP"))


def all_but_brightness(volume, plan):
    return measure_all(volume, plan)[[column.family != "brightness" for column in columns(plan)]]


@pytest.mark.parametrize("settings", SETTINGS, ids=str)
@pytest.mark.parametrize("phantom", known.PHANTOMS)
def test_phantoms_read_their_known_values(phantom, settings):
    for name, (error, relative) in known.errors(phantom, range(3), **settings).items():
        assert abs(error) <= (0.5 if not relative else 0.1 if "count" in name else 0.15), name


@pytest.mark.parametrize("dimensions", [2, 3])
def test_agreement_with_scikit_image(dimensions):
    volume, plan = known.overlapping(Canvas(dimensions))[0]
    volume = replace(volume, mask=volume.mask & ~(Canvas(dimensions).distance((0, 7, 3), (9, 1, 1)) < 3))
    ours, axes = measured(volume, plan), (slice(None),) if dimensions == 3 else (0,)
    mask, (first, second) = volume.mask[axes], volume.data[:, *axes]
    [region] = measure.regionprops(mask.astype(int), first, spacing=volume.spacing[plan.axes])
    [outline] = measure.regionprops(volume.mask.any(axis=0).astype(int))
    assert ours["volume" if dimensions == 3 else "area"] == pytest.approx(region.area)
    assert ours["raw brightness (A)"] == pytest.approx(region.intensity_mean, rel=1e-5)
    assert ours["solidity"] == pytest.approx(outline.solidity) and outline.solidity < 0.97
    ratio = ours["elongation"] * ours.get("flatness", 1)
    assert ratio == pytest.approx(region.axis_major_length / region.axis_minor_length, rel=0.01)
    pearson = measure.pearson_corr_coeff(first, second, mask)[0]
    assert ours["Pearson's correlation (A, B)"] == pytest.approx(pearson, abs=1e-4)
    manders = measure.manders_coloc_coeff((first - known.OFFSET).clip(0), second > known.OFFSET + 150, mask)
    assert ours["Manders' overlap (A, B)"] == pytest.approx(manders, rel=0.06)


@pytest.mark.parametrize("dimensions", [2, 3])
def test_the_correlation_of_detail_sees_spots_and_not_a_smooth_signal(dimensions):
    volume, plan = known.overlapping(Canvas(dimensions))[0]
    random, slope = np.random.default_rng(0), np.linspace(0, 300, volume.shape[2], dtype=np.float32)
    own, other = ndimage.gaussian_filter(
        300 * (random.random((2, *volume.shape)) < 0.004), (0, 0, 1, 1), output="f4"
    )
    together, apart = (
        measured(replace(volume, data=np.stack(pair)), plan)
        for pair in ((own + slope, own + slope[::-1]), (own + slope, other + slope))
    )
    assert together["correlation of detail (A, B)"] > 0.6 > 0.35 > apart["correlation of detail (A, B)"]
    assert together["Pearson's correlation (A, B)"] < 0 < 0.9 < apart["Pearson's correlation (A, B)"]


@pytest.mark.parametrize("masked", [True, False])
@pytest.mark.parametrize("dimensions", [2, 3])
def test_gain_and_offset_change_only_the_brightness(dimensions, masked):
    volume, plan = busy_cell(dimensions)
    volume, plan = replace(volume, mask=volume.mask if masked else None), replace(plan, masked=masked)
    changed = replace(volume, data=3 * volume.data + 2000)
    np.testing.assert_allclose(
        all_but_brightness(changed, plan), all_but_brightness(volume, plan), 2e-3, 1e-4
    )
    before, after = (measured(each, plan)["mean brightness (GFP)"] for each in (volume, changed))
    assert after == pytest.approx(3 * before, rel=1e-3)


@pytest.mark.parametrize("dimensions", [2, 3])
def test_the_margin_and_the_outside_make_no_difference(dimensions):
    volume, plan = busy_cell(dimensions)
    cropped = replace(volume, data=volume.data[..., 3:, :-2].copy(), mask=volume.mask[..., 3:, :-2].copy())
    np.testing.assert_array_equal(measure_all(cropped, plan), measure_all(volume, plan))

    before, after = measured(volume, plan), measured(replace(volume, data=volume.data * volume.mask), plan)
    changed = [name for name in before if not np.array_equal(before[name], after[name], equal_nan=True)]
    assert {name.split(" (")[0] for name in changed} == {"mean brightness", "total brightness"}
    assert np.isnan([after[name] for name in changed]).all()


def test_finer_pixels_are_measured_on_the_plans_grid():
    (coarse, plan), truth = known.puncta(Canvas(pixel=0.2))
    fine = known.puncta(Canvas(pixel=0.05, noise=40))[0][0]
    first, second = measured(coarse, plan), measured(fine, plan)
    assert first["spot count"] == second["spot count"] == truth["spot count"]
    assert second["spot size"] == pytest.approx(first["spot size"], rel=0.15)
    column = next(each for each in columns(plan) if each.measure == "spot count")
    assert measure.label(overlay(column, fine, plan)).max() == truth["spot count"]


@pytest.mark.parametrize(
    ("family", "name"), [("spots", "spot count"), ("fibres", "fibre length"), ("holes", "hole count")]
)
def test_a_planted_change_moves_its_own_family_and_not_the_others(family, name):
    volume, plan = known.smoothly_textured(Canvas(noise=5))[0]
    planting = Planting(volume, 0, np.random.default_rng(0))
    planting.floor, planting.height = known.OFFSET, 2 * known.GLOW
    found = measured(getattr(planting, family)(), plan)
    units = {"spot count": 1, "hole count": 1, "fibre length": 4}
    moved = {key: found[key] / unit for key, unit in units.items()}
    assert moved.pop(name) >= 2 > max(moved.values())


def test_overlays_show_what_was_counted():
    canvas = Canvas(3)
    heights = canvas.balls(3, 1.3)
    volume, plan = canvas.sample(100 + 0 * heights, 100 + 150 * heights)
    pictures = {column.name: overlay(column, volume, plan) for column in columns(plan)}
    assert all(each is None or (each.shape, each.dtype) == (volume.shape, bool) for each in pictures.values())
    drawn, true = pictures["spot count (B)"], heights > 0.5
    assert (drawn & true).sum() / (drawn | true).sum() > 0.7 and not pictures["spot count (A)"].any()
    assert 0.8 < np.median(canvas.radius[pictures["rim enrichment (A)"]]) < 1


def test_a_colour_picture_is_measured_in_its_stains():
    canvas = Canvas(noise=0)
    nucleus = sum(canvas.distance((0, y, x)) < 2.2 for y, x in ((-1, -4), (0.5, 0), (-1, 4))) > 0
    amounts = np.array([0.8 * nucleus, 0.2 * canvas.mask, 0 * nucleus])
    colours = 240 * 10 ** -np.einsum("sc,szyx->czyx", DENSITIES, amounts)
    volume = Volume((colours + canvas.random.normal(0, 1, colours.shape)).astype(np.float32), canvas.mask)
    plan = Plan(("1", "2", "3"), rgb=True, volumetric=False, masked=True, object_size=90)
    found = measured(volume, plan)
    assert found["nuclear lobes"] == 3 and found["lobes"] == 1
    assert found["mean brightness (pink stain)"] == pytest.approx(0.2, abs=0.02)
    assert found["mean brightness (blue nuclear stain)"] == pytest.approx(
        amounts[0][canvas.mask].mean(), abs=0.02
    )
    theirs = color.rgb2hed(np.moveaxis(volume.data[:, 0], 0, -1) / 255)[..., 0]
    assert np.corrcoef(theirs.ravel(), in_stains(volume, plan).data[0].ravel())[0, 1] > 0.999


@pytest.mark.parametrize("masked", [True, False])
@pytest.mark.parametrize(
    "shape", [(1, 1, 1), (1, 1, 30), (1, 2, 2), (2, 3, 3), (30, 1, 1), (1, 40, 40), (12, 9, 9)]
)
def test_odd_samples_give_a_value_or_nan_for_every_column(shape, masked):
    random = np.random.default_rng(0)
    data = np.array([random.poisson(5, shape), np.full(shape, 7), 1e12 * random.random(shape)], np.float32)
    mask = random.random(shape) < 0.5
    mask.flat[-1] = True
    plan = Plan(("a", "flat", "huge"), volumetric=shape[0] > 1, masked=masked, shape=shape)
    for volume in (Volume(data), Volume(data, mask)):
        found = measured(volume, plan)
        assert not np.isinf(list(found.values())).any() and found["spot count (flat)"] == 0
        assert np.isnan(
            [found[f"{name} (flat)"] for name in ("spot size", "rim enrichment", "unevenness")]
        ).all()
        for column in columns(plan):
            picture = overlay(column, volume, plan)
            assert picture is None or picture.shape == shape


def test_columns_are_named_and_worded_from_the_plan():
    one = {column.name: column for column in columns(Plan(masked=True, calibrated=True))}
    assert (one["spot count"].higher, one["spot count"].unit, one["volume"].unit) == (
        "more spots",
        "a cell",
        "µm³",
    )
    assert one["rim enrichment"].lower == "less of the signal at the rim" and one["volume"].channels == ()
    listed = columns(Plan(("GFP", "2", "GFP"), volumetric=False))
    several = {column.name: column for column in listed}
    assert len(several) == len(listed) and "acquisition" not in {column.family for column in listed}
    assert several["spot size (channel 2)"].higher == "larger spots in channel 2"
    assert several["Manders' overlap (channel 2, GFP 1)"].channels == ("2", "GFP")

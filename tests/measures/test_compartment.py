import math
from dataclasses import replace

import numpy as np
import pytest
from scipy import ndimage
from support.inputs import study_of
from support.nuclei_fields import cell_field

from voxlex.core.plan import Plan
from voxlex.core.volume import Region, Volume
from voxlex.features.measuring import join_tiles, measure_tile, read_measures
from voxlex.io.pixels import read_volume
from voxlex.io.regions import open_region
from voxlex.measures import columns, compartment, measure_all, overlay
from voxlex.measures.compartment_zones import zones_of
from voxlex.study.planning import make_plan

GRIDS = {"2D": (1, 0.5, 0.5), "2D fine": (1, 0.25, 0.25), "3D": (1.2, 0.5, 0.5), "3D fine": (0.6, 0.3, 0.3)}
KINDS = ["field", "crop", "cell", "cell and nucleus", "field and nuclei"]
OURS = [
    compartment.nuclear_share,
    compartment.nucleus_to_cytoplasm,
    compartment.perinuclear_ratio,
    compartment.nuclear_envelope_ratio,
    compartment.nuclear_size,
    compartment.nucleus_to_cell_size,
]


def phantom(kind, grid="2D", **details):
    spacing, deep, side = GRIDS[grid], "3D" in grid, 44 if "field" in kind else 22
    shape = round(15 / spacing[0]) if deep else 1, *[int(side / spacing[2])] * 2
    image, cells, nuclei = cell_field(shape, spacing, **details)
    mask, nucleus = cells > 0 if "cell" in kind else None, nuclei > 0 if "and" in kind else None
    plan = Plan(("GFP", "DAPI"), volumetric=deep, calibrated=True, spacing=spacing, object_size=16)
    plan = replace(plan, shape=shape, masked=mask is not None, nucleus_masks=nucleus is not None)
    return Volume(image, mask, spacing, nucleus=nucleus), plan


def values(volume, plan):
    return np.hstack([each(volume, plan)[0] for each in OURS])


@pytest.mark.parametrize("grid", GRIDS)
@pytest.mark.parametrize("kind", KINDS)
def test_known_ratios_and_sizes(kind, grid):
    size, of_cell = (4 / 3 * math.pi * 48, 48 / 486) if "3D" in grid else (math.pi * 16, 16 / 81)
    for seed, (ratio, noise) in enumerate((one, two) for one in (0.3, 3) for two in (2, 10, 30)):
        volume, plan = phantom(kind, grid, ratio=ratio, noise=noise, seed=seed)
        share, found, _, _, nuclear, relative = values(volume, plan)
        assert (share, found, nuclear) == pytest.approx((ratio / (1 + ratio), ratio, size), rel=0.15), noise
        assert relative == pytest.approx(of_cell if plan.masked else math.nan, rel=0.15, nan_ok=True)


@pytest.mark.parametrize("kind", KINDS)
def test_gain_and_offset_change_nothing(kind):
    volume, plan = phantom(kind)
    other = replace(volume, data=volume.data * np.float32(1e-3) - 2)
    np.testing.assert_allclose(values(other, plan), values(volume, plan), rtol=0.005)


@pytest.mark.parametrize(("low", "high", "raised"), [(1.2, 2.4, 0), (-0.4, 0.4, 1)])
def test_a_ring_and_an_envelope_are_told_apart(low, high, raised):
    volume, plan = phantom("cell and nucleus", "2D fine", ratio=1)
    beyond = (
        ndimage.distance_transform_edt(~volume.nucleus[0]) - ndimage.distance_transform_edt(volume.nucleus[0])
    ) / 4
    ringed = replace(volume, data=volume.data + np.float32(200) * ((low < beyond) & (beyond < high)))
    np.testing.assert_allclose(values(volume, plan)[2:4], 1, rtol=0.1)
    found = values(ringed, plan)[2:4]
    assert found[raised] > 1.6 and found[1 - raised] < 1.15


def test_cells_that_do_not_express_a_channel_are_not_averaged():
    image, cells, _ = cell_field((1, 176, 176), GRIDS["2D"], ratio=3)
    silent = ndimage.maximum_filter((cells > 0) & (cells < 11), 5)
    image[0, silent] = np.random.default_rng(1).normal(500, 5, silent.sum())
    volume, plan = phantom("field")
    assert values(replace(volume, data=image), plan)[1] == pytest.approx(3, rel=0.1)


def test_touching_nuclei_are_parted_and_a_neighbour_at_the_border_is_left_out():
    y, x = np.indices((90, 90))
    discs = np.any([np.hypot(y - 30, x - centre) < 10 for centre in (30, 48, 88)], axis=0)
    data = np.random.default_rng(0).normal([[[0]], [[100]]] * discs, 3).astype(np.float32)[:, None]
    volume, plan = Volume(data), Plan(("GFP", "DAPI"), volumetric=False)
    assert len(zones_of(volume, plan).measured) == 2
    assert compartment.nuclear_size(volume, plan) == pytest.approx(math.pi * 100, rel=0.07)


def test_a_crop_is_measured_by_the_cell_at_its_centre():
    volume, plan = phantom("crop")
    volume.data[1, :, 2:9, 2:9] += 300
    assert values(volume, plan)[4] == pytest.approx(math.pi * 16, rel=0.1)


def test_transmitted_light_has_no_level():
    volume, plan = phantom("crop")
    assert np.isnan(values(volume, replace(plan, channels=("Bright field", "DAPI")))[:4]).all()


@pytest.mark.parametrize("grid", ["2D", "3D"])
@pytest.mark.parametrize(
    "fault", ["tight", "loose", "chromocentres", "same", "empty", "absent", "noise", "flat"]
)
def test_without_a_nucleus_or_a_cytoplasm_all_is_empty(fault, grid):
    volume, plan = phantom("cell and nucleus", grid)
    nucleus, random = volume.nucleus, np.random.default_rng(0)
    dots = ndimage.maximum_filter(random.random(nucleus.shape) < 0.015, (1, 3, 3)) & nucleus
    changes = {
        "tight": {"mask": nucleus},
        "loose": {"mask": ndimage.binary_dilation(nucleus)},
        "chromocentres": {"mask": nucleus, "data": volume.data + np.float32(600) * dots},
        "same": {"mask": nucleus},
        "empty": {"nucleus": nucleus & False},
        "absent": {"nucleus": None},
        "noise": {"data": random.normal(9, 1, volume.data.shape).astype(np.float32)},
        "flat": {"data": 0 * volume.data},
    }
    plan = replace(plan, nucleus_masks=fault in ("same", "empty", "absent"))
    assert np.isnan(values(replace(volume, **changes[fault]), plan)).all()


@pytest.mark.parametrize("shape", [(1, 1, 1), (1, 3, 50), (1, 50, 1), (4, 2, 2), (2, 5, 5)])
def test_tiny_images_give_a_row(shape):
    data = np.random.default_rng(0).random((2, *shape), np.float32) ** 20
    for kind in KINDS:
        plan = phantom(kind)[1]
        volume = Volume(data, np.ones(shape, bool), nucleus=data[1] > 1e-3 if plan.nucleus_masks else None)
        assert not np.isinf(found := values(volume, plan)).any() and len(found) == len(OURS)


def test_the_sums_agree_with_numpy():
    volume, plan = phantom("field", "3D")
    zones = zones_of(volume, plan)
    expected = np.zeros_like(zones.sums)
    for sums, data in zip(expected, [*volume.data, np.ones(volume.shape)], strict=True):
        np.add.at(sums, (zones.zones, zones.cells), data * (zones.cells > 0))
    np.testing.assert_allclose(zones.sums, expected)


def test_the_table_has_words_and_a_picture_and_needs_a_sign_of_the_nucleus():
    volume, plan = phantom("cell")
    named = {column.name: column for column in columns(plan)}
    row = dict(zip(named, measure_all(volume, plan), strict=True))
    assert row["nucleus to cytoplasm (GFP)"] == pytest.approx(0.5, rel=0.1)
    assert math.isnan(row["nucleus to cytoplasm (DAPI)"])
    assert named["nuclear share (GFP)"].higher == "more of GFP in the nucleus"
    truth = phantom("cell and nucleus")[0].nucleus
    nucleus, ring = (
        overlay(named[f"{name} (GFP)"], volume, plan) for name in ("nuclear share", "perinuclear ratio")
    )
    assert (nucleus ^ truth).sum() < 0.1 * truth.sum() < ring.sum() and not (ring & truth).any()
    assert "compartment" not in {column.family for column in columns(replace(plan, channels=("1", "2")))}


@pytest.mark.parametrize("kind", ["field", "cell and nucleus"])
def test_tiles_agree_with_the_whole(kind):
    volume, plan = phantom(kind, "2D fine", ratio=3)
    region, side = Region(volume.data, volume.mask, volume.nucleus), volume.shape[1]
    boxes = [(slice(0, 1), slice(top, top + side // 2), slice(0, side)) for top in (0, side // 2)]
    tiles = [measure_tile(read_volume(region, volume.spacing, box), plan, 2) for box in boxes]
    row = dict(zip(columns(plan), read_measures(join_tiles(tiles, plan))[0], strict=True))
    found = [value for column, value in row.items() if column.name in ("nuclear size", "nuclear share (GFP)")]
    assert found == pytest.approx([math.pi * 16, 0.75], rel=0.1)


def test_a_stained_cell_has_a_dark_lobed_nucleus():
    y, x = np.indices((80, 80))
    cell = np.hypot(y - 40, x - 40) < 30
    lobes = np.any([np.hypot(y - 40, x - centre) < 10 for centre in (27, 53)], axis=0)
    colours = np.array([(245, 240, 200), (225, 170, 165), (110, 30, 110)])[cell.astype(int) + lobes]
    data = np.random.default_rng(0).normal(colours, 4).transpose(2, 0, 1)[:, None].astype(np.float32)
    plan = Plan(("1", "2", "3"), rgb=True, volumetric=False, masked=True, shape=(1, 80, 80))
    place = [column.name for column in columns(plan)].index("nucleus to cell size")
    assert measure_all(Volume(data, cell[None]), plan)[place] == pytest.approx(2 / 9, rel=0.1)
    assert np.isnan(measure_all(Volume(data, lobes[None]), plan)[place])


def test_whole_fields_of_the_translocation_assay(shared):
    study, plan = make_plan(study_of(shared / "data/translocation/samples.csv"))
    low, high = (
        np.array(
            [
                values(read_volume(open_region(one), plan.spacing), plan)[0]
                for one in study.samples
                if one.label == label
            ]
        )
        for label in ("negative", "positive")
    )
    assert low.max() < 0.5 < high.min()
    assert 1 - 3 * (low.std(ddof=1) + high.std(ddof=1)) / (high.mean() - low.mean()) > 0.85

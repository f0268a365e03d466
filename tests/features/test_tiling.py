import numpy as np
import pytest
from support.cells import SPACING, cell, cells, write_sheet

import voxlex
from voxlex.assays.profiling import Profiling
from voxlex.features import tiling
from voxlex.features.measuring import measures_source
from voxlex.io.maps import write_image

SHAPE = (9, 700, 333)


@pytest.mark.parametrize("seed", range(20))
def test_cores_cover_the_grid_once_inside_their_margins(seed):
    random = np.random.default_rng(seed)
    shape, margin = tuple(random.integers(1, 200, 3).tolist()), tuple(random.integers(0, 40, 3).tolist())
    covered = np.zeros(shape, np.uint8)
    for core, padded in tiling.cut(shape, margin, 50_000):
        covered[core] += 1
        for own, wide, reach, size in zip(core, padded, margin, shape, strict=True):
            assert wide.start % tiling.GRAIN == 0
            assert wide.start <= max(0, own.start - reach) and wide.stop >= min(size, own.stop + reach)
    assert (covered == 1).all()


@pytest.fixture(scope="module")
def field(tmp_path_factory):
    folder, mask = tmp_path_factory.mktemp("field"), np.ones(SHAPE, np.uint8)
    mask[:, :300, :200] = 0
    write_image(folder / "field.ome.tif", cell("medium", 0, SHAPE), axes="ZYX", spacing=SPACING)
    write_image(folder / "mask.ome.tif", mask, axes="ZYX", spacing=SPACING)
    return write_sheet(folder / "samples.csv", [{"path": "field.ome.tif", "mask": "mask.ome.tif"}])


def in_small_tiles(monkeypatch, tmp_path):
    monkeypatch.setenv("VOXLEX_CACHE", str(tmp_path / "cache"))
    monkeypatch.setattr(tiling, "TILE_VALUES", 2**19)
    monkeypatch.setattr(tiling, "PRELOAD_BYTES", 0)


@pytest.mark.parametrize("name", ["default", "sift-hog", "srp", "lbp-top", "shape"])
def test_tiles_give_the_bag_of_the_whole(field, name, tmp_path, monkeypatch):
    whole = Profiling(field, {}, name).described
    in_small_tiles(monkeypatch, tmp_path)
    tiled = Profiling(field, {}, name).described
    assert tiled.stats == whole.stats
    for key in set(whole.bags[0]) - {measures_source().key}:
        bag = whole.bags[0][key]
        np.testing.assert_allclose(tiled.bags[0][key].centres, bag.centres, atol=1e-3)
        np.testing.assert_allclose(tiled.bags[0][key].descriptors, bag.descriptors, rtol=1e-3, atol=1e-3)


@pytest.mark.parametrize("surroundings", [False, True])
def test_tiles_find_the_box_of_a_mask_that_is_clear_of_the_border(surroundings, tmp_path, monkeypatch):
    mask = np.zeros(SHAPE, np.uint8)
    mask[1:, 201:660, 5:320] = 1
    mask[:, :400, :200] = 0
    write_image(tmp_path / "field.ome.tif", cell("medium", 0, SHAPE), axes="ZYX", spacing=SPACING)
    write_image(tmp_path / "mask.ome.tif", mask, axes="ZYX", spacing=SPACING)
    sheet = write_sheet(tmp_path / "samples.csv", [{"path": "field.ome.tif", "mask": "mask.ome.tif"}])
    (tmp_path / "recipe.toml").write_text(
        f'[[blocks]]\ndescriptor = {{ name = "jets", surroundings = {str(surroundings).lower()} }}\n'
        'encoder = "fisher"\n'
    )

    def bag():
        return max(Profiling(sheet, {}, tmp_path / "recipe.toml").described.bags[0].values(), key=len)

    monkeypatch.setattr("voxlex.core.volume.CENSUS_VOXELS", 2000)
    whole = bag()
    in_small_tiles(monkeypatch, tmp_path)
    tiled = bag()
    np.testing.assert_array_equal(tiled.centres, whole.centres)
    np.testing.assert_allclose(tiled.descriptors, whole.descriptors, rtol=1e-3, atol=1e-3)


def test_a_large_sample_gets_the_same_decision_and_map_as_ome_zarr(field, tmp_path, monkeypatch):
    model = voxlex.Classifier(spacing=SPACING).fit(*cells(3)).model_
    whole = voxlex.predict(model, field, tmp_path / "whole")
    in_small_tiles(monkeypatch, tmp_path)
    tiled = voxlex.predict(model, field, tmp_path / "tiled")
    assert tiled.predictions["decision"][0] == pytest.approx(whole.predictions["decision"][0], abs=1e-4)
    assert tiled.predictions["map"][0].endswith(".ome.zarr")
    expected, painted = (voxlex.read_image(one.folder / one.predictions["map"][0]) for one in (whole, tiled))
    assert painted.spacing == SPACING
    np.testing.assert_allclose(painted.data, expected.data, atol=1e-3 * np.abs(expected.data).max())


def test_a_descriptor_without_tiles_refuses_what_would_not_fit(field, tmp_path, monkeypatch):
    in_small_tiles(monkeypatch, tmp_path)
    monkeypatch.setattr(tiling, "memory_limit", lambda: 2**20)
    with pytest.raises(voxlex.VoxlexError, match=r"field.ome.tif in one piece.*default recipe"):
        voxlex.profile(field, tmp_path / "out", recipe="shape")

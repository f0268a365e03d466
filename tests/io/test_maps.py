import numpy as np
import pytest
import tifffile
import zarr

from voxlex.io import maps
from voxlex.io.reading import read_image
from voxlex.io.views import View


@pytest.mark.parametrize("shape", [(3, 10, 11), (1, 6, 3), (4, 1, 1), (1, 1, 1)])
@pytest.mark.parametrize("spacing", [(0.5, 0.108, 0.108), (None, None, None)])
def test_a_map_comes_back_grey_and_calibrated(tmp_path, shape, spacing):
    values = np.random.default_rng(0).normal(size=shape)
    path = maps.write_map(tmp_path / "new" / "cell.1", values, spacing=spacing)
    assert [file.name for file in path.parent.iterdir()] == ["cell.1.ome.tif"]
    image = read_image(path)
    np.testing.assert_array_equal(image.data[0, 0], values.astype("float32"), strict=True)
    assert image.spacing[1:] == spacing[1:] and image.notes == ()
    with tifffile.TiffFile(path) as tiff:
        assert f'SizeZ="{shape[0]}" SizeC="1" SizeT="1"' in tiff.ome_metadata
        assert tiff.pages[0].photometric == tifffile.PHOTOMETRIC.MINISBLACK


def test_the_same_map_gives_the_same_bytes(tmp_path):
    first, second = (maps.write_map(tmp_path / name / "a", np.ones((2, 5, 6))) for name in "xy")
    assert first.read_bytes() == second.read_bytes()


def test_a_huge_map_is_painted_tile_by_tile_into_a_pyramid(tmp_path, monkeypatch):
    monkeypatch.setattr(maps, "TILE", (2, 16, 16))
    values = np.random.default_rng(0).normal(size=(3, 40, 21)).astype("float32")
    painted = np.zeros(values.shape, int)

    def paint(*box):
        painted[box] += 1
        return values[box]

    path = maps.write_map(tmp_path / "a", View(values.shape, values.dtype, paint), spacing=(2, 0.5, 0.5))
    image = read_image(path)
    assert (painted == 1).all() and image.spacing == (2, 0.5, 0.5)
    np.testing.assert_array_equal(image.data[0, 0], values)
    levels = zarr.open_group(path, mode="r")
    assert [levels[name].shape for name in "012"] == [(3, 40, 21), (3, 20, 11), (3, 10, 6)]
    means = values[:, :, :20].reshape(3, 20, 2, 10, 2).mean(axis=(2, 4))
    np.testing.assert_allclose(levels["1"][:, :, :10], means, atol=1e-6)


def test_label_ids_are_never_narrowed(tmp_path):
    labels = np.array([[[0, 1, 256, 65537, 2_000_000_000]]])
    np.testing.assert_array_equal(
        read_image(maps.write_labels(tmp_path / "a.ome.tif", labels)).data[0, 0], labels
    )


def test_channel_names_stay_text(tmp_path):
    names = ("<b>α & β", 'say "hi"')
    path = maps.write_image(tmp_path / "a.ome.tif", np.ones((5, 6, 2), "uint8"), axes="YXC", channels=names)
    assert read_image(path).channels == names

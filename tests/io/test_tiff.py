import subprocess
import sys
import tracemalloc

import numpy as np
import pytest
import tifffile
from PIL import Image, TiffImagePlugin
from support.image_files import ramp, write_lsm

from voxlex.core.errors import VoxlexError
from voxlex.io.reading import is_image, open_scenes, read_image

same = np.testing.assert_array_equal


@pytest.fixture
def path(tmp_path):
    (tmp_path / "kø").mkdir()
    return tmp_path / "kø" / "µ.TIF"


def edit_description(path, old, new):
    description = tifffile.tiffcomment(path)
    assert old in description
    tifffile.tiffcomment(path, description.replace(old, new).encode())


@pytest.mark.parametrize(
    "layout",
    [
        {},
        {"byteorder": ">"},
        {"rowsperstrip": 7},
        {"bigtiff": True, "compression": "lzw", "predictor": True, "rowsperstrip": 5},
        {"compression": "zstd", "tile": (16, 32), "byteorder": ">"},
        {"tile": (16, 16)},
    ],
    ids=str,
)
@pytest.mark.parametrize("flavour", [{"ome": True}, {}], ids=["ome", "shaped"])
def test_any_selection_of_any_layout_equals_numpy(path, layout, flavour):
    data = ramp(2, 3, 5, 37, 45)
    tifffile.imwrite(path, data, photometric="minisblack", metadata={"axes": "TCZYX"}, **layout, **flavour)
    lazy = open_scenes(path)[0].image.data
    random = np.random.default_rng(1)
    keys = [..., 1, (..., -1), (0, slice(2, 2)), (slice(None), 2, ..., slice(-40, 99))]
    keys += [
        tuple(slice(*sorted(random.integers(0, n + 1, 2)), random.integers(1, 20)) for n in data.shape)
        for _ in range(20)
    ]
    for key in keys:
        same(lazy[key], data[key], strict=True)
    with pytest.raises(IndexError):
        lazy[2]


@pytest.mark.parametrize(
    "layout", [{}, {"compression": "zlib"}, {"tile": (64, 64), "compression": "zlib"}], ids=str
)
def test_a_tile_costs_little_more_memory_than_itself(path, layout):
    tifffile.imwrite(path, np.zeros((8, 2048, 2048), "uint8"), ome=True, metadata={"axes": "ZYX"}, **layout)
    lazy = open_scenes(path)[0].image.data
    tracemalloc.start()
    lazy[0, 0, 2:6, 500:600, 500:600]
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 2**20


@pytest.mark.filterwarnings("ignore::DeprecationWarning")
@pytest.mark.parametrize("depth", [2, 3, 4, 5])
def test_a_bare_stack_is_zyx_whatever_its_depth(path, depth):
    data = ramp(depth, 10, 11)
    tifffile.imwrite(path, data)
    (scene,) = open_scenes(path)
    same(scene.image.data[...], data[None, None], strict=True)
    assert not scene.axes_stated and not scene.image.rgb
    assert "--axes" in scene.image.notes[0]
    channels = read_image(path, axes="cyx")
    same(channels.data, data[None, :, None], strict=True)
    assert channels.notes == ()


def test_colour_is_channels(path):
    data = ramp(10, 11, 4, dtype="uint8")
    tifffile.imwrite(path, data, photometric="rgb")
    (scene,) = open_scenes(path)
    same(scene.image.data[0, :, 0], data.transpose(2, 0, 1))
    assert scene.image.rgb and scene.alpha and scene.axes_stated


def test_two_unnamed_axes_are_refused_until_named(path):
    data = ramp(6, 2, 8, 9)
    tifffile.imwrite(path, data)
    with pytest.raises(VoxlexError, match=r"µ.TIF has the shape \(6, 2, 8, 9\).*--axes"):
        read_image(path)
    with pytest.raises(VoxlexError, match="do not fit"):
        read_image(path, axes="ZYX")
    same(read_image(path, axes="ZCYX").data[0], data.swapaxes(0, 1))


def test_overriding_stated_axes_is_noted_and_drops_names_that_no_longer_fit(path):
    tifffile.imwrite(path, ramp(2, 8, 9), ome=True, metadata={"axes": "CYX", "Channel": {"Name": ["a", "b"]}})
    assert read_image(path, axes="TCZYX").channels == ("a", "b")
    image = read_image(path, axes="ZYX")
    assert (image.data.shape, image.channels) == ((1, 1, 2, 8, 9), ("",))
    assert "state the axes CYX were read as ZYX" in image.notes[0]


def test_appended_planes_are_one_stack(path):
    data = ramp(4, 8, 9)
    for plane in data:
        tifffile.imwrite(path, plane, append=True)
    same(read_image(path).data[0, 0], data)


def test_each_jpeg_page_is_decoded_with_its_own_tables(path):
    plane = Image.fromarray(np.random.default_rng(0).integers(0, 255, (32, 32), "uint8"))
    with TiffImagePlugin.AppendingTiffWriter(path, new=True) as file:
        for quality in range(50, 100, 5):
            plane.save(file, format="TIFF", compression="jpeg", quality=quality)
            file.newFrame()
    same(read_image(path).data[0, 0], tifffile.imread(path), strict=True)


@pytest.mark.parametrize("layout", [{}, {"compression": "zlib"}, {"tile": (16, 16)}], ids=str)
@pytest.mark.parametrize("key", [..., (0, 0, 4, slice(8, 16))], ids=["whole", "part"])
def test_a_file_that_is_cut_after_it_was_opened_is_refused(path, layout, key):
    tifffile.imwrite(path, ramp(5, 32, 32), ome=True, metadata={"axes": "ZYX"}, **layout)
    lazy = open_scenes(path)[0].image.data
    path.write_bytes(path.read_bytes()[:1000])
    with pytest.raises(VoxlexError, match=path.name):
        lazy[key]


@pytest.mark.parametrize(("fields", "size"), [("|MPP = 0.499 |Left = 2", 0.499), ("", None)])
def test_aperio_pixel_size(tmp_path, fields, size):
    description = f"Aperio Image Library v10\r\n32x32|AppMag = 20{fields}"
    picture = ramp(32, 32, 3, dtype="uint8")
    tifffile.imwrite(tmp_path / "a.svs", picture, tile=(16, 16), description=description, metadata=None)
    assert read_image(tmp_path / "a.svs").spacing == (None, size, size)


def test_one_bit_pages_are_bytes(path):
    mask = ramp(9, 13) > 100
    tifffile.imwrite(path, mask)
    same(read_image(path).data[0, 0, 0], mask.astype("uint8"), strict=True)


def test_series_of_an_ome_tiff_keep_their_own_shape_type_and_scale(path):
    series = [ramp(3, 8, 9), ramp(2, 8, 9, dtype="float32"), ramp(5, 20, 6, dtype="uint8")]
    with tifffile.TiffWriter(path, ome=True) as tiff:
        for number, data in enumerate(series):
            metadata = {
                "axes": "ZYX",
                "Name": f"s{number}",
                "PhysicalSizeX": 108 + number,
                "PhysicalSizeXUnit": "nm",
            }
            tiff.write(
                data, photometric="minisblack", compression="zlib" if number else None, metadata=metadata
            )
    for number, scene in enumerate(open_scenes(path)):
        same(scene.image.data[0, 0], series[number], strict=True)
        assert (scene.name, scene.image.spacing) == (f"s{number}", (None, None, (108 + number) / 1000))
    with pytest.raises(VoxlexError, match="no scene 3"):
        read_image(path, scene=3)


def test_a_pyramid_is_read_at_full_size(path):
    data = ramp(2, 64, 64)
    with tifffile.TiffWriter(path, ome=True) as tiff:
        tiff.write(data, subifds=1, tile=(32, 32), metadata={"axes": "CYX"})
        tiff.write(data[:, ::2, ::2], subfiletype=1, tile=(32, 32))
    (scene,) = open_scenes(path)
    same(scene.image.data[0, :, 0], data)


def write_positions(folder, names):
    """One file a position, each with the XML of all, as Micro-Manager writes a plate."""
    images = "".join(
        f'<Image ID="Image:{n}">'
        '<Pixels DimensionOrder="XYCZT" SizeX="9" SizeY="8" SizeZ="1" SizeC="1" SizeT="1">'
        f'<TiffData><UUID FileName="{name}">urn:uuid:{n}</UUID></TiffData></Pixels></Image>'
        for n, name in enumerate(names)
    )
    plate = '<Plate><Well Row="1" Column="2"><WellSample><ImageRef ID="Image:1"/></WellSample></Well></Plate>'
    schema = "http://www.openmicroscopy.org/Schemas/OME/2015-01"
    for n, name in enumerate(names):
        xml = f'<OME xmlns="{schema}" UUID="urn:uuid:{n}">{plate}{images}</OME>'
        tifffile.imwrite(folder / name, np.full((8, 9), n, "uint8"), description=xml, metadata=None)


def test_a_position_with_its_own_file_is_its_own_sample_even_if_renamed(tmp_path):
    write_positions(tmp_path, ["a.tif", "b.tif"])
    renamed = (tmp_path / "b.tif").rename(tmp_path / "treated.tif")
    (scene,) = open_scenes(renamed)
    assert (scene.files, scene.well, scene.image.data[...].min()) == ((renamed,), "B3", 1)


def test_missing_planes_are_never_zeros(path):
    tifffile.imwrite(path, ramp(5, 8, 9), ome=True, metadata={"axes": "ZYX"})
    edit_description(path, 'SizeZ="5"', 'SizeZ="6"')
    with pytest.raises(VoxlexError, match="5 of the 6 planes"):
        open_scenes(path)


@pytest.mark.parametrize("flavour", [{"metadata": None}, {}, {"imagej": True}, {"ome": True}], ids=str)
@pytest.mark.parametrize("compression", [None, "zlib"])
def test_no_cut_gives_other_pixels(path, flavour, compression):
    tifffile.imwrite(path, ramp(5, 16, 16), compression=compression, **flavour)
    content, whole = path.read_bytes(), read_image(path).data
    refused = 0
    for length in range(0, len(content), 53):
        path.write_bytes(content[:length])
        try:
            same(read_image(path).data, whole, strict=True)
        except VoxlexError as error:
            refused += path.name in str(error)
    assert refused > 20


@pytest.mark.parametrize(
    ("flavour", "old", "new"),
    [
        ({"ome": True}, 'SizeT="1"', 'SizeT="2000000000"'),
        ({"imagej": True}, "channels=5", "channels=2000000000"),
        ({}, "[5,", "[2000000000,"),
    ],
)
def test_a_header_that_claims_too_much_is_refused(path, flavour, old, new):
    tifffile.imwrite(path, ramp(5, 8, 9), **flavour)
    edit_description(path, old, new)
    with pytest.raises(VoxlexError, match=r"The limits are|is incomplete"):
        open_scenes(path)


def test_a_page_that_claims_too_much_is_refused(path):
    tifffile.imwrite(path, ramp(8, 9), compression="zlib", metadata=None)
    with tifffile.TiffFile(path, mode="r+") as tiff:
        for name in ("ImageWidth", "ImageLength", "RowsPerStrip"):
            tiff.pages[0].tags[name].overwrite(500_000, dtype=4)
    with pytest.raises(VoxlexError, match="limit"):
        open_scenes(path)


def test_scifio_axes_and_scales(path):
    data = ramp(2, 4, 8, 9)
    description = (
        "SCIFIO=0.46.0\naxes=X,Y,Z,Channel\nlengths=9,8,4,2\nscales=0.1,0.2,0.5,1.0\n"
        "units=\\u00B5m,micron,um,null\nimages=8\nchannels=2\nslices=4\nframes=1\nhyperstack=true\n"
    )
    tifffile.imwrite(path, data, photometric="minisblack", description=description, metadata=None)
    image = read_image(path)
    same(image.data[0], data)
    assert image.spacing == (0.5, 0.2, 0.1)


def test_lsm_positions_are_scenes_and_thumbnails_are_not(tmp_path):
    data = ramp(2, 2, 4, 3, 8, 9)
    write_lsm(tmp_path / "a.lsm", data, (1.5, 0.2, 0.1))
    for scene, position in zip(open_scenes(tmp_path / "a.lsm"), data, strict=True):
        same(scene.image.data[...], position.swapaxes(1, 2), strict=True)
        assert scene.image.spacing == (1.5, 0.2, 0.1)


@pytest.mark.parametrize(
    ("metadata", "pixels_per_unit", "spacing"),
    [
        ({"unit": "nm", "spacing": 300}, 0.01, (0.3, 0.1, 0.1)),
        ({"unit": "microns", "zunit": "nm", "spacing": -250}, 4, (0.25, 0.25, 0.25)),
        ({"unit": "pixel", "spacing": 2}, 1, (None, None, None)),
        ({"unit": "inch", "spacing": 1}, 72, (None, None, None)),
        ({}, 300, (None, None, None)),
    ],
)
def test_imagej_units(path, metadata, pixels_per_unit, spacing):
    resolution = (pixels_per_unit, pixels_per_unit)
    tifffile.imwrite(
        path, ramp(2, 8, 9), imagej=True, resolution=resolution, metadata={"axes": "ZYX", **metadata}
    )
    assert read_image(path).spacing == spacing


def test_spacing_overrides_and_is_checked(path):
    tifffile.imwrite(path, ramp(2, 8, 9), ome=True, metadata={"axes": "ZYX", "PhysicalSizeX": 7e-8})
    assert "implausible" in read_image(path).notes[0]
    assert read_image(path, spacing=(2, 0.5, 0.5)).spacing == (2, 0.5, 0.5)
    for spacing in [(1, 1), (0, 1, 1), (1, float("nan"), 1)]:
        with pytest.raises(VoxlexError, match="three positive sizes"):
            read_image(path, spacing=spacing)


def test_what_is_no_image(tmp_path):
    assert is_image(tmp_path / "a.TIF") and is_image(tmp_path / "a.nii.gz")
    assert not any(is_image(tmp_path / name) for name in ("._a.tif", "a.csv", "a.npy", "folder"))
    with pytest.raises(VoxlexError, match="does not exist"):
        read_image(tmp_path / "a.tif")
    np.save(tmp_path / "a_seg.npy", np.array({"masks": 1}))
    with pytest.raises(VoxlexError, match="not of a type"):
        read_image(tmp_path / "a_seg.npy")
    tifffile.imwrite(tmp_path / "a.tif", ramp(8, 9, dtype="complex64"))
    with pytest.raises(VoxlexError, match="real numbers"):
        read_image(tmp_path / "a.tif")


def test_a_tiff_loads_no_other_format_and_a_missing_extra_says_what_to_install(path, tmp_path):
    tifffile.imwrite(path, ramp(8, 9), ome=True)
    (tmp_path / "a.nd2").touch()
    script = """
import sys
from voxlex.io.reading import read_image
read_image(sys.argv[1])
assert not {"zarr", "PIL", "h5py", "scipy", "pandas"} & set(sys.modules)
sys.modules["nd2"] = None
read_image(sys.argv[2])
"""
    result = subprocess.run([sys.executable, "-c", script, path, tmp_path / "a.nd2"], capture_output=True)
    assert b'pip install ".[formats]"' in result.stderr

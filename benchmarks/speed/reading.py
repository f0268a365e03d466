"""Reading an image, against the format's own library: python -m benchmarks.speed.reading

Each peer reads the first scene's pixels, and its voxel size if the library gives one.
"""

import tempfile
from itertools import product
from pathlib import Path

import h5py
import liffile
import mrc
import nd2
import nibabel
import numpy as np
import tifffile
import zarr
from PIL import Image
from pylibCZIrw import czi

from benchmarks.timing import DATA, cpu_seconds, peak_bytes, print_table
from voxlex.io.maps import write_map
from voxlex.io.reading import open_scenes, read_image
from voxlex.io.views import View

TARGET = 1.2


def with_tifffile(path):
    return tifffile.imread(path, maxworkers=1)


def with_pillow(path):
    with Image.open(path) as picture:
        return np.array(picture)


def with_zarr(path):
    group = zarr.open_group(path, mode="r")
    return group["0"][...], group.attrs["multiscales"]


def with_nd2(path):
    with nd2.ND2File(path) as file:
        return file.asarray(), file.voxel_size()


def with_czi(path):
    with czi.open_czi(str(path)) as file:
        places = product(*(range(*file.total_bounding_box[axis]) for axis in "TCZ"))
        return np.stack([file.read(plane=dict(zip("TCZ", at, strict=True))) for at in places]), file.metadata


def with_liffile(path):
    with liffile.LifFile(path) as file:
        return file.images[0].asarray(), file.images[0].coords


def with_h5py(path):
    with h5py.File(path) as file:
        frames = file["DataSet/ResolutionLevel 0"].values()
        return np.stack([frame["Channel 0/Data"] for frame in frames]), dict(file["DataSetInfo/Image"].attrs)


def with_mrc(path):
    with mrc.DVFile(path) as file:
        return file.asarray(), file.voxel_size


def with_nibabel(path):
    image = nibabel.load(path, mmap=False)
    return np.asarray(image.dataobj), image.header.get_zooms()


def generated(folder):
    """Stacks of a usual size, which the public sample files are not."""
    stack = np.random.default_rng(0).poisson(50, (32, 1024, 1024)).astype("uint16")
    metadata = {"axes": "ZYX"}
    tifffile.imwrite(folder / "imagej.tif", stack, imagej=True, metadata=metadata)
    tifffile.imwrite(folder / "zlib.ome.tif", stack[:8], compression="zlib", metadata=metadata)
    tifffile.imwrite(folder / "tiled.ome.tif", stack, tile=(256, 256), metadata=metadata)
    nibabel.save(nibabel.Nifti1Image(stack.T, np.eye(4)), folder / "stack.nii")
    write_map(folder / "stack", View(stack.shape, stack.dtype, lambda *box: stack[box]))


def cases(folder):
    formats = DATA / "formats"
    return [
        (
            "OME-TIFF, 100 small nuclei",
            sorted((DATA / "data/embryo-nuclei").rglob("*.tif"))[:100],
            with_tifffile,
        ),
        ("OME-TIFF, zlib, 16 MB", [folder / "zlib.ome.tif"], with_tifffile),
        ("OME-TIFF, tiled, 64 MB", [folder / "tiled.ome.tif"], with_tifffile),
        ("ImageJ TIFF, 64 MB", [folder / "imagej.tif"], with_tifffile),
        ("ImageJ TIFF, small", sorted((formats / "imagej").iterdir()), with_tifffile),
        ("PNG and JPEG, small", sorted((formats / "png-jpeg").iterdir()), with_pillow),
        ("OME-Zarr, 128 MB", [folder / "stack.ome.zarr"], with_zarr),
        ("ND2, small", sorted((formats / "nd2").iterdir()), with_nd2),
        ("CZI, small", sorted((formats / "czi").glob("Cell*")), with_czi),
        ("LIF, small", sorted((formats / "lif").iterdir()), with_liffile),
        ("IMS, small", [formats / "ims/nc1-nt3-imaris/image.ims"], with_h5py),
        ("DV, small", [formats / "dv-mrc/toxo.dv"], with_mrc),
        ("NIfTI, 64 MB", [folder / "stack.nii"], with_nibabel),
    ]


def compare(work, paths, peer):
    ours, theirs = (
        cpu_seconds(lambda read=read: [read(path) for path in paths], repeats=5)
        for read in (read_image, peer)
    )
    return work, f"{ours * 1e3:.1f} ms", f"{theirs * 1e3:.1f} ms", f"{ours / theirs:.2f}", f"≤ {TARGET}"


def tile_cost(path):
    lazy = open_scenes(path)[0].image.data

    def read():
        return lazy[0, 0, :8, 256:512, 256:512]

    sizes = f"{read().nbytes / 1e6:.1f} MB", f"{peak_bytes(read) / 1e6:.1f} MB"
    return path.name, f"{cpu_seconds(read) * 1e3:.1f} ms", *sizes


def main():
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        generated(folder)
        print_table(
            ["Work", "voxlex", "Own library", "Ratio", "Target"], [compare(*case) for case in cases(folder)]
        )
        print()
        stacks = ["imagej.tif", "zlib.ome.tif", "tiled.ome.tif", "stack.ome.zarr"]
        print_table(
            ["One tile of", "Time", "Its size", "Peak memory"], [tile_cost(folder / name) for name in stacks]
        )


if __name__ == "__main__":
    main()

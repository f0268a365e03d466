"""One adapter a file format: a module whose `scenes(path)` lists what the headers describe."""

from importlib import import_module
from pathlib import Path

from voxlex.core.errors import VoxlexError
from voxlex.io.formats.stored import Stored, file_errors

ADAPTERS = {
    "tiff": (".tif", ".tiff", ".btf", ".tf2", ".tf8", ".lsm", ".stk", ".svs"),
    "ome_tiff": (".companion.ome",),
    "picture": (".png", ".jpg", ".jpeg", ".bmp"),
    "ome_zarr": (".zarr",),
    "nikon": (".nd2",),
    "zeiss": (".czi",),
    "leica": (".lif",),
    "imaris": (".ims",),
    "deltavision": (".dv", ".r3d"),
    "mrc": (".mrc", ".mrcs", ".map", ".rec"),
    "nifti": (".nii", ".nii.gz"),
}
SUFFIXES = tuple(suffix for suffixes in ADAPTERS.values() for suffix in suffixes)


def adapter_for(path: Path) -> str | None:
    """The adapter that reads a path, going by its name or, for a folder, by Zarr's marker files."""
    name = path.name.lower()
    for adapter, suffixes in ADAPTERS.items():
        if name.endswith(suffixes):
            return adapter
    return "ome_zarr" if (path / ".zgroup").exists() or (path / "zarr.json").exists() else None


def is_image(path: Path) -> bool:
    """Whether a path is named like an image, or is the folder of an OME-Zarr. Hidden files are not."""
    return not path.name.startswith(".") and adapter_for(path) is not None


def stored_scenes(path: Path) -> list[Stored]:
    """The scenes of one file, as it stores them."""
    if not path.exists():
        raise VoxlexError(f"{path} does not exist. Check the path.")
    adapter = adapter_for(path)
    if adapter is None:
        raise VoxlexError(
            f"{path} is not of a type that voxlex reads ({', '.join(SUFFIXES)}). Export it as OME-TIFF."
        )
    with file_errors(path):
        scenes = import_module(f"{__name__}.{adapter}").scenes(path)
    if not scenes:
        raise VoxlexError(f"{path} holds no image. Export it again, or leave it out.")
    return scenes

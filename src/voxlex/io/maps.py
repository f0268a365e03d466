"""Writing evidence maps, images and label images, calibrated and with explicit axes."""

from collections.abc import Iterator, Sequence
from itertools import product
from pathlib import Path
from typing import Any
from uuid import NAMESPACE_URL, uuid5

import numpy as np
import tifffile

from voxlex.core.image import AXES, UNKNOWN_SPACING, Array, Box, Shape, StatedSpacing, to_tczyx

TILE: Shape = (64, 512, 512)
_CHUNK: Shape = (16, 256, 256)


def write_map(stem: Path, painted: Array, *, spacing: StatedSpacing = UNKNOWN_SPACING) -> Path:
    """Write a ZYX map as float32, and return its path, which is `stem` with a suffix.

    An array becomes an OME-TIFF. A lazy one is read a `TILE` at a time, and becomes a multiscale OME-Zarr.
    """
    if isinstance(painted, np.ndarray):
        path = stem.with_name(f"{stem.name}.ome.tif")
        return write_image(path, np.asarray(painted, np.float32), axes="ZYX", spacing=spacing)
    return _write_pyramid(stem.with_name(f"{stem.name}.ome.zarr"), painted, spacing)


def write_labels(
    path: Path, labels: np.ndarray, *, axes: str = "ZYX", spacing: StatedSpacing = UNKNOWN_SPACING
) -> Path:
    """Write a label image or mask as OME-TIFF, in the smallest unsigned type that holds every id."""
    return write_image(path, labels.astype(np.min_scalar_type(int(labels.max()))), axes=axes, spacing=spacing)


def write_image(
    path: Path,
    array: np.ndarray,
    *,
    axes: str,
    spacing: StatedSpacing = UNKNOWN_SPACING,
    channels: Sequence[str] = (),
) -> Path:
    """Write an array as a greyscale OME-TIFF that Fiji and napari open with the right axes and scale."""
    # tifffile's own UUID would differ from run to run, and give away the machine's network address.
    metadata: dict[str, Any] = {"axes": AXES, "UUID": str(uuid5(NAMESPACE_URL, path.name))}
    for axis, size in zip("ZYX", spacing, strict=True):
        if size is not None:
            metadata[f"PhysicalSize{axis}"] = size
    if any(channels):
        metadata["Channel"] = {"Name": list(channels)}
    path.parent.mkdir(parents=True, exist_ok=True)
    # An interrupted run must not leave half a file under the final name.
    unfinished = path.with_name(f".{path.name}.part")
    tifffile.imwrite(
        unfinished,
        to_tczyx(array, axes),
        ome=True,
        photometric="minisblack",
        compression="zlib",
        compressionargs={"level": 1},
        bigtiff=array.nbytes > 2**31,
        metadata=metadata,
        maxworkers=1,
    )
    unfinished.replace(path)
    return path


def _tiles(shape: Sequence[int]) -> Iterator[Box]:
    along_z, along_y, along_x = (
        [slice(start, min(start + side, size)) for start in range(0, size, side)]
        for size, side in zip(shape, TILE, strict=True)
    )
    return product(along_z, along_y, along_x)


def _write_pyramid(path: Path, painted: Array, spacing: StatedSpacing) -> Path:
    """OME-Zarr 0.4, the version that most viewers read. Each level halves y and x, down to one tile."""
    import zarr

    group, shape = zarr.open_group(path, mode="w", zarr_format=2), painted.shape
    datasets: list[dict[str, Any]] = []
    while True:
        level = len(datasets)
        array = group.create_array(
            str(level),
            shape=shape,
            chunks=tuple(map(min, shape, _CHUNK)),
            dtype="float32",
            compressors={"id": "blosc", "cname": "lz4", "clevel": 3, "shuffle": 1},
            chunk_key_encoding={"name": "v2", "separator": "/"},
            fill_value=0,
        )
        for box in _tiles(shape):
            array[box] = painted[box] if level == 0 else _halve(group[str(level - 1)], box)
        datasets.append({"path": str(level), "coordinateTransformations": _placement(spacing, 2**level)})
        if shape[1] <= TILE[1] and shape[2] <= TILE[2]:
            break
        shape = (shape[0], (shape[1] + 1) // 2, (shape[2] + 1) // 2)
    axes = [
        {"name": name, "type": "space", **({"unit": "micrometer"} if size else {})}
        for name, size in zip("zyx", spacing, strict=True)
    ]
    # Written last, so that an unfinished store is no image.
    group.attrs["multiscales"] = [{"version": "0.4", "name": "evidence", "axes": axes, "datasets": datasets}]
    return path


def _placement(spacing: StatedSpacing, factor: int) -> list[dict[str, Any]]:
    z, y, x = (size or 1.0 for size in spacing)
    return [
        {"type": "scale", "scale": [z, y * factor, x * factor]},
        {"type": "translation", "translation": [0.0, y * (factor - 1) / 2, x * (factor - 1) / 2]},
    ]


def _halve(finer: Any, box: Box) -> np.ndarray:
    """One box of the next level: the mean of each 2 × 2 pixels."""
    z, y, x = box
    block = finer[z, 2 * y.start : 2 * y.stop, 2 * x.start : 2 * x.stop]
    block = np.pad(block, [(0, 0), (0, block.shape[1] % 2), (0, block.shape[2] % 2)], mode="edge")
    return (block[:, ::2, ::2] + block[:, 1::2, ::2] + block[:, ::2, 1::2] + block[:, 1::2, 1::2]) / 4

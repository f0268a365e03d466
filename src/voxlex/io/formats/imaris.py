"""Imaris IMS at full resolution, with its pixels in the file itself or in linked HDF5 files."""

from itertools import product
from pathlib import Path
from typing import Any

import numpy as np

from voxlex.core.errors import require
from voxlex.io.formats.stored import Key, Stored, Unreadable, check_size, empty, incomplete, indices
from voxlex.io.formats.units import microns

h5py = require("h5py", extra="formats", purpose="Reading Imaris files")

_LEVEL = "DataSet/ResolutionLevel 0"


def scenes(path: Path) -> list[Stored]:
    with _open(path) as file:
        level, about = file[_LEVEL], file["DataSetInfo/Image"].attrs
        frames, channels = len(level), len(level["TimePoint 0"])
        # The arrays are padded to whole chunks; the attributes give the image's own size.
        x, y, z = (int(_text(about, axis)) for axis in "XYZ")
        shape = (frames, channels, z, y, x)
        check_size("TCZYX", shape)
        files = [path]
        for frame, channel in product(range(frames), range(channels)):
            link = level.get(_volume(frame, channel), getlink=True)
            if link is None:
                raise incomplete(f"it lacks channel {channel + 1} of time point {frame + 1}")
            if isinstance(link, h5py.ExternalLink):
                files.append(path.parent / link.filename)
                if not files[-1].is_file():
                    raise Unreadable(f"keeps pixels in {link.filename}, which is missing. Put it beside it.")
        first = level[f"{_volume(0, 0)}/Data"]
        if any(stored < stated for stored, stated in zip(first.shape, shape[2:], strict=True)):
            raise incomplete(f"its volumes are smaller than the {shape[2:]} that it states")
        dtype, unit = first.dtype, _text(about, "Unit") or "µm"
        along_x, along_y, along_z = (
            microns(
                (float(_text(about, f"ExtMax{axis}") or 0) - float(_text(about, f"ExtMin{axis}") or 0))
                / size,
                unit,
            )
            for axis, size in enumerate((x, y, z))
        )
        described = (file.get(f"DataSetInfo/Channel {channel}") for channel in range(channels))
        names = tuple("" if group is None else _text(group.attrs, "Name") for group in described)

    def read(key: Key) -> np.ndarray:
        result = empty(key, dtype)
        with _open(path) as file:
            for (i, frame), (j, channel) in product(enumerate(indices(key[0])), enumerate(indices(key[1]))):
                file[f"{_LEVEL}/{_volume(frame, channel)}/Data"].read_direct(result[i, j], key[2:])
        return result

    return [
        Stored(
            axes="TCZYX",
            shape=shape,
            dtype=dtype,
            read=read,
            spacing=(along_z, along_y, along_x),
            channels=tuple("" if name == "(name not specified)" else name for name in names),
            files=tuple(dict.fromkeys(files)),
        )
    ]


def _open(path: Path) -> Any:
    return h5py.File(path, "r", locking="best-effort")  # Network drives often have no locks.


def _volume(frame: int, channel: int) -> str:
    return f"TimePoint {frame}/Channel {channel}"


def _text(attributes: Any, name: str) -> str:
    """Imaris stores each value as an array of single bytes."""
    value = attributes.get(name, "")
    return value if isinstance(value, str) else value.tobytes().decode(errors="replace").rstrip("\0")

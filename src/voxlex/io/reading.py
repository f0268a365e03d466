"""Any image file as TCZYX, with its voxel size in µm and a note of whatever had to be assumed."""

import math
import os
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from voxlex.core.errors import VoxlexError
from voxlex.core.image import Image, StatedSpacing, check_axes
from voxlex.io.formats import is_image, slices, stored_scenes
from voxlex.io.formats.lazy import LazyArray
from voxlex.io.formats.stored import Stored, Unreadable, check_size, file_errors

__all__ = ["Scene", "is_image", "open_scenes", "read_image"]

# From the finest electron micrograph to a coarse medical scan, in µm.
PLAUSIBLE_SPACING = (1e-5, 1e4)
ASSUMED_Z = (
    "A stack that does not name its axes was read as ZYX. "
    "If its planes are channels or time points, give --axes CYX or --axes TYX."
)


@dataclass(frozen=True, eq=False, kw_only=True)
class Scene:
    """One position or series of a file, known from headers alone.

    Attributes
    ----------
    image
        Its `data` is lazy: indexing reads only what is selected, from any thread, and holds no file open.
    name
        The file's own name for the scene, often empty.
    well
        Such as "B3", if the scene is on a plate.
    files
        Everything it is read from: each member of a set of files, or the folder of an OME-Zarr array.
    labels
        The label images that an OME-Zarr keeps with it, by name. Each path opens like any image.
    axes
        The axes as they were read, in the file's order, without those of length 1. S stands for colour.
    axes_stated
        False if the axes were assumed.
    alpha
        Whether the last channel is a picture's transparency. An RGBA picture is `rgb`, with four channels.
    """

    image: Image
    name: str
    well: str | None
    files: tuple[Path, ...]
    labels: Mapping[str, Path]
    axes: str
    axes_stated: bool
    alpha: bool


def open_scenes(
    path: str | os.PathLike[str], *, axes: str | None = None, spacing: Sequence[float | None] | None = None
) -> Sequence[Scene]:
    """List the scenes of an image without reading its pixels. The arguments are those of `read_image`."""
    path = Path(path)
    return [_arrange(path, stored, axes, spacing) for stored in _stored(path)]


def read_image(
    path: str | os.PathLike[str],
    *,
    scene: int = 0,
    axes: str | None = None,
    spacing: Sequence[float | None] | None = None,
) -> Image:
    """Read one scene of an image into memory.

    Parameters
    ----------
    path
        A file, an OME-Zarr, a folder with one file a slice, or a pattern such as ``"cell_z{z}_c{c}.tif"``.
    scene
        Which position or series, from 0.
    axes
        Replaces the file's axes: one letter for each, in the order in which they are stored, such as "ZCYX".
    spacing
        Replaces the file's voxel size: (z, y, x) in µm. `None` keeps the file's value for that axis.

    Returns
    -------
    Image
        Its `data` is a TCZYX NumPy array of the file's own type, in native byte order.

    Raises
    ------
    VoxlexError
        If the file is missing, partial, damaged, ambiguous or too large, or needs an extra.
    """
    path = Path(path)
    scenes = _stored(path)
    if not 0 <= scene < len(scenes):
        raise VoxlexError(f"{path} has no scene {scene}. Choose from 0 to {len(scenes) - 1}.")
    image = _arrange(path, scenes[scene], axes, spacing).image
    return replace(image, data=image.data[...])


def _stored(path: Path) -> list[Stored]:
    return slices.scenes(path) if slices.is_series(path) else stored_scenes(path)


def _arrange(path: Path, stored: Stored, axes: str | None, spacing: Sequence[float | None] | None) -> Scene:
    with file_errors(path):
        check_size(stored.axes, stored.shape)
        if stored.dtype.kind not in "buif":
            raise Unreadable(f"holds values of type {stored.dtype}. Save it with real numbers.")
        shown = [axis for axis, size in enumerate(stored.shape) if size > 1 or stored.axes[axis] in "YX"]
        stated = "".join(stored.axes[axis] for axis in shown)
        chosen, notes = _choose_axes(stated, tuple(stored.shape[axis] for axis in shown), axes)
    letters = dict(zip(shown, chosen, strict=True))
    data = LazyArray(path, stored, "".join(letters.get(axis, "Q") for axis in range(len(stored.axes))))
    channel_axes = [[letter in "CS" for letter in reading] for reading in (stated, chosen)]
    same_channels = channel_axes[0] == channel_axes[1]
    named = same_channels and len(stored.channels) == data.shape[1]
    size = _choose_spacing(stored.spacing, spacing, data.shape[2])
    low, high = PLAUSIBLE_SPACING
    if any(step and not low <= step <= high for step in size):
        notes += ("A voxel size is implausible for a microscope. Check it, and give --spacing Z Y X in µm.",)
    image = Image(
        data=data,
        spacing=size,
        channels=tuple(name.strip() for name in stored.channels) if named else ("",) * data.shape[1],
        rgb=stored.rgb and same_channels,
        notes=stored.notes + notes,
    )
    return Scene(
        image=image,
        name=stored.name,
        well=stored.well,
        files=stored.files or (path,),
        labels=stored.labels,
        axes=chosen,
        axes_stated=ASSUMED_Z not in notes,
        alpha=stored.alpha and same_channels,
    )


def _choose_axes(stated: str, shape: tuple[int, ...], given: str | None) -> tuple[str, tuple[str, ...]]:
    """One letter for each axis, and a note if they are not the file's."""
    known = "Q" not in stated and all(stated.count(letter) <= 1 for letter in "TZYX")
    if given is not None:
        given = check_axes(given)
        as_channels = given.replace("S", "C")
        if len(given) == len(stated):
            overruled = known and as_channels != stated.replace("S", "C")
            return given, (f"Files that state the axes {stated} were read as {given}.",) * overruled
        if known and set(stated.replace("S", "C")) <= set(as_channels):
            return stated, ()  # The other letters name axes of length 1.
        raise Unreadable(
            f"has the shape {shape}, which the axes {given} do not fit. Give one letter an axis."
        )
    if known:
        return stated, ()
    if stated.count("Q") == 1 and "Z" not in stated and stated.count("T") <= 1:
        return stated.replace("Q", "Z"), (ASSUMED_Z,)
    example = "TZCYX"[-len(shape) :]
    raise Unreadable(
        f"has the shape {shape} but does not say which axis is which. Give them, as in --axes {example}."
    )


def _choose_spacing(stated: StatedSpacing, given: Sequence[float | None] | None, depth: int) -> StatedSpacing:
    z, y, x = stated
    if given is not None:
        if len(given) != 3 or not all(step is None or 0 < step < math.inf for step in given):
            raise VoxlexError(
                f"The spacing {tuple(given)} is not usable. Give three positive sizes, Z Y X, in µm."
            )
        z, y, x = (old if new is None else float(new) for old, new in zip(stated, given, strict=True))
    return z if depth > 1 else None, y, x  # Single planes often carry a placeholder step.

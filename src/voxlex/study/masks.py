"""Fits masks to their images, and makes a sample of each region or object."""

import math
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import lru_cache
from pathlib import Path

import numpy as np

from voxlex.core.errors import VoxlexError, some_of
from voxlex.core.image import Array, Image
from voxlex.core.sample import MaskReading, Sample, Skipped
from voxlex.io.objects import Inventory, connected_pieces, take_inventory
from voxlex.io.reading import Scene, open_scenes
from voxlex.io.regions import keep_scenes
from voxlex.io.stamps import stamp_scenes
from voxlex.io.views import mask_view
from voxlex.settings import Settings
from voxlex.study.fields import Field
from voxlex.study.remarks import Remarks
from voxlex.study.selection import whole_number

MIN_VOXELS = 2
TINY_VOXELS = 10
# An object that fills less of its box than this is dust along the edges of others.
SCATTERED_FILL = 0.02


class Masks:
    """Applies the masks of one study. With `headers_only`, regions are checked for shape but not read."""

    def __init__(self, options: Settings, remarks: Remarks, *, headers_only: bool) -> None:
        self.options, self.remarks, self.headers_only = options, remarks, headers_only
        # Frames of a scene, and rows that pick objects of one label image, follow one another.
        self._scenes = lru_cache(8)(lambda path, axes: open_scenes(path, axes=axes))
        self._stamp = lru_cache(8)(lambda path, axes: stamp_scenes(self._scenes(path, axes)))
        self._inventory = lru_cache(4)(self._read)
        self._with_background = self._with_several_ids = False
        self._without_background: list[str] = []
        self._undivided: list[tuple[Path, Array]] = []

    def apply(self, field: Field, whole: Sample) -> Iterator[Sample]:
        """The samples that a field's mask cuts from it."""
        path = _mask_path(field)
        reading = replace(self._stamped(field, path), value=self.options.mask_value)
        divided = field.row.objects or self.options.split_mask
        if self.headers_only and not divided:
            yield replace(whole, mask=path, mask_reading=reading)
            return
        found = self._inventory(path, reading)
        self._check_values(found, path, field)
        # A label image that already tells its objects apart is not split again.
        if self.options.split_mask and not (field.row.objects and len(found.values) > 1):
            reading = replace(reading, split=True)
            found = self._inventory(path, reading)
        whole = replace(whole, mask=path, mask_reading=reading)
        voxels = int(found.voxels.sum())
        if voxels < MIN_VOXELS:
            state = "holds one voxel" if voxels else "is empty"
            chosen = "" if reading.value is None else f" for the value {reading.value}"
            self.remarks.skipped.append(Skipped(whole.id, f"the mask {path.name} {state}{chosen}"))
        elif divided:
            yield from self._objects(whole, found, path)
        else:
            yield replace(whole, voxels=voxels)

    def with_nucleus(self, field: Field, whole: Sample) -> Sample:
        """The sample with its row's nucleus mask, in which any value but zero is nucleus."""
        path = field.row.nucleus_mask
        if path is None or path == field.row.mask:
            return whole
        reading = self._stamped(field, path)
        if not self.headers_only:
            found = self._inventory(path, reading)
            _check_numbers(found.values, path, as_ids=False)
            if len(found.values) > 1 and found.voxels.sum() == whole.voxels:
                raise VoxlexError(f"{path} has no background of zero. Save it with 0 outside the nuclei.")
        return replace(whole, nucleus_mask=path, nucleus_reading=reading)

    def check_study(self) -> None:
        """What may be chance in one mask is a mistake when it holds for all."""
        if self._without_background and not self._with_background:
            self.remarks.problem(
                f"No mask has a background of zero ({some_of(self._without_background)}), so each would "
                "cover its whole image. Say which value is inside with --mask-value."
            )
        for path, values in () if self._with_several_ids else self._undivided:
            pieces = take_inventory(connected_pieces(values), str(path)).voxels
            if np.sum(pieces >= pieces.max() / 10) > 1:
                self.remarks.problem(
                    f"{path} is listed as objects, but has one value for {len(pieces):,} separate pieces. "
                    "Give --split-mask to make each piece a sample, or --mask objects to make one region of "
                    "them."
                )
                return

    def _stamped(self, field: Field, path: Path) -> MaskReading:
        reading = self._fit(field, path)
        if not self.headers_only:
            reading = replace(reading, stamp=self._stamp(path, reading.axes))
            keep_scenes(path, reading.axes, reading.stamp, scenes=self._scenes(path, reading.axes))
        return reading

    def _fit(self, field: Field, path: Path) -> MaskReading:
        """Masks are often saved without axes, or with wrong ones, so the image's own are tried too."""
        image = field.scene.image.data
        spatial = field.scene.axes.replace("C", "").replace("S", "")
        readings: dict[str | None, Sequence[Scene]] = {}
        for axes in dict.fromkeys((None, spatial, spatial.replace("T", ""))):
            with suppress(VoxlexError):
                scenes = readings[axes] = self._scenes(path, axes)
                if axes is None and self.options.axes and not scenes[0].axes_stated:
                    continue
                if reading := self._fitted(field, path, scenes, axes):
                    return reading
        scenes = readings.get(None) or self._scenes(path, None)
        if reading := self._fitted(field, path, scenes, None):
            return reading
        if len(scenes) != len(field.scenes) and not (len(scenes) == 1 and _picks_one_scene(field)):
            raise VoxlexError(
                f"The mask {path} has {len(scenes)} scenes and its image {field.row.path} has "
                f"{len(field.scenes)}. Give a mask for each scene, with a 'scene' column if they are "
                "separate files."
            )
        mask = scenes[min(field.place or 0, len(scenes) - 1)].image.data
        raise VoxlexError(
            f"The mask {path} has the shape {_shape_text(mask.shape)} and its image {field.row.path} has "
            f"{_shape_text((image.shape[0], 1, *image.shape[2:]))}. Give a mask of one channel on the "
            "image's grid."
        )

    def _fitted(
        self, field: Field, path: Path, scenes: Sequence[Scene], axes: str | None
    ) -> MaskReading | None:
        if len(scenes) == len(field.scenes):
            place = field.place or 0
        elif len(scenes) == 1 and _picks_one_scene(field):
            place = 0
        else:
            return None
        mask, frames = scenes[place].image, field.scene.image.data.shape[0]
        if (
            not _has_one_channel(mask)
            or mask.data.shape[2:] != field.shape
            or mask.data.shape[0] not in (1, frames)
        ):
            return None
        per_frame = mask.data.shape[0] > 1
        if frames > 1 and not per_frame and not field.row.cells.get("frame"):
            self.remarks.note("A mask of one frame was applied to every frame of its time-lapse.", path.name)
        return MaskReading(place, (field.frame or 0) * per_frame, axes)

    def _values(self, path: Path, reading: MaskReading) -> Array:
        return mask_view(self._scenes(path, reading.axes)[reading.scene].image, reading.frame, reading.value)

    def _read(self, path: Path, reading: MaskReading) -> Inventory:
        values = self._values(path, reading)
        return take_inventory(connected_pieces(values) if reading.split else values, str(path))

    def _check_values(self, found: Inventory, path: Path, field: Field) -> None:
        values = found.values
        _check_numbers(values, path, as_ids=field.row.objects and not self.options.split_mask)
        if field.row.objects:
            return
        if len(values) > 1 and found.voxels.sum() == math.prod(field.shape):
            self._without_background.append(path.name)
        else:
            self._with_background = True
        if len(values) > 2 and not self.options.split_mask:
            self.remarks.note(
                "Masks with many values were each taken as one region. If each value is a cell, give "
                "--objects mask; to use one value, give --mask-value.",
                path.name,
            )

    def _objects(self, whole: Sample, found: Inventory, path: Path) -> Iterator[Sample]:
        if len(found.values) > 1:
            self._with_several_ids = True
        elif not whole.mask_reading.split and whole.mask_reading.value is None:
            self._undivided.append((path, self._values(path, whole.mask_reading)))
        fill = found.voxels / np.prod(found.last - found.first + 1, axis=1)
        if np.sum((found.voxels < TINY_VOXELS) | (fill < SCATTERED_FILL)) > max(2, len(fill) / 3):
            self.remarks.note(
                "Label images hold many tiny or scattered objects. They may have been resized smoothly, or "
                "be pictures of intensities; resize labels by nearest neighbour.",
                path.name,
            )
        metadata = dict(whole.metadata)
        offsets, shapes = found.crops(whole.shape)
        for index in _picked_objects(found, metadata.pop("object", ""), path):
            number, voxels = int(found.values[index]), int(found.voxels[index])
            name = f"{whole.id}_o{number:04}"
            if voxels < MIN_VOXELS:
                self.remarks.skipped.append(Skipped(name, "the object is one voxel"))
                continue
            offset, shape = tuple(offsets[index].tolist()), tuple(shapes[index].tolist())
            yield replace(
                whole, id=name, object=number, voxels=voxels, offset=offset, shape=shape, metadata=metadata
            )


def _check_numbers(values: np.ndarray, path: Path, *, as_ids: bool) -> None:
    fractional = values.dtype.kind == "f" and not (np.isfinite(values) & (values == np.rint(values))).all()
    if fractional and (len(values) > 1 or as_ids):
        raise VoxlexError(
            f"{path} holds values that are not whole numbers, as a probability map or a smoothly resized "
            "mask does. Threshold it, or resize it by nearest neighbour."
        )
    if len(values) > 1 and values[0] < 0:
        raise VoxlexError(f"{path} holds the value {values[0]}. Save it with 0 for the background.")


def _mask_path(field: Field) -> Path:
    mask = field.row.mask
    if isinstance(mask, Path):
        return mask
    if mask is None or mask not in field.scene.labels:
        nuclei = ["nucleus_mask"] if field.row.nucleus_mask else []
        offered = some_of([*nuclei, *field.row.cells, *field.scene.labels], most=20) or "none"
        raise VoxlexError(
            f"There is no column or OME-Zarr label image named '{mask}'. Those found are: {offered}."
        )
    return field.scene.labels[mask]


def _picks_one_scene(field: Field) -> bool:
    return bool(field.row.cells.get("scene") or field.row.cells.get("well")) or isinstance(
        field.row.mask, str
    )


def _has_one_channel(mask: Image) -> bool:
    return mask.rgb or mask.data.shape[1] == 1


def _picked_objects(found: Inventory, cell: str, path: Path) -> Sequence[int]:
    if not cell:
        return range(len(found.values))
    if not (places := np.flatnonzero(found.values == whole_number(cell)).tolist()):
        ids = some_of([str(int(value)) for value in found.values], most=10)
        raise VoxlexError(f"{path} has no object '{cell}'. Its ids are: {ids}.")
    return places


def _shape_text(shape: tuple[int, ...]) -> str:
    shown = {letter: size for letter, size in zip("TCZYX", shape, strict=True) if size > 1 or letter in "YX"}
    return f"{tuple(shown.values())} ({''.join(shown)})"

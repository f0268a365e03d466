"""Arrays in memory as a study."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np

from voxlex.core.errors import UnusableSample, VoxlexError
from voxlex.core.image import UNKNOWN_SPACING, Image, StatedSpacing, to_tczyx
from voxlex.core.parts import validated
from voxlex.core.sample import Sample, Study
from voxlex.io.regions import pack_mask
from voxlex.io.stamps import stamp_array
from voxlex.settings import Reading, Settings
from voxlex.study.names import check_case, joined_names
from voxlex.study.selection import choose_channels

Images = Sequence[Any]
"""Arrays, `Image`s, or (image, mask) tuples."""


def array_study(
    images: Images,
    settings: Settings,
    *,
    labels: Sequence[Any] | None = None,
    groups: Sequence[Any] | None = None,
    masks: Images | None = None,
    spacing: Sequence[float | None] | None = None,
) -> Study:
    """One sample an image, in their order. `spacing` is (z, y, x) or (y, x), in place of the images' own."""
    if not len(images):
        raise VoxlexError("There are no images. Give a list of arrays, Images or (image, mask) tuples.")
    if for_files := set(settings.changed(Reading)) - {
        "channels",
        "axes",
        "spacing",
        "mask_value",
        *["group"] * (settings.group == ("path",)),
    }:
        raise VoxlexError(
            f"'{min(for_files)}' is an option for files. With arrays, give labels, groups and masks."
        )
    names = [f"image {index:0{len(str(len(images) - 1))}}" for index in range(len(images))]
    columns = {"labels": labels, "groups": groups, "masks": masks}
    if unequal := [
        name for name, values in columns.items() if values is not None and len(values) != len(names)
    ]:
        raise VoxlexError(f"There are {len(names)} images. Give as many {' and '.join(unequal)}.")
    rows = zip(
        names,
        images,
        [None] * len(names) if masks is None else masks,
        [None] * len(names) if labels is None else _as_text(labels, "label"),
        names if groups is None else _as_text(groups, "group"),
        strict=True,
    )
    size = settings.spacing if spacing is None else _as_spacing(spacing)
    samples = []
    for name, image, mask, label, group in rows:
        image, mask = image if isinstance(image, tuple) else (image, mask)
        image = _whole_image(
            image if isinstance(image, Image) else _as_image(np.asarray(image), settings.axes, name), name
        )
        _, _, depth, height, width = image.data.shape
        inside = None if mask is None else _as_mask(mask, (depth, height, width), settings.mask_value, name)
        if not (voxels := depth * height * width if inside is None else int(np.count_nonzero(inside))):
            raise UnusableSample(f"There are no voxels in {name}, or its mask is empty. Leave it out.")
        channels = choose_channels(
            image, settings.channels, name, alpha=image.rgb and len(image.channels) == 4
        )
        z, y, x = size or image.spacing
        sample = Sample(
            id=name,
            path=Path(name),
            listed_path=name,
            label=label,
            group=group,
            shape=(depth, height, width),
            voxels=voxels,
            spacing=(z if depth > 1 else None, y, x),
            channels=channels,
            channel_names=tuple(image.channels[channel] for channel in channels),
            rgb=image.rgb and channels == (0, 1, 2),
            stored_as=str(image.data.dtype),
            stamp=stamp_array(image.data[...]),
            image=image,
            outline=None if inside is None else pack_mask(inside),
        )
        samples.append(sample)
    grouping = "the single images" if groups is None else "the groups given"
    return Study(
        samples=tuple(samples),
        grouping=grouping,
        unit="file" if groups is None and not settings.group else "replicate",
    )


def _as_text(values: Sequence[Any], kind: str) -> list[str]:
    if absent := [
        place for place, value in enumerate(values) if str(value) in ("", "nan", "<NA>") or value is None
    ]:
        raise VoxlexError(f"Image {absent[0]} has no {kind}. Give it one, or leave the image out.")
    names = joined_names((str(value),) for value in values)
    check_case(kind, names.values())
    return [names[(str(value),)] for value in values]


def _whole_image(image: Image, name: str) -> Image:
    frames, channels = image.data.shape[:2]
    if frames != 1:
        raise VoxlexError(f"There are {frames} frames in {name}. Give each frame as an image of its own.")
    return Image(image.data[...], image.spacing, image.channels or ("",) * channels, image.rgb)


def _as_image(array: np.ndarray, axes: str | None, name: str) -> Image:
    if array.dtype.kind not in "biuf":
        raise VoxlexError(
            f"The values of {name} are of type {array.dtype}. Give an array of real numbers or an Image."
        )
    if axes is None and array.ndim not in (2, 3):
        raise VoxlexError(
            f"The shape of {name} is {array.shape}. Give a YX or ZYX array, or axes such as 'CZYX'."
        )
    axes = axes or "ZYX"[-array.ndim :]
    data = to_tczyx(array, axes)
    rgb = "S" in axes.upper() and data.shape[1] in (3, 4)
    return Image(data[:, :3], UNKNOWN_SPACING, ("red", "green", "blue"), True) if rgb else Image(data)


def _as_mask(mask: Any, shape: Sequence[int], value: int | None, name: str) -> np.ndarray:
    values = np.asarray(mask.data[:] if isinstance(mask, Image) else mask)
    if [size for size in values.shape if size != 1] != [size for size in shape if size != 1]:
        raise VoxlexError(
            f"The mask has shape {values.shape}, and {name} {tuple(shape)} (z, y, x). They must agree."
        )
    return ((values != 0) & (values == values) if value is None else values == value).reshape(shape)


def _as_spacing(spacing: Sequence[Any]) -> StatedSpacing:
    sizes = [None] * (3 - np.size(spacing)) + np.ravel(np.array(spacing, object)).tolist()
    validated(Reading, {"spacing": [1.0 if size is None else size for size in sizes]}, "image")
    z, y, x = (None if size is None else float(size) for size in sizes)
    return z, y, x

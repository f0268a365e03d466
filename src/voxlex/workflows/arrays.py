"""Arrays in memory as samples, for the Python API."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np

from voxlex.core.bag import Bag
from voxlex.core.errors import UnusableSample, VoxlexError
from voxlex.core.image import UNKNOWN_SPACING, Image, StatedSpacing, to_tczyx
from voxlex.core.options import InputOptions
from voxlex.core.plan import Plan
from voxlex.core.sample import Sample
from voxlex.core.volume import Region, Volume
from voxlex.descriptors import DESCRIPTORS
from voxlex.features.sources import Source
from voxlex.io.pixels import intensity_range, read_volume, survey_volume
from voxlex.study.planning import make_plan, spacing_of


def describe(
    array: Any,
    mask: Any = None,
    *,
    method: str = "jets",
    axes: str | None = None,
    spacing: Sequence[float] | None = None,
    **settings: Any,
) -> Bag:
    """Describe one image.

    Scales follow this image's own voxel and object size. To describe several on common scales, use
    `BagOfWords`.

    Parameters
    ----------
    array
        An array or an `Image`.
    mask
        Non-zero inside, of the image's spatial shape.
    method
        A descriptor's name, such as "jets", "sift-hog" or "srp".
    axes
        The array's axes, such as "CZYX", or "YXS" for a colour picture. Without them it is YX or ZYX.
    spacing
        Voxel size (z, y, x) or (y, x) in µm. Without it, the image's own; failing that, isotropic.
    **settings
        The descriptor's settings, as in a recipe file.

    Examples
    --------
    >>> bag = describe(np.random.default_rng(0).random((32, 32)))
    >>> bag.centres.shape == (len(bag), 3)
    True
    """
    source = Source(DESCRIPTORS.create(method, settings))
    source.descriptor.check()
    plan, [held] = plan_arrays([hold(array, mask, axes=axes, spacing=spacing)])
    if len(plan.channels) > 1 and not (plan.rgb or source.descriptor.joint):
        raise VoxlexError(
            f"'{method}' describes one channel, and the image has {len(plan.channels)}. Give one."
        )
    source.descriptor.check_plan(plan)
    plan = measure_arrays([held], plan, [source])
    return source.describe(held.volume(plan), plan)


@dataclass(frozen=True, eq=False)
class Held:
    """A sample whose pixels are in memory. `region` holds all channels, of which the sample names some."""

    sample: Sample
    region: Region

    def volume(self, plan: Plan) -> Volume:
        data, channels = self.region.data, list(self.sample.channels)
        region = (
            self.region
            if channels == list(range(data.shape[0]))
            else Region(data[channels], self.region.mask)
        )
        try:
            return read_volume(region, spacing_of(self.sample, plan))
        except UnusableSample as error:
            raise UnusableSample(f"In {self.sample.id}, {error}. Leave it out.") from None


def hold(
    array: Any,
    mask: Any = None,
    *,
    axes: str | None = None,
    spacing: Sequence[float] | None = None,
    name: str = "the image",
) -> Held:
    image = array if isinstance(array, Image) else _as_image(np.asarray(array), axes, name)
    frames, count, *shape = image.data.shape
    if frames != 1:
        raise VoxlexError(f"There are {frames} frames in {name}. Give each frame as an image of its own.")
    inside = None if mask is None else _as_mask(mask, shape, name)
    voxels = math.prod(shape) if inside is None else int(np.count_nonzero(inside))
    if not voxels:
        raise UnusableSample(f"There are no voxels in {name}, or its mask is empty. Leave it out.")
    sample = Sample(
        id=name,
        path=Path(),
        listed_path=name,
        label=None,
        group=name,
        shape=(shape[0], shape[1], shape[2]),
        voxels=voxels,
        spacing=image.spacing if spacing is None else _as_spacing(spacing),
        mask=None if inside is None else Path(),
        channels=tuple(range(count)),
        channel_names=image.channels or ("",) * count,
        rgb=image.rgb,
    )
    return Held(sample, Region(np.asarray(image.data[0]), inside))


def plan_arrays(images: Sequence[Held]) -> tuple[Plan, list[Held]]:
    plan, samples, _ = make_plan([held.sample for held in images])
    return plan, with_samples(images, samples)


def with_samples(images: Sequence[Held], samples: Sequence[Sample]) -> list[Held]:
    return [replace(held, sample=sample) for held, sample in zip(images, samples, strict=True)]


def measure_arrays(images: Sequence[Held], plan: Plan, sources: Sequence[Source]) -> Plan:
    """The plan with the images' range of intensities, if a descriptor needs that."""
    if not any(source.descriptor.needs_intensity_range for source in sources):
        return plan
    return replace(
        plan, intensity_range=intensity_range([survey_volume(held.volume(plan)) for held in images])
    )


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


def _as_mask(mask: Any, shape: Sequence[int], name: str) -> np.ndarray:
    values = np.asarray(mask.data[:] if isinstance(mask, Image) else mask)
    if [size for size in values.shape if size != 1] != [size for size in shape if size != 1]:
        raise VoxlexError(
            f"The mask has shape {values.shape}, and {name} {tuple(shape)} (z, y, x). They must agree."
        )
    inside = values if values.dtype == bool else (values != 0) & (values == values)
    return inside.reshape(shape)


def _as_spacing(spacing: Sequence[Any]) -> StatedSpacing:
    sizes = [None] * (3 - np.size(spacing)) + np.ravel(np.array(spacing, object)).tolist()
    InputOptions(spacing=tuple(1.0 if size is None else size for size in sizes))  # type: ignore[arg-type]
    z, y, x = (None if size is None else float(size) for size in sizes)
    return z, y, x

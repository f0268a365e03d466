"""Samples and their maps as small pictures. Brightness and maps are scaled picture by picture."""

import io
import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from PIL import Image, ImageChops, ImageColor, ImageFilter

from voxlex.core.image import Box
from voxlex.core.volume import LUMA, Volume

POSITIVE, NEGATIVE = "#ff8c1a", "#2e9bff"
CHANNEL_COLOURS = {"green": "#00ff00", "magenta": "#ff00ff", "cyan": "#00c8ff", "yellow": "#ffd200"}
OUTSIDE_MASK = 0.6
MASK_LINE = "#59626e"
REGION_LINE = "#ff1fb4"
COUNTED_LINE = "#00e5ff"  # It must show on magenta channels and on pink stains.
MOST_BRIGHTENING = 50
PATCH_SIDE = 112
DETAIL_PIXELS = 32
STACK_VOXELS = 400_000
STACK_SIDE = 512


@dataclass(frozen=True)
class Picture:
    """A WebP image. `bar` is a scale bar: its share of the width, and text."""

    webp: bytes
    caption: str = ""
    bar: tuple[float, str] | None = None


@dataclass(frozen=True, eq=False)
class Stack:
    """One sample in the viewer.

    Attributes
    ----------
    colours
        ZYX3 uint8.
    evidence
        ZYX int8: the signed map, with ±127 as full colour.
    extent
        The size along z, y and x, in `unit`.
    legend
        What negative and positive evidence speak for.
    """

    name: str
    colours: np.ndarray
    evidence: np.ndarray
    extent: tuple[float, float, float]
    unit: str
    legend: tuple[str, str]


def still(
    volume: Volume,
    *,
    rgb: bool = False,
    unit: str = "px",
    evidence: np.ndarray | None = None,
    regions: np.ndarray | None = None,
    size: int = 192,
    caption: str = "",
) -> Picture:
    """A square picture of a sample's maximum projection, with its mask outlined.

    With `evidence`, the picture is grey under that map, summed along z. With `regions`, it is grey
    under their outlines.
    """
    projection, inside = _projected(volume)
    colours = _colours(projection, _limits(projection, inside, rgb), rgb)
    if regions is not None:
        colours = (colours @ LUMA)[..., None].repeat(3, axis=-1)
    if evidence is not None:
        strength = _strength(evidence.sum(axis=0, keepdims=True))[..., None]
        tint = np.where(strength > 0, _rgb(POSITIVE), _rgb(NEGATIVE))
        grey = (colours @ LUMA)[..., None]
        colours = grey + 0.85 * np.abs(strength) * (tint * (0.55 + 0.45 * grey) - grey)
    return _outlined(colours[0], volume, regions, size=size, unit=unit, caption=caption)


def under_one_contrast(
    volumes: Sequence[Volume], regions: Sequence[np.ndarray | None], *, rgb: bool, unit: str, size: int
) -> list[Picture]:
    """Maximum projections whose brightness can be compared, with their regions outlined."""
    projections = [_projected(volume) for volume in volumes]
    limits = _widest([_limits(*each, rgb) for each in projections])
    return [
        _outlined(
            _colours(data, limits, rgb)[0], volume, region, size=size, unit=unit, line=(COUNTED_LINE, 1)
        )
        for (data, _), volume, region in zip(projections, volumes, regions, strict=True)
    ]


def _projected(volume: Volume) -> tuple[np.ndarray, np.ndarray | None]:
    # Only the planes that meet the mask, or neighbours above and below would hide the sample.
    met = volume.inside.max(axis=(1, 2))
    projection = volume.data[:, met.argmax() : len(met) - met[::-1].argmax()].max(axis=1, keepdims=True)
    return projection, None if volume.mask is None else volume.mask.max(axis=0, keepdims=True)


def _widest(limits: Sequence[np.ndarray]) -> np.ndarray:
    return np.stack([np.min(limits, axis=0)[0], np.max(limits, axis=0)[1]])


def _outlined(
    colours: np.ndarray,
    volume: Volume,
    regions: np.ndarray | None,
    *,
    size: int,
    unit: str,
    caption: str = "",
    line: tuple[str, int] = (REGION_LINE, 2),
) -> Picture:
    picture = _fitted(colours, volume, size)
    for area, colour, thickness in ((volume.mask, MASK_LINE, 1), (regions, *line)):
        if area is not None:
            picture.paste(colour, mask=_outline(area.max(axis=0), picture.size, thickness))
    return _square(picture, max(np.multiply(volume.shape, volume.spacing)[1:]), unit, caption)


def patch(volume: Volume, box: Box, *, rgb: bool = False, unit: str = "px", caption: str = "") -> Picture:
    """The maximum projection of a box, as bright as in the whole sample unless the caption says otherwise."""
    projection = volume.data[:, *box].max(axis=1, keepdims=True)
    colours = _colours(projection, _limits(volume.data, volume.mask, rgb), rgb)[0]
    gain = _round_down(0.9 / max(np.percentile(colours.max(axis=-1), 98), 0.9 / MOST_BRIGHTENING))
    if gain > 1:
        colours, caption = np.minimum(colours * gain, 1), f"{caption}\nbrightened {gain:g}×"
    side = max(np.multiply(colours.shape[:2], volume.spacing[1:]))
    return _square(_fitted(colours, volume, PATCH_SIDE), side, unit, caption)


def widest_plane(mask: np.ndarray) -> slice:
    """The plane in which a ZYX mask is largest; of several, the middle one."""
    areas = mask.sum(axis=(1, 2))
    widest = np.flatnonzero(areas == areas.max())
    middle = widest[len(widest) // 2]
    return slice(middle, middle + 1)


def side_by_side(
    volumes: Sequence[Volume], names: Sequence[str], *, rgb: bool, unit: str, size: int
) -> list[Picture]:
    """Each sample's widest plane, then a detail of each with its pixels unsmoothed, under one contrast."""
    from scipy.ndimage import uniform_filter

    planes = []
    for volume in volumes:
        z = widest_plane(volume.inside)
        planes.append(Volume(volume.data[:, z], volume.inside[z], volume.spacing))
    limits, wholes, details = _widest([_limits(plane.data, plane.mask, rgb) for plane in planes]), [], []
    for plane, name in zip(planes, names, strict=True):
        colours, side = _colours(plane.data, limits, rgb)[0], min(DETAIL_PIXELS, *plane.shape[1:])
        wholes.append(_outlined(colours, plane, None, size=size, unit=unit, caption=name))
        brightness = uniform_filter((3 * rgb - colours.sum(axis=-1)) ** 2 * plane.inside[0], side // 2)
        middle = np.unravel_index(brightness.argmax(), brightness.shape)
        top, left = np.clip(np.subtract(middle, side // 2), 0, np.subtract(plane.shape[1:], side))
        detail = Image.fromarray((colours[top : top + side, left : left + side] * 255).astype(np.uint8))
        enlarged = detail.resize((size, size), Image.Resampling.NEAREST)
        details.append(_square(enlarged, side * plane.spacing[2], unit, f"{name}, enlarged", lossless=True))
    return wholes + details


def stack(
    volume: Volume, evidence: np.ndarray, *, name: str, legend: tuple[str, str], rgb: bool, unit: str
) -> Stack:
    """A sample and its map, binned until they are light enough for the viewer."""
    bins, most = np.ones(3, int), STACK_VOXELS // min(len(volume.data), 2)
    while (grid := np.ceil(volume.shape / bins)).prod() > most or grid.max() > STACK_SIDE:
        candidates = grid > (STACK_SIDE if grid.max() > STACK_SIDE else 1)
        bins[np.where(candidates, bins * volume.spacing, np.inf).argmin()] += 1
    data = np.stack([_binned(channel, bins) for channel in volume.data])
    inside = None if volume.mask is None else _binned(volume.mask.astype(np.float32), bins) > 0
    colours = _colours(data, _limits(data, inside, rgb), rgb)
    if inside is not None:
        colours[~inside] *= OUTSIDE_MASK
    # Sixty-four levels look the same, and compress far better.
    levels = (colours * 63.99).astype(np.uint8) * 4
    strength = np.round(_strength(_binned(evidence, bins)) * 31).astype(np.int8) * 4
    depth, height, width = np.multiply(volume.shape, volume.spacing).tolist()
    return Stack(name, levels, strength, (depth, height, width), unit, legend)


def channel_key(channels: tuple[str, ...], rgb: bool) -> str:
    """A sentence that says which channel has which colour, if there are several."""
    if rgb or len(channels) == 1:
        return ""
    hues = list(CHANNEL_COLOURS)
    return (
        "Channels: " + ", ".join(f"{name} in {hues[i % len(hues)]}" for i, name in enumerate(channels)) + "."
    )


def _rgb(colour: str) -> np.ndarray:
    return np.array(ImageColor.getrgb(colour), np.float32) / 255


def _limits(data: np.ndarray, inside: np.ndarray | None, rgb: bool) -> np.ndarray:
    """(2, channels): the intensities shown as black and as full colour."""
    step = 1 + data[0].size // 20_000 | 1
    values = data.reshape(len(data), -1)[:, ::step]
    if rgb:
        return np.repeat([[min(0, values.min())], [values.max()]], len(data), axis=1)
    chosen = slice(None) if inside is None or not inside.ravel()[::step].any() else inside.ravel()[::step]
    low, high = np.percentile(values, 0.5, axis=1), np.percentile(values[:, chosen], 99.8, axis=1)
    return np.stack([low, np.where(high > low, high, values.max(axis=1))])


def _colours(data: np.ndarray, limits: np.ndarray, rgb: bool) -> np.ndarray:
    """CZYX intensities as ZYX3 colours from 0 to 1."""
    low, high = limits.astype(np.float32)
    scaled = np.clip((np.moveaxis(data, 0, -1) - low) / np.where(high > low, high - low, 1), 0, 1)
    if len(data) == 1:
        return scaled.repeat(3, axis=-1)
    if rgb:
        return scaled
    hues = np.resize([_rgb(colour) for colour in CHANNEL_COLOURS.values()], (len(data), 3))
    return np.minimum(scaled @ hues, 1)


def _strength(evidence: np.ndarray) -> np.ndarray:
    """A map from −1 to 1, with its strongest hundredth at full colour."""
    sizes = np.abs(evidence[evidence != 0])
    return np.clip(evidence / np.percentile(sizes, 99), -1, 1) if sizes.size else evidence


def _binned(array: np.ndarray, bins: np.ndarray) -> np.ndarray:
    for axis, width in enumerate(bins):
        if width > 1:
            starts = np.arange(0, array.shape[axis], width)
            counts = np.diff(starts, append=array.shape[axis]).astype(np.float32)
            array = np.add.reduceat(array, starts, axis) / counts.reshape(-1, *[1] * (2 - axis))
    return array


def _fitted(colours: np.ndarray, volume: Volume, size: int) -> Image.Image:
    """YX3 colours in their true proportions, with a longer side of `size` pixels."""
    height, width = np.multiply(colours.shape[:2], volume.spacing[1:])
    scale = size / max(height, width)
    fitted = max(1, round(width * scale)), max(1, round(height * scale))
    return Image.fromarray((colours * 255).astype(np.uint8)).resize(fitted, Image.Resampling.BICUBIC)


def _outline(area: np.ndarray, size: tuple[int, int], width: int) -> Image.Image:
    """The pixels just around an area."""
    smooth = Image.fromarray(area.astype(np.uint8) * 255).resize(size, Image.Resampling.BILINEAR)
    filled = smooth.point([0] * 128 + [255] * 128)
    return ImageChops.subtract(filled.filter(ImageFilter.BoxBlur(width)), filled, scale=0.25)


def _square(picture: Image.Image, side: float, unit: str, caption: str, *, lossless: bool = False) -> Picture:
    """Centre a picture on a black square that is `side` units wide, and give it a scale bar."""
    size = max(picture.size)
    square = Image.new("RGB", (size, size))
    square.paste(picture, ((size - picture.width) // 2, (size - picture.height) // 2))
    encoded = io.BytesIO()
    square.save(encoded, "WEBP", quality=80, method=0, lossless=lossless)
    length = _round_down(side * 0.4)
    return Picture(encoded.getvalue(), caption, (round(float(length / side), 3), f"{length:g} {unit}"))


def _round_down(most: float) -> float:
    """The largest of 1, 2 or 5 times a power of ten that fits."""
    power = 10.0 ** math.floor(math.log10(most))
    return power * max((digit for digit in (2, 5) if digit * power <= most), default=1)

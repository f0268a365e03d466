"""One sample's pixels: lazy as a `Region`, ready to describe as a `Volume`."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np

from voxlex.core.image import Array, Box, Shape, Spacing

CENSUS_VOXELS = 2**20
LUMA = np.array([0.299, 0.587, 0.114], np.float32)

ChannelMix = Callable[[np.ndarray], np.ndarray]
"""Makes new channels from those along an array's first axis."""


@dataclass(frozen=True, eq=False)
class Census:
    """What a first pass learns about a whole sample, so that its tiles are all treated alike.

    Attributes
    ----------
    shape
        The whole sample's grid.
    voxels
        How many voxels are inside the mask.
    values
        (channels, n) intensities inside the mask: all of them, or in a large sample those on a lattice.
    everywhere
        The same without regard to the mask.
    bounds
        The mask's bounding box; `None` without a mask.
    anchored
        In a large sample, `values` on a lattice that starts at the corner of that box and not of the image.
    """

    shape: Shape
    voxels: int
    values: np.ndarray
    everywhere: np.ndarray
    bounds: Box | None = None
    anchored: np.ndarray | None = None

    def select(self, channels: Sequence[int]) -> Self:
        return self.mixed(lambda values: values[list(channels)])

    def mixed(self, mix: ChannelMix) -> Self:
        anchored = None if self.anchored is None else mix(self.anchored)
        return replace(self, values=mix(self.values), everywhere=mix(self.everywhere), anchored=anchored)

    @property
    def depends_on_crop(self) -> bool:
        """Whether `values` would be other voxels if the image were cropped to the mask."""
        cropped = self.bounds is not None and box_shape(self.bounds) != self.shape
        return cropped and self.voxels > CENSUS_VOXELS

    def of_mask(self) -> Self:
        """The census with `values` that are the same wherever the mask lies in the image."""
        if self.anchored is None or not self.anchored.size:
            return self
        return replace(self, values=self.anchored, anchored=None)

    @cached_property
    def ordered(self) -> np.ndarray:
        return np.sort(self.values, axis=1)

    def percentile(self, percent: float) -> np.ndarray:
        """One value a channel, interpolated as NumPy does."""
        position = percent / 100 * (self.values.shape[1] - 1)
        low, high = self.ordered[:, [math.floor(position), math.ceil(position)]].astype(np.float64).T
        return low + (high - low) * (position % 1)

    @cached_property
    def mean(self) -> np.ndarray:
        return self.values.mean(axis=1, dtype=np.float64)

    @cached_property
    def sd(self) -> np.ndarray:
        # NumPy's own is slow, since it copies the values to float64.
        rough = self.mean.astype(np.float32)
        centred = self.values - rough[:, None]
        squares = np.einsum("ij,ij->i", centred, centred, dtype=np.float64) / centred.shape[1]
        return np.sqrt(np.maximum(squares - (self.mean - rough) ** 2, 0))


def census_values(volume: "Volume", shape: Shape, voxels: int) -> tuple[np.ndarray, np.ndarray]:
    """The intensities that a volume, or one tile of it, adds to the census: in the mask, and everywhere."""
    everywhere = volume.data[:, *_lattice(volume.origin, shape, math.prod(shape))]
    everywhere = everywhere.reshape(len(volume.data), -1)
    if volume.mask is None:
        return everywhere, everywhere
    return _values_inside(volume, _lattice(volume.origin, shape, voxels)), everywhere


def anchored_values(volume: "Volume", bounds: Box, voxels: int) -> np.ndarray:
    """What a volume, or one tile of it, adds to `Census.anchored`."""
    origin = [start - span.start for start, span in zip(volume.origin, bounds, strict=True)]
    return _values_inside(volume, _lattice(origin, box_shape(bounds), voxels))


def _lattice(origin: Sequence[int], shape: Shape, count: int) -> tuple[slice, ...]:
    long_axes = max(1, sum(size > 1 for size in shape))
    step = max(1, int((count / CENSUS_VOXELS) ** (1 / long_axes) + 0.999))
    return tuple(slice(-start % step, None, step) for start in origin)


def _values_inside(volume: "Volume", places: tuple[slice, ...]) -> np.ndarray:
    return np.stack([channel[places][volume.inside[places]] for channel in volume.data])


def bounding_box(mask: np.ndarray) -> Box:
    """Of a ZYX mask that is not empty."""
    outline = mask.max(axis=0)
    z, y, x = (
        slice(int(seen.argmax()), len(seen) - int(seen[::-1].argmax()))
        for seen in (mask.max(axis=(1, 2)), outline.max(axis=1), outline.max(axis=0))
    )
    return z, y, x


def box_shape(box: Sequence[slice]) -> Shape:
    depth, height, width = (span.stop - span.start for span in box)
    return depth, height, width


@dataclass(frozen=True, eq=False)
class Volume:
    """A sample in memory, or one tile of a large one. A 2D image is one plane deep.

    Attributes
    ----------
    data
        CZYX, float32, contiguous and finite, in the file's own intensity units. Never written to.
    mask
        ZYX, boolean and contiguous; `None` if everything is inside. A whole sample's is never empty.
    spacing
        Voxel size (z, y, x), in µm if the plan is calibrated and else relative to x.
    origin, whole
        For a tile: where its first voxel lies in the sample, and the sample's census.
    nucleus
        ZYX, boolean and within the mask, if the input or the segmentation gave the nucleus. It may be empty.
    """

    data: np.ndarray
    mask: np.ndarray | None = None
    spacing: Spacing = (1.0, 1.0, 1.0)
    origin: Shape = (0, 0, 0)
    whole: Census | None = None
    nucleus: np.ndarray | None = None

    @property
    def shape(self) -> Shape:
        return self.data.shape[1:]

    @cached_property
    def inside(self) -> np.ndarray:
        """The mask, all true if there is none."""
        return np.ones(self.shape, bool) if self.mask is None else self.mask

    @cached_property
    def census(self) -> Census:
        if self.whole is not None:
            return self.whole
        voxels = math.prod(self.shape) if self.mask is None else int(np.count_nonzero(self.mask))
        bounds = None if self.mask is None else bounding_box(self.mask)
        census = Census(self.shape, voxels, *census_values(self, self.shape, voxels), bounds)
        if bounds and census.depends_on_crop:
            return replace(census, anchored=anchored_values(self, bounds, voxels))
        return census

    def select(self, channels: Sequence[int]) -> Self:
        """The same volume with only these channels."""
        return self._mixed(lambda values: values[list(channels)])

    def grey(self) -> Self:
        """The luma of a red, green and blue volume."""
        return self._mixed(_luma)

    def _mixed(self, mix: ChannelMix) -> Self:
        return replace(self, data=mix(self.data), whole=self.whole and self.whole.mixed(mix))


def _luma(colours: np.ndarray) -> np.ndarray:
    return (LUMA[0] * colours[0] + LUMA[1] * colours[1] + LUMA[2] * colours[2])[None]


@dataclass(frozen=True, eq=False)
class Region:
    """A sample's pixels as stored, perhaps not yet read.

    Attributes
    ----------
    data
        CZYX of any real type, the study's chosen channels only.
    mask
        ZYX, non-zero inside; `None` if everything is inside.
    nucleus
        ZYX, non-zero in the nucleus, if that was given.
    """

    data: Array
    mask: Array | None = None
    nucleus: Array | None = None

    @property
    def shape(self) -> Shape:
        depth, height, width = self.data.shape[1:]
        return depth, height, width

    @property
    def box(self) -> Box:
        depth, height, width = self.shape
        return slice(0, depth), slice(0, height), slice(0, width)

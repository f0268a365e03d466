"""One sample as the measures see it: cut to its mask, on the plan's grid, with what was found in it."""

import math
from collections.abc import Callable
from functools import cached_property, lru_cache
from typing import TypeVar
from weakref import WeakKeyDictionary

import numpy as np

from voxlex.core.channels import dna_channel
from voxlex.core.image import Spacing
from voxlex.core.plan import Plan
from voxlex.core.volume import Volume, bounding_box, box_shape
from voxlex.descriptors.jets.scales import choose_scales
from voxlex.imaging.resample import resize
from voxlex.measures.channel import Channel
from voxlex.measures.geometry import depth_map, filled, lobe_depths, moments
from voxlex.measures.pyramid import SAMPLED, make_grids

R = TypeVar("R")
_GRID_TOLERANCE = 1.2
_PLANE_PIXELS, _FEWEST_PLANES = 2, 11  # The thinnest plane, in a stack that has planes to spare.
# The radius of the largest spot: a share of a cell's diameter, or in a field less than that of a nucleus.
_LARGEST_SHARE, _LARGEST_MICROMETRES, _LARGEST_PIXELS = 0.2, 2.0, 4.5
_EVERYWHERE = 0.9  # A channel whose foreground covers more, as in bright field, outlines no cells.
_DEEPEST_PIXELS = 100  # In a field, anything thicker is not one cell.
_SPECK = 0.4  # Of a typical cell's radius.


class Scene:
    """Arrays are ZYX on the scene's own grid, and lengths are in the plan's unit.

    Attributes
    ----------
    masked
        Whether the sample is one outlined cell. In a field, a mask only leaves out voxels without a value.
    box, cropped, mask_size, means
        On the image's own grid: the mask's bounding box, the mask in it, its size, and each channel's mean.
    inside, foreground
        The mask; and the mask of a cell, or in a field whatever stands out from the background.
    support
        What means are taken over: the foreground or, if there is none, all that is inside.
    """

    def __init__(self, volume: Volume, plan: Plan) -> None:
        self.plan, self.masked, self._shape = plan, plan.masked and volume.mask is not None, volume.shape
        self.box = bounding_box(volume.inside)
        self.inside = self.cropped = cropped = np.ascontiguousarray(volume.inside[self.box])
        count = int(np.count_nonzero(cropped))
        self.mask_size = count * float(np.prod(volume.spacing[plan.axes]))
        ratios = np.divide(_grid(plan), volume.spacing)
        shape = tuple(
            max(1, round(size / ratio)) if ratio > _GRID_TOLERANCE else size
            for size, ratio in zip(cropped.shape, ratios, strict=True)
        )
        z, y, x = (np.multiply(volume.spacing, cropped.shape) / shape).tolist()
        self.spacing: Spacing = (z, y, x) if shape != cropped.shape else volume.spacing
        self.voxel_size = float(np.prod(self.spacing[plan.axes]))
        if shape != cropped.shape:
            cover = resize(cropped, shape)
            self.inside = cover >= cover.max() / 2

        largest = _LARGEST_MICROMETRES if plan.calibrated else _LARGEST_PIXELS * x
        largest = max(_LARGEST_SHARE * plan.object_size if plan.masked else largest, 3 * x)
        grids = make_grids(self.inside, self.spacing, 1 + math.floor(math.log2(largest / x / 1.4)))
        self.channels: list[Channel] = []
        self.means: list[float] = []
        for stored in volume.data[:, *self.box]:
            # With the offset gone, float32 resolves faint detail whatever the camera added.
            offset = stored[np.unravel_index(cropped.argmax(), cropped.shape)]
            data = stored - offset
            data *= cropped
            self.means.append(float(offset) + data.sum(dtype=np.float64) / count)
            if shape != cropped.shape:
                data = resize(data, shape) / cover.clip(1e-6) * self.inside
            self.channels.append(Channel(data, float(offset), grids, largest))

        self.foreground = self.inside if self.masked else self._find_foreground()
        self.support = self.foreground if self.foreground.any() else self.inside
        self.voxels = int(np.count_nonzero(self.support))

    def _find_foreground(self) -> np.ndarray:
        found = np.zeros_like(self.inside)
        for channel in self.channels:
            if np.count_nonzero(channel.foreground) < _EVERYWHERE * np.count_nonzero(self.inside):
                found |= channel.foreground
        return found

    @cached_property
    def size(self) -> float:
        """The area or volume of the support."""
        return self.mask_size if self.masked else self.voxels * self.voxel_size

    @cached_property
    def sampled(self) -> np.ndarray:
        """Flat indices of voxels spread over the support."""
        return np.flatnonzero(self.support)[:: (self.voxels // SAMPLED + 1) | 1].copy()

    @cached_property
    def surroundings(self) -> tuple[np.ndarray, ...]:
        """Indices of voxels spread over the background: of `cropped` for a cell, of the scene for a field."""
        outside = ~self.cropped if self.masked else self.inside & ~self.foreground
        places = np.flatnonzero(outside)
        return np.unravel_index(places[:: len(places) // SAMPLED | 1], outside.shape)

    @cached_property
    def signal(self) -> np.ndarray:
        """(channels,) the mean above the floor, over the support. NaN if there is none."""
        means = np.array([each.signal_in(self.support) for each in self.channels]) / self.voxels
        return np.where(means > 0, means, np.nan)

    @cached_property
    def moments(self) -> tuple[np.ndarray, np.ndarray]:
        """The support's centre and covariance."""
        return moments(self.support.astype(np.float32), 0.0, self.support, np.array(self.spacing))

    @cached_property
    def cells(self) -> np.ndarray:
        """What counts as cells in a field: the foreground of a DNA stain if there is one."""
        index = dna_channel(self.plan.channels)
        return filled(self.foreground if index is None else self.channels[index].bright) & self.inside

    @cached_property
    def cell_count(self) -> int:
        radii = lobe_depths(self.depth(self.cells), self.spacing[2])
        if not len(radii):
            return 0
        # The median by area, which specks hardly move.
        areas = np.cumsum(radii**2)
        return int(np.count_nonzero(radii >= _SPECK * radii[areas.searchsorted(areas[-1] / 2)]))

    def depth(self, mask: np.ndarray) -> np.ndarray:
        """How far each voxel of a mask lies from its outside."""
        limit = math.inf if self.masked else _DEEPEST_PIXELS * self.spacing[2]
        return depth_map(mask, self.spacing, limit)

    def share(self, pictures: list[np.ndarray]) -> np.ndarray:
        """(channels,) how much of the signal lies in each channel's picture."""
        parts = [each.signal_in(picture) for each, picture in zip(self.channels, pictures, strict=True)]
        return np.clip(np.array(parts) / (self.signal * self.voxels), 0, 1)

    def restore(self, picture: np.ndarray) -> np.ndarray:
        """A boolean picture of the scene, on the grid of the sample's image."""
        restored = np.zeros(self._shape, bool)
        restored[self.box] = resize(picture & self.inside, box_shape(self.box)) > 0.5
        return restored


@lru_cache
def _grid(plan: Plan) -> Spacing:
    """A microscope's blur is longest along z, so in thicker planes spots and fibres come out rounder."""
    z, y, x = choose_scales(plan, None, None).grid
    return max(z, _PLANE_PIXELS * x) if plan.shape[0] >= _FEWEST_PLANES else z, y, x


def once_a_scene(function: Callable[[Scene], R]) -> Callable[[Scene], R]:
    """Keep a result that several measures use, for as long as its scene lives."""
    kept: WeakKeyDictionary[Scene, R] = WeakKeyDictionary()

    def remembered(scene: Scene) -> R:
        if scene not in kept:
            kept[scene] = function(scene)
        return kept[scene]

    return remembered


_KEPT: WeakKeyDictionary[Volume, Scene] = WeakKeyDictionary()


def scene_of(volume: Volume, plan: Plan) -> Scene:
    scene = _KEPT.get(volume)
    if scene is None or (scene.plan is not plan and scene.plan != plan):
        scene = _KEPT[volume] = Scene(volume, plan)
    return scene

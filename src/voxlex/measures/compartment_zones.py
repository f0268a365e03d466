"""The compartments of a sample's cells, and each channel's level in them."""

import math
from weakref import WeakKeyDictionary

import numpy as np

from voxlex.core.channels import dna_channel, is_transmitted
from voxlex.core.jit import kernel
from voxlex.core.plan import Plan
from voxlex.core.volume import Volume, bounding_box
from voxlex.imaging.distance import nearest
from voxlex.measures.brightness import backgrounds
from voxlex.measures.compartment_nuclei import bright_nuclei, dark_nucleus, separated
from voxlex.measures.stains import DENSITIES, STAINS

# From the inside out. The edge straddles the nuclear outline, where blur mixes nucleus and cytoplasm.
CORE, EDGE, RIM, OUTER = 1, 2, 3, 4
# In nuclear radii and at least in pixels: the width of each half of the edge, and of the rim.
EDGE_WIDTH, RIM_WIDTH = (0.15, 1.5), (0.4, 2.0)
# A mask is a loose outline of the nucleus if less of its shadow lies beyond the edge of the DNA stain.
LEAST_CYTOPLASM = 0.1
# An image is one cell's crop if the nucleus at its centre covers this much of it.
CROP_SHARE = 0.04
DARKEST_SHARE = 0.05


class Zones:
    """The cells of one sample. A mask is one cell; without one, a cell ends a rim's width past its rim.

    Attributes
    ----------
    nuclei, cells, zones
        ZYX within `box`: the number of each voxel's nucleus and cell, and its zone; 0 outside.
    stain
        The channel that is nothing but the nuclei's stain, if they were found in one.
    sizes
        By number, the voxels of each nucleus.
    measured
        The numbers of the cells that count: a crop's own, or those whose nucleus the border does not cut.
    """

    def __init__(self, volume: Volume, plan: Plan) -> None:
        self.plan, self._data, self.box = plan, volume.data, bounding_box(volume.inside)
        self.masked, inside = plan.masked and volume.mask is not None, volume.inside[self.box]
        self.stain = None if plan.nucleus_masks or plan.channels == STAINS else dna_channel(plan.channels)
        self._unusable = [at == self.stain or is_transmitted(name) for at, name in enumerate(plan.channels)]
        self.nuclei = self._find_nuclei(volume) * inside
        nuclear, count, (z, y, x) = self.nuclei > 0, int(self.nuclei.max()), volume.spacing
        areas = np.array([np.bincount(plane[plane > 0], minlength=count + 1) for plane in self.nuclei])
        self.sizes, self.measured = areas.sum(axis=0), self._chosen(areas.max(axis=0))
        radius = math.sqrt(np.median(areas.max(axis=0)[self.measured]) * y * x / math.pi) if count else 0.0
        edge, rim = (max(share * radius, pixels * x) for share, pixels in (EDGE_WIDTH, RIM_WIDTH))

        # Blur is worst along z and adherent cells are flat, so a rim lies beside its nucleus, not above it.
        cells, distance = nearest(self.nuclei, (math.inf, y, x), edge + (1 if self.masked else 2) * rim)
        steps = min(z, edge), y, x
        near = nearest(self.nuclei, steps, edge)[0] > 0 if len(cells) > 1 else distance <= edge
        core = nuclear & (nearest(~nuclear, steps, edge)[0] == 0)
        self.zones = np.where(distance <= edge + rim, np.uint8(RIM), np.uint8(OUTER))
        self.zones[near] = EDGE
        self.zones[core if core.any() else nuclear] = CORE
        if self.masked:
            if self._is_nucleus(inside, nuclear, near):
                self.measured = self.measured[:0]
            cells[:] = len(self.measured)
        self.cells = cells * inside
        # A cell's background must not depend on how widely it was cropped.
        self.background = backgrounds(volume, plan) if self.masked and not inside.all() else self._darkest()
        self.sums = np.zeros((len(self._data) + 1, OUTER + 1, count + 1))
        _add_up(np.require(self._data[:, *self.box], None, ["C", "W"]), self.cells, self.zones, self.sums)

    def _find_nuclei(self, volume: Volume) -> np.ndarray:
        data, inside = volume.data[:, *self.box], volume.inside[self.box]
        if self.stain is not None:
            return bright_nuclei(data[self.stain], inside if self.masked else None, volume.spacing)
        if volume.nucleus is not None:
            given = volume.nucleus[self.box]
            return given.astype(np.int32) if self.masked else separated(given, volume.spacing)
        if self.masked and not self.plan.nucleus_masks and self.plan.channels == STAINS:
            # Every nuclear dye absorbs green, be it blue or purple.
            green = 10 ** -np.tensordot(DENSITIES[:, 1], volume.data, 1)
            return dark_nucleus(green, volume.inside, volume.spacing)[self.box]
        return np.zeros(inside.shape, np.int32)

    def _chosen(self, widest: np.ndarray) -> np.ndarray:
        _, height, width = self.nuclei.shape
        central = self.nuclei[:, height // 2, width // 2].max()
        if widest[central] > CROP_SHARE * height * width:
            return np.array([central])
        uncut = widest > 0
        uncut[self.nuclei[:, [0, -1]]] = uncut[self.nuclei[:, :, [0, -1]]] = False
        return np.flatnonzero(uncut if uncut.any() else widest)

    def _is_nucleus(self, mask: np.ndarray, nuclear: np.ndarray, near: np.ndarray) -> bool:
        if self.stain is None:
            return not (mask & ~nuclear).any()
        shadow = mask.any(axis=0)
        return bool((shadow & ~near.any(axis=0)).sum() < LEAST_CYTOPLASM * shadow.sum())

    def _darkest(self) -> np.ndarray:
        """(channels,) the darkest blocks. Half of each picks it and half is read, so noise adds no bias."""
        channels, depth, height, width = self._data.shape
        rows, columns = height // 4, width // 4
        if not rows * columns:
            return np.full(channels, np.nan)
        step = 1 + depth * rows * columns // 2**15
        blocks = self._data[:, ::step, : 4 * rows, : 4 * columns].reshape(channels, -1, 2, 2, columns, 4)
        halves = (blocks[:, :, 0] + blocks[:, :, 1]) @ np.full(4, 1 / 8, np.float32)
        picking, reading = halves.transpose(2, 0, 1, 3).reshape(2, channels, -1)
        last = int(DARKEST_SHARE * picking.shape[1])
        darkest = np.argpartition(picking, last, axis=1)[:, : last + 1]
        return np.take_along_axis(reading, darkest, axis=1).mean(axis=1, dtype=float)

    @property
    def cytoplasm(self) -> tuple[int, ...]:
        """Without a mask, only the rim is sure to lie in the cell."""
        return (RIM, OUTER) if self.masked else (RIM,)

    def level(self, *zones: int, raw: bool = False) -> np.ndarray:
        """(channels, cells) the mean above background in these zones; NaN where that means nothing."""
        sums = self.sums[:, zones].sum(axis=1)[:, self.measured]
        levels = np.maximum(sums[:-1] / sums[-1] - (0 if raw else self.background[:, None]), 0)
        levels[self._unusable] = np.nan
        return levels

    def picture(self, where: np.ndarray) -> np.ndarray:
        """The part of a boolean picture of `box` that lies in measured cells, on the sample's grid."""
        picture = np.zeros(self._data.shape[1:], bool)
        picture[self.box] = where & np.isin(self.cells, self.measured)
        return picture


_KEPT: WeakKeyDictionary[Volume, Zones] = WeakKeyDictionary()


def zones_of(volume: Volume, plan: Plan) -> Zones:
    if volume not in _KEPT or _KEPT[volume].plan != plan:
        _KEPT[volume] = Zones(volume, plan)
    return _KEPT[volume]


@kernel
def _add_up(data: np.ndarray, cells: np.ndarray, zones: np.ndarray, sums: np.ndarray) -> None:
    """Fills (channels + 1, zones, cells) with each channel's sums, and then the counts of voxels."""
    for z in range(cells.shape[0]):
        for y in range(cells.shape[1]):
            for x in range(cells.shape[2]):
                cell, zone = cells[z, y, x], zones[z, y, x]
                if cell:
                    sums[-1, zone, cell] += 1
                    for channel in range(len(data)):
                        sums[channel, zone, cell] += data[channel, z, y, x]

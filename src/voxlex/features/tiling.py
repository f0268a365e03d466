"""Describing a volume too large for memory in overlapping tiles, with the same result as in one piece."""

import math
from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from itertools import product

import numpy as np

from voxlex.core.bag import Bag
from voxlex.core.errors import UnusableSample, VoxlexError
from voxlex.core.image import Box, Shape, Spacing
from voxlex.core.plan import Plan
from voxlex.core.sample import Sample
from voxlex.core.volume import Census, Region, anchored_values, bounding_box, census_values
from voxlex.executor.executor import Executor
from voxlex.executor.limits import memory_limit
from voxlex.features.measuring import MeasuredTile, join_tiles, measure_tile, measures_source
from voxlex.features.sources import Source
from voxlex.io.pixels import PixelStats, extremes, read_counting, read_volume
from voxlex.io.regions import open_region
from voxlex.study.planning import spacing_of

# The most values, over all channels and with its margins, that a tile should hold.
TILE_VALUES = 2**25
# Tiles start at multiples of this, so that their pyramids and grids line up.
GRAIN = 32
# A sample that takes less as stored is decoded once, and not again for each pass and margin.
PRELOAD_BYTES = 2**29
WORKING_BYTES_PER_VALUE = 40


def values_in(sample: Sample) -> int:
    return math.prod(sample.shape) * len(sample.channels)


def is_large(sample: Sample) -> bool:
    """Whether a sample is read, described and mapped tile by tile."""
    return values_in(sample) > TILE_VALUES


def working_bytes(samples: Sequence[Sample]) -> int:
    """The memory that work on one of these samples, or on a part of a large one, may need."""
    return WORKING_BYTES_PER_VALUE * min(max(map(values_in, samples), default=0), TILE_VALUES)


def cut(shape: Shape, margin: Shape, voxels: int) -> list[tuple[Box, Box]]:
    """Cores that cover the grid once, each with the padded box around it, of about `voxels` at most."""
    pad = [GRAIN * math.ceil(size / GRAIN) for size in margin]
    counts = [1, 1, 1]

    def core(axis: int, count: int) -> int:
        return GRAIN * math.ceil(shape[axis] / count / GRAIN)

    def padded(axis: int, count: int) -> int:
        return min(shape[axis], core(axis, count) + pad[axis] * min(count - 1, 2))

    while math.prod(map(padded, range(3), counts)) > voxels:
        # Cut the axis where that gains the most; on a tie the first, since files store whole rows.
        gains = [padded(axis, 2 * count) / padded(axis, count) for axis, count in enumerate(counts)]
        if min(gains) > 0.9:
            break
        counts[int(np.argmin(gains))] *= 2

    spans = [
        [
            (
                slice(start, min(start + side, size)),
                slice(max(start - extra, 0), min(start + side + reach, size)),
            )
            for start in range(0, size, side)
        ]
        for size, side, extra, reach in zip(shape, map(core, range(3), counts), pad, margin, strict=True)
    ]
    return [((z[0], y[0], x[0]), (z[1], y[1], x[1])) for z, y, x in product(*spans)]


def describe_in_tiles(
    sample: Sample, plan: Plan, sources: Sequence[Source], executor: Executor
) -> tuple[PixelStats, dict[str, Bag]]:
    spacing = spacing_of(sample, plan)
    voxels = TILE_VALUES // len(sample.channels)
    pieces = [core for core, _ in cut(sample.shape, (0, 0, 0), voxels // 4)]
    pixels = sample if executor.cluster else _preloaded(open_region(sample), pieces, executor)
    census, stats = _first_pass(pixels, sample, pieces, executor)
    if stats.blank:
        return stats, {}

    bags = {}
    for source in sources:
        if source.key == measures_source().key:
            bags[source.key] = _measure_in_tiles(pixels, sample, plan, executor)
            continue
        if (margin := source.margin(census, spacing, plan)) is None:
            _check_fits(sample, source)
        tiles = cut(sample.shape, margin or sample.shape, voxels)
        describe = partial(_describe_tile, pixels, spacing, census, source, plan)
        working = WORKING_BYTES_PER_VALUE * TILE_VALUES
        described = executor.map(describe, tiles, "Describing tiles", bytes_each=working)
        parts = [bag for bag in described if bag is not None]
        bags[source.key] = parts[0] if len(tiles) == 1 else _joined(parts)
    return stats, bags


def _measure_in_tiles(pixels: Sample | Region, sample: Sample, plan: Plan, executor: Executor) -> Bag:
    boxes = [core for core, _ in cut(sample.shape, (0, 0, 0), TILE_VALUES // len(sample.channels) // 2)]
    step = math.ceil(math.sqrt(2 * values_in(sample) / TILE_VALUES))
    work = partial(_measure_tile, pixels, spacing_of(sample, plan), plan, step)
    working = WORKING_BYTES_PER_VALUE * TILE_VALUES
    return join_tiles(list(executor.map(work, boxes, "Measuring tiles", bytes_each=working)), plan)


def _measure_tile(pixels: Sample | Region, spacing: Spacing, plan: Plan, step: int, box: Box) -> MeasuredTile:
    return measure_tile(read_volume(_opened(pixels), spacing, box), plan, step)


def _check_fits(sample: Sample, source: Source) -> None:
    if (needed := WORKING_BYTES_PER_VALUE * values_in(sample)) > memory_limit():
        raise VoxlexError(
            f"'{source.descriptor.name}' describes {sample.listed_path} in one piece, which needs about "
            f"{needed / 2**30:.0f} GB of the {memory_limit() / 2**30:.0f} GB here. Use the default "
            "recipe, which works in tiles, or cut the field into objects with `voxlex segment`."
        )


def _preloaded(region: Region, pieces: Sequence[Box], executor: Executor) -> Region:
    if math.prod(region.data.shape) * region.data.dtype.itemsize > min(PRELOAD_BYTES, memory_limit() // 8):
        return region
    data = np.empty(region.data.shape, region.data.dtype)

    def read(box: Box) -> None:
        data[:, *box] = region.data[:, *box]

    list(executor.map(read, pieces))
    return replace(region, data=data)


def _opened(pixels: Sample | Region) -> Region:
    return open_region(pixels) if isinstance(pixels, Sample) else pixels


def _first_pass(
    pixels: Sample | Region, sample: Sample, pieces: Sequence[Box], executor: Executor
) -> tuple[Census, PixelStats]:
    looks = executor.map(
        partial(_look_at_tile, pixels, sample), pieces, "Measuring", bytes_each=4 * TILE_VALUES
    )
    inside, everywhere, ranges, gaps, corners = zip(*looks, strict=True)
    census = Census(sample.shape, sample.voxels - sum(gaps), np.hstack(inside), np.hstack(everywhere))
    if not census.values.size:
        raise UnusableSample("too few voxels inside the mask have a value")
    if sample.masked or any(gaps):
        census = _anchored(
            census, np.array([one for pair in corners for one in pair]), pixels, pieces, executor
        )
    return census, PixelStats.of(
        census, missing=sum(gaps), blank=not np.ptp(np.concatenate(ranges), axis=0).any()
    )


def _anchored(
    census: Census, corners: np.ndarray, pixels: Sample | Region, pieces: Sequence[Box], executor: Executor
) -> Census:
    """The census with the mask's bounding box, and if need be the values on a lattice from its corner."""
    z, y, x = map(slice, corners.min(axis=0).tolist(), corners.max(axis=0).tolist())
    census = replace(census, bounds=(z, y, x))
    if not census.depends_on_crop:
        return census
    look = partial(_anchored_in_tile, pixels, (z, y, x), census.voxels)
    return replace(
        census, anchored=np.hstack(list(executor.map(look, pieces, "Measuring", bytes_each=4 * TILE_VALUES)))
    )


def _anchored_in_tile(pixels: Sample | Region, bounds: Box, voxels: int, box: Box) -> np.ndarray:
    return anchored_values(read_volume(_opened(pixels), (1.0, 1.0, 1.0), box), bounds, voxels)


def _look_at_tile(
    pixels: Sample | Region, sample: Sample, box: Box
) -> tuple[np.ndarray, np.ndarray, np.ndarray, int, list[np.ndarray]]:
    """Its intensities in the mask and everywhere, their extremes, how many are missing, and its corners."""
    volume, missing = read_counting(_opened(pixels), (1.0, 1.0, 1.0), box)
    inside, everywhere = census_values(volume, sample.shape, sample.voxels)
    spans = [(span.start, span.stop) for span in bounding_box(volume.inside)]
    corners = list(np.transpose(spans) + volume.origin) if volume.inside.any() else []
    return inside.copy(), everywhere.copy(), extremes(volume), missing, corners


def _describe_tile(
    pixels: Sample | Region,
    spacing: Spacing,
    census: Census,
    source: Source,
    plan: Plan,
    tile: tuple[Box, Box],
) -> Bag | None:
    core, padded = tile
    volume = replace(read_volume(_opened(pixels), spacing, padded), whole=census)
    if volume.mask is not None and not volume.mask.any():
        return None
    bag = source.describe(volume, plan)
    centres = bag.centres + np.array(volume.origin, np.float32)
    if core == padded:
        return replace(bag, centres=centres)
    nearest = np.clip(np.floor(centres + 0.5), 0, np.array(census.shape) - 1)
    own = ((nearest >= [span.start for span in core]) & (nearest < [span.stop for span in core])).all(axis=1)
    return replace(bag, descriptors=bag.descriptors[own], centres=centres[own], radii=bag.radii[own])


def _joined(parts: Sequence[Bag]) -> Bag:
    centres = np.concatenate([part.centres for part in parts])
    order = np.lexsort(centres.T[::-1])
    return Bag(
        np.concatenate([part.descriptors for part in parts])[order],
        centres[order],
        np.concatenate([part.radii for part in parts])[order],
        parts[0].aspect,
        tuple(dict.fromkeys(flag for part in parts for flag in part.flags)),
    )

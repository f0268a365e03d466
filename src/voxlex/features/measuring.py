"""The named measures as a source of bags, so that they are cached, tiled and distributed as bags are."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import ClassVar

import numpy as np

from voxlex.core.bag import Bag
from voxlex.core.image import Shape
from voxlex.core.plan import Plan
from voxlex.core.volume import Volume
from voxlex.descriptors.base import Descriptor
from voxlex.features.sources import Source
from voxlex.measures.scene import scene_of
from voxlex.measures.stains import in_stains, stain_plan
from voxlex.measures.table import columns, entries, measure_all


class NamedMeasures(Descriptor):
    """One row in the order of `columns`. Unlike other bags it may hold NaN, and its flags say why."""

    name: str = "measures"
    local: ClassVar[bool] = False
    joint: ClassVar[bool] = True
    any_grid: ClassVar[bool] = True

    def describe(self, volume: Volume, plan: Plan) -> Bag:
        return _bag(measure_all(volume, plan), plan)

    def column_names(self, plan: Plan) -> list[str]:
        return [f"{column.family}:{column.name}" for column in columns(plan)]


_SOURCE = Source(NamedMeasures())


def measures_source() -> Source:
    return _SOURCE


def read_measures(bag: Bag) -> tuple[np.ndarray, list[str]]:
    """The values in the order of `columns`, and for each the reason why it is NaN, or "" if it is not."""
    values, reasons = bag.descriptors[0].astype(np.float64), iter(bag.flags)
    return values, [next(reasons) if missing else "" for missing in np.isnan(values)]


def _bag(values: np.ndarray, plan: Plan) -> Bag:
    missing = zip(entries(plan), np.isnan(values), strict=True)
    return Bag.of_whole(values, tuple(each.missing for (each, _), is_missing in missing if is_missing))


@dataclass(frozen=True, eq=False)
class MeasuredTile:
    """A tile's values and the size of its foreground; and for a cell, its part of the coarser copy."""

    values: np.ndarray
    foreground: float
    coarse: Volume | None


def measure_tile(tile: Volume, plan: Plan, step: int) -> MeasuredTile:
    """Measure a tile as a sample of its own. The coarser copy has every `step`th row and column."""
    values, foreground, coarse = np.full(len(entries(plan)), np.nan), 0.0, None
    if tile.inside.any():
        values = measure_all(tile, plan, whole=False if plan.masked else None)
        scene = scene_of(in_stains(tile, plan), stain_plan(plan))
        foreground = max(float(np.count_nonzero(scene.foreground)), 1e-9)
    if plan.masked:
        (z, y, x), (depth, height, width) = tile.origin, tile.spacing
        picked = (..., slice(-y % step, None, step), slice(-x % step, None, step))
        arrays = {name: array[picked].copy() for name, array in _arrays(tile).items()}
        origin, spacing = (z, -(-y // step), -(-x // step)), (depth, height * step, width * step)
        coarse = replace(tile, **arrays, origin=origin, spacing=spacing)
    return MeasuredTile(values, foreground, coarse)


def join_tiles(tiles: Sequence[MeasuredTile], plan: Plan) -> Bag:
    listed, values = entries(plan), np.array([tile.values for tile in tiles])
    joined = np.full(len(listed), np.nan)
    for index, (each, channels) in enumerate(listed):
        taken = ~np.isnan(values[:, index])
        weights = np.array([tile.foreground for tile in tiles])
        if each.weight:
            weights = values[:, listed.index((each.weight, channels))]
        if taken.any():
            parts = values[taken, index]
            joined[index] = parts.sum() if each.summed else np.average(parts, weights=weights[taken])
    if plan.masked and (coarse := _assembled([tile.coarse for tile in tiles if tile.coarse])).inside.any():
        joined = np.where([each.whole for each, _ in listed], measure_all(coarse, plan, whole=True), joined)
    return _bag(joined, plan)


def _arrays(volume: Volume) -> dict:
    """The image and its masks, by field."""
    fields = {name: getattr(volume, name) for name in volume.__dataclass_fields__} | {"mask": volume.inside}
    return {name: value for name, value in fields.items() if isinstance(value, np.ndarray)}


def _assembled(parts: Sequence[Volume]) -> Volume:
    shape: Shape = np.max([np.add(part.origin, part.shape) for part in parts], axis=0)
    arrays: dict = {
        name: np.zeros((*array.shape[:-3], *shape), array.dtype) for name, array in _arrays(parts[0]).items()
    }
    for part in parts:
        box = [slice(start, start + size) for start, size in zip(part.origin, part.shape, strict=True)]
        for name, array in _arrays(part).items():
            arrays[name][..., *box] = array
    return replace(parts[0], **arrays, origin=(0, 0, 0))

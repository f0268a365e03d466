"""How much signal there is. Only this family looks outside the mask, to learn the background."""

from functools import partial

import numpy as np

from voxlex.core.plan import Plan
from voxlex.core.volume import Volume
from voxlex.measures.pyramid import SAMPLED
from voxlex.measures.registry import measure
from voxlex.measures.scene import Scene, scene_of
from voxlex.measures.size import outline
from voxlex.measures.stains import is_stained

_FEWEST = 8  # Voxels of background.

brightness = partial(
    measure,
    "brightness",
    overlay=outline,
    whole=True,
    missing="no background is in view: the mask fills its box, or the outside was blanked",
)


def _backgrounds(volume: Volume, scene: Scene) -> np.ndarray:
    """Of a cell, from the corners of its mask's bounding box, which every crop of it holds."""
    if scene.masked:
        outside = volume.data[:, *scene.box], ~volume.inside[scene.box]
    elif (outside := (np.array([each.data for each in scene.channels]), scene.inside & ~scene.foreground))[
        1
    ].sum() < _FEWEST:
        return np.array([each.offset + each.floor for each in scene.channels])
    places = np.flatnonzero(outside[1])
    if len(places) < _FEWEST:
        return np.full(len(volume.data), np.nan)
    values = np.sort(
        outside[0][:, *np.unravel_index(places[:: len(places) // SAMPLED | 1], outside[1].shape)]
    )
    lowest, low, median = (values[:, int(share * values.shape[1])] for share in (0.05, 0.25, 0.5))
    # Neighbours raise the median. In plain noise, the two lower percentiles point to it.
    levels = np.minimum(median, low + 0.7 * (low - lowest))
    if not scene.masked:
        return levels + [each.offset for each in scene.channels]
    darkest = [each.offset + each.data.min(where=scene.inside, initial=np.inf) for each in scene.channels]
    lightest = [each.offset + each.top for each in scene.channels]
    blanked = (values[:, 0] == values[:, -1]) & ((levels < darkest) | (levels > lightest))
    return np.where(blanked, np.nan, levels)


def _means(scene: Scene) -> np.ndarray:
    return np.array(
        [each.offset + each.floor + each.signal_in(scene.support) / scene.voxels for each in scene.channels]
    )


@brightness(
    "mean brightness",
    definition="The mean above the background, in the cell or a field's foreground.",
    higher="a stronger signal in {channel}",
    lower="a weaker signal in {channel}",
)
def mean_brightness(volume: Volume, plan: Plan) -> np.ndarray:
    scene = scene_of(volume, plan)
    return _means(scene) - _backgrounds(volume, scene)


@brightness(
    "total brightness",
    unit="× {size}",
    definition="The mean brightness times the area or volume.",
    higher="more signal overall in {channel}",
    lower="less signal overall in {channel}",
    summed=True,
)
def total_brightness(volume: Volume, plan: Plan) -> np.ndarray:
    return mean_brightness.function(volume, plan) * scene_of(volume, plan).size


@brightness(
    "raw brightness",
    definition="The mean in the mask as stored, with the background and the camera's offset.",
    higher="brighter pixels in {channel}",
    lower="dimmer pixels in {channel}",
    applies=lambda plan: plan.masked and not is_stained(plan),
)
def raw_brightness(volume: Volume, plan: Plan) -> np.ndarray:
    return _means(scene_of(volume, plan))

"""How much signal there is, above a background that is read just outside the mask."""

from functools import partial

import numpy as np

from voxlex.core.plan import Plan
from voxlex.core.volume import Volume
from voxlex.measures.channel import Channel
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


def _background(stored: np.ndarray, channel: Channel, scene: Scene) -> float:
    """Of a cell, from the corners of its mask's bounding box, which every crop of it holds."""
    places = scene.surroundings
    if len(places[0]) < _FEWEST:
        return np.nan if scene.masked else channel.offset + channel.floor
    values = np.sort(stored[scene.box][places] if scene.masked else channel.data[places] + channel.offset)
    lowest, low, median = (float(values[int(share * len(values))]) for share in (0.05, 0.25, 0.5))
    if scene.masked and values[0] == values[-1]:
        darkest = stored[scene.box].min(where=scene.cropped, initial=np.inf)
        return median if darkest <= median <= channel.offset + channel.top else np.nan
    # Neighbours raise the median. In plain noise, the two lower percentiles point to it.
    return min(median, low + 0.7 * (low - lowest))


def backgrounds(volume: Volume, plan: Plan) -> np.ndarray:
    """(channels,) NaN where none is in view."""
    scene = scene_of(volume, plan)
    return np.array([_background(*pair, scene) for pair in zip(volume.data, scene.channels, strict=True)])


def _means(scene: Scene) -> np.ndarray:
    if scene.masked:
        return np.array(scene.means)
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
    return _means(scene_of(volume, plan)) - backgrounds(volume, plan)


@brightness(
    "total brightness",
    unit="× {size}",
    definition="The mean brightness times the area or volume.",
    higher="more signal overall in {channel}",
    lower="less signal overall in {channel}",
    summed=True,
)
def total_brightness(volume: Volume, plan: Plan) -> np.ndarray:
    return mean_brightness(volume, plan) * scene_of(volume, plan).size


@brightness(
    "raw brightness",
    definition="The mean in the mask as stored, with the background and the camera's offset.",
    higher="brighter pixels in {channel}",
    lower="dimmer pixels in {channel}",
    applies=lambda plan: plan.masked and not is_stained(plan),
    stands_in_for=mean_brightness,
)
def raw_brightness(volume: Volume, plan: Plan) -> np.ndarray:
    return _means(scene_of(volume, plan))

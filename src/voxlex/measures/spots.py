"""Compact bright bodies, from puncta to nucleoli."""

from functools import partial

import numpy as np

from voxlex.core.plan import Plan
from voxlex.core.volume import Volume
from voxlex.measures.registry import measure
from voxlex.measures.scene import scene_of


def _picture(volume: Volume, plan: Plan, channels: tuple[int, ...]) -> np.ndarray:
    scene = scene_of(volume, plan)
    return scene.restore(scene.channels[channels[0]].spots.picture)


spots = partial(measure, "spots", overlay=_picture, missing="no spots were found")


@spots(
    "spot count",
    unit="{each}",
    definition="Compact bright bodies that stand out from both the noise and the texture.",
    higher="more spots in {channel}",
    lower="fewer spots in {channel}",
    summed=True,
)
def spot_count(volume: Volume, plan: Plan) -> np.ndarray:
    return np.array([each.spots.count for each in scene_of(volume, plan).channels])


@spots(
    "spot density",
    unit="per {size}",
    definition="The count of spots over the size of the cell, or of a field's foreground.",
    higher="more densely packed spots in {channel}",
    lower="sparser spots in {channel}",
)
def spot_density(volume: Volume, plan: Plan) -> np.ndarray:
    return spot_count(volume, plan) / scene_of(volume, plan).size


@spots(
    "spot size",
    unit="{length}",
    definition="The spots' mean diameter at half their height, in the focal plane.",
    higher="larger spots in {channel}",
    lower="smaller spots in {channel}",
    weight=spot_count,
)
def spot_size(volume: Volume, plan: Plan) -> np.ndarray:
    return np.array([each.spots.diameter for each in scene_of(volume, plan).channels])


@spots(
    "spot contrast",
    definition="The share of a spot's peak signal that rises above its surroundings, on average.",
    higher="spots that stand out more in {channel}",
    lower="spots that stand out less in {channel}",
    weight=spot_count,
)
def spot_contrast(volume: Volume, plan: Plan) -> np.ndarray:
    return np.array([each.spots.contrast for each in scene_of(volume, plan).channels])


@spots(
    "share in spots",
    definition="The share of the signal that lies within the spots' outlines at half height.",
    higher="more of {channel} in spots",
    lower="less of {channel} in spots",
    missing="there is no signal",
)
def share_in_spots(volume: Volume, plan: Plan) -> np.ndarray:
    scene = scene_of(volume, plan)
    return scene.share([each.spots.picture for each in scene.channels])

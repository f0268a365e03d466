"""Compact dark bodies with signal all around them, such as vacuoles or unstained nucleoli."""

from functools import partial

import numpy as np

from voxlex.core.plan import Plan
from voxlex.core.volume import Volume
from voxlex.measures.registry import measure
from voxlex.measures.scene import scene_of


def _picture(volume: Volume, plan: Plan, channels: tuple[int, ...]) -> np.ndarray:
    scene = scene_of(volume, plan)
    return scene.restore(scene.channels[channels[0]].holes.picture)


holes = partial(measure, "holes", overlay=_picture, missing="no holes were found")


@holes(
    "hole count",
    unit="{each}",
    definition="Compact dark bodies with signal all around them.",
    higher="more dark holes in {channel}",
    lower="fewer dark holes in {channel}",
    summed=True,
)
def hole_count(volume: Volume, plan: Plan) -> np.ndarray:
    return np.array([each.holes.count for each in scene_of(volume, plan).channels])


@holes(
    "hole size",
    unit="{length}",
    definition="The holes' mean diameter at half their depth, in the focal plane.",
    higher="larger dark holes in {channel}",
    lower="smaller dark holes in {channel}",
    weight=hole_count,
)
def hole_size(volume: Volume, plan: Plan) -> np.ndarray:
    return np.array([each.holes.diameter for each in scene_of(volume, plan).channels])

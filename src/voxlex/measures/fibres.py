"""Bright lines, such as filaments and tubular mitochondria."""

from functools import partial

import numpy as np

from voxlex.core.plan import Plan
from voxlex.core.volume import Volume
from voxlex.measures.registry import measure
from voxlex.measures.scene import scene_of


def _picture(volume: Volume, plan: Plan, channels: tuple[int, ...]) -> np.ndarray:
    scene = scene_of(volume, plan)
    return scene.restore(scene.channels[channels[0]].fibres.picture)


fibres = partial(measure, "fibres", overlay=_picture, missing="no fibres were found")


@fibres(
    "fibre length",
    unit="{length}",
    definition="The total length of the bright lines that are several times longer than wide.",
    higher="more fibres in {channel}",
    lower="fewer fibres in {channel}",
    summed=True,
)
def fibre_length(volume: Volume, plan: Plan) -> np.ndarray:
    return np.array([each.fibres.length for each in scene_of(volume, plan).channels])


@fibres(
    "share in fibres",
    definition="The share of the signal that lies within the fibres' outlines at half height.",
    higher="more of {channel} in fibres",
    lower="less of {channel} in fibres",
    missing="there is no signal",
)
def share_in_fibres(volume: Volume, plan: Plan) -> np.ndarray:
    scene = scene_of(volume, plan)
    return scene.share([each.fibres.picture for each in scene.channels])


@fibres(
    "fibre width",
    unit="{length}",
    definition="The fibres' mean width at half their height, in the focal plane.",
    higher="thicker fibres in {channel}",
    lower="thinner fibres in {channel}",
    weight=fibre_length,
)
def fibre_width(volume: Volume, plan: Plan) -> np.ndarray:
    return np.array([each.fibres.width for each in scene_of(volume, plan).channels])


@fibres(
    "fibre branching",
    unit="per {length}",
    definition="Places where fibres branch or cross, over their length.",
    higher="more branched fibres in {channel}",
    lower="less branched fibres in {channel}",
    weight=fibre_length,
)
def fibre_branching(volume: Volume, plan: Plan) -> np.ndarray:
    return np.array([each.fibres.branching for each in scene_of(volume, plan).channels])


@fibres(
    "fibre alignment",
    definition="1 if all fibres are parallel seen from above, and 0 if they run every way.",
    higher="more aligned fibres in {channel}",
    lower="less aligned fibres in {channel}",
    weight=fibre_length,
)
def fibre_alignment(volume: Volume, plan: Plan) -> np.ndarray:
    return np.array([each.fibres.alignment for each in scene_of(volume, plan).channels])

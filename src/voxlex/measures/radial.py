"""Where the signal lies between a cell's centre and its edge."""

from functools import partial

import numpy as np

from voxlex.core.plan import Plan
from voxlex.core.volume import Volume
from voxlex.measures.geometry import filled, moments
from voxlex.measures.registry import measure
from voxlex.measures.scene import Scene, once_a_scene, scene_of

_RIM = 0.25  # Of the greatest depth.


def _rim(scene: Scene) -> np.ndarray:
    if scene.masked:
        body = scene.support
        depth = scene.depth(body)
        greatest = depth.max()
    else:
        # A dark nucleus or vacuole has no rim of the cell around it.
        body = filled(scene.support) & scene.inside
        depth = scene.depth(body)
        greatest = np.sort(depth.take(scene.sampled))[int(0.99 * len(scene.sampled))]
    return body & (depth <= max(_RIM * greatest, 1.01 * scene.spacing[2]))


def _rim_picture(volume: Volume, plan: Plan, channels: tuple[int, ...]) -> np.ndarray:
    scene = scene_of(volume, plan)
    return scene.restore(_rim(scene))


@once_a_scene
def _moments(scene: Scene) -> tuple[np.ndarray, np.ndarray, float]:
    """The signal's centres and mean squared distances from them, and the mask's own."""
    axes, spacing = scene.plan.axes, np.array(scene.spacing)
    found = [moments(each.data, each.floor, scene.support, spacing) for each in scene.channels]
    centres, squares = (
        np.array([centre for centre, _ in found]),
        [cov[axes, axes].trace() for _, cov in found],
    )
    return centres, np.array(squares), scene.moments[1][axes, axes].trace()


radial = partial(measure, "radial", missing="there is no signal", whole=True)


@radial(
    "rim enrichment",
    definition="The mean signal in the outer quarter of the depth, over that in the whole cell.",
    higher="more of {channel} at the rim",
    lower="less of {channel} at the rim",
    overlay=_rim_picture,
)
def rim_enrichment(volume: Volume, plan: Plan) -> np.ndarray:
    scene = scene_of(volume, plan)
    rim = _rim(scene)
    return np.array([each.signal_in(rim) for each in scene.channels]) / np.count_nonzero(rim) / scene.signal


@radial(
    "displacement",
    definition="How far the signal's centre lies from the cell's, over the cell's radius of gyration.",
    higher="more of {channel} to one side",
    lower="less of {channel} to one side",
    applies=lambda plan: plan.masked,
)
def displacement(volume: Volume, plan: Plan) -> np.ndarray:
    scene = scene_of(volume, plan)
    centres, _, own = _moments(scene)
    return np.linalg.norm(centres - scene.moments[0], axis=1) / np.sqrt(own)


@radial(
    "spread",
    definition="The signal's radius of gyration over the cell's: 1 if even, and less if gathered.",
    higher="{channel} spread further out",
    lower="{channel} gathered closer together",
    applies=lambda plan: plan.masked,
)
def spread(volume: Volume, plan: Plan) -> np.ndarray:
    _, squares, own = _moments(scene_of(volume, plan))
    return np.sqrt(squares / own)

"""The form of a cell's mask, of a field's objects, and of the nucleus in a stained picture."""

from functools import partial

import numpy as np

from voxlex.core.plan import Plan
from voxlex.core.volume import Volume
from voxlex.measures.channel import otsu_of_ordered
from voxlex.measures.geometry import convex_area, depth_map, filled, lobe_depths
from voxlex.measures.registry import measure
from voxlex.measures.scene import Scene, once_a_scene, scene_of
from voxlex.measures.size import outline
from voxlex.measures.stains import DENSITIES, is_stained

_SMALLEST_LOBE = 0.35  # Of the largest one's radius.

shape = partial(
    measure,
    "shape",
    per_channel=False,
    overlay=outline,
    whole=True,
    applies=lambda plan: plan.masked,
    missing="no cells were found",
)


@once_a_scene
def _axes(scene: Scene) -> np.ndarray:
    """In proportion to those of the ellipsoid with the same moments, longest first."""
    axes = scene.plan.axes
    return np.sqrt(np.linalg.eigvalsh(scene.moments[1][axes, axes]))[::-1]


def _solidity(mask: np.ndarray) -> float:
    silhouette = mask.any(axis=0)
    return np.divide(np.count_nonzero(silhouette), convex_area(silhouette))


def _lobes(scene: Scene, mask: np.ndarray) -> float:
    depth = depth_map(mask.max(axis=0)[None], scene.spacing)
    return len(lobe_depths(depth, scene.spacing[2], _SMALLEST_LOBE * depth.max())) or np.nan


@shape(
    "elongation",
    definition="The longest axis over the next longest. In a field, the objects' mean seen from above.",
    higher="a more elongated shape",
    lower="a rounder shape",
    applies=None,
)
def elongation(volume: Volume, plan: Plan) -> float:
    scene = scene_of(volume, plan)
    if not scene.masked:
        return _mean_elongation(scene.cells.max(axis=0), scene.spacing[1:])
    longest, second, *_ = _axes(scene)
    return longest / second


def _mean_elongation(silhouette: np.ndarray, spacing: tuple[float, ...]) -> float:
    from scipy import ndimage

    labels = ndimage.label(silhouette)[0][silhouette] - 1
    y, x = (places * length for places, length in zip(np.nonzero(silhouette), spacing, strict=True))
    areas = np.bincount(labels)
    my, mx, yy, xx, yx = (np.bincount(labels, values) / areas for values in (y, x, y * y, x * x, y * x))
    yy, xx = yy - my**2 + spacing[0] ** 2 / 12, xx - mx**2 + spacing[1] ** 2 / 12
    skew = np.hypot(yy - xx, 2 * (yx - my * mx))
    return np.divide(np.sqrt((yy + xx + skew) / (yy + xx - skew)) @ areas, areas.sum())


@shape(
    "flatness",
    definition="The middle axis over the shortest.",
    higher="a flatter shape",
    lower="a less flat shape",
    applies=lambda plan: plan.masked and plan.volumetric,
)
def flatness(volume: Volume, plan: Plan) -> float:
    _, middle, shortest = _axes(scene_of(volume, plan))
    return middle / shortest


@shape(
    "solidity",
    definition="The share of its convex hull that the outline fills, seen from above.",
    higher="a smoother outline",
    lower="a more indented outline",
)
def solidity(volume: Volume, plan: Plan) -> float:
    scene = scene_of(volume, plan)
    return _solidity(scene.support)


@shape(
    "lobes",
    unit="{each}",
    definition="Parts of the outline that necks set off from each other, seen from above.",
    higher="more lobes",
    lower="fewer lobes",
)
def lobes(volume: Volume, plan: Plan) -> float:
    scene = scene_of(volume, plan)
    return _lobes(scene, scene.support)


@once_a_scene
def _nucleus(scene: Scene) -> np.ndarray:
    """The part of a stained cell that absorbs the most red and green light, with its holes filled."""
    from scipy import ndimage

    weights = DENSITIES[:, :2].sum(axis=1).astype(np.float32)
    density = sum(weight * each.smooth for weight, each in zip(weights, scene.channels, strict=True))
    dense = density > otsu_of_ordered(np.sort(np.take(density, scene.sampled)))
    dense = filled(dense) & scene.support
    # Granules and dark fringes are too thin to be a lobe.
    depth = scene.depth(dense)
    labels = ndimage.label(dense)[0]
    return (np.bincount(labels[depth > _SMALLEST_LOBE * depth.max()], minlength=labels.max() + 1) > 0)[labels]


def _nucleus_picture(volume: Volume, plan: Plan, channels: tuple[int, ...]) -> np.ndarray:
    scene = scene_of(volume, plan)
    return scene.restore(_nucleus(scene))


of_nucleus = partial(
    shape,
    overlay=_nucleus_picture,
    applies=lambda plan: plan.masked and is_stained(plan),
    missing="no part is stained more than the rest",
)


@of_nucleus(
    "nuclear lobes",
    unit="{each}",
    definition="The lobes of a stained cell's darkest part.",
    higher="a more lobed nucleus",
    lower="a less lobed nucleus",
)
def nuclear_lobes(volume: Volume, plan: Plan) -> float:
    scene = scene_of(volume, plan)
    return _lobes(scene, _nucleus(scene))


@of_nucleus(
    "nuclear solidity",
    definition="The solidity of a stained cell's darkest part.",
    higher="a rounder nucleus",
    lower="a more indented nucleus",
)
def nuclear_solidity(volume: Volume, plan: Plan) -> float:
    scene = scene_of(volume, plan)
    return _solidity(_nucleus(scene))

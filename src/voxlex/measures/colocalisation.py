"""How far two channels lie in the same places."""

from functools import partial
from itertools import combinations, permutations

import numpy as np

from voxlex.core.plan import Plan
from voxlex.core.volume import Volume
from voxlex.measures.registry import measure
from voxlex.measures.scene import scene_of
from voxlex.measures.stains import is_stained


def _both(volume: Volume, plan: Plan, channels: tuple[int, ...]) -> np.ndarray:
    scene = scene_of(volume, plan)
    first, second = (scene.channels[index].bright for index in channels)
    return scene.restore(first & second & scene.support)


# Unmixing ties the noise of one stain to that of the others, so their overlap would be an artefact.
colocalisation = partial(
    measure,
    "colocalisation",
    overlay=_both,
    missing="one of the channels has no signal",
    applies=lambda plan: len(plan.channels) > 1 and not is_stained(plan),
)


@colocalisation(
    "Pearson's correlation",
    definition="The correlation of two channels' voxels, in the cell or a field's foreground.",
    higher="more colocalisation of {channel} and {other}",
    lower="less colocalisation of {channel} and {other}",
    pairs=combinations,
)
def pearson(volume: Volume, plan: Plan) -> np.ndarray:
    scene = scene_of(volume, plan)
    return _correlations(np.array([each.data[scene.support] for each in scene.channels]))


@colocalisation(
    "correlation of detail",
    definition="The correlation of two channels' spots, fibres and edges, without their smooth signal.",
    higher="more colocalisation of the fine structures in {channel} and {other}",
    lower="less colocalisation of the fine structures in {channel} and {other}",
    pairs=combinations,
)
def detail_correlation(volume: Volume, plan: Plan) -> np.ndarray:
    return _correlations(np.array([each.detail for each in scene_of(volume, plan).channels]))


def _correlations(values: np.ndarray) -> np.ndarray:
    values -= values.mean(axis=1, keepdims=True)
    values /= np.abs(values).max(axis=1, keepdims=True)
    products = values @ values.T
    norms = np.sqrt(products.diagonal())
    return (products / np.outer(norms, norms))[np.triu_indices(len(values), 1)]


@colocalisation(
    "Manders' overlap",
    definition="The share of the first channel's signal where the second is above Otsu's threshold.",
    higher="more of {channel} overlapping {other}",
    lower="less of {channel} overlapping {other}",
    pairs=permutations,
)
def manders(volume: Volume, plan: Plan) -> np.ndarray:
    scene = scene_of(volume, plan)
    count = len(scene.channels)
    shares = [scene.share([each.bright & scene.support] * count) for each in scene.channels]
    return np.array(
        [shares[b][a] if scene.signal[b] > 0 else np.nan for a, b in permutations(range(count), 2)]
    )

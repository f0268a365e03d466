"""How large a cell is, or how much of a field its cells cover."""

from functools import partial

import numpy as np

from voxlex.core.plan import Plan
from voxlex.core.volume import Volume
from voxlex.measures.registry import measure
from voxlex.measures.scene import scene_of


def outline(volume: Volume, plan: Plan, channels: tuple[int, ...]) -> np.ndarray:
    scene = scene_of(volume, plan)
    return volume.inside if scene.masked else scene.restore(scene.foreground)


def _cells(volume: Volume, plan: Plan, channels: tuple[int, ...]) -> np.ndarray:
    scene = scene_of(volume, plan)
    return scene.restore(scene.cells)


def _size(volume: Volume, plan: Plan) -> float:
    scene = scene_of(volume, plan)
    return scene.size if scene.foreground.any() else 0.0


size = partial(measure, "size", per_channel=False, unit="{size}", overlay=outline)


def _register(name: str, *, volumetric: bool) -> None:
    size(
        name,
        definition=f"The {name} of the mask.",
        higher=f"a larger {name}",
        lower=f"a smaller {name}",
        applies=lambda plan: plan.masked and plan.volumetric == volumetric,
        whole=True,
    )(_size)
    size(
        f"covered {name}",
        definition=f"The {name} of all that stands out from the background in any channel.",
        higher=f"more {name} covered",
        lower=f"less {name} covered",
        applies=lambda plan: not plan.masked and plan.volumetric == volumetric,
        summed=True,
    )(_size)


_register("area", volumetric=False)
_register("volume", volumetric=True)
of_field = partial(size, overlay=_cells, applies=lambda plan: not plan.masked)


@of_field(
    "cell count",
    unit="{each}",
    definition="Nuclei if a channel is named like a DNA stain, and else separate parts of the foreground.",
    higher="more cells in view",
    lower="fewer cells in view",
    summed=True,
)
def cell_count(volume: Volume, plan: Plan) -> float:
    return scene_of(volume, plan).cell_count


@of_field(
    "object size",
    definition="The mean area or volume of what the cell count counted.",
    higher="larger nuclei or cells",
    lower="smaller nuclei or cells",
    missing="no cells were found",
    weight=cell_count,
)
def object_size(volume: Volume, plan: Plan) -> float:
    scene = scene_of(volume, plan)
    return np.divide(np.count_nonzero(scene.cells) * scene.voxel_size, scene.cell_count)

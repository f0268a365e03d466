"""Where a bag comes from."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from voxlex.core.bag import Bag
from voxlex.core.image import Shape, Spacing
from voxlex.core.plan import Plan
from voxlex.core.volume import Census, Volume
from voxlex.descriptors.base import Descriptor
from voxlex.imaging.resample import resize_volume

Bags = Mapping[str, Bag]
"""One sample's bags, by `Source.key`."""

# Interpolation blurs, so a voxel size this close to the plan's is better left as it is.
GRID_TOLERANCE = 1.2


@dataclass(frozen=True, eq=False)
class Source:
    """A descriptor, and the one channel that it looks at if the study has several."""

    descriptor: Descriptor
    channel: int | None = None

    @cached_property
    def key(self) -> str:
        """Equal for sources that give equal bags."""
        return f"{self.descriptor.model_dump_json()} {self.channel}"

    def describe(self, volume: Volume, plan: Plan) -> Bag:
        """The bag of a volume, with its points on the volume's own grid."""
        if self.channel is not None:
            volume = volume.select([self.channel])
        elif plan.rgb and not self.descriptor.joint:
            volume = volume.grey()
        shape = self._grid(volume.shape, volume.spacing, plan)
        if shape == volume.shape:
            return self.descriptor.describe(volume, plan)

        bag = self.descriptor.describe(resize_volume(volume, shape), plan)
        zoom = np.divide(volume.shape, shape)
        return replace(
            bag,
            centres=((bag.centres + 0.5) * zoom - 0.5).astype(np.float32),
            radii=bag.radii * np.float32(zoom[2]),
            aspect=tuple((bag.aspect * zoom / zoom[2]).tolist()),
        )

    def margin(self, census: Census, spacing: Spacing, plan: Plan) -> Shape | None:
        """What a tile needs on each side, or `None` if the sample must be described in one piece."""
        if self._grid(census.shape, spacing, plan) != census.shape:
            return None
        return self.descriptor.margin(census, spacing, plan)

    def column_channels(self, plan: Plan) -> np.ndarray | None:
        """The channel of each descriptor column; a single value if all share one; `None` if unknown."""
        return self.descriptor.column_channels(plan) if self.channel is None else np.array(self.channel)

    def _grid(self, shape: Shape, spacing: Spacing, plan: Plan) -> Shape:
        ratios = np.where(np.array(shape) > 1, np.divide(spacing, plan.spacing), 1.0)
        if self.descriptor.any_grid or np.abs(np.log(ratios)).max() < np.log(GRID_TOLERANCE):
            return shape
        return tuple(np.maximum(1, np.rint(shape * ratios)).astype(int).tolist())


def describe_volume(volume: Volume, plan: Plan, sources: Iterable[Source]) -> dict[str, Bag]:
    return {source.key: source.describe(volume, plan) for source in sources}

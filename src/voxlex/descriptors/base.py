"""What every descriptor offers."""

from typing import ClassVar

import numpy as np
from pydantic import field_validator

from voxlex.core.bag import Bag
from voxlex.core.image import Shape, Spacing
from voxlex.core.parts import Part
from voxlex.core.plan import Plan
from voxlex.core.volume import Census, Volume


class Descriptor(Part):
    """Turns a volume into a bag. It learns nothing, and gives the same bag on any thread or machine.

    Attributes
    ----------
    version
        Saved with a model, so that it always sees what it was trained on. A descriptor whose bags change
        raises its default, and branches on `self.version` to give the earlier ones too.
    local
        Whether the bag's rows are places in the image. If not, it is one row: `Bag.of_whole`.
    joint
        Whether it takes all channels at once. If not, it gets one: the grey of a colour picture, or each
        fluorescence channel in a block of its own.
    any_grid
        Whether it copes with any voxel size. If not, volumes are first resampled to the plan's grid.
    needs_intensity_range
        Whether the plan must measure the study's intensities.
    """

    version: int = 1

    local: ClassVar[bool] = True
    joint: ClassVar[bool] = False
    any_grid: ClassVar[bool] = False
    needs_intensity_range: ClassVar[bool] = False

    @field_validator("version")
    @classmethod
    def _is_known(cls, version: int) -> int:
        if version > (latest := cls.model_fields["version"].default):
            raise ValueError(f"It comes from a newer voxlex; this one knows up to {latest}. Upgrade voxlex")
        if version < 1:
            raise ValueError("Versions start at 1")
        return version

    def describe(self, volume: Volume, plan: Plan) -> Bag:
        """Describe a volume, with centres on its own grid. Raise `UnusableSample` if that is impossible."""
        raise NotImplementedError

    def check_plan(self, plan: Plan) -> list[str]:
        """Notes for the report on how it suits this study. Raise `VoxlexError` if it cannot work there."""
        return []

    def margin(self, census: Census, spacing: Spacing, plan: Plan) -> Shape | None:
        """How many voxels a tile needs on each side to give the same rows as the whole volume.

        `None` means that the volume must be described in one piece. Rows of tiles are joined in order of z, y
        and x.
        """
        return None

    def column_channels(self, plan: Plan) -> np.ndarray | None:
        """For a joint descriptor, the channel that each column comes from; -1 for none or several."""
        return None

    def column_names(self, plan: Plan) -> list[str] | None:
        """For a descriptor of the whole sample, a name for each column, as "<set>:<value>"."""
        return None

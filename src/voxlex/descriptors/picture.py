"""A sample as the methods made for ordinary pictures expect it: square, and on a scale of 0 to 255."""

from dataclasses import dataclass
from typing import Annotated

import numpy as np
from pydantic import Field

from voxlex.core.bag import Bag
from voxlex.core.plan import Plan
from voxlex.core.volume import Volume
from voxlex.imaging.resample import resize_volume

PICTURE_SIZE = 224
WHITE = 255.0

PictureSize = Annotated[int, Field(ge=32, le=4096)]


@dataclass(frozen=True, eq=False)
class EightBit:
    """A resized sample. A volume stays a stack: each of its planes is one picture.

    Attributes
    ----------
    data
        CZYX, float32 and contiguous. The study's intensity range runs from 0 to 255; nothing is clipped.
    mask
        ZYX, boolean and never empty; `None` if everything is inside.
    zoom
        (3,) voxels of the sample per voxel of the picture, along z, y and x.
    """

    data: np.ndarray
    mask: np.ndarray | None
    zoom: np.ndarray

    def bag(self, descriptors: np.ndarray, centres: np.ndarray, radii: np.ndarray) -> Bag:
        """A bag on the sample's grid, from centres (n, 3) and radii (n,) in the picture's pixels."""
        last = np.rint(self.zoom * self.data.shape[1:]) - 1
        moved = np.clip((np.reshape(centres, (-1, 3)) + 0.5) * self.zoom - 0.5, 0, last)
        return Bag(
            np.ascontiguousarray(descriptors, np.float32),
            moved.astype(np.float32),
            (radii * self.zoom[2]).astype(np.float32),
            aspect=(0.0, float(self.zoom[1] / self.zoom[2]), 1.0),
        )


def to_picture(volume: Volume, plan: Plan, size: int | None = PICTURE_SIZE) -> EightBit:
    """Resize each plane to `size` squared, unless that is `None`, and scale by the plan's intensity range.

    A descriptor that calls this sets `needs_intensity_range`. Unless it is `joint`, it is handed the grey of
    a colour picture as its one channel.
    """
    shape = volume.shape if size is None else (volume.shape[0], size, size)
    low, high = plan.intensity_range
    gain = np.float32(WHITE / (high - low) if high > low else 1.0)
    resized = resize_volume(volume, shape)
    return EightBit((resized.data - np.float32(low)) * gain, resized.mask, np.divide(volume.shape, shape))

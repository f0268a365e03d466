"""Cutting a sample out of its surroundings."""

import numpy as np

from voxlex.core.image import Box, Shape
from voxlex.core.volume import Volume


def cut_out(volume: Volume, bounds: Box, rim: Shape, fill: np.ndarray) -> Volume:
    """The mask's bounding box and a rim, with each channel's `fill` in every voxel outside the mask.

    The result is a tile of the sample, which may reach past the image's border. Of a tile, only the part in
    the box is kept, and the rim is added on the sides where the box ends.
    """
    taken, placed, shape, origin = [], [], [], []
    for span, extra, start, size in zip(bounds, rim, volume.origin, volume.shape, strict=True):
        low, high = max(span.start, start), min(span.stop, start + size)
        before, after = extra * (low == span.start), extra * (high == span.stop)
        taken.append(slice(low - start, high - start))
        placed.append(slice(before, before + high - low))
        shape.append(before + high - low + after)
        origin.append(low - before)

    mask = np.zeros(shape, bool)
    mask[*placed] = volume.inside[*taken]
    data = np.empty((len(volume.data), *shape), np.float32)
    data[:] = fill[:, None, None, None]
    np.copyto(data[:, *placed], volume.data[:, *taken], where=mask[*placed])
    return Volume(data, mask, volume.spacing, (origin[0], origin[1], origin[2]), volume.census)

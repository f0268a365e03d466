"""Pictures of segmented objects, for checking by eye: outlined in their fields, and one by one."""

import numpy as np
from numpy.typing import ArrayLike
from PIL import Image

from voxlex.core.volume import Volume
from voxlex.imaging.pictures import Picture, still

KEPT, DROPPED, NUCLEUS = (0.0, 0.9, 0.3), (1.0, 0.2, 1.0), (0.2, 0.55, 1.0)
FIELD_SIDE, OBJECT_SIDE = 384, 96


def overview(volume: Volume, labels: np.ndarray, *, dropped: np.ndarray, unit: str) -> list[Picture]:
    """The plane that cuts most of the objects and, for a stack, the same from the side."""
    image, (z, y, x), inside = volume.data[0], volume.spacing, labels > 0
    plane, row = (int(inside.sum(axis=axes).argmax()) for axes in ((1, 2), (0, 2)))
    ids = _with_nuclei(labels, volume)
    views = [(image[plane], ids[:, plane], (y, x), f"z = {plane}" if len(image) > 1 else "")]
    if len(image) > 1:
        views.append((image[:, row], ids[:, :, row], (z, x), f"from the side, y = {row}"))
    return [_outlined(*view, dropped=dropped, side=FIELD_SIDE, unit=unit) for view in views]


def thumbnail(crop: Volume, *, dropped: bool, unit: str, caption: str) -> Picture:
    """An object's widest plane."""
    plane = int(crop.inside.sum(axis=(1, 2)).argmax())
    view = crop.data[0, plane], _with_nuclei(crop.inside, crop)[:, plane], crop.spacing[1:], caption
    return _outlined(*view, dropped=[dropped], side=OBJECT_SIDE, unit=unit)


def _with_nuclei(labels: np.ndarray, volume: Volume) -> np.ndarray:
    return labels[None] if volume.nucleus is None else np.stack([labels, labels * volume.nucleus])


def _outlined(
    pixels: np.ndarray,
    ids: np.ndarray,
    steps: ArrayLike,
    caption: str,
    *,
    dropped: ArrayLike,
    side: int,
    unit: str,
) -> Picture:
    """Outlines are drawn at the picture's own size, so that they are thin whatever the image's.

    `ids` holds a plane of objects, and perhaps a second of their nuclei.
    """
    extent = np.multiply(pixels.shape, steps)
    step = extent.max() / side
    height, width = np.maximum(1, np.round(extent / step)).astype(int).tolist()
    low, high = np.percentile(pixels, [1, 99.8])
    grey = Image.fromarray(np.ascontiguousarray(pixels)).resize((width, height), Image.Resampling.BILINEAR)
    colours = np.tile(np.clip((np.array(grey) - low) / ((high - low) or 1), 0, 1) ** 0.7, (3, 1, 1))
    sides = zip(pixels.shape, (height, width), strict=True)
    ids = ids[:, *np.ix_(*(((np.arange(new) + 0.5) * old / new).astype(int) for old, new in sides))]
    padded = np.pad(ids, [(0, 0), (1, 1), (1, 1)])
    neighbours = (padded[:, :-2, 1:-1], padded[:, 2:, 1:-1], padded[:, 1:-1, :-2], padded[:, 1:-1, 2:])
    edge = (ids != 0) & np.any([ids != neighbour for neighbour in neighbours], axis=0)
    colours[:, edge[1:].any(axis=0)] = np.array(NUCLEUS)[:, None]
    colours[:, edge[0]] = np.where(np.isin(ids[0][edge[0]], dropped)[:, None], DROPPED, KEPT).T
    picture = Volume(colours[:, None].astype(np.float32), spacing=(step, step, step))
    return still(picture, rgb=True, unit=unit, size=side, caption=caption)

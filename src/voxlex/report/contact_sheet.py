"""Segmented objects, for checking by eye: outlined in their fields, and one by one."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import pandas as pd
from PIL import Image

from voxlex.core.volume import Volume
from voxlex.imaging.pictures import still
from voxlex.report.elements import Details, Element, Gallery, Note, Numbers, Picture, Table, Text

KEPT, DROPPED = (0.0, 0.9, 0.3), (1.0, 0.2, 1.0)
FIELD_SIDE, OBJECT_SIDE = 384, 96


class Field(NamedTuple):
    name: str
    overview: Sequence[Picture]
    objects: Sequence[Picture | None]


def overview(volume: Volume, labels: np.ndarray, *, dropped: np.ndarray, unit: str) -> list[Picture]:
    """The plane that cuts most of the objects and, for a stack, the same from the side."""
    image, (z, y, x), inside = volume.data[0], volume.spacing, labels > 0
    plane, row = (int(inside.sum(axis=axes).argmax()) for axes in ((1, 2), (0, 2)))
    views = [(image[plane], labels[plane], (y, x), f"z = {plane}" if len(image) > 1 else "")]
    if len(image) > 1:
        views.append((image[:, row], labels[:, row], (z, x), f"from the side, y = {row}"))
    return [
        _outlined(
            pixels,
            ids,
            dropped,
            extent=np.multiply(pixels.shape, steps),
            side=FIELD_SIDE,
            unit=unit,
            caption=caption,
        )
        for pixels, ids, steps, caption in views
    ]


def thumbnail(crop: Volume, *, dropped: bool, unit: str, caption: str) -> Picture:
    """An object's widest plane."""
    plane = int(crop.inside.sum(axis=(1, 2)).argmax())
    extent = np.multiply(crop.shape[1:], crop.spacing[1:])
    return _outlined(
        crop.data[0, plane],
        crop.inside[plane],
        np.array([dropped]),
        extent=extent,
        side=OBJECT_SIDE,
        unit=unit,
        caption=caption,
    )


def _outlined(
    pixels: np.ndarray,
    ids: np.ndarray,
    dropped: np.ndarray,
    *,
    extent: np.ndarray,
    side: int,
    unit: str,
    caption: str,
) -> Picture:
    """Outlines are drawn at the picture's own size, so that they are thin whatever the image's."""
    step = extent.max() / side
    height, width = np.maximum(1, np.round(extent / step)).astype(int).tolist()
    low, high = np.percentile(pixels, [1, 99.8])
    grey = np.array(
        Image.fromarray(np.ascontiguousarray(pixels)).resize((width, height), Image.Resampling.BILINEAR)
    )
    colours = np.tile(np.clip((grey - low) / ((high - low) or 1), 0, 1) ** 0.7, (3, 1, 1))
    ids = ids[
        np.ix_(
            *(
                ((np.arange(new) + 0.5) * old / new).astype(int)
                for old, new in zip(ids.shape, grey.shape, strict=True)
            )
        )
    ]
    padded = np.pad(ids, 1)
    neighbours = (padded[:-2, 1:-1], padded[2:, 1:-1], padded[1:-1, :-2], padded[1:-1, 2:])
    edge = (ids != 0) & np.any([ids != neighbour for neighbour in neighbours], axis=0)
    colours[:, edge] = np.where(np.isin(ids[edge], dropped)[:, None], DROPPED, KEPT).T
    picture = Volume(colours[:, None].astype(np.float32), spacing=(step, step, step))
    return still(picture, rgb=True, unit=unit, size=side, caption=caption)


def elements(
    table: pd.DataFrame, shown: Sequence[Field], *, fields: int, methods: str, folded: bool
) -> list[Element]:
    """`table` has one row an object. With `folded`, the pictures wait until the reader opens them."""
    dropped = table[~table["kept"]]
    counts = [(f"{len(table) - len(dropped):,}", "objects kept", ""), (f"{len(dropped):,}", "dropped", "")]
    found: list[Element] = [Numbers([(f"{fields:,}", "fields", ""), *counts] if fields else counts)]
    found += [Text(methods)] if methods else []
    if "label" in table and len(dropped):
        by_label = table.groupby("label")["kept"].agg(found="size", kept="sum").reset_index()
        found.append(
            Table(by_label, "Dropping more of one condition can by itself make the conditions differ.")
        )
    if len(dropped):
        found.append(Table(dropped[["id", "reason"]], "tables/objects.csv lists every object."))
    if not shown:
        return found
    sheet: list[Element] = [
        Text(
            "Kept objects are outlined in green and dropped ones in magenta. An object's id, for --exclude, "
            f"is its field's name with its number, as in {table['id'].iloc[0]}."
        )
    ]
    pictures = [[picture for picture in field.objects if picture] for field in shown]
    if (count := sum(map(len, pictures))) < len(table):
        sheet.append(
            Note(
                f"Shown are {len(shown):,} of the fields and {count:,} of the objects, "
                "with dropped ones preferred."
            )
        )
    for field, thumbnails in zip(shown, pictures, strict=True):
        sheet.append(Gallery(field.overview, field.name, FIELD_SIDE))
        sheet += [Gallery(thumbnails, width=OBJECT_SIDE)] if thumbnails else []
    return [*found, *([Details("Contact sheet", sheet)] if folded else sheet)]

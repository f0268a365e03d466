"""Typical samples of a stated difference, with what was counted drawn on them."""

from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from voxlex.core.text import number
from voxlex.core.volume import Volume
from voxlex.explain.differences import Differences
from voxlex.explain.loading import PICTURE_SIDE, load_sample
from voxlex.explain.wording import per
from voxlex.features.describing import Described
from voxlex.imaging.pictures import Picture, under_one_contrast, widest_plane
from voxlex.measures import overlay
from voxlex.measures.table import entries

SHOWN_A_SIDE = 2
MOST_PICTURED = 15
FIELD_PIXELS = 224  # In a wider view, the outlines would hide the cells.
# A projection would fill in holes, and lay the rim over the centre.
PROJECTED = ("size", "shape", "brightness", "spots", "fibres")


def counted_pictures(described: Described, differences: Differences) -> dict[int, list[Picture]]:
    """By row of `stated`. Where there are too many, each condition's leading ones are pictured."""
    ranks = differences.stated.groupby("condition").cumcount()
    rows = list(differences.stated.loc[ranks.sort_values(kind="stable").index[:MOST_PICTURED]].itertuples())
    pictures = described.map(lambda at: _pictures(described, differences, rows[at]), range(len(rows)))
    return dict(sorted(zip((row.Index for row in rows), pictures, strict=True)))


def _pictures(described: Described, differences: Differences, row: Any) -> list[Picture]:
    plan, contrast, column = (
        described.plan,
        differences.contrasts[row.condition],
        differences.columns[row.place],
    )
    channels = [] if plan.rgb else list(entries(plan)[row.place][1])
    samples = pd.DataFrame(
        {"value": contrast.values[:, row.place], "group": contrast.groups}, contrast.samples
    )
    views, outlines, captions = [], [], []
    for name, side in ((contrast.control, ~contrast.treated), (row.condition, contrast.treated)):
        own = samples[side].dropna()
        nearest = own.iloc[np.argsort(np.abs(own["value"] - own["value"].median()).to_numpy(), kind="stable")]
        for index, value in nearest.drop_duplicates("group")["value"][:SHOWN_A_SIDE].items():
            volume = load_sample(described, index).volume
            counted = overlay(column, volume, plan)
            box = (_planes(volume, counted, column.family), *_middle(volume))
            data = volume.data[channels or slice(None), *box]
            views.append(Volume(data, None if volume.mask is None else volume.mask[box], volume.spacing))
            outlines.append(None if counted is None else counted[box])
            captions.append(f"{name}\n{number(value)} {per(column.unit)}".strip())
    pictures = under_one_contrast(views, outlines, rgb=plan.rgb, unit=plan.unit, size=PICTURE_SIDE)
    return [replace(picture, caption=caption) for picture, caption in zip(pictures, captions, strict=True)]


def _planes(volume: Volume, counted: np.ndarray | None, family: str) -> slice:
    if family in PROJECTED:
        return slice(None)
    if family == "holes" and counted is not None and counted.any():
        return widest_plane(counted)
    return widest_plane(volume.inside)


def _middle(volume: Volume) -> list[slice]:
    margins = (max(0, size - FIELD_PIXELS) // 2 * (volume.mask is None) for size in volume.shape[1:])
    return [slice(margin, -margin or None) for margin in margins]

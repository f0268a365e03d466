"""The data behind the interactive elements, as plain JSON values."""

import base64
import zlib
from typing import Any

import numpy as np
import pandas as pd

from voxlex.imaging.pictures import NEGATIVE, POSITIVE
from voxlex.report.elements import Scatter, Viewer
from voxlex.report.style import colours

MOST_CATEGORIES = 12
"""A column of numbers with more distinct values than this is coloured on a scale."""


def scatter_data(scatter: Scatter) -> dict[str, Any]:
    names, *columns = (scatter.points[column] for column in scatter.points)
    return {
        "layouts": [{"name": name, "points": _normalised(xyz)} for name, xyz in scatter.layouts.items()],
        "names": names.astype(str).tolist(),
        "columns": [_column(column) for column in columns],
        "pictures": [picture and [_base64(picture.webp), picture.bar] for picture in scatter.pictures],
    }


def _normalised(points: np.ndarray) -> list[list[float]]:
    """Coordinates around 0 and within ±1, with one scale for all axes."""
    centred = np.asarray(points, float) - (points.min(axis=0) + points.max(axis=0)) / 2
    return (centred / (np.abs(centred).max() or 1)).round(4).tolist()


def _column(column: pd.Series) -> dict[str, Any]:
    """A column as its distinct texts and each point's place among them, with colours or a numeric range."""
    if isinstance(column.dtype, pd.CategoricalDtype):
        levels, codes = column.cat.categories.tolist(), column.cat.codes.tolist()
        return {"name": str(column.name), "levels": levels, "codes": codes, "colours": colours(len(levels))}
    measured = column.dtype.kind == "f"
    texts = column.map("{:.4g}".format) if measured else column.astype("string").fillna("")
    levels, codes = np.unique(texts.to_numpy(object), return_inverse=True)
    data = {"name": str(column.name), "levels": levels.tolist(), "codes": codes.tolist()}
    values = pd.to_numeric(levels, errors="coerce").astype(float)
    known = np.isfinite(values)
    all_numbers = measured or known[levels != ""].all()
    if all_numbers and known.any() and (measured or len(levels) > MOST_CATEGORIES):
        return data | {"range": [values[known].min(), values[known].max()]}
    return data | {"colours": colours(len(levels))}


def viewer_data(viewer: Viewer) -> dict[str, Any]:
    stacks = []
    for stack in viewer.stacks:
        planes = np.moveaxis(stack.colours, -1, 0)
        grey = bool((planes == planes[0]).all())
        stacks.append(
            {
                "name": stack.name,
                "shape": stack.evidence.shape,
                "extent": [float(size) for size in stack.extent],
                "unit": stack.unit,
                "legend": stack.legend,
                "colours": _packed(planes[:1] if grey else planes),
                "evidence": _packed(stack.evidence),
            }
        )
    return {"stacks": stacks, "negative": NEGATIVE, "positive": POSITIVE}


def _packed(array: np.ndarray) -> str:
    return _base64(zlib.compress(array.tobytes(), 3))


def _base64(data: bytes) -> str:
    return base64.b64encode(data).decode()

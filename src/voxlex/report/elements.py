"""What a report is made of. All text is plain: the page escapes it."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Literal

import numpy as np
import pandas as pd

from voxlex.imaging.pictures import Picture, Stack

Axes = Any
"""Those of matplotlib, which is loaded only when something is drawn."""


@dataclass(frozen=True)
class Text:
    text: str


@dataclass(frozen=True)
class Quote:
    """Text to be copied into a paper."""

    title: str
    text: str


@dataclass(frozen=True)
class Note:
    """A caveat, or why something is absent."""

    text: str


@dataclass(frozen=True, eq=False)
class Table:
    """A table on the page; a long one is cut short. Its headings are the frame's column names."""

    frame: pd.DataFrame
    caption: str = ""
    rows: int = 40


@dataclass(frozen=True, eq=False)
class Figure:
    """Drawn on any axes. On the page it is `size` inches large, and it is saved as figures/<name>.svg.

    Figures that follow each other stand side by side. If `draw` fails, a note takes its place.
    """

    name: str
    draw: Callable[[Axes], None]
    caption: str = ""
    size: tuple[float, float] = (4.6, 3.6)


@dataclass(frozen=True)
class Headline:
    """The answer, set large, with the sentences that qualify it."""

    text: str
    details: Sequence[str] = ()
    tone: Literal["found", "doubtful", "neutral"] = "neutral"


@dataclass(frozen=True)
class Numbers:
    """A row of key figures, each as (value, name, small print)."""

    items: Sequence[tuple[str, str, str]]


@dataclass(frozen=True)
class Bullets:
    items: Sequence[str]


@dataclass(frozen=True)
class Gallery:
    """Pictures in a row that wraps, each `width` CSS pixels wide."""

    pictures: Sequence[Picture]
    title: str = ""
    width: int = 160


@dataclass(frozen=True, eq=False)
class Beside:
    """A figure and its pictures in one row, under a title."""

    title: str
    figure: Figure
    gallery: Gallery
    caption: str


@dataclass(frozen=True, eq=False)
class Scatter:
    """Points to hover over and click.

    Attributes
    ----------
    layouts
        (n, 2) or (n, 3) coordinates by name.
    points
        One row a point. The first column names it; each other is shown on a click and offered as a colour.
        A categorical column of texts takes the palette in the order of its categories.
    pictures
        One a point, shown on a click.
    """

    layouts: Mapping[str, np.ndarray]
    points: pd.DataFrame
    pictures: Sequence[Picture | None] = ()
    caption: str = ""


@dataclass(frozen=True, eq=False)
class Viewer:
    """Three slices and a 3D rendering under the signed map; a 2D image with and without it."""

    stacks: Sequence[Stack]
    caption: str = ""


@dataclass(frozen=True)
class Downloads:
    """Files beside the page, as their relative paths and what each holds. Small ones are embedded."""

    files: Mapping[str, str]


@dataclass(frozen=True, eq=False)
class Details:
    """Elements that stay folded away until the reader opens them."""

    title: str
    elements: Sequence["Element"]


Element = (
    Text
    | Quote
    | Note
    | Table
    | Figure
    | Headline
    | Numbers
    | Bullets
    | Gallery
    | Beside
    | Scatter
    | Viewer
    | Downloads
    | Details
)


@dataclass(frozen=True, eq=False)
class Page:
    """A section without elements is left out."""

    title: str
    sections: Mapping[str, Sequence[Element]]
    subtitle: str = ""

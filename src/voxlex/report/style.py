"""Colours, type and number formats that all pages and figures share."""

import colorsys
import math
from collections.abc import Sequence
from typing import Any

from voxlex.core.text import number

INK = "#1c2530"
GREY = "#7b8694"
FAINT = "#d9dee4"

# Okabe and Ito's colour-blind-safe set without its yellow and black, continued from Paul Tol's muted set.
PALETTE = (
    "#0072b2", "#e69f00", "#009e73", "#cc79a7", "#56b4e9", "#d55e00",
    "#332288", "#999933", "#882255", "#555555", "#44aa99", "#aa4499",
)  # fmt: skip

MATPLOTLIB: dict[str, Any] = {
    "font.family": "sans-serif",
    "font.sans-serif": ["Arial", "Helvetica", "Liberation Sans", "DejaVu Sans"],
    "font.size": 9,
    "axes.titlesize": 9.5,
    "axes.titley": 1.0,  # Spares a search for room above each panel.
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.edgecolor": INK,
    "axes.labelcolor": INK,
    "axes.linewidth": 0.7,
    "axes.formatter.useoffset": False,
    "text.color": INK,
    "xtick.color": INK,
    "ytick.color": INK,
    "legend.frameon": False,
    "legend.fontsize": 8.5,
    "lines.linewidth": 1.6,
    "savefig.dpi": 200,
    # Text stays editable, a dollar sign stays a dollar sign, and the same figure gives the same file.
    "svg.fonttype": "none",
    "text.parse_math": False,
    "svg.hashsalt": "voxlex",
}
PICTURE_WIDTH = 160


def colours(count: int) -> list[str]:
    """One colour a class, in the order of the sorted classes. Only the first twelve are colour-blind-safe."""
    golden = (math.sqrt(5) - 1) / 2
    more = (colorsys.hls_to_rgb(i * golden % 1, 0.35 + 0.12 * (i % 3), 0.6) for i in range(count))
    return [*PALETTE, *("#" + bytes(round(255 * part) for part in rgb).hex() for rgb in more)][:count]


def aligned(values: Sequence[float]) -> list[str]:
    """A column of numbers with one count of decimals, unless that would hide its small values."""
    sizes = [abs(value) for value in values if math.isfinite(value) and value]
    if not sizes or not 0.1 <= max(sizes) < 1000 or min(sizes) < max(sizes) / 50:
        return [number(value) for value in values]
    decimals = 2 if max(sizes) < 10 and min(sizes) >= 0.05 else 2 - math.floor(math.log10(max(sizes)))
    return [
        f"{value:z.{decimals}f}".replace("-", "−") if math.isfinite(value) else number(value)
        for value in values
    ]


def map_key(classes: Sequence[str]) -> str:
    if len(classes) == 2:
        return f"Orange speaks for '{classes[1]}' and blue for '{classes[0]}'."
    return "Orange speaks for the class that the model chose, and blue against it."

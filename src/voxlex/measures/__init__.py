"""Named measurements, one module a family. Importing a family registers its measures."""

from voxlex.measures import (
    acquisition,
    brightness,
    colocalisation,
    compartment,
    fibres,
    granularity,
    holes,
    radial,
    shape,
    size,
    spots,
)
from voxlex.measures.registry import MEASURES, Measure, measure, measures_of
from voxlex.measures.table import Column, columns, measure_all, overlay

__all__ = [
    "MEASURES",
    "Column",
    "Measure",
    "acquisition",
    "brightness",
    "colocalisation",
    "columns",
    "compartment",
    "fibres",
    "granularity",
    "holes",
    "measure",
    "measure_all",
    "measures_of",
    "overlay",
    "radial",
    "shape",
    "size",
    "spots",
]

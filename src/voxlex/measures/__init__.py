"""Named measurements, one module a family. Importing a family registers its measures."""

from voxlex.measures import acquisition
from voxlex.measures.registry import MEASURES, Measure, measure, measures_of

__all__ = ["MEASURES", "Measure", "acquisition", "measure", "measures_of"]

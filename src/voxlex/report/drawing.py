"""A `Figure` as SVG text."""

import io
import re
import warnings

from voxlex.report.elements import Figure
from voxlex.report.style import MATPLOTLIB

_NOT_IN_XML = re.compile("[\x00-\x08\x0b\x0c\x0e-\x1f]")


def draw_svg(figure: Figure) -> str:
    """Draw in the house style, whatever the user's own matplotlib settings are."""
    import matplotlib.figure
    import matplotlib.style

    with matplotlib.style.context(MATPLOTLIB, after_reset=True), warnings.catch_warnings():
        # The text stays text, so the reader's fonts supply any letters that ours lack.
        warnings.filterwarnings("ignore", "Glyph .* missing from")
        warnings.filterwarnings("ignore", "constrained_layout not applied")
        canvas = matplotlib.figure.Figure(figsize=figure.size, layout="constrained")
        figure.draw(canvas)
        # With its layout engine still on, a figure would be drawn twice to be saved.
        canvas.get_layout_engine().execute(canvas)
        canvas.set_layout_engine(None)
        svg = io.StringIO()
        canvas.savefig(svg, format="svg", metadata={"Date": None, "Creator": "voxlex"})
    return _NOT_IN_XML.sub(" ", svg.getvalue())

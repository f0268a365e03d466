"""A `Figure` as SVG text, or on the user's axes."""

import io
import re
import warnings

from voxlex.core.threads import GLOBAL_SETTINGS
from voxlex.report.elements import Axes, Figure
from voxlex.report.style import MATPLOTLIB

_NOT_IN_XML = re.compile("[\x00-\x08\x0b\x0c\x0e-\x1f]")


def draw_svg(figure: Figure) -> str:
    """Draw in the house style, whatever the user's own matplotlib settings are."""
    import matplotlib.figure
    import matplotlib.style

    with GLOBAL_SETTINGS, matplotlib.style.context(MATPLOTLIB, after_reset=True), warnings.catch_warnings():
        # The text stays text, so the reader's fonts supply any letters that ours lack.
        warnings.filterwarnings("ignore", "Glyph .* missing from")
        warnings.filterwarnings("ignore", "constrained_layout not applied")
        canvas = matplotlib.figure.Figure(figsize=figure.size, layout="constrained")
        figure.draw(canvas.subplots())
        # With its layout engine still on, a figure would be drawn twice to be saved.
        canvas.get_layout_engine().execute(canvas)
        canvas.set_layout_engine(None)
        svg = io.StringIO()
        canvas.savefig(svg, format="svg", metadata={"Date": None, "Creator": "voxlex"})
    return _NOT_IN_XML.sub(" ", svg.getvalue())


def draw_on(figure: Figure, axes: Axes | None) -> Axes:
    """Draw in the user's style, on these axes or else on a new pyplot figure."""
    import matplotlib.text

    if axes is None:
        import matplotlib.pyplot

        _, axes = matplotlib.pyplot.subplots(figsize=figure.size, layout="constrained")
    with GLOBAL_SETTINGS, matplotlib.rc_context({"text.parse_math": False}):
        figure.draw(axes)
    for text in axes.findobj(matplotlib.text.Text):  # Those that the axes already had.
        text.set_parse_math(False)
    return axes

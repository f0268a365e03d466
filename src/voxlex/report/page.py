"""A page as one HTML file that opens offline."""

import base64
import itertools
import numbers
from collections.abc import Sequence
from importlib.resources import files
from pathlib import Path
from typing import Any

import jinja2
import pandas as pd
from markupsafe import Markup

from voxlex import __version__
from voxlex.core.progress import log
from voxlex.core.text import number
from voxlex.report import style
from voxlex.report.drawing import draw_svg
from voxlex.report.elements import (
    Beside,
    Details,
    Downloads,
    Element,
    Figure,
    Note,
    Page,
    Scatter,
    Table,
    Viewer,
)
from voxlex.report.widgets import scatter_data, viewer_data

EMBEDDED_BYTES = 4 * 2**20
"""Downloads are embedded, smallest first, up to this total. The others are links to files beside the page."""


def render_page(page: Page, folder: Path) -> dict[str, bytes]:
    """The content of report.html and of each figure's file. `folder` holds the downloads."""
    renderer = Renderer(folder)
    html = renderer.templates.get_template("page.html").render(
        title=page.title,
        subtitle=page.subtitle,
        sections=[
            (title, renderer.render(elements)) for title, elements in page.sections.items() if elements
        ],
        version=__version__,
        css=_asset("page.css"),
        scripts=[_asset(name) for name in sorted(renderer.scripts)],
    )
    return renderer.figures | {"report.html": html.encode(errors="replace")}


class Renderer:
    """Renders elements, and keeps their figures and the names of the scripts that they need."""

    def __init__(self, folder: Path | None) -> None:
        """Without a folder, there are no files to link to."""
        self.folder = folder
        self.figures: dict[str, bytes] = {}
        self.scripts: set[str] = set()
        self.templates = jinja2.Environment(
            loader=jinja2.PackageLoader("voxlex.report", "assets"),
            autoescape=True,
            undefined=jinja2.StrictUndefined,
            trim_blocks=True,
            lstrip_blocks=True,
        )
        self.templates.filters["base64"] = lambda data: base64.b64encode(data).decode()
        self.templates.policies["json.dumps_kwargs"] = {"separators": (",", ":"), "allow_nan": False}
        self.macros: Any = self.templates.get_template("elements.html").module

    def render(self, elements: Sequence[Element]) -> Markup:
        parts = []
        for are_figures, run in itertools.groupby(elements, lambda element: isinstance(element, Figure)):
            html = Markup("\n").join(map(self._element, run))
            parts.append(self.macros.row(html) if are_figures else html)
        return Markup("\n").join(parts)

    def _element(self, element: Element) -> Markup:
        macro = getattr(self.macros, type(element).__name__.lower())
        match element:
            case Figure():
                return self._figure(element)
            case Table():
                columns = [column for _, column in element.frame.head(element.rows).items()]
                rows = list(zip(*map(_cells, columns), strict=True))
                return macro(element, rows, [column.dtype.kind in "iuf" for column in columns])
            case Beside():
                return macro(element, self._figure(element.figure), self._element(element.gallery))
            case Details():
                return macro(element, self.render(element.elements))
            case Downloads():
                return macro(self._downloads(element))
            case Scatter():
                self.scripts |= {"common.js", "scatter.js"}
                return macro(element, scatter_data(element))
            case Viewer():
                self.scripts |= {"common.js", "rendering.js", "viewer.js"}
                return macro(element, viewer_data(element))
        return macro(element)

    def _figure(self, figure: Figure) -> Markup:
        """Only drawing may fail softly: the numbers behind a figure are in its table all the same."""
        try:
            svg = self.figures[f"figures/{figure.name}.svg"] = draw_svg(figure).encode(errors="replace")
        except (OSError, MemoryError):
            raise
        except Exception as error:
            text = f"The figure '{figure.name}' could not be drawn ({type(error).__name__}: {error})."
            log.warning(text)
            return self.macros.note(Note(f"{text} The results are not affected."))
        self.scripts.add("figures.js")
        return self.macros.figure(figure, svg, self.folder is not None)

    def _downloads(self, downloads: Downloads) -> list[tuple[str, str, bytes | None]]:
        """The files that exist: each one's path, description, and content if it is embedded."""
        paths = {name: self.folder / name for name in downloads.files if self.folder}
        present = {name: path for name, path in paths.items() if path.exists()}
        sizes = sorted((path.stat().st_size, name) for name, path in present.items() if path.is_file())
        totals = itertools.accumulate(size for size, _ in sizes)
        small = {name for (_, name), total in zip(sizes, totals, strict=True) if total <= EMBEDDED_BYTES}
        return [
            (name, downloads.files[name], path.read_bytes() if name in small else None)
            for name, path in present.items()
        ]


def _cells(column: pd.Series) -> list[str]:
    return (
        style.aligned(column.astype(float).tolist()) if column.dtype.kind == "f" else list(map(_cell, column))
    )


def _cell(value: object) -> str:
    if isinstance(value, bool):
        return "yes" if value else "no"
    if isinstance(value, numbers.Integral):
        return f"{value:,}"
    if isinstance(value, numbers.Real):
        return number(float(value))
    return "–" if value is None else str(value)


def _asset(name: str) -> Markup:
    return Markup((files("voxlex.report") / "assets" / name).read_text(encoding="utf-8"))

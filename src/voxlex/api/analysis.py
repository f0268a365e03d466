"""One analysis in memory, for programs and notebooks."""

import os
from collections.abc import Callable, Iterator, Sequence
from functools import cached_property, partial
from typing import Any

import numpy as np
import pandas as pd

from voxlex.assays.classification import Classification
from voxlex.core.errors import VoxlexError, some_of
from voxlex.core.sample import Study
from voxlex.model.model import Model
from voxlex.model.recipe import RecipeLike
from voxlex.output.anndata import to_anndata
from voxlex.output.result import Result
from voxlex.output.saving import save
from voxlex.report import plots
from voxlex.report.drawing import draw_on
from voxlex.report.elements import Axes, Details, Element, Figure, Headline, Note, Text
from voxlex.report.page import Renderer
from voxlex.report.run.page import SECTIONS
from voxlex.settings import with_options
from voxlex.study.arrays import array_study


@with_options
def analyse(
    input: Any,
    *,
    labels: Sequence[Any] | None = None,
    groups: Sequence[Any] | None = None,
    masks: Sequence[Any] | None = None,
    recipe: RecipeLike = "default",
    **options: Any,
) -> "Analysis":
    """Open a study of two or more conditions. Each result is computed when it is first asked for.

    Parameters
    ----------
    input
        A sample sheet, a DataFrame with a sheet's columns, a folder laid out as class/image or
        class/group/image, or a list of arrays or `Image`s.
    labels, groups, masks
        With arrays, one for each: its condition, its independent replicate, and its region.
    recipe
        A built-in recipe's name or a TOML file. Any option that is given overrides it.
    """
    if isinstance(input, str | os.PathLike | pd.DataFrame):
        if any(given is not None for given in (labels, groups, masks)):
            raise VoxlexError(
                "labels, groups and masks are for arrays. To name a column, give label, group or mask."
            )
        return Analysis(input, options, recipe)
    if labels is None:
        raise VoxlexError("Arrays need their conditions. Give labels, one for each image.")
    if np.size(spacing := options.get("spacing", ())) == 2:
        options["spacing"] = (spacing[1], *spacing)
    return Analysis(partial(array_study, input, labels=labels, groups=groups, masks=masks), options, recipe)


class Analysis(Classification):
    """What `analyse` gives. A notebook shows its verdict and main figure.

    Beside the members below it has `predictions`, `measurements`, `results_text`, `profiles`, `tables` and
    `summary`.
    """

    @property
    def classes(self) -> list[str]:
        return list(self.study.classes)

    @property
    def verdict(self) -> str:
        return self.judgement.outcome

    @property
    def p_value(self) -> float | None:
        """`None` if the replicates are not named."""
        return self.assessment.p_value if self.assessment.test else None

    @property
    def balanced_accuracy(self) -> float:
        return self.assessment.scores.balanced_accuracy

    @property
    def differences(self) -> pd.DataFrame:
        """A row for each stated difference, with the keys that it has in `summary`."""
        return pd.DataFrame(self.compared.summary() or self.compared.stated.drop(columns="place"))

    @property
    def model(self) -> Model:
        """Fitted on all samples."""
        return self.validation.final

    @cached_property
    def plot(self) -> "Plots":
        return Plots(self)

    def map(self, sample_id: str, label: str | None = None) -> np.ndarray:
        """A sample's out-of-fold evidence, YX or ZYX: for `label`, or else as in its `decision`."""
        index = _place([sample.id for sample in self.study.samples], sample_id, "sample")
        toward = None if label is None else _place(self.classes, label, "class")
        painted = self.validation.paint(index, self.validation.evidence(index), toward)
        return painted[...] if self.described.plan.volumetric else painted[0]

    def to_anndata(self) -> Any:
        """Profiles in `X`; scores, measurements and metadata in `obs`; what each feature is in `var`."""
        return to_anndata(self, self.predictions.drop(columns="map").assign(**self.measurements))

    def save(self, output: str | os.PathLike[str]) -> Result:
        """Write the report, the model and every table. An earlier result is replaced only by a whole one."""
        return save(self, output)

    def __repr__(self) -> str:
        return f"<Analysis of {some_of(self.opened.classes, most=5)} by the recipe '{self.recipe.name}'>"

    def _repr_html_(self) -> str:
        verdict, figure = (
            self.judgement,
            self.plot.figure("differences" if self.counted_pictures else "replicates"),
        )
        notes = map(Note, (*verdict.cautions, *self.study.remarks[:5]))
        return Renderer(None).render(
            [Headline(verdict.headline, verdict.details), *notes, Text(self.results_text), figure]
        )

    def _open(self, input: Any) -> Study:
        return super()._open(input(self.settings) if callable(input) else input)


class Plots:
    """Each figure of the report under its file's name, such as `plot.roc(ax=ax)`. It returns the axes."""

    def __init__(self, analysis: Analysis) -> None:
        self._analysis = analysis
        self._builders = {name: build for build, names in SECTIONS.values() for name in names.split()}

    def superplot(self, measure: str, *, ax: Axes = None) -> Axes:
        """A numeric column of `measurements` or `predictions`, by sample and by replicate."""
        table = self._analysis.predictions.assign(**self._analysis.measurements)
        _place(list(table.select_dtypes("number")), measure, "measure")

        def draw(axes: Axes) -> None:
            plots.superplot(axes, table[measure], labels=table["label"], groups=table["group"])
            axes.set_ylabel(measure)

        return draw_on(Figure(measure, draw), ax)

    def figure(self, name: str) -> Figure:
        for figure in _figures(self._builders[name](self._analysis)):
            if figure.name == name:
                return figure
        raise VoxlexError(f"This analysis has no figure '{name}'. It needs other images, options or recipes.")

    def __getattr__(self, name: str) -> Callable[..., Axes]:
        if name not in self.__dict__.get("_builders", ()):
            raise AttributeError(f"There is no figure '{name}'. dir(analysis.plot) lists them.")
        return lambda *, ax=None: draw_on(self.figure(name), ax)

    def __dir__(self) -> list[str]:
        return ["superplot", *self._builders]


def _figures(elements: Sequence[Element]) -> Iterator[Figure]:
    for element in elements:
        if isinstance(element, Details):
            yield from _figures(element.elements)
        elif isinstance(element, Figure):
            yield element


def _place(names: list[str], name: object, kind: str) -> int:
    if str(name) not in names:
        raise VoxlexError(f"There is no {kind} '{name}'. Choose from: {some_of(names, most=12)}.")
    return names.index(str(name))

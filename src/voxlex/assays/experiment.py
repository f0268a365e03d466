"""What every assay starts from: a study that is opened, cut into objects, described and encoded."""

import os
import time
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from functools import cached_property, wraps
from typing import Any, ClassVar, TypeVar

import numpy as np
import pandas as pd

from voxlex.core.errors import VoxlexError, require
from voxlex.core.plan import Plan
from voxlex.core.sample import Study
from voxlex.core.threads import one_blas_thread
from voxlex.executor.executor import Executor
from voxlex.explain.measurements import Measurements
from voxlex.features.describing import Described, describe_study, measure_plan
from voxlex.features.measuring import measures_source
from voxlex.model.encoding import Encoding
from voxlex.model.recipe import RecipeLike, prepare
from voxlex.model.validation import encode_all
from voxlex.settings import Quality, Segmenting
from voxlex.study.objects import Objects, check_objects, segment_study
from voxlex.study.opening import open_study
from voxlex.study.planning import make_plan

R = TypeVar("R")
Tables = dict[str, pd.DataFrame]
_EXPORTERS = {"h5ad": "anndata", "parquet": "pyarrow"}


def result(stage: str) -> Callable[[Callable[[Any], R]], "cached_property[R]"]:
    """A property that is computed once, when first asked. Its time counts for this stage."""

    def decorate(compute: Callable[[Any], R]) -> "cached_property[R]":
        @wraps(compute)
        def timed(experiment: "Experiment") -> R:
            with experiment.stage(stage):
                return compute(experiment)

        return cached_property(timed)

    return decorate


class Experiment:
    """A study, a recipe and the settings. Making one only opens the study; it never writes a result.

    An assay names its `command`, adds its results as `@result` properties, and lists them in `tables` and
    `findings`.
    """

    command: ClassVar[str]
    labelled: ClassVar[bool] = False
    takes_measures: ClassVar[bool] = False

    def __init__(self, input: Any, options: Mapping[str, Any], recipe: RecipeLike = "default") -> None:
        self.recipe, self.settings = prepare(self.command, recipe, options)
        for name in self.settings.export:
            require(_EXPORTERS[name], extra="tables", purpose=f"--export {name}")
        self.executor = Executor(self.settings.jobs, self.settings.scheduler)
        self.path = input if isinstance(input, str | os.PathLike) else None
        self.seconds: dict[str, float] = {}
        with self.stage("open"):
            self.opened = self._open(input)

    @contextmanager
    def stage(self, name: str) -> Iterator[None]:
        """Count a block's time for a stage, less that of the stages which it calls on."""
        start = time.perf_counter() - sum(self.seconds.values())
        with one_blas_thread():
            yield
        self.seconds[name] = (
            self.seconds.get(name, 0) + time.perf_counter() - sum(self.seconds.values()) - start
        )

    @result("segment")
    def objects(self) -> Objects | None:
        """What segmentation and quality control made of the study, if they were asked for."""
        if self.settings.segment:
            objects = segment_study(self.opened, self.settings, self.executor)
            self.settings = self.settings.but(region=objects.region)  # For the model and the recipe.
            return objects
        if self.settings.changed(Segmenting):
            raise VoxlexError(
                "--method, --region, --nuclear-channel and --diameter need --segment. Add it, or leave them "
                "out."
            )
        return (
            check_objects(self.opened, self.settings, self.executor)
            if self.settings.changed(Quality)
            else None
        )

    @result("describe")
    def described(self) -> Described:
        """The samples that can be analysed, with their bags."""
        return self._describe(*self._plan(self.objects.study if self.objects else self.opened))

    @property
    def study(self) -> Study:
        return self.described.study

    @result("fit")
    def encoded(self) -> tuple[Encoding, np.ndarray]:
        """The recipe's blocks fitted on all samples, and their vectors. No label has shaped them."""
        return encode_all(self.described, self.recipe, self.settings.seed)

    @result("measure")
    def measured(self) -> Measurements:
        return Measurements(self.described)

    @property
    def measurements(self) -> pd.DataFrame:
        """A row a sample: its id, label and group, a column a measure, and why any is `missing`."""
        return self.measured.table

    @cached_property
    def profiles(self) -> pd.DataFrame:
        """One vector a sample, after `Metadata_` columns as pycytominer expects."""
        (encoding, vectors), about = self.encoded, self.described.table()
        about = about.rename(columns=lambda name: f"Metadata_{name.removeprefix('Metadata_')}")
        features = pd.DataFrame(vectors, columns=encoding.feature_names(self.described.plan), copy=False)
        return pd.concat([about.loc[:, ~about.columns.duplicated()], features], axis=1)

    @property
    def tables(self) -> Tables:
        """Every table, by the name of its file."""
        tables = {"objects": self.objects.table} if self.objects else {}
        if self.takes_measures:
            tables |= {"measurements": self.measurements, "measures": self.measured.definitions}
        return tables

    @property
    def findings(self) -> dict[str, Any]:
        """The assay's own part of the summary."""
        raise NotImplementedError

    @property
    def summary(self) -> dict[str, Any]:
        """The findings, with what every assay reports."""
        study = self.study
        counts = {
            "command": self.command,
            "n_samples": len(study.samples),
            "n_groups": len(study.group_names),
        }
        skipped = [vars(entry) for entry in study.skipped]
        return (
            counts
            | self.findings
            | {"grouping": study.grouping, "skipped": skipped, "notes": list(study.notes)}
        )

    def _open(self, input: Any) -> Study:
        return open_study(input, self.settings, labelled=self.labelled)

    def _plan(self, study: Study) -> tuple[Study, Plan]:
        return make_plan(study, chosen_channels=bool(self.settings.channels))

    def _describe(self, study: Study, plan: Plan) -> Described:
        study, sources = study.revised(notes=self.recipe.check_plan(plan)), self.recipe.sources_for(plan)
        sources += [measures_source()] * self.takes_measures
        described = describe_study(
            study, measure_plan(study, plan, sources, self.executor), sources, self.executor
        )
        return described.with_copies_joined()

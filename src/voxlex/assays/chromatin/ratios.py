"""The assay of `voxlex chromatin`."""

from functools import partial
from typing import Any, get_args

import numpy as np
import pandas as pd

from voxlex.assays.chromatin import tables
from voxlex.assays.chromatin.findings import MAIN_RATIOS, describe_ratios
from voxlex.assays.chromatin.nuclei import Nucleus, example_galleries, measure_nucleus
from voxlex.assays.experiment import Experiment, Tables, result
from voxlex.core.errors import UnusableSample, VoxlexError, some_of
from voxlex.core.parts import validated
from voxlex.core.plan import Plan
from voxlex.core.sample import Study
from voxlex.descriptors.chromatin import Chromatin, Form
from voxlex.features.describing import Described, describe_study
from voxlex.features.sources import Source
from voxlex.features.tiling import is_large
from voxlex.imaging.pictures import Picture
from voxlex.io.pixels import read_volume
from voxlex.io.regions import open_region

STAIN_SAMPLES = 20


class ChromatinRatios(Experiment):
    """`method` gives the main ratios. The tests are empty where there are no classes to compare."""

    command = "chromatin"

    @result("measure")
    def each_nucleus(self) -> list[Nucleus]:
        described = self.described
        return list(
            described.map(partial(measure_nucleus, described, self._sources, self.method), task="Measuring")
        )

    @result("measure")
    def nuclei(self) -> pd.DataFrame:
        return self.described.table(
            {**pd.DataFrame(one.row for one in self.each_nucleus), "heterochromatin": ""}
        )

    @result("test")
    def tests(self) -> pd.DataFrame:
        by_matrix = np.stack([one.by_matrix for one in self.each_nucleus], axis=1)
        measures = [name for name in self.each_nucleus[0].row if name != "reason"]
        seeded = dict(zip(MAIN_RATIOS, by_matrix, strict=False))
        if not self._pairs:
            return pd.DataFrame()
        tests = tables.compare_classes(self.nuclei, self._pairs, measures, seeded=seeded)
        inferred = [] if self.study.named else tests.filter(regex="^[pqz]_|^smallest_p").columns
        return tests.assign(**dict.fromkeys(inferred, np.nan))

    @result("test")
    def left_out(self) -> pd.DataFrame:
        return tables.leave_groups_out(self.nuclei, self._pairs if self.study.named else [], MAIN_RATIOS)

    @result("pictures")
    def galleries(self) -> dict[str, list[Picture]]:
        return example_galleries(self.described, self.nuclei, self.method)

    @property
    def tables(self) -> Tables:
        tested = {
            name: table for name, table in (("tests", self.tests), ("left_out", self.left_out)) if len(table)
        }
        return {
            "chromatin": self.nuclei,
            "groups": tables.summarise_groups(self.nuclei, MAIN_RATIOS),
            **tested,
        }

    @property
    def findings(self) -> dict[str, Any]:
        return {
            "classes": list(self.study.classes),
            "findings": describe_ratios(self.nuclei, self.tests, self.method, named=self.study.named),
            **(
                {}
                if self.study.named or not self._pairs
                else {"verdict": "replicates not named", "p_value": None}
            ),
            "n_undefined": int(self.nuclei[list(MAIN_RATIOS[:2])].isna().any(axis=1).sum()),
            "settings": self.method.model_dump(exclude={"name", "version"}),
        }

    @property
    def _pairs(self) -> list[tuple[str, str]]:
        return tables.class_pairs(self.study.classes, self.study.class_named(self.settings.control))

    def _open(self, input: Any) -> Study:
        given = self.settings.model_dump(include=set(Chromatin.model_fields), exclude_none=True)
        self.method = validated(Chromatin, given, "command `chromatin`")
        study = super()._open(input)
        if len(study.classes) > 1:
            study.check_groups()
        return study

    def _describe(self, study: Study, plan: Plan) -> Described:
        _check(study, plan)
        tables.class_pairs(
            study.classes, study.class_named(self.settings.control)
        )  # A bad design is refused before the long work.
        dark = _is_dark(study, plan, self.settings.stain)
        self.method = self.method.model_copy(
            update={"dark": dark} | ({} if plan.volumetric else {"form": "2d"})
        )
        forms = get_args(Form) if plan.volumetric else ("2d",)
        self._sources = {form: Source(self.method.model_copy(update={"form": form})) for form in forms}
        study = study.revised(notes=_notes(study, plan, self.method))
        described = describe_study(study, plan, list(self._sources.values()), self.executor)
        return described.with_copies_joined()


def _check(study: Study, plan: Plan) -> None:
    if len(plan.channels) > 1 and not plan.rgb:
        raise VoxlexError(
            f"The images have several channels ({some_of(plan.channels)}), and the ratios need one. "
            "Name the DNA stain with --channels."
        )
    if large := [sample.id for sample in study.samples if is_large(sample)]:
        raise VoxlexError(
            f"The ratios are for single nuclei, and these samples are whole fields: {some_of(large)}. "
            "Cut them into nuclei with `voxlex segment`."
        )


def _is_dark(study: Study, plan: Plan, stain: str | None) -> bool:
    if stain or not plan.rgb:
        return stain == "dark"
    darker = []
    for sample in study.samples[:: max(1, len(study.samples) // STAIN_SAMPLES)]:
        try:
            volume = read_volume(open_region(sample), plan.spacing).grey()
        except UnusableSample:
            continue
        if not volume.inside.all():
            darker.append(volume.data[0][volume.inside].mean() < volume.data[0][~volume.inside].mean())
    if len(set(darker)) != 1:
        raise VoxlexError(
            "These colour pictures do not show whether the stain is darker or brighter than the rest. "
            "Give --stain dark, as for haematoxylin, or --stain bright, as for DAPI."
        )
    return bool(darker[0])


def _notes(study: Study, plan: Plan, main: Chromatin) -> list[str]:
    notes = []
    if main.check_plan(plan):
        notes.append(
            "The voxels are far from cubic, and so are the patches. --isotropic interpolates them first."
        )
    if not all(sample.masked for sample in study.samples):
        notes.append(
            "Images without a mask are measured whole, so any background in them sets the threshold. "
            "Give masks of the nuclei, or make them with `voxlex segment`."
        )
    if main.dark:
        notes.append(
            "The stain absorbs light, so the ratios are of optical density. --stain bright turns that off."
        )
    return notes

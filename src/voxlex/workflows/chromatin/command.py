"""The steps of `chromatin`."""

from collections.abc import Mapping
from dataclasses import replace
from functools import partial
from typing import Any, Literal, get_args

import numpy as np
import pandas as pd
from pydantic import ValidationError

from voxlex.core.errors import UnusableSample, VoxlexError, some_of
from voxlex.core.options import InputOptions
from voxlex.core.parts import setting_problems
from voxlex.core.plan import Plan
from voxlex.core.sample import Study
from voxlex.descriptors.chromatin import (
    Chromatin,
    Form,
)
from voxlex.features.sources import Source
from voxlex.features.tiling import is_large
from voxlex.io.pixels import read_volume
from voxlex.io.regions import open_region
from voxlex.report.chromatin import MAIN_RATIOS, ChromatinReport, chromatin_sections, findings
from voxlex.report.page import write_report
from voxlex.study.opening import open_study
from voxlex.workflows.chromatin.nuclei import example_galleries, measure_nucleus
from voxlex.workflows.chromatin.tables import (
    class_pairs,
    compare_classes,
    leave_groups_out,
    summarise_groups,
)
from voxlex.workflows.describing import Described, describe_study, plan_study
from voxlex.workflows.design import join_copies
from voxlex.workflows.result import Result
from voxlex.workflows.runtime.job import Job, PathLike, open_job
from voxlex.workflows.sample_tables import sample_table

Stain = Literal["bright", "dark"]
STAIN_SAMPLES = 20


def chromatin(
    input: PathLike,
    output: PathLike,
    *,
    control: str | None = None,
    form: Form = "3d",
    stain: Stain | None = None,
    size: int = 5,
    stride: int | None = None,
    isotropic: bool = False,
    signed: bool = False,
    seed: int = 0,
    projections: int = 10,
    jobs: int | None = None,
    scheduler: Any = None,
    **options: Any,
) -> Result:
    """Measure each nucleus's heterochromatin to euchromatin ratios (Rana et al.), and compare the classes.

    Parameters
    ----------
    control
        The class to compare the others with. By default each is compared with each.
    form
        Which form gives the main ratios: "3d", "pseudo3d" or "2d". The others are reported beside it.
    stain
        "bright" for fluorescence, "dark" for a stain that absorbs light. By default a colour picture is
        judged by whether its nuclei are darker than their surroundings, and any other image is bright.
    size, stride
        A patch's side and the step between patches, in voxels. The step is by default the side, or less for
        small nuclei.
    isotropic
        Interpolate to cubic voxels first.
    signed
        Use the literal published formula, whose direction depends on the seed.
    seed, projections
        The seed and number of the random matrices. A ratio is the mean over them, and a result's direction is
        checked under each.
    input, output, jobs, scheduler, **options
        As for `run`. Labels are optional.

    Returns
    -------
    Result
        Its `table("chromatin")` has one row a nucleus, and `table("tests")` one a ratio and pair of classes.
    """
    try:
        main = Chromatin(
            form=form,
            size=size,
            stride="auto" if stride is None else stride,
            isotropic=isotropic,
            signed=signed,
            seed=seed,
            projections=projections,
        )
    except ValidationError as error:
        raise VoxlexError(*setting_problems(error, "chromatin command", ())) from None
    reading = InputOptions.of(options)
    control = None if control is None else str(control)
    with open_job("chromatin", input, output, jobs=jobs, scheduler=scheduler) as job:
        with job.stage("open"):
            study, plan = plan_study(open_study(input, reading, labelled=False), reading)
            _check(study, plan)
            class_pairs(_classes(study), control)  # A bad design is refused before the long work.
            dark = _is_dark(study, plan, stain)
        main = main.model_copy(update={"dark": dark, "form": form if plan.volumetric else "2d"})
        forms = get_args(Form) if plan.volumetric else ("2d",)
        sources = {each: Source(main.model_copy(update={"form": each})) for each in forms}
        study = replace(study, notes=(*study.notes, *_notes(study, plan, main)))
        described = join_copies(describe_study(job, study, plan, sources=list(sources.values())))
        _analyse(job, described, sources, main, control)
    return Result(output)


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


def _classes(study: Study) -> list[str]:
    return sorted({sample.label for sample in study.samples if sample.label})


def _is_dark(study: Study, plan: Plan, stain: Stain | None) -> bool:
    if stain not in (None, *get_args(Stain)):
        raise VoxlexError(f"There is no stain '{stain}'. Give bright or dark.")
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
    if any(sample.mask is None for sample in study.samples):
        notes.append(
            "Images without a mask are measured whole, so any background in them sets the threshold. "
            "Give masks of the nuclei, or make them with `voxlex segment`."
        )
    if main.dark:
        notes.append(
            "The stain absorbs light, so the ratios are of optical density. --stain bright turns that off."
        )
    return notes


def _analyse(
    job: Job, described: Described, sources: Mapping[Form, Source], main: Chromatin, control: str | None
) -> None:
    classes = _classes(described.study)
    pairs = class_pairs(classes, control)
    with job.stage("measure"):
        measure = partial(measure_nucleus, job, described, sources=sources, main=main)
        rows = job.workers.map(measure, range(len(described.samples)), "Measuring")
        measured, by_matrix = zip(*rows, strict=True)
    columns = pd.DataFrame(measured)
    nuclei = sample_table(described, dict(columns.items()))
    job.write_table("chromatin.csv", nuclei)
    job.write_table("tables/groups.csv", summarise_groups(nuclei, MAIN_RATIOS))

    tests = left_out = pd.DataFrame()
    if pairs:
        with job.stage("test"):
            seeded = dict(zip(MAIN_RATIOS, np.stack(by_matrix, axis=1), strict=False))
            tests = compare_classes(nuclei, pairs, list(columns.select_dtypes("number")), seeded=seeded)
            left_out = leave_groups_out(nuclei, pairs, MAIN_RATIOS)
        job.write_table("tables/tests.csv", tests)
        job.write_table("tables/left_out.csv", left_out)

    with job.stage("report"):
        shown = ChromatinReport(
            study=described.study,
            nuclei=nuclei,
            tests=tests,
            left_out=left_out,
            examples=example_galleries(described, nuclei, main),
            projections=main.projections,
            signed=main.signed,
            methods=main.methods(),
        )
        write_report(job.folder, "Chromatin", chromatin_sections(shown))
    summary = {
        "classes": classes,
        "findings": findings(shown),
        "n_undefined": int(nuclei[list(MAIN_RATIOS[:2])].isna().any(axis=1).sum()),
        "settings": main.model_dump(exclude={"name"}),
    }
    job.write_summary(described.study, summary)

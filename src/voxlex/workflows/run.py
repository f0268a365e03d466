"""The main job: do the conditions differ, where, and how?"""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import pandas as pd

from voxlex.core.choices import EmbeddingMethod, Maps
from voxlex.io.export import check_export
from voxlex.model.recipe import Recipe, RecipeLike, prepare_recipe
from voxlex.model.storage import MODEL_FILE, save_model
from voxlex.report.page import guarded_section
from voxlex.workflows.assessing import assess_validation
from voxlex.workflows.checks.scaling import scaling_check
from voxlex.workflows.checks.size import check_size_split, size_check
from voxlex.workflows.describing import describe_for
from voxlex.workflows.design import join_copies, make_design, open_to_classify
from voxlex.workflows.exporting import export_profiles
from voxlex.workflows.insights.blocks import block_sections
from voxlex.workflows.insights.channels import channel_shares
from voxlex.workflows.insights.elbow import elbow_sections
from voxlex.workflows.insights.networks import network_sections
from voxlex.workflows.insights.reporting import RunReport
from voxlex.workflows.insights.timelapse import time_section
from voxlex.workflows.mapping import choose_mapped, without_evidence, write_evidence
from voxlex.workflows.objects.study import choose_objects
from voxlex.workflows.result import Result
from voxlex.workflows.runtime.job import Job, PathLike, open_job
from voxlex.workflows.sample_tables import profile_table, sample_table, score_columns
from voxlex.workflows.sources import write_sources
from voxlex.workflows.validation import Validation, cross_validate


def run(
    input: PathLike,
    output: PathLike,
    *,
    recipe: RecipeLike = "default",
    folds: int | None = None,
    seed: int | None = None,
    maps: Maps | None = None,
    embedding: EmbeddingMethod | None = None,
    jobs: int | None = None,
    scheduler: Any = None,
    **options: Any,
) -> Result:
    """Test whether the conditions of a study differ, map the evidence, and write a report and a model.

    Parameters
    ----------
    input
        A sample sheet, or a folder laid out as class/image or class/group/image.
    output
        The folder to write to. An earlier result there is replaced only when this one is whole.
    recipe
        A built-in recipe's name or a TOML file. Any option that is given overrides it.
    folds, seed
        5 and 0, unless the recipe says otherwise.
    maps
        "examples" (a dozen a class), "all" or "none".
    embedding
        "umap" or "pca".
    jobs
        How many threads to use; by default all cores.
    scheduler
        A Dask scheduler's address or a `distributed.Client`, to describe the images there.
    **options
        Any other option of the command, such as `channels`, `spacing`, `size_match` or `export`.
    """
    recipe = prepare_recipe(recipe, folds=folds, seed=seed, maps=maps, embedding=embedding, **options)
    with open_job("run", input, output, jobs=jobs, scheduler=scheduler) as job:
        analyse(job, input, recipe)
    return Result(output)


def analyse(job: Job, input: PathLike, recipe: Recipe, *, title: str = "", notes: Sequence[str] = ()) -> None:
    """All the steps of a run, within an open job."""
    check_export(recipe.extras.export)
    with job.stage("open"):
        study = open_to_classify(input, recipe.input)
    study, object_sections = choose_objects(job, study, recipe)
    check_size_split(study, recipe.extras)
    described = join_copies(describe_for(job, replace(study, notes=(*notes, *study.notes)), recipe))
    design = make_design(described.study, folds=recipe.folds, seed=recipe.seed)
    validation = cross_validate(job, described, recipe, design=design)
    with job.stage("test"):
        assessment = assess_validation(validation)
    shares = channel_shares(job, validation)
    predictions = _write_predictions(job, validation)
    profiles = _write_model(job, validation)

    # Sections that check the result or belong to some recipes only.
    checks = [time_section(job, predictions, design.classes), *block_sections(job, validation, assessment)]
    checks += [*network_sections(job, validation), *elbow_sections(job, validation), *object_sections]
    report = RunReport(job, validation, assessment, shares)
    checks += [
        guarded_section("Size", lambda: size_check(job, validation, assessment, report.findings)),
        guarded_section("Intensity scaling", lambda: scaling_check(job, validation, report.findings)),
    ]
    report.write(title, checks)
    export_profiles(job, profiles, recipe.extras.export)
    findings = {**assessment.summary(), "recipe": recipe.name, "channel_shares": shares, **report.findings}
    job.write_summary(described.study, findings)


def _write_predictions(job: Job, validation: Validation) -> pd.DataFrame:
    recipe, described, design = validation.recipe, validation.described, validation.design
    if recipe.has_maps:
        mapped = choose_mapped(recipe.analysis.maps, design.labels, validation.scores)
        evidence = write_evidence(job, described, validation.evidence, mapped=mapped)
    else:
        evidence = without_evidence(len(described.samples))
    results = {"fold": design.folds, **score_columns(design.classes, validation.scores), **evidence}
    predictions = sample_table(described, results)
    job.write_table("predictions.csv", predictions)
    write_sources(job, described.samples)
    return predictions


def _write_model(job: Job, validation: Validation) -> pd.DataFrame:
    model, vectors = validation.final, validation.vectors
    assert model is not None and vectors is not None
    with job.stage("write"):
        profiles = profile_table(validation.described, model.encoding, vectors)
        job.write_table("profiles.csv", profiles)
        save_model(model, job.folder / MODEL_FILE)
        (job.folder / "recipe.toml").write_text(validation.recipe.to_toml(), "utf-8")
    return profiles

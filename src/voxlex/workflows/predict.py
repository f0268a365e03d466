"""A saved model on new images."""

from collections import Counter
from contextlib import suppress
from dataclasses import replace
from itertools import chain
from typing import Any

import numpy as np

from voxlex.core.choices import Maps
from voxlex.core.errors import VoxlexError
from voxlex.core.options import InputOptions
from voxlex.core.sample import Study
from voxlex.model.evidence import Evidence, probabilities
from voxlex.model.model import Model
from voxlex.model.storage import load_model
from voxlex.report.elements import Element, Picture
from voxlex.report.page import guarded_section, write_report
from voxlex.report.prediction import example_elements, prediction_sections
from voxlex.report.run.examples import call_captions
from voxlex.study.opening import open_study
from voxlex.study.planning import follow_plan
from voxlex.workflows.describing import Described, check_any_left, describe_study
from voxlex.workflows.insights.looks import evenly, for_samples, look_at
from voxlex.workflows.mapping import choose_mapped, without_evidence, write_evidence
from voxlex.workflows.result import Result
from voxlex.workflows.runtime.job import Job, PathLike, open_job
from voxlex.workflows.sample_tables import sample_table, score_columns
from voxlex.workflows.sources import write_sources

EXAMPLES, MOST_CLASSES = 3, 24


def predict(
    model: PathLike | Model,
    input: PathLike,
    output: PathLike,
    *,
    maps: Maps = "all",
    jobs: int | None = None,
    scheduler: Any = None,
    **options: Any,
) -> Result:
    """Classify new images with a saved model, map the evidence, and flag samples unlike its training data.

    Parameters
    ----------
    model
        A model.voxlex file, the folder of a run, or a loaded model.
    input
        A sample sheet, a folder or one file. Labels are optional.
    output, maps, jobs, scheduler, **options
        As for `run`. The model's own `axes`, `channels` and `mask_value` are used where they fit.
    """
    model = model if isinstance(model, Model) else load_model(model)
    asked = replace(model.recipe, input=InputOptions.of(options)).override(maps=maps)
    model.recipe.check()
    with open_job("predict", input, output, jobs=jobs, scheduler=scheduler) as job:
        with job.stage("open"):
            study = _open_for(model, input, asked.input)
        if _needs_segmenting(model, study):
            from voxlex.workflows.objects.study import segment_study

            rules = replace(model.recipe.quality, exclude=())
            study = segment_study(job, study, model.recipe.segmenting, rules).study
        described = describe_study(job, study, model.plan, sources=model.sources)

        def evidence_of(index: int) -> Evidence:
            return model.evidence(described.bags[index])

        with job.stage("classify"):
            classified = job.workers.map(model.classify, described.bags, "Classifying")
            scores, novelty = map(np.array, zip(*classified, strict=True))
        if model.recipe.has_maps:
            mapped = choose_mapped(asked.analysis.maps, scores.argmax(axis=1), scores)
            evidence = write_evidence(job, described, evidence_of, mapped=mapped)
        else:
            evidence = without_evidence(len(scores))

        results = {"fold": np.full(len(scores), np.nan), **score_columns(model.classes, scores), **evidence}
        predictions = sample_table(described, results | {"novelty": novelty, "unfamiliar": novelty > 1})
        job.write_table("predictions.csv", predictions)
        write_sources(job, described.samples)
        counts = Counter(results["predicted"])
        findings = {
            "classes": model.classes,
            "recipe": model.recipe.name,
            "predicted": {name: counts[name] for name in model.classes},
            "unfamiliar": predictions["id"][novelty > 1].tolist(),
        }
        with job.stage("report"):
            examples = guarded_section("Examples", lambda: _examples(job, described, model, scores, novelty))
            sections = prediction_sections(predictions, model.classes, described.study, examples=examples)
            write_report(job.folder, "Predictions", sections, subtitle=f"recipe {model.recipe.name}")
        job.write_summary(described.study, findings)
    return Result(output)


def _examples(
    job: Job, described: Described, model: Model, scores: np.ndarray, novelty: np.ndarray
) -> list[Element]:
    """Samples of each predicted class, from more to less sure, and the most unfamiliar ones."""
    chances = probabilities(scores)

    def pictures(index: int) -> list[Picture]:
        evidence = model.evidence(described.bags[index]) if model.recipe.has_maps else None
        captions = call_captions(described.samples[index], model.classes, chances[index])
        return look_at(described, index).with_map(evidence, captions)

    surest = np.argsort(-chances.max(axis=1), kind="stable")
    chosen = {}
    for label, name in enumerate(model.classes[:MOST_CLASSES]):
        members = surest[scores.argmax(axis=1)[surest] == label]
        chosen[f"Predicted as {name}"] = members[evenly(len(members), EXAMPLES)]
    chosen["The most unfamiliar"] = np.argsort(-novelty, kind="stable")[: min(EXAMPLES, (novelty > 1).sum())]
    galleries = {
        title: list(chain(*for_samples(job, described, pictures, indices=indices.tolist())))
        for title, indices in chosen.items()
        if len(indices)
    }
    return example_elements(galleries, model.classes, model.plan, mapped=model.recipe.has_maps)


def _needs_segmenting(model: Model, study: Study) -> bool:
    """A model of nuclei that `run --segment` found takes whole fields too."""
    return model.recipe.extras.segment and all(sample.mask is None for sample in study.samples)


def _open_for(model: Model, input: PathLike, asked: InputOptions) -> Study:
    """Read the input as the model's own study was read, unless the user or the files say otherwise."""
    trained = model.recipe.input
    if asked.mask_value is None:
        asked = replace(asked, mask_value=trained.mask_value)
    inherited = replace(asked, channels=asked.channels or trained.channels, axes=asked.axes or trained.axes)
    # Axes given by hand would override a file that states its own, so they are the last resort.
    attempts = list(dict.fromkeys([replace(inherited, axes=asked.axes), asked, inherited]))
    try:
        return _open_with(model, input, attempts[0], named=bool(asked.channels))
    except VoxlexError:
        for options in attempts[1:]:
            with suppress(VoxlexError):
                return _open_with(model, input, options, named=bool(asked.channels))
        raise


def _open_with(model: Model, input: PathLike, options: InputOptions, *, named: bool) -> Study:
    study = open_study(input, options, labelled=False)
    check_any_left(study)
    plan = replace(model.plan, masked=False) if _needs_segmenting(model, study) else model.plan
    samples, notes = follow_plan(study.samples, plan, chosen_channels=named)
    return replace(study, samples=tuple(samples), notes=(*study.notes, *notes))

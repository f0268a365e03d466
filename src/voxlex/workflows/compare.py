"""Which recipe, or which channel, tells the conditions apart best?"""

import os
from collections import Counter
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from voxlex.core.choices import refuse_unused
from voxlex.core.errors import VoxlexError
from voxlex.core.plan import Plan
from voxlex.model.recipe import Recipe, RecipeLike, load_recipe
from voxlex.report.compare import comparison_sections
from voxlex.report.elements import Note
from voxlex.report.page import write_report
from voxlex.report.run.examples import sample_elements
from voxlex.stats.comparison import Comparison, compare_entries
from voxlex.workflows.contenders import Contender, describe_contenders, enter
from voxlex.workflows.describing import Described, plan_study
from voxlex.workflows.design import Design, join_copies, make_design, open_to_classify
from voxlex.workflows.objects.study import choose_objects
from voxlex.workflows.result import Result
from voxlex.workflows.runtime.job import Job, PathLike, open_job
from voxlex.workflows.sample_tables import sample_table

PSEUDO_3D = "-pseudo3d"


def compare(
    input: PathLike,
    output: PathLike,
    *,
    recipes: RecipeLike | Sequence[RecipeLike] = (),
    each_channel: bool = False,
    recipe: RecipeLike | None = None,
    folds: int | None = None,
    seed: int | None = None,
    jobs: int | None = None,
    scheduler: Any = None,
    **options: Any,
) -> Result:
    """Rank several recipes, or each channel, on the same folds.

    A recipe that fails is listed under `failures`, and the others carry on. The ranked table is
    `result.table("comparison")`.

    Parameters
    ----------
    input, output, jobs, scheduler, **options
        As in `run`.
    recipes
        Names of built-in recipes, or TOML files.
    each_channel
        Whether to try each channel alone, with each of `recipes`, or else with `recipe` or the default one.
    folds, seed
        The recipes' own if they all agree, and else 5 and 0.
    """
    refuse_unused("compare", options, "maps", "export")
    given = [recipes] if isinstance(recipes, str | os.PathLike | Recipe) else list(recipes)
    given = [*given, recipe] if recipe else given or ["default"]
    if len(given) < 2 and not each_channel:
        raise VoxlexError("There is nothing to compare. Give two or more --recipes, or --each-channel.")
    named = _load_recipes(given, folds=folds, seed=seed, **options)
    common = next(iter(named.values()))
    with open_job("compare", input, output, jobs=jobs, scheduler=scheduler) as job:
        with job.stage("open"):
            study = open_to_classify(input, common.input)
        study, _ = choose_objects(job, study, common)
        study, plan = plan_study(study, common.input)
        contenders = (
            _by_channel(named, plan) if each_channel else [Contender(*item) for item in named.items()]
        )
        described = join_copies(describe_contenders(job, study, plan, contenders))
        design = make_design(described.study, folds=common.folds, seed=common.seed)
        entries = enter(job, described, contenders, design=design)
        twins = [(each.name.replace(PSEUDO_3D, ""), each.name) for each in entries if PSEUDO_3D in each.name]
        comparison = compare_entries(entries, design.labels, design.groups, folds=design.folds, twins=twins)
        _write_tables(job, described, design, comparison)
        _write_recipes(job, list(named.values()))
        _write_findings(job, described, comparison, contenders)
    return Result(output)


def _load_recipes(
    given: Sequence[RecipeLike], *, folds: int | None, seed: int | None, **options: Any
) -> dict[str, Recipe]:
    """The recipes by name, with the same folds, seed and input."""
    loaded: list[Recipe] = []
    problems: list[str] = []
    for each in given:
        try:
            loaded.append(load_recipe(each))
        except VoxlexError as error:
            problems += error.problems
    if problems:
        raise VoxlexError(*problems)
    if folds is None:
        folds = loaded[0].folds if len({recipe.folds for recipe in loaded}) == 1 else 5
    if seed is None:
        seed = loaded[0].seed if len({recipe.seed for recipe in loaded}) == 1 else 0
    recipes = [recipe.override(folds=folds, seed=seed, **options) for recipe in loaded]
    if any(recipe.input != recipes[0].input for recipe in recipes):
        raise VoxlexError(
            "The recipes have different [input] tables, so they would not see the same samples. "
            "Make those alike; to compare channels, use --each-channel."
        )
    names = [each.name if isinstance(each, Recipe) else Path(each).stem for each in given]
    return dict(zip(_distinct(names), recipes, strict=True))


def _by_channel(recipes: dict[str, Recipe], plan: Plan) -> list[Contender]:
    if len(plan.channels) < 2:
        raise VoxlexError(
            "--each-channel needs two channels or more, and the images have one. "
            "`voxlex inspect` shows how their axes were read."
        )
    channels = _distinct([f"channel {name}" if name.isdigit() else name for name in plan.channel_labels])
    return [
        Contender(channel if len(recipes) == 1 else f"{name} on {channel}", recipe, place)
        for name, recipe in recipes.items()
        for place, channel in enumerate(channels)
    ]


def _distinct(names: Sequence[str]) -> list[str]:
    counts = Counter(names)
    return [name if counts[name] == 1 else f"{name} ({place})" for place, name in enumerate(names, start=1)]


def _write_tables(job: Job, described: Described, design: Design, comparison: Comparison) -> None:
    classes = np.array(design.classes, object)
    predictions, confusions, curves = [], [], []
    for entry in comparison.entries:
        name, chances, curve = entry.name, entry.probabilities, comparison.roc[entry.name]
        results = {"name": name, "fold": design.folds, "predicted": classes[chances.argmax(axis=1)]}
        results |= {f"p_{label}": column for label, column in zip(classes, chances.T, strict=True)}
        predictions.append(sample_table(described, results))
        counts = np.ndenumerate(entry.assessment.scores.confusion)
        confusions += [(name, classes[row], classes[column], count) for (row, column), count in counts]
        curves += [
            (name, *point) for point in zip(curve.false_positive_rate, curve.true_positive_rate, strict=True)
        ]
    job.write_table("predictions.csv", pd.concat(predictions))
    tables = {
        "differences": comparison.differences,
        "fold_scores": comparison.fold_scores,
        "mean_ranks": comparison.mean_ranks,
        "t_tests": comparison.t_tests,
        "confusion": pd.DataFrame(confusions, columns=["name", "label", "predicted", "samples"]),
        "roc": pd.DataFrame(curves, columns=["name", "false_positive_rate", "true_positive_rate"]),
    }
    for name, table in tables.items():
        if len(table):
            job.write_table(f"tables/{name}.csv", table)


def _write_recipes(job: Job, recipes: Sequence[Recipe]) -> None:
    """Numbered in the order given, since a name may not suit a file."""
    (job.folder / "recipes").mkdir()
    for place, recipe in enumerate(recipes, start=1):
        (job.folder / "recipes" / f"{place}.toml").write_text(recipe.to_toml(), "utf-8")


def _write_findings(
    job: Job, described: Described, comparison: Comparison, contenders: Sequence[Contender]
) -> None:
    seconds = [(each.name, each.describe_seconds, each.fit_seconds) for each in contenders]
    times = pd.DataFrame(seconds, columns=["name", "describe_seconds", "fit_seconds"]).round(3)
    ranking = comparison.ranking.merge(times, on="name")
    job.write_table("comparison.csv", ranking)
    failures = {each.name: each.failure for each in contenders if each.failure}
    with job.stage("report"):
        samples = [*sample_elements(described.study, described.flags), *map(Note, described.study.notes)]
        sections = comparison_sections(comparison, ranking, samples=samples, failures=failures)
        write_report(job.folder, "Comparison on the same folds", sections)
    best = comparison.entries[0]
    findings = {
        "classes": best.assessment.classes,
        "n_folds": best.assessment.folds,
        "best": best.name,
        "verdict_text": comparison.conclusion(),
        "ranking": ranking.to_dict("records"),
        "shortcut_balanced_accuracy": best.assessment.shortcut_accuracy.value,
        "confounded_columns": [confounder.column for confounder in best.assessment.confounders],
        "failures": [{"name": name, "reason": reason} for name, reason in failures.items()],
    }
    job.write_summary(described.study, findings)

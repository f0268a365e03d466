"""voxlex run"""

from typing import TYPE_CHECKING

import voxlex
from voxlex.cli import flags
from voxlex.cli.tables import say_table
from voxlex.cli.terminal import say, say_where, showing_progress

if TYPE_CHECKING:
    from voxlex.workflows.result import Result

_CHECKED = ("balanced_accuracy", "auc", "p_value")


def run(
    input: flags.Input,
    /,
    *,
    output: flags.Output,
    recipe: flags.Recipe = "default",
    folds: flags.Folds = None,
    seed: flags.Seed = None,
    analysis: flags.Analysing = None,
    extras: flags.OnRequest = None,
    segmenting: flags.Finding = None,
    quality: flags.Checking = None,
    reading: flags.Reading = None,
    machine: flags.Computing = None,
) -> None:
    with showing_progress():
        options = flags.given(analysis, extras, segmenting, quality, reading, machine)
        result = voxlex.run(input, output, recipe=recipe, folds=folds, seed=seed, **options)
    summarise(result)


def summarise(result: "Result") -> None:
    headline, *details = result.verdict_text
    say(f"{result.n_samples} samples in {result.n_groups} groups; classes: {', '.join(result.classes)}.")
    say(headline, style="bold")
    for line in details:
        say(line)
    for check, name in (("size_check", "subset"), ("scaling_check", "scaling")):
        if rows := result.summary.get(check):
            say_table([{name: row[name], **{key: _shown(row[key]) for key in _CHECKED}} for row in rows])
    say_where(result)


def _shown(value: float | None) -> str:
    return "–" if value is None else f"{value:.3g}"

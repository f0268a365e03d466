"""The commands that analyse images, and what each prints."""

from pathlib import Path
from typing import Annotated, Any

from cyclopts import Parameter

import voxlex
from voxlex.cli.flags import Input, Output, Recipe, command
from voxlex.cli.terminal import say, say_lines, say_table, say_where
from voxlex.core.errors import VoxlexError, some_of
from voxlex.core.text import NAME_REPLICATES

SHOWN_CONDITIONS = 10
_SCORES = ("balanced_accuracy", "auc", "f1", "precision", "recall", "accuracy")
_CHECKED = ("balanced_accuracy", "auc", "p_value")


@command
def demo(*, output: Output = Path("demo-output"), recipe: Recipe = "default", **options: Any) -> None:
    say(
        "The first run on a machine compiles its kernels, which takes a minute or two.",
        style="dim",
        stderr=True,
    )
    result = voxlex.demo(output, recipe=recipe, **options)
    say("The nuclei of this demo are synthetic.")
    _say_verdict(result)


@command
def run(input: Input = None, /, *, output: Output, recipe: Recipe = "default", **options: Any) -> None:
    _say_verdict(voxlex.run(input, output, recipe=recipe, **options))


def _say_verdict(result: "voxlex.Result") -> None:
    say(f"{result.n_samples} samples in {result.n_groups} groups; classes: {', '.join(result.classes)}.")
    say_lines(result.verdict_text)
    if result.differences:
        say(f"\n{result.results_text}\n")
    for check, name in (("size_check", "subset"), ("scaling_check", "scaling")):
        if rows := result.summary.get(check):
            say_table([{key: row[key] for key in (name, *_CHECKED)} for row in rows])
    say_where(result)


@command
def inspect(input: Input = None, /, **options: Any) -> None:
    found = voxlex.inspect(input, **options)
    study = found.study
    if samples := study.samples:
        groups = study.group_names
        say(f"Samples: {len(samples):,}. Groups: {len(groups):,}.", style="bold")
        say(f"The groups come from {study.grouping}: {some_of(groups, most=5)}.")
        for part in ("scene", "frame"):
            if numbers := {getattr(sample, part) for sample in samples} - {None}:
                say(f"Each {part} is analysed apart; they are numbered {min(numbers)} to {max(numbers)}.")
        if columns := list(dict.fromkeys(name for sample in samples for name in sample.metadata)):
            say(f"Kept as metadata: {some_of(columns, most=20)}.")
        if any(sample.label for sample in samples):
            say_table(found.classes)
        say_table(found.images)
    for note in study.notes:
        say(f"Note: {note}")
    if skipped := study.skipped:
        say(f"Skipped {len(skipped):,}: {some_of(skipped, most=20)}.", style="yellow")
    for obstacle in found.obstacles:
        say(f"Before voxlex run: {obstacle}", style="yellow")
    if found.problems:
        raise VoxlexError(*found.problems)
    if samples and not study.named and study.classes:
        say(f"The replicates are not named, so `run` gives no p-value. {NAME_REPLICATES}", style="yellow")
    if not found.obstacles:
        say("No problems found. Blank images and empty regions show only when a command reads them.")


@command
def predict(
    model: Annotated[Path | None, Parameter(help="The model.voxlex that `voxlex run` wrote.")] = None,
    input: Annotated[Path | None, Parameter(help="A sample sheet, a folder or one image.")] = None,
    /,
    *,
    output: Output,
    **options: Any,
) -> None:
    result = voxlex.predict(str(model), input, output, **options)
    counts = [f"{count} as '{name}'" for name, count in result.predicted.items() if count]
    say(f"Predicted: {', '.join(counts)}.", style="bold")
    if result.n_in_training:
        seen = f"The model was trained on {result.n_in_training:,} of these samples"
        say(f"{seen}, so their scores are no test of it.", style="yellow")
    if result.unfamiliar:
        say(f"Unlike anything the model was trained on: {some_of(result.unfamiliar)}.", style="yellow")
    say_where(result)


@command
def profile(input: Input = None, /, *, output: Output, recipe: Recipe = "default", **options: Any) -> None:
    result = voxlex.profile(input, output, recipe=recipe, **options)
    say(f"Samples: {result.n_samples:,}. Features: {result.n_features:,}.", style="bold")
    if result.silhouette is not None:
        purity = "" if result.purity is None else f" and a purity of {result.purity:.2f}"
        say(f"{result.n_clusters} clusters, with a silhouette of {result.silhouette:.2f}{purity}.")
    say(f"Profiles: {result.folder / 'profiles.csv'}")
    say_where(result)


@command
def segment(input: Input = None, /, *, output: Output, **options: Any) -> None:
    result = voxlex.segment(input, output, **options)
    for note in result.notes:
        say(note, style="yellow")
    say_lines([f"Fields: {result.n_fields}. Objects kept: {result.n_samples}; dropped: {result.n_dropped}."])
    say_where(result)
    say(f"Next: voxlex run {output / 'samples.csv'} -o OUT {result.flags_to_repeat}".strip())


@command
def compare(
    input: Input = None,
    /,
    *,
    output: Output,
    recipes: Annotated[
        tuple[str, ...],
        Parameter(
            name=["--recipes", "--recipe"],
            help="Names from `voxlex recipes`, or TOML files.",
            consume_multiple=True,
        ),
    ] = (),
    each_channel: Annotated[
        bool, Parameter(help="Try each channel alone, with the default recipe or those given.")
    ] = False,
    **options: Any,
) -> None:
    result = voxlex.compare(input, output, recipes=recipes, each_channel=each_channel, **options)
    say_table([{"name": row["name"]} | {key: f"{row[key]:.3f}" for key in _SCORES} for row in result.ranking])
    say_lines(result.verdict_text)
    for failure in result.failures:
        say(f"'{failure['name']}' failed: {failure['reason']}", style="yellow")
    say_where(result)


@command
def chromatin(input: Input = None, /, *, output: Output, **options: Any) -> None:
    result = voxlex.chromatin(input, output, **options)
    say_lines(result.findings)
    say_where(result)


@command
def screen(input: Input = None, /, *, output: Output, recipe: Recipe = "default", **options: Any) -> None:
    result = voxlex.screen(input, output, recipe=recipe, **options)
    ranking = result.table("ranking")[["label", "distance", "p_value", "q_value", "status"]]
    say_lines(
        [f"Conditions that differ from {result.control}: {len(result.hits)} of {len(ranking)}, at q ≤ 0.05."]
    )
    if not result.summary.get("p_value", True):
        say(f"The replicates are not named, so none was tested. {NAME_REPLICATES}", style="yellow")
    say_table(ranking[:SHOWN_CONDITIONS].to_dict("records"))
    for paragraph in result.results_text.splitlines()[:SHOWN_CONDITIONS]:
        say(paragraph)
    say_where(result)

"""voxlex inspect"""

import voxlex
from voxlex.cli import flags
from voxlex.cli.tables import say_table
from voxlex.cli.terminal import say, showing_progress
from voxlex.core.errors import VoxlexError, some_of


def inspect(input: flags.Input, /, *, reading: flags.Reading = None) -> None:
    with showing_progress():
        found = voxlex.inspect(input, **flags.given(reading))
    study = found.study
    if samples := study.samples:
        groups = sorted({sample.group for sample in samples})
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
    if not found.obstacles:
        say("No problems found. Blank images and empty regions show only when a command reads them.")

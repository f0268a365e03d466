"""voxlex screen"""

from typing import Annotated

from cyclopts import Parameter

import voxlex
from voxlex.cli import flags
from voxlex.cli.tables import say_table
from voxlex.cli.terminal import say, say_where, showing_progress
from voxlex.report.style import number

SHOWN_CONDITIONS = 10


def screen(
    input: flags.Input,
    /,
    *,
    output: flags.Output,
    control: Annotated[str, Parameter(help="The label of the control condition.", allow_leading_hyphen=True)],
    batch: Annotated[
        str | None,
        Parameter(help="The column whose values each have their own controls. Default: batch, or plate."),
    ] = None,
    recipe: flags.Recipe = "default",
    seed: flags.Seed = None,
    export: flags.Exports = None,
    analysis: flags.Analysing = None,
    reading: flags.Reading = None,
    machine: flags.Computing = None,
) -> None:
    with showing_progress():
        options = flags.given(analysis, reading, machine)
        result = voxlex.screen(
            input, output, control=control, batch=batch, recipe=recipe, seed=seed, export=export, **options
        )
    ranking = result.table("ranking")
    say(
        f"Conditions that differ from {control}: {len(result.hits)} of {len(ranking)}, at q ≤ 0.05.",
        style="bold",
    )
    top = ranking[["label", "distance", "p_value", "q_value", "status"]][:SHOWN_CONDITIONS]
    say_table(top.map(lambda cell: cell if isinstance(cell, str) else number(cell)).to_dict("records"))
    say_where(result)

"""Arguments that are spelled alike in every command."""

import dataclasses
from pathlib import Path
from typing import Annotated, Any

from cyclopts import Parameter

from voxlex.core.choices import Analysis, Export, Extras, Machine
from voxlex.core.object_options import Quality, Segmenting
from voxlex.core.options import InputOptions

Input = Annotated[
    Path, Parameter(help="A sample sheet, or a folder laid out as class/image or class/group/image.")
]
Output = Annotated[Path, Parameter(name=["--output", "-o"], help="The folder to write to.")]
Recipe = Annotated[
    str,
    Parameter(help="A name from `voxlex recipes`, or a TOML file. Any option that is given overrides it."),
]
Folds = Annotated[int | None, Parameter(help="How many folds. Default: 5, or the recipe's.")]
Seed = Annotated[int | None, Parameter(help="Seeds the folds and the words. Default: 0, or the recipe's.")]

Exports = Annotated[
    tuple[Export, ...] | None,
    Parameter(help="Also write the profiles in these formats.", consume_multiple=True),
]
Reading = Annotated[
    InputOptions | None, Parameter(name="*", group="Reading the input", consume_multiple=True)
]
Analysing = Annotated[Analysis | None, Parameter(name="*", group="Analysis")]
OnRequest = Annotated[Extras | None, Parameter(name="*", group="On request", consume_multiple=True)]
Finding = Annotated[Segmenting | None, Parameter(name="*", group="Segmentation")]
Checking = Annotated[Quality | None, Parameter(name="*", group="Quality control", consume_multiple=True)]
Computing = Annotated[Machine | None, Parameter(name="*", group="Computing")]


def given(*groups: Any) -> dict[str, Any]:
    """The options of these groups that the user gave, as keyword arguments for a workflow."""
    return {
        option.name: getattr(group, option.name)
        for group in groups
        if group is not None
        for option in dataclasses.fields(group)
        if getattr(group, option.name) != option.default
    }

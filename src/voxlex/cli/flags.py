"""The flags of a command, made from the settings."""

import inspect
from collections.abc import Callable
from functools import wraps
from pathlib import Path
from typing import Annotated, Any, Literal, get_args, get_origin

from cyclopts import Parameter

from voxlex.cli.terminal import showing_progress
from voxlex.core.errors import VoxlexError
from voxlex.settings import with_options

Input = Annotated[
    Path | None, Parameter(help="A sample sheet, or a folder laid out as class/image or class/group/image.")
]
Output = Annotated[Path, Parameter(name=["--output", "-o"], help="The folder to write to.")]
Recipe = Annotated[
    str,
    Parameter(help="A name from `voxlex recipes`, or a TOML file. Any option that is given overrides it."),
]


def command(function: Callable[..., None]) -> Callable[..., None]:
    """Give a function the flags of the command that it is named after, and show its progress.

    A flag that is not typed is `None`, so one that equals its default still overrides a recipe.
    """
    wanted = sum(one.kind == one.POSITIONAL_ONLY for one in inspect.signature(function).parameters.values())

    @wraps(function)
    def call(*given: Path | None, **options: Any) -> None:
        paths = [path for path in given if path is not None]
        if missing := wanted - len(paths):
            paths += _take_back(options, missing)
        with showing_progress():
            function(*paths, **options)

    call = with_options(call, _flag)
    call.__annotations__ = {name: one.annotation for name, one in inspect.signature(call).parameters.items()}
    del call.__wrapped__
    return call


def _flag(name: str, group: Any) -> Any:
    """Values stay text, which the settings then check as they do a recipe's or a program's."""
    field = group.model_fields[name]
    listed, switch = get_origin(field.annotation) is tuple, field.annotation is bool
    choices = [
        kind for kind in (field.annotation, *get_args(field.annotation)) if get_origin(kind) is Literal
    ]
    kind: Any = tuple[str, ...] if listed else bool if switch else choices[0] if choices else str
    details = Parameter(
        help=field.description,
        group=group.__doc__,
        negative=f"--no-{name.replace('_', '-')}" if switch else (),
        consume_multiple=listed,
        allow_leading_hyphen=name in ("control", "size_split"),
    )
    if name == "spacing":
        kind = tuple[float, float, float]
    return Annotated[kind | None, details]


def _take_back(options: dict[str, Any], count: int) -> list[Path]:
    """A flag with several values also takes the paths that follow it, as in `--channels DAPI study`."""
    lists = {
        name: values for name, values in options.items() if isinstance(values, tuple) and len(values) > count
    }
    takers = [
        name for name, values in lists.items() if all(Path(str(last)).exists() for last in values[-count:])
    ]
    if len(takers) != 1:
        raise VoxlexError("The input is missing, or does not exist. Give it right after the command's name.")
    options[takers[0]], paths = lists[takers[0]][:-count], lists[takers[0]][-count:]
    return list(map(Path, paths))

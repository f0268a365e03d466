"""voxlex recipes"""

from typing import Annotated

from cyclopts import Parameter

from voxlex.cli.terminal import say


def recipes(
    name: Annotated[str | None, Parameter(help="The recipe to print, with every setting.")] = None, /
) -> None:
    from voxlex.model.recipe import load_recipe, recipe_descriptions

    if name:
        say(load_recipe(name).to_toml())
        return
    for known, description in recipe_descriptions().items():
        say(f"{known:<18} {description}")

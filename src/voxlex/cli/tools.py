"""The commands that analyse nothing."""

import os
import sys
from pathlib import Path
from typing import Annotated

from cyclopts import Parameter

from voxlex.cli.terminal import say
from voxlex.core.errors import VoxlexError, require


def view(out: Annotated[Path, Parameter(help="The output folder of run, predict or demo.")], /) -> None:
    from voxlex.api.viewing import SavedSamples

    saved = SavedSamples(out)
    # Without a display, Qt would abort the whole process.
    if sys.platform == "linux" and not (os.environ.get("DISPLAY") or os.environ.get("WAYLAND_DISPLAY")):
        raise VoxlexError(
            f"There is no display for napari. Run this on a desktop, or read {saved.result.report}."
        )
    require("qtpy.QtWidgets", extra="napari", purpose="voxlex view")
    napari = require("napari", extra="napari", purpose="voxlex view")
    from voxlex.napari.window import open_window

    open_window(saved)
    napari.run()


def recipes(
    name: Annotated[str | None, Parameter(help="The recipe to print, with every setting.")] = None, /
) -> None:
    from voxlex.model.recipe import read_recipe, recipe_descriptions
    from voxlex.settings import Settings

    if name:
        recipe, stated = read_recipe(name)
        say(recipe.to_toml(Settings.of("run", {}, stated).stated("run") | stated))
        return
    for known, description in recipe_descriptions().items():
        say(f"{known:<18} {description}")


def cache(
    *,
    clear: Annotated[bool, Parameter(help="Delete every entry. Results and models are not touched.")] = False,
    move: Annotated[Path | None, Parameter(help="Move the entries to this folder.")] = None,
) -> None:
    from rich.filesize import decimal

    from voxlex.features.cache import Cache, cache_folder

    stored = Cache(cache_folder())
    count, size = stored.usage()
    say(f"{cache_folder()} holds {count:,} entries, {decimal(size)}.")
    if clear:
        stored.clear()
        say("They are deleted.")
    elif move:
        stored.move_to(move)
        say(f"They are now in {move.resolve()}. Set VOXLEX_CACHE to that folder to use them.")

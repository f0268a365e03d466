"""voxlex cache"""

from pathlib import Path
from typing import Annotated

from cyclopts import Parameter

from voxlex.cli.terminal import say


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

"""The commands, and how they end."""

import atexit
import gc
import os
import sys
from collections.abc import Sequence

from cyclopts import App, Parameter

from voxlex import __version__
from voxlex.core.errors import VoxlexError

# Each is the function of that name in `commands` or `tools`, imported only when it is called.
COMMANDS = {
    "demo": "Analyse synthetic nuclei with a known difference, end to end.",
    "inspect": "Show what was found: samples, classes, groups, axes, voxel sizes and problems.",
    "run": "Test whether the conditions differ, and show where and how.",
    "predict": "Apply a saved model to new images, with maps.",
    "profile": "Compute vectors, an embedding and clusters without labels.",
    "segment": "Find the nuclei or cells in whole fields, and write a sheet ready for run.",
    "compare": "Rank several recipes, or each channel, on the same folds.",
    "chromatin": "Measure heterochromatin ratios.",
    "screen": "Rank conditions by their distance from a control.",
    "view": "Open a result in napari.",
    "recipes": "List the built-in recipes, or print one to edit.",
    "cache": "Show, move or clear the cache of described images.",
}
MOST_PROBLEMS_SHOWN = 50


def build_app() -> App:
    app = App(
        name="voxlex",
        help="Do microscopy images of two conditions differ, where in each cell, and how?",
        version=__version__,
        help_format="plaintext",
        default_parameter=Parameter(negative=(), show_default=False),
        result_action="return_value",
    )
    for place, (name, summary) in enumerate(COMMANDS.items()):
        module = "tools" if name in ("view", "recipes", "cache") else "commands"
        app.command(f"voxlex.cli.{module}:{name}", name=name, help=summary, sort_key=place)
    return app


def main(arguments: Sequence[str] | None = None) -> None:
    # Our own threads use the cores, so a library's idle pool would only cost time to start.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    # The libraries make millions of lasting objects, which the collector would scan again and again.
    gc.set_threshold(20_000)
    atexit.register(gc.freeze)
    try:
        build_app()(arguments)
    except VoxlexError as error:
        _fail(error.problems)
    except OSError as error:
        _fail([f"{error}. Check that the disk is connected and that the file may be read or written."])
    except MemoryError:
        _fail(["There is not enough memory. Give fewer --jobs, or use a larger machine."])
    except KeyboardInterrupt:
        print("Stopped. The same command carries on from here.", file=sys.stderr, flush=True)
        os._exit(130)  # A thread may be deep in a long kernel.


def _fail(problems: Sequence[str]) -> None:
    from voxlex.cli.terminal import say

    for problem in problems[:MOST_PROBLEMS_SHOWN]:
        say(f"error: {problem}", style="red", stderr=True)
    if len(problems) > MOST_PROBLEMS_SHOWN:
        say(f"... and {len(problems) - MOST_PROBLEMS_SHOWN} more problems.", style="red", stderr=True)
    sys.exit(1)

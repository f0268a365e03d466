"""voxlex profile"""

from typing import Annotated

from cyclopts import Parameter

import voxlex
from voxlex.cli import flags
from voxlex.cli.terminal import say, say_where, showing_progress
from voxlex.core.choices import EmbeddingMethod


def profile(
    input: flags.Input,
    /,
    *,
    output: flags.Output,
    recipe: flags.Recipe = "default",
    seed: flags.Seed = None,
    embedding: Annotated[
        EmbeddingMethod | None, Parameter(help="How to lay the samples out in a plot. Default: umap.")
    ] = None,
    clusters: Annotated[
        int | None, Parameter(help="How many clusters. Default: one a class, or the best of 2 to 8.")
    ] = None,
    export: flags.Exports = None,
    reading: flags.Reading = None,
    machine: flags.Computing = None,
) -> None:
    with showing_progress():
        result = voxlex.profile(
            input,
            output,
            recipe=recipe,
            seed=seed,
            embedding=embedding,
            clusters=clusters,
            export=export,
            **flags.given(reading, machine),
        )
    say(f"Samples: {result.n_samples:,}. Features: {result.n_features:,}.", style="bold")
    if result.silhouette is not None:
        purity = "" if result.purity is None else f" and a purity of {result.purity:.2f}"
        say(f"{result.n_clusters} clusters, with a silhouette of {result.silhouette:.2f}{purity}.")
    say(f"Profiles: {result.folder / 'profiles.csv'}")
    say_where(result)

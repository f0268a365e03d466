"""Options that several commands share. The command line turns each field into a flag."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, Literal

from voxlex.core.errors import VoxlexError

Maps = Literal["examples", "all", "none"]
EmbeddingMethod = Literal["umap", "pca"]
Export = Literal["h5ad", "parquet"]


@dataclass(frozen=True, kw_only=True)
class Analysis:
    """What a run works out besides its scores. `None` leaves a choice to the recipe.

    Parameters
    ----------
    maps
        Which maps to write as files. Default: examples, a dozen a class.
    embedding
        How to lay the samples out in a plot. Default: umap.
    """

    maps: Maps | None = None
    embedding: EmbeddingMethod | None = None


@dataclass(frozen=True, kw_only=True)
class Extras:
    """What a run does only on request.

    Parameters
    ----------
    segment
        Find the nuclei in each field first, and analyse those.
    size_match
        Repeat the analysis on samples matched in size, beside the full result.
    size_split
        Repeat it on this class's samples above the median size and the others' below, as Pittman et al. do.
    scaling_check
        Repeat it under each intensity scaling.
    export
        Also write the profiles in these formats.
    """

    segment: bool = False
    size_match: bool = False
    size_split: str | None = None
    scaling_check: bool = False
    export: tuple[Export, ...] = ()

    def __post_init__(self) -> None:
        if isinstance(self.export, str):
            object.__setattr__(self, "export", (self.export,))


@dataclass(frozen=True, kw_only=True)
class Machine:
    """Where the work is done. It never changes a result.

    Parameters
    ----------
    jobs
        How many threads to use. Default: all cores that the job may use.
    scheduler
        The address of a Dask scheduler, whose workers then describe the images.
    """

    jobs: int | None = None
    scheduler: str | None = None


def refuse_unused(command: str, options: Mapping[str, Any], *also: str) -> None:
    """Refuse the checks that only `run` makes, and `also` these options, rather than ignore them."""
    for name in ("size_match", "size_split", "scaling_check", *also):
        if options.get(name):
            raise VoxlexError(f"`{command}` has no option '{name}'. Leave it out, or use `run`.")

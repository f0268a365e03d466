"""What every command works with: a staging folder, workers, the cache and a stopwatch."""

import errno
import os
import platform
import sys
import time
from collections.abc import Iterator, Mapping
from contextlib import ExitStack, contextmanager
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING, Any

import orjson

from voxlex import __version__
from voxlex.core.errors import VoxlexError
from voxlex.core.sample import Study
from voxlex.features.cache import Cache, open_cache
from voxlex.io.tables import write_table
from voxlex.workflows.result import FORMAT
from voxlex.workflows.runtime.output import open_output
from voxlex.workflows.runtime.workers import Workers

if TYPE_CHECKING:
    import pandas as pd

PathLike = str | os.PathLike[str]
_LIBRARIES = ("numpy", "numba", "scipy", "sklearn", "skimage", "tifffile", "torch", "xgboost")


@dataclass(eq=False)
class Job:
    """Files written under `folder` appear in the user's folder, `output`, when the job ends well."""

    command: str
    folder: Path
    output: Path
    workers: Workers
    cache: Cache
    seconds: dict[str, float] = field(default_factory=dict)

    @contextmanager
    def stage(self, name: str) -> Iterator[None]:
        """Add the time that a block of code takes to the summary."""
        start = time.perf_counter()
        yield
        self.seconds[name] = round(self.seconds.get(name, 0) + time.perf_counter() - start, 3)

    def write_table(self, name: str, frame: "pd.DataFrame") -> None:
        """Write a CSV file at a relative path such as "tables/blobs.csv"."""
        (self.folder / name).parent.mkdir(parents=True, exist_ok=True)
        write_table(frame, self.folder / name)

    def write_summary(self, study: Study, findings: Mapping[str, Any]) -> None:
        """Write summary.json: the findings, with what every command reports. NaN becomes null."""
        loaded = {name: sys.modules[name].__version__ for name in _LIBRARIES if name in sys.modules}
        summary = {
            "format": FORMAT,
            "command": self.command,
            "n_samples": len(study.samples),
            "n_groups": len({sample.group for sample in study.samples}),
            **findings,
            "grouping": study.grouping,
            "skipped": [asdict(skipped) for skipped in study.skipped],
            "notes": study.notes,
            "versions": {"voxlex": __version__, "python": platform.python_version(), **loaded},
            "seconds": self.seconds,
        }
        layout = orjson.OPT_INDENT_2 | orjson.OPT_SERIALIZE_NUMPY
        (self.folder / "summary.json").write_bytes(orjson.dumps(summary, default=str, option=layout))


@contextmanager
def open_job(
    command: str, input: PathLike | None, output: PathLike, *, jobs: int | None = None, scheduler: Any = None
) -> Iterator[Job]:
    if input is not None and Path(input).resolve() == Path(output).resolve():
        raise VoxlexError(
            f"{output} is the input, which voxlex never writes to. Give another folder with -o."
        )
    workers = Workers(jobs)
    try:
        with ExitStack() as stack:
            folder = stack.enter_context(open_output(Path(output), command))
            if scheduler is not None:
                from voxlex.workflows.runtime.cluster import open_cluster

                workers.cluster = stack.enter_context(open_cluster(scheduler))
            yield Job(command, folder, Path(output), workers, stack.enter_context(open_cache()))
    except OSError as error:
        if error.errno not in (errno.ENOSPC, errno.EDQUOT, errno.EFBIG):
            raise
        raise VoxlexError(
            f"There is no room left for {output} or the cache ({error.strerror}). Free some space, or point "
            "VOXLEX_CACHE at a larger disk; the same command then carries on."
        ) from None

"""Where a result's samples came from, so that their pixels can be found again."""

import os
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import orjson

from voxlex.core.errors import VoxlexError
from voxlex.core.sample import Sample
from voxlex.workflows.runtime.job import Job

SOURCES_FILE = "sources.json"


def write_sources(job: Job, samples: Sequence[Sample]) -> None:
    """Record the samples, in the order of predictions.csv."""
    output, staging = job.output.resolve(), job.folder.resolve()

    def final(path: Path) -> str:
        # Images that the job itself made move with the rest of its files.
        return str(output / path.relative_to(staging) if path.is_relative_to(staging) else path)

    record = {"folder": output, "samples": [replace(sample, metadata={}) for sample in samples]}
    (job.folder / SOURCES_FILE).write_bytes(
        orjson.dumps(record, default=final, option=orjson.OPT_SERIALIZE_NUMPY)
    )


class Sources:
    """The samples of a finished result."""

    def __init__(self, folder: Path) -> None:
        from pydantic import TypeAdapter

        self.folder = folder.resolve()
        try:
            record = orjson.loads((folder / SOURCES_FILE).read_bytes())
            self._written_to = Path(record["folder"])
            self.samples = TypeAdapter(list[Sample]).validate_python(record["samples"])
        except (OSError, ValueError, LookupError, TypeError):
            raise VoxlexError(
                f"{folder} holds no readable {SOURCES_FILE}. Give the output folder of run, predict or demo."
            ) from None

    def locate(self, row: int) -> Sample:
        """A sample with the paths that its files have now."""
        sample = self.samples[row]
        return replace(sample, path=self._find(sample.path), mask=sample.mask and self._find(sample.mask))

    def _find(self, path: Path) -> Path:
        """A file where it was, or else where it would be had it moved together with the result."""
        if path.exists():
            return path
        if path.anchor == self._written_to.anchor:
            moved = Path(os.path.normpath(self.folder / os.path.relpath(path, self._written_to)))
            if moved.exists():
                return moved
        raise VoxlexError(
            f"{path} is no longer there. Put it back, or move the images and the result together."
        )

"""Where a result's samples came from, so that their pixels can be found again."""

import json
import os
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

from voxlex.core.errors import VoxlexError
from voxlex.core.sample import MaskReading, Sample

SOURCES_FILE = "sources.json"


def write_sources(staging: Path, output: Path, samples: Sequence[Sample]) -> None:
    """Record the samples, in the order of predictions.csv."""

    def plain(value: Any) -> Any:
        if not isinstance(value, Path):
            return vars(value)
        # Files that the command itself made move with the rest.
        return str(output / value.relative_to(staging) if value.is_relative_to(staging) else value)

    record = {"folder": output, "samples": [replace(sample, metadata={}) for sample in samples]}
    (staging / SOURCES_FILE).write_text(json.dumps(record, default=plain))


class Sources:
    """The samples of a finished result."""

    def __init__(self, folder: Path) -> None:
        self.folder = folder.resolve()
        try:
            record = json.loads((folder / SOURCES_FILE).read_bytes())
            self._written_to = Path(record["folder"])
            self.samples = [_sample(fields) for fields in record["samples"]]
        except (OSError, ValueError, LookupError, TypeError):
            raise VoxlexError(
                f"{folder} holds no readable {SOURCES_FILE}. Give the output folder of run, predict or demo."
            ) from None

    def locate(self, row: int) -> Sample:
        """A sample with the paths that its files have now."""
        sample = self.samples[row]
        image = self._find(sample.path)
        mask, nucleus = (path and self._find(path) for path in (sample.mask, sample.nucleus_mask))
        return replace(sample, path=image, mask=mask, nucleus_mask=nucleus)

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


def _sample(fields: dict[str, Any]) -> Sample:
    fields = {name: tuple(value) if isinstance(value, list) else value for name, value in fields.items()}
    fields |= {name: Path(fields[name]) for name in ("path", "mask", "nucleus_mask") if fields.get(name)}
    fields |= {name: MaskReading(**fields.get(name, {})) for name in ("mask_reading", "nucleus_reading")}
    return Sample(**fields)

"""What a command leaves in its output folder."""

import json
import os
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any

from voxlex.core.errors import VoxlexError
from voxlex.core.version import FORMAT

if TYPE_CHECKING:
    import pandas as pd

    from voxlex.model.model import Model


class Result:
    """A finished output folder. Each key of its `summary` is also an attribute, such as `p_value`."""

    def __init__(self, folder: str | os.PathLike[str]) -> None:
        self.folder = Path(folder)
        try:
            self.summary: dict[str, Any] = json.loads((self.folder / "summary.json").read_bytes())
            newer = self.summary["format"] > FORMAT
        except (OSError, ValueError, LookupError, TypeError):
            raise VoxlexError(
                f"{folder} holds no readable summary.json. Give the output folder of a voxlex command."
            ) from None
        if newer:
            raise VoxlexError(
                f"{folder} has format {self.summary['format']}, from a newer voxlex. Upgrade voxlex."
            )

    def __getattr__(self, name: str) -> Any:
        try:
            return self.__dict__["summary"][name]
        except KeyError:
            raise AttributeError(f"This result has no '{name}'.") from None

    def __repr__(self) -> str:
        return f"Result({str(self.folder)!r})"

    @property
    def report(self) -> Path:
        return self.folder / "report.html"

    def table(self, name: str) -> "pd.DataFrame":
        """A CSV file of the folder or of its tables/, by its name without suffix, with labels as typed."""
        from voxlex.io.tables import read_table

        found = {
            path.stem: path for pattern in ("tables/*.csv", "*.csv") for path in self.folder.glob(pattern)
        }
        if name not in found:
            raise VoxlexError(f"{self.folder} has no table '{name}'. It has: {', '.join(sorted(found))}.")
        return read_table(found[name])

    @cached_property
    def predictions(self) -> "pd.DataFrame":
        return self.table("predictions")

    @cached_property
    def profiles(self) -> "pd.DataFrame":
        return self.table("profiles")

    @cached_property
    def model(self) -> "Model":
        from voxlex.model.storage import load_model

        return load_model(self.folder)

"""The parts that a recipe names: settings with behaviour, and no state."""

from collections.abc import Mapping
from importlib import import_module
from typing import Any, ClassVar, Generic, TypeVar

import numpy as np
from pydantic import BaseModel, ConfigDict, ValidationError

from voxlex.core.errors import VoxlexError

State = dict[str, np.ndarray]
"""What fitting learns. Plain numeric arrays only, so that any model is saved in the same way."""


class Part(BaseModel):
    """A descriptor, encoder or classifier. Its fields are its settings in a recipe file.

    TOML has no null, so a setting that may be absent takes a word such as "auto".
    """

    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False, defer_build=True)

    name: str = ""
    citations: ClassVar[tuple[str, ...]] = ()

    def check(self) -> None:
        """Raise `VoxlexError` if an extra or a download is missing. Called before any long work."""

    def methods(self) -> str:
        """One sentence for the methods section of a paper."""
        raise NotImplementedError


P = TypeVar("P", bound=Part)
M = TypeVar("M", bound=BaseModel)


class Registry(Generic[P]):
    """The parts of one kind, by name. A part's module is imported when a recipe names it."""

    def __init__(self, kind: str, package: str, entries: dict[str, str]) -> None:
        self.kind = kind
        self.package = package
        self.entries = entries

    def create(self, name: str, settings: Mapping[str, Any] | None = None) -> P:
        if name not in self.entries:
            raise VoxlexError(f"There is no {self.kind} '{name}'. Choose from: {', '.join(self.entries)}.")
        module, _, class_name = self.entries[name].partition(":")
        part = getattr(import_module(module, self.package), class_name)
        return validated(part, {**(settings or {}), "name": name}, f"{self.kind} '{name}'")


def validated(kind: type[M], settings: Mapping[str, Any], owner: str) -> M:
    """Make a pydantic model, or raise its complaints in the user's terms."""
    try:
        return kind.model_validate(settings)
    except ValidationError as error:
        details = error.errors()
    problems: list[str] = []
    for detail in details:
        setting = str(detail["loc"][0]) if detail["loc"] else "settings"
        if isinstance(ours := detail.get("ctx", {}).get("error"), VoxlexError):
            problems += ours.problems
        elif detail["type"] == "extra_forbidden":
            known = ", ".join(field for field in kind.model_fields if field != "name") or "none"
            problems.append(f"The {owner} has no setting '{setting}'. Its settings are: {known}.")
        elif setting not in settings and detail["type"] == "missing":
            problems.append(f"The {owner} lacks '{setting}'. Add it.")
        else:
            advice = detail["msg"].replace("Input", "It").removeprefix("Value error, ")
            advice = advice.replace("Field required", "It needs more values")
            problems.append(f"The {owner} cannot take {setting} = {settings.get(setting)!r}. {advice}.")
    raise VoxlexError(*dict.fromkeys(problems))

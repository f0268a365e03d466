"""A recipe: the method alone, as feature blocks and a classifier. Its file can state options too."""

import os
import tomllib
from collections.abc import Mapping
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, Self

from pydantic import BaseModel, ConfigDict, Field, create_model

from voxlex.classifiers import CLASSIFIERS
from voxlex.classifiers.base import ClassifierPart
from voxlex.core.errors import VoxlexError
from voxlex.core.parts import P, Part, Registry, validated
from voxlex.core.plan import Plan
from voxlex.core.text import printable
from voxlex.core.version import FORMAT
from voxlex.descriptors import DESCRIPTORS
from voxlex.encoders import ENCODERS
from voxlex.encoders.base import Encoder
from voxlex.features.sources import Source
from voxlex.model.migration import migrate_recipe
from voxlex.settings import TABLES, Fitting, Settings

MAX_RECIPE_BYTES = 2**20
BUILT_IN = Path(__file__).parents[1] / "recipes"
_OPTION_TABLES: dict[str, Any] = {name: (dict[str, Any], {}) for name in TABLES if name}


class _BlockTable(BaseModel):
    model_config = ConfigDict(extra="forbid", allow_inf_nan=False)
    descriptor: str | dict[str, Any]
    encoder: str | dict[str, Any] = "vector"
    weight: float = Field(1.0, gt=0)


class _MethodTable(Fitting):
    format: int = FORMAT
    name: str = ""
    description: str = ""
    blocks: list[dict[str, Any]] = Field(min_length=1)
    classifier: str | dict[str, Any] = "logistic"


_RecipeTable = create_model("_RecipeTable", __base__=_MethodTable, **_OPTION_TABLES)


@dataclass(frozen=True, eq=False)
class Block:
    source: Source
    encoder: Encoder
    weight: float = 1.0

    @property
    def mappable(self) -> bool:
        """Whether its share of a linear decision can be traced to places in the image."""
        return self.source.descriptor.local

    def name(self, plan: Plan) -> str:
        name = self.source.descriptor.name
        return name if self.source.channel is None else f"{name} {plan.channels[self.source.channel]}"


@dataclass(frozen=True)
class Recipe:
    name: str
    description: str
    blocks: tuple[Block, ...]
    classifier: ClassifierPart

    @classmethod
    def parse(cls, document: Mapping[str, Any]) -> tuple[Self, dict[str, Any]]:
        """The method in the content of a recipe file of any format, and the options that it states."""
        table = validated(_RecipeTable, migrate_recipe(document), "recipe")
        stated = {name: getattr(table, name) for name in Fitting.model_fields}
        for name in _OPTION_TABLES:
            options = validated(TABLES[name], getattr(table, name), f"table [{name}]")
            stated |= options.model_dump(exclude_unset=True)
        blocks = tuple(_block(validated(_BlockTable, block, "block")) for block in table.blocks)
        return cls(table.name, table.description, blocks, _part(CLASSIFIERS, table.classifier)), stated

    def to_dict(self, stated: Mapping[str, Any]) -> dict[str, Any]:
        """Every setting, defaults included, so that a later version's defaults cannot change the result."""
        options = {
            name: {option: stated[option] for option in group.model_fields if option in stated}
            for name, group in TABLES.items()
        }
        blocks = [
            {
                "weight": block.weight,
                "descriptor": block.source.descriptor.model_dump(mode="json"),
                "encoder": block.encoder.model_dump(mode="json"),
            }
            for block in self.blocks
        ]
        top = {"format": FORMAT, "name": self.name, "description": self.description, **options.pop("")}
        return top | {"blocks": blocks, "classifier": self.classifier.model_dump(mode="json"), **options}

    def to_toml(self, stated: Mapping[str, Any]) -> str:
        import tomlkit

        return tomlkit.dumps(self.to_dict(stated))

    @property
    def parts(self) -> list[Part]:
        pairs = [(block.source.descriptor, block.encoder) for block in self.blocks]
        return [*(part for pair in pairs for part in pair), self.classifier]

    @property
    def has_maps(self) -> bool:
        return self.classifier.linear and any(block.mappable for block in self.blocks)

    def check(self) -> None:
        """Raise `VoxlexError` if a part lacks an extra or a download."""
        for part in self.parts:
            part.check()

    def blocks_for(self, plan: Plan) -> tuple[Block, ...]:
        """The blocks of a study: one that sees a single channel is repeated for each."""
        several = len(plan.channels) > 1 and not plan.rgb
        return tuple(
            replace(block, source=replace(block.source, channel=channel))
            for block in self.blocks
            for channel in (
                range(len(plan.channels)) if several and not block.source.descriptor.joint else [None]
            )
        )

    def sources_for(self, plan: Plan) -> list[Source]:
        """Each distinct source once, so that blocks which share a descriptor share its bag."""
        return list({block.source.key: block.source for block in self.blocks_for(plan)}.values())

    def check_plan(self, plan: Plan) -> list[str]:
        """Notes on how the descriptors suit a study. Raises `VoxlexError` if one cannot work there."""
        return [note for block in self.blocks for note in block.source.descriptor.check_plan(plan)]


RecipeLike = str | os.PathLike[str] | Recipe


def recipe_names() -> list[str]:
    return sorted(path.stem for path in BUILT_IN.glob("*.toml"))


def recipe_descriptions() -> dict[str, str]:
    """Each built-in recipe's line of description, without importing its parts."""
    return {
        name: tomllib.loads((BUILT_IN / f"{name}.toml").read_text("utf-8"))["description"]
        for name in recipe_names()
    }


def read_recipe(recipe: RecipeLike) -> tuple[Recipe, dict[str, Any]]:
    """A built-in recipe by name, or a TOML file: its method, and the options that it states."""
    if isinstance(recipe, Recipe):
        return recipe, {}
    path = BUILT_IN / f"{recipe}.toml" if recipe in recipe_names() else Path(recipe)
    if not path.is_file():
        raise VoxlexError(
            f"There is no recipe or file '{recipe}'. Give a TOML file or one of: {', '.join(recipe_names())}."
        )
    if path.stat().st_size > MAX_RECIPE_BYTES:
        raise VoxlexError(f"{path} is too large for a recipe (over 1 MB). Give a run's recipe.toml.")
    try:
        return Recipe.parse({"name": printable(path.stem)} | tomllib.loads(path.read_text("utf-8-sig")))
    except UnicodeDecodeError:
        raise VoxlexError(f"{path} is not UTF-8 text, as TOML must be. Save it as UTF-8.") from None
    except tomllib.TOMLDecodeError as error:
        raise VoxlexError(f"{path} is not valid TOML: {error}. Mend that line.") from None
    except VoxlexError as error:
        raise VoxlexError(*(f"{path}: {problem}" for problem in error.problems)) from None


def prepare(command: str, recipe: RecipeLike, options: Mapping[str, Any]) -> tuple[Recipe, Settings]:
    """A recipe whose parts can run here, and its options overridden by the user's."""
    method, stated = read_recipe(recipe)
    settings = Settings.of(command, options, stated)
    method.check()
    return method, settings


def _part(registry: Registry[P], entry: str | dict[str, Any]) -> P:
    settings = {"name": entry} if isinstance(entry, str) else entry
    return registry.create(str(settings.get("name", "")), settings)


def _block(table: _BlockTable) -> Block:
    descriptor, encoder = _part(DESCRIPTORS, table.descriptor), _part(ENCODERS, table.encoder)
    if descriptor.local != encoder.has_words:
        fitting = (
            "one with words, such as kmeans" if descriptor.local else "one for whole samples, such as vector"
        )
        raise VoxlexError(
            f"The descriptor '{descriptor.name}' cannot use the encoder '{encoder.name}'. Name {fitting}."
        )
    return Block(Source(descriptor), encoder, table.weight)

"""A recipe: feature blocks, a classifier and every other setting that decides a result."""

import dataclasses
import os
import tomllib
from collections.abc import Mapping
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, Self

from pydantic import BaseModel, ConfigDict, Field, TypeAdapter, ValidationError

from voxlex.classifiers import CLASSIFIERS
from voxlex.classifiers.base import ClassifierPart
from voxlex.core.choices import Analysis, Extras
from voxlex.core.errors import VoxlexError
from voxlex.core.object_options import Quality, Segmenting
from voxlex.core.options import InputOptions
from voxlex.core.parts import P, Part, Registry, setting_problems
from voxlex.core.plan import Plan
from voxlex.descriptors import DESCRIPTORS
from voxlex.encoders import ENCODERS
from voxlex.features.sources import Block, Source

FORMAT = 1
MAX_RECIPE_BYTES = 2**20
BUILT_IN = Path(__file__).parents[1] / "recipes"
# The tables of a recipe file that hold options, and the type of each.
OPTION_TABLES: dict[str, Any] = {
    "input": InputOptions,
    "analysis": Analysis,
    "extras": Extras,
    "segmenting": Segmenting,
    "quality": Quality,
}
_DEFAULT_OPTIONS = {"analysis": {"maps": "examples", "embedding": "umap"}}


class _Table(BaseModel):
    model_config = ConfigDict(extra="forbid", allow_inf_nan=False)


class _BlockTable(_Table):
    descriptor: str | dict[str, Any]
    encoder: str | dict[str, Any] = "vector"
    weight: float = Field(1.0, gt=0)


class _RecipeTable(_Table):
    format: int = FORMAT
    name: str = ""
    description: str = ""
    folds: int = Field(5, ge=2)
    seed: int = Field(0, ge=0, lt=2**31)
    blocks: list[dict[str, Any]] = Field(min_length=1)
    classifier: str | dict[str, Any] = "logistic"
    input: dict[str, Any] = {}
    analysis: dict[str, Any] = {}
    extras: dict[str, Any] = {}
    segmenting: dict[str, Any] = {}
    quality: dict[str, Any] = {}


@dataclass(frozen=True)
class Recipe:
    name: str
    description: str
    blocks: tuple[Block, ...]
    classifier: ClassifierPart
    folds: int
    seed: int
    input: InputOptions
    analysis: Analysis
    extras: Extras
    segmenting: Segmenting
    quality: Quality

    @classmethod
    def from_dict(cls, settings: Mapping[str, Any]) -> Self:
        if isinstance(settings.get("format"), int) and settings["format"] > FORMAT:
            raise VoxlexError(
                f"The recipe has format {settings['format']}, from a newer voxlex. Upgrade voxlex."
            )
        table = _validated(_RecipeTable, settings, "recipe")
        return cls(
            name=table.name,
            description=table.description,
            blocks=tuple(_block(_validated(_BlockTable, block, "block")) for block in table.blocks),
            classifier=_part(CLASSIFIERS, table.classifier),
            folds=table.folds,
            seed=table.seed,
            **{name: _options(kind, getattr(table, name), name) for name, kind in OPTION_TABLES.items()},
        )

    def to_dict(self) -> dict[str, Any]:
        """Every setting, defaults included, so that a later version's defaults cannot change the result."""
        return {
            "format": FORMAT,
            "name": self.name,
            "description": self.description,
            "folds": self.folds,
            "seed": self.seed,
            "blocks": [
                {
                    "weight": block.weight,
                    "descriptor": block.source.descriptor.model_dump(mode="json"),
                    "encoder": block.encoder.model_dump(mode="json"),
                }
                for block in self.blocks
            ],
            "classifier": self.classifier.model_dump(mode="json"),
            **{name: _stated(getattr(self, name)) for name in OPTION_TABLES},
        }

    def to_toml(self) -> str:
        import tomlkit

        return tomlkit.dumps(self.to_dict())

    def override(self, **options: Any) -> Self:
        """A copy with `folds`, `seed` or any option of its tables changed. `None` changes nothing."""
        settings = self.to_dict()
        homes = {"folds": settings, "seed": settings} | {
            option.name: settings[name]
            for name, kind in OPTION_TABLES.items()
            for option in dataclasses.fields(kind)
        }
        for option, value in options.items():
            if option not in homes:
                raise VoxlexError(f"There is no option '{option}'. The options are: {', '.join(homes)}.")
            if value is not None:
                homes[option][option] = value
        return self.from_dict(settings)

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
            replace(block, source=Source(block.source.descriptor, channel))
            for block in self.blocks
            for channel in (
                range(len(plan.channels)) if several and not block.source.descriptor.joint else [None]
            )
        )


RecipeLike = str | os.PathLike[str] | Recipe


def recipe_names() -> list[str]:
    return sorted(path.stem for path in BUILT_IN.glob("*.toml"))


def recipe_descriptions() -> dict[str, str]:
    """Each built-in recipe's line of description, without importing its parts."""
    return {
        name: tomllib.loads((BUILT_IN / f"{name}.toml").read_text("utf-8"))["description"]
        for name in recipe_names()
    }


def load_recipe(recipe: RecipeLike) -> Recipe:
    """A built-in recipe by name, or a TOML file."""
    if isinstance(recipe, Recipe):
        return recipe
    path = BUILT_IN / f"{recipe}.toml" if recipe in recipe_names() else Path(recipe)
    if not path.is_file():
        raise VoxlexError(
            f"There is no recipe or file '{recipe}'. Give a TOML file or one of: {', '.join(recipe_names())}."
        )
    if path.stat().st_size > MAX_RECIPE_BYTES:
        raise VoxlexError(f"{path} is too large for a recipe (over 1 MB). Give a run's recipe.toml.")
    try:
        return Recipe.from_dict({"name": path.stem} | tomllib.loads(path.read_text("utf-8-sig")))
    except UnicodeDecodeError:
        raise VoxlexError(f"{path} is not UTF-8 text, as TOML must be. Save it as UTF-8.") from None
    except tomllib.TOMLDecodeError as error:
        raise VoxlexError(f"{path} is not valid TOML: {error}. Mend that line.") from None
    except VoxlexError as error:
        raise VoxlexError(*(f"{path}: {problem}" for problem in error.problems)) from None


def prepare_recipe(recipe: RecipeLike, **options: Any) -> Recipe:
    """Load a recipe, override it with the user's options, and check that its parts can run here."""
    prepared = load_recipe(recipe).override(**options)
    prepared.check()
    return prepared


def _validated(table: Any, settings: Mapping[str, Any], owner: str) -> Any:
    try:
        return table.model_validate(settings)
    except ValidationError as error:
        raise VoxlexError(*setting_problems(error, owner, table.model_fields)) from None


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


def _options(kind: Any, settings: Mapping[str, Any], table: str) -> Any:
    known = [option.name for option in dataclasses.fields(kind)]
    if unknown := [name for name in settings if name not in known]:
        raise VoxlexError(f"[{table}] has no option '{unknown[0]}'. Its options are: {', '.join(known)}.")
    settings = {**_DEFAULT_OPTIONS.get(table, {}), **settings}
    try:
        # The dataclass first tidies what users may type, such as one channel for a list.
        return TypeAdapter(kind).validate_python(vars(kind(**settings)))
    except ValidationError as error:
        raise VoxlexError(*setting_problems(error, f"{table} table", known)) from None
    except (TypeError, AttributeError) as error:
        raise VoxlexError(
            f"[{table}] has an option of the wrong type ({error}). Compare a run's recipe.toml."
        ) from None


def _stated(options: Any) -> dict[str, Any]:
    """TOML has no null."""
    return {name: value for name, value in vars(options).items() if value not in (None, ())}

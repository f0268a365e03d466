"""Every option, once. The commands' flags and keywords, and the tables of a recipe file, derive from here."""

import inspect
import os
from collections.abc import Callable, Iterable, Mapping
from typing import Annotated, Any, Literal, Self, TypeVar

from pydantic import AfterValidator, BaseModel, BeforeValidator, ConfigDict, Field, model_validator

from voxlex.core.errors import VoxlexError
from voxlex.core.image import check_axes
from voxlex.core.parts import validated
from voxlex.core.text import printable

F = TypeVar("F", bound=Callable[..., Any])
Maps = Literal["examples", "all", "none"]
EmbeddingMethod = Literal["umap", "pca"]


def _word(value: object) -> str:
    """Python callers may give a number or a path where the command line gives text."""
    return printable(str(value)).strip()


def _listed(value: Any) -> list[Any]:
    return (
        list(value) if isinstance(value, Iterable) and not isinstance(value, str | os.PathLike) else [value]
    )


Word = Annotated[str, BeforeValidator(_word)]
Words = Annotated[tuple[Word, ...], BeforeValidator(_listed)]
Exports = Annotated[tuple[Literal["h5ad", "parquet"], ...], BeforeValidator(_listed)]
Positive = Annotated[float, Field(gt=0)]
# In µm, from electron microscopy to whole-body scans.
VoxelSize = Annotated[float, Field(ge=1e-6, le=1e5)]


class _Group(BaseModel):
    """Options that belong together. The text below each is its help."""

    model_config = ConfigDict(
        frozen=True, extra="forbid", allow_inf_nan=False, use_attribute_docstrings=True, defer_build=True
    )


class Reading(_Group):
    """Reading the input"""

    channels: Words = ()
    """The channels to use, by name or by number from 1. Default: all."""
    axes: Annotated[str, AfterValidator(check_axes)] | None = None
    """The order of the axes in every image, such as ZYX or TCYX. Default: what each file says."""
    spacing: tuple[VoxelSize, VoxelSize, VoxelSize] | None = None
    """The voxel size of every image in µm: Z Y X, with Z ignored in 2D. Default: what each file says."""
    label: Words = ()
    """The column that holds the condition. Several, such as genotype and treatment, make one label."""
    group: Words = ()
    """The column of the independent replicate, or 'path' if each file is one. Several make one group."""
    mask: Word | None = None
    """The column that holds the regions, if it is not 'mask'."""
    objects: Word | None = None
    """The column that holds the label images, if it is not 'objects'."""
    name_pattern: str | None = None
    """Takes columns from file names, as in '{label}_mouse{group}_*.tif'."""
    slice_pattern: str | None = None
    """Stacks files whose names differ only in slice {z}, channel {c} or frame {t}, as in '*_z{z}.tif'."""
    mask_value: int | None = None
    """Only this value of a mask is inside. Default: any but zero."""
    split_mask: bool = False
    """Makes each connected piece of a mask a sample."""
    frame_labels: Words = ()
    """Adds a phase to each frame's label, as in before=0-4 after=5- (from 0). Other frames are left out."""


class Fitting(_Group):
    """Fitting"""

    folds: int = Field(5, ge=2)
    """How many folds. Default: 5, or the recipe's."""
    seed: int = Field(0, ge=0, lt=2**31)
    """Seeds all that is drawn at random, such as the folds and the words. Default: 0, or the recipe's."""


class Analysing(_Group):
    """Analysis"""

    control: Word | None = None
    """The label that the other conditions are compared with. In run, by default one such as control or WT."""
    batch: Word | None = None
    """The column whose values each have their own controls. Default: batch, or plate."""
    maps: Maps = "examples"
    """Which maps to write as files. Default: examples, a dozen a class; in predict, all."""
    embedding: EmbeddingMethod = "umap"
    """How to lay the samples out in a plot. Default: umap; in demo, pca."""
    clusters: int | None = Field(None, ge=2)
    """How many clusters. Default: one a class, or the best of 2 to 8."""


class Extras(_Group):
    """On request"""

    segment: bool = False
    """Find the nuclei or cells in each field first, and analyse those."""
    size_match: bool = False
    """Repeat the analysis on samples matched in size, beside the full result."""
    size_split: Word | None = None
    """Repeat it on this class's samples above the median size and the others' below, as Pittman et al. do."""
    scaling_check: bool = False
    """Repeat it under each intensity scaling."""
    export: Exports = ()
    """Also write the profiles as h5ad, or every table as parquet."""


class Segmenting(_Group):
    """Segmentation"""

    method: Literal["built-in", "rana", "cellpose", "given"] = "built-in"
    """Default: built-in. rana is Otsu with a watershed, and given takes the input's own label images."""
    nuclear_channel: Word | None = None
    """The channel to segment, by name or number from 1. Default: one named like a DNA stain, or the first."""
    diameter: Positive | None = None
    """A typical nucleus's width in µm, or in pixels if the voxel size is unknown. Default: measured."""
    region: Literal["nucleus", "cell"] | None = None
    """What to make a sample of. Default: the cell if a channel's signal lies outside the nuclei."""


class Quality(_Group):
    """Quality control"""

    min_size: Positive | None = None
    """Drop smaller objects: µm³, µm² in 2D, or voxels if the voxel size is unknown."""
    max_size: Positive | None = None
    """Drop larger objects, in the same unit."""
    drop_border: bool = False
    """Drop objects that touch the field's border in x or y."""
    min_signal: Positive | None = None
    """Drop objects whose mean is less than this many times the background around them."""
    signal_channel: Word | None = None
    """The channel for --min-signal, by name or number from 1. Needed if there are several."""
    nucleolus_channel: Word | None = None
    """Drop objects without a bright body in this channel."""
    exclude: Words = ()
    """Drop the objects with these ids, or with the ids in this .txt file, one a line."""


class Ratios(_Group):
    """Heterochromatin ratios"""

    form: Literal["3d", "pseudo3d", "2d"] = "3d"
    """Which form gives the main ratios; the others are reported beside it. Default: 3d for stacks."""
    stain: Literal["bright", "dark"] | None = None
    """Whether the stain shines or absorbs. Default: bright, but judged for colour pictures."""
    size: int = 5
    """A patch's side in voxels: 3, 5, 7 or 9. Default: 5."""
    stride: int | None = None
    """Voxels between patches. Default: their side, or less for small nuclei."""
    isotropic: bool = False
    """Interpolate to cubic voxels first."""
    signed: bool = False
    """Use the literal published formula, whose direction depends on the seed."""
    projections: int = 10
    """How many random matrices to average over. Default: 10."""


class Computing(_Group):
    """Computing"""

    jobs: int | None = Field(None, ge=1)
    """How many threads to use. Default: all cores that the job may use."""
    scheduler: Any = None
    """A Dask scheduler's address, or in Python a Client, whose workers then describe the images."""


def _names(*groups: type[_Group]) -> tuple[str, ...]:
    return tuple(name for group in groups for name in group.model_fields)


# Where each group lies in a recipe file; "" is its top. The others are not stored.
TABLES: dict[str, type[_Group]] = {
    "": Fitting,
    "input": Reading,
    "analysis": Analysing,
    "extras": Extras,
    "segmenting": Segmenting,
    "quality": Quality,
}
CHOOSING_SAMPLES = ("segment", *_names(Segmenting, Quality, Reading))
_RUN = ("control", "maps", "embedding", *_names(Fitting, Extras, Segmenting, Quality, Reading, Computing))
_DESCRIBING = (*CHOOSING_SAMPLES, *_names(Computing))
OPTIONS = {
    "demo": _RUN,
    "inspect": _names(Reading),
    "run": _RUN,
    "predict": ("maps", *_names(Reading, Computing)),
    "profile": ("seed", "embedding", "clusters", "export", *_DESCRIBING),
    "segment": (*_names(Segmenting, Quality, Reading), "jobs"),
    "compare": ("folds", "seed", *_DESCRIBING),
    "chromatin": ("control", "seed", *_names(Ratios, Reading, Computing)),
    "screen": ("control", "batch", "seed", "maps", "embedding", "export", *_DESCRIBING),
}


class Settings(Reading, Fitting, Analysing, Extras, Segmenting, Quality, Ratios, Computing):
    """All options, validated. Those that a command does not take keep their defaults."""

    @classmethod
    def of(cls, command: str, given: Mapping[str, Any], stated: Mapping[str, Any] | None = None) -> Self:
        """The options that the user has `given`, over those `stated` in a recipe. `None` means not given."""
        known = OPTIONS[command]
        given = {name: value for name, value in given.items() if value is not None}
        if unknown := [name for name in given if name not in known]:
            raise VoxlexError(f"`{command}` has no option '{unknown[0]}'. It takes: {', '.join(known)}.")
        stated = {name: value for name, value in (stated or {}).items() if name in known}
        if given.get("segment") is False:
            stated.pop("region", None)
        return validated(cls, stated | given, f"command `{command}`")

    def stated(self, command: str) -> dict[str, Any]:
        """A command's options as a recipe file stores them. TOML has no null."""
        stored = set(OPTIONS[command]) & set(_names(*TABLES.values()))
        return {name: value for name, value in self if name in stored and value not in (None, ())}

    def changed(self, group: type[_Group]) -> list[str]:
        """The options of a group that do not have their defaults."""
        return [name for name, field in group.model_fields.items() if getattr(self, name) != field.default]

    def but(self, **changes: Any) -> Self:
        return self.model_copy(update=changes)

    @model_validator(mode="after")
    def _refuse_contradictions(self) -> Self:
        if self.mask and self.objects:
            raise VoxlexError("--mask and --objects were both given. A study uses one of them.")
        if self.min_size and self.max_size and self.min_size > self.max_size:
            raise VoxlexError("--min-size is above --max-size, so nothing would be kept. Swap them.")
        if self.signal_channel and self.min_signal is None:
            raise VoxlexError("--signal-channel needs a threshold. Add one, such as --min-signal 1.5.")
        return self


def with_options(function: F, annotate: Callable[[str, type[_Group]], Any] | None = None) -> F:
    """Spell out the `**options` of a command's function in its signature, for `help` or for the flags."""
    signature, command = inspect.signature(function), function.__name__.replace("analyse", "run")
    parameters = [one for one in signature.parameters.values() if one.kind != one.VAR_KEYWORD]
    for name in OPTIONS[command]:
        group = next(group for group in _Group.__subclasses__() if name in group.model_fields)
        annotation = annotate(name, group) if annotate else inspect.Parameter.empty
        parameters.append(
            inspect.Parameter(name, inspect.Parameter.KEYWORD_ONLY, default=None, annotation=annotation)
        )
        if function.__doc__:
            if "Parameters" not in function.__doc__:
                function.__doc__ += "\n\n    Parameters\n    ----------"
            function.__doc__ = (
                f"{function.__doc__.rstrip()}\n    {name}\n        {group.model_fields[name].description}"
            )
    function.__signature__ = signature.replace(parameters=parameters)  # type: ignore[attr-defined]
    return function

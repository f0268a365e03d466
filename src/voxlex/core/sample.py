"""The rows of a study."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path
from typing import Literal

import numpy as np

from voxlex.core.errors import VoxlexError
from voxlex.core.image import UNKNOWN_SPACING, Box, Image, Shape, StatedSpacing
from voxlex.core.text import folded


@dataclass(frozen=True)
class MaskReading:
    """Which part of a mask's file belongs to a sample, and how its values are taken.

    Attributes
    ----------
    axes
        What fits the mask to its image; `None` if the file's own axes do.
    value
        The only value that counts, or `None` for all but zero.
    split
        Whether the objects are the mask's connected pieces, numbered from 1.
    """

    scene: int = 0
    frame: int = 0
    axes: str | None = None
    value: int | None = None
    split: bool = False
    stamp: str = ""


@dataclass(frozen=True, kw_only=True)
class Sample:
    """One thing to classify: an image, a frame, a masked region or one object of a field.

    It holds all that a worker on another machine needs to read its pixels.

    Attributes
    ----------
    id
        Unique in the study. It does not depend on where the study lies or on the order of its rows.
    path, listed_path
        The image's absolute path, and its path as the user gave it, for the outputs.
    label
        `None` in a study without labels.
    scene, frame, object
        `None` where the file has one scene, has one frame, or the sample is no object of a label image.
        Scenes and frames count from 0; an object has its id in the label image.
    offset, shape
        The sample's grid (z, y, x) within its image.
    spacing
        Voxel size in µm, after any override.
    voxels
        How many voxels are inside the mask, or in the image if it has none.
    channels, channel_names
        The chosen channels: their places in the file from 0, and their names there (empty if unnamed).
    axes
        Replaces the file's axes.
    stored_as
        The axes as they were read and the type of the pixels, for showing: "ZYX uint16".
    stamp
        Identifies the content of the image when the study was opened.
    image, outline
        In place of files: the pixels of an array, and a mask as `io.regions.pack_mask` compresses it.
    nucleus_mask, nucleus_reading, nucleus_outline
        Its nucleus, given as the mask is.
    """

    id: str
    path: Path
    listed_path: str
    label: str | None
    group: str
    shape: Shape
    voxels: int
    offset: Shape = (0, 0, 0)
    spacing: StatedSpacing = UNKNOWN_SPACING
    scene: int | None = None
    frame: int | None = None
    mask: Path | None = None
    object: int | None = None
    channels: tuple[int, ...] = (0,)
    channel_names: tuple[str, ...] = ("",)
    rgb: bool = False
    metadata: Mapping[str, str] = field(default_factory=dict)
    axes: str | None = None
    stored_as: str = ""
    stamp: str = ""
    mask_reading: MaskReading = MaskReading()
    image: Image | None = field(default=None, repr=False)
    outline: bytes | None = field(default=None, repr=False)
    nucleus_mask: Path | None = None
    nucleus_reading: MaskReading = MaskReading()
    nucleus_outline: bytes | None = field(default=None, repr=False)

    @property
    def masked(self) -> bool:
        return self.mask is not None or self.outline is not None

    @property
    def has_nucleus(self) -> bool:
        return self.nucleus_mask is not None or self.nucleus_outline is not None

    @property
    def mask_files(self) -> list[tuple[Path, MaskReading]]:
        pairs = (self.mask, self.mask_reading), (self.nucleus_mask, self.nucleus_reading)
        return [(path, reading) for path, reading in pairs if path is not None]

    @property
    def pixel_type(self) -> str:
        return self.stored_as.rpartition(" ")[2]

    @property
    def box(self) -> Box:
        """Where it lies in its image."""
        z, y, x = map(slice, self.offset, np.add(self.offset, self.shape).tolist())
        return z, y, x


@dataclass(frozen=True)
class Skipped:
    id: str
    reason: str

    def __str__(self) -> str:
        return f"{self.id} ({self.reason})"


@dataclass(frozen=True, kw_only=True)
class Study:
    """Everything found in an input.

    Attributes
    ----------
    samples
        Those of files are sorted by id.
    grouping
        Where the groups came from, in words, such as "the sheet's 'group' column".
    notes
        Assumptions and warnings, each stated once.
    unit
        What a group is. With "file" the replicates are not named, so nothing can be tested.
    group_columns
        Those that the groups were taken from or, if it is left to the user to choose, might be.
    regrouping
        Why some groups were joined, if any were.
    classes, group_names, labels, groups
        The distinct names in order, and each sample's place among them.
    """

    samples: tuple[Sample, ...]
    grouping: str
    skipped: tuple[Skipped, ...] = ()
    notes: tuple[str, ...] = ()
    regrouping: str = ""
    unit: Literal["replicate", "well", "file"] = "replicate"
    group_columns: tuple[str, ...] = ()

    @cached_property
    def classes(self) -> tuple[str, ...]:
        return tuple(sorted({sample.label for sample in self.samples if sample.label}))

    @cached_property
    def group_names(self) -> tuple[str, ...]:
        return tuple(sorted({sample.group for sample in self.samples}))

    @cached_property
    def labels(self) -> np.ndarray:
        return numbered([sample.label or "" for sample in self.samples])

    @cached_property
    def groups(self) -> np.ndarray:
        return numbered([sample.group for sample in self.samples])

    @property
    def named(self) -> bool:
        return self.unit != "file"

    @property
    def groups_in_words(self) -> str:
        """Such as "12 wells of one plate". Only replicates that the user has named are called independent."""
        plates = len({sample.metadata.get("plate") for sample in self.samples})
        wells = "wells of one plate" if plates == 1 else f"wells of {plates} plates"
        words = {"replicate": "independent replicates", "well": wells, "file": "images"}
        return f"{len(self.group_names):,} {words[self.unit]}"

    def check_groups(self) -> None:
        """Raise `VoxlexError` if several columns could name the replicates."""
        if not self.named and len(columns := self.group_columns) > 1:
            raise VoxlexError(
                f"The columns {' and '.join(map(repr, columns))} could each name the replicates, and neither "
                f"lies within the other. Say what was repeated independently: --group {columns[0]}, or for "
                f"each combination --group {' '.join(columns)}."
            )

    def class_named(self, name: str | None) -> str | None:
        """A class as the study spells it, or else the name as it is."""
        return next((own for own in self.classes if name and folded(own) == folded(name)), name)

    @property
    def remarks(self) -> list[str]:
        """The notes, and a sentence for each skipped sample."""
        return [*self.notes, *(f"{entry.id} was skipped: {entry.reason}." for entry in self.skipped)]

    def revised(
        self,
        samples: Iterable[Sample] | None = None,
        *,
        skipped: Iterable[Skipped] = (),
        notes: Iterable[str] = (),
    ) -> "Study":
        """The study with other samples, and with more that was skipped or is to be noted."""
        return replace(
            self,
            samples=self.samples if samples is None else tuple(samples),
            skipped=tuple(sorted((*self.skipped, *skipped), key=lambda entry: entry.id)),
            notes=tuple(dict.fromkeys((*self.notes, *notes))),
        )


def numbered(names: Sequence[str]) -> np.ndarray:
    """Each name's place among the distinct ones in order."""
    places = {name: place for place, name in enumerate(sorted(set(names)))}
    return np.array([places[name] for name in names])

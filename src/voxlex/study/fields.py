"""Rows become fields: one frame of one scene each, known from headers alone."""

import re
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import takewhile
from pathlib import Path

from voxlex.core.errors import VoxlexError
from voxlex.core.image import Shape
from voxlex.core.progress import track
from voxlex.core.text import printable
from voxlex.io.reading import Scene, open_scenes
from voxlex.settings import Settings
from voxlex.study import selection
from voxlex.study.listing.rows import Row
from voxlex.study.remarks import Remarks

MAX_SAMPLES = 2_000_000
SceneKey = tuple[Path, int]


@dataclass(frozen=True, kw_only=True)
class Field:
    """One frame of one scene, as one row lists it.

    Attributes
    ----------
    file_name
        The file's path from the folder that holds the whole study.
    source
        The same for a scene by whatever path, link or member of a set of files it is reached.
    place, frame
        `None` where the file has one scene, or the scene one frame.
    """

    row: Row
    file_name: str
    scenes: Sequence[Scene]
    source: SceneKey
    place: int | None
    frame: int | None
    label: tuple[str, ...]
    channels: tuple[int, ...]
    metadata: dict[str, str]

    @property
    def scene(self) -> Scene:
        return self.scenes[self.place or 0]

    @property
    def shape(self) -> Shape:
        depth, height, width = self.scene.image.data.shape[2:]
        return depth, height, width

    @property
    def scene_name(self) -> str:
        return self.file_name + ("" if self.place is None else f"_s{self.place:03}")

    @property
    def name(self) -> str:
        return self.scene_name + ("" if self.frame is None else f"_t{self.frame:04}")


def list_fields(rows: list[Row], folder: Path, options: Settings, remarks: Remarks) -> list[Field]:
    """Open every header once."""
    headers: dict[Path, Sequence[Scene]] = {}
    by_path = {row.path: row for row in reversed(rows)}
    for path in track(reversed(by_path), "Reading headers", len(by_path)):
        with remarks.collecting(by_path[path].origin):
            headers[path] = open_scenes(path, axes=options.axes, spacing=options.spacing)
    expander = _Expander(headers, relative_names(list(by_path), folder), options, remarks)
    fields: list[Field] = []
    for row in rows:
        if row.path in headers:
            with remarks.collecting(row.origin):
                fields.extend(expander.fields(row))
        check_count(len(fields))
    _check_one_reading(fields, remarks)
    return fields


def check_count(samples: int) -> None:
    if samples > MAX_SAMPLES:
        raise VoxlexError(f"The study has more than {MAX_SAMPLES:,} samples. Split it.")


def relative_names(paths: list[Path], folder: Path) -> dict[Path, str]:
    """Names that do not depend on where the study lies: from its folder, or else from the files' own."""
    shared = len(folder.parts)
    if any(path.parts[:shared] != folder.parts or path == folder for path in paths):
        levels = zip(*(path.parent.parts for path in paths), strict=False)
        shared = len(list(takewhile(lambda names: len(set(names)) == 1, levels)))
    return {path: printable("/".join(path.parts[shared:])) for path in paths}


class _Expander:
    """Where no file has several scenes or frames, a column of that name is only metadata."""

    def __init__(
        self,
        headers: dict[Path, Sequence[Scene]],
        names: dict[Path, str],
        options: Settings,
        remarks: Remarks,
    ) -> None:
        self.headers, self.names, self.options, self.remarks = headers, names, options, remarks
        self.sources = {path: _sources(scenes) for path, scenes in headers.items()}
        self.phases = selection.Phases(options.frame_labels)
        self.picking = set()
        if any(len(scenes) > 1 for scenes in headers.values()):
            self.picking.add("scene")
        if any(scene.image.data.shape[0] > 1 for scenes in headers.values() for scene in scenes):
            self.picking.add("frame")

    def fields(self, row: Row) -> Iterator[Field]:
        scenes, file = self.headers[row.path], row.listed_path
        picks = {column: row.cells.get(column, "") for column in self.picking}
        if any(picks.values()):
            self.remarks.note("The numbers in 'scene' and 'frame' columns count from 0.")
        for place in selection.choose_scenes(scenes, picks.get("scene", ""), row.cells.get("well", ""), file):
            scene = scenes[place]
            for note in scene.image.notes:
                self.remarks.note(note, self.names[row.path])
            channels = selection.choose_channels(scene.image, self.options.channels, file, alpha=scene.alpha)
            metadata = self._metadata(row, scene, several=len(scenes) > 1)
            frames = scene.image.data.shape[0]
            check_count(frames)
            for frame in selection.choose_frames(frames, picks.get("frame", ""), file):
                label = row.label
                if self.phases.stretches:
                    if (phase := self._phase(row, frame)) is None:
                        continue
                    label += (phase,)
                yield Field(
                    row=row,
                    file_name=self.names[row.path],
                    scenes=scenes,
                    source=self.sources[row.path][place],
                    place=place if len(scenes) > 1 else None,
                    frame=frame if frames > 1 else None,
                    label=label,
                    channels=channels,
                    metadata=metadata,
                )

    def _metadata(self, row: Row, scene: Scene, *, several: bool) -> dict[str, str]:
        found = {"scene_name": scene.name} if several and scene.name else {}
        if scene.well:
            found |= {"well": scene.well, "plate": _plate_name(row.path, self.names[row.path])}
        listed = {name: cell for name, cell in row.cells.items() if name not in self.picking}
        return listed | {name: value for name, value in found.items() if not listed.get(name)}

    def _phase(self, row: Row, frame: int) -> str | None:
        number = frame if "frame" in self.picking else selection.whole_number(row.cells.get("frame", ""))
        if number is None:
            raise VoxlexError(
                f"{row.listed_path} has one frame and no frame number, so --frame-labels cannot apply. If "
                "its planes are time points, give --axes TYX; with one file a frame, add a 'frame' column."
            )
        phase = self.phases.of(number)
        if phase is None:
            self.remarks.note("Frames that --frame-labels does not name were left out.", f"frame {number}")
        return phase


def _plate_name(path: Path, name: str) -> str:
    """A path may lead into an OME-Zarr plate, to one of its wells."""
    if plate := re.match(r".*?\.zarr(?=/|\Z)", name):
        return plate[0]
    return next((folder.name for folder in path.parents if folder.suffix == ".zarr"), name)


def _sources(scenes: Sequence[Scene]) -> list[SceneKey]:
    seen: Counter[Path] = Counter()
    sources = []
    for scene in scenes:
        first = min(scene.files).resolve()
        sources.append((first, seen[first]))
        seen[first] += 1
    return sources


def _check_one_reading(fields: list[Field], remarks: Remarks) -> None:
    """A stack without axes is taken as ZYX, which is no safe guess if its fellows say otherwise."""
    assumed = next((field for field in fields if not field.scene.axes_stated), None)
    other = next(
        (field for field in fields if "Z" not in field.scene.axes and len(field.scene.axes) > 2), None
    )
    if assumed and other:
        remarks.problem(
            f"{assumed.file_name} does not name its axes, and {other.file_name} says {other.scene.axes}. "
            "Give one reading for all files, such as --axes ZYX, --axes CYX or --axes TYX."
        )

"""Which channels, scenes and frames of a file are meant."""

import re
import sys
from collections.abc import Sequence

from voxlex.core.errors import VoxlexError, some_of
from voxlex.core.image import Image
from voxlex.core.wells import well_name
from voxlex.io.reading import Scene

_INDEX = r"([0-9]{1,18})(?:\.0+)?"
_FRAMES = re.compile(rf"{_INDEX}|([0-9]{{0,18}})\s*[-–]\s*([0-9]{{0,18}})")


def whole_number(text: str) -> int | None:
    """Also as a spreadsheet may write it: 3.0."""
    match = re.fullmatch(_INDEX, text)
    return int(match[1]) if match else None


def choose_channels(
    image: Image, wanted: Sequence[str], file: str, *, alpha: bool = False
) -> tuple[int, ...]:
    """Places from 0. By default all channels, without a picture's transparency."""
    if not wanted:
        return tuple(range(len(image.channels) - alpha))
    chosen = tuple(_channel(image, word, file) for word in wanted)
    if len(set(chosen)) < len(chosen):
        raise VoxlexError(f"--channels {' '.join(wanted)} names one channel twice. Give each once.")
    return chosen


def _channel(image: Image, word: str, file: str) -> int:
    names = image.channels
    if image.rgb and not any(names):
        names = ("red", "green", "blue", "alpha")[: len(names)]
    if (number := whole_number(word)) is not None and 1 <= number <= len(names):
        return number - 1
    places = [place for place, name in enumerate(names) if name and name.casefold() == word.casefold()]
    if len(places) == 1:
        return places[0]
    offered = some_of([f"{number} {name}".strip() for number, name in enumerate(names, 1)], most=20)
    fault = "several channels named" if places else "no channel"
    raise VoxlexError(f"{file} has {fault} '{word}'. Choose by name or number from: {offered}.")


def choose_scenes(scenes: Sequence[Scene], scene: str, well: str, file: str) -> list[int]:
    """The scenes that a row's `scene` and `well` cells pick. Empty cells pick all."""
    chosen = list(range(len(scenes)))
    if well and any(one.well for one in scenes):
        chosen = [place for place in chosen if well_name(scenes[place].well or "") == well_name(well)]
        if not chosen:
            wells = list(dict.fromkeys(one.well for one in scenes if one.well))
            raise VoxlexError(f"{file} has no well '{well}'. Its wells are: {some_of(wells, most=12)}.")
    if not scene:
        return chosen
    number = whole_number(scene)
    matches = [
        place for place in chosen if place == number or (number is None and scenes[place].name == scene)
    ]
    if len(matches) != 1:
        offered = some_of([f"{place} {scenes[place].name}".strip() for place in chosen], most=12)
        fault = "several scenes named" if matches else "no scene"
        raise VoxlexError(f"{file} has {fault} '{scene}'. Scenes count from 0; choose from: {offered}.")
    return matches


def choose_frames(count: int, cell: str, file: str) -> range:
    """The frames that a row's `frame` cell picks. An empty cell picks all."""
    frames = frame_range(cell) if cell else range(count)
    if frames.start >= count or count < frames.stop < sys.maxsize:
        raise VoxlexError(f"{file} has no frame '{cell}'. Frames count from 0, so its last is {count - 1}.")
    return range(frames.start, min(frames.stop, count))


def frame_range(text: str) -> range:
    """Read 3, 0-4 (both ends included), -4 or 5-."""
    if match := _FRAMES.fullmatch(text.strip()):
        single, low, high = match.groups()
        if frames := range(int(single or low or 0), int(single or high or sys.maxsize - 1) + 1):
            return frames
    raise VoxlexError(f"'{text}' names no frames. Give a number from 0, or a range such as 0-4 or 5-.")


class Phases:
    """The named stretches of a time-lapse."""

    def __init__(self, frame_labels: Sequence[str]) -> None:
        self.stretches: list[tuple[str, range]] = []
        for item in frame_labels:
            name, _, text = item.rpartition("=")
            if not name.strip():
                raise VoxlexError(f"--frame-labels cannot take '{item}'. Write it as before=0-4 after=5-.")
            frames = frame_range(text)
            for other, taken in self.stretches:
                if max(frames.start, taken.start) < min(frames.stop, taken.stop):
                    raise VoxlexError(
                        f"--frame-labels gives frame {max(frames.start, taken.start)} to both '{other}' and "
                        f"'{name}'. A range includes both its ends."
                    )
            self.stretches.append((name.strip(), frames))

    def of(self, frame: int) -> str | None:
        return next((name for name, frames in self.stretches if frame in frames), None)

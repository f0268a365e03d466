"""Quality control on the samples of a study."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from voxlex.core.errors import VoxlexError, some_of
from voxlex.core.object_options import Quality
from voxlex.core.sample import Sample
from voxlex.core.volume import Volume
from voxlex.io.pixels import read_volume
from voxlex.io.reading import open_scenes
from voxlex.io.regions import open_region
from voxlex.report.elements import Picture
from voxlex.segmentation.quality import Measures, measure, reasons_to_drop
from voxlex.study.selection import choose_channels

MAX_LIST_BYTES = 2**26


@dataclass(frozen=True)
class Checked:
    """An object, and why it is dropped; `reason` is empty if it is kept."""

    sample: Sample
    measures: Measures
    reason: str
    picture: Picture | None = None


class Checker:
    """Applies one set of rules. Any thread may call it."""

    def __init__(self, rules: Quality, samples: Sequence[Sample]) -> None:
        self.rules = rules
        self.excluded = _listed_ids(rules.exclude)
        self.signal = self.nucleolar = None
        if rules.min_signal is not None:
            if rules.signal_channel is None and any(len(sample.channels) > 1 for sample in samples):
                raise VoxlexError("The images have several channels. Name one with --signal-channel.")
            self.signal = find_channel(samples, rules.signal_channel)
        if rules.nucleolus_channel is not None:
            self.nucleolar = find_channel(samples, rules.nucleolus_channel)

    def read(self, sample: Sample) -> list[np.ndarray | None]:
        """The signal channel and the nucleolar channel of a sample, where the rules need them."""
        return [
            None if channels is None else read_channels(sample, (channels[scene_of(sample)],)).data[0]
            for channels in (self.signal, self.nucleolar)
        ]

    def check(self, sample: Sample, mask: np.ndarray, images: Sequence[np.ndarray | None]) -> Checked:
        measures = measure(mask, sample.spacing, signal=images[0], nucleolar=images[1])
        reasons = reasons_to_drop(measures, self.rules)
        if sample.id in self.excluded:
            reasons.append("it is on the list to exclude")
        return Checked(sample, measures, "; ".join(reasons))

    def refuse_unknown_ids(self, ids: Sequence[str]) -> None:
        """A mistyped id would leave in the very object that the user wants out."""
        if unknown := self.excluded.difference(ids):
            raise VoxlexError(
                f"--exclude names {some_of(sorted(unknown))}, which the study does not have. "
                f"Ids look like {some_of(list(ids[:2]))}."
            )


def scene_of(sample: Sample) -> tuple[Path, int]:
    return sample.path, sample.scene or 0


def find_channel(samples: Sequence[Sample], word: str | None) -> dict[tuple[Path, int], int]:
    """A channel's place in each scene. It need not be one that is analysed; the default is the first."""
    places = {scene_of(sample): sample.channels[0] for sample in samples}
    if word is not None:
        files = {sample.path: sample for sample in samples}
        scenes = {path: open_scenes(path, axes=sample.axes) for path, sample in files.items()}
        for path, number in places:
            [places[path, number]] = choose_channels(scenes[path][number], [word], files[path].listed_path)
    return places


def read_channels(sample: Sample, channels: tuple[int, ...]) -> Volume:
    """Some channels of a sample, with y and x in true proportion."""
    _, y, x = sample.spacing
    spacing = (sample.spacing[0] or x or 1.0, y or x or 1.0, x or 1.0)
    region = open_region(replace(sample, channels=channels))
    return read_volume(region, spacing, region.box)


def _listed_ids(given: Sequence[str]) -> set[str]:
    ids = set()
    for item in given:
        if not item.lower().endswith(".txt"):
            ids.add(item)
        elif Path(item).is_file() and Path(item).stat().st_size <= MAX_LIST_BYTES:
            ids.update(map(str.strip, Path(item).read_text("utf-8-sig", "replace").splitlines()))
        else:
            raise VoxlexError(f"--exclude names {item}, which is missing or over 64 MB. Check the path.")
    return ids - {""}

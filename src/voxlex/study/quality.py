"""Quality control on the samples of a study."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from voxlex.core.errors import VoxlexError, some_of
from voxlex.core.sample import Sample
from voxlex.core.volume import Volume
from voxlex.imaging.pictures import Picture
from voxlex.io.pixels import read_volume
from voxlex.io.regions import open_image, open_nucleus, open_region
from voxlex.segmentation.quality import Measures, measure, reasons_to_drop
from voxlex.settings import Quality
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
        self.rules, self.excluded = rules, _listed_ids(rules.exclude)
        if rules.min_signal and not rules.signal_channel and any(len(one.channels) > 1 for one in samples):
            raise VoxlexError("The images have several channels. Name one with --signal-channel.")

    def read(self, sample: Sample) -> list[np.ndarray | None]:
        """The signal channel and the nucleolar channel of a sample, where the rules need them."""
        rules = self.rules
        needs = (rules.min_signal, rules.signal_channel), (rules.nucleolus_channel, rules.nucleolus_channel)
        return [read_channels(sample, channel).data[0] if needed else None for needed, channel in needs]

    def check(self, sample: Sample, mask: np.ndarray, images: Sequence[np.ndarray | None]) -> Checked:
        nucleus = None if images[1] is None else open_nucleus(sample)
        nuclear = mask if nucleus is None else mask & nucleus[...]
        measures = measure(mask, sample.spacing, signal=images[0], nucleolar=images[1], nucleus=nuclear)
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


def read_channels(sample: Sample, name: str | None = None) -> Volume:
    """A sample's channels or the one named, which need not be analysed, with y and x in true proportion."""
    if name is not None:
        sample = replace(sample, channels=choose_channels(open_image(sample), [name], sample.listed_path))
    z, y, x = sample.spacing
    region = open_region(sample)
    return read_volume(region, (z or x or 1.0, y or x or 1.0, x or 1.0), region.box)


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

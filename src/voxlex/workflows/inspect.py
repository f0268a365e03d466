"""A study as voxlex understands it, from headers alone."""

import os
from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, replace
from typing import Any, TypeVar

from voxlex.core.errors import VoxlexError
from voxlex.core.options import InputOptions
from voxlex.core.sample import Sample, Study
from voxlex.stats.folds import check_design
from voxlex.study.opening import survey_study
from voxlex.study.planning import make_plan

Key = TypeVar("Key")
Rows = list[dict[str, Any]]


@dataclass(frozen=True)
class Inspection:
    """What `inspect` found.

    Attributes
    ----------
    study
        The samples that are in order, with the notes and what was skipped.
    problems
        Rows and files that every command would refuse.
    obstacles
        What would stop `voxlex run` besides, such as a class with one group.
    """

    study: Study
    problems: tuple[str, ...]
    obstacles: tuple[str, ...]

    @property
    def classes(self) -> Rows:
        """How many samples, groups and files each label has."""
        return [
            {
                "label": label,
                "samples": len(samples),
                "groups": len({sample.group for sample in samples}),
                "files": len({sample.path for sample in samples}),
            }
            for label, samples in _by(lambda sample: sample.label or "", self.study.samples)
        ]

    @property
    def images(self) -> Rows:
        """One row for each way in which the images are stored."""
        return [
            {
                "axes and type": stored_as,
                "channels": channels,
                "voxel z × y × x (µm)": spacing,
                "sample z × y × x": " × ".join(map(_span, zip(*(one.shape for one in samples), strict=True))),
                "mask": mask,
                "samples": len(samples),
                "such as": samples[0].listed_path,
            }
            for (stored_as, channels, spacing, mask), samples in _by(_layout, self.study.samples)
        ]


def inspect(input: str | os.PathLike[str], **options: Any) -> Inspection:
    """List the samples, classes, groups, axes, voxel sizes and problems of a study.

    No pixels are read but those of label images, whose objects are the samples. Nothing is written.

    Parameters
    ----------
    input
        A sample sheet, a folder or one image.
    **options
        How to read it, as for `run`: `channels`, `axes`, `spacing`, `label` and so on.
    """
    reading = InputOptions.of(options)
    study, problems = survey_study(input, reading, labelled=None, headers_only=True)
    obstacles: list[str] = []
    if samples := study.samples:
        try:
            _, _, notes = make_plan(samples, chosen_channels=bool(reading.channels))
            study = replace(study, notes=(*study.notes, *notes))
        except VoxlexError as error:
            obstacles += error.problems
        obstacles += _design_problems(samples)
    return Inspection(study, problems, tuple(obstacles))


def _design_problems(samples: Sequence[Sample]) -> Sequence[str]:
    if any(sample.label is None for sample in samples):
        return ["The images have no labels. Put them in class folders, or list them in a sample sheet."]
    try:
        check_design([str(sample.label) for sample in samples], [sample.group for sample in samples])
    except VoxlexError as error:
        return error.problems
    return []


def _by(key: Callable[[Sample], Key], samples: Iterable[Sample]) -> list[tuple[Key, list[Sample]]]:
    members = defaultdict(list)
    for sample in samples:
        members[key(sample)].append(sample)
    return sorted(members.items(), key=lambda item: str(item[0]))


def _layout(sample: Sample) -> tuple[str, str, str, str]:
    numbered = zip(sample.channels, sample.channel_names, strict=True)
    channels = "RGB" if sample.rgb else ", ".join(f"{place + 1} {name}".strip() for place, name in numbered)
    spacing = " × ".join(f"{size:.4g}" if size else "–" for size in sample.spacing)
    mask = "none" if sample.mask is None else "region" if sample.object is None else "objects"
    return sample.stored_as, channels, spacing if any(sample.spacing) else "unknown", mask


def _span(sizes: Sequence[int]) -> str:
    return f"{min(sizes)}–{max(sizes)}" if min(sizes) < max(sizes) else str(sizes[0])

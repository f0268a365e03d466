"""A study as voxlex understands it, and all that would stop its analysis."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from typing import Any, TypeVar

from voxlex.core.errors import VoxlexError
from voxlex.core.sample import Sample, Study
from voxlex.settings import Settings
from voxlex.stats.folds import check_study
from voxlex.study.opening import Input, list_study
from voxlex.study.planning import make_plan
from voxlex.study.remarks import Remarks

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


def inspect_study(input: Input, settings: Settings) -> Inspection:
    study, problems = list_study(input, settings, labelled=None, headers_only=True)
    planned, obstacles = _try_to_plan(study, settings) if study.samples else (study, [])
    return Inspection(planned, problems, tuple(obstacles))


def open_to_classify(input: Input | Study, settings: Settings) -> Study:
    """Open a labelled study, or list at once all that is wrong with its files, their match and its design."""
    study, problems = (
        (input, ())
        if isinstance(input, Study)
        else list_study(input, settings, labelled=True, headers_only=False)
    )
    caveat = "Among the files that could be read: " if problems else ""
    obstacles = _try_to_plan(study, settings)[1] if study.samples else []
    if problems or obstacles:
        raise VoxlexError(*problems, *(caveat + obstacle for obstacle in obstacles))
    return study


def _try_to_plan(study: Study, settings: Settings) -> tuple[Study, list[str]]:
    """The study with its plan's notes, and what would stop a test of its conditions."""
    remarks = Remarks()
    with remarks.collecting():
        study, _ = make_plan(study, chosen_channels=bool(settings.channels))
    with remarks.collecting():
        if any(sample.label is None for sample in study.samples):
            raise VoxlexError(
                "The images have no labels. Put them in class folders, or list them in a sample sheet."
            )
        check_study(study)
    return study, list(remarks.problems)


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

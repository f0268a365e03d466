"""A study's bags: planned, described once each, cached, and read back as they are needed."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from voxlex.core.errors import UnusableSample, VoxlexError, some_of
from voxlex.core.image import Spacing
from voxlex.core.options import InputOptions
from voxlex.core.plan import Plan
from voxlex.core.progress import log
from voxlex.core.sample import Sample, Skipped, Study
from voxlex.core.volume import Volume
from voxlex.features.sources import Bags, Source, check_sources, sources_of
from voxlex.io.pixels import Survey, intensity_range, read_volume
from voxlex.io.regions import open_region
from voxlex.model.recipe import Recipe
from voxlex.study.planning import make_plan, spacing_of
from voxlex.workflows.fetching import Fetched, Fetcher, StoredBags, fetch_all
from voxlex.workflows.runtime.job import Job
from voxlex.workflows.runtime.resources import memory_limit

# Bags beyond this stay on disk, and are read again for each fold.
KEPT_BYTES = 2**28


@dataclass(frozen=True, eq=False)
class Described:
    """The usable samples of a study; `surveys` and `bags` have one entry for each.

    Attributes
    ----------
    flags
        By sample id, what the user should know about it.
    failures
        By `Source.key`, why a source could not describe the study. Only with `tolerant`.
    """

    study: Study
    plan: Plan
    surveys: Sequence[Survey]
    bags: Sequence[Bags]
    flags: Mapping[str, tuple[str, ...]]
    failures: Mapping[str, str]

    @property
    def samples(self) -> tuple[Sample, ...]:
        return self.study.samples

    def spacing(self, index: int) -> Spacing:
        return spacing_of(self.samples[index], self.plan)

    def volume(self, index: int) -> Volume:
        """Read a sample's pixels again. Not for one that `is_large`."""
        return read_volume(open_region(self.samples[index]), self.spacing(index))

    @cached_property
    def sizes(self) -> np.ndarray:
        """Each sample's volume, or in 2D its area, in the plan's unit."""
        spacings = np.array([self.spacing(index) for index in range(len(self.samples))])
        voxel = spacings[:, self.plan.axes].prod(axis=1)
        return np.array([survey.voxels for survey in self.surveys]) * voxel

    def subset(self, indices: Iterable[int]) -> "Described":
        chosen = list(indices)
        return replace(
            self,
            study=replace(self.study, samples=tuple(self.samples[index] for index in chosen)),
            surveys=[self.surveys[index] for index in chosen],
            bags=[self.bags[index] for index in chosen],
        )


def plan_study(study: Study, options: InputOptions) -> tuple[Study, Plan]:
    """Check that the samples go together, and fix what they share."""
    check_any_left(study)
    plan, samples, notes = make_plan(study.samples, chosen_channels=bool(options.channels))
    return replace(study, samples=tuple(samples), notes=(*study.notes, *notes)), plan


def describe_for(job: Job, study: Study, recipe: Recipe) -> Described:
    """Plan a study and describe it as a recipe needs."""
    study, plan = plan_study(study, recipe.input)
    sources = sources_of(recipe.blocks_for(plan))
    notes = check_sources(sources, plan)
    study = replace(study, notes=tuple(dict.fromkeys([*study.notes, *notes])))
    return describe_study(job, study, measure_plan(job, study, plan, sources), sources=sources)


def measure_plan(job: Job, study: Study, plan: Plan, sources: Sequence[Source]) -> Plan:
    """The plan with the study's range of intensities, if a descriptor needs that."""
    if not any(source.descriptor.needs_intensity_range for source in sources):
        return plan
    with job.stage("plan"):
        outcomes = fetch_all(Fetcher(job, plan, [], tolerant=False), study.samples, "Measuring intensities")
        surveys = [fetched.survey for _, fetched in outcomes if isinstance(fetched, Fetched)]
    return replace(plan, intensity_range=intensity_range(surveys)) if surveys else plan


def describe_study(
    job: Job, study: Study, plan: Plan, *, sources: Sequence[Source], tolerant: bool = False
) -> Described:
    """Read each sample once and describe it by every source, unless the cache has its bags.

    Blank samples are skipped. With `tolerant`, a source that fails is recorded and the others carry on.
    """
    for note in study.notes:
        log.info(note)
    fetcher = Fetcher(job, plan, sources, tolerant)
    room = min(KEPT_BYTES, memory_limit() // 8)
    found: dict[str, tuple[Survey, Bags]] = {}
    problems: list[str] = []
    skipped, flags = list(study.skipped), {}
    with job.stage("describe"):
        for sample, fetched in fetch_all(fetcher, study.samples, "Describing"):
            if isinstance(fetched, UnusableSample):
                skipped.append(Skipped(sample.id, str(fetched)))
            elif isinstance(fetched, VoxlexError):
                problems.extend(fetched.problems)
            else:
                room -= sum(bag.descriptors.nbytes + bag.centres.nbytes for bag in fetched.bags.values())
                found[sample.id] = (
                    fetched.survey,
                    fetched.bags if room > 0 else StoredBags(fetcher, sample, fetched.key),
                )
                flags[sample.id] = _flags(fetched)
    if problems:
        raise VoxlexError(*dict.fromkeys(problems))

    usable = tuple(sample for sample in study.samples if sample.id in found)
    study = replace(study, samples=usable, skipped=tuple(sorted(skipped, key=lambda entry: entry.id)))
    check_any_left(study)
    surveys, bags = zip(*(found[sample.id] for sample in usable), strict=True)
    flags = {sample.id: flags[sample.id] for sample in usable if flags[sample.id]}
    return Described(study, plan, surveys, bags, flags, fetcher.failures)


def check_any_left(study: Study) -> None:
    if not study.samples:
        reasons = some_of(study.skipped)
        raise VoxlexError(f"No sample can be analysed: {reasons}. Check the images and masks.")


def _flags(fetched: Fetched) -> tuple[str, ...]:
    flags = [flag for bag in fetched.bags.values() for flag in bag.flags]
    if fetched.survey.missing:
        flags.append(f"{fetched.survey.missing} voxels are NaN or infinite, and were left out")
    if any(not len(bag) for bag in fetched.bags.values()):
        flags.append("a descriptor found no points to describe")
    return tuple(dict.fromkeys(flags))

"""A study's bags: described once each, cached, and read back as they are needed."""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cached_property, partial
from hashlib import sha256
from typing import Any, TypeVar

import numpy as np
import pandas as pd

from voxlex.core.errors import UnusableSample, VoxlexError, some_of
from voxlex.core.plan import Plan
from voxlex.core.progress import log
from voxlex.core.sample import Sample, Skipped, Study
from voxlex.executor.executor import Executor
from voxlex.executor.limits import memory_limit
from voxlex.features.cache import Cache, open_cache
from voxlex.features.measuring import measures_source
from voxlex.features.sources import Bags, Source
from voxlex.features.store import BagStore, Description, StoredBags, describe_on_worker
from voxlex.features.tiling import is_large, working_bytes
from voxlex.io.pixels import PixelStats, intensity_range
from voxlex.study.copies import join_copies
from voxlex.study.planning import spacing_of

R = TypeVar("R")
# Bags beyond this stay on disk, and are read again for each fold.
KEPT_BYTES = 2**28


@dataclass(frozen=True, eq=False)
class Described:
    """The usable samples of a study, and the means to work on them.

    Attributes
    ----------
    stats, bags
        One entry a sample.
    flags
        By sample id, what the user should know about it.
    """

    study: Study
    plan: Plan
    stats: Sequence[PixelStats]
    bags: Sequence[Bags]
    flags: Mapping[str, tuple[str, ...]]
    executor: Executor
    cache: Cache

    @property
    def samples(self) -> tuple[Sample, ...]:
        return self.study.samples

    @cached_property
    def spacings(self) -> np.ndarray:
        """(samples, axes): voxel sizes along the axes that the samples extend along."""
        return np.array([spacing_of(sample, self.plan) for sample in self.samples])[:, self.plan.axes]

    @cached_property
    def sizes(self) -> np.ndarray:
        """Each sample's volume, or in 2D its area, in the plan's unit."""
        return np.array([each.voxels for each in self.stats]) * self.spacings.prod(axis=1)

    @cached_property
    def brightness(self) -> np.ndarray:
        """(samples, channels): the mean inside the mask."""
        return np.array([each.mean for each in self.stats])

    @cached_property
    def identities(self) -> pd.DataFrame:
        """The columns that start every table with one row a sample."""
        rows = [(sample.id, sample.label or "", sample.group) for sample in self.samples]
        return pd.DataFrame(rows, columns=["id", "label", "group"])

    def table(self, results: Mapping[str, Any] | None = None) -> pd.DataFrame:
        """Who each sample is, then the given columns, then its place in its file and the user's columns."""
        samples = self.samples
        columns = {
            "id": None,
            "path": [one.listed_path for one in samples],
            **self.identities,
            **(results or {}),
        }
        for name in ("scene", "frame", "object"):
            if any(getattr(sample, name) is not None for sample in samples):
                columns[name] = pd.array([getattr(sample, name) for sample in samples], "Int64")
        for place, axis in enumerate("zyx" if "object" in columns else ""):
            columns[f"offset_{axis}"] = [sample.offset[place] for sample in samples]
        if self.flags:
            columns["flags"] = ["; ".join(self.flags.get(sample.id, ())) for sample in samples]
        for name in dict.fromkeys(name for sample in samples for name in sample.metadata):
            cells = [sample.metadata.get(name, "") for sample in samples]
            columns[f"sheet_{name}" if name in columns else name] = cells
        return pd.DataFrame(columns)

    def map(
        self, work: Callable[[int], R], indices: Iterable[int] | None = None, task: str = ""
    ) -> Iterator[R]:
        """Do work on the samples with these indices, by default all, on as many threads as fit in memory."""
        chosen = range(len(self.samples)) if indices is None else [int(index) for index in indices]
        return self.executor.map(work, chosen, task, bytes_each=working_bytes(self.samples))

    def of(self, study: Study) -> "Described":
        """The same bags, for the same samples under other labels or groups."""
        return replace(self, study=study)

    def with_copies_joined(self) -> "Described":
        return self.of(join_copies(self.study, [each.digest for each in self.stats]))

    @cached_property
    def marks(self) -> np.ndarray:
        """(samples, 2) numbers by which an image is known again: of its pixels, and of its file and frame."""
        files = (sha256(f"{one.stamp} {one.scene} {one.frame}".encode()).digest()[:7] for one in self.samples)
        return np.array(
            [(each.digest, int.from_bytes(file)) for each, file in zip(self.stats, files, strict=True)]
        )

    def subset(self, indices: Iterable[int]) -> "Described":
        samples, stats, bags = zip(
            *((self.samples[i], self.stats[i], self.bags[i]) for i in indices), strict=True
        )
        return replace(self, study=self.study.revised(samples), stats=stats, bags=bags)


def measure_plan(study: Study, plan: Plan, sources: Sequence[Source], executor: Executor) -> Plan:
    """The plan with the study's range of intensities, if a descriptor needs that."""
    if not any(source.descriptor.needs_intensity_range for source in sources):
        return plan
    outcomes = _fetch_all(BagStore(open_cache(), plan, []), study.samples, executor, "Measuring intensities")
    stats = [outcome[0] for _, outcome in outcomes if isinstance(outcome, tuple)]
    return replace(plan, intensity_range=intensity_range(stats)) if stats else plan


def describe_study(study: Study, plan: Plan, sources: Sequence[Source], executor: Executor) -> Described:
    """Read each sample once and describe it by every source, unless the cache has its bags.

    Blank samples are skipped.
    """
    for note in study.notes:
        log.info(note)
    store, room = BagStore(open_cache(), plan, sources), min(KEPT_BYTES, memory_limit() // 8)
    found: dict[str, tuple[PixelStats, Bags]] = {}
    problems: list[str] = []
    skipped, flags = [], {}
    for sample, outcome in _fetch_all(store, study.samples, executor, "Describing"):
        if isinstance(outcome, UnusableSample):
            skipped.append(Skipped(sample.id, str(outcome)))
        elif isinstance(outcome, VoxlexError):
            problems += outcome.problems
        else:
            room -= sum(bag.descriptors.nbytes + bag.centres.nbytes for bag in outcome[1].values())
            found[sample.id] = outcome if room > 0 else (outcome[0], StoredBags(store, sample))
            flags[sample.id] = _flags(*outcome)
    if problems:
        raise VoxlexError(*dict.fromkeys(problems))
    study = study.revised((sample for sample in study.samples if sample.id in found), skipped=skipped)
    if not study.samples:
        raise VoxlexError(f"No sample can be analysed: {some_of(study.skipped)}. Check the images and masks.")
    with suppress(OSError):  # Another run may be at it too.
        store.cache.expire()
    stats, bags = zip(*(found[sample.id] for sample in study.samples), strict=True)
    flags = {sample.id: flags[sample.id] for sample in study.samples if flags[sample.id]}
    return Described(study, plan, stats, bags, flags, executor, store.cache)


def _fetch_all(
    store: BagStore, samples: Sequence[Sample], executor: Executor, task: str
) -> Iterator[tuple[Sample, Description | VoxlexError]]:
    """Ordinary samples share the workers; a large one has them all, for its tiles."""
    ordinary = [sample for sample in samples if not is_large(sample)]
    files = [path for one in samples if not one.image for path in (one.path, *dict(one.mask_files))]
    with executor.distributed(files) as workers:
        wanted = [sample for sample in ordinary if workers.cluster and not store.holds(sample)]
        made = workers.map(partial(_attempt, partial(describe_on_worker, store)), wanted, task)
        for sample, outcome in zip(wanted, made, strict=True):
            if isinstance(outcome, tuple):
                store.save(sample, outcome)
            elif outcome and not isinstance(outcome, UnusableSample):
                raise outcome
        fetch = partial(_attempt, partial(store.fetch, tiles=workers))
        yield from zip(
            ordinary, executor.map(fetch, ordinary, task, bytes_each=working_bytes(ordinary)), strict=True
        )
        yield from ((sample, fetch(sample)) for sample in samples if is_large(sample))


def _attempt(work: Callable[[Sample], Any], sample: Sample) -> Any:
    """So that the problems of all samples are listed at once."""
    try:
        return work(sample)
    except VoxlexError as error:
        return error


def _flags(stats: PixelStats, bags: Bags) -> tuple[str, ...]:
    # The flags of the named measures are the reasons for their empty values.
    flags = [flag for key, bag in bags.items() if key != measures_source().key for flag in bag.flags]
    if stats.missing:
        flags.append(f"{stats.missing} voxels are NaN or infinite, and were left out")
    if not all(map(len, bags.values())):
        flags.append("a descriptor found no points to describe")
    return tuple(dict.fromkeys(flags))

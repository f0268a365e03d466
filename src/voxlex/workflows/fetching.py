"""One sample's survey and bags: from the cache, or else made and put there."""

import json
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import asdict, dataclass, replace
from functools import partial

import numpy as np

from voxlex.core.bag import Bag
from voxlex.core.errors import UnusableSample, VoxlexError
from voxlex.core.plan import Plan
from voxlex.core.sample import Sample
from voxlex.features.cache import make_key
from voxlex.features.sources import Source
from voxlex.features.tiling import WORKING_BYTES_PER_VALUE, describe_in_tiles, is_large, values_in
from voxlex.io.pixels import Survey, read_counting, survey_volume
from voxlex.io.regions import fingerprint, open_region
from voxlex.study.planning import spacing_of
from voxlex.workflows.runtime.job import Job


@dataclass(frozen=True, eq=False)
class Fetched:
    """`key` is the sample's in the cache."""

    key: str
    survey: Survey
    bags: dict[str, Bag]


class Fetcher:
    """Gets a sample's survey and bags from the cache, and makes those that it lacks."""

    def __init__(self, job: Job, plan: Plan, sources: Sequence[Source], tolerant: bool) -> None:
        self.cache, self.workers, self.plan, self.tolerant = job.cache, job.workers, plan, tolerant
        self.sources = {source.key: source for source in sources}
        self.failures: dict[str, str] = {}

    def try_fetch(self, sample: Sample) -> Fetched | VoxlexError:
        try:
            return self.fetch(
                sample, make_key(fingerprint(sample), sample.channels, spacing_of(sample, self.plan))
            )
        except VoxlexError as error:
            return error

    def fetch(self, sample: Sample, key: str) -> Fetched:
        stored = {name: self.load_bag(key, name) for name in self.sources if name not in self.failures}
        bags = {name: bag for name, bag in stored.items() if bag is not None}
        wanted = [self.sources[name] for name in stored if name not in bags]
        survey = self._load_survey(key)
        if survey is None or (wanted and not survey.blank):
            survey, made = self._describe(sample, wanted)
            for source, outcome in zip(wanted, made, strict=False):
                if isinstance(outcome, str):
                    self.failures.setdefault(source.key, f"{sample.id}: {outcome}")
                else:
                    bags[source.key] = outcome
                    self.cache.save(
                        self._bag_key(key, source.key),
                        {name: np.asarray(value) for name, value in vars(outcome).items()},
                    )
            self.cache.save(key, {"survey": np.array(json.dumps(asdict(survey)))})
        if survey.blank:
            raise UnusableSample("the image is blank: every voxel has the same value")
        return Fetched(key, survey, bags)

    def load_bag(self, key: str, name: str) -> Bag | None:
        if (arrays := self.cache.load(self._bag_key(key, name))) is None:
            return None
        aspect, flags = (tuple(arrays[field].tolist()) for field in ("aspect", "flags"))
        return Bag(arrays["descriptors"], arrays["centres"], arrays["radii"], aspect, flags)

    def _bag_key(self, key: str, name: str) -> str:
        # Commands that measure the intensity range share bags with those that do not.
        needed = self.sources[name].descriptor.needs_intensity_range
        return make_key(key, name, self.plan if needed else replace(self.plan, intensity_range=(0.0, 0.0)))

    def _load_survey(self, key: str) -> Survey | None:
        arrays = self.cache.load(key)
        return None if arrays is None else Survey(**json.loads(arrays["survey"].item()))

    def _describe(self, sample: Sample, sources: Sequence[Source]) -> tuple[Survey, Sequence[Bag | str]]:
        if is_large(sample):
            return describe_in_tiles(sample, self.plan, sources, self.workers)
        return self.workers.remote(describe_sample, sample, self.plan, sources, self.tolerant)


def describe_sample(
    sample: Sample, plan: Plan, sources: Sequence[Source], tolerant: bool
) -> tuple[Survey, list[Bag | str]]:
    """The work for one image, the same on a thread and on a cluster. Text stands for a tolerated failure."""
    volume, missing = read_counting(open_region(sample), spacing_of(sample, plan))
    survey = survey_volume(volume, missing)
    outcomes: list[Bag | str] = []
    for source in [] if survey.blank else sources:
        try:
            outcomes.append(source.describe(volume, plan))
        except Exception as error:
            if not tolerant or isinstance(error, UnusableSample):
                raise
            outcomes.append(str(error) or type(error).__name__)
    return survey, outcomes


def fetch_all(
    fetcher: Fetcher, samples: Sequence[Sample], task: str
) -> Iterator[tuple[Sample, Fetched | VoxlexError]]:
    """Ordinary samples share the workers; a large one has them all, for its tiles."""
    if cluster := fetcher.workers.cluster:
        cluster.check([path for sample in samples for path in (sample.path, sample.mask) if path])
    ordinary = [sample for sample in samples if not is_large(sample)]
    working = WORKING_BYTES_PER_VALUE * max(map(values_in, ordinary), default=0)
    fetching = partial(fetcher.workers.map, fetcher.try_fetch, task=task, bytes_each=working, remote=True)
    if ordinary:
        yield from zip(ordinary, fetching(ordinary), strict=True)
    yield from ((sample, fetcher.try_fetch(sample)) for sample in samples if is_large(sample))


class StoredBags(Mapping[str, Bag]):
    """One sample's bags, read from the cache on each use, and made again if they have gone."""

    def __init__(self, fetcher: Fetcher, sample: Sample, key: str) -> None:
        self.fetcher, self.sample, self.key = fetcher, sample, key

    def __getitem__(self, name: str) -> Bag:
        bag = self.fetcher.load_bag(self.key, name)
        return self.fetcher.fetch(self.sample, self.key).bags[name] if bag is None else bag

    def __iter__(self) -> Iterator[str]:
        return iter(self.fetcher.sources)

    def __len__(self) -> int:
        return len(self.fetcher.sources)

"""One sample's statistics and bags: from the cache, or else made and put there."""

import json
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import asdict, dataclass, replace

import numpy as np

from voxlex.core.bag import Bag
from voxlex.core.errors import UnusableSample
from voxlex.core.plan import Plan
from voxlex.core.sample import Sample
from voxlex.executor.executor import Executor
from voxlex.features.cache import Cache, make_key
from voxlex.features.sources import Source, describe_volume
from voxlex.features.tiling import describe_in_tiles, is_large
from voxlex.io.pixels import PixelStats, pixel_stats, read_counting
from voxlex.io.regions import check_sample, fingerprint, open_region
from voxlex.study.planning import spacing_of

Description = tuple[PixelStats, dict[str, Bag]]


@dataclass(frozen=True, eq=False)
class BagStore:
    """The bags of one study. It is small, so that a task can carry it to a worker."""

    cache: Cache
    plan: Plan
    sources: Sequence[Source]

    def fetch(self, sample: Sample, tiles: Executor) -> Description:
        """Load what the cache has, and make the rest. `tiles` runs the tiles of a large sample."""
        key = self.key(sample)
        stored = self.cache.load(key)
        stats = None if stored is None else PixelStats(**json.loads(stored["stats"].item()))
        bags = {source.key: bag for source in self.sources if (bag := self.load(key, source)) is not None}
        wanted = [source for source in self.sources if source.key not in bags]
        if stats is None or (wanted and not stats.blank):
            stats, made = describe_sample(sample, self.plan, wanted, tiles)
            self.save(sample, (stats, made))
            bags |= made
        if stats.blank:
            raise UnusableSample("the image is blank: every voxel has the same value")
        return stats, bags

    def holds(self, sample: Sample) -> bool:
        key = self.key(sample)
        return all(map(self.cache.holds, [key, *(self._bag_key(key, source) for source in self.sources)]))

    def load(self, key: str, source: Source) -> Bag | None:
        if (arrays := self.cache.load(self._bag_key(key, source))) is None:
            return None
        aspect, flags = (tuple(arrays[field].tolist()) for field in ("aspect", "flags"))
        return Bag(arrays["descriptors"], arrays["centres"], arrays["radii"], aspect, flags)

    def save(self, sample: Sample, description: Description) -> None:
        key, (stats, bags) = self.key(sample), description
        for source in self.sources:
            if source.key in bags:
                arrays = {name: np.asarray(value) for name, value in vars(bags[source.key]).items()}
                self.cache.save(self._bag_key(key, source), arrays)
        self.cache.save(key, {"stats": np.array(json.dumps(asdict(stats)))})

    def key(self, sample: Sample) -> str:
        return make_key(fingerprint(sample), sample.channels, spacing_of(sample, self.plan))

    def _bag_key(self, key: str, source: Source) -> str:
        # Commands that measure the intensity range share bags with those that do not.
        needed = source.descriptor.needs_intensity_range
        return make_key(key, source.key, self.plan if needed else replace(self.plan, intensity_range=(0, 0)))


def describe_sample(sample: Sample, plan: Plan, sources: Sequence[Source], tiles: Executor) -> Description:
    """Read a sample once, and describe it by every source unless it is blank."""
    try:
        if is_large(sample):
            return describe_in_tiles(sample, plan, sources, tiles)
        volume, missing = read_counting(open_region(sample), spacing_of(sample, plan))
        stats = pixel_stats(volume, missing)
        return stats, {} if stats.blank else describe_volume(volume, plan, sources)
    finally:
        check_sample(sample)  # Nothing may be stored, or skipped, for pixels that are not the sample's.


def describe_on_worker(store: BagStore, sample: Sample) -> Description | None:
    """The task of a cluster's worker. It sends back only what it cannot put in the store itself."""
    description = describe_sample(sample, store.plan, store.sources, Executor())
    if not store.cache.is_here():
        return description
    store.save(sample, description)
    return None


class StoredBags(Mapping[str, Bag]):
    """One sample's bags, read from the cache on each use, and made again if they have gone."""

    def __init__(self, store: BagStore, sample: Sample) -> None:
        self.store, self.sample, self.key = store, sample, store.key(sample)

    def __getitem__(self, name: str) -> Bag:
        [source] = (source for source in self.store.sources if source.key == name)
        bag = self.store.load(self.key, source)
        return self.store.fetch(self.sample, Executor())[1][name] if bag is None else bag

    def __iter__(self) -> Iterator[str]:
        return (source.key for source in self.store.sources)

    def __len__(self) -> int:
        return len(self.store.sources)

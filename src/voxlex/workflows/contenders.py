"""Several recipes, or one on each channel, described in one pass and fitted on the same folds."""

import statistics
import time
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from functools import cached_property

from voxlex.core.bag import Bag
from voxlex.core.errors import VoxlexError
from voxlex.core.image import Shape, Spacing
from voxlex.core.plan import Plan
from voxlex.core.progress import log
from voxlex.core.sample import Study
from voxlex.core.volume import Census, Volume
from voxlex.features.sources import Bags, Source, check_sources, sources_of
from voxlex.model.recipe import Recipe
from voxlex.stats.comparison import Entry
from voxlex.workflows.assessing import assess_validation
from voxlex.workflows.describing import Described, describe_study, measure_plan
from voxlex.workflows.design import Design
from voxlex.workflows.runtime.job import Job
from voxlex.workflows.validation import cross_validate


@dataclass(frozen=True, eq=False)
class _TimedSource(Source):
    """A source that notes its CPU time. With `alone`, it sees a study that has only that channel."""

    alone: int | None = None
    calls: list[float] = field(default_factory=list)

    @cached_property
    def plain(self) -> Source:
        return Source(self.descriptor, self.channel)

    @cached_property
    def key(self) -> str:
        return self.plain.key if self.alone is None else f"{self.plain.key} alone {self.alone}"

    def describe(self, volume: Volume, plan: Plan) -> Bag:
        start = time.thread_time()
        seen = volume if self.alone is None else volume.select([self.alone])
        bag = self.plain.describe(seen, _narrowed(plan, self.alone))
        self.calls.append(time.thread_time() - start)
        return bag

    def margin(self, census: Census, spacing: Spacing, plan: Plan) -> Shape | None:
        seen = census if self.alone is None else census.select([self.alone])
        return self.plain.margin(seen, spacing, _narrowed(plan, self.alone))

    @property
    def seconds(self) -> float:
        """NaN if the cache or a cluster did the work. Calls are capped, since the first loads the kernels."""
        if not self.calls:
            return float("nan")
        cap = 10 * statistics.median(self.calls)
        return sum(min(call, cap) for call in self.calls)


def _narrowed(plan: Plan, channel: int | None) -> Plan:
    return plan if channel is None else replace(plan, channels=(plan.channels[channel],), rgb=False)


class _OwnBags(Mapping[str, Bag]):
    """A sample's bags under the keys by which one contender's recipe asks for them."""

    def __init__(self, bags: Bags, keys: Mapping[str, str]) -> None:
        self.bags, self.stored_keys = bags, keys

    def __getitem__(self, key: str) -> Bag:
        return self.bags[self.stored_keys[key]]

    def __iter__(self) -> Iterator[str]:
        return iter(self.stored_keys)

    def __len__(self) -> int:
        return len(self.stored_keys)


@dataclass(eq=False)
class Contender:
    """A recipe, on one `channel` or on all. After a `failure` it takes no further part."""

    name: str
    recipe: Recipe
    channel: int | None = None
    failure: str = ""
    fit_seconds: float = 0.0
    sources: Sequence[_TimedSource] = ()

    @property
    def describe_seconds(self) -> float:
        return sum(source.seconds for source in self.sources)

    @contextmanager
    def attempt(self) -> Iterator[None]:
        try:
            yield
        except Exception as error:
            self.failure = (
                str(error) if isinstance(error, VoxlexError) else f"{type(error).__name__}: {error}"
            )
            log.warning(f"'{self.name}' failed, and is left out: {self.failure}")


def describe_contenders(job: Job, study: Study, plan: Plan, contenders: Sequence[Contender]) -> Described:
    """Read each sample once for all contenders. Those that use the same descriptor share its bags."""
    shared: dict[str, _TimedSource] = {}
    notes = list(study.notes)
    for contender in contenders:
        with contender.attempt():
            contender.recipe.check()
            seen = _narrowed(plan, contender.channel)
            plain = sources_of(contender.recipe.blocks_for(seen))
            notes += check_sources(plain, seen)
            timed = [_TimedSource(source.descriptor, source.channel, contender.channel) for source in plain]
            contender.sources = [shared.setdefault(source.key, source) for source in timed]
    _check_any_stands(contenders)
    study, sources = replace(study, notes=tuple(dict.fromkeys(notes))), list(shared.values())
    return describe_study(job, study, measure_plan(job, study, plan, sources), sources=sources, tolerant=True)


def enter(job: Job, described: Described, contenders: Sequence[Contender], *, design: Design) -> list[Entry]:
    """Cross-validate and assess each contender that has not failed."""
    entries = []
    for contender in [contender for contender in contenders if not contender.failure]:
        with contender.attempt():
            keys = {source.plain.key: source.key for source in contender.sources}
            if failures := [described.failures[key] for key in keys.values() if key in described.failures]:
                raise VoxlexError(*failures)
            log.info(f"Fitting '{contender.name}'.")
            own = replace(
                described,
                plan=_narrowed(described.plan, contender.channel),
                bags=[_OwnBags(bags, keys) for bags in described.bags],
            )
            start = time.process_time()
            validation = cross_validate(job, own, contender.recipe, design=design)
            contender.fit_seconds = time.process_time() - start
            with job.stage("test"):
                entries.append(Entry(contender.name, validation.probabilities, assess_validation(validation)))
    _check_any_stands(contenders)
    return entries


def _check_any_stands(contenders: Sequence[Contender]) -> None:
    if all(contender.failure for contender in contenders):
        raise VoxlexError(*(f"'{contender.name}' failed: {contender.failure}" for contender in contenders))

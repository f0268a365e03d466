"""Several recipes, or one on each channel, described in one pass and fitted on the same folds."""

import statistics
import time
from collections import defaultdict
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from functools import cached_property

from voxlex.core.bag import Bag
from voxlex.core.errors import UnusableSample, VoxlexError
from voxlex.core.image import Shape, Spacing
from voxlex.core.plan import Plan
from voxlex.core.progress import log
from voxlex.core.sample import Study
from voxlex.core.volume import Census, Volume
from voxlex.executor.executor import Executor
from voxlex.features.describing import Described, describe_study, measure_plan
from voxlex.features.sources import Source
from voxlex.model.assessing import assess_validation
from voxlex.model.recipe import Recipe
from voxlex.model.validation import Validation, cross_validate
from voxlex.settings import Settings
from voxlex.stats.comparison import Comparison, Entry, compare_entries
from voxlex.stats.folds import check_study

PSEUDO_3D = "-pseudo3d"


class _SourceFailed(Exception):
    """Its arguments are the source's key and the cause."""


@dataclass(frozen=True, eq=False)
class _TimedSource(Source):
    """A source that notes its CPU time in `calls`. With `alone`, it sees a study of only that channel."""

    alone: int | None = None
    calls: dict[str, list[float]] = field(default_factory=dict)

    @cached_property
    def key(self) -> str:
        return Source(self.descriptor, self.channel).key + (
            "" if self.alone is None else f" alone {self.alone}"
        )

    def describe(self, volume: Volume, plan: Plan) -> Bag:
        start, seen = time.thread_time(), volume if self.alone is None else volume.select([self.alone])
        try:
            bag = super().describe(seen, _narrowed(plan, self.alone))
        except (UnusableSample, OSError):
            raise
        except Exception as error:
            raise _SourceFailed(self.key, str(error) or type(error).__name__) from error
        self.calls[self.key].append(time.thread_time() - start)
        return bag

    def margin(self, census: Census, spacing: Spacing, plan: Plan) -> Shape | None:
        seen = census if self.alone is None else census.select([self.alone])
        return super().margin(seen, spacing, _narrowed(plan, self.alone))


def _narrowed(plan: Plan, channel: int | None) -> Plan:
    return plan if channel is None else replace(plan, channels=(plan.channels[channel],), rgb=False)


@dataclass(eq=False)
class Contender:
    """A recipe, on one `channel` or on all. After a `failure` it takes no further part.

    Its times are CPU seconds; that of describing is NaN if the cache or a cluster did the work.
    """

    name: str
    recipe: Recipe
    channel: int | None = None
    failure: str = ""
    describe_seconds: float = float("nan")
    fit_seconds: float = 0.0

    def sources(self, plan: Plan) -> dict[str, Source]:
        return {source.key: source for source in self.recipe.sources_for(_narrowed(plan, self.channel))}

    def fail(self, cause: str) -> None:
        self.failure = cause
        log.warning(f"'{self.name}' failed, and is left out: {cause}")

    @contextmanager
    def attempt(self) -> Iterator[None]:
        try:
            yield
        except OSError:  # A full disk is not the recipe's fault.
            raise
        except Exception as error:
            self.fail(str(error) if isinstance(error, VoxlexError) else f"{type(error).__name__}: {error}")


def describe_contenders(
    study: Study, plan: Plan, contenders: Sequence[Contender], executor: Executor
) -> Described:
    """Read each sample once for all contenders. Those that use the same descriptor share its bags."""
    calls: dict[str, list[float]] = defaultdict(list)
    for each in contenders:
        with each.attempt():
            each.recipe.check()
            study = study.revised(notes=each.recipe.check_plan(_narrowed(plan, each.channel)))
        timed = (
            _TimedSource(block.source.descriptor, None, each.channel, calls) for block in each.recipe.blocks
        )
        blocks = (
            replace(block, source=source) for block, source in zip(each.recipe.blocks, timed, strict=True)
        )
        each.recipe = replace(each.recipe, blocks=tuple(blocks))
    while True:
        standing = _standing(contenders)
        sources = list({key: one for each in standing for key, one in each.sources(plan).items()}.values())
        try:
            described = describe_study(study, measure_plan(study, plan, sources, executor), sources, executor)
            break
        except _SourceFailed as error:  # The others carry on from the cache.
            for each in standing:
                if error.args[0] in each.sources(plan):
                    each.fail(error.args[1])
    for each in standing:
        each.describe_seconds = sum(_seconds(calls[key]) for key in each.sources(plan))
    return described.with_copies_joined()


def compare_contenders(
    described: Described, contenders: Sequence[Contender], settings: Settings
) -> tuple[Comparison, Validation]:
    """Cross-validate, assess and rank the contenders that have not failed. Also gives the best's models."""
    check_study(study := described.study)
    entries = []
    for each in _standing(contenders):
        with each.attempt():
            log.info(f"Fitting '{each.name}'.")
            start, seen = (
                time.process_time(),
                replace(described, plan=_narrowed(described.plan, each.channel)),
            )
            validation = cross_validate(seen, each.recipe, settings)
            each.fit_seconds = time.process_time() - start
            entries.append(Entry(each.name, validation.probabilities, assess_validation(validation)))
            if entries[-1] is min(entries, key=Entry.rank):
                best = validation
    twins = [
        (each.name.replace(PSEUDO_3D, ""), each.name)
        for each in _standing(contenders)
        if PSEUDO_3D in each.name
    ]
    return compare_entries(entries, study.labels, study.groups, folds=best.folds, twins=twins), best


def _standing(contenders: Sequence[Contender]) -> list[Contender]:
    if all(each.failure for each in contenders):
        raise VoxlexError(*(f"'{each.name}' failed: {each.failure}" for each in contenders))
    return [each for each in contenders if not each.failure]


def _seconds(calls: Sequence[float]) -> float:
    """Calls are capped, since the first loads the kernels."""
    cap = 10 * statistics.median(calls or [0])
    return sum(min(call, cap) for call in calls) if calls else float("nan")

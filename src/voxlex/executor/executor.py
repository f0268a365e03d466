"""Running one function on many items, in order."""

from collections import deque
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, TypeVar

from voxlex.core.progress import track
from voxlex.core.threads import one_blas_thread, one_openmp_thread
from voxlex.executor.cluster import Cluster, open_cluster
from voxlex.executor.limits import cpu_limit, memory_limit

T = TypeVar("T")
R = TypeVar("R")


@dataclass(frozen=True)
class Executor:
    """Threads on this machine or, inside `distributed`, the workers of a Dask scheduler."""

    jobs: int | None = None
    scheduler: Any = None
    cluster: Cluster | None = None

    def map(
        self, work: Callable[[T], R], items: Sequence[T], task: str = "", *, bytes_each: int = 0
    ) -> Iterator[R]:
        """Yield `work(item)` for each item in order, holding only a few results at a time.

        `task` names a progress bar, and `bytes_each` is the working memory of one call. For a cluster, `work`
        is a module's function or a `partial` of one.
        """
        results = self._in_order(work, items, min(self.threads(bytes_each), len(items)) or 1)
        return track(results, task, len(items)) if task and items else results

    def threads(self, bytes_each: int = 0) -> int:
        """How many calls with this much working memory may run here at once."""
        return max(1, min(self.jobs or cpu_limit(), memory_limit() // 2 // max(bytes_each, 1)))

    def alone(self, work: Callable[[], R]) -> R:
        """Make one call as a worker would, so that it gives the same numbers."""
        [result] = self.map(lambda _: work(), [None])
        return result

    @contextmanager
    def distributed(self, paths: Sequence[Path]) -> Iterator["Executor"]:
        """The executor for tasks that read these files: the scheduler's if there is one, and else this."""
        if self.scheduler is None:
            yield self
        else:
            with open_cluster(self.scheduler, paths) as cluster:
                yield replace(self, cluster=cluster)

    def _in_order(self, work: Callable[[T], R], items: Sequence[T], threads: int) -> Iterator[R]:
        pool: Any = self.cluster or ThreadPoolExecutor(threads, "voxlex", initializer=one_openmp_thread)
        ahead = self.cluster.width if self.cluster else 3 * threads
        pending: deque[Any] = deque()
        interrupted = False
        try:
            with one_blas_thread():
                for item in items:
                    pending.append(pool.submit(work, item))
                    if len(pending) > ahead:
                        yield pending.popleft().result()
                while pending:
                    yield pending.popleft().result()
        except KeyboardInterrupt:
            interrupted = True
            raise
        finally:
            if not self.cluster:
                pool.shutdown(wait=not interrupted, cancel_futures=True)

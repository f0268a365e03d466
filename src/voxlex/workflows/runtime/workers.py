"""Running per-sample work on threads, in order and within the job's limits."""

from collections import deque
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from numbers import Integral
from typing import TYPE_CHECKING, Any, TypeVar

import scipy.linalg  # noqa: F401  Kernels use its BLAS, whose threads can be limited only once it is loaded.
from threadpoolctl import threadpool_limits

from voxlex.core.errors import VoxlexError
from voxlex.core.progress import track
from voxlex.workflows.runtime.resources import cpu_limit, memory_limit

if TYPE_CHECKING:
    from voxlex.workflows.runtime.cluster import Cluster

T = TypeVar("T")
R = TypeVar("R")


class Workers:
    """Threads on this machine, and perhaps a cluster that `remote` hands work to."""

    def __init__(self, jobs: int | None = None, cluster: "Cluster | None" = None) -> None:
        if jobs is not None and (not isinstance(jobs, Integral) or jobs < 1):
            raise VoxlexError(f"--jobs must be 1 or more, not {jobs!r}. Leave it out to use all cores.")
        self.jobs = jobs
        self.cluster = cluster

    def map(
        self,
        work: Callable[[T], R],
        items: Sequence[T],
        task: str = "",
        *,
        bytes_each: int = 0,
        remote: bool = False,
    ) -> Iterator[R]:
        """Yield `work(item)` for each item in order, holding only a few results at a time.

        Parameters
        ----------
        task
            Names the progress bar; without a name there is none.
        bytes_each
            The working memory of one call.
        remote
            Whether the calls mostly wait for `self.remote`, so that a cluster needs many at once.
        """
        if len(items) <= 1:
            threads = 1
        elif remote and self.cluster:
            threads = self.cluster.width
        else:
            threads = self.threads(bytes_each)
        results = _in_order(work, items, threads)
        return track(results, task, len(items)) if task else results

    def threads(self, bytes_each: int = 0) -> int:
        """How many calls with this much working memory may run at once."""
        return max(1, min(self.jobs or cpu_limit(), memory_limit() // 2 // max(bytes_each, 1)))

    @staticmethod
    def alone(work: Callable[[], R]) -> R:
        """Make one call as a worker would, so that it gives the same numbers."""
        [result] = _in_order(lambda _: work(), [None], 1)
        return result

    def remote(self, work: Callable[..., R], *arguments: Any) -> R:
        """Call a module-level function on the cluster if there is one, and else here."""
        return self.cluster.call(work, *arguments) if self.cluster else work(*arguments)


def _in_order(work: Callable[[T], R], items: Iterable[T], threads: int) -> Iterator[R]:
    # Libraries get one thread each: theirs would compete with ours, and change the order of sums.
    pool = ThreadPoolExecutor(threads, "voxlex", initializer=threadpool_limits, initargs=(1, "openmp"))
    pending: deque[Future[R]] = deque()
    interrupted = False
    try:
        with threadpool_limits(1, "blas"):
            for item in items:
                pending.append(pool.submit(work, item))
                if len(pending) > 3 * threads:
                    yield pending.popleft().result()
            while pending:
                yield pending.popleft().result()
    except KeyboardInterrupt:
        interrupted = True
        raise
    finally:
        pool.shutdown(wait=not interrupted, cancel_futures=True)

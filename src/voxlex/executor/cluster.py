"""The workers of a Dask cluster, checked before they get a task."""

import socket
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import Any

from voxlex.core.errors import VoxlexError, require, some_of
from voxlex.core.threads import one_blas_thread, one_openmp_thread
from voxlex.core.version import code_version

CONNECT_SECONDS = 5
FIRST_WORKER_SECONDS = 20
# Tasks are offered beyond what today's workers can take, since a queue may still be starting more.
_LEAST_WIDTH = 32


class Cluster:
    def __init__(self, client: Any) -> None:
        self.client = client

    @property
    def width(self) -> int:
        """How many tasks to keep under way."""
        return max(_LEAST_WIDTH, 2 * sum(self.client.nthreads().values()))

    def submit(self, work: Callable[[Any], Any], item: Any) -> Any:
        """The scheduler repeats the task elsewhere if its worker dies."""
        return self.client.submit(_Task(work, item), pure=False)

    def check(self, paths: Sequence[Path]) -> None:
        """Raise `VoxlexError` naming each worker that has another voxlex or cannot see the images."""
        one_a_folder = list({path.parent: path for path in paths}.values())[:100]
        # A pattern of slices is no file, so its folder stands for it.
        places = [path if path.exists() else path.parent for path in one_a_folder]
        problems = []
        for address, answer in self.client.run(_look_around, places, on_error="return").items():
            if isinstance(answer, OSError):
                continue  # It has just left the cluster.
            if isinstance(answer, Exception):
                problems.append(f"Dask worker {address} cannot run voxlex ({answer}). Install it there.")
            elif answer["version"] != code_version():
                problems.append(_other_version(address, answer["version"], code_version()))
            elif answer["unseen"]:
                problems.append(
                    f"Dask worker {address} cannot see {some_of(answer['unseen'])}. "
                    "Keep the images on a file system that all workers mount at the same path."
                )
        if problems:
            raise VoxlexError(*problems)


@contextmanager
def open_cluster(scheduler: Any, paths: Sequence[Path]) -> Iterator[Cluster]:
    """Use a `distributed.Client`, or connect to a scheduler's address for the duration."""
    distributed = require("distributed", extra="cluster", purpose="A Dask scheduler")
    with ExitStack() as stack:
        client = scheduler
        if not isinstance(scheduler, distributed.Client):
            try:
                client = distributed.Client(scheduler, timeout=CONNECT_SECONDS, set_as_default=False)
            except (OSError, ValueError, TypeError) as error:
                raise VoxlexError(
                    f"The Dask scheduler at {scheduler} cannot be reached ({error}). "
                    "Give the address that `dask scheduler` printed, such as tcp://host:8786."
                ) from None
            stack.enter_context(client)
        try:
            client.wait_for_workers(1, timeout=FIRST_WORKER_SECONDS)
        except TimeoutError:
            raise VoxlexError(
                f"The Dask scheduler at {client.scheduler.address} has no workers. "
                "Start voxlex once one has joined."
            ) from None
        cluster = Cluster(client)
        cluster.check(paths)
        try:
            yield cluster
        except distributed.KilledWorker as error:
            raise VoxlexError(
                f"One image ended several Dask workers in a row, last {error.last_worker.address}. "
                "Give the workers more memory; the same command then carries on."
            ) from None


class _Task:
    """A call that Dask does not look into, and that a late worker with other code refuses."""

    def __init__(self, work: Callable[[Any], Any], item: Any) -> None:
        self.work, self.item, self.version = work, item, code_version()

    def __call__(self) -> Any:
        if code_version() != self.version:
            raise VoxlexError(_other_version(f"on {socket.gethostname()}", code_version(), self.version))
        with one_blas_thread(), one_openmp_thread():
            return self.work(self.item)


def _look_around(paths: Sequence[Path]) -> dict[str, Any]:
    return {"version": code_version(), "unseen": [str(path) for path in paths if not path.exists()]}


def _other_version(worker: str, theirs: str, ours: str) -> str:
    return f"Dask worker {worker} has voxlex {theirs}, and this is {ours}. Install the same version on both."

"""Settings of the whole process, changed so that analyses side by side leave them as they were."""

import threading
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, ExitStack, contextmanager

from threadpoolctl import ThreadpoolController

GLOBAL_SETTINGS = threading.RLock()
"""Held while matplotlib's settings or the warning filters are changed."""


def shared(setting: Callable[[], AbstractContextManager]) -> Callable[[], AbstractContextManager]:
    """A context that may overlap with itself: the first to enter sets it, and the last to leave undoes it."""
    lock, undo, users = threading.Lock(), ExitStack(), 0

    @contextmanager
    def overlapping() -> Iterator[None]:
        nonlocal users
        with lock:
            if not users:
                undo.enter_context(setting())
            users += 1
        try:
            yield
        finally:
            with lock:
                users -= 1
                if not users:
                    undo.close()

    return overlapping


@shared
def one_blas_thread() -> AbstractContextManager:
    """Libraries' threads would compete with ours, and change the order of sums."""
    import scipy.linalg  # noqa: F401  Kernels use its BLAS, which can be limited only once it is loaded.

    return ThreadpoolController().select(user_api="blas").limit(limits=1)


def one_openmp_thread() -> AbstractContextManager:
    """Unlike that of BLAS, this limit belongs to the calling thread."""
    return ThreadpoolController().select(user_api="openmp").limit(limits=1)

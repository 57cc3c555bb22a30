"""Keep BLAS from starting threads of its own while ours are running."""

import threading
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from functools import cache

from threadpoolctl import ThreadpoolController

_in_use = threading.Lock()


@contextmanager
def one_blas_thread() -> Iterator[None]:
    """The setting belongs to the whole process, so of overlapping callers only the first makes it and undoes it."""
    with ExitStack() as stack:
        if _in_use.acquire(blocking=False):
            stack.callback(_in_use.release)
            stack.enter_context(_thread_pools().limit(limits=1, user_api="blas"))
        yield


@cache
def _thread_pools() -> ThreadpoolController:
    return ThreadpoolController()  # scanning the loaded libraries takes milliseconds

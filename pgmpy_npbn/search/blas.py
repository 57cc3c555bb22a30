"""Keep BLAS from starting threads of its own while ours are running."""

import threading
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from functools import cache

from threadpoolctl import ThreadpoolController

_lock = threading.Lock()
_limit = ExitStack()
_n_holders = 0


@contextmanager
def one_blas_thread() -> Iterator[None]:
    """The setting belongs to the whole process, so of overlapping callers the first makes it and the last undoes it."""
    global _n_holders
    with _lock:
        if not _n_holders:
            _limit.enter_context(_thread_pools().limit(limits=1, user_api="blas"))
        _n_holders += 1
    try:
        yield
    finally:
        with _lock:
            _n_holders -= 1
            if not _n_holders:
                _limit.close()


@cache
def _thread_pools() -> ThreadpoolController:
    return ThreadpoolController()  # scanning the loaded libraries takes milliseconds

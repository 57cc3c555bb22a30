"""A counter of seconds, for long work that has no measure of its progress."""

import sys
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager

QUIET_SECONDS = 2.0


@contextmanager
def showing_progress(activity: str) -> Iterator[None]:
    """On a terminal, count the seconds once the work has taken two. The line is erased at the end."""
    done = threading.Event()

    def count() -> None:
        started, line = time.monotonic(), ""
        while sys.stderr.isatty() and not done.wait(1 if line else QUIET_SECONDS):
            line = f"{activity}: {time.monotonic() - started:.0f} s"
            print(line, end="\r", file=sys.stderr, flush=True)
        if line:
            print(" " * len(line), end="\r", file=sys.stderr, flush=True)

    counter = threading.Thread(target=count, daemon=True)
    counter.start()
    try:
        yield
    finally:
        done.set()
        counter.join()

"""One row of the speed table, and how its times are taken."""

import statistics
import time
from collections.abc import Callable
from typing import NamedTuple


class Row(NamedTuple):
    job: str
    ours_seconds: float
    peer: str
    peer_seconds: float
    target: float
    """The least ``peer_seconds / ours_seconds`` that we aim for."""


def median_seconds(call: Callable[[], object], repeats: int) -> float:
    """The median wall time of ``call``, after one call to warm up."""
    call()
    times = []
    for _ in range(repeats):
        start = time.perf_counter()
        call()
        times.append(time.perf_counter() - start)
    return statistics.median(times)

"""The benchmarks' tables, and how their times are taken."""

import statistics
import time
from collections.abc import Callable
from typing import Any, NamedTuple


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


def duration(seconds: float) -> str:
    for unit, size in [("s", 1.0), ("ms", 1e-3)]:
        if seconds >= size:
            return f"{figure(seconds / size)} {unit}"
    return f"{figure(seconds / 1e-6)} µs"


def figure(value: float) -> str:
    return f"{value:,.0f}" if value >= 100 else f"{value:.3g}"


def print_table(title: str, table: Any) -> None:
    """A frame as Markdown."""
    print(f"## {title}\n\n| {' | '.join(map(str, table.columns))} |\n|{'---|' * table.shape[1]}")
    for row in table.itertuples(index=False):
        print(f"| {' | '.join(f'{cell:.3g}' if isinstance(cell, float) else str(cell) for cell in row)} |")
    print(flush=True)

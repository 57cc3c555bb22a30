"""How the search's time and memory grow: ``python -m benchmarks.growth``."""

import time
import tracemalloc

from threadpoolctl import threadpool_limits

from benchmarks.draw import skewed_network_data
from pgmpy_npbn import NonparanormalHillClimb

SIZES = [
    (10_000, 20, 200),
    (100_000, 20, 200),
    (10_000, 200, 200),
    (10_000, 20, 2_000),
    (1_000_000, 20, 200),
    (1_000_000, 20, 2_000),
]


def measure(n_rows: int, n_columns: int, n_bootstraps: int) -> str:
    frame = skewed_network_data(n_rows, n_columns)
    search = NonparanormalHillClimb("bic-g", n_bootstraps=n_bootstraps, show_progress=False)
    search.fit(frame.iloc[:100, :5])
    start = time.perf_counter()
    search.fit(frame)
    seconds = time.perf_counter() - start
    tracemalloc.start()  # sees numpy's arrays, and the kernels allocate nothing
    search.fit(frame)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    cells = [f"{n_rows:,} x {n_columns}", f"{n_bootstraps:,}", f"{seconds:.3f} s"]
    cells += [f"{frame.memory_usage().sum() / 1e6:,.0f} MB", f"{peak / 1e6:,.0f} MB"]
    return f"| {' | '.join(cells)} |"


if __name__ == "__main__":
    print("| data | bootstraps | time | frame | peak memory beside the frame |\n|---|--:|--:|--:|--:|")
    with threadpool_limits(1):
        for size in SIZES:
            print(measure(*size), flush=True)

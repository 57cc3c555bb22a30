"""How time and memory grow with the data, the resamples and the seasons: ``python -m benchmarks.growth``."""

import os
import subprocess
import sys
import tempfile
import time
import tracemalloc
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from timeit import timeit

import pandas as pd
from threadpoolctl import threadpool_limits

from benchmarks.draw import skewed_network_data
from ingest.calendar import parse_seasons
from pgmpy_npbn import CopulaBayesianNetwork, NonparanormalHillClimb
from tests.support.curved_networks import CurvedNetwork
from tests.support.nba_seasons import generated_season
from tests.support.nba_server import NbaServer

# Rows, columns, levels of one category, resamples, and by how much the time may exceed the first job's: in step with
# the rows and the resamples, and with the square of the columns. A category makes the search use blocks.
JOBS = [
    (10_000, 20, 0, 200, 1),
    (100_000, 20, 0, 200, 10),
    (1_000_000, 20, 0, 200, 100),
    (10_000, 200, 0, 200, 100),
    (10_000, 20, 0, 2_000, 10),
    (10_000, 20, 8, 200, 10),
    (10_000, 20, 80, 200, 100),
]


def search_rows() -> Iterator[str]:
    first = None
    for n_rows, n_columns, n_levels, n_bootstraps, target in JOBS:
        frame = skewed_network_data(n_rows, n_columns)
        if n_levels:
            frame["v0"] = pd.qcut(frame["v0"], n_levels, labels=False).astype(str)
        search = NonparanormalHillClimb(n_bootstraps=n_bootstraps, show_progress=False)
        search.fit(frame.iloc[:1_000, :5])  # loads the kernels
        seconds, memory = _cost(search.fit, frame)
        first = first or seconds
        data = f"{n_rows:,} x {n_columns}" + f", one of {n_levels} levels" * bool(n_levels)
        cells = [data, f"{n_bootstraps:,}", f"{seconds:.3f} s", f"{seconds / first:.1f}", str(target)]
        yield f"| {' | '.join(cells)} | {memory} |"


def from_data_rows() -> Iterator[str]:
    learn = partial(CopulaBayesianNetwork.from_data, dependence="boosted")
    learn(CurvedNetwork(1).simulate(500))  # loads the kernels
    for n_rows, n_columns in [(2_000, 20), (20_000, 20), (1_000_000, 20), (2_000, 200)]:
        seconds, memory = _cost(learn, CurvedNetwork(1, n_columns, n_arcs=17 * n_columns // 10).simulate(n_rows))
        yield f"| {n_rows:,} x {n_columns} | {seconds:.1f} s | {memory} |"


def _cost(call: Callable[[pd.DataFrame], object], frame: pd.DataFrame) -> tuple[float, str]:
    """Seconds, and two cells: the frame's size and the peak memory beside it."""
    seconds = timeit(partial(call, frame), number=1)
    tracemalloc.start()  # sees numpy's and Numba's arrays
    call(frame)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    return seconds, f"{frame.memory_usage().sum() / 1e6:,.1f} MB | {peak / 1e6:,.0f} MB"


def refresh_rows() -> Iterator[str]:
    with tempfile.TemporaryDirectory() as folder, NbaServer() as nba:
        nba.seasons = {name: generated_season(name, n_players=500) for name in parse_seasons("1996-97:2025-26")}
        Path(folder, "npbn.toml").write_text("request_gap = 0")
        environment = os.environ | {"NPBN_BASE_URL": nba.url, "NPBN_CONFIG": str(Path(folder, "npbn.toml"))}

        def refresh(job: str, db: str, seasons: str) -> str:
            command = [sys.executable, "-m", "warehouse.cli", "refresh", "--seasons", seasons, "--db", Path(folder, db)]
            start = time.perf_counter()
            child = subprocess.Popen(command, env=environment, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)
            _, status, usage = os.wait4(child.pid, 0)
            if status:
                raise RuntimeError(f"{command} failed")
            return f"| {job} | {time.perf_counter() - start:.1f} s | {usage.ru_maxrss * 1024 / 1e6:,.0f} MB |"

        refresh("Warm up", "warm.duckdb", "2025-26")
        yield refresh("3 seasons", "few.duckdb", "2023-24:2025-26")
        yield refresh("30 seasons", "all.duckdb", "1996-97:2025-26")
        nba.seasons["2025-26"] = generated_season("2025-26", n_players=500, seed=1)
        yield refresh("A night: 1 of the 30 has changed", "all.duckdb", "2025-26")


if __name__ == "__main__":
    print("| refresh | time | peak memory |\n|---|--:|--:|", *refresh_rows(), "", sep="\n")
    print("| data | resamples | time | times the first | at most | frame | peak memory beside the frame |")
    print("|---|--:|--:|--:|--:|--:|--:|")
    with threadpool_limits(1):
        print(*search_rows(), "", sep="\n")
        print("| from_data, boosted | time | frame | peak memory beside the frame |\n|---|--:|--:|--:|")
        print(*from_data_rows(), "", sep="\n")

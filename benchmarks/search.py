"""The structure search beside bnlearn and FLOP. Ours is the whole `fit`; the peers get their scores ready-made."""

import math
import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import pandas as pd
from pgmpy.causal_discovery import ExpertKnowledge

from benchmarks.draw import skewed_network_data
from benchmarks.peers import rscript
from benchmarks.table import Row, median_seconds
from pgmpy_npbn import NonparanormalHillClimb
from pgmpy_npbn.scores import normal_scores

Tiers = list[list[str]]

_FIRST_FIT = """
import time, numpy
from pgmpy_npbn import NonparanormalHillClimb
data = numpy.random.default_rng().random((100, 5))
start = time.perf_counter()
NonparanormalHillClimb().fit(data)
print(time.perf_counter() - start)
"""


def run_bnlearn(frame: pd.DataFrame, score: str, n_bootstraps: int, tiers: Tiers | None) -> tuple[float, pd.DataFrame]:
    """The seconds that bnlearn takes, and its arcs (without bootstraps) or its strengths."""
    tier_of = {name: number for number, tier in enumerate(tiers or []) for name in tier}
    backward = [(parent, child) for parent in tier_of for child in tier_of if tier_of[parent] > tier_of[child]]
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        scores = pd.DataFrame(normal_scores(frame.to_numpy(float), winsorize=True), columns=frame.columns)
        scores.to_csv(folder / "scores.csv", index=False)
        pd.DataFrame(backward, columns=["from", "to"]).to_csv(folder / "blacklist.csv", index=False)
        command = [rscript(), Path(__file__).with_name("bnlearn.R"), folder, score, str(n_bootstraps)]
        seconds = float(subprocess.run(command, check=True, stdout=subprocess.PIPE).stdout)
        return seconds, pd.read_csv(folder / "result.csv")


def bnlearn_seconds(frame: pd.DataFrame, score: str, n_bootstraps: int, tiers: Tiers | None = None) -> float:
    return run_bnlearn(frame, score, n_bootstraps, tiers)[0]


def flop_seconds(frame: pd.DataFrame, score: str, n_bootstraps: int) -> float:
    from flopsearch import flop

    scores = np.ascontiguousarray(normal_scores(frame.to_numpy(float), winsorize=True))
    n, rng = len(scores), np.random.default_rng()
    penalty = 2 / math.log(n) if score == "aic-g" else 1.0
    start = time.perf_counter()
    for _ in range(n_bootstraps):
        flop(scores.take(rng.integers(n, size=n), axis=0), penalty, restarts=0)
    return time.perf_counter() - start


def our_seconds(frame: pd.DataFrame, score: str, n_bootstraps: int, repeats: int = 5, **options: object) -> float:
    search = NonparanormalHillClimb(score, n_bootstraps=n_bootstraps, show_progress=False, **options)
    return median_seconds(lambda: search.fit(frame), repeats)


def _paper_job() -> Iterator[Row]:
    frame = skewed_network_data(445, 14, parents_per_node=2.4)  # the 33 arcs of 2019-20
    names = list(frame.columns)
    tiers = [names[:1], names[1:11], names[11:13], names[13:]]
    job = "Search, 445 x 14, AIC, 500 bootstraps"
    ours = our_seconds(frame, "aic-g", 500, repeats=15, expert_knowledge=ExpertKnowledge(temporal_order=tiers))
    yield Row(f"{job}, tiers", ours, "bnlearn", bnlearn_seconds(frame, "aic-g", 500, tiers), 350)
    ours = our_seconds(frame, "aic-g", 500, repeats=15)  # FLOP knows no tiers
    yield Row(job, ours, "FLOP", flop_seconds(frame, "aic-g", 500), 20)


def _large_job(n_rows: int, n_columns: int, flop_target: int) -> Iterator[Row]:
    frame = skewed_network_data(n_rows, n_columns)
    job = f"Search, {n_rows:,} x {n_columns}, BIC, 200 bootstraps"
    ours = our_seconds(frame, "bic-g", 200)
    yield Row(job, ours, "bnlearn (20 resamples x 10)", 10 * bnlearn_seconds(frame, "bic-g", 20), 750)
    yield Row(job, ours, "FLOP", flop_seconds(frame, "bic-g", 200), flop_target)


def _two_threads() -> Row:
    frame = skewed_network_data(2_000, 100)
    one, two = (our_seconds(frame, "bic-g", 2_000, repeats=3, n_jobs=n_jobs) for n_jobs in (1, 2))
    return Row("Search, 2,000 x 100, BIC, 2,000 bootstraps, n_jobs=2", two, "one thread", one, 1.6)


def _first_compile() -> Row:
    with tempfile.TemporaryDirectory() as cache:
        environment = os.environ | {"NUMBA_CACHE_DIR": cache}
        done = subprocess.run([sys.executable, "-c", _FIRST_FIT], env=environment, check=True, capture_output=True)
    return Row("First search after installing (compiles)", float(done.stdout), "limit", 10, 1)


def measure() -> Iterator[Row]:
    rng = np.random.default_rng()
    yield from _paper_job()
    yield from _large_job(int(rng.integers(1_000, 2_001)), int(rng.integers(60, 111)), flop_target=75)
    yield from _large_job(int(rng.integers(50_000, 100_001)), int(rng.integers(15, 26)), flop_target=10)
    yield _two_threads()
    yield _first_compile()

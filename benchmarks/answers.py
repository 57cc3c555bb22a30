"""Training and asking the warehouse's models, on 30 seasons that are drawn afresh."""

import random
import tempfile
from collections.abc import Iterator
from functools import partial
from pathlib import Path
from timeit import timeit

import pyarrow as pa

import warehouse
from benchmarks.table import Row, median_seconds
from ingest.calendar import parse_seasons
from tests.support.nba_seasons import generated_season
from tests.support.nba_server import NbaServer
from tests.support.npbn import npbn

SEASONS = "1996-97:2025-26"
MILLION_ROWS = "SELECT sum({}('2019-20', 'WIN', {})) FROM range(1000000)"
EVIDENCE = "{'MIN': 10 + range / 4e4, 'EFG': 60 - range / 1e5}"


def measure() -> Iterator[Row]:
    with tempfile.TemporaryDirectory() as folder:
        db, config = Path(folder, "npbn.duckdb"), Path(folder, "npbn.toml")
        config.touch()

        def run(*arguments: str, **settings: object) -> None:
            npbn(*arguments, db=db, config=config, **settings).check_returncode()

        with NbaServer() as nba:
            seed = random.randrange(2**32)
            nba.seasons = {name: generated_season(name, n_players=500, seed=seed) for name in parse_seasons(SEASONS)}
            run("refresh", "--seasons", SEASONS, base_url=nba.url)

        one, every = (timeit(partial(run, "retrain", "--seasons", named), number=1) for named in ("2019-20", SEASONS))
        yield Row("npbn retrain, 30 seasons", every, "one season, 30 times", 30 * one, 1)

        with warehouse.connect(db) as connection:
            connection.create_function("idle", _idle, None, "DOUBLE", type="arrow")

            def seconds(function: str, evidence: str) -> float:
                return median_seconds(lambda: connection.sql(MILLION_ROWS.format(function, evidence)).fetchall(), 3)

            idle = seconds("idle", f"map {EVIDENCE}")
            for kind, evidence in {"map": f"map {EVIDENCE}", "struct": EVIDENCE}.items():
                ours = seconds("whatif", evidence)
                yield Row(f"SQL whatif, a million {kind}s", ours, "a function that ignores its maps", idle, 1 / 4)


def _idle(*arguments):
    return pa.repeat(0.0, len(arguments[0]))

"""The `npbn` command as a whole process: a backfill of 24 seasons, and the commands that should feel instant.

The seasons are drawn afresh. To time real ones, point NPBN_TEST_DATA at the reference data.
"""

import os
import random
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path

import duckdb

from benchmarks.search import bnlearn_seconds
from benchmarks.table import Row, median_seconds
from ingest.calendar import parse_seasons
from tests.support.nba_seasons import generated_season
from tests.support.nba_server import NbaServer, replay
from warehouse.answers.models import read_record
from warehouse.storage.reading import open_database

SEASONS = "2000-01:2023-24"
LAST_SEASON = SEASONS.partition(":")[2]
QUERY = "SELECT parent, strength FROM arcs WHERE season = '2019-20' AND child = 'WIN'"
BARE_SCRIPT = "import sys, duckdb; print(duckdb.connect(sys.argv[1], read_only=True).execute(sys.argv[2]).fetchall())"


def measure() -> Iterator[Row]:
    with tempfile.TemporaryDirectory() as folder, _server() as (url, kind):
        db, config = Path(folder, "npbn.duckdb"), Path(folder, "npbn.toml")
        config.write_text("request_gap = 0\nplayoffs = true")
        variables = {name: value for name, value in os.environ.items() if not name.startswith("NPBN_")}
        variables |= {"NPBN_DB": str(db), "NPBN_CONFIG": str(config), "NPBN_BASE_URL": url}

        def python(*arguments: str) -> tuple[float, float]:
            """The process's seconds, and its peak memory in MB."""
            start = time.perf_counter()
            quiet = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}
            with subprocess.Popen([sys.executable, *arguments], env=variables, **quiet) as process:
                _, status, usage = os.wait4(process.pid, 0)
            if status:
                raise RuntimeError(f"python {' '.join(arguments)} failed")
            return time.perf_counter() - start, usage.ru_maxrss / (2**20 if sys.platform == "darwin" else 2**10)

        npbn = partial(python, "-m", "warehouse.cli")

        npbn("demo")  # compiles the kernels, and has a history for `changes`
        seconds, memory = npbn("refresh", "--seasons", SEASONS)
        peers = [_bnlearn_on(db, season) for season in ("2017-18", "2018-19", "2019-20")]
        job = f"npbn refresh, 24 {kind} seasons with teams and playoffs ({memory:.0f} MB)"
        yield Row(job, seconds, "bnlearn, 3 seasons", sum(peers), 1)

        _outdate_last_season(db)
        seconds, memory = npbn("refresh", "--seasons", LAST_SEASON)
        yield Row(f"npbn refresh, one night beside them ({memory:.0f} MB)", seconds, "bnlearn, 1 season", peers[-1], 1)

        bare = median_seconds(partial(python, "-c", BARE_SCRIPT, str(db), QUERY), repeats=5)
        with open_database(db) as connection:
            [(name,)] = connection.execute("SELECT arg_max(player_name, impact) FROM player_impact").fetchall()
        for command in (["sql", QUERY], ["status"], ["player", name], ["changes", "--demo"], ["--help"]):
            yield Row(f"npbn {command[0]}", median_seconds(partial(npbn, *command), 5), "bare script", bare, 1 / 4)

        imports = median_seconds(partial(python, "-c", "import pgmpy.base"), repeats=3)
        whatif = median_seconds(partial(npbn, "whatif", "OFFRTG=121", "MIN=26"), repeats=3)
        yield Row("npbn whatif", whatif, "import pgmpy.base", imports, 1 / 1.3)


def _outdate_last_season(db: Path) -> None:
    """Its models must be trained again, as after a night of games."""
    with duckdb.connect(db) as connection:
        connection.execute("UPDATE models SET input_hash = '' WHERE season = ?", [LAST_SEASON])
        connection.execute("UPDATE projection_models SET input_hash = '' WHERE last_season = ?", [LAST_SEASON])


@contextmanager
def _server() -> Iterator[tuple[str, str]]:
    if folder := os.environ.get("NPBN_TEST_DATA"):
        with replay(Path(folder).resolve()) as url:
            yield url, "real"
    else:
        with NbaServer() as nba:
            seed = random.randrange(2**32)
            nba.seasons = {name: generated_season(name, n_players=500, seed=seed) for name in parse_seasons(SEASONS)}
            yield nba.url, "generated"


def _bnlearn_on(db: Path, season: str) -> float:
    with open_database(db) as connection:
        record = read_record(connection, season, "paper")
        study, players = record.as_study(), record.players(connection)
    search = study.search
    return bnlearn_seconds(players[study.variables], search.scoring_method, search.n_bootstraps, study.tiers)

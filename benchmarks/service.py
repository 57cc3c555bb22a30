"""The `npbn` command as a whole process: a backfill of 24 seasons, and the commands that should feel instant.

The seasons are drawn afresh. To time real ones, point NPBN_TEST_DATA at the reference data.
"""

import os
import random
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path

from benchmarks.search import bnlearn_seconds
from benchmarks.table import Row, median_seconds
from ingest.calendar import parse_seasons
from tests.support.nba_seasons import generated_season
from tests.support.nba_server import NbaServer, replay
from warehouse.answers.models import read_players, read_study
from warehouse.storage.reading import open_database

SEASONS = "2000-01:2023-24"
QUERY = "SELECT parent, strength FROM arcs WHERE season = '2019-20' AND child = 'WIN'"
BARE_SCRIPT = "import sys, duckdb; print(duckdb.connect(sys.argv[1], read_only=True).execute(sys.argv[2]).fetchall())"


def measure() -> Iterator[Row]:
    with tempfile.TemporaryDirectory() as folder, _server() as (url, kind):
        db, config = Path(folder, "npbn.duckdb"), Path(folder, "npbn.toml")
        config.write_text("request_gap = 0")
        variables = {name: value for name, value in os.environ.items() if not name.startswith("NPBN_")}
        variables |= {"NPBN_DB": str(db), "NPBN_CONFIG": str(config), "NPBN_BASE_URL": url}

        def python(*arguments: str) -> None:
            subprocess.run([sys.executable, *arguments], env=variables, check=True, capture_output=True)

        npbn = partial(python, "-m", "warehouse.cli")

        def backfill() -> None:
            db.unlink(missing_ok=True)
            npbn("refresh", "--seasons", SEASONS)

        ours = median_seconds(backfill, repeats=3)
        peer = _bnlearn_on(db, "2018-19") + _bnlearn_on(db, "2019-20")
        yield Row(f"npbn refresh, 24 {kind} seasons", ours, "bnlearn, 2 seasons", peer, 1)

        bare = median_seconds(partial(python, "-c", BARE_SCRIPT, str(db), QUERY), repeats=9)
        for command in (["sql", QUERY], ["status"], ["--help"]):
            yield Row(f"npbn {command[0]}", median_seconds(partial(npbn, *command), 9), "bare script", bare, 1 / 4)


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
        study, players = read_study(connection, season, "paper"), read_players(connection, season, "paper")
    search = study.search
    return bnlearn_seconds(players[study.variables], search.scoring_method, search.n_bootstraps, study.tiers)

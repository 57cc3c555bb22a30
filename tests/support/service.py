"""A warehouse under test, with a stand-in for NBA.com and a clock that the test sets."""

import subprocess
import sys
from contextlib import contextmanager
from datetime import UTC, datetime, timedelta

from tests.support.forks import Command
from tests.support.npbn import environment, query
from warehouse.storage.reading import open_database

_BOOKKEEPING = {"runs", "arc_history", "player_history", "dropped_players", "outlook_history"}
_TIMES = {"fetched_at", "trained_at"}


class Service:
    def __init__(self, folder, nba):
        self.folder = folder
        self.db = folder / "data" / "npbn.duckdb"
        self.config = folder / "npbn.toml"
        self.nba = nba
        self.now = datetime(2024, 8, 1, 9, tzinfo=UTC)
        folder.mkdir(exist_ok=True)
        self.config.write_text("")

    def start(self, *arguments, prepare=None, **settings):
        """Start `npbn`. `prepare` is called in the new process first, to make its surroundings misbehave."""
        settings = {"db": self.db, "config": self.config, "base_url": self.nba.url} | settings
        self.now += timedelta(minutes=1)  # so that runs follow one another
        return Command(arguments, environment(**settings), self.now, prepare)

    def run(self, *arguments, **options):
        return self.start(*arguments, **options).finish()

    def succeed(self, *arguments, **options):
        result = self.run(*arguments, **options)
        assert result.returncode == 0, result.stderr
        return result

    def query(self, sql):
        return query(self.db, sql)

    def studies(self, where="true"):
        """The user's own studies that have a model."""
        rows = self.query(f"SELECT DISTINCT study FROM models WHERE {where} AND study NOT IN ('paper', 'skills')")
        return sorted(study for (study,) in rows)

    def seasons(self, table="models"):
        return [season for (season,) in self.query(f"SELECT DISTINCT season FROM {table} ORDER BY 1")]

    def contents(self):
        """Every row of statistics and models, without the times at which they arrived."""
        with open_database(self.db) as connection:
            tables = {name for (name,) in connection.execute("SHOW TABLES").fetchall()} - _BOOKKEEPING
            columns = f"COLUMNS(lambda name: name NOT IN {tuple(_TIMES)})"
            return {
                name: connection.execute(f"SELECT {columns} FROM {name} ORDER BY ALL").fetchall() for name in tables
            }

    def litter(self):
        lasting = {self.db.name + suffix for suffix in ("", ".lock", ".runs.jsonl")}
        return sorted({file.name for file in self.db.parent.iterdir()} - lasting)


_CLIENT = """
import sys, duckdb
connection = duckdb.connect(sys.argv[1], read_only=sys.argv[2] == "True")
print("open", flush=True)
for line in sys.stdin:
    print(connection.execute(line).fetchall(), flush=True)
connection.close()
"""


@contextmanager
def client(db, read_only):
    """An analyst's own DuckDB session, in another process. `ask(sql)` returns the rows as text."""
    command = [sys.executable, "-c", _CLIENT, db, str(read_only)]
    pipes = dict.fromkeys(["stdin", "stdout", "stderr"], subprocess.PIPE)
    with subprocess.Popen(command, text=True, **pipes) as process:

        def ask(sql):
            print(sql, file=process.stdin, flush=True)
            return process.stdout.readline().strip() or process.stderr.read()

        process.ask = ask
        process.refusal = None if process.stdout.readline() else process.stderr.read()
        yield process

"""The commands that only read: `npbn sql` and `npbn status`."""

import signal
import textwrap
from datetime import timedelta
from itertools import chain
from typing import Annotated

import duckdb
from duckdb import DuckDBPyConnection
from typer import Argument, Exit, Option

from warehouse import clock
from warehouse.cli.options import DbOption, DemoOption, FormatOption, settings_for
from warehouse.cli.output import Format, print_rows, printable
from warehouse.errors import WarehouseError
from warehouse.storage.health import Health, read_health, utc
from warehouse.storage.queries import is_explain, require_query
from warehouse.storage.reading import open_database

ROWS_PER_FETCH = 2048
RUNS_SHOWN = 5


def sql(
    query: Annotated[str, Argument(help="One query, in DuckDB's SQL.")],
    format: FormatOption = Format.table,
    db: DbOption = None,
    demo: DemoOption = False,
) -> None:
    """Run a read-only query."""
    # DuckDB may not get round to Python's Ctrl-C handler during a long query, and there is nothing to clean up.
    signal.signal(signal.SIGINT, signal.SIG_DFL)
    with open_database(settings_for(db, demo).db) as connection:
        try:
            require_query(connection, query)
            connection.execute("SET lock_configuration = true")  # some settings name a file to write
            _execute(connection, query)
            rows = chain.from_iterable(iter(lambda: connection.fetchmany(ROWS_PER_FETCH), []))
            if is_explain(query) and format == Format.table:
                print(*(printable(plan, keep_lines=True) for _, plan in rows))
            else:
                print_rows([name for name, *_ in connection.description], rows, format)
        except duckdb.Error as error:
            raise WarehouseError(str(error)) from error


def _execute(connection: DuckDBPyConnection, query: str) -> None:
    """Load whatif only when DuckDB misses it, which also covers its use inside a view or a macro."""
    try:
        connection.execute(query)
    except duckdb.CatalogException as error:
        if "whatif" not in str(error).lower():
            raise
        from warehouse.answers.whatif import register_whatif

        register_whatif(connection)
        connection.execute(query)


def status(
    check: Annotated[bool, Option("--check", help="Exit with 1 if the data is stale or the last run failed.")] = False,
    max_age: Annotated[float, Option(min=0, max=100_000, help="Hours after which data counts as stale.")] = 36,
    db: DbOption = None,
    demo: DemoOption = False,
) -> None:
    """Show seasons, models, freshness and the last runs."""
    path = settings_for(db, demo).db
    health = read_health(path)
    print(f"Warehouse: {path}\n")
    _print_seasons(health)
    _print_runs(health)
    problems = health.problems(clock.now(), timedelta(hours=max_age))
    print(printable("\n".join(problems) or "The data is fresh and the last run succeeded.", keep_lines=True))
    if check and problems:
        raise Exit(1)


def _print_seasons(health: Health) -> None:
    rows = [
        (
            name,
            season.source,
            season.players,
            season.qualified,
            utc(season.fetched_at),
            "yes" if season.final else "no",
            ", ".join(health.studies.get(name, ["waiting for more qualified players"])),
        )
        for name, season in health.seasons.items()
    ]
    if rows:
        print_rows(["season", "source", "players", "qualified", "stored", "final", "models"], rows)
        print()


def _print_runs(health: Health) -> None:
    rows = [
        (utc(run.started_at), run.command, run.outcome, len(run.seasons), textwrap.shorten(run.error or "", 100))
        for run in health.attempts[-RUNS_SHOWN:]
    ]
    if rows:
        print_rows(["started", "run", "outcome", "seasons", "error"], rows)
        print()

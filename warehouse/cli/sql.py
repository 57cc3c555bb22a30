"""`npbn sql`: one query that only reads."""

import signal
import sys
from collections.abc import Iterable, Iterator
from itertools import chain
from typing import Annotated

import duckdb
from duckdb import DuckDBPyConnection
from typer import Argument

from warehouse.cli.options import DbOption, DemoOption, FormatOption, settings_for
from warehouse.cli.output import Format, Row, print_rows, printable
from warehouse.cli.progress import showing_progress
from warehouse.errors import WarehouseError
from warehouse.storage.queries import is_explain, require_query
from warehouse.storage.reading import open_database
from warehouse.storage.statistics import stored_seasons

ROWS_PER_FETCH = 2048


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
            notes = _unfinished_notes(connection)
            with showing_progress("Running the query"):
                _execute(connection, query)
                first = connection.fetchmany(ROWS_PER_FETCH)
            columns = [name for name, *_ in connection.description]
            rows: Iterable[Row] = chain(
                first, chain.from_iterable(iter(lambda: connection.fetchmany(ROWS_PER_FETCH), []))
            )
            seen = {season for season in notes if season in query}
            if notes and "season" in columns:
                rows = _noting_seasons(rows, columns.index("season"), list(notes), seen)
            if is_explain(query) and format == Format.table:
                print(*(printable(plan, keep_lines=True) for _, plan in rows))
            else:
                print_rows(columns, rows, format)
        except duckdb.Error as error:
            cause = str(error).partition("\n\nAt:\n")[0]  # DuckDB 1.x adds whatif's Python stack
            raise WarehouseError(cause) from error
    sys.stdout.flush()
    for season in sorted(seen):
        print(notes[season], file=sys.stderr)


def _unfinished_notes(connection: DuckDBPyConnection) -> dict[str, str]:
    try:
        return {name: note for name, season in stored_seasons(connection).items() if (note := season.note(name))}
    except duckdb.Error:  # a query is how one rescues what is left of a damaged file
        return {}


def _noting_seasons(rows: Iterable[Row], column: int, seasons: list[str], seen: set[str]) -> Iterator[Row]:
    for row in rows:
        if row[column] in seasons:
            seen.add(row[column])
        yield row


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

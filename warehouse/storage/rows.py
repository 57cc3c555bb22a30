"""Putting rows into our tables, and taking them out."""

from __future__ import annotations

import gzip
from typing import TYPE_CHECKING, Any

from duckdb import DuckDBPyConnection

from warehouse.errors import WarehouseError
from warehouse.storage.schema import identifier

if TYPE_CHECKING:
    import pandas as pd


def replace_season(connection: DuckDBPyConnection, table: str, season: str, rows: pd.DataFrame) -> None:
    connection.execute(f"DELETE FROM {table} WHERE season = ?", [season])
    insert_rows(connection, table, rows.assign(season=season))


def insert_rows(connection: DuckDBPyConnection, table: str, rows: pd.DataFrame) -> None:
    """Insert by column name, since users may have added columns. A value that does not fit becomes NULL."""
    types = column_types(connection, table)
    if unknown := [name for name in rows if name not in types]:
        raise WarehouseError(f"The table {table} has no column {', '.join(unknown)}. A new variable needs a migration.")
    if rows.empty:
        return
    columns = ", ".join(f"TRY_CAST({identifier(name)} AS {types[name]}) AS {identifier(name)}" for name in rows)
    # DuckDB 1.3 does not know the string type of pandas 3.
    texts = {name: column.astype(object) for name, column in rows.select_dtypes("string").items()}
    connection.register("npbn_rows", rows.assign(**texts))
    connection.execute(f"INSERT INTO {table} BY NAME SELECT {columns} FROM npbn_rows")
    connection.unregister("npbn_rows")


def fetch_dicts(connection: DuckDBPyConnection, query: str, parameters: list[Any]) -> list[dict[str, Any]]:
    """Return a query's rows as dictionaries, without importing pandas."""
    result = connection.execute(query, parameters)
    names = [name for name, *_ in result.description]
    return [dict(zip(names, row, strict=True)) for row in result.fetchall()]


def filled_from(rows: pd.DataFrame, known: pd.DataFrame) -> pd.DataFrame:
    """Return `rows`, completed with the players, columns and values that only `known` has."""
    new, old = (frame.set_index("player_id").astype(object) for frame in (rows, known))
    return new.combine_first(old).convert_dtypes().reset_index()


def column_types(connection: DuckDBPyConnection, table: str) -> dict[str, str]:
    return {name: kind for name, kind, *_ in connection.execute(f"DESCRIBE {table}").fetchall()}


def compress(body: bytes) -> bytes:
    return gzip.compress(body, compresslevel=3, mtime=0)

"""The player index: each player's name, position, size and draft pick, whatever the season."""

from __future__ import annotations

from typing import TYPE_CHECKING

from duckdb import DuckDBPyConnection

from warehouse.storage.rows import filled_from, insert_rows

if TYPE_CHECKING:
    import pandas as pd


def has_index(connection: DuckDBPyConnection) -> bool:
    """Whether the index was ever stored in full. A warehouse of schema 2 kept only the positions."""
    return bool(connection.execute("FROM player_index WHERE player_name NOT NULL LIMIT 1").fetchall())


def known_players(connection: DuckDBPyConnection) -> list[tuple[int, str, str | None, str | None]]:
    """The ID, name, season and team of every stored row, and the ID and name of everyone in the index."""
    return connection.execute(
        """
        FROM (
            SELECT player_id, player_name, season, team FROM player_seasons
            UNION ALL SELECT player_id, player_name, NULL, NULL FROM player_index
        ) WHERE player_name NOT NULL
        """
    ).fetchall()


def store_index(connection: DuckDBPyConnection, index: pd.DataFrame) -> None:
    """What `index` lacks, a player or one of his details, stays as it was last known."""
    merged = filled_from(index, connection.execute("FROM player_index").df())
    connection.execute("DELETE FROM player_index")
    insert_rows(connection, "player_index", merged)


def apply_index(connection: DuckDBPyConnection) -> None:
    """Give a player the index's name and position in every season, however a response or a file spelt the name."""
    for table in ("player_seasons", "playoff_seasons"):
        for column in ("player_name", "position"):
            connection.execute(
                f"""
                UPDATE {table} s SET {column} = i.{column} FROM player_index i
                WHERE s.player_id = i.player_id AND i.{column} NOT NULL AND s.{column} IS DISTINCT FROM i.{column}
                """
            )

"""Seasons of statistics in the database, with the responses that they came from."""

from __future__ import annotations

import gzip
from datetime import UTC, datetime
from typing import TYPE_CHECKING, NamedTuple

from duckdb import DuckDBPyConnection

from ingest.calendar import is_final, is_whole_season
from ingest.season import RawSeason, SeasonTables
from warehouse.storage.attempts import without_zone
from warehouse.storage.schema import identifier

if TYPE_CHECKING:
    import pandas as pd


class Arrival(NamedTuple):
    """A season that passed the checks and waits to be stored."""

    raw: RawSeason
    tables: SeasonTables
    fetched_at: datetime


class StoredSeason(NamedTuple):
    source: str
    fetched_at: datetime
    players: int
    qualified: int
    games: int
    """The most that any player has played."""
    appearances: int
    """The sum of all players' games."""
    final: bool


def stored_seasons(connection: DuckDBPyConnection) -> dict[str, StoredSeason]:
    rows = connection.execute(
        """
        SELECT season, r.source, fetched_at, coalesce(sum(gp * min), 0), min(gp),
            count(*), count(*) FILTER (qualified), max(gp), sum(gp)
        FROM raw_responses r JOIN player_seasons USING (season) GROUP BY ALL ORDER BY season
        """
    ).fetchall()
    seasons = {}
    for season, source, at, minutes, fewest_games, players, qualified, games, appearances in rows:
        # A file may be old or hold a selection, so it has to show that it is the whole league at the season's end.
        final = is_final(season, at) and (source != "import" or is_whole_season(season, minutes, fewest_games))
        seasons[season] = StoredSeason(source, at.replace(tzinfo=UTC), players, qualified, games, appearances, final)
    return seasons


def unfinished_note(connection: DuckDBPyConnection, season: str) -> str | None:
    """The sentence that goes with every figure of a season that is not final, or None if it is."""
    stored = stored_seasons(connection).get(season)
    if stored is None or stored.final:
        return None
    state = "unfinished or only part of the league" if stored.source == "import" else "unfinished"
    games = f"{stored.games} game{'s' * (stored.games != 1)}"
    return f"{season} is {state}: figures as of {stored.fetched_at:%Y-%m-%d}, after up to {games}."


def read_raw(connection: DuckDBPyConnection, season: str) -> RawSeason:
    [(source, advanced, base)] = connection.execute(
        "SELECT source, advanced, base FROM raw_responses WHERE season = ?", [season]
    ).fetchall()
    return RawSeason(season, source, gzip.decompress(advanced), gzip.decompress(base))


def store_season(connection: DuckDBPyConnection, arrival: Arrival) -> None:
    """Replace everything that is stored for the season."""
    raw, tables, fetched_at = arrival
    for table in ("player_seasons", "advanced_stats", "base_totals", "raw_responses"):
        connection.execute(f"DELETE FROM {table} WHERE season = ?", [raw.season])
    _insert(connection, "player_seasons", tables.players.assign(season=raw.season, source=raw.source))
    _insert(connection, "advanced_stats", tables.advanced.assign(season=raw.season))
    _insert(connection, "base_totals", tables.base.assign(season=raw.season))
    bodies = [gzip.compress(body, compresslevel=3, mtime=0) for body in (raw.advanced, raw.base)]
    connection.execute(
        "INSERT INTO raw_responses (season, source, fetched_at, advanced, base) VALUES (?, ?, ?, ?, ?)",
        [raw.season, raw.source, without_zone(fetched_at), *bodies],
    )


def _insert(connection: DuckDBPyConnection, table: str, frame: pd.DataFrame) -> None:
    """Store the columns that the table has. Whatever NBA.com does to those that we don't need must not fail a run."""
    types = {name: kind for name, kind, *_ in connection.execute(f"DESCRIBE {table}").fetchall() if name in frame}
    columns = ", ".join(f"TRY_CAST({identifier(name)} AS {kind}) AS {identifier(name)}" for name, kind in types.items())
    connection.register("arrived", frame[list(types)])
    connection.execute(f"INSERT INTO {table} BY NAME SELECT {columns} FROM arrived")
    connection.unregister("arrived")


def has_positions(connection: DuckDBPyConnection) -> bool:
    return bool(connection.execute("FROM player_positions LIMIT 1").fetchall())


def store_positions(connection: DuckDBPyConnection, positions: dict[int, str]) -> None:
    """Give every stored row its player's position. Players missing from `positions` keep the one last known."""
    known = {player: position for player, position in positions.items() if position}
    connection.execute("DELETE FROM player_index WHERE player_id IN (SELECT unnest(?::BIGINT[]))", [list(known)])
    connection.execute(
        "INSERT INTO player_index (player_id, position) SELECT unnest(?::BIGINT[]), unnest(?::VARCHAR[])",
        [list(known), list(known.values())],
    )
    connection.execute(
        """
        UPDATE player_seasons s SET position = p.position FROM player_positions p
        WHERE s.player_id = p.player_id AND s.position IS DISTINCT FROM p.position
        """
    )

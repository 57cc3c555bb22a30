"""Seasons of statistics in the database, with the responses that they came from."""

import gzip
from datetime import UTC, datetime
from typing import NamedTuple

from duckdb import DuckDBPyConnection

from ingest.calendar import is_over, is_whole_season
from ingest.season import RawSeason, SeasonTables
from warehouse.storage.attempts import without_zone
from warehouse.storage.rows import column_types, compress, filled_from, replace_season


class CheckedSeason(NamedTuple):
    """A season that passed the checks and waits to be stored."""

    raw: RawSeason
    tables: SeasonTables
    fetched_at: datetime

    @property
    def final(self) -> bool:
        games, minutes = self.tables.players["gp"], self.tables.players["min"]
        return _is_final(self.raw.season, self.raw.source, self.fetched_at, (games * minutes).sum(), games.min())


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

    def note(self, season: str) -> str | None:
        """The sentence that goes with every figure of a season that is not final, or None if it is."""
        if self.final:
            return None
        may_be_part = self.source == "import" or is_over(season, self.fetched_at)
        state = "unfinished or only part of the league" if may_be_part else "unfinished"
        games = f"{self.games} game{'s' * (self.games != 1)}"
        return f"{season} is {state}: figures as of {self.fetched_at:%Y-%m-%d}, after up to {games}."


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
        final = _is_final(season, source, at, minutes, fewest_games)
        seasons[season] = StoredSeason(source, at.replace(tzinfo=UTC), players, qualified, games, appearances, final)
    return seasons


def _is_final(season: str, source: str, fetched_at: datetime, minutes: float, fewest_games: int) -> bool:
    # The date is not enough: a file or a cached answer may be old, or hold a selection.
    return is_over(season, fetched_at) and (source == "simulated" or is_whole_season(season, minutes, fewest_games))


def unfinished_note(connection: DuckDBPyConnection, season: str) -> str | None:
    """Return the season's `StoredSeason.note`, or None if it is not stored."""
    stored = stored_seasons(connection).get(season)
    return stored.note(season) if stored else None


def read_raw(connection: DuckDBPyConnection, season: str) -> RawSeason:
    [(source, advanced, base)] = connection.execute(
        "SELECT source, advanced, base FROM raw_responses WHERE season = ?", [season]
    ).fetchall()
    return RawSeason(season, source, gzip.decompress(advanced), gzip.decompress(base))


def stored_players(connection: DuckDBPyConnection, season: str) -> dict[int, str]:
    """The names of a season's players by ID, the most minutes first."""
    query = "SELECT player_id, player_name FROM player_seasons WHERE season = ? ORDER BY gp * min DESC, player_id"
    return dict(connection.execute(query, [season]).fetchall())


def store_season(connection: DuckDBPyConnection, checked: CheckedSeason) -> None:
    """Replace the season's statistics."""
    raw, tables, fetched_at = checked
    replace_season(connection, "player_seasons", raw.season, tables.players.assign(source=raw.source))
    for table, served in {"advanced_stats": tables.advanced, "base_totals": tables.base}.items():
        # NBA.com adds columns from year to year, which must not fail a run. The raw response keeps them.
        rows = served.filter(column_types(connection, table))
        if raw.source == "import":  # a file may lack columns, or the totals: keep those that are of the same games
            same_games = f"FROM {table} SEMI JOIN player_seasons USING (season, player_id, gp) WHERE season = ?"
            rows = filled_from(rows, connection.execute(same_games, [raw.season]).df())
        replace_season(connection, table, raw.season, rows)
    averages = tables.averages.filter(column_types(connection, "base_averages"))
    replace_season(connection, "base_averages", raw.season, averages)
    connection.execute(
        "DELETE FROM base_averages WHERE (season, player_id) IN (SELECT season, player_id FROM base_totals)"
    )
    connection.execute("DELETE FROM player_percentiles WHERE season = ?", [raw.season])
    connection.execute("INSERT INTO player_percentiles BY NAME FROM npbn_percentiles WHERE season = ?", [raw.season])
    connection.execute("DELETE FROM raw_responses WHERE season = ?", [raw.season])
    connection.execute(
        "INSERT INTO raw_responses (season, source, fetched_at, advanced, base) VALUES (?, ?, ?, ?, ?)",
        [raw.season, raw.source, without_zone(fetched_at), compress(raw.advanced), compress(raw.base)],
    )

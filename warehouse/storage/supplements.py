"""Storing a season's teams and playoffs. They supplement the players' tables, which are stored without them too."""

from __future__ import annotations

import gzip
from datetime import UTC, datetime
from typing import TYPE_CHECKING, Literal, NamedTuple

from duckdb import DuckDBPyConnection

from ingest.season import RawSeason, RawTeams
from warehouse.storage.attempts import without_zone
from warehouse.storage.rows import compress, replace_season

if TYPE_CHECKING:
    import pandas as pd

Kind = Literal["teams", "playoffs"]
RawSupplement = RawTeams | RawSeason


class CheckedSupplement(NamedTuple):
    raw: RawSupplement
    rows: pd.DataFrame
    fetched_at: datetime

    @property
    def kind(self) -> Kind:
        return "teams" if isinstance(self.raw, RawTeams) else "playoffs"


class StoredSupplement(NamedTuple):
    fetched_at: datetime
    appearances: int
    """The sum of all rows' games."""


def stored_supplements(connection: DuckDBPyConnection) -> dict[tuple[Kind, str], StoredSupplement]:
    """Return what is stored, by kind and season."""
    rows = connection.execute(
        """
        SELECT kind, season, fetched_at, sum(gp) FROM raw_supplements JOIN (
            SELECT 'teams' AS kind, season, gp FROM team_seasons
            UNION ALL SELECT 'playoffs', season, gp FROM playoff_seasons
        ) USING (kind, season) GROUP BY ALL ORDER BY ALL
        """
    ).fetchall()
    return {(kind, season): StoredSupplement(at.replace(tzinfo=UTC), games) for kind, season, at, games in rows}


def read_supplement(connection: DuckDBPyConnection, kind: Kind, season: str) -> RawSupplement:
    [(source, *bodies)] = connection.execute(
        "SELECT source, advanced, other FROM raw_supplements WHERE kind = ? AND season = ?", [kind, season]
    ).fetchall()
    return (RawTeams if kind == "teams" else RawSeason)(season, source, *map(gzip.decompress, bodies))


def store_supplement(connection: DuckDBPyConnection, checked: CheckedSupplement) -> None:
    """Replace the season's teams or playoffs. Its players are stored first."""
    raw, rows, fetched_at = checked
    if isinstance(raw, RawTeams):
        teams = rows["team_id"].map(_abbreviations(connection, raw.season)).fillna(rows["team_name"])
        replace_season(connection, "team_seasons", raw.season, rows.assign(team=teams))
        other = raw.four_factors
    else:
        replace_season(connection, "playoff_seasons", raw.season, rows.assign(source=raw.source))
        other = raw.base
    connection.execute("DELETE FROM raw_supplements WHERE kind = ? AND season = ?", [checked.kind, raw.season])
    connection.execute(
        "INSERT INTO raw_supplements (season, kind, source, fetched_at, advanced, other) VALUES (?, ?, ?, ?, ?, ?)",
        [raw.season, checked.kind, raw.source, without_zone(fetched_at), compress(raw.advanced), compress(other)],
    )


def _abbreviations(connection: DuckDBPyConnection, season: str) -> dict[int, str]:
    """Map team IDs to abbreviations, from the players' table of the nearest season that has both."""
    rows = connection.execute(
        """
        SELECT team_id, arg_min(team_abbreviation, abs(season[:4]::INTEGER - $season[:4]::INTEGER))
        FROM advanced_stats WHERE team_id NOT NULL GROUP BY team_id
        """,
        {"season": season},
    ).fetchall()
    return dict(rows)

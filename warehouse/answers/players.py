"""What the tables say of one player. It needs neither pandas nor a model."""

from typing import Any, NamedTuple

from duckdb import DuckDBPyConnection

from warehouse.answers.names import Player
from warehouse.storage.rows import fetch_dicts

STYLE = ["MIN", "USG", "TS", "THREE_RATE", "FTA_RATE", "AST", "TO_RATIO", "OREB", "DREB", "STL_36", "BLK_36"]
PROFILE = [*STYLE, "EFG", "REL_NET"]


class Impact(NamedTuple):
    estimate: float
    low: float
    high: float
    rank: int | None
    """Among the regulars, if he is one."""
    regulars: int


class Similar(NamedTuple):
    name: str
    season: str
    team: str | None
    age: float | None
    difference: float
    """The typical difference between their percentiles."""
    impact: float | None


class Profile(NamedTuple):
    player: Player
    season: str
    row: dict[str, Any]
    """His row of player_stats."""
    percentiles: dict[str, float]
    impact: Impact | None
    projection: dict[str, tuple[float, float, float]]
    """Per variable, the median and the ends of the 90% range in the season after."""


def read_profile(connection: DuckDBPyConnection, player: Player, season: str) -> Profile:
    keys = [season, player.id]
    [row] = fetch_dicts(connection, "FROM player_stats WHERE season = ? AND player_id = ?", keys)
    percentiles = connection.execute(
        "SELECT variable, percentile FROM player_percentiles WHERE season = ? AND player_id = ?", keys
    ).fetchall()
    projected = connection.execute(
        "SELECT variable, q50, q05, q95 FROM projections JOIN projection_models USING (season) "
        "WHERE last_season = ? AND player_id = ?",
        keys,
    ).fetchall()
    projection = {name: (median, low, high) for name, median, low, high in projected}
    return Profile(player, season, row, dict(percentiles), _impact(connection, player, season), projection)


def similar_players(connection: DuckDBPyConnection, profile: Profile, count: int = 8) -> list[Similar]:
    """The others whose rates stood most like his within their own season, each with his closest season."""
    rows = connection.execute(
        """
        WITH his AS (
            FROM player_percentiles WHERE season = $season AND player_id = $player AND list_contains($style, variable)
        ), closest AS (
            SELECT other.player_id, other.season, sqrt(avg((other.percentile - his.percentile) ** 2)) AS difference
            FROM player_percentiles other JOIN his USING (variable)
            WHERE other.player_id != $player
            GROUP BY other.player_id, other.season HAVING count(*) = (SELECT count(*) FROM his)
            QUALIFY row_number() OVER (PARTITION BY other.player_id ORDER BY difference) = 1
            ORDER BY difference LIMIT $count
        )
        SELECT p.player_name, season, team, age, difference, impact
        FROM closest JOIN player_seasons p USING (season, player_id) LEFT JOIN player_impact USING (season, player_id)
        ORDER BY difference
        """,
        {"player": profile.player.id, "season": profile.season, "style": STYLE, "count": count},
    ).fetchall()
    return [Similar(*row) for row in rows]


def regulars_minutes(connection: DuckDBPyConnection, season: str) -> int:
    """The minutes that make a regular: 1,000, or early in a season half of those of its busiest player."""
    [(most,)] = connection.execute("SELECT max(minutes) FROM player_impact WHERE season = ?", [season]).fetchall()
    return min(1000, int((most or 0) / 20) * 10)


def _impact(connection: DuckDBPyConnection, player: Player, season: str) -> Impact | None:
    rows = connection.execute(
        "SELECT player_id, impact, impact_low, impact_high, minutes >= ? "
        "FROM player_impact WHERE season = ? ORDER BY impact DESC, player_id",
        [regulars_minutes(connection, season), season],
    ).fetchall()
    regulars = [row[0] for row in rows if row[-1]]
    for player_id, estimate, low, high, is_regular in rows:
        if player_id == player.id:
            return Impact(estimate, low, high, regulars.index(player_id) + 1 if is_regular else None, len(regulars))
    return None

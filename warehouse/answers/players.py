"""What the tables say of one player. It needs neither pandas nor a model."""

from typing import Any, NamedTuple

from duckdb import DuckDBPyConnection

from warehouse.answers.names import Player
from warehouse.storage.rows import fetch_dicts

STYLE = ["MIN", "USG", "TS", "THREE_RATE", "FTA_RATE", "AST", "TO_RATIO", "OREB", "DREB", "STL_36", "BLK_36"]
PROFILE = [*STYLE, "EFG", "REL_NET"]

_ALIKE_WITHIN = {"years": 2, "inches": 2}


class Impact(NamedTuple):
    estimate: float
    low: float
    high: float
    offense: float | None
    defense: float | None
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


class Outlook(NamedTuple):
    season: str
    is_rest: bool
    """Whether it is for the games that remain of the season, and not for all of it."""
    ranges: dict[str, tuple[float, float, float]]
    """Per variable, the median and the ends of the 90% range."""


class Profile(NamedTuple):
    player: Player
    season: str
    row: dict[str, Any]
    """His row of player_stats, with the number of his `teams` if he is known to have been traded."""
    percentiles: dict[str, float]
    impact: Impact | None
    outlook: Outlook | None


def read_profile(connection: DuckDBPyConnection, player: Player, season: str) -> Profile:
    keys = [season, player.id]
    stats = "FROM player_stats LEFT JOIN npbn_traded USING (season, player_id) WHERE season = ? AND player_id = ?"
    [row] = fetch_dicts(connection, stats, keys)
    percentiles = connection.execute(
        "SELECT variable, percentile FROM player_percentiles WHERE season = ? AND player_id = ?", keys
    ).fetchall()
    outlook = _outlook(connection, player) if season == player.seasons[-1] else None
    return Profile(player, season, row, dict(percentiles), _impact(connection, player, season), outlook)


def similar_players(connection: DuckDBPyConnection, profile: Profile, count: int = 8) -> list[Similar]:
    """Those of his age and size whose rates stood most like his within their own season, each with his closest."""
    rows = connection.execute(
        """
        WITH his AS (
            FROM player_percentiles WHERE season = $season AND player_id = $player AND list_contains($style, variable)
        ), builds AS (
            -- The oldest, the tallest and the shortest count as alike, or they would have nobody to be compared with.
            SELECT season, player_id, if(age > 36, 36, age) AS age,
                CASE WHEN height > 85 THEN 85 WHEN height < 72 THEN 72 ELSE height END AS height
            FROM player_seasons LEFT JOIN player_index USING (player_id)
        ), peers AS (
            SELECT other.season, other.player_id FROM builds other, builds he
            WHERE he.season = $season AND he.player_id = $player AND other.player_id != $player
                AND (he.age IS NULL OR abs(other.age - he.age) <= $years)
                AND (he.height IS NULL OR abs(other.height - he.height) <= $inches)
        ), closest AS (
            SELECT other.player_id, other.season, sqrt(avg((other.percentile - his.percentile) ** 2)) AS difference
            FROM player_percentiles other JOIN peers USING (season, player_id) JOIN his USING (variable)
            GROUP BY other.player_id, other.season HAVING count(*) = (SELECT count(*) FROM his)
            QUALIFY row_number() OVER (PARTITION BY other.player_id ORDER BY difference) = 1
            ORDER BY difference LIMIT $count
        )
        SELECT p.player_name, season, team, age, difference, impact
        FROM closest JOIN player_seasons p USING (season, player_id) LEFT JOIN player_impact USING (season, player_id)
        ORDER BY difference
        """,
        {"player": profile.player.id, "season": profile.season, "style": STYLE, "count": count} | _ALIKE_WITHIN,
    ).fetchall()
    return [Similar(*row) for row in rows]


def regulars_minutes(connection: DuckDBPyConnection, season: str) -> int:
    """The minutes that make a regular: 1,000, or early in a season half of those of its busiest player."""
    [(minutes,)] = connection.execute("SELECT regular_minutes(?)", [season]).fetchall()
    return int(minutes)


def _impact(connection: DuckDBPyConnection, player: Player, season: str) -> Impact | None:
    rows = connection.execute(
        "SELECT player_id, minutes >= regular_minutes($season), impact, impact_low, impact_high, offense, defense "
        "FROM player_impact WHERE season = $season ORDER BY impact DESC, player_id",
        {"season": season},
    ).fetchall()
    regulars = [player_id for player_id, is_regular, *_ in rows if is_regular]
    for player_id, is_regular, *figures in rows:
        if player_id == player.id:
            return Impact._make([*figures, regulars.index(player_id) + 1 if is_regular else None, len(regulars)])
    return None


def _outlook(connection: DuckDBPyConnection, player: Player) -> Outlook | None:
    """For the season that is being played, or else for the one after the last that is stored."""
    rows = connection.execute(
        """
        SELECT season, is_rest, variable, q50, q05, q95 FROM (
            SELECT *, true AS is_rest FROM rest_of_season
            UNION ALL BY NAME
            SELECT *, false AS is_rest FROM projections
            WHERE season IN (SELECT season FROM rest_of_season) OR season > (SELECT max(season) FROM player_seasons)
        )
        WHERE player_id = ? QUALIFY rank() OVER (ORDER BY season, is_rest DESC) = 1
        """,
        [player.id],
    ).fetchall()
    return Outlook(rows[0][0], rows[0][1], {row[2]: row[3:] for row in rows}) if rows else None

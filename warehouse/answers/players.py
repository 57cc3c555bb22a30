"""Finding a player by name, and what the tables say of him. It needs neither pandas nor a model."""

import difflib
import unicodedata
from typing import Any, NamedTuple

from duckdb import DuckDBPyConnection

from warehouse.errors import WarehouseError

STYLE = ["USG", "TS", "THREE_RATE", "FTA_RATE", "AST", "TO_RATIO", "OREB", "DREB", "STL_36", "BLK_36"]
PROFILE = ["MIN", *STYLE, "EFG", "REL_NET"]
REGULAR_SHARE = 1 / 3
"""A regular has this share of the minutes of the season's busiest player: about 1,000 in a whole season."""

_MOST_CANDIDATES = 20
# Unicode does not take these letters apart.
_PLAIN_LETTERS = str.maketrans({"đ": "d", "ø": "o", "ł": "l", "ı": "i", "æ": "ae", "-": " "})  # noqa: RUF001


class Player(NamedTuple):
    id: int
    name: str
    seasons: list[str]

    def __str__(self) -> str:
        return f"{self.name} ({' to '.join(dict.fromkeys([self.seasons[0], self.seasons[-1]]))}, ID {self.id})"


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
    """His row of player_stats, by the columns' names in upper case."""
    percentiles: dict[str, float]
    impact: Impact | None
    projection: dict[str, tuple[float, float, float]]
    """Per variable, the median and the ends of the 90% range in the season after."""


def find_players(connection: DuckDBPyConnection, wanted: list[str], season: str | None = None) -> list[Player]:
    """The one player that each name, part of a name, or ID stands for. A season tells namesakes apart."""
    rows = connection.execute(
        "SELECT player_id, coalesce(arg_max(player_name, season), ''), list(season ORDER BY season) "
        "FROM player_seasons GROUP BY player_id ORDER BY max(season) DESC, sum(gp * min) DESC"
    ).fetchall()
    players = [Player(*row) for row in rows]
    # `npbn player Stephen Curry` asks for one player, although it gives two names.
    whole = " ".join(wanted)
    if len(wanted) > 1 and any(_words(player.name)[:2] == _words(whole) for player in players):
        wanted = [whole]
    return [_find(players, name, season) for name in wanted]


def _find(players: list[Player], wanted: str, season: str | None) -> Player:
    found = [player for player in players if str(player.id) == wanted.strip()] or _named(players, wanted)
    if not found:
        names = {" ".join(_words(player.name)): player.name for player in players}
        close = difflib.get_close_matches(" ".join(_words(wanted)), names, 3, 0.7)
        hint = f" Did you mean {' or '.join(names[name] for name in close)}?" if close else ""
        raise WarehouseError(f"No stored player is called {wanted!r}.{hint}")
    found = [player for player in found if season in player.seasons] or found
    if len(found) > 1:
        listed = "".join(f"\n  {player}" for player in found[:_MOST_CANDIDATES])
        more = f"\n  and {len(found) - _MOST_CANDIDATES} more" if len(found) > _MOST_CANDIDATES else ""
        raise WarehouseError(f"{len(found)} players match {wanted!r}. Give more of the name, or the ID:{listed}{more}")
    [player] = found
    if season is not None and season not in player.seasons:
        raise WarehouseError(f"{player.name} has no season {season!r}. Stored: {', '.join(player.seasons)}.")
    return player


def read_profile(connection: DuckDBPyConnection, player: Player, season: str) -> Profile:
    result = connection.execute("FROM player_stats WHERE season = ?", [season])
    names = [column[0].upper() for column in result.description]
    league = [dict(zip(names, row, strict=True)) for row in result.fetchall()]
    row = next(row for row in league if row["PLAYER_ID"] == player.id)
    percentiles = {}
    for name in PROFILE if row["QUALIFIED"] else ():
        if row[name] is not None:
            values = [other[name] for other in league if other["QUALIFIED"] and other[name] is not None]
            percentiles[name] = 50 * sum((value < row[name]) + (value <= row[name]) for value in values) / len(values)
    projected = connection.execute(
        "SELECT variable, q50, q05, q95 FROM projections JOIN projection_models USING (season) "
        "WHERE last_season = ? AND player_id = ?",
        [season, player.id],
    ).fetchall()
    projection = {name: (median, low, high) for name, median, low, high in projected}
    return Profile(player, season, row, percentiles, _impact(connection, player, season), projection)


def similar_players(connection: DuckDBPyConnection, profile: Profile, count: int = 8) -> list[Similar]:
    """The others whose rates stood most like his within their own season, each with his closest season."""
    names = [name for name in ["MIN", *STYLE] if name in profile.percentiles]
    if not names:
        return []
    percentiles = ", ".join(f"{_percentile(name)} AS {name}" for name in names)
    squares = " + ".join(f"(other.{name} - his.{name}) ** 2" for name in names)
    rows = connection.execute(
        f"""
        WITH ranked AS MATERIALIZED (
            SELECT season, player_id, player_name, team, age, {percentiles} FROM player_stats WHERE qualified
        )
        SELECT other.player_name, other.season, other.team, other.age,
            sqrt(({squares}) / {len(names)}) AS difference, impact
        FROM ranked AS other
        JOIN ranked AS his ON his.player_id = $player AND his.season = $season
        LEFT JOIN player_impact i ON i.season = other.season AND i.player_id = other.player_id
        WHERE other.player_id != $player AND difference IS NOT NULL
        QUALIFY row_number() OVER (PARTITION BY other.player_id ORDER BY difference) = 1
        ORDER BY difference LIMIT $count
        """,
        {"player": profile.player.id, "season": profile.season, "count": count},
    ).fetchall()
    return [Similar(*row) for row in rows]


def _percentile(name: str) -> str:
    rank = f"rank() OVER (PARTITION BY season ORDER BY {name})"
    return f"CASE WHEN {name} NOT NULL THEN 100 * {rank} / count({name}) OVER (PARTITION BY season) END"


def _impact(connection: DuckDBPyConnection, player: Player, season: str) -> Impact | None:
    rows = connection.execute(
        "SELECT player_id, impact, impact_low, impact_high, minutes >= ? * max(minutes) OVER () "
        "FROM player_impact WHERE season = ? ORDER BY impact DESC",
        [REGULAR_SHARE, season],
    ).fetchall()
    regulars = [row[0] for row in rows if row[-1]]
    for player_id, estimate, low, high, is_regular in rows:
        if player_id == player.id:
            return Impact(estimate, low, high, regulars.index(player_id) + 1 if is_regular else None, len(regulars))
    return None


def _named(players: list[Player], wanted: str) -> list[Player]:
    """Those with the whole name, or else with all its words, or else with names that hold it."""
    words = _words(wanted)
    if not words:
        return []
    names = [(player, _words(player.name)) for player in players]
    return (
        [player for player, name in names if "".join(name) == "".join(words)]
        or [player for player, name in names if set(words) <= set(name)]
        or [player for player, name in names if all(word in "".join(name) for word in words)]
    )


def _words(name: str) -> list[str]:
    """A name's words without case, accents or punctuation."""
    plain = unicodedata.normalize("NFKD", name.casefold().translate(_PLAIN_LETTERS))
    return "".join(letter for letter in plain if letter.isalnum() or letter.isspace()).split()

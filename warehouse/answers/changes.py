"""What moved in an unfinished season since an earlier day: its players, and the links of its network."""

from datetime import date
from math import sqrt
from statistics import pstdev
from typing import Any, NamedTuple

from duckdb import DuckDBPyConnection

from ingest.variables import VARIABLES
from warehouse.errors import WarehouseError
from warehouse.storage.rows import fetch_dicts

_Player = dict[str, Any]


class Period(NamedTuple):
    season: str
    start: date
    end: date


class Move(NamedTuple):
    player: str
    team: str
    variable: str
    before: Any
    after: Any


class Link(NamedTuple):
    """A pair of variables, with the share of resamples that join it."""

    parent: str
    child: str
    before: float
    after: float


class PlayerChanges(NamedTuple):
    played: int
    """How many have played since."""
    movers: list[Move]
    """Each qualified player's largest move, the most telling first."""
    trades: list[Move]
    debuts: list[Move]
    newly_qualified: list[Move]
    dropped: list[Move]
    """Those who were listed at the start, and are not now."""


def choose_period(connection: DuckDBPyConnection, season: str | None, since: date | None) -> Period | None:
    """By default, the latest season with a history, from the day of the refresh before its last.

    The start is the end when there is nothing earlier to compare with. None if no season has a history.
    """
    rows = connection.execute(
        """
        SELECT season, min(as_of), list(DISTINCT as_of), any_value(fetched_at)::DATE
        FROM player_history JOIN raw_responses USING (season) GROUP BY season ORDER BY season
        """
    ).fetchall()
    histories = {name: history for name, *history in rows}
    if not histories:
        return None
    if season and season not in histories:
        raise WarehouseError(f"{season} was not refreshed while it was played. These were: {', '.join(histories)}.")
    season = season or max(histories)
    first, days, end = histories[season]
    if since is None:
        # A night without games adds nothing to the history, so the runs count too.
        refreshes = connection.execute(
            "SELECT started_at::DATE FROM runs WHERE command != 'retrain' AND list_contains(seasons, ?)", [season]
        ).fetchall()
        since = max((day for day in [*days, *(day for (day,) in refreshes)] if day < end), default=end)
    return Period(season, min(max(since, first), end), end)


def player_changes(connection: DuckDBPyConnection, period: Period) -> PlayerChanges:
    season, start = period.season, period.start
    listed = _players(connection, "FROM league_on(?, ?)", [season, start])
    # A player who had dropped out, and is back, is compared with his last figures. It is not his first game.
    before = _players(
        connection,
        "FROM player_history WHERE season = ? AND as_of <= ? QUALIFY as_of = max(as_of) OVER (PARTITION BY player_id)",
        [season, start],
    )
    after = _players(connection, "FROM player_seasons WHERE season = ?", [season])
    pairs = [(before[key], player) for key, player in after.items() if key in before]
    debuts = [_move({"gp": 0}, player, "GP") for key, player in after.items() if key not in before]
    return PlayerChanges(
        played=len(debuts) + sum(new["gp"] > old["gp"] for old, new in pairs),
        movers=_movers([(old, new) for old, new in pairs if old["qualified"] and new["qualified"]]),
        trades=[_move(old, new, "TEAM") for old, new in pairs if old["team"] != new["team"]],
        debuts=debuts,
        newly_qualified=[_move(old, new, "GP") for old, new in pairs if new["qualified"] and not old["qualified"]],
        dropped=[_move(old, old | {"gp": None}, "GP") for key, old in listed.items() if key not in after],
    )


def link_changes(connection: DuckDBPyConnection, period: Period, study: str) -> list[Link] | None:
    """The pairs whose strength crossed the study's threshold, or None if the study had no model at the start."""
    key = {"study": study, "season": period.season}
    [(start, threshold)] = connection.execute(
        """
        SELECT max(trained_on), any_value(coalesce(threshold, 0.5)) FROM arc_history JOIN models USING (study, season)
        WHERE study = $study AND season = $season AND trained_on <= $start
        """,
        key | {"start": period.start},
    ).fetchall()
    if start is None:
        return None
    # Each pair is stored in both directions. It is shown in the one that most resamples gave it when it was a link.
    rows = connection.execute(
        """
        SELECT parent, child, coalesce(old.strength, 0) AS before, coalesce(new.strength, 0) AS after
        FROM (FROM arc_history WHERE study = $study AND season = $season AND trained_on = $start) old
        FULL JOIN (FROM arc_strengths WHERE study = $study AND season = $season) new USING (parent, child)
        WHERE (before >= $threshold) != (after >= $threshold)
            AND (if(after > before, new.direction, old.direction), child) > (0.5, parent)
        ORDER BY abs(after - before) DESC, parent, child
        """,
        key | {"start": start, "threshold": threshold},
    ).fetchall()
    return [Link(*row) for row in rows]


def _players(connection: DuckDBPyConnection, query: str, parameters: list[object]) -> dict[int, _Player]:
    """The query's players by ID, the most minutes first."""
    players = fetch_dicts(connection, f"{query} ORDER BY gp * min DESC, player_id", parameters)
    return {player["player_id"]: player for player in players}


def _movers(pairs: list[tuple[_Player, _Player]]) -> list[Move]:
    """Moves count in standard deviations among the players, times the root of the minutes played.

    Without that weight the list would hold only those who have hardly played, whose averages every game shakes.
    """
    largest: dict[int, tuple[float, Move]] = {}
    for variable in (name for name in VARIABLES if name != "AGE"):
        column = variable.lower()
        known = [(old, new) for old, new in pairs if old[column] is not None and new[column] is not None]
        spread = pstdev(new[column] for _, new in known) if known else 0
        for old, new in known if spread else ():
            size = abs(new[column] - old[column]) / spread * sqrt(new["gp"] * new["min"])
            if size > largest.get(new["player_id"], (0,))[0]:
                largest[new["player_id"]] = size, _move(old, new, variable)
    return [move for _, move in sorted(largest.values(), key=lambda sized: -sized[0])]


def _move(old: _Player, new: _Player, variable: str) -> Move:
    return Move(new["player_name"], new["team"], variable, old[variable.lower()], new[variable.lower()])

"""The rest of an unfinished season: whose outlook moved, and who is playing furthest from his level."""

from duckdb import DuckDBPyConnection

from warehouse.answers.changes import Move, Period

# Each regular's widest gap between `before` and `after`, in standard deviations among the regulars.
_WIDEST = """
    SELECT player_name, team, variable, before, after FROM (
        SELECT *, abs(after - before) / nullif(stddev(after) OVER (PARTITION BY variable), 0) AS gap FROM pairs
    )
    WHERE gap > 0 AND {kept} QUALIFY row_number() OVER (PARTITION BY player_id ORDER BY gap DESC, variable) = 1
    ORDER BY gap DESC, player_id
"""
_REGULARS = "FROM player_outlook WHERE regular AND season = $season AND projected_season = season"


def outlook_moves(connection: DuckDBPyConnection, period: Period) -> list[Move]:
    """The largest change in each regular's expected figures, among those whose statistics changed. Largest first."""
    query = f"""
        WITH earlier AS (
            SELECT player_id, variable, max(as_of) > $start AS changed,
                arg_max(q50, as_of) FILTER (as_of <= $start) AS q50
            FROM outlook_history WHERE season = $season GROUP BY ALL
        ), pairs AS (
            SELECT player_id, player_name, team, variable, changed, earlier.q50::DOUBLE AS before, now.q50 AS after
            FROM ({_REGULARS}) now LEFT JOIN earlier USING (player_id, variable)
        ) {_WIDEST.format(kept="changed")}
    """
    rows = connection.execute(query, {"season": period.season, "start": period.start}).fetchall()
    return [Move(*row) for row in rows]


def gaps_from_level(connection: DuckDBPyConnection, season: str) -> list[Move]:
    """Each regular's widest gap between his figure so far (`before`) and his level (`after`). Widest first."""
    # An impact so far is drawn towards 0, so every star would seem to be below his level.
    widest = _WIDEST.format(kept="variable != 'IMPACT'")
    query = f"WITH pairs AS (SELECT *, actual AS before, q50 AS after {_REGULARS}) {widest}"
    return [Move(*row) for row in connection.execute(query, {"season": season}).fetchall()]

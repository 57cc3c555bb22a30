"""Recording an unfinished season's table day by day."""

from duckdb import DuckDBPyConnection

from ingest.calendar import is_over
from warehouse.storage.attempts import without_zone
from warehouse.storage.schema import identifier
from warehouse.storage.statistics import CheckedSeason


def record_history(connection: DuckDBPyConnection, checked: CheckedSeason) -> None:
    """Record the stored rows that changed, and the players who dropped out. Earlier days are never touched."""
    season, day = checked.raw.season, without_zone(checked.fetched_at).date()
    [(last_day,)] = connection.execute(
        "SELECT max(as_of) FROM (FROM player_history UNION ALL BY NAME FROM dropped_players) WHERE season = ?", [season]
    ).fetchall()
    if last_day is None and is_over(season, checked.fetched_at):  # a history, once begun, goes on to the final figures
        return
    if last_day is not None and day < last_day:
        return
    figures = [identifier(name) for name in checked.tables.players if name != "player_name"]
    unchanged = " AND ".join(f"before.{name} IS NOT DISTINCT FROM now.{name}" for name in figures)
    key = {"season": season, "day": day}
    for table in ("player_history", "dropped_players"):
        connection.execute(f"DELETE FROM {table} WHERE season = $season AND as_of = $day", key)
    connection.execute(
        f"""
        INSERT INTO player_history BY NAME
        SELECT $day AS as_of, season, source, player_name, position, {", ".join(figures)}
        FROM player_seasons now ANTI JOIN league_on($season, $day) before ON {unchanged}
        WHERE season = $season ORDER BY player_id
        """,
        key,
    )
    connection.execute(
        """
        INSERT INTO dropped_players BY NAME
        SELECT $day AS as_of, season, player_id
        FROM league_on($season, $day) ANTI JOIN player_seasons USING (season, player_id) ORDER BY player_id
        """,
        key,
    )

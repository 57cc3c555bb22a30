"""Writing the model tables, many models to a statement."""

from collections.abc import Collection

import pandas as pd
import pyarrow as pa
from duckdb import DuckDBPyConnection

from ingest.calendar import season_name, start_year
from warehouse.training.outcomes import ModelOutcome

Tables = dict[str, pd.DataFrame]
"""One model's rows, by table, without the study and the season."""

_MODEL_TABLES = (
    "models",
    "model_players",
    "arcs",
    "arc_strengths",
    "markov_blankets",
    "copula_pairs",
    "scenario_settings",
    "scenarios",
    "response_curves",
    "player_expectations",
)
_PROJECTION_TABLES = ("projection_models", "projections")
_IN_SEASONS = "season IN (SELECT unnest($seasons::VARCHAR[]))"
_OF_STUDY = f"study = $study AND {_IN_SEASONS}"


def store_models(connection: DuckDBPyConnection, study: str, models: dict[str, Tables]) -> None:
    """Replace the rows of a study's models, which are given by season, and note their arc strengths in the history."""
    if not models:
        return
    delete_models(connection, study, models)
    _insert_all(connection, models, study=study)
    keys = {"study": study, "seasons": list(models)}
    fresh = f"SELECT study, season, trained_at::DATE AS trained_on FROM models WHERE {_OF_STUDY}"
    connection.execute(f"DELETE FROM arc_history WHERE (study, season, trained_on) IN ({fresh})", keys)
    connection.execute(
        "INSERT INTO arc_history BY NAME SELECT study, season, trained_on, parent, child, strength, direction "
        f"FROM ({fresh}) JOIN arc_strengths USING (study, season) ORDER BY ALL",
        keys,
    )


def delete_models(connection: DuckDBPyConnection, study: str, seasons: Collection[str]) -> None:
    """The history stays, since it cannot be rebuilt."""
    if not seasons:
        return
    for table in _MODEL_TABLES:
        connection.execute(f"DELETE FROM {table} WHERE {_OF_STUDY}", {"study": study, "seasons": list(seasons)})


def store_impact(connection: DuckDBPyConnection, by_season: dict[str, pd.DataFrame]) -> None:
    """Replace the impact of those of these seasons in which it has changed."""
    if not by_season:
        return
    connection.register("npbn_impact", pa.table(pd.concat(by_season, names=["season"]).reset_index()))
    fresh = """
        SELECT season, player_id, player_name, round(gp * min, 1) AS minutes,
            impact, impact_low, impact_high, offense, defense
        FROM npbn_impact JOIN player_seasons USING (season, player_id) WHERE qualified
    """
    rows = "SELECT season, player_id, player_name, minutes, offense, defense FROM"
    changed = connection.execute(
        f"""
        SELECT DISTINCT season FROM ({rows} ({fresh}) UNION ALL {rows} player_impact WHERE {_IN_SEASONS})
        QUALIFY count(*) OVER (PARTITION BY season, player_id, player_name, minutes, offense, defense) != 2
        """,
        {"seasons": list(by_season)},
    ).fetchall()
    if seasons := [season for (season,) in changed]:
        connection.execute(f"DELETE FROM player_impact WHERE {_IN_SEASONS}", {"seasons": seasons})
        connection.execute(
            f"INSERT INTO player_impact BY NAME {fresh} AND {_IN_SEASONS} ORDER BY ALL", {"seasons": seasons}
        )
    connection.unregister("npbn_impact")


def store_projections(connection: DuckDBPyConnection, by_last_season: dict[str, Tables]) -> None:
    """Replace projections, which are given by the last season that they use."""
    delete_projections(connection, by_last_season)
    for last, tables in by_last_season.items():
        for table in sorted(tables.keys() - _PROJECTION_TABLES):  # only the latest season has these
            connection.execute(f"DELETE FROM {table}")
            _insert(connection, table, tables[table].assign(season=last))
        if "rest_of_season" in tables:
            _record_outlook(connection, last)
    projected = {
        _after(last): {table: tables[table] for table in _PROJECTION_TABLES} for last, tables in by_last_season.items()
    }
    _insert_all(connection, projected)


def delete_projections(connection: DuckDBPyConnection, last_seasons: Collection[str]) -> None:
    if not last_seasons:
        return
    connection.execute(f"DELETE FROM rest_of_season WHERE {_IN_SEASONS}", {"seasons": list(last_seasons)})
    for table in _PROJECTION_TABLES:
        connection.execute(f"DELETE FROM {table} WHERE {_IN_SEASONS}", {"seasons": list(map(_after, last_seasons))})


def keep_only(connection: DuckDBPyConnection, table: str, seasons: Collection[str]) -> None:
    """Delete the rows of every other season. If there are none, nothing is written."""
    others, keys = f"FROM {table} WHERE NOT {_IN_SEASONS}", {"seasons": list(seasons)}
    if connection.execute(f"{others} LIMIT 1", keys).fetchall():
        connection.execute(f"DELETE {others}", keys)


def _record_outlook(connection: DuckDBPyConnection, season: str) -> None:
    """Note each player's outlook under the day of his latest figures. Only the last day is ever rewritten."""
    connection.execute(
        "DELETE FROM outlook_history "
        "WHERE season = $season AND as_of = (SELECT max(as_of) FROM player_history WHERE season = $season)",
        {"season": season},
    )
    connection.execute(
        """
        INSERT INTO outlook_history BY NAME
        SELECT as_of, season, player_id, variable, q50
        FROM (SELECT season, player_id, max(as_of) AS as_of FROM player_history WHERE season = ? GROUP BY ALL)
        ANTI JOIN outlook_history USING (as_of, season, player_id) JOIN rest_of_season USING (season, player_id)
        ORDER BY ALL
        """,
        [season],
    )


def _after(season: str) -> str:
    return season_name(start_year(season) + 1)


def read_pending(connection: DuckDBPyConnection) -> list[ModelOutcome]:
    rows = connection.execute("SELECT study, season, status, reason FROM pending_models").fetchall()
    return [ModelOutcome(*row) for row in rows]


def store_pending(connection: DuckDBPyConnection, pending: list[ModelOutcome]) -> None:
    if set(pending) != set(read_pending(connection)):
        connection.execute("DELETE FROM pending_models")
        _insert(connection, "pending_models", pd.DataFrame(pending, columns=["study", "season", "status", "reason"]))


def _insert_all(connection: DuckDBPyConnection, by_season: dict[str, Tables], **constants: str) -> None:
    for table in {table for tables in by_season.values() for table in tables}:
        parts = {season: tables[table] for season, tables in by_season.items() if table in tables}
        rows = pd.concat(parts)
        _insert(connection, table, rows.assign(season=rows.index.get_level_values(0), **constants))


def _insert(connection: DuckDBPyConnection, table: str, rows: pd.DataFrame) -> None:
    """By name, since users may have added columns of their own. The table's types tell Arrow which dicts are maps."""
    if rows.empty:
        return
    schema = pa.schema(field for field in connection.table(table).limit(0).arrow().schema if field.name in rows)
    connection.register("npbn_rows", pa.Table.from_pandas(rows, schema, preserve_index=False))
    connection.execute(f"INSERT INTO {table} BY NAME FROM npbn_rows")
    connection.unregister("npbn_rows")

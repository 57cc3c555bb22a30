"""Writing the model tables, many models to a statement."""

from collections.abc import Collection

import pandas as pd
import pyarrow as pa
from duckdb import DuckDBPyConnection

from warehouse.training.outcomes import ModelOutcome

Tables = dict[str, pd.DataFrame]
"""One model's rows, by table, without the study and the season."""

IMPACT_STUDY = "skills"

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
    if study == IMPACT_STUDY:
        connection.execute(
            "UPDATE player_impact i SET minutes = s.minutes FROM player_stats s "
            "WHERE i.minutes IS NULL AND i.season = s.season AND i.player_id = s.player_id"
        )


def delete_models(connection: DuckDBPyConnection, study: str, seasons: Collection[str]) -> None:
    """The history stays, since it cannot be rebuilt."""
    if not seasons:
        return
    for table in _MODEL_TABLES:
        connection.execute(f"DELETE FROM {table} WHERE {_OF_STUDY}", {"study": study, "seasons": list(seasons)})
    if study == IMPACT_STUDY:
        connection.execute(f"DELETE FROM player_impact WHERE {_IN_SEASONS}", {"seasons": list(seasons)})


def store_projections(connection: DuckDBPyConnection, projections: dict[str, Tables]) -> None:
    """Replace projections, which are given by the season that they project."""
    delete_projections(connection, projections)
    _insert_all(connection, projections)


def delete_projections(connection: DuckDBPyConnection, seasons: Collection[str]) -> None:
    for table in _PROJECTION_TABLES if seasons else ():
        connection.execute(f"DELETE FROM {table} WHERE {_IN_SEASONS}", {"seasons": list(seasons)})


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

"""Writing the model tables, many models to a statement."""

from collections.abc import Collection

import numpy as np
import pandas as pd
import pyarrow as pa
from duckdb import DuckDBPyConnection

Tables = dict[str, pd.DataFrame]
"""One model's rows, by table. The study and the season are in ``models`` alone."""

_CURRENT_TABLES = (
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


def store_models(connection: DuckDBPyConnection, models: list[Tables]) -> None:
    """Replace these models' rows, and note their arc strengths in the history."""
    if not models:
        return
    keys = [(tables["models"].at[0, "study"], tables["models"].at[0, "season"]) for tables in models]
    delete_models(connection, keys)
    for name in _CURRENT_TABLES:
        rows = pd.concat([tables[name] for tables in models], ignore_index=True)
        rows["study"], rows["season"] = np.repeat(keys, [len(tables[name]) for tables in models], axis=0).T
        if len(rows):
            _insert(connection, name, rows)

    fresh = f"SELECT study, season, trained_at::DATE AS trained_on FROM models WHERE {_AMONG}"
    connection.execute(f"DELETE FROM arc_history WHERE (study, season, trained_on) IN ({fresh})", _by_part(keys))
    connection.execute(
        "INSERT INTO arc_history BY NAME SELECT study, season, trained_on, parent, child, strength, direction "
        f"FROM ({fresh}) JOIN arc_strengths USING (study, season) ORDER BY ALL",
        _by_part(keys),
    )


def delete_models(connection: DuckDBPyConnection, keys: Collection[tuple[str, str]]) -> None:
    """The history stays: it cannot be rebuilt, and a study may be missing only because its npbn.toml is."""
    for name in _CURRENT_TABLES if keys else ():
        connection.execute(f"DELETE FROM {name} WHERE {_AMONG}", _by_part(keys))


def _insert(connection: DuckDBPyConnection, table: str, rows: pd.DataFrame) -> None:
    """By name, since users may have added columns of their own. The table's types tell Arrow which dicts are maps."""
    schema = pa.schema(field for field in connection.table(table).limit(0).arrow().schema if field.name in rows)
    connection.register("npbn_rows", pa.Table.from_pandas(rows, schema, preserve_index=False))
    connection.execute(f"INSERT INTO {table} BY NAME FROM npbn_rows")
    connection.unregister("npbn_rows")


_AMONG = "(study, season) IN (SELECT unnest($studies), unnest($seasons))"


def _by_part(keys: Collection[tuple[str, str]]) -> dict[str, list[str]]:
    return {"studies": [study for study, _ in keys], "seasons": [season for _, season in keys]}

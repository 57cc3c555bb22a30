"""The [studies] of npbn.toml as the warehouse last had them, for runs that start without that file."""

import json
from typing import Any

from duckdb import DuckDBPyConnection


def stored_studies(connection: DuckDBPyConnection) -> dict[str, Any]:
    rows = connection.execute("SELECT study, settings FROM npbn_studies").fetchall()
    return {study: json.loads(settings) for study, settings in rows}


def store_studies(connection: DuckDBPyConnection, studies: dict[str, Any]) -> None:
    connection.execute("DELETE FROM npbn_studies")
    for study, settings in studies.items():
        connection.execute("INSERT INTO npbn_studies (study, settings) VALUES (?, ?)", [study, json.dumps(settings)])

"""The schema's version, and the numbered migrations that raise it."""

from pathlib import Path

from duckdb import DuckDBPyConnection

from warehouse.errors import Damaged, WarehouseError

MIGRATIONS = sorted((Path(__file__).parent / "migrations").glob("*.sql"))


def schema_version(connection: DuckDBPyConnection, path: Path) -> int:
    """How many migrations the database has had. Refuses one that is not ours or comes from a newer release."""
    tables = connection.execute(
        "SELECT schema_name, table_name FROM duckdb_tables() WHERE database_name = current_database()"
    ).fetchall()
    if not tables:
        return 0
    if ("main", "npbn_schema") not in tables:
        raise WarehouseError(f"{path} is not an npbn warehouse, so it was left alone. Point NPBN_DB at another file.")
    [(version,)] = connection.execute("SELECT max(version) FROM npbn_schema").fetchall()
    if version is None:
        raise Damaged(path, "npbn_schema is empty.")
    if version > len(MIGRATIONS):
        raise WarehouseError(
            f"{path} was written by a newer release (schema {version}; this one knows {len(MIGRATIONS)}), "
            "so it was left alone. Upgrade pgmpy-npbn."
        )
    return int(version)


def migrate(connection: DuckDBPyConnection, version: int = 0) -> None:
    """Bring a database that is at `version` up to date."""
    connection.begin()  # one write to disk instead of one per statement
    for number, script in enumerate(MIGRATIONS[version:], start=version + 1):
        connection.execute(script.read_text(encoding="utf-8"))
        connection.execute("INSERT INTO npbn_schema (version, name) VALUES (?, ?)", [number, script.stem])
    connection.commit()

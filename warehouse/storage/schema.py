"""The schema's version, and the numbered migrations that raise it."""

from pathlib import Path

import duckdb
from duckdb import DuckDBPyConnection

from warehouse.errors import Damaged, NameTaken, WarehouseError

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


def is_current(version: int) -> bool:
    return version == len(MIGRATIONS)


def migrate(connection: DuckDBPyConnection, version: int = 0) -> None:
    """Bring a database that is at `version` up to date."""
    if is_current(version):
        return
    # DuckDB does not alter a table that has an index, and users may have added some.
    indexes = connection.execute("SELECT schema_name, index_name, sql FROM duckdb_indexes()").fetchall()
    for schema, name, _ in indexes:
        connection.execute(f"DROP INDEX {identifier(schema)}.{identifier(name)}")
    connection.begin()  # one write to disk instead of one per statement
    for number, script in enumerate(MIGRATIONS[version:], start=version + 1):
        try:
            connection.execute(script.read_text(encoding="utf-8"))
        except duckdb.CatalogException as error:
            if "already exists" in str(error):
                raise NameTaken(error) from error
            raise
        connection.execute("INSERT INTO npbn_schema (version, name) VALUES (?, ?)", [number, script.stem])
    connection.commit()
    for *_, definition in indexes:
        connection.execute(definition)


def identifier(name: str) -> str:
    return '"' + name.replace('"', '""') + '"'


def literal(path: Path) -> str:
    """A path as an SQL string, for the statements that take no parameters."""
    return "'" + str(path).replace("'", "''") + "'"

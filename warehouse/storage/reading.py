"""Open the published database."""

import re
import time
from pathlib import Path

import duckdb
from duckdb import DuckDBPyConnection

from warehouse.errors import WarehouseError
from warehouse.storage.schema import schema_version

FileVersion = tuple[int, int, int] | None


def open_database(path: Path) -> DuckDBPyConnection:
    """A read-only connection to the warehouse as it is now."""
    if path.exists():
        connection, version = attach(path)
        if version:
            return connection
        connection.close()
    raise WarehouseError(
        f"There is no warehouse at {path} yet. Fill it with `npbn refresh` or `npbn import`, "
        "or run `npbn demo` and add --demo to read simulated data."
    )


def attach(path: Path, patience: float = 0, read_only: bool = True) -> tuple[DuckDBPyConnection, int]:
    """Connect, waiting `patience` seconds for another process to let go. Also returns the schema's version."""
    # duckdb.connect(path) would return the replaced file for as long as this process has any connection to it.
    connection = duckdb.connect()
    try:
        connection.execute("ATTACH ':memory:' AS npbn_start; USE npbn_start; DETACH memory")  # frees the file name
        _attach_when_free(connection, path, time.monotonic() + patience, read_only)
        [(name,)] = connection.execute("SELECT database_name FROM duckdb_databases() WHERE path NOT NULL").fetchall()
        # Without the in-memory database, cursors start in the warehouse too.
        connection.execute(f"USE {identifier(name)}.main; DETACH npbn_start")
        return connection, schema_version(connection, path)
    except BaseException:
        connection.close()
        raise


def _attach_when_free(connection: DuckDBPyConnection, path: Path, deadline: float, read_only: bool) -> None:
    while True:
        try:
            connection.execute(f"ATTACH {literal(path)} (TYPE duckdb, READ_ONLY {read_only})")
            return
        except duckdb.Error as error:
            holder = re.search(r"\(PID (\d+)\)", str(error))
            if holder is None:
                raise WarehouseError(f"Cannot open {path}, so it was left alone. {error}") from error
            if time.monotonic() >= deadline:
                raise WarehouseError(
                    f"Process {holder[1]} has {path} open for writing. Close that connection, or open it read-only "
                    "(`duckdb -readonly`, `warehouse.connect()`), and try again."
                ) from error
            time.sleep(0.1)


def identifier(name: str) -> str:
    return '"' + name.replace('"', '""') + '"'


def literal(path: Path) -> str:
    """A path as an SQL string, for the statements that take no parameters."""
    return "'" + str(path).replace("'", "''") + "'"


def file_version(path: Path) -> FileVersion:
    """What changes when a file is written or replaced, or None if there is no file."""
    if not path.exists():
        return None
    status = path.stat()
    return status.st_ino, status.st_mtime_ns, status.st_size


def beside(path: Path, suffix: str) -> Path:
    """A file that belongs to the database, such as npbn.duckdb.lock."""
    return path.with_name(f"{path.name}.{suffix}")

"""Open the published database."""

import re
import shutil
import time
from contextlib import ExitStack, suppress
from pathlib import Path
from tempfile import TemporaryDirectory, gettempdir

import duckdb
from duckdb import DuckDBPyConnection

from warehouse.errors import Damaged, NameTaken, NoWarehouse, WarehouseError
from warehouse.storage.files import beside
from warehouse.storage.schema import identifier, is_current, literal, migrate, schema_version

OLD_DUCKDB = duckdb.__version__.startswith("1.")
# DuckDB takes `python -m`, which the scheduler uses, for a prompt, and draws its bar among the rows or into the log.
NO_PROGRESS_BAR = "SET enable_progress_bar = false"
_NO_DAMAGE = re.compile("Cannot open file|Could not set lock|newer version|Out of Memory")


def open_database(path: Path) -> DuckDBPyConnection:
    """A read-only connection to the warehouse as it is now."""
    try:
        connection = open_current(path)
    except NameTaken:  # the tables that it has can still be read
        return attach(path)[0]
    if connection is None:
        raise NoWarehouse(path)
    return connection


def open_current(path: Path, patience: float = 0) -> DuckDBPyConnection | None:
    """A read-only connection that shows this release's schema, or None if nothing is stored yet."""
    if not path.exists():
        return None
    connection, version = attach(path, patience)
    if is_current(version):
        return connection
    with connection:
        try:
            return _migrated_copy(path) if version else None
        except (OSError, duckdb.OperationalError) as error:
            require_intact(connection, path)
            raise WarehouseError(
                f"{path} is of an older release, so it is read through a temporary copy, which could not be made. "
                f"Make room in {gettempdir()}, or point TMPDIR elsewhere. {error}"
            ) from error
        except duckdb.Error as error:
            raise Damaged(path, error) from error


def _migrated_copy(path: Path) -> DuckDBPyConnection:
    """Open a migrated temporary copy, so that readers see the current schema before any run has migrated the file."""
    with TemporaryDirectory(prefix="npbn-", ignore_cleanup_errors=True) as folder:  # an open file outlives its name
        copy = Path(shutil.copyfile(path, Path(folder, path.name)))
        if beside(path, "wal").exists():
            shutil.copyfile(beside(path, "wal"), beside(copy, "wal"))
        connection, version = attach(copy, read_only=False)
        with connection:
            migrate(connection, version)
            connection.execute("CHECKPOINT")  # closing would say nothing of a full disk
        return attach(copy)[0]


def require_intact(connection: DuckDBPyConnection, path: Path) -> None:
    """Read every value. DuckDB verifies a block's checksum only when it reads the block."""
    try:
        for schema, table in connection.execute("SELECT schema_name, table_name FROM duckdb_tables()").fetchall():
            name = f"{identifier(schema)}.{identifier(table)}"
            connection.execute(f"SELECT max(hash(*COLUMNS(*))) FROM {name}").fetchall()
    except duckdb.Error as error:
        raise Damaged(path, error) from error


def attach(path: Path, patience: float = 0, read_only: bool = True) -> tuple[DuckDBPyConnection, int]:
    """Connect, waiting `patience` seconds for another process to let go. Also returns the schema's version."""
    # duckdb.connect(path) would return the replaced file for as long as this process has any connection to it.
    connection = _empty_instance(path.name)
    try:
        _attach_when_free(connection, path, time.monotonic() + patience, read_only)
        [(name,)] = connection.execute("SELECT database_name FROM duckdb_databases() WHERE path NOT NULL").fetchall()
        # Without the in-memory database, cursors start in the warehouse too.
        connection.execute(f"USE {identifier(name)}.main; DETACH npbn_start")
        return connection, schema_version(connection, path)
    except duckdb.Error as error:
        connection.close()
        raise Damaged(path, error) from error
    except BaseException:
        connection.close()
        raise


def _empty_instance(file_name: str) -> DuckDBPyConnection:
    """Start a DuckDB instance whose only database is npbn_start, so that the file can attach under its own name."""
    with ExitStack() as cleanup:
        connection = None
        if OLD_DUCKDB:
            # There, a cursor looks for the name of the instance's first database, even once that is gone.
            with suppress(OSError, duckdb.IOException):  # on a full disk, do without cursors
                folder = cleanup.enter_context(TemporaryDirectory(prefix="npbn-"))
                connection = duckdb.connect(Path(folder, file_name), config={"temp_directory": ".tmp"})
        connection = connection or duckdb.connect()
        [(first,)] = connection.execute("SELECT current_database()").fetchall()
        connection.execute(f"ATTACH ':memory:' AS npbn_start; USE npbn_start.main; DETACH {identifier(first)}")
        connection.execute(NO_PROGRESS_BAR)
    return connection


def _attach_when_free(connection: DuckDBPyConnection, path: Path, deadline: float, read_only: bool) -> None:
    while True:
        try:
            connection.execute(f"ATTACH {literal(path)} (TYPE duckdb, READ_ONLY {read_only})")
            return
        except duckdb.Error as error:
            holder = re.search(r"\(PID (\d+)\)", str(error))
            if holder is None:
                if not _NO_DAMAGE.search(str(error)):
                    raise
                raise WarehouseError(f"Cannot open {path}, so it was left alone. {error}") from error
            if time.monotonic() >= deadline:
                raise WarehouseError(
                    f"Process {holder[1]} has {path} open for writing. Close that connection, or open it read-only "
                    "(`duckdb -readonly`, `warehouse.connect()`), and try again."
                ) from error
            time.sleep(0.1)

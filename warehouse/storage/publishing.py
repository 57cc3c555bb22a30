"""Change the database by building a new file and renaming it into place.

DuckDB lets nobody write a file that another process has open, and analysts keep theirs open. With a rename, readers
never block us or see half a change, and a crash leaves the old file whole.
"""

import os
import shutil
import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

import duckdb
from duckdb import DuckDBPyConnection

from warehouse.errors import CannotWrite, Damaged, WarehouseError
from warehouse.storage.files import FileVersion, Locked, beside, file_version, give_to_owner, hold_lock
from warehouse.storage.reading import NO_PROGRESS_BAR, attach
from warehouse.storage.schema import identifier, literal, migrate

PATIENCE_SECONDS = 10.0
# DuckDB 1.x clients cannot open the default format of later versions.
STORAGE_VERSION = "v1.0.0"


@contextmanager
def writer_lock(path: Path) -> Iterator[None]:
    """Be the only writer of `path`, and clear up after one that was killed."""
    try:
        with hold_lock(path, "lock", PATIENCE_SECONDS):
            remove_draft(path)
            yield
    except Locked:
        raise WarehouseError(f"Another npbn run is writing {path}. Try again when it has finished.") from None


def is_being_written(path: Path) -> bool:
    try:
        with hold_lock(path, "lock"):
            return False
    except (Locked, OSError):  # if we may not even read the lock, we have to trust the log
        return True


class Draft:
    """A writable, migrated copy of the database. Unless `publish` is called, the database stays as it was."""

    connection: DuckDBPyConnection

    def __init__(self, path: Path) -> None:
        self._path = path
        # Under the same name it gets the same catalog name, which users' views may spell out.
        self._file = beside(path, "draft") / path.name
        self._original: tuple[FileVersion, FileVersion] = None, None
        # While we have the old file open, nobody can open it for writing and lose their work to our rename.
        self._hold = ExitStack()

    @classmethod
    @contextmanager
    def of(cls, path: Path) -> Iterator["Draft"]:
        """Start a draft. The caller holds the writer lock."""
        draft = cls(path)
        try:
            with draft._hold:
                version = draft._copy()
                with duckdb.connect(draft._file, config={"storage_compatibility_version": STORAGE_VERSION}) as new:
                    draft.connection = new.execute(NO_PROGRESS_BAR)
                    migrate(new, version)
                    yield draft
        except (duckdb.CatalogException, duckdb.BinderException) as error:  # a table or column of ours is gone
            raise Damaged(path, error) from error
        except (duckdb.Error, OSError) as error:
            raise CannotWrite(path, error) from error
        finally:
            remove_draft(path)

    def publish(self) -> None:
        # Closing checkpoints too, but says nothing when the disk is full.
        self.connection.execute("CHECKPOINT")
        self.connection.close()
        self._rename_into_place()

    def _copy(self) -> int:
        """Copy the database, if there is one, and return its schema's version."""
        self._file.parent.mkdir(mode=0o700)
        give_to_owner(self._file.parent, self._path)
        wal = beside(self._path, "wal")
        if wal.exists() and self._path.exists():
            self._checkpoint_crashed_writer()
        old, version = self._hold_original() if self._path.exists() else (None, 0)
        if wal.exists():  # DuckDB would replay it into the new file
            raise WarehouseError(f"{wal} is in the way. If its database was moved, move it along; if not, try again.")
        if old is not None:
            self._copy_tables(old)
        return version

    def _hold_original(self) -> tuple[DuckDBPyConnection, int]:
        old, version = attach(self._path, PATIENCE_SECONDS)
        self._hold.enter_context(old)
        self._original = _fingerprint(self._path)
        return old, version

    def _checkpoint_crashed_writer(self) -> None:
        """Fold the log of a crashed session into the database.

        That needs the file to ourselves. So a twin, which the log fits as well, takes its place first, and whoever
        is reading stays behind with the original.
        """
        self._hold_original()
        self._copy_bytes()
        self._rename_into_place()
        self._hold.close()
        with attach(self._path, PATIENCE_SECONDS, read_only=False)[0] as connection:
            connection.execute("CHECKPOINT")

    def _copy_tables(self, old: DuckDBPyConnection) -> None:
        [(name,)] = old.execute("SELECT current_database()").fetchall()
        copy = identifier(f"{name} draft")
        old.execute(f"ATTACH {literal(self._file)} AS {copy} (STORAGE_VERSION '{STORAGE_VERSION}')")
        try:
            old.execute(f"COPY FROM DATABASE {identifier(name)} TO {copy}; CHECKPOINT {copy}; DETACH {copy}")
        except duckdb.ConstraintException:  # DuckDB cannot copy a table whose foreign key points at itself
            old.execute(f"DETACH {copy}")
            self._copy_bytes()

    def _copy_bytes(self) -> None:
        # Closing any handle on a file drops the process's lock on it, so this one stays open.
        original = self._hold.enter_context(self._path.open("rb"))
        with self._file.open("wb") as copy:
            shutil.copyfileobj(original, copy)

    def _rename_into_place(self) -> None:
        _flush(self._file)
        if self._path.exists():
            shutil.copymode(self._path, self._file)
        give_to_owner(self._file, self._path)
        deadline = time.monotonic() + PATIENCE_SECONDS
        while _fingerprint(self._path) == self._original:
            try:
                self._file.replace(self._path)
            except PermissionError as error:
                if time.monotonic() >= deadline:
                    raise WarehouseError(
                        f"Could not replace {self._path}: {error}. Close the programs that have it open, and try again."
                    ) from error
                self._hold.close()  # Windows refuses while anyone has the file open, ourselves included
                time.sleep(0.1)
            else:
                with suppress(OSError):  # not every system can flush a folder
                    _flush(self._path.parent)
                return
        raise WarehouseError(f"Another program changed {self._path} during this run, so it was kept. Try again.")


def remove_draft(path: Path) -> None:
    shutil.rmtree(beside(path, "draft"), ignore_errors=True)


def _fingerprint(path: Path) -> tuple[FileVersion, FileVersion]:
    return file_version(path), file_version(beside(path, "wal"))


def _flush(path: Path) -> None:
    descriptor = os.open(path, os.O_RDONLY if path.is_dir() else os.O_RDWR)
    try:
        os.fsync(descriptor)
    finally:
        os.close(descriptor)

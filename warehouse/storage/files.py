"""The files beside the database: their names, their owner, and the locks among them."""

import os
import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

FileVersion = tuple[int, int, int] | None


class Locked(Exception):
    """Another process holds the lock."""


def beside(db: Path, suffix: str) -> Path:
    """A file that belongs to the database, such as npbn.duckdb.lock."""
    return db.with_name(f"{db.name}.{suffix}")


def file_version(path: Path) -> FileVersion:
    """Return a value that changes whenever the file is written or replaced, or None if there is no file."""
    if not path.exists():
        return None
    status = path.stat()
    return status.st_ino, status.st_mtime_ns, status.st_size


def give_to_owner(path: Path, db: Path) -> None:
    """Hand a new file to the owner of the database, or else of its folder, so that a run as root shuts nobody out."""
    if sys.platform != "win32":
        owner = (db if db.exists() else db.parent).stat()
        with suppress(PermissionError):  # members may set the group, but only root the owner
            os.chown(path, -1, owner.st_gid, follow_symlinks=False)
            os.chown(path, owner.st_uid, -1, follow_symlinks=False)


@contextmanager
def hold_lock(db: Path, suffix: str, patience: float = 0) -> Iterator[None]:
    """Hold a lock that ends with the process. Raises Locked if it is still taken after `patience` seconds."""
    path = beside(db, suffix)
    # Opened for reading, so that a file that another user made will do. Lock libraries open theirs for writing.
    descriptor = os.open(path, os.O_RDONLY | os.O_CREAT | getattr(os, "O_NOFOLLOW", 0), 0o666)
    try:
        give_to_owner(path, db)
        deadline = time.monotonic() + patience
        while not _try_lock(descriptor):
            if time.monotonic() >= deadline:
                raise Locked
            time.sleep(0.05)
        yield
    finally:
        os.close(descriptor)


def _try_lock(descriptor: int) -> bool:
    with suppress(BlockingIOError, PermissionError):
        if sys.platform == "win32":
            import msvcrt

            msvcrt.locking(descriptor, msvcrt.LK_NBLCK, 1)
        else:
            import fcntl

            fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
        return True
    return False

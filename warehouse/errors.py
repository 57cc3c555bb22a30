"""The failures that a user can do something about."""

from pathlib import Path


class WarehouseError(Exception):
    """An expected failure. The message gives the cause and the remedy, and is shown without a traceback."""


class CannotWrite(WarehouseError):
    def __init__(self, db: Path, cause: Exception | str) -> None:
        super().__init__(
            f"Could not write a new {db}, so it stays as it was. Check that the disk has room for a second copy, "
            f"and that this user may write its folder and the files in it. {cause}"
        )


class Damaged(WarehouseError):
    def __init__(self, db: Path, cause: Exception | str) -> None:
        super().__init__(
            f"{db} is damaged, or one of npbn's own tables was changed. "
            f"Restore a backup, or move the file away and refresh. {cause}"
        )

"""The failures that a user can do something about."""

from pathlib import Path


class WarehouseError(Exception):
    """An expected failure. The message gives the cause and the remedy, and is shown without a traceback."""


class NoWarehouse(WarehouseError):
    def __init__(self, db: Path) -> None:
        super().__init__(
            f"There is no warehouse at {db} yet. Fill it with `npbn refresh` or `npbn import`, "
            "or run `npbn demo` and add --demo to read simulated data."
        )


class CannotWrite(WarehouseError):
    def __init__(self, db: Path, cause: Exception | str) -> None:
        super().__init__(
            f"Could not write a new {db}, so it stays as it was. Check that the disk has room for a second copy, "
            f"and that this user may write its folder and the files in it. {cause}"
        )


class Damaged(WarehouseError):
    def __init__(self, db: Path, cause: Exception | str) -> None:
        super().__init__(
            f"{db} is damaged, or one of npbn's own tables was changed. It was left alone. Restore a backup by "
            f"moving it into this file's place, or move the file away and run `npbn refresh`. {cause}"
        )


class NameTaken(WarehouseError):
    def __init__(self, cause: Exception) -> None:
        super().__init__(
            "The warehouse cannot be upgraded, because this release needs a name that one of your own tables, views "
            f"or columns has. Rename yours in a DuckDB client (ALTER TABLE ... RENAME), and try again. {cause}"
        )

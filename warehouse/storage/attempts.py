"""The record of runs: a small log beside the database, which each publish copies into the `runs` table.

A run that cannot publish must still be seen, so the log comes first.
"""

import os
import uuid
from contextlib import suppress
from datetime import UTC, datetime
from pathlib import Path
from typing import Literal

import msgspec
from duckdb import DuckDBPyConnection

from warehouse import clock
from warehouse.storage.files import beside, give_to_owner

KEPT_IN_LOG = 200
INTERRUPTED = "The process was stopped or killed before it had finished."
UNLOGGED = "It could not even write its record. The disk was full, or the log belongs to another user."

Command = Literal["refresh", "import", "retrain", "demo"]


class Attempt(msgspec.Struct):
    """One run. The fields are the columns of `runs`."""

    run_id: str
    command: Command
    requested: list[str] | None
    started_at: datetime
    finished_at: datetime | None = None
    outcome: Literal["running", "ok", "partial", "failed", "interrupted"] = "running"
    seasons: list[str] = []
    error: str | None = None

    @classmethod
    def start(cls, command: Command, requested: list[str] | None) -> "Attempt":
        return cls(uuid.uuid4().hex, command, requested, clock.now())

    def stop(self, errors: list[str]) -> None:
        """End without having published."""
        self.finished_at = clock.now()
        self.outcome = "failed" if errors else "interrupted"
        self.error = "\n".join(errors) or INTERRUPTED


_COLUMNS = ", ".join(Attempt.__struct_fields__)


def log_attempt(db: Path, attempt: Attempt) -> None:
    """Append the attempt's state to the log. If that fails for a failed refresh, leave the marker file."""
    try:
        with _log(db).open("ab") as log:
            # The line break comes first, so that a line cut short by a crash spoils no other.
            log.write(b"\n" + msgspec.json.encode(attempt))
        give_to_owner(_log(db), db)
    except OSError:
        if (attempt.command, attempt.outcome) == ("refresh", "failed"):
            with suppress(OSError):
                _marker(db).touch()
                give_to_owner(_marker(db), db)
                os.utime(_marker(db), (attempt.started_at.timestamp(),) * 2)


def read_log(db: Path) -> list[Attempt]:
    """Return each attempt's latest state, in the order of those last entries."""
    attempts: dict[str, Attempt] = {}
    for line in _log(db).read_bytes().splitlines() if _log(db).exists() else []:
        with suppress(msgspec.DecodeError, UnicodeDecodeError):
            attempt = msgspec.json.decode(line, type=Attempt)
            attempts.pop(attempt.run_id, None)
            attempts[attempt.run_id] = attempt
    with suppress(FileNotFoundError):
        at = datetime.fromtimestamp(_marker(db).stat().st_mtime, UTC)
        run_id = f"refresh-{at.isoformat()}"
        attempts[run_id] = Attempt(run_id, "refresh", None, at, at, "failed", error=UNLOGGED)
    return list(attempts.values())


def mark_killed(attempts: list[Attempt]) -> None:
    """Mark the attempts that never logged their end as interrupted. Call it only when no run is alive."""
    for attempt in attempts:
        if attempt.outcome == "running":
            attempt.outcome = "interrupted"
            attempt.error = INTERRUPTED


def tidy_log(db: Path) -> None:
    """Close the attempts of killed runs and forget the oldest. The caller holds the writer lock."""
    attempts = read_log(db)[-KEPT_IN_LOG:]
    mark_killed(attempts)
    shorter = beside(db, "runs.new")
    with suppress(OSError):
        shorter.write_bytes(msgspec.json.Encoder().encode_lines(attempts))
        give_to_owner(shorter, db)
        shorter.replace(_log(db))
        _marker(db).unlink(missing_ok=True)


def store_attempts(connection: DuckDBPyConnection, attempts: list[Attempt]) -> None:
    """Add the attempts that `runs` lacks."""
    known = {run_id for (run_id,) in connection.execute("SELECT run_id FROM runs").fetchall()}
    for attempt in attempts:
        if attempt.run_id not in known:
            row = [
                without_zone(cell) if isinstance(cell, datetime) else cell for cell in msgspec.structs.astuple(attempt)
            ]
            connection.execute(f"INSERT INTO runs ({_COLUMNS}) VALUES (?, ?, ?, ?, ?, ?, ?, ?)", row)


def stored_attempts(connection: DuckDBPyConnection) -> list[Attempt]:
    """The latest rows of `runs`, oldest first."""
    rows = connection.execute(f"SELECT {_COLUMNS} FROM runs ORDER BY started_at DESC LIMIT {KEPT_IN_LOG}").fetchall()
    return [
        Attempt(*(cell.replace(tzinfo=UTC) if isinstance(cell, datetime) else cell for cell in row))  # type: ignore[arg-type]
        for row in reversed(rows)
    ]


def without_zone(moment: datetime) -> datetime:
    """Convert to plain UTC, as times are stored, which every client reads without a time-zone package."""
    return moment.astimezone(UTC).replace(tzinfo=None)


def _log(db: Path) -> Path:
    return beside(db, "runs.jsonl")


def _marker(db: Path) -> Path:
    """The empty file that records a failed refresh when the disk is too full for the log."""
    return beside(db, "refresh-failed")

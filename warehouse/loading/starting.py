"""Starting a run: take the writer's lock, check the file, and log the attempt however it ends."""

import signal
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, nullcontext
from pathlib import Path

import duckdb

from ingest.errors import IngestError
from warehouse.errors import CannotWrite, Damaged, WarehouseError
from warehouse.loading.run import Run
from warehouse.settings import Settings
from warehouse.storage import attempts, publishing
from warehouse.storage.attempts import Attempt, Command
from warehouse.storage.players import has_index
from warehouse.storage.publishing import remove_draft, writer_lock
from warehouse.storage.reading import open_current, require_intact
from warehouse.storage.statistics import stored_seasons
from warehouse.storage.studies import stored_studies
from warehouse.storage.supplements import stored_supplements
from warehouse.studies import merge_studies


@contextmanager
def start_run(settings: Settings, command: Command, requested: list[str] | None = None) -> Iterator[Run]:
    """Become the warehouse's only writer. However the run ends, the log of attempts shows it."""
    run = Run(settings, Attempt.start(command, requested))
    with ExitStack() as locked:
        try:
            settings.db.parent.mkdir(parents=True, exist_ok=True)
            locked.enter_context(writer_lock(settings.db))
            locked.enter_context(_stopping_at_signals(settings.db))
            attempts.tidy_log(settings.db)
            attempts.log_attempt(settings.db, run.attempt)
            _read_warehouse(run)
            yield run
        except (WarehouseError, IngestError, OSError, duckdb.Error) as error:
            run.errors.append(_explain(error, settings.db))
            raise WarehouseError("\n".join(run.errors)) from error
        except Exception as error:
            run.errors.append(f"{type(error).__name__}: {error}")
            raise
        finally:
            if run.attempt.outcome == "running":
                run.attempt.stop(run.errors)
            attempts.log_attempt(settings.db, run.attempt)


def _explain(error: Exception, db: Path) -> str:
    if isinstance(error, OSError):
        return str(CannotWrite(db, error))
    return str(Damaged(db, error) if isinstance(error, duckdb.Error) else error)


@contextmanager
def _stopping_at_signals(db: Path) -> Iterator[None]:
    """Ctrl-C and SIGTERM end the process on the spot, which is as safe as a crash.

    An exception would not do: DuckDB turns one that is raised inside it into errors of its own.
    """

    def stop(number: int, _: object) -> None:
        remove_draft(db)
        signal.signal(number, signal.SIG_DFL)
        signal.raise_signal(number)

    before = {number: signal.signal(number, stop) for number in (signal.SIGINT, signal.SIGTERM)}
    try:
        yield
    finally:
        for number, handler in before.items():
            signal.signal(number, handler)


def _read_warehouse(run: Run) -> None:
    """Fill in what is stored and which studies apply. A damaged or locked file fails here, before any work."""
    settings, command = run.settings, run.attempt.command
    remembered = {}
    with open_current(settings.db, publishing.PATIENCE_SECONDS) or nullcontext() as connection:
        if connection:
            require_intact(connection, settings.db)
            run.stored = stored_seasons(connection)
            run.stored_supplements = stored_supplements(connection)
            run.has_index = has_index(connection)
            remembered = stored_studies(connection)
            _keep_simulated_apart(run)
    if command != "demo":  # the user's studies may ask for tables and seasons that only the real warehouse has
        run.study_settings = merge_studies(settings.studies, settings.file, remembered, command == "retrain")


def _keep_simulated_apart(run: Run) -> None:
    simulated = {season.source == "simulated" for season in run.stored.values()}
    if run.attempt.command != "retrain" and simulated - {run.attempt.command == "demo"}:
        kind = "the demo's simulated seasons" if True in simulated else "real seasons"
        raise WarehouseError(
            f"{run.settings.db} holds {kind}, and real and simulated data never share a file. Use another --db."
        )

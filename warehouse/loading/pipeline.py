"""What every run shares, wherever its seasons come from: lock, check, store, train, publish, and leave a record."""

import logging
import signal
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, field
from datetime import datetime
from pathlib import Path
from typing import Any

import duckdb
import msgspec

from ingest.checks import check_season
from ingest.errors import IngestError
from ingest.season import RawSeason
from warehouse import clock
from warehouse.errors import CannotWrite, Damaged, WarehouseError
from warehouse.settings import Settings
from warehouse.storage import attempts, statistics
from warehouse.storage.attempts import Attempt, Command
from warehouse.storage.publishing import PATIENCE_SECONDS, Draft, remove_draft, writer_lock
from warehouse.storage.reading import open_current, require_intact
from warehouse.storage.statistics import Arrival, StoredSeason
from warehouse.storage.studies import store_studies, stored_studies
from warehouse.studies import Study, parse_studies
from warehouse.training import ModelOutcome, train_models

logger = logging.getLogger(__name__)


@dataclass
class Run:
    """One attempt to change the warehouse. `accept` seasons or `refuse` them, then `publish`."""

    settings: Settings
    attempt: Attempt
    study_settings: dict[str, Any] = field(default_factory=dict)
    """The [studies] table that applies to this run."""
    studies: list[Study] = field(default_factory=list)
    stored: dict[str, StoredSeason] = field(default_factory=dict)
    """What the warehouse held when the run began."""
    has_positions: bool = False
    arrivals: dict[str, Arrival] = field(default_factory=dict)
    positions: dict[int, str] = field(default_factory=dict)
    models: list[ModelOutcome] = field(default_factory=list)
    refused: list[str] = field(default_factory=list)
    errors: list[str] = field(default_factory=list)
    warnings: list[str] = field(default_factory=list)

    def accept(self, raw: RawSeason, fetched_at: datetime) -> Arrival:
        """Check a season and queue it for publishing. Raises IngestError if it fails the checks."""
        arrival = self.arrivals[raw.season] = Arrival(raw, check_season(raw), fetched_at)
        return arrival

    def refuse(self, season: str, cause: object) -> None:
        """Go on without a season. What is stored for it stays, and the run counts as failed."""
        self.arrivals.pop(season, None)
        self.refused.append(season)
        self.errors.append(str(cause))

    def publish(self, retrain: bool = False) -> None:
        """Store the accepted seasons, train what changed (with `retrain`, those seasons regardless), and publish."""
        # A season's statistics never appear without the paper's model: if that fails, start again without them.
        while self.arrivals or not self.errors:
            with Draft.of(self.settings.db) as draft:
                models = self._store_and_train(draft, retrain)
                failed = [model for model in models if model.status == "failed"]
                blocking = [model for model in failed if model.study == "paper" and model.season in self.arrivals]
                for model in blocking or failed:
                    message = f"The {model.study} model of {model.season} failed: {model.detail}"
                    if blocking:
                        self.refuse(model.season, f"{message} Its statistics were not stored.")
                    else:
                        self.errors.append(message)
                if not blocking:
                    self._record_and_publish(draft)
                    self.models = models
                    return

    def _store_and_train(self, draft: Draft, retrain: bool) -> list[ModelOutcome]:
        for season in sorted(self.arrivals):
            statistics.store_season(draft.connection, self.arrivals[season])
        statistics.store_positions(draft.connection, self.positions)
        store_studies(draft.connection, self.study_settings)
        seasons = list(self.arrivals) if retrain else None
        return train_models(draft.connection, self.studies, seasons=seasons, force=retrain, on_progress=_log_progress)

    def _record_and_publish(self, draft: Draft) -> None:
        finished = msgspec.structs.replace(
            self.attempt,
            finished_at=clock.now(),
            outcome="partial" if self.errors else "ok",
            seasons=sorted(self.arrivals),
            error="\n".join(self.errors + self.warnings) or None,
        )
        earlier = [attempt for attempt in attempts.read_log(self.settings.db) if attempt.outcome != "running"]
        attempts.store_attempts(draft.connection, [*earlier, finished])
        draft.publish()
        self.attempt = finished


def _log_progress(model: ModelOutcome) -> None:
    if model.status == "trained":
        logger.info("Trained the %s model of %s: %s", model.study, model.season, model.detail)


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
            _look_at_warehouse(run)
            _choose_studies(run)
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


def _look_at_warehouse(run: Run) -> None:
    """Learn what is stored. A file that cannot be published to fails here, before any work."""
    db = run.settings.db
    if connection := open_current(db, PATIENCE_SECONDS):
        with connection:
            require_intact(connection, db)
            run.stored = statistics.stored_seasons(connection)
            run.has_positions = statistics.has_positions(connection)
            run.study_settings = stored_studies(connection)
    simulated = {season.source == "simulated" for season in run.stored.values()}
    if run.attempt.command != "retrain" and simulated - {run.attempt.command == "demo"}:
        kind = "the demo's simulated season" if True in simulated else "real seasons"
        raise WarehouseError(f"{db} holds {kind}, and real and simulated data never share a file. Use another --db.")


def _choose_studies(run: Run) -> None:
    """A run from cron or another folder may not find the user's npbn.toml, so only a retrain forgets a study."""
    configured = run.settings.studies
    remembered = {name: study for name, study in run.study_settings.items() if name not in configured}
    names = ", ".join(f"[studies.{name}]" for name in remembered)
    if remembered and run.attempt.command == "retrain":
        logger.warning("Dropping %s, which this run's settings lack", names)
        remembered = {}
    elif remembered:
        logger.warning("Keeping %s, which this run's settings lack. `npbn retrain` would drop that.", names)
    run.study_settings = configured | remembered
    run.studies = parse_studies(run.study_settings)

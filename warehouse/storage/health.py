"""What the warehouse holds, how its runs went, and whether somebody should look."""

from dataclasses import dataclass, field
from datetime import datetime, timedelta
from pathlib import Path

import duckdb

from ingest.calendar import all_seasons, may_be_unstarted
from warehouse.errors import Damaged, NoWarehouse, WarehouseError
from warehouse.storage.attempts import Attempt, mark_killed, read_log, stored_attempts
from warehouse.storage.publishing import is_being_written
from warehouse.storage.reading import open_current, require_intact
from warehouse.storage.statistics import StoredSeason, stored_seasons

_STUDIES_BY_SEASON = """
    SELECT season, list(study ORDER BY study)
    FROM (SELECT season, study FROM models UNION ALL SELECT last_season, 'projections' FROM projection_models)
    GROUP BY season
"""


@dataclass
class Health:
    seasons: dict[str, StoredSeason] = field(default_factory=dict)
    studies: dict[str, list[str]] = field(default_factory=dict)
    """By season, the studies that have a model."""
    behind: list[tuple[str, str, str, str]] = field(default_factory=list)
    """The season, study, status and reason of each model that could not be trained on the stored statistics."""
    attempts: list[Attempt] = field(default_factory=list)
    """In the order in which they ended."""
    unreadable: str | None = None
    """Why the database could not be read. The log of attempts is read even so."""

    def problems(self, now: datetime, max_age: timedelta) -> list[str]:
        """The reasons for a monitor to raise the alarm."""
        return self._failures() + ([self.unreadable] if self.unreadable else self._staleness(now, max_age))

    def _failures(self) -> list[str]:
        for attempt in reversed(self.attempts):
            if attempt.outcome not in ("ok", "running"):
                verdict = {"partial": "failed in part", "interrupted": "was interrupted"}.get(attempt.outcome, "failed")
                return [f"The last {attempt.command} {verdict}: {attempt.error}"]
            # Retraining brings no statistics, so it does not make up for a failed refresh.
            if attempt.outcome == "ok" and attempt.command != "retrain":
                break
        return []

    def _staleness(self, now: datetime, max_age: timedelta) -> list[str]:
        oldest_allowed = now - max_age
        if not self.seasons:
            return ["No season is stored. Run `npbn refresh` or `npbn import`."]
        problems = [
            f"{name} is stale: it was unfinished when it was stored, at {utc(season.fetched_at)}."
            for name, season in self.seasons.items()
            if season.fetched_at < oldest_allowed and not season.final and season.source != "simulated"
        ]
        updates = [a for a in self.attempts if a.outcome in ("ok", "partial") and a.command != "retrain"]
        if not updates or updates[-1].started_at < oldest_allowed:
            problems.append(f"The data is stale: no refresh or import has succeeded since {utc(oldest_allowed)}.")
        elif (updates[-1].command, updates[-1].requested) == ("refresh", None):
            played = [season for season in all_seasons(now) if not may_be_unstarted(season, now)]
            if played and played[-1] not in self.seasons:
                problems.append(
                    f"The data is stale: {played[-1]} has been played, but the last refresh did not get it."
                )
        return problems


def read_health(db: Path) -> Health:
    health = Health()
    logged = read_log(db)
    if any(attempt.outcome == "running" for attempt in logged) and not is_being_written(db):
        logged = read_log(db)  # the run may have ended well in the meantime
        mark_killed(logged)
    try:
        if (connection := open_current(db)) is None:
            raise NoWarehouse(db)
        with connection:
            require_intact(connection, db)
            health.seasons = stored_seasons(connection)
            health.studies = dict(connection.execute(_STUDIES_BY_SEASON).fetchall())
            behind = connection.execute("SELECT season, study, status, reason FROM pending_models ORDER BY ALL")
            health.behind = behind.fetchall()
            published = stored_attempts(connection)
    except WarehouseError as error:
        health.unreadable, published = str(error), []
    except duckdb.Error as error:
        health.unreadable, published = str(Damaged(db, error)), []
    # The database has the last word: a run can be killed between publishing and writing to the log.
    attempts = {attempt.run_id: attempt for attempt in logged + published}
    health.attempts = sorted(attempts.values(), key=lambda attempt: attempt.finished_at or attempt.started_at)
    return health


def utc(moment: datetime) -> str:
    return f"{moment:%Y-%m-%d %H:%M} UTC"

"""One attempt to change the warehouse: what it has checked and accepted, and how that is published."""

import logging
from collections import defaultdict
from dataclasses import dataclass, field
from datetime import datetime
from typing import Any

import msgspec
import pandas as pd
from duckdb import DuckDBPyConnection

from ingest.checks import check_playoffs, check_season, check_teams
from ingest.errors import IngestError
from ingest.season import RawSeason, RawTeams
from warehouse import clock
from warehouse.settings import Settings
from warehouse.storage import attempts
from warehouse.storage.attempts import Attempt
from warehouse.storage.history import record_history
from warehouse.storage.players import apply_index, store_index
from warehouse.storage.publishing import Draft
from warehouse.storage.statistics import CheckedSeason, StoredSeason, store_season, stored_players, stored_seasons
from warehouse.storage.studies import store_studies, stored_studies
from warehouse.storage.supplements import CheckedSupplement, Kind, RawSupplement, StoredSupplement, store_supplement
from warehouse.studies import parse_studies
from warehouse.training import ModelOutcome, train_models

# A season only grows. The slack allows for NBA.com's corrections.
LEAST_SHARE_OF_STORED = 0.9
MOST_NAMES = 10

logger = logging.getLogger(__name__)


@dataclass
class Run:
    """`accept` seasons or `refuse` them, then `publish`."""

    settings: Settings
    attempt: Attempt
    study_settings: dict[str, Any] = field(default_factory=dict)
    """The [studies] table that applies to this run."""

    stored: dict[str, StoredSeason] = field(default_factory=dict)
    """What the warehouse holds."""
    stored_supplements: dict[tuple[Kind, str], StoredSupplement] = field(default_factory=dict)
    has_index: bool = False

    accepted: dict[str, CheckedSeason] = field(default_factory=dict)
    supplements: list[CheckedSupplement] = field(default_factory=list)
    index: pd.DataFrame | None = None

    models: list[ModelOutcome] = field(default_factory=list)
    refused: list[str] = field(default_factory=list)
    errors: list[str] = field(default_factory=list)
    warnings: list[str] = field(default_factory=list)

    def accept(self, raw: RawSeason, fetched_at: datetime, force: bool = False) -> None:
        """Queue a season for publishing. Raises IngestError if it fails the checks, or is worse than what is stored."""
        checked = CheckedSeason(raw, check_season(raw), fetched_at)
        players = checked.tables.players
        if (stored := self.stored.get(raw.season)) and not force:
            self._require_no_loss(raw.season, "players", len(players), stored.players)
            self._require_no_loss(raw.season, "games played", players["gp"].sum(), stored.appearances)
            if stored.final and not checked.final:
                cause = f"{raw.season} is stored as a whole season, and this is only part of one."
                raise IngestError(f"{cause} {self._how_to_force(raw.season)}")
        self.accepted[raw.season] = checked

    def accept_supplement(self, raw: RawSupplement, fetched_at: datetime, force: bool = False) -> None:
        """As `accept`, for a season's teams or playoffs."""
        rows = check_teams(raw) if isinstance(raw, RawTeams) else check_playoffs(raw).players
        checked = CheckedSupplement(raw, rows, fetched_at)
        if (stored := self.stored_supplements.get((checked.kind, raw.season))) and not force:
            self._require_no_loss(raw.season, f"games in its {checked.kind}", rows["gp"].sum(), stored.appearances)
        self.supplements.append(checked)

    def refuse(self, season: str, cause: object) -> None:
        """Go on without a season. What is stored for it stays, and the run counts as failed."""
        self.refused.append(season)
        self.errors.append(str(cause))

    def publish(self, retrain: bool = False, prune: bool = False, trained_at: datetime | None = None) -> None:
        """Store what was accepted, train the models that it changes, and replace the database.

        A model that cannot be trained fails the run, but holds nothing back. With `retrain`, the accepted seasons'
        models are trained even if they are up to date, and no others.
        """
        if self.errors and not (self.accepted or self.supplements):
            return
        # A user's study can hang, or run out of memory and get the process killed. So the statistics go first.
        in_two_steps = bool(self.study_settings and self.accepted) and not retrain
        if in_two_steps:
            with Draft.of(self.settings.db) as draft:
                self._store(draft.connection, is_news=True)
                draft.publish()
        with Draft.of(self.settings.db) as draft:
            if not in_two_steps:
                self._store(draft.connection, is_news=not retrain)
            with clock.stopped_at(trained_at):
                models = self._train(draft.connection, retrain, prune)
            self.errors += _failures(models)
            stored = stored_seasons(draft.connection)
            finished = self._record(draft.connection)
            draft.publish()
        self.attempt, self.models, self.stored = finished, models, stored

    def _require_no_loss(self, season: str, what: str, new: int, stored: int) -> None:
        if new < LEAST_SHARE_OF_STORED * stored:
            raise IngestError(
                f"The new {season} is much smaller than the stored one: {new} {what} against {stored}. "
                + self._how_to_force(season)
            )

    def _how_to_force(self, season: str) -> str:
        is_refresh = self.attempt.command == "refresh"
        return f"If that is right, {f'run `npbn refresh --seasons {season} --force`' if is_refresh else 'add --force'}."

    def _store(self, connection: DuckDBPyConnection, is_news: bool) -> None:
        if len(self.accepted) > 1:
            logger.info("Storing %d seasons", len(self.accepted))
        before = {season: stored_players(connection, season) for season in sorted(self.stored.keys() & self.accepted)}
        for season in sorted(self.accepted):
            store_season(connection, self.accepted[season])
        for supplement in sorted(self.supplements, key=lambda checked: checked.raw.season):
            store_supplement(connection, supplement)
        if self.index is not None:
            store_index(connection, self.index)
        apply_index(connection)
        for season, players in before.items():
            self._warn_of_dropped(season, players, stored_players(connection, season))
        if is_news:
            for checked in self.accepted.values():
                record_history(connection, checked)

    def _train(self, connection: DuckDBPyConnection, retrain: bool, prune: bool) -> list[ModelOutcome]:
        unreadable: dict[str, Exception] = {}
        studies = parse_studies(self.study_settings, connection, on_mistake=unreadable.__setitem__)
        for name, error in unreadable.items():
            logger.info("Leaving out the %s study: %s", name, error)  # now, since the training may take a while
        # A mistake is not remembered, or it would go on failing after it was deleted from the file.
        kept = {name: study for name, study in stored_studies(connection).items() if name in unreadable}
        readable = {name: study for name, study in self.study_settings.items() if name not in unreadable}
        store_studies(connection, readable | kept)
        logger.info("Training the models that are out of date")
        return train_models(
            connection,
            studies,
            unreadable=unreadable,
            seasons=list(self.accepted) if retrain else None,
            force=retrain,
            prune=prune,
            on_progress=_log_progress,
        )

    def _warn_of_dropped(self, season: str, before: dict[int, str], after: dict[int, str]) -> None:
        names = set(after.values())  # a player who was imported without an ID may only have got his real one
        if dropped := [name for player_id, name in before.items() if player_id not in after and name not in names]:
            more = f", and {len(dropped) - MOST_NAMES} more" if len(dropped) > MOST_NAMES else ""
            self.warnings.append(f"No longer listed in {season}: {', '.join(dropped[:MOST_NAMES])}{more}.")

    def _record(self, connection: DuckDBPyConnection) -> Attempt:
        """Add this attempt to `runs`, as it will stand once it is published."""
        finished = msgspec.structs.replace(
            self.attempt,
            finished_at=clock.now(),
            outcome="partial" if self.errors else "ok",
            seasons=sorted(self.accepted),
            error="\n".join(self.errors + self.warnings) or None,
        )
        earlier = [attempt for attempt in attempts.read_log(self.settings.db) if attempt.outcome != "running"]
        attempts.store_attempts(connection, [*earlier, finished])
        return finished


def _log_progress(model: ModelOutcome) -> None:
    if model.status == "trained":
        logger.info("Trained the %s model of %s: %s", model.study, model.season, model.detail)


def _failures(models: list[ModelOutcome]) -> list[str]:
    """Describe the failed models, with one line for all the seasons that a study failed for the same cause."""
    seasons = defaultdict(list)
    for model in models:
        if model.status == "failed":
            seasons[model.study, model.detail].append(model.season)
    return [f"The {study} model of {', '.join(names)} failed: {cause}" for (study, cause), names in seasons.items()]

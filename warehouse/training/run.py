"""Deciding which models need training, and keeping the model tables in step with the studies."""

import gc
from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass, field

from duckdb import DataError, DuckDBPyConnection, IntegrityError

from warehouse.errors import WarehouseError
from warehouse.studies import Study
from warehouse.studies.built_in import BUILT_IN, PROJECTIONS
from warehouse.training import store
from warehouse.training.outcomes import ModelOutcome
from warehouse.training.players.impact import estimate_impact
from warehouse.training.players.league import read_seasons
from warehouse.training.players.projections import Projection, plan_projections
from warehouse.training.training_sets import TrainingSet, read_training_sets

_BEHIND = ("waiting", "failed")
_KEPT = "Its earlier model is kept; `npbn retrain --prune` deletes it."


def train_models(
    connection: DuckDBPyConnection,
    studies: list[Study],
    *,
    unreadable: Mapping[str, Exception] | None = None,
    seasons: Collection[str] | None = None,
    force: bool = False,
    prune: bool = False,
    on_progress: Callable[[ModelOutcome], None] | None = None,
) -> list[ModelOutcome]:
    """Train each model that uses one of ``seasons`` (any, by default) and whose rows or settings have changed.

    A model that can no longer be trained fails and keeps its rows, unless ``prune`` deletes them.
    So do those of the ``unreadable`` studies, whatever ``prune`` says. The models of any other study are deleted.
    """
    sources = dict(connection.execute("SELECT DISTINCT season, source FROM player_seasons ORDER BY 1").fetchall())
    trainer = _Trainer(connection, sources, seasons, force, prune, on_progress)
    # The user's studies come last, since their queries may read impact and projections.
    for study in (study for study in studies if study.name in BUILT_IN):
        trainer.train_study(study)
    trainer.train_players()
    for study in (study for study in studies if study.name not in BUILT_IN):
        trainer.train_study(study)

    unreadable = unreadable or {}
    for name, error in unreadable.items():
        trainer.fail_study(name, _cause(error))

    names = {study.name for study in studies} | unreadable.keys()
    for name, stored in connection.execute("SELECT study, list(season) FROM models GROUP BY study").fetchall():
        if name not in names:
            store.delete_models(connection, name, stored)
    skipped = [model for model in store.read_pending(connection) if model[:2] in trainer.skipped]
    store.store_pending(connection, skipped + [done for done in trainer.outcomes if done.status in _BEHIND])
    return trainer.outcomes


@dataclass
class _Trainer:
    connection: DuckDBPyConnection
    sources: dict[str, str]
    """The source of each stored season, oldest first."""
    seasons: Collection[str] | None
    force: bool
    prune: bool
    on_progress: Callable[[ModelOutcome], None] | None
    outcomes: list[ModelOutcome] = field(default_factory=list)
    skipped: set[tuple[str, str]] = field(default_factory=set)

    def train_study(self, study: Study) -> None:
        stored = self.connection.execute("SELECT season, input_hash FROM models WHERE study = ?", [study.name])
        hashes = dict(stored.fetchall())
        try:
            sets = read_training_sets(self.connection, study, self.sources)
        except Exception as error:
            self.fail_study(study.name, f"npbn.toml, studies.{study.name}.query: {_cause(error)}")
            return
        trained, obsolete = self._train_all(study.name, sets, hashes, one_model=study.seasons is not None)
        self.connection.begin()
        try:
            store.store_models(self.connection, study.name, trained)
            store.delete_models(self.connection, study.name, obsolete)
        except (ValueError, TypeError, DataError, IntegrityError) as error:  # an answer that its table cannot hold
            self.connection.rollback()
            self.fail_study(study.name, f"its answers could not be stored: {error}")
        else:
            self.connection.commit()

    def fail_study(self, name: str, cause: str) -> None:
        """Report a failure of the whole study, under the latest season."""
        self.outcomes = [outcome for outcome in self.outcomes if outcome.study != name]
        for season in list(self.sources)[-1:]:
            self._report(ModelOutcome(name, season, "failed", cause))

    def train_players(self) -> None:
        """Impact takes a few milliseconds a season, so it is always worked out. The projections read it."""
        seasons = read_seasons(self.connection)
        try:
            impact = estimate_impact([season for season in seasons if not season.shortage])
            jobs = plan_projections(seasons, impact)
        except Exception as error:  # the statistics must be stored whatever they do to a model
            self.fail_study(PROJECTIONS, _cause(error))
            return
        store.store_impact(self.connection, impact)
        if self.prune:
            store.keep_only(self.connection, "player_impact", impact)
        hashes = dict(self.connection.execute("SELECT last_season, input_hash FROM projection_models").fetchall())
        trained, obsolete = self._train_all(PROJECTIONS, jobs, hashes)
        store.store_projections(self.connection, trained)
        store.delete_projections(self.connection, obsolete)
        being_played = [season.name for season in seasons[-1:] if season.games_left]
        store.keep_only(self.connection, "rest_of_season", being_played)

    def _train_all(
        self, name: str, jobs: Sequence[TrainingSet | Projection], hashes: dict[str, str], one_model: bool = False
    ) -> tuple[dict[str, store.Tables], set[str]]:
        """The new tables by season, and the seasons whose stored models should go."""
        trained, obsolete = {}, set()
        unasked = set() if one_model and jobs else hashes.keys() - {job.season for job in jobs}
        for job in jobs:
            if self.seasons is not None and set(self.seasons).isdisjoint(job.seasons):
                self.skipped.add((name, job.season))
                continue
            outcome, tables = self._train(name, job, hashes.get(job.season))
            if tables:
                trained[job.season] = tables
            # A pool of `seasons` takes the place of whatever the study had before.
            replaced = set(hashes) if one_model else hashes.keys() & {job.season}
            if outcome.status not in _BEHIND:
                obsolete |= replaced - {job.season}
            elif replaced and self.prune:
                obsolete |= replaced
            elif replaced and not (outcome.status == "waiting" and job.may_wait):
                outcome = outcome._replace(status="failed", detail=f"{outcome.detail.rstrip('.')}. {_KEPT}")
            self._report(outcome)
        for season in sorted(unasked):
            if self.prune:
                obsolete.add(season)
            else:
                self._report(ModelOutcome(name, season, "failed", f"the study has no rows in this season. {_KEPT}"))
        return trained, obsolete

    def _train(
        self, name: str, job: TrainingSet | Projection, stored_hash: str | None
    ) -> tuple[ModelOutcome, store.Tables | None]:
        key = (name, job.season)
        if job.input_hash == stored_hash and not self.force:
            return ModelOutcome(*key, "unchanged", job.size), None
        if shortage := job.shortage:
            return ModelOutcome(*key, "waiting", shortage), None
        try:
            tables = _tables_of(job)
        except Exception as error:  # even a fault of ours must cost this model alone
            return ModelOutcome(*key, "failed", _cause(error)), None
        gc.collect(0)  # networks refer to themselves, and the command seldom collects: they would pile up
        arcs = f", {len(tables['arcs'])} arcs" if "arcs" in tables else ""
        return ModelOutcome(*key, "trained", job.size + arcs), tables

    def _report(self, outcome: ModelOutcome) -> None:
        self.outcomes.append(outcome)
        if self.on_progress:
            self.on_progress(outcome)


def _tables_of(job: TrainingSet | Projection) -> store.Tables:
    if isinstance(job, Projection):
        return job.tables()
    from warehouse.training.tables import model_tables  # loads pgmpy and Numba

    return model_tables(job)


def _cause(error: Exception) -> str:
    return str(error) if isinstance(error, ValueError | WarehouseError) else f"{type(error).__name__}: {error}"

"""Deciding which models need training, and keeping the model tables in step with the studies."""

import hashlib
from collections.abc import Callable, Collection
from importlib.metadata import version
from typing import Literal, NamedTuple

import msgspec
import pandas as pd
from duckdb import DuckDBPyConnection

from warehouse.studies import Study
from warehouse.training.players import Sample, read_samples
from warehouse.training.store import Tables, delete_models, store_models


class ModelOutcome(NamedTuple):
    study: str
    season: str
    status: Literal["trained", "unchanged", "waiting", "failed"]
    detail: str


def train_models(
    connection: DuckDBPyConnection,
    studies: list[Study],
    *,
    seasons: Collection[str] | None = None,
    force: bool = False,
    on_progress: Callable[[ModelOutcome], None] | None = None,
) -> list[ModelOutcome]:
    """Train each model that uses one of ``seasons`` (any, by default) and whose players or settings have changed.

    A model that fails keeps its old rows. Models that the studies no longer ask for are deleted.
    """
    stored = [row[0] for row in connection.execute("SELECT DISTINCT season FROM player_seasons ORDER BY 1").fetchall()]
    rows = connection.execute("SELECT study, season, input_hash FROM models").fetchall()
    hashes = {(study, season): input_hash for study, season, input_hash in rows}
    obsolete = set(hashes)
    outcomes = []
    for study in studies:
        trained: list[Tables] = []
        for sample in read_samples(connection, study, stored):
            key = (study.name, sample.season)
            if not sample.shortage:
                obsolete.discard(key)
            if seasons is not None and set(seasons).isdisjoint(sample.seasons):
                continue
            outcome, tables = _train(study, sample, None if force else hashes.get(key))
            if tables:
                trained.append(tables)
            if outcome.status == "failed":  # a pooled study's last good model may be filed under an earlier season
                obsolete -= {(study.name, season) for season in sample.seasons}
            outcomes.append(outcome)
            if on_progress:
                on_progress(outcome)
        store_models(connection, trained)
    delete_models(connection, obsolete)
    return outcomes


def _train(study: Study, sample: Sample, stored_hash: str | None) -> tuple[ModelOutcome, Tables | None]:
    key = (study.name, sample.season)
    if sample.shortage:
        return ModelOutcome(*key, "waiting", sample.shortage), None
    size = f"{len(sample.players)} players"
    if len(sample.seasons) > 1:
        size += f" of {len(sample.seasons)} seasons"
    input_hash = _input_hash(study, sample)
    if input_hash == stored_hash:
        return ModelOutcome(*key, "unchanged", size), None

    from warehouse.training.tables import model_tables  # loads pgmpy and Numba

    try:
        tables = model_tables(study, sample, input_hash)
    except ValueError as error:
        return ModelOutcome(*key, "failed", str(error)), None
    return ModelOutcome(*key, "trained", f"{size}, {len(tables['arcs'])} arcs"), tables


def _input_hash(study: Study, sample: Sample) -> str:
    # A new release may compute differently, so it counts as a change of settings.
    digest = hashlib.sha256(msgspec.json.encode([version("pgmpy-npbn"), study]))
    digest.update(pd.util.hash_pandas_object(sample.players, index=False).to_numpy().tobytes())
    return digest.hexdigest()

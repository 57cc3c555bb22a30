"""An in-memory warehouse to train on, without the fetching and publishing around it."""

import json
import tomllib
from functools import cache

import duckdb

from ingest.checks import check_index, check_season
from tests.support.nba_seasons import generated_index, response
from warehouse import clock
from warehouse.answers.models import read_record
from warehouse.storage.players import apply_index, store_index
from warehouse.storage.schema import migrate
from warehouse.storage.statistics import CheckedSeason, store_season
from warehouse.studies import parse_studies
from warehouse.training import train_models


def warehouse_of(*seasons):
    connection = duckdb.connect()
    migrate(connection)
    store(connection, *seasons)
    return connection


def store(connection, *seasons, source="nba.com"):
    for season in seasons:
        raw = season.raw(source)
        store_season(connection, CheckedSeason(raw, check_season(raw), clock.now()))
    store_index(connection, _index())
    apply_index(connection)


@cache
def _index():
    return check_index(json.dumps(response(generated_index())).encode())


def studies_of(toml, connection=None):
    """The studies of an npbn.toml, by name."""
    return {study.name: study for study in parse_studies(tomllib.loads(toml).get("studies", {}), connection)}


def train(connection, toml="", **options):
    """Train the studies that `toml` defines, or else the paper's. Returns their outcomes by study and season."""
    named = tomllib.loads(toml).get("studies", ["paper"])
    studies = [study for name, study in studies_of(toml, connection).items() if name in named]
    outcomes = train_models(connection, studies, **options)
    return {(done.study, done.season): done for done in outcomes if done.study in named}


def read_model(connection, season, study="paper"):
    return read_record(connection, season, study).as_network()


def read_players(connection, season, study="paper"):
    return read_record(connection, season, study).players(connection)


def column(connection, sql):
    return [value for (value,) in connection.execute(sql).fetchall()]

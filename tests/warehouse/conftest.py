import shutil
from datetime import UTC, datetime

import pytest

from tests.support.forks import npbn
from tests.support.nba_seasons import WHOLE_LEAGUE
from tests.support.nba_server import NbaServer
from tests.support.service import Service


@pytest.fixture(scope="session")
def demo(tmp_path_factory, _one_season):
    """A service that has fetched a season and then run `npbn demo`, which printed `demo.output`."""
    with NbaServer() as nba:
        service = Service(tmp_path_factory.mktemp("demo"), nba)
        shutil.copytree(_one_season.db.parent, service.db.parent)
        service.before = service.db.read_bytes()
        service.output = npbn("demo", db=service.db, base_url=nba.url).stdout
    return service


@pytest.fixture(scope="session")
def demo_db(demo):
    """A warehouse that holds the demo's seasons. Copy it before changing it."""
    return demo.db.with_stem("npbn-demo")


@pytest.fixture
def service(tmp_path):
    """No warehouse yet, and a stand-in for NBA.com."""
    with NbaServer() as nba:
        yield Service(tmp_path, nba)


@pytest.fixture(scope="session")
def _one_season(tmp_path_factory):
    with NbaServer() as nba:
        service = Service(tmp_path_factory.mktemp("one_season"), nba)
        service.succeed("refresh", "--seasons", "2019-20")
    return service


@pytest.fixture
def stocked(service, _one_season):
    """A service that has fetched 2019-20, five minutes ago."""
    shutil.copytree(_one_season.db.parent, service.db.parent)
    service.now = service.now.replace(minute=5)
    return service


@pytest.fixture(scope="session")
def _first_season(tmp_path_factory):
    with NbaServer(WHOLE_LEAGUE) as nba:
        service = Service(tmp_path_factory.mktemp("first_season"), nba)
        service.now = datetime(1997, 8, 1, tzinfo=UTC)
        service.succeed("refresh")
    return service


@pytest.fixture
def whole_league(service, _first_season):
    """A service in the summer of 1997 that is up to date: it has all of 1996-97, which is final."""
    shutil.copytree(_first_season.db.parent, service.db.parent)
    service.now, service.nba.n_players = _first_season.now, WHOLE_LEAGUE
    return service

import shutil

import pytest

from tests.support.nba_server import NbaServer
from tests.support.service import Service
from warehouse.settings import load_settings


@pytest.fixture(scope="session")
def demo_db(tmp_path_factory):
    """A warehouse that holds the demo's season. Copy it before changing it."""
    from warehouse.loading.offline import demo

    db = tmp_path_factory.mktemp("demo") / "demo.duckdb"
    assert demo(load_settings(db=db)).errors == []
    return db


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

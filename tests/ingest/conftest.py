import pytest

from tests.support.nba_seasons import generated_season
from tests.support.nba_server import NbaServer


@pytest.fixture
def nba():
    with NbaServer() as server:
        yield server


@pytest.fixture
def season():
    return generated_season("2019-20", n_players=60)

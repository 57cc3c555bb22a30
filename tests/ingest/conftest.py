import itertools

import pandas as pd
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


@pytest.fixture
def save(tmp_path):
    """Write a frame as CSV, or text or bytes as they are."""
    numbers = itertools.count(1)

    def write(content, extension=".csv"):
        path = tmp_path / f"file{next(numbers)}{extension}"
        content = content.to_csv(index=False) if isinstance(content, pd.DataFrame) else content
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return path

    return write

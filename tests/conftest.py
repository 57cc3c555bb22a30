"""Fixtures for the whole suite: the reference data, and a guard that keeps every test off NBA.com."""

import os
from pathlib import Path

import pandas as pd
import pytest

pytest.register_assert_rewrite("tests.support")


@pytest.fixture(autouse=True, scope="session")
def _isolated_settings(tmp_path_factory):
    """No test can reach NBA.com or the user's own warehouse, even if it forgets to say where to go."""
    with pytest.MonkeyPatch.context() as patch:
        for name in [name for name in os.environ if name.startswith("NPBN_") and name != "NPBN_TEST_DATA"]:
            patch.delenv(name)
        patch.setenv("NPBN_BASE_URL", "http://127.0.0.1:9/stats")
        patch.setenv("NPBN_DB", str(tmp_path_factory.mktemp("default") / "npbn.duckdb"))
        no_settings = tmp_path_factory.mktemp("settings") / "npbn.toml"
        no_settings.touch()
        patch.setenv("NPBN_CONFIG", str(no_settings))
        yield


@pytest.fixture(scope="session")
def reference_data():
    folder = Path(os.environ.get("NPBN_TEST_DATA", Path(__file__).parents[2] / "shared" / "data"))
    if not folder.is_dir():
        pytest.skip("the reference data may not be redistributed; point NPBN_TEST_DATA at a copy")
    return folder.resolve()


@pytest.fixture
def nba_table(reference_data):
    """The 445 qualified players of 2019-20: PLAYER_ID, TEAM and the 14 variables."""
    return pd.read_csv(reference_data / "nba" / "variables_2019-20.csv")


@pytest.fixture
def nba_players(nba_table):
    return nba_table.drop(columns=["PLAYER_ID", "TEAM"])


@pytest.fixture
def nba_tiers():
    box_score = ["MIN", "USG", "AST", "AST_RATIO", "OREB", "DREB", "TO_RATIO", "EFG", "FTA_RATE", "PACE"]
    return [["AGE"], box_score, ["OFFRTG", "DEFRTG"], ["WIN"]]

"""One generated season in the forms that people save, and the players that each must give."""

import pandas as pd
import pytest

from ingest.checks import check_season
from ingest.saved import read_files

PAGE_LABELS = {
    "PLAYER_NAME": "Player", "TEAM_ABBREVIATION": "Team", "OFF_RATING": "OffRtg", "DEF_RATING": "DefRtg",
    "NET_RATING": "NetRtg", "AST_PCT": "AST%", "AST_RATIO": "AST\u00a0Ratio", "OREB_PCT": "OREB%", "DREB_PCT": "DREB%",
    "TM_TOV_PCT": "TO\u00a0Ratio", "EFG_PCT": "eFG%", "TS_PCT": "TS%", "USG_PCT": "USG%",
}  # fmt: skip


@pytest.fixture
def joined(season):
    """API names and fractions, with minutes per game and the other counts as totals."""
    return season.advanced.join(season.base[["FTA", "OREB", "AST", "PTS"]])


@pytest.fixture
def page(joined):
    """Page labels and percentages, with no IDs and no win percentage."""
    table = joined.drop(columns=["PLAYER_ID", "TEAM_ID", "W_PCT"]).rename(columns=PAGE_LABELS)
    return table.assign(**{label: (table[label] * 100).round(1) for label in table if label.endswith("%")})


@pytest.fixture
def per_game(season):
    counts = ["MIN", "FGA", "FTA", "OREB", "AST", "PTS"]
    return season.base.assign(**{name: (season.base[name] / season.base["GP"]).round(1) for name in counts})


@pytest.fixture
def load():
    def read(*paths):
        [raw] = read_files(paths, "2019-20")
        return check_season(raw)

    return read


@pytest.fixture
def assert_fetched(season):
    """Assert that tables hold the players that fetching gives. WIN may differ by its last digit."""
    expected = check_season(season.raw()).players.set_index("player_name").drop(columns="player_id")

    def check(tables, ignoring=()):
        players = tables.players.set_index("player_name").drop(columns="player_id").sort_index()
        exact = expected.columns.difference(["win", *ignoring])
        pd.testing.assert_frame_equal(players[exact], expected[exact], check_exact=True)
        pd.testing.assert_series_equal(players["win"], expected["win"], rtol=0, atol=0.1001)

    return check

"""NBA.com's own tables, fetched from the replay and read from files that people saved."""

import numpy as np
import pandas as pd
import pytest

from ingest.calendar import parse_seasons
from ingest.checks import check_index, check_season
from ingest.client import StatsClient
from ingest.errors import IngestError, SeasonEmpty
from ingest.saved import read_files
from ingest.variables import VARIABLES
from tests.support.nba_server import replay


@pytest.fixture(scope="module")
def client(reference_data):
    with replay(reference_data) as url:
        yield StatsClient(url, timeout=60, retries=0, request_gap=0)


@pytest.fixture(scope="module")
def fetched(client):
    return check_season(client.season("2019-20")).players


@pytest.fixture
def imported(reference_data):
    def read(*names, season=None):
        return [check_season(raw) for raw in read_files([reference_data / "nba" / name for name in names], season)]

    return read


def test_2019_20_gives_the_reference_table(fetched, nba_table):
    qualified = fetched[fetched["qualified"]].rename(columns=str.upper).reset_index()
    expected = nba_table.sort_values("PLAYER_ID", ignore_index=True)
    assert (len(fetched), len(qualified)) == (529, 445)
    assert list(expected.columns[2:]) == list(VARIABLES)
    pd.testing.assert_frame_equal(qualified[expected.columns], expected, rtol=0, atol=1e-12)


def test_every_season_passes_and_imports_as_it_is_fetched(client, imported):
    seasons = parse_seasons("2000-01:2023-24")
    saved = imported(*(f"responses/{season}.{table}.json.gz" for season in seasons for table in ("base", "advanced")))
    for season, tables in zip(seasons, saved, strict=True):
        expected = check_season(client.season(season))
        pd.testing.assert_frame_equal(tables.players, expected.players)
        pd.testing.assert_frame_equal(tables.base, expected.base[tables.base.columns], check_dtype=False)
        assert not expected.players.query("qualified").isna().any(axis=None)


def test_an_unstarted_season_and_the_index(client):
    with pytest.raises(SeasonEmpty):
        check_season(client.season("2025-26"))
    assert check_index(client.player_index())["position"].count() == 5046 - 49


@pytest.mark.parametrize(
    "files",
    [
        ["nba_api_joined_2019-20.csv"],
        ["nba_api_advanced_2019-20.csv", "nba_api_base_2019-20.csv"],
        ["page_joined_2019-20.csv"],
    ],
    ids=str,
)
def test_saved_files_give_the_fetched_season_up_to_their_rounding(fetched, imported, files):
    [tables] = imported(*(f"saved/{name}" for name in files), season="2019-20")
    # The files were saved in different years, between which NBA.com respelled some names.
    order = ["team", "gp", "min", "pace"]
    ours, theirs = (players.sort_values(order, ignore_index=True) for players in (tables.players, fetched))
    pd.testing.assert_frame_equal(ours[[*order, "qualified"]], theirs[[*order, "qualified"]])
    for name in map(str.lower, VARIABLES):
        last_digit = {"fta_rate": 0.034, "offrtg": 0.1}.get(name, 0)
        np.testing.assert_allclose(ours.query("qualified")[name], theirs.query("qualified")[name], 0, last_digit + 1e-9)
    assert tables.base.empty


@pytest.mark.parametrize(
    ("file", "cause"),
    [
        ("page_advanced_no_header_2019-20.csv", "no column names were found"),
        ("basketball_reference_2024-25.csv", "missing: .*WIN.*OFFRTG, DEFRTG.*PACE"),
    ],
)
def test_unusable_files_are_refused(imported, file, cause):
    with pytest.raises(IngestError, match=cause):
        imported(f"saved/{file}")


def test_early_recordings_made_two_days_apart_pass(imported):
    [tables] = imported(
        "recorded/2025-26.advanced.november-25.json.gz", "recorded/2025-26.base-pergame.november-27.json.gz"
    )
    assert (tables.season, len(tables.players)) == ("2025-26", 470)

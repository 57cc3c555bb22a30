"""NBA.com's own tables, fetched from the replay and read from files that people saved."""

import numpy as np
import pandas as pd
import pytest

from ingest.calendar import is_whole_season, parse_seasons
from ingest.checks import check_index, check_playoffs, check_season, check_teams
from ingest.client import StatsClient
from ingest.errors import IngestError, SeasonEmpty
from ingest.saved import KnownPlayer, read_files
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
        assert is_whole(expected)


def is_whole(tables):
    players = tables.players
    return is_whole_season(tables.season, (players["gp"] * players["min"]).sum(), players["gp"].min())


def test_the_teams_and_playoffs_of_every_season_pass(client):
    for season in parse_seasons("2000-01:2022-23"):
        teams = check_teams(client.teams(season)).set_index("team_name")
        playoffs = check_playoffs(client.playoffs(season)).players.set_index("player_name")
        assert teams.notna().all(axis=None)
        if season == "2015-16":
            assert (teams["win"]["Golden State Warriors"], playoffs["gp"]["Stephen Curry"]) == (89.0, 18)


def test_the_top_scorers_are_not_the_whole_league(imported):
    [tables] = imported("saved/faulty/top_250_scorers_2019-20.csv")
    assert (len(tables.players), is_whole(tables)) == (250, False)


def test_a_page_without_ids_finds_its_players(fetched, reference_data):
    known = [KnownPlayer(*row, "2019-20") for row in fetched[["player_id", "player_name"]].itertuples(index=False)]
    [raw] = read_files([reference_data / "nba/saved/page_joined_2019-20.csv"], known_players=known)
    both = check_season(raw).players.merge(fetched, on="player_id")
    assert len(both) >= 520  # The rest have changed their names since.
    assert both["pace_x"].tolist() == both["pace_y"].tolist()


def test_an_unstarted_season_and_the_index(client):
    with pytest.raises(SeasonEmpty):
        check_season(client.season("2025-26"))
    assert check_index(client.player_index())["position"].count() == 5046 - 49


@pytest.mark.parametrize(
    "files",
    [
        ["nba_api_joined_2019-20.csv"],
        ["nba_api_advanced_2019-20.csv", "nba_api_base_2019-20.csv"],
        ["nba_api_advanced_2019-20.csv", "faulty/nba_api_usage_2019-20.csv", "nba_api_base_2019-20.csv"],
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
        ("faulty/minutes_partly_totals_2019-20.csv", "MIN is too small"),
        ("faulty/ratings_swapped_2019-20.csv", "OFFRTG − DEFRTG must equal"),
        ("faulty/playoffs_advanced_2015-16.csv faulty/playoffs_base_2015-16.csv", "looks like the playoffs"),
    ],
)
def test_unusable_files_are_refused(imported, file, cause):
    with pytest.raises(IngestError, match=cause):
        imported(*(f"saved/{name}" for name in file.split()))


def test_early_recordings_made_two_days_apart_pass(imported):
    [tables] = imported(
        "recorded/2025-26.advanced.november-25.json.gz", "recorded/2025-26.base-pergame.november-27.json.gz"
    )
    assert (tables.season, len(tables.players)) == ("2025-26", 470)

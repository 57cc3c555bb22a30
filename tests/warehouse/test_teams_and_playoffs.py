"""Teams and playoffs come with a refresh, and never hold the players' season back."""

from datetime import UTC, datetime

import duckdb
import pytest

from tests.support import nba_faults as faults
from tests.support.nba_seasons import WHOLE_LEAGUE, generated_season

REFRESH = ("refresh", "--seasons", "2019-20")


def asked_for(service, table):
    return [request.season for request in service.nba.requests if request.table == table]


def test_teams_are_stored_in_the_players_units_and_under_their_abbreviations(stocked):
    served = stocked.nba.season("2019-20")
    teams = served.teams_advanced.merge(served.teams_four_factors[["TEAM_ID", "OPP_TOV_PCT"]]).sort_values("TEAM_ID")
    abbreviations = dict(zip(served.advanced["TEAM_ID"], served.advanced["TEAM_ABBREVIATION"], strict=True))

    stored = stocked.query("SELECT team, offrtg, win, opp_to_ratio FROM team_seasons ORDER BY team_id")

    assert stored == [
        (abbreviations[t.TEAM_ID], t.OFF_RATING, pytest.approx(100 * t.W_PCT), pytest.approx(100 * t.OPP_TOV_PCT))
        for t in teams.itertuples()
    ]
    assert stocked.seasons("playoff_seasons") == []


def test_a_plain_refresh_adds_playoffs_to_stored_seasons_once(whole_league):
    service = whole_league

    assert "Stored the playoffs of 1 season" in service.succeed("refresh", playoffs="true").stdout
    assert "up to date" in service.succeed("refresh", playoffs="true").stdout

    assert [request.table for request in service.nba.requests] == ["playoffs Advanced", "playoffs Base"]
    served = service.nba.season("1996-97").playoffs.advanced.sort_values("PLAYER_ID")
    stored = service.query("SELECT player_id, gp, offrtg FROM playoff_seasons WHERE position NOT NULL ORDER BY 1")
    assert stored == list(served[["PLAYER_ID", "GP", "OFF_RATING"]].itertuples(index=False, name=None))


def test_playoffs_that_have_not_begun_are_no_cause_for_a_warning(service):
    service.nba.seasons["2019-20"] = generated_season("2019-20", games=5)
    for month, requests in [(3, []), (4, ["2019-20"])]:
        service.now = datetime(2020, month, 10, tzinfo=UTC)
        assert "Warning" not in service.succeed(*REFRESH, playoffs="true").stderr
        assert asked_for(service, "playoffs Advanced") == requests


def test_failed_teams_and_playoffs_are_a_warning_and_come_with_the_next_refresh(service):
    service.now, service.nba.n_players = datetime(1997, 8, 1, tzinfo=UTC), WHOLE_LEAGUE
    for fault in (faults.reset, faults.empty, faults.status(500), faults.without_column("GP")):
        for table in ("teams Advanced", "playoffs Advanced"):
            service.nba.fail(fault, table=table)

        warnings = service.succeed("refresh", playoffs="true").stderr.split("Warning:")[1:]

        assert ["teams" in warnings[0], "playoffs" in warnings[1]] == [True, True]
        assert (service.seasons("player_seasons"), service.seasons("team_seasons")) == (["1996-97"], [])
        service.succeed("status", "--check")
        service.nba.heal()

    service.succeed("refresh", playoffs="true")
    assert service.seasons("team_seasons") == service.seasons("playoff_seasons") == ["1996-97"]
    assert service.nba.seasons_requested() == ["1996-97"]


def test_an_old_snapshot_of_the_teams_does_not_replace_the_stored_one(stocked):
    before = stocked.query("FROM team_seasons")
    served, early = stocked.nba.season("2019-20"), generated_season("2019-20", games=20)
    served.teams_advanced, served.teams_four_factors = early.teams_advanced, early.teams_four_factors

    assert "much smaller" in stocked.succeed(*REFRESH).stderr
    assert stocked.query("FROM team_seasons") == before


def test_retrain_rebuilds_them_offline(stocked):
    stocked.succeed(*REFRESH, playoffs="true")
    before = stocked.contents()
    with duckdb.connect(stocked.db) as connection:
        connection.execute("UPDATE team_seasons SET win = 0; UPDATE playoff_seasons SET win = 0")
    stocked.nba.requests.clear()

    stocked.succeed("retrain")

    assert stocked.contents() == before
    assert stocked.nba.requests == []

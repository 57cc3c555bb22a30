from dataclasses import replace

import pandas as pd
import pytest

from ingest.calendar import is_over, is_whole_season
from ingest.checks import check_index, check_playoffs, check_season, check_teams
from warehouse.loading.demo_league import SEASONS, simulated_league


@pytest.fixture(scope="module")
def league():
    return simulated_league()


@pytest.fixture(scope="module")
def tables(league):
    """Checked as real seasons are, with every identity and relation."""
    return [check_season(replace(season.players, source="nba.com")) for season in league.seasons]


def test_the_league_is_seeded_and_says_that_it_is_simulated(league):
    assert simulated_league() == league
    assert {(season.players.source, season.teams.source) for season in league.seasons} == {("simulated",) * 2}


def test_players_and_teams_are_plainly_invented(tables):
    players = pd.concat(season.players for season in tables)
    assert players["player_name"].str.fullmatch(r"Player \d{3}").all()
    assert players["team"].str.fullmatch(r"T\d\d").all()
    assert (players["player_id"] < 0).all()


def test_every_season_but_the_last_is_whole_and_has_playoffs(league, tables):
    assert [season.season for season in tables] == [*SEASONS, SEASONS[-1]]
    for served, checked in zip(league.seasons, tables, strict=True):
        players, over = checked.players, checked.season != SEASONS[-1]
        assert is_whole_season(checked.season, (players["gp"] * players["min"]).sum(), players["gp"].min()) == over
        assert is_over(checked.season, served.fetched_at) == over
        assert check_teams(served.teams)["win"].mean() == pytest.approx(50, abs=0.05)
        if over:
            assert check_playoffs(replace(served.playoffs, source="nba.com")).players["team"].nunique() == 16


def test_a_later_day_adds_to_an_earlier_one(tables):
    earlier, later = (season.base.set_index("player_id")[["gp", "pts", "stl"]] for season in tables[-2:])
    added = later - earlier
    assert (added.min().min(), added["gp"].max()) == (0, 4)


def test_most_players_return_a_year_older_with_much_the_same_game(tables):
    both = tables[0].players.merge(tables[1].players, on="player_id").query("qualified_x and qualified_y")
    assert 0.75 < len(both) / tables[0].players["qualified"].sum() < 0.95
    assert (both["age_y"] == both["age_x"] + 1).all()
    assert 0.1 < (both["team_x"] != both["team_y"]).mean() < 0.4
    for name in ("usg", "ast", "dreb"):
        assert 0.7 < both[f"{name}_x"].corr(both[f"{name}_y"]) < 0.98


def test_everyone_has_a_position_and_a_height_that_suit_his_game(league, tables):
    players = tables[-1].players.merge(check_index(league.index), on=["player_id", "player_name"])
    assert players[["position", "height", "weight"]].count().tolist() == [len(tables[-1].players)] * 3
    means = players.groupby("position")[["ast", "oreb", "height"]].mean()
    assert means.idxmax().tolist() == ["G", "C", "C"]

"""Tables whose values are all believable, but whose columns no longer fit together."""

import numpy as np
import pytest

from ingest.checks import check_season
from ingest.errors import IngestError
from ingest.saved import read_files
from ingest.variables import VARIABLES
from tests.support.nba_seasons import generated_season


@pytest.fixture
def season():
    return generated_season("2019-20", n_players=450)


def bare(season):
    """Only what the variables need, so that no identity can be checked."""
    needed = [
        "PLAYER_ID",
        "PLAYER_NAME",
        "TEAM_ABBREVIATION",
        "GP",
        *(v.column for v in VARIABLES.values() if v.column),
    ]
    season.advanced, season.base = season.advanced[needed].copy(), season.base[["PLAYER_ID", "FGA", "FTA"]].copy()
    return season


def swap(table, one, other):
    table[[one, other]] = table[[other, one]].to_numpy()


@pytest.mark.parametrize("source", ["nba.com", "import"])
@pytest.mark.parametrize(
    ("one", "other", "cause"),
    [
        ("OFF_RATING", "DEF_RATING", "OFFRTG − DEFRTG must equal"),
        ("W", "L", "must equal W / GP"),
        ("EFG_PCT", "TS_PCT", "TS must equal"),
        ("AST_RATIO", "TM_TOV_PCT", "AST_RATIO must equal"),
        ("AST_PCT", "USG_PCT", "USG must rise"),
    ],
)
def test_swapped_columns_are_named(season, source, one, other, cause):
    swap(season.advanced, one, other)
    with pytest.raises(IngestError, match=cause):
        check_season(season.raw(source))


def test_without_other_columns_the_sign_shows_a_swap(season):
    swap(bare(season).advanced, "OFF_RATING", "DEF_RATING")
    with pytest.raises(IngestError, match=r"WIN .* must rise with OFFRTG − DEFRTG, but the rank correlation is -0"):
        check_season(season.raw())


@pytest.mark.parametrize("name", [name for name, variable in VARIABLES.items() if variable.column])
def test_any_variable_that_was_sorted_on_its_own_is_named(season, name):
    column = VARIABLES[name].column
    season.advanced[column] = np.sort(season.advanced[column])
    with pytest.raises(IngestError, match=rf"refused: [^.]*\b{name}\b"):
        check_season(season.raw())


@pytest.mark.parametrize("name", ["OFFRTG", "AST", "AST_RATIO", "OREB", "DREB", "TO_RATIO", "EFG", "USG", "PACE"])
def test_a_sorted_variable_is_named_even_with_only_the_needed_columns(season, name):
    column = VARIABLES[name].column
    bare(season).advanced[column] = np.sort(season.advanced[column])
    with pytest.raises(IngestError, match=rf"refused: [^.]*\b{name}\b"):
        check_season(season.raw())


def test_free_throws_per_36_minutes_are_named_even_without_points(season):
    season.base["FTA"] = (season.base["FTA"] * 36 / season.advanced["MIN"]).round()
    with pytest.raises(IngestError, match=r"TS must equal .* FTA"):
        check_season(season.raw())
    with pytest.raises(IngestError, match=r"FTA .*must"):
        check_season(bare(season).raw())


@pytest.mark.parametrize("per_game_rows", [1, 225])
def test_minutes_that_turn_into_totals_are_named(season, save, per_game_rows):
    table = season.advanced.assign(FTA=season.base["FTA"], MIN=season.base["MIN"])
    table.loc[: per_game_rows - 1, "MIN"] = season.advanced["MIN"]
    with pytest.raises(IngestError, match=r"MIN is too small .* 'Player 000'"):
        check_season(*read_files([save(table)], "2019-20"))


def test_a_few_odd_rows_do_not_hold_back_a_season(season):
    season.advanced.loc[:3, "NET_RATING"] = 99
    assert len(check_season(season.raw()).players) == 450


@pytest.mark.parametrize("games", [1, 2, 5, 10, 11, 12, 14, 20, 40])
def test_every_stage_of_a_season_passes_even_if_a_game_ends_between_the_requests(games):
    for seed in range(3):
        season = generated_season("2019-20", 450, games, seed)
        check_season(season.raw())
        season.base = generated_season("2019-20", 450, games + 1, seed).base
        assert len(check_season(season.raw()).players) == 450

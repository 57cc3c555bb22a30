from dataclasses import replace

import pytest

from ingest.checks import check_playoffs, check_season, check_teams
from ingest.errors import IngestError, SeasonEmpty
from tests.support.nba_seasons import generated_season


def test_teams_come_in_the_players_units(season):
    advanced = {"GP": 82, "W": 41, "L": 41, "W_PCT": 0.5, "OFF_RATING": 115.5, "DEF_RATING": 115.4, "PACE": 101.56}
    factors = {
        "EFG_PCT": 0.541, "FTA_RATE": 0.244, "TM_TOV_PCT": 0.126, "OREB_PCT": 0.289, "OPP_EFG_PCT": 0.552,
        "OPP_FTA_RATE": 0.257, "OPP_TOV_PCT": 0.138, "OPP_OREB_PCT": 0.283,
    }  # fmt: skip
    season.teams_advanced.loc[0, list(advanced)] = list(advanced.values())
    season.teams_four_factors.loc[0, list(factors)] = list(factors.values())
    season.teams_four_factors = season.teams_four_factors[::-1]
    assert check_teams(season.teams_raw()).iloc[0].to_dict() == {
        "team_id": 1, "team_name": "Team 00", "gp": 82, "win": 50, "offrtg": 115.5, "defrtg": 115.4, "pace": 101.56,
        "efg": 54.1, "fta_rate": 0.244, "to_ratio": 12.6, "oreb": 28.9, "opp_efg": 55.2, "opp_fta_rate": 0.257,
        "opp_to_ratio": 13.8, "opp_oreb": 28.3,
    }  # fmt: skip


@pytest.mark.parametrize(
    ("table", "change", "cause"),
    [
        ("teams_advanced", lambda t: t[:16], "lists 16 teams, and the league had 30"),
        ("teams_advanced", lambda t: t.assign(GP=t["GP"] + 5), "W \\+ L must equal GP, .* 30 of 30 teams"),
        ("teams_advanced", lambda t: t.assign(OFF_RATING=t["DEF_RATING"], DEF_RATING=t["OFF_RATING"]), "OFFRTG − DEF"),
        ("teams_advanced", lambda t: t.assign(TEAM_ID=1), "teams are repeated: 'Team 01'"),
        ("teams_four_factors", lambda t: t.drop(columns="OPP_EFG_PCT"), "Four Factors .* missing: OPP_EFG_PCT"),
        ("teams_four_factors", lambda t: t.assign(TM_TOV_PCT=t["TM_TOV_PCT"] * 100), "TO_RATIO .* another unit"),
        ("teams_four_factors", lambda t: t[:0], "Four Factors .* no teams"),
    ],
)
def test_a_bad_table_of_teams_is_named(season, table, change, cause):
    setattr(season, table, change(getattr(season, table)))
    with pytest.raises(IngestError, match=cause) as refusal:
        check_teams(season.teams_raw())
    assert refusal.type is IngestError


def test_on_opening_night_only_some_teams_have_played():
    season = generated_season("2025-26", games=1)
    season.teams_advanced, season.teams_four_factors = season.teams_advanced[:4], season.teams_four_factors[:4]
    assert len(check_teams(season.teams_raw())) == 4


def test_tables_that_have_not_begun_have_an_error_of_their_own():
    with pytest.raises(SeasonEmpty, match="teams' Advanced table of 2025-26"):
        check_teams(generated_season("2025-26", n_players=0).teams_raw())
    with pytest.raises(SeasonEmpty, match="2025-26 playoffs"):
        check_playoffs(generated_season("2025-26", games=60).playoffs_raw())


def test_one_series_qualifies_in_the_playoffs(season):
    season.playoffs.advanced.loc[:2, ["GP", "MIN"]] = [[4, 6.0], [3, 30.0], [20, 5.9]]
    assert check_playoffs(season.playoffs_raw()).players["qualified"][:3].tolist() == [True, False, False]


def test_neither_part_of_a_season_passes_for_the_other(season):
    with pytest.raises(IngestError, match="SeasonType='Playoffs', not for the NBA's whole regular season"):
        check_season(season.playoffs_raw())
    with pytest.raises(IngestError, match=r"Base table .* SeasonType='Regular Season'"):
        check_playoffs(replace(season.playoffs_raw(), base=season.raw().base))

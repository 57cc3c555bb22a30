import dataclasses
import json

import numpy as np
import pandas as pd
import pytest

from ingest.checks import check_index, check_season
from ingest.checks.columns import MAX_ROWS
from ingest.errors import IngestError, SeasonEmpty
from tests.support.nba_seasons import generated_season, response

UNQUALIFIED = 9  # a row of the generated season


def players(season):
    return check_season(season.raw()).players


def test_the_variables_are_derived_in_their_units(season):
    served = {
        "AGE": 24, "MIN": 32.5, "W_PCT": 0.484, "OFF_RATING": 108.6, "DEF_RATING": 109.7, "AST_PCT": 0.165,
        "AST_RATIO": 19.1, "OREB_PCT": 0.07, "DREB_PCT": 0.181, "TM_TOV_PCT": 8.4, "EFG_PCT": 0.57, "USG_PCT": 0.205,
        "PACE": 99.72, "GP": 62, "FGA": 1,
    }  # fmt: skip
    season.advanced.loc[0, list(served)] = list(served.values())
    season.base.loc[0, ["FTA", "FGA"]] = [200, 800]
    assert players(season).iloc[0].to_dict() == {
        "player_id": 1001, "player_name": "Player 000", "team": "T00", "gp": 62, "qualified": True, "age": 24,
        "min": 32.5, "win": 48.4, "offrtg": 108.6, "defrtg": 109.7, "ast": 16.5, "ast_ratio": 19.1, "oreb": 7.0,
        "dreb": 18.1, "to_ratio": 8.4, "efg": 57.0, "usg": 20.5, "pace": 99.72, "fta_rate": 0.25,
    }  # fmt: skip


def test_ten_games_and_six_minutes_qualify(season):
    season.advanced.loc[:2, ["GP", "MIN"]] = [[10, 6.0], [9, 30.0], [85, 5.9]]
    assert players(season)["qualified"][:3].tolist() == [True, False, False]


def test_the_order_of_rows_and_unneeded_columns_change_nothing(season):
    expected = players(season)
    changed = season.advanced.drop(columns=["NET_RATING", "W"]).assign(NEW=[1, "a", None] * 20, new=0)
    season.advanced = changed.iloc[::-1, ::-1]
    season.base = season.base.sample(frac=1, random_state=0)[["FTA", "PLAYER_ID", "FGA"]]
    pd.testing.assert_frame_equal(players(season), expected)


def test_a_game_between_the_two_requests_is_tolerated(season):
    season.base = season.base.drop(index=UNQUALIFIED)
    season.advanced = season.advanced.drop(index=59)
    tables = check_season(season.raw())
    assert tables.players["fta_rate"].isna().tolist() == [row == UNQUALIFIED for row in range(59)]
    assert 1060 in set(tables.base["player_id"])


def test_no_shots_or_a_rare_blank_leave_a_gap(season):
    season.base.loc[0, "FGA"] = 0
    season.advanced.loc[1, ["AGE", "PLAYER_NAME"]] = None
    result = players(season)
    assert np.isnan([result["fta_rate"][0], result["age"][1]]).all()
    assert result["player_name"][1] == "unknown"
    assert result["qualified"][:2].all()


def test_seconds_on_court_give_extreme_values_that_are_real(season):
    extremes = {"MIN": 0.1, "OFF_RATING": 300, "DEF_RATING": 0, "EFG_PCT": 1.5, "DREB_PCT": 1, "PACE": 7200}
    season.advanced.loc[UNQUALIFIED, list(extremes)] = list(extremes.values())
    assert players(season)["pace"][UNQUALIFIED] == 7200


def test_opening_night_passes_with_nobody_qualified():
    assert not players(generated_season("2025-26", n_players=40, games=1))["qualified"].any()


@pytest.mark.parametrize(
    ("table", "row", "column", "value", "cause"),
    [
        ("advanced", 0, "W_PCT", 1.2, "WIN .* impossible value 120 for 'Player 000'"),
        ("advanced", 0, "OFF_RATING", 0, "OFFRTG .* impossible value 0"),
        ("advanced", UNQUALIFIED, "OFF_RATING", 9999, "OFFRTG .* impossible value 9999 for 'Player 009'"),
        ("advanced", 0, "MIN", 2015, "MIN .* impossible value 2015"),
        ("advanced", 0, "MIN", None, "MIN is missing for 'Player 000'"),
        ("advanced", 0, "GP", -3, "GP has the impossible value -3"),
        ("advanced", 0, "GP", 61.5, "GP must be a whole number"),
        ("advanced", 0, "GP", None, "GP is missing"),
        ("advanced", 0, "PLAYER_ID", None, "PLAYER_ID is missing"),
        ("advanced", 0, "PLAYER_ID", 1e30, "PLAYER_ID has the impossible value"),
        ("advanced", 0, "PACE", "fast", "PACE is 'fast' for 'Player 000', which is no number"),
        ("advanced", 0, "PACE", "inf", "no number"),
        ("advanced", 1, "PLAYER_ID", 1001, "repeated: 'Player 001'"),
        ("base", 1, "PLAYER_ID", 1001, "Base table .* repeated"),
        ("base", 0, "FTA", -1, "FTA has the impossible value -1"),
        ("base", 0, "FGA", 12.4, "total of FGA must be a whole number"),
    ],
)
def test_a_bad_value_is_named(season, table, row, column, value, cause):
    frame = getattr(season, table)
    frame[column] = frame[column].astype(object)
    frame.loc[row, column] = value
    with pytest.raises(IngestError, match=cause):
        players(season)


@pytest.mark.parametrize(
    ("table", "change", "cause"),
    [
        ("advanced", lambda t: t.drop(columns=["PACE", "AGE"]), "missing: AGE, PACE"),
        ("base", lambda t: t.drop(columns="FTA"), "Base table of 2019-20 .* missing: FTA"),
        ("advanced", lambda t: t.assign(pace=t["PACE"]), "repeated: PACE"),
        ("advanced", lambda t: t.assign(PACE=None), "PACE is missing for 60 of 60"),
        ("advanced", lambda t: t.assign(TEAM_ABBREVIATION=None), "TEAM_ABBREVIATION is missing for 60 of 60"),
        ("advanced", lambda t: t.assign(USG_PCT=t["USG_PCT"] * 100), "USG .* another unit"),
        ("advanced", lambda t: t.assign(TM_TOV_PCT=t["TM_TOV_PCT"] / 100), "TO_RATIO .* another unit"),
        ("base", lambda t: t.assign(FTA=t["FTA"] // t["GP"], FGA=t["FGA"] // t["GP"]), "too small to be a total"),
        ("base", lambda t: t[:30], "lacks 27 of the Advanced table's 54"),
        ("advanced", lambda t: t[:30], "much smaller with 30"),
    ],
)
def test_a_bad_table_is_named(season, table, change, cause):
    setattr(season, table, change(getattr(season, table)))
    with pytest.raises(IngestError, match=cause):
        players(season)


@pytest.mark.parametrize(
    "parameters",
    [
        {"Season": "2018-19"},
        {"SeasonType": "Playoffs"},
        {"MeasureType": "Usage"},
        {"PerMode": "PerGame"},
        {"LeagueID": "10"},
        {"LastNGames": 10},
        {"ActiveRoster": 1},
        {"Location": "Home"},
    ],
    ids=str,
)
def test_an_answer_to_another_question_is_refused(season, parameters):
    asked = {"Season": "2019-20", "MeasureType": "Base", "PerMode": "Totals"}
    raw = dataclasses.replace(season.raw(), base=json.dumps(response(season.base, **asked | parameters)).encode())
    [(name, value)] = parameters.items()
    with pytest.raises(IngestError, match=f"{name}={value!r}"):
        check_season(raw)


@pytest.mark.parametrize(
    ("body", "cause"),
    [
        (b"", "empty"),
        (b"<html>Access Denied</html>", "error page"),
        (b'{"resultSets": [{"headers": ["A"], "rowSet": [[1', "cut off"),
        (b'{"message": "try later"}', "not one of NBA.com's tables"),
        (b'{"resultSets": []}', "no table"),
        (b'{"resultSets": [{"headers": ["A", "B"], "rowSet": [[1, 2], [3]]}]}', "row 2 is too short"),
        (b'{"resultSets": [{"headers": ["A"], "rowSet": [[1, 2]]}]}', "row 1 is too long"),
    ],
)
def test_a_body_that_is_no_table_is_refused(season, body, cause):
    with pytest.raises(IngestError, match=f"Advanced table of 2019-20 .*{cause}"):
        check_season(dataclasses.replace(season.raw(), advanced=body))


def test_a_season_without_players_has_an_error_of_its_own():
    with pytest.raises(SeasonEmpty, match="2025-26"):
        players(generated_season("2025-26", n_players=0))


def test_an_empty_base_table_is_no_unstarted_season(season):
    season.base = season.base[:0]
    with pytest.raises(IngestError, match=r"Base table .* empty") as refusal:
        players(season)
    assert not isinstance(refusal.value, SeasonEmpty)


def test_too_many_rows_are_refused():
    with pytest.raises(IngestError, match="limit for one season is 5,000"):
        players(generated_season("2019-20", n_players=MAX_ROWS + 1))


def index(**columns):
    return json.dumps(response(pd.DataFrame(columns))).encode()


def test_the_index_may_repeat_a_player_or_lack_a_position():
    body = index(PERSON_ID=[1, 2, 2, 3, 4], POSITION=["G", "F-C", "F-C", "", None])
    assert check_index(body).set_index("player_id")["position"].dropna().to_dict() == {1: "G", 2: "F-C"}


@pytest.mark.parametrize(
    ("body", "cause"), [(index(PERSON_ID=[1]), "missing: POSITION"), (index(PERSON_ID=[], POSITION=[]), "no positions")]
)
def test_a_useless_index_is_refused(body, cause):
    with pytest.raises(IngestError, match=f"player index .*{cause}"):
        check_index(body)


def test_the_index_gives_names_sizes_and_draft_numbers():
    body = index(
        PERSON_ID=[1, 2], POSITION=["C", "G"], PLAYER_FIRST_NAME=["Nikola", None], PLAYER_LAST_NAME=["Jokić", "Nenê"],
        HEIGHT=["6-11", "tall"], WEIGHT=["284", "0"], DRAFT_NUMBER=[41, 0],
    )  # fmt: skip
    assert check_index(body).to_numpy(dtype=object, na_value=None).tolist() == [
        [1, "Nikola Jokić", "C", 83, 284, 41],
        [2, "Nenê", "G", None, None, None],
    ]

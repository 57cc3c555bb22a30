"""Units, look-alikes and repeats: the right value or a refusal, never a silent misreading."""

from decimal import ROUND_HALF_UP, Decimal

import numpy as np
import pandas as pd
import pytest

from ingest.errors import IngestError
from tests.support.nba_seasons import generated_season


def test_look_alikes_beside_the_real_columns_are_not_mistaken(page, save, load, assert_fetched):
    crowded = page.assign(**{"%AST": 25.0, "%OREB": 20.0, "PCT_AST": 0.25, "TOV%": 13.0, "E_PACE": 90.0})
    assert_fetched(load(save(crowded.iloc[:, ::-1])))


@pytest.mark.parametrize("label", ["%AST", "PCT_AST", "AST_RANK"])
def test_a_look_alike_does_not_stand_in(page, save, load, label):
    with pytest.raises(IngestError, match=r"missing: AST \(AST_PCT or AST%, not AST or %AST\)"):
        load(save(page.rename(columns={"AST%": label})))


def test_the_values_decide_between_fractions_and_percentages(page, joined, save, load, assert_fetched):
    assert_fetched(load(save(page.assign(**{"USG%": joined["USG_PCT"], "WIN%": joined["W_PCT"]}))))
    tables = load(save(joined.assign(OREB_PCT=page["OREB%"], TS_PCT=page["TS%"])))
    assert_fetched(tables)
    np.testing.assert_allclose(tables.advanced["ts_pct"], joined["TS_PCT"])


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        (lambda t: {"TO\u00a0Ratio": t["TO\u00a0Ratio"] / 100}, "TO_RATIO .* another unit"),
        (lambda t: {"OffRtg": t["OffRtg"] / 100}, "OFFRTG .* another unit"),
        (lambda t: {"AST%": t["AST"]}, "AST.* another statistic"),
        (lambda t: {"OREB%": (t["OREB"] / t["GP"]).round(1)}, "OREB .* another statistic"),
        (lambda t: {"eFG%": [0.484, *t["eFG%"][1:]]}, "eFG% mixes units.* row 2"),
        (lambda t: {"USG%": [*t["USG%"][:50], *t["USG%"][50:] / 100]}, "USG% mixes units.* row 52"),
        (lambda t: {"TO\u00a0Ratio": [0.084, *t["TO\u00a0Ratio"][1:]]}, "Ratio mixes units.* row 2"),
        (lambda t: {"TS%": t["TS%"].map("{:.1%}".format)}, "TS% .* another unit"),
        (lambda t: {"MIN": [2015, *t["MIN"][1:]]}, "MIN .* impossible value 2015"),
        (lambda t: {"MIN": 36}, "per-36"),
        (lambda t: {"FTA": (t["FTA"] / t["GP"]).round(1)}, "both as totals or both per game"),
    ],
)
def test_a_wrong_unit_is_refused(page, save, load, change, cause):
    with pytest.raises(IngestError, match=cause):
        load(save(page.assign(**change(page))))


@pytest.mark.parametrize("small", [[0.4, 2.5], [0.437, 2.513]])
def test_a_small_percentage_is_no_fraction(page, save, load, small):
    page.loc[:1, "OREB%"] = small
    assert load(save(page)).players.sort_values("player_name")["oreb"][:2].tolist() == small


@pytest.mark.parametrize("games", [2, 82])
def test_total_minutes_become_minutes_per_game(save, load, games):
    season = generated_season("2019-20", games=games)
    tables = load(save(season.advanced.assign(MIN=season.base["MIN"], FTA=season.base["FTA"])))
    per_game = [
        Decimal(str(minutes)) / games for minutes, games in zip(season.base["MIN"], season.base["GP"], strict=True)
    ]
    expected = [float(minutes.quantize(Decimal("0.1"), ROUND_HALF_UP)) for minutes in per_game]
    assert tables.players["min"].tolist() == tables.advanced["min"].tolist() == expected
    assert tables.base["min"].tolist() == season.base["MIN"].tolist()


def test_averages_give_the_rate_but_no_totals(season, per_game, save, load, assert_fetched):
    tables = load(save(season.advanced), save(per_game))
    assert_fetched(tables, ignoring=["fta_rate"])
    assert tables.players["fta_rate"].tolist() == (per_game["FTA"] / per_game["FGA"]).tolist()
    assert tables.base.empty
    assert tables.averages["pts"].tolist() == per_game["PTS"].tolist()


def test_an_average_among_totals_stays_out_of_the_totals(joined, per_game, save, load):
    base = load(save(joined.assign(PTS=per_game["PTS"]))).base
    assert base["ast"].tolist() == joined["AST"].tolist()
    assert not {"pts", "min"} & set(base)


def test_a_plain_merge_takes_fta_and_fga_from_the_same_table(season, per_game, save, load, assert_fetched):
    assert_fetched(load(save(season.advanced.merge(season.base, on="PLAYER_ID"))))
    players = load(save(season.advanced.merge(per_game, on="PLAYER_ID"))).players
    assert players["fta_rate"].tolist() == (per_game["FTA"] / per_game["FGA"]).tolist()


@pytest.mark.parametrize("columns", [["FGA", "FTA"], ["FTA"]])
def test_attempts_pasted_in_another_order_are_refused(save, load, columns):
    season = generated_season("2019-20")
    table = season.advanced.assign(FTA=season.base["FTA"])
    table[columns] = season.base.sort_values("PTS")[columns].to_numpy()
    with pytest.raises(IngestError, match=f"{columns[0]} .* another order"):
        load(save(table))


def test_the_fga_of_the_advanced_file_does_not_serve(season, save, load):
    with pytest.raises(IngestError, match="FTA and FGA from the Base table"):
        load(save(season.advanced), save(season.base.drop(columns="FGA")))


REPEATS = [
    ("DefRtg", "DefRtg", "DEF RTG"),
    ("USG%", "USG%_x", "USG%_y"),
    ("PACE", "PACE", "PACE"),
    ("GP", "GP", "GP.1"),
]


@pytest.mark.parametrize(("column", "first", "second"), REPEATS)
def test_repeats_that_agree_count_as_one(page, save, load, assert_fetched, column, first, second):
    with_gap = page.assign(**{column: page[column].mask(page.index == 3)}).rename(columns={column: first})
    assert_fetched(load(save(pd.concat([with_gap, page[column].rename(second)], axis="columns"))))


@pytest.mark.parametrize(("column", "first", "second"), REPEATS)
def test_repeats_that_disagree_are_refused(page, save, load, column, first, second):
    other = (page[column] + (page.index == 3)).rename(second)
    with pytest.raises(IngestError, match=f"{first} and {second} .* disagree: row 5"):
        load(save(pd.concat([page.rename(columns={column: first}), other], axis="columns")))


def test_a_merge_may_spell_a_name_or_round_an_average_in_two_ways(season, per_game, save, load, assert_fetched):
    advanced = season.advanced.assign(FGA_PG=per_game["FGA"], FG_PCT=0.508)
    advanced.loc[0, ["GP", "FGA", "FGA_PG"]] = [72, 882, 12.3]
    per_game.loc[0, ["PLAYER_NAME", "GP", "FGA"]] = ["Pláyer 000", 72, 12.2]
    assert_fetched(
        load(save(advanced.merge(per_game.assign(FG_PCT=0.507), on="PLAYER_ID"))), ignoring=["fta_rate", "gp"]
    )


def test_a_total_and_an_average_must_agree_too(page, save, load):
    with pytest.raises(IngestError, match=r"MIN_y and MIN .* disagree"):
        load(save(page.assign(MIN_y=page["MIN"] * (page["GP"] - 5))))


def test_win_from_games_won_is_rounded_as_served(page, save, load):
    page.loc[0, ["GP", "W", "L"]] = [16, 9, 7]
    assert load(save(page)).players.set_index("player_name")["win"]["Player 000"] == 56.3

"""Which season a table is, and who its players are."""

import json
from datetime import date

import pandas as pd
import pytest

from ingest.checks import check_season
from ingest.errors import IngestError
from ingest.saved import read_files
from tests.support.nba_seasons import generated_season, response


def sizes(paths, season=None):
    return [(raw.season, raw.source, len(check_season(raw).players)) for raw in read_files(paths, season)]


def ids(tables):
    return tables.players.set_index(["player_name", "team"])["player_id"].to_dict()


def test_a_season_column_splits_a_file(page, save):
    path = save(pd.concat([page.assign(Season="2020-2021"), page[:40].assign(Season="2019-20")]))
    assert sizes([path]) == [("2019-20", "import", 40), ("2020-21", "import", 60)]
    assert sizes([path], "2020-21") == [("2020-21", "import", 60)]


@pytest.mark.parametrize("label", ["2003/04", "Apr-03", "4/1/2003", "01.04.2003", "2003-04-01 00:00:00", 22003])
def test_a_season_survives_excel_and_other_spellings(page, save, label):
    assert sizes([save(page.assign(SEASON_ID=label, YEAR=2004))]) == [("2003-04", "import", 60)]


def test_a_workbook_may_hold_the_season_as_a_date(page, tmp_path):
    page.assign(Season=date(2011, 12, 1)).to_excel(tmp_path / "players.xlsx")
    assert sizes([tmp_path / "players.xlsx"]) == [("2011-12", "import", 60)]


@pytest.mark.parametrize(("name", "title"), [("_2018-19.csv", ""), ("_2018_2019.csv", ""), (".csv", "NBA 2018/19\n")])
def test_a_files_name_or_title_states_its_season(page, save, name, title):
    path = save(title + page.to_csv(), name)
    assert sizes([path]) == [("2018-19", "import", 60)]
    with pytest.raises(IngestError, match="Cannot import 2019-20: the files hold 2018-19"):
        sizes([path], "2019-20")


@pytest.mark.parametrize("name", ["_2011-12-25.csv", "_2000-01_2023-24.csv", "_2020-08.csv"])
def test_a_date_or_a_range_in_a_name_states_no_season(page, save, name):
    assert sizes([save(page, name)], "2019-20") == [("2019-20", "import", 60)]


def test_a_season_column_outranks_the_files_name(page, save):
    assert sizes([save(page.assign(SEASON="2019-20"), "_2018-19.csv")]) == [("2019-20", "import", 60)]


def test_each_season_needs_both_tables(season, save):
    with pytest.raises(IngestError, match=r"2018-19 from .*: that season has no Advanced table"):
        sizes([save(season.advanced, "_2019-20.csv"), save(season.base, "_2018-19.csv")])


def test_a_bare_year_counts_once_the_season_is_named(page, save):
    assert sizes([save(page.assign(YEAR=2020))], "2019-20") == [("2019-20", "import", 60)]


@pytest.mark.parametrize(
    ("column", "option", "cause"),
    [
        (None, None, "which season .* --season 2019-20"),
        ("2018-19", "2019-20", "Cannot import 2019-20: the files hold 2018-19"),
        (2020, None, "'2020' is not a season"),
        (2015, "2019-20", "'2015' is not a season"),
        (["2019-20"] * 59 + [None], None, "row 61 has no season"),
    ],
)
def test_an_unclear_season_is_refused(page, save, column, option, cause):
    with pytest.raises(IngestError, match=cause):
        read_files([save(page.assign(SEASON=column))], option)


def test_only_the_regular_season_is_read(page, save, load, assert_fetched):
    playoffs = page[:20].assign(season_type="Playoffs")
    assert_fetched(load(save(pd.concat([playoffs, page.assign(season_type="Regular Season")]))))
    with pytest.raises(IngestError, match="'Playoffs', not the regular season"):
        load(save(playoffs))


def test_unmarked_playoffs_are_told_from_the_first_weeks(save, load):
    season = generated_season("2019-20", games=21)
    table = season.advanced.assign(FTA=season.base["FTA"])
    assert len(load(save(table)).players) == 150
    with pytest.raises(IngestError, match="looks like the playoffs"):
        load(save(table[table["TEAM_ID"] <= 16]))


def test_tables_that_do_not_pair_up_are_refused(season, joined, save, load):
    advanced = save(season.advanced)
    for other, cause in [
        (season.base.assign(AGE=season.base["AGE"] + 1), "disagree on most players' AGE"),
        (generated_season("2019-20", 60, games=30).base.drop(columns="AGE"), "disagree on most players' GP"),
        (joined, "more than one Advanced table"),
        (season.advanced[["PLAYER_ID", "AGE", "GP"]], "missing: FTA_RATE"),
        (season.base[["GP", "FGA", "FTA"]], "cannot be matched"),
    ]:
        with pytest.raises(IngestError, match=cause):
            load(advanced, save(other))


def test_made_ids_are_negative_and_do_not_depend_on_the_file(page, save, load):
    made = ids(load(save(page)))
    assert max(made.values()) < 0
    assert ids(load(save(page[::-1][:40]))).items() < made.items()


def test_ids_in_one_table_serve_both(season, save, load, assert_fetched):
    tables = load(save(season.advanced.drop(columns="PLAYER_ID")), save(season.base[::-1]))
    assert_fetched(tables)
    assert tables.players["player_id"].tolist() == season.base["PLAYER_ID"].tolist()


def test_names_match_without_accents_or_punctuation(season, save, load, assert_fetched):
    base = season.base.drop(columns="PLAYER_ID").replace("Player 000", "PLÁYER, 000")
    assert_fetched(load(save(season.advanced), save(base)))


def test_a_regular_whose_name_has_no_match_is_refused(season, save, load):
    base = season.base.drop(columns="PLAYER_ID").replace("Player 000", "P. 000")
    with pytest.raises(IngestError, match=r"lacks 1 of .* such as 'Player 000'"):
        load(save(season.advanced), save(base))


def test_two_unmarked_seasons_are_not_taken_for_namesakes(page, save, load):
    with pytest.raises(IngestError, match="60 names are listed more than once"):
        load(save(pd.concat([page, page.assign(AGE=page["AGE"] + 1)])))


def test_namesakes_stay_two_players(season, save, load):
    advanced, base = (
        t.drop(columns="PLAYER_ID").replace("Player 001", "Player 000") for t in (season.advanced, season.base)
    )
    namesakes = load(save(advanced), save(base[::-1])).players.query("player_name == 'Player 000'").sort_values("team")
    assert namesakes["fta_rate"].tolist() == (base["FTA"] / base["FGA"])[:2].tolist()


def test_a_repeated_or_nameless_player_is_refused(page, save, load):
    with pytest.raises(IngestError, match="repeated: 'Player 000'"):
        load(save(pd.concat([page, page[:1]])))
    with pytest.raises(IngestError, match="row 2 has no player's name"):
        load(save(page.replace("Player 000", "")))


def test_names_stay_text(page, save, load):
    names = ["Žarko Čabarkapa", "=1+1", "O'Neal, Jr.", "NA", "007"]
    page.loc[:4, "Player"] = names
    assert set(names) <= set(load(save(page)).players["player_name"])


@pytest.mark.parametrize("stray_teams", [0, 1, 4])
def test_the_playoffs_are_refused_whatever_strays_they_hold(save, load, stray_teams):
    playoffs = generated_season("2015-16", n_players=450).playoffs
    table = playoffs.advanced.assign(FTA=playoffs.base["FTA"])
    table.loc[table.index < stray_teams, "TEAM_ABBREVIATION"] = [f"X{n}" for n in range(stray_teams)]
    with pytest.raises(IngestError, match="looks like the playoffs"):
        load(save(table))


def test_nba_coms_other_tables_are_ignored_and_named(season, save, load, assert_fetched, caplog):
    player = ["PLAYER_ID", "PLAYER_NAME", "TEAM_ABBREVIATION", "GP", "MIN"]
    usage = season.advanced[[*player, "USG_PCT"]].assign(PCT_FTA=0.2)
    others = [
        save(usage),
        save(json.dumps(response(usage, MeasureType="Usage")), ".json"),
        save(season.advanced[[*player, "DEF_RATING", "DREB_PCT"]]),
        save(season.teams_advanced.assign(FTA=2000)),
    ]
    assert_fetched(load(save(season.advanced), *others, save(season.base)))
    assert [str(path) in message for path, message in zip(others, caplog.messages, strict=True)] == [True] * 4

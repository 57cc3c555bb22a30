"""Which season a table is, and who its players are."""

import pandas as pd
import pytest

from ingest.checks import check_season
from ingest.errors import IngestError
from ingest.saved import read_files
from tests.support.nba_seasons import generated_season


def sizes(paths, season=None):
    return [(raw.season, raw.source, len(check_season(raw).players)) for raw in read_files(paths, season)]


def ids(tables):
    return tables.players.set_index(["player_name", "team"])["player_id"].to_dict()


def test_a_season_column_splits_a_file(page, save):
    path = save(pd.concat([page.assign(Season="2020-2021"), page[:40].assign(Season="2019-20")]))
    assert sizes([path]) == [("2019-20", "import", 40), ("2020-21", "import", 60)]
    assert sizes([path], "2020-21") == [("2020-21", "import", 60)]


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

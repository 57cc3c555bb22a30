import gzip
import shutil
import socket
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from urllib.request import urlopen

import duckdb
import pytest

from pgmpy_npbn import example_network
from pgmpy_npbn.pages.explorer.app import create_app
from tests.support.explorer import HOSTILE_NAME, import_seasons, running_explorer
from tests.support.html import Page
from tests.support.nba_seasons import FIRST_ID, generated_season
from tests.support.npbn import npbn, query
from warehouse import load_model
from warehouse.answers.pages.cache import ModelCache
from warehouse.cli.files import ReadOptions
from warehouse.cli.views import _view_of_file
from warehouse.errors import WarehouseError


def app_of(db):
    return create_app(ModelCache(db).choose)


@pytest.fixture(scope="module")
def client(league_db):
    return app_of(league_db).test_client()


def visit(client, status=200, **fields):
    response = client.get("/", query_string=fields)
    assert response.status_code == status
    return Page(response.text)


def test_the_monitors_show_the_stored_models_answer(client, league_db):
    page = visit(client, study="paper", season="2018-19", OFFRTG=" 108 .. 112 ", MIN="26", AGE="")
    summary = load_model("2018-19", db=league_db).query(evidence={"OFFRTG": (108, 112), "MIN": 26}).summary()
    assert page.text("subject") == "Team win rate for players with team offensive rating from 108 to 112 and minutes 26"
    assert page.text("reading-WIN").startswith("{:.1f} ± {:.1f}".format(*summary.loc["WIN", ["mean", "sd"]]))
    assert page.text("reading-EFG").startswith(f"{summary.at['EFG', 'mean']:.1f}")


def test_the_first_screen_says_what_goes_with_winning_and_whose_it_is(client):
    text = visit(client).text("goes-with")
    assert text.startswith("Team win rate is higher with")
    assert "better team defensive rating (lower)" in text
    assert "the whole team's" in text


def test_a_what_if_on_age_says_that_it_compares_different_players(client):
    assert "It is not what age does" in visit(client, AGE="35").text("remarks")
    assert "age" not in visit(client, MIN="30").text("remarks")


def test_an_unfinished_season_says_so(client):
    assert "2019-20 is unfinished" in visit(client).text()
    assert "after up to 60 games" in visit(client, study="pooled").text()


@pytest.mark.parametrize(
    ("fields", "status", "message"),
    [
        ({"OFRTG": "1"}, 200, "Did you mean OFFRTG?"),
        ({"study": "<i>scoring</i>", "OFFRTG": "112"}, 200, "no OFFRTG, so “112” is not used here"),
        ({"row": "<b>"}, 200, "Player '<b>' is not among"),
        ({"row": "9" * 30}, 200, "is not among"),
        ({"season": "'; <b>"}, 200, "no model of '; <b>, so this is 2019-20"),
        ({"study": "<b>"}, 404, "Study '<b>' has no model"),
    ],
)
def test_a_wrong_address_says_what_is_wrong(client, fields, status, message):
    assert message in visit(client, status, **fields).text()


def test_a_loaded_player_is_shown_beside_his_estimate(client, league_db):
    best = "SELECT player_id, win FROM player_seasons WHERE season = '2019-20' AND qualified ORDER BY fta_rate DESC"
    player, win = query(league_db, best)[0]
    page = visit(client, row=player)
    assert HOSTILE_NAME in page.text("subject")
    assert page.text("actual") == f"{win:g}% in the data"
    assert "Extrapolated" not in page.text("headline")
    assert page.attributes("b") == []


def test_a_pool_names_its_seasons_and_lists_each_players(client):
    page = visit(client, study="pooled", row=f"{FIRST_ID}_2018-19")
    assert "2016-17, 2018-19 to 2019-20 ·" in page.text("pickers")
    assert Page(client.get("/rows?study=pooled&find=player+000").text).text().count("Player 000") == 3
    assert "not the figures of 2018-19, but what the same ranks come to in 2019-20" in page.text("remarks")


def test_a_players_estimate_is_that_of_a_fit_without_his_team(client, league_db):
    stored = "SELECT player_id, expected FROM player_expectations WHERE study = 'paper' AND season = '2019-20' LIMIT 3"
    for player, expected in query(league_db, stored):
        assert visit(client, row=player).text("estimate").startswith(f"{expected:.1f}%")


def test_a_name_and_a_unit_come_only_from_the_column_that_they_belong_to(client):
    page = visit(client, study="totals")
    assert page.text("monitor-AST").startswith("Assists AST · in the season")
    assert page.text("monitor-USG").startswith("Share of plays USG · percent")
    assert (page.text("title-OREB"), page.text("title-PTS_36")) == ("OREB", "Points per 36 minutes")
    assert visit(client, study="<i>scoring</i>").text("title-BASE_TOTALS.AST") == "Assists"


def test_the_demo_says_that_it_is_simulated_and_calls_nobody_real(demo_db):
    [(player,)] = query(demo_db, "SELECT max(player_id) FROM player_expectations WHERE study = 'paper'")
    text = visit(app_of(demo_db).test_client(), row=player).text()
    assert "Simulated data" in text
    assert "real" not in text.replace("no real season", "")


def test_requests_at_the_same_time_get_their_own_answers(league_db):
    app, seasons = app_of(league_db), ["2018-19", "2019-20"] * 4
    with ThreadPoolExecutor(4) as pool:
        pages = list(pool.map(lambda season: visit(app.test_client(), season=season), seasons))
    assert all(f"What if? {season} ·" in page.text() for season, page in zip(seasons, pages, strict=True))


def test_a_new_refresh_shows_without_a_restart(league_db, tmp_path):
    db = shutil.copy(league_db, tmp_path / "npbn.duckdb")
    client = app_of(db).test_client()
    assert "What if? 2019-20" in visit(client).text()
    import_seasons(db, generated_season("2020-21"))
    assert "What if? 2020-21" in visit(client).text()
    duckdb.connect(db).close()  # refused if the explorer still had the file open
    db.unlink()
    assert "There is no warehouse" in visit(client, 404).text()


def test_the_address_answers_as_soon_as_it_is_printed(league_db):
    with running_explorer(league_db, "--season", "2018-19", "--target", "efg") as address, urlopen(address) as response:
        page = Page(response.read().decode())
    assert "What if? 2018-19" in page.text()
    assert page.text("subject").startswith("Effective field goal percentage")


def test_the_command_names_what_keeps_it_from_starting(league_db, tmp_path):
    assert "There is no warehouse" in npbn("explore", db=tmp_path / "absent.duckdb").stderr
    with socket.create_server(("127.0.0.1", 0)) as taken:
        result = npbn("explore", "--port", taken.getsockname()[1], db=league_db)
    assert (result.returncode, result.stdout) == (1, "")
    assert "Cannot listen on port" in result.stderr


def test_a_busy_port_is_reported_before_the_file_is_read(tmp_path):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        assert "Cannot listen on port" in npbn("explore", tmp_path / "x.csv", "--port", taken.getsockname()[1]).stderr


def test_a_files_rows_keep_their_numbers_and_a_saved_model_refuses_without(tmp_path):
    example_network().save(model := tmp_path / "model.json")
    (table := tmp_path / "days.csv").write_text(
        "Floods\n\n" + example_network().simulate(30, seed=0).to_csv(index=False)
    )
    assert _view_of_file(model, table, None, None, ReadOptions()).rows["name"].tolist()[:2] == ["#4", "#5"]
    with pytest.raises(WarehouseError, match="cannot take rain out of a saved model"):
        _view_of_file(model, None, None, None, ReadOptions(without=["rain"]))


def test_a_study_of_other_rows_with_a_category_does_not_speak_of_players(client):
    page = visit(client, study="clubs", SQUAD="old")
    assert page.text("subject") == "WINS for rows with SQUAD = old"
    assert page.text("reading-SQUAD") == "old 100% young 0%"
    assert page.text("title-OFFRTG") == "OFFRTG"  # an average of the query's own


def test_a_model_of_the_last_release_lets_its_best_player_improve(tmp_path):
    db = tmp_path / "npbn.duckdb"
    db.write_bytes(gzip.decompress((Path(__file__).parents[1] / "released" / "0.1.0.duckdb.gz").read_bytes()))
    best = "SELECT player_id, season FROM player_seasons WHERE qualified ORDER BY usg DESC"
    player, season = query(db, best)[0]
    page = visit(app_of(db).test_client(), season=season, row=player, USG="+10%")
    assert page.text("note-USG") == "Beyond every player"

import re
import shutil
import socket
from concurrent.futures import ThreadPoolExecutor
from urllib.parse import parse_qsl, urlsplit

import duckdb
import pytest

from tests.support.explorer import HOSTILE_NAME, import_seasons
from tests.support.html import Page
from tests.support.nba_seasons import generated_season
from tests.support.npbn import npbn, query
from warehouse import load_model
from warehouse.answers.explorer.app import create_app
from warehouse.answers.explorer.shelf import Shelf


def client_of(db):
    return create_app(Shelf(db)).test_client()


@pytest.fixture(scope="module")
def client(league_db):
    return client_of(league_db)


def visit(client, status=200, **fields):
    response = client.get("/", query_string=fields)
    assert response.status_code == status
    return Page(response.text)


def pick(client, **fields):
    return dict(parse_qsl(urlsplit(client.get("/pick", query_string=fields).location).query))


@pytest.mark.parametrize(
    ("written", "finding", "words"),
    [
        ("112", 112, "OFFRTG 112"),
        (" 108 .. 112 ", (108, 112), "OFFRTG from 108 to 112"),
        ("110..", (110, None), "OFFRTG at least 110"),
        ("..105.5", (None, 105.5), "OFFRTG at most 105.5"),
    ],
)
def test_the_monitors_show_the_librarys_answer(client, league_db, written, finding, words):
    page = visit(client, season="2018-19", OFFRTG=written, MIN="26", AGE="")
    summary = load_model("2018-19", db=league_db).query(evidence={"OFFRTG": finding, "MIN": 26}).summary()
    mean, sd = summary.loc["WIN", ["mean", "sd"]]
    assert f"Players with {words} and MIN 26 average {mean:.1f}%" in page.text("headline")
    assert page.text("monitor-WIN").startswith(f"{mean:.1f} ± {sd:.1f}")
    assert page.text("monitor-EFG").startswith(f"{summary.at['EFG', 'mean']:.1f}")


def test_evidence_beyond_every_player_is_flagged(client):
    page = visit(client, OFFRTG="150", MIN="26")
    assert "Extrapolated: the evidence on OFFRTG lies" in page.text("headline")
    assert (page.text("note-OFFRTG"), page.text("note-MIN")) == ("Beyond every player", "")


@pytest.mark.parametrize("written", ["abc", "nan", "1e999", "1,5", "..", "0...5", "1..2..3", "30..20", '"><b>'])
def test_bad_evidence_is_named_and_the_rest_still_counts(client, written):
    page = visit(client, 400, MIN=written, OFFRTG="112")
    assert page.text("note-MIN").startswith(("Cannot read", "The range"))
    assert "MIN is left out" in page.text("headline")
    assert page.text("monitor-WIN") == visit(client, OFFRTG="112").text("monitor-WIN")
    assert [field["value"] for field in page.attributes("input") if field.get("name") == "MIN"] == [written]
    assert page.attributes("b") == []


@pytest.mark.parametrize(
    ("fields", "status", "message"),
    [
        ({"OFRTG": "1"}, 400, "Did you mean 'OFFRTG'?"),
        ({"player": "<b>"}, 400, "no player '<b>'"),
        ({"season": "'; <b>"}, 404, "It has: 2018-19, 2019-20"),
        ({"study": "<b>"}, 404, "Study '<b>' has no model"),
    ],
)
def test_a_wrong_address_says_what_is_wrong(client, fields, status, message):
    assert message in visit(client, status, **fields).text()


@pytest.mark.parametrize("written", ["1e300", "-1e300", "1e300..", "110..110", "q0..q100", "-500%"])
def test_extreme_evidence_gets_a_finite_answer(client, written):
    assert 0 <= float(visit(client, OFFRTG=written, DEFRTG=written).text("monitor-WIN").split()[0]) <= 100


def test_loading_a_player_sets_all_but_the_target(client, league_db):
    best = "SELECT player_id, win, fta_rate FROM player_seasons WHERE season = '2019-20' AND qualified ORDER BY 3 DESC"
    player, win, fta_rate = query(league_db, best)[0]
    fields = pick(client, player=player, WIN="10")
    assert (len(fields), "WIN" in fields) == (3 + 13, False)
    assert float(fields["FTA_RATE"]) == pytest.approx(fta_rate, rel=1e-3)
    page = visit(client, **fields)
    assert HOSTILE_NAME in page.text("headline")
    assert f"had {win:.1f}%" in page.text("headline")
    assert "Extrapolated" not in page.text("headline")
    assert page.attributes("b") == []


def test_another_study_keeps_the_evidence_that_applies(client):
    fields = pick(client, study="<i>scoring</i>", season="2018-19", MIN="20..", OFFRTG="112")
    assert fields == {"study": "<i>scoring</i>", "season": "2018-19", "MIN": "20.."}
    assert "in PTS" in visit(client, **fields).text("headline")
    assert pick(client, study="pooled", season="2018-19")["season"] == "2019-20"


def test_a_pooled_study_lists_each_players_seasons(client):
    options = visit(client, study="pooled").attributes("option")
    players = [option["value"] for option in options if "_" in option["value"]]
    assert len(set(players)) == 270
    headline = visit(client, **pick(client, study="pooled", player=players[0])).text("headline")
    assert re.search(r"2018-19\) had [\d.]+% on the scale of 2019-20\.", headline)


def test_the_network_is_served_as_a_picture(client):
    (image,) = visit(client, study="<i>scoring</i>").attributes("img")
    response = client.get(image["src"])
    assert response.mimetype == "image/svg+xml"
    assert ">PTS</text>" in response.text


def test_it_only_reads_and_only_for_this_computer(client):
    for path in ["/", "/pick", "/network.svg", "/static/explorer.js"]:
        assert client.get(path, headers={"Host": "example.invalid"}).status_code == 400
        assert client.post(path).status_code == 405
    assert client.get("/", headers={"Host": "127.0.0.1:8420"}).status_code == 200


def test_the_demo_says_that_it_is_simulated(demo_db):
    assert "Simulated data" in visit(client_of(demo_db)).text()


def test_requests_at_the_same_time_get_their_own_answers(league_db):
    app = create_app(Shelf(league_db))
    seasons = ["2018-19", "2019-20"] * 4
    with ThreadPoolExecutor(4) as pool:
        pages = list(pool.map(lambda season: visit(app.test_client(), season=season), seasons))
    assert all(f"players of {season}" in page.text("headline") for season, page in zip(seasons, pages, strict=True))


def test_a_new_refresh_shows_without_a_restart(league_db, tmp_path):
    db = shutil.copy(league_db, tmp_path / "npbn.duckdb")
    client = client_of(db)
    before = visit(client, season="2019-20").text("monitor-WIN")
    import_seasons(db, generated_season("2019-20", seed=1), generated_season("2020-21"))
    assert visit(client, season="2019-20").text("monitor-WIN") != before
    assert "players of 2020-21" in visit(client).text("headline")
    duckdb.connect(db).close()  # refused if the explorer still had the file open
    db.unlink()
    assert "There is no warehouse" in visit(client, 404).text()


def test_the_command_names_what_keeps_it_from_starting(league_db, tmp_path):
    assert "There is no warehouse" in npbn("explore", db=tmp_path / "absent.duckdb").stderr
    with socket.create_server(("127.0.0.1", 0)) as taken:
        result = npbn("explore", "--port", taken.getsockname()[1], db=league_db)
    assert result.returncode == 1
    assert "Choose another with --port" in result.stderr

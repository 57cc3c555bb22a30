import re
import shutil
import subprocess
import sys

import duckdb
import pytest

from tests.support.explorer import HOSTILE_NAME
from tests.support.html import Page
from tests.support.npbn import npbn, query
from warehouse import load_model
from warehouse.answers.report import render_report
from warehouse.storage.reading import open_database

PAPER = "study = 'paper' AND season = '2019-20'"


def report(db, season=None, study="paper"):
    with open_database(db) as connection:
        return render_report(connection, season, study)


def signed(number):
    return f"{number:+.1f}".replace("-", "−")


@pytest.fixture(scope="module")
def html(league_db):
    return report(league_db)


def test_the_command_writes_the_named_season(league_db, tmp_path):
    result = npbn("report", "--season", "2018-19", "--out", tmp_path / "out.html", db=league_db)
    assert (result.returncode, result.stdout.strip()) == (0, str(tmp_path / "out.html"))
    assert (tmp_path / "out.html").read_text(encoding="utf-8") == report(league_db, "2018-19")
    assert "2018-19 · 135 players" in Page(report(league_db, "2018-19")).text()


def test_the_command_never_loads_the_slow_libraries(league_db, tmp_path):
    command = [sys.executable, "-X", "importtime", "-m", "warehouse.cli", "report", "--db", league_db]
    imports = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True, check=True).stderr
    assert re.findall(r"\| +(matplotlib|pgmpy|numba|sklearn)$", imports, re.MULTILINE) == ["matplotlib"]


@pytest.mark.parametrize(
    ("options", "message"),
    [(["--season", "1999-00"], "It has: 2018-19, 2019-20"), (["--study", "nope"], "'nope' has no model")],
)
def test_a_failure_leaves_the_earlier_report(league_db, tmp_path, options, message):
    out = tmp_path / "out.html"
    out.write_text("earlier")
    result = npbn("report", *options, "--out", out, db=league_db)
    assert result.returncode == 1
    assert message in result.stderr
    assert out.read_text() == "earlier"


def test_the_database_is_never_written_over(tmp_path):
    db = tmp_path / "npbn.duckdb"
    db.write_bytes(b"precious")
    assert "is the database itself" in npbn("report", "--out", db, db=db).stderr
    assert db.read_bytes() == b"precious"


def test_it_needs_nothing_else(html):
    page = Page(html)
    links = [value for _, found in page.elements for key, value in found.items() if key.endswith(("src", "href"))]
    assert all(link.startswith(("#", "data:")) for link in links + re.findall(r"url\((.*?)\)", html))
    assert page.attributes("script") == []


def test_findings_come_first_and_are_the_models_own(league_db, html):
    page = Page(html)
    sections = [section["id"] for section in page.attributes("section")]
    assert sections == ["findings", "network", "scenarios", "players", "seasons", "copula"]
    first = r"Players with high ([a-z ]+) \(([\d.]+)\) average ([\d.]+)% of games won"
    noun, value, mean = re.search(first, page.text("findings")).groups()
    name = {"offensive rating": "OFFRTG", "defensive rating": "DEFRTG"}[noun]  # the generated wins follow these
    model = load_model("2019-20", db=league_db)
    assert float(mean) == pytest.approx(model.query("WIN", {name: float(value)}).summary().at["WIN", "mean"], abs=0.3)
    assert "all 2 stored seasons" in page.text("findings")
    assert not re.search(r"\bcaus|\bnan\b", page.text())


def test_scenarios_show_their_intervals(league_db, html):
    columns = "mean, baseline, change, change_low, change_high"
    where = f"{PAPER} AND scenario = 'better_offense' AND variable = 'WIN'"
    [(mean, baseline, *changes)] = query(league_db, f"SELECT {columns} FROM scenarios WHERE {where}")
    change, low, high = map(signed, changes)
    assert f"{mean:.1f} from {baseline:.1f} {change} {low} to {high}" in Page(html).text("scenarios")
    assert "Read backwards: 75% of games won" in Page(html).text("scenarios")


def test_a_scenario_says_what_changes_and_what_is_held(html):
    assert "AGE 35 instead of 26, among players with MIN 26" in Page(html).text("scenarios")


def test_only_regulars_stand_out(league_db, tmp_path):
    db = shutil.copy(league_db, tmp_path / "npbn.duckdb")
    best = f"SELECT arg_max(player_id, actual - expected) FROM player_expectations WHERE {PAPER}"
    [(name,)] = query(league_db, f"SELECT DISTINCT player_name FROM player_seasons WHERE player_id = ({best})")
    for games, is_named in [(41, True), (40, False)]:
        with duckdb.connect(db) as connection:
            connection.execute(f"UPDATE player_seasons SET gp = if(player_id = ({best}), {games}, 82)")
        assert (name in Page(report(db)).text("players")) == is_named


def test_an_arc_that_just_misses_the_threshold_is_mentioned(league_db, tmp_path):
    db = shutil.copy(league_db, tmp_path / "npbn.duckdb")
    with duckdb.connect(db) as connection:
        connection.execute("DELETE FROM markov_blankets WHERE member = 'PACE'")
        connection.execute("UPDATE arc_strengths SET strength = if(parent = 'PACE', 0.69, 0.4)")
    assert "also join winning to pace, though too few" in Page(report(db)).text("findings")


def test_the_players_furthest_off_are_named_as_text(league_db, html):
    [(best, worst)] = query(
        league_db,
        "SELECT arg_max(e.player_name, actual - expected), arg_min(e.player_name, actual - expected) "
        f"FROM player_expectations e JOIN player_seasons USING (season, player_id) WHERE {PAPER} AND gp >= 41",
    )
    above, below = Page(html).text("players").split("Below expectation")
    assert best in above
    assert worst in below
    assert HOSTILE_NAME in best
    assert Page(html).attributes("b") == []


def test_arcs_are_followed_across_seasons(html):
    assert "Offensive rating OFFRTG In 2 of 2 seasons" in Page(html).text("seasons")


def test_the_copula_verdict_is_the_stored_one(league_db, html):
    [(der, rejected)] = query(league_db, f"SELECT der, copula_rejected FROM models WHERE {PAPER}")
    assert f"DER {der:.3g}" in Page(html).text("copula")
    assert ("Outside the band" if rejected else "Inside the band") in Page(html).text("copula")


def test_real_data_credits_nba_com_and_the_demo_says_that_it_is_simulated(html, demo_db):
    real, demo = Page(html).text(), Page(report(demo_db)).text()
    assert ("Statistics from NBA.com" in real, "Simulated" in real) == (True, False)
    assert ("NBA.com" in demo, "Simulated data" in demo) == (False, True)
    assert "one model so far" in demo


def test_a_study_with_its_own_target(league_db):
    page = Page(report(league_db, study="<i>scoring</i>"))
    assert "What goes with PTS" in page.text()
    assert "<i>Busy</i> Extrapolated USG 95" in page.text("scenarios")
    assert page.attributes("i") == []
    assert "WIN" not in page.text()


def test_a_pooled_study(league_db):
    text = Page(report(league_db, study="pooled")).text()
    assert "2018-19 to 2019-20 · 270 player seasons" in text
    assert "on the scale of 2019-20" in text
    assert "so far" not in text


def test_a_network_without_arcs_claims_nothing(league_db):
    page = Page(report(league_db, study="unrelated"))
    assert "without resampling" in page.text("network")
    findings = page.text("findings")
    assert "Nothing is reliably linked to winning" in findings
    assert "goes most with" not in findings


def test_it_fits_a_phone(page, html):
    page.set_viewport_size({"width": 360, "height": 740})
    page.set_content(html)
    assert page.evaluate("document.documentElement.scrollWidth") == 360

import gzip
import re
import shutil
import subprocess
import sys
from pathlib import Path

import duckdb
import pytest

from tests.support.explorer import HOSTILE_NAME
from tests.support.html import Page
from tests.support.npbn import npbn, query
from warehouse import load_model
from warehouse.answers.pages.report import season_report
from warehouse.storage.reading import open_database

PAPER = "study = 'paper' AND season = '2019-20'"


def report(db, season=None, study="paper", target=None):
    with open_database(db) as connection:
        return season_report(connection, season, study, target)


def signed(number):
    return f"{number:+.1f}".replace("-", "−")


@pytest.fixture(scope="module")
def html(league_db):
    return report(league_db)


def test_the_command_writes_the_named_season(league_db, tmp_path):
    result = npbn("report", "--season", "2018-19", "--out", tmp_path / "out.html", db=league_db)
    assert (result.returncode, result.stdout.strip()) == (0, str(tmp_path / "out.html"))
    assert (tmp_path / "out.html").read_text(encoding="utf-8") == report(league_db, "2018-19")
    assert "2018-19 · 126 players" in Page(report(league_db, "2018-19")).text()


def test_the_command_never_loads_the_slow_libraries(league_db, tmp_path):
    command = [sys.executable, "-X", "importtime", "-m", "warehouse.cli", "report", "--db", league_db]
    imports = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True, check=True).stderr
    assert re.findall(r"\| +(matplotlib|pgmpy|numba|sklearn)$", imports, re.MULTILINE) == []


@pytest.mark.parametrize(
    ("options", "message"),
    [(["--season", "1999-00"], "It has: 2016-17, 2018-19, 2019-20"), (["--study", "nope"], "'nope' has no model")],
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


def test_findings_come_first_and_match_sql(league_db, html):
    page = Page(html)
    sections = [section["id"] for section in page.attributes("section")]
    assert sections[:6] == ["findings", "profiles", "impact", "scenarios", "seasons", "network"]
    found = r"defensive rating \(lower\) (\S+) or less \S+, against (\S+) or more \S+ ([\d.]+)% against ([\d.]+)%"
    low, high, *means = map(float, re.search(found, page.text("findings")).groups())
    averages = f"avg(win) FILTER (defrtg <= {low}), avg(win) FILTER (defrtg >= {high})"
    [real] = query(league_db, f"SELECT {averages} FROM player_seasons WHERE season = '2019-20' AND qualified")
    assert means == pytest.approx(real, abs=0.051)
    assert "Team win rate is the whole team's" in page.text()
    assert "2019-20 is unfinished" in page.text()
    assert not re.search(r"(?<!no proof of a )\bcaus[ei]|\bnan\b|\bNone\b|<NA>", page.text())


def test_jargon_is_kept_for_the_method(html):
    before, _ = Page(html).text().split("Method The first table")
    assert not re.search("copula|Markov|determinant|Gaussian|bootstrap", before)


def test_scenarios_show_their_intervals_and_what_is_held(league_db, html):
    columns = "mean, baseline, change, change_low, change_high"
    where = f"{PAPER} AND scenario = 'better_offense' AND variable = 'WIN'"
    [(mean, baseline, *changes)] = query(league_db, f"SELECT {columns} FROM scenarios WHERE {where}")
    change, low, high = map(signed, changes)
    text = Page(html).text("scenarios")
    assert f"{mean:.1f}% from {baseline:.1f}% {change} {low} to {high}" in text
    assert "age 35 instead of 26; held fixed: minutes 26. This compares different players" in text
    assert "Read backwards: 75% of games won" in text


def test_a_difference_that_prints_as_zero_is_not_clear(league_db, tmp_path):
    db = shutil.copy(league_db, tmp_path / "npbn.duckdb")
    with duckdb.connect(db) as connection:
        connection.execute("UPDATE scenarios SET change = 0.02, change_low = 0.01, change_high = 0.03")
    text = Page(report(db)).text("scenarios")
    assert text.count("0.0, unclear 0.0 to 0.0") >= 7


def test_players_are_ranked_by_impact_and_not_by_their_teams_wins(league_db, html):
    page = Page(html)
    least = re.search(r"at least ([\d,]+) minutes", page.text("impact"))[1].replace(",", "")
    best = (
        f"SELECT player_name, impact FROM player_impact WHERE season = '2019-20' AND minutes >= {least} ORDER BY 2 DESC"
    )
    name, impact = query(league_db, best)[0]
    assert re.search(rf"90% interval {re.escape(name)} \w+ {re.escape(signed(impact))}", page.text("impact"))
    assert HOSTILE_NAME in name
    assert page.attributes("b") == []
    assert page.text("standouts") == ""


def test_the_best_defender_is_better_than_estimated(league_db):
    page = Page(report(league_db, study="defence"))
    least = re.search(r"at least (\d+) games", page.text("standouts"))[1]
    [(best, worst)] = query(
        league_db,
        "SELECT arg_min(e.player_name, actual - expected), arg_max(e.player_name, actual - expected) "
        "FROM player_expectations e JOIN player_seasons USING (season, player_id) "
        f"WHERE study = 'defence' AND season = '2019-20' AND gp >= {least}",
    )
    better, worse = page.text("standouts").split("Better (lower) than")[1].split("Worse (higher) than")
    assert (best in better, worst in worse, int(least)) == (True, True, 30)
    assert "without resampling" in page.text("network")
    assert page.text("impact") == ""


def test_links_are_followed_across_seasons(league_db, html):
    arcs = "SELECT count() FROM arcs WHERE study = 'paper' AND parent = 'OFFRTG' AND child = 'WIN'"
    assert f"Team offensive rating Positive in {query(league_db, arcs)[0][0]} of 3 seasons" in Page(html).text(
        "seasons"
    )
    assert "Team defensive rating Negative in" in Page(html).text("seasons")


def test_the_network_that_is_drawn_is_the_one_that_answers(league_db, html):
    drawn = {frozenset(pair) for pair in re.findall(r"(\w+) [→—] (\w+)", Page(html).text("arcs"))}
    assert drawn == set(map(frozenset, load_model("2019-20", db=league_db).edges))
    assert len(drawn) > query(league_db, f"SELECT count() FROM arcs WHERE {PAPER}")[0][0]


@pytest.mark.parametrize(
    ("rejected", "words"), [(True, "is an approximation"), (False, "does not show that the model")]
)
def test_the_verdict_on_the_fit_is_the_stored_one(league_db, tmp_path, rejected, words):
    db = shutil.copy(league_db, tmp_path / "npbn.duckdb")
    with duckdb.connect(db) as connection:
        connection.execute(f"UPDATE models SET copula_rejected = {rejected}")
    assert words in Page(report(db)).text("fit")


def test_real_data_credits_nba_com_and_the_demo_says_that_it_is_simulated(html, demo_db):
    real, demo = Page(html).text(), Page(report(demo_db)).text()
    assert ("Statistics from NBA.com" in real, "Simulated" in real) == (True, False)
    assert ("NBA.com" in demo, "Simulated data" in demo) == (False, True)


def test_a_study_with_its_own_target_and_a_scenario_that_only_holds_it(league_db):
    page = Page(report(league_db, study="<i>scoring</i>"))
    assert "What goes with points" in page.text()
    assert "<i>Busy</i> Extrapolated usage 95" in page.text("scenarios")
    assert "Same points Extrapolated What differs most with usage >25; held fixed:" in page.text("scenarios")
    assert "backwards" not in page.text()
    assert page.attributes("i") == []


def test_another_target_of_the_same_model(league_db):
    assert "What goes with usage" in Page(report(league_db, target="usg")).text()


def test_a_pool_names_the_seasons_that_it_holds(league_db):
    text = Page(report(league_db, study="pooled")).text()
    assert "The pool holds 2016-17, 2018-19, 2019-20" in text
    assert "2010-11" not in text


def test_a_warehouse_of_the_last_release_gets_a_report(tmp_path):
    db = tmp_path / "npbn.duckdb"
    db.write_bytes(gzip.decompress((Path(__file__).parents[1] / "released" / "0.1.0.duckdb.gz").read_bytes()))
    assert "age 35 instead of 26" in Page(report(db)).text("scenarios")


def test_a_study_of_other_rows_with_a_category_does_not_speak_of_players(league_db):
    page = Page(report(league_db, study="clubs"))
    assert "SQUAD old and young" in page.text("glossary")
    assert "player" not in page.text().lower()


def test_the_skills_study_gets_impact_and_no_residuals(league_db):
    page = Page(report(league_db, study="skills"))
    assert "highest impact" in page.text("impact")
    assert page.text("standouts") == ""

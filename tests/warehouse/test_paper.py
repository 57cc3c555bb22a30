"""The real 2019-20 season, from NBA.com's responses to the tables, against independently computed figures."""

import re
import runpy
from pathlib import Path

import pytest

from examples.replicate_paper import Season
from tests.support.forks import npbn
from tests.support.nba_server import replay
from tests.support.npbn import query
from warehouse import load_model
from warehouse.storage.reading import open_database

ROOT = Path(__file__).parents[2]
NUMBER = r"[-+]?\d+\.?\d*"


@pytest.fixture(scope="module")
def db(reference_data, tmp_path_factory):
    path = tmp_path_factory.mktemp("paper") / "npbn.duckdb"
    with replay(reference_data) as url:
        assert npbn("refresh", "--seasons", "2019-20", db=path, base_url=url).returncode == 0
    return path


@pytest.fixture(scope="module")
def averaged(db):
    """The answers of the averaged graph, which is the paper's method."""
    with open_database(db) as connection:
        return Season(connection)


def paper(db, columns, table, condition="true"):
    return query(db, f"SELECT {columns} FROM {table} WHERE study = 'paper' AND {condition}")


def replicate(db, monkeypatch):
    monkeypatch.setenv("NPBN_DB", str(db))
    runpy.run_path(str(ROOT / "examples" / "replicate_paper.py"), run_name="__main__")


def test_the_network(db):
    assert paper(db, "count(*)", "arcs")[0][0] == pytest.approx(33, abs=2)
    strengths = dict(paper(db, "parent, strength", "arc_strengths", "child = 'WIN'"))
    expected = {"OFFRTG": 1, "DEFRTG": 1, "AGE": 0.96, "FTA_RATE": 0.66, "PACE": 0.52, "MIN": 0.25}
    assert {name: strengths[name] for name in expected} == pytest.approx(expected, abs=0.07)
    blanket = paper(db, "member", "markov_blankets", "variable = 'WIN'")
    assert blanket == [("AGE",), ("DEFRTG",), ("OFFRTG",)]


def test_the_copula_is_rejected_and_the_model_still_trained(db):
    [row] = paper(db, "n_players, copula_rejected, der, dnr, dnr_low, dnr_high", "models")
    assert row[:2] == (445, True)
    assert row[2:4] == pytest.approx((0.001598, 0.003009), abs=1e-6)
    assert row[4:] == pytest.approx((0.0019, 0.0034), abs=1.5e-4)


def test_the_relative_evidence_comes_to_the_papers_numbers(db):
    evidence = dict(query(db, "SELECT scenario, evidence FROM scenario_settings"))
    assert evidence["better_offense"] == {"MIN": 26, "AGE": 27, "OFFRTG": 121}
    assert evidence["better_defense"] == {"MIN": 26, "AGE": 27, "DEFRTG": 99}
    assert (evidence["slow_pace"]["PACE"], evidence["fast_pace"]["PACE"]) == (98, 105)


@pytest.mark.parametrize(
    ("name", "variable", "before", "after"),
    [
        ("baseline", "WIN", 49.8, 49.8),
        ("better_offense", "WIN", 49.8, 65.7),
        ("better_defense", "WIN", 49.8, 65.8),
        ("four_factors", "WIN", 49.8, 52.2),
        ("win_75", "OFFRTG", 108.5, 111.1),
        ("win_75", "DEFRTG", 108.6, 105.2),
        ("age_26", "WIN", 49.8, 49.1),
        ("age_35", "WIN", 49.1, 54.7),
    ],
)
def test_the_scenarios_by_the_papers_method(averaged, name, variable, before, after):
    assert averaged.answer(name, variable)[["baseline", "mean"]].tolist() == pytest.approx((before, after), abs=0.5)


@pytest.mark.parametrize("name", ["slow_pace", "fast_pace"])
def test_pace_changes_nothing_in_the_averaged_graph_but_does_in_some_resamples(averaged, name):
    answer = averaged.answer(name)
    assert answer.change_low <= answer.change == 0 <= answer.change_high
    assert answer.change_high - answer.change_low > 1


def test_the_stored_model_keeps_the_correlations_that_the_averaged_graph_loses(db, averaged, nba_players):
    def worst_error(model):
        return (model.rank_correlations() - nba_players.corr("spearman")).abs().max(axis=None)

    assert worst_error(load_model("2019-20", db=db)) < 0.08 < worst_error(averaged.model)


def test_intervals_are_as_wide_as_resampling_teams_makes_them(db):
    # Resampling players would give 1.4.
    [row] = paper(db, "(mean_high - mean_low) / 2", "scenarios", "scenario = 'baseline' AND variable = 'WIN'")
    assert row == pytest.approx((3.9,), abs=0.6)


def test_expectations_cover_nine_players_in_ten(db):
    [row] = paper(db, "count(*), avg((actual BETWEEN expected_low AND expected_high)::INT)", "player_expectations")
    assert row == (445, pytest.approx(0.9, abs=0.04))


def test_the_replication_page_is_what_its_script_prints(db, monkeypatch, capsys):
    replicate(db, monkeypatch)
    printed, page = capsys.readouterr().out, (ROOT / "docs" / "replication.md").read_text(encoding="utf-8")
    assert re.sub(NUMBER, "#", printed) == re.sub(NUMBER, "#", page)
    figures = [[float(number) for number in re.findall(NUMBER, text)] for text in (printed, page)]
    assert figures[0] == pytest.approx(figures[1], abs=0.11)


def test_simulated_data_replicates_nothing(demo_db, monkeypatch, capsys):
    with pytest.raises(SystemExit, match="simulated"):
        replicate(demo_db, monkeypatch)
    assert capsys.readouterr().out == ""

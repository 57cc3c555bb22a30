"""The manual's SQL and studies, run on generated seasons."""

import re
import tomllib
from pathlib import Path

import pandas as pd
import pytest

import warehouse
from tests.support.forks import npbn
from tests.support.nba_seasons import generated_season
from tests.support.nba_server import NbaServer
from tests.support.training import column, warehouse_of
from warehouse.training import train_models

DOCS = Path(__file__).parents[2] / "docs"
SEASONS = ["2004-05", "2016-17", "2017-18", "2018-19", "2019-20"]


def blocks(page, language):
    return re.findall(rf"```{language}\n(.*?)```", (DOCS / page).read_text(encoding="utf-8"), re.DOTALL)


QUERIES = [
    query.replace("Luka Doncic", "Player 001").replace("Anthony Davis", "Player 002")
    for query in blocks("cookbook.md", "sql")
]


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("cookbook")
    studies = blocks("studies.md", "toml")
    studies += [block for block in blocks("cookbook.md", "toml") if block not in studies[0]]
    (folder / "npbn.toml").write_text("\n".join(["playoffs = true", *studies]))
    salaries = {"season": "2019-20", "player_id": range(1001, 1301), "salary": [1e5 * (1 + n % 97) for n in range(300)]}
    pd.DataFrame(salaries).to_csv(folder / "salaries.csv", index=False)
    with NbaServer(n_players=300) as nba:
        settings = {"db": folder / "npbn.duckdb", "config": folder / "npbn.toml", "base_url": nba.url}
        result = npbn("refresh", "--seasons", ",".join(SEASONS), **settings)
    assert result.returncode == 0, result.stderr
    return folder


@pytest.fixture
def connection(folder, monkeypatch):
    monkeypatch.chdir(folder)
    with warehouse.connect(folder / "npbn.duckdb") as connection:
        yield connection


def test_the_documented_studies_train_with_the_rest(connection, folder):
    documented = tomllib.loads((folder / "npbn.toml").read_text())["studies"]
    assert set(column(connection, "SELECT study FROM models WHERE season = '2019-20'")) == {
        "paper",
        "skills",
        *documented,
    }


@pytest.mark.parametrize("query", QUERIES, ids=range(len(QUERIES)))
def test_each_query_has_an_answer(connection, query):
    rows = connection.execute(query).fetchall()
    assert len(rows) >= 2
    assert not any(None in row for row in rows)


def test_the_queries_about_a_players_level_have_answers_in_november(folder, monkeypatch):
    monkeypatch.chdir(folder)
    db = warehouse_of(*(generated_season(name, 300, games=15 if name == "2019-20" else 82) for name in SEASONS[2:]))
    train_models(db, [])
    answers = [db.execute(query).fetchall() for query in QUERIES[:6]]
    assert all(len(rows) >= 2 and not any(None in row for row in rows) for rows in answers)

    [(first, gain), (_, loss)] = answers[4]
    outlook = db.sql("FROM player_outlook").df().pivot(index=["team", "player_name"], columns="variable", values="q50")
    wins = (2.5 * (outlook["IMPACT"] + 2) * outlook["MIN"] / 48).loc[[("T01", "Player 001"), ("T02", "Player 002")]]
    assert (first, gain, loss) == (wins.idxmin()[0], pytest.approx(wins.max() - wins.min(), abs=0.05), -gain)


def test_the_study_of_teams_finds_that_shooting_wins(connection):
    [query] = [query for query in QUERIES if "'teams'" in query]
    differences = dict(connection.execute(query).fetchall())
    assert differences["EFG"] > 5
    assert differences["OPP_EFG"] < -5

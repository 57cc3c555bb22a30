"""The manual's SQL and studies, run on generated seasons."""

import re
import tomllib
from pathlib import Path

import pandas as pd
import pytest

import warehouse
from tests.support.nba_server import NbaServer
from tests.support.npbn import npbn
from tests.support.training import column

DOCS = Path(__file__).parents[2] / "docs"
SEASONS = ["2004-05", "2016-17", "2017-18", "2018-19", "2019-20"]


def blocks(page, language):
    return re.findall(rf"```{language}\n(.*?)```", (DOCS / page).read_text(encoding="utf-8"), re.DOTALL)


QUERIES = blocks("cookbook.md", "sql")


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


def test_the_study_of_teams_finds_that_shooting_wins(connection):
    [query] = [query for query in QUERIES if "'teams'" in query]
    differences = dict(connection.execute(query).fetchall())
    assert differences["EFG"] > 5
    assert differences["OPP_EFG"] < -5

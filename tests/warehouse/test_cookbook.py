"""The manual's SQL and studies, run on generated seasons."""

import re
from pathlib import Path

import pytest

import warehouse
from tests.support.nba_server import NbaServer
from tests.support.npbn import npbn
from tests.support.training import column

DOCS = Path(__file__).parents[2] / "docs"


def blocks(page, language):
    return re.findall(rf"```{language}\n(.*?)```", (DOCS / page).read_text(encoding="utf-8"), re.DOTALL)


QUERIES = blocks("cookbook.md", "sql")


@pytest.fixture(scope="module")
def connection(tmp_path_factory):
    folder = tmp_path_factory.mktemp("cookbook")
    [studies], [guards] = blocks("studies.md", "toml"), blocks("cookbook.md", "toml")
    assert guards in studies
    (folder / "npbn.toml").write_text(studies)
    with NbaServer(n_players=300) as nba:
        settings = {"db": folder / "npbn.duckdb", "config": folder / "npbn.toml", "base_url": nba.url}
        result = npbn("refresh", "--seasons", "2018-19:2019-20", **settings)
    assert result.returncode == 0, result.stderr
    with warehouse.connect(settings["db"]) as connection:
        yield connection


def test_the_documented_studies_train_with_the_rest(connection):
    assert column(connection, "SELECT concat_ws(' ', study, first_season, season) FROM models ORDER BY 1") == [
        "guards 2018-19 2018-19",
        "guards 2019-20 2019-20",
        "modern 2018-19 2019-20",
        "paper 2018-19 2018-19",
        "paper 2019-20 2019-20",
    ]


@pytest.mark.parametrize("number", range(1, 11))
def test_each_of_the_ten_queries_has_an_answer(connection, number):
    assert len(QUERIES) == 10
    rows = connection.execute(QUERIES[number - 1]).fetchall()
    assert len(rows) >= 2
    assert not any(None in row for row in rows)

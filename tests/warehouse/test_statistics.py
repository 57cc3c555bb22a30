"""The stored statistics: the `player_stats` view, the player index, and what adding a variable takes."""

from dataclasses import replace

import duckdb
import pandas as pd
import pytest

from ingest.checks import check_season
from ingest.variables import TEAM_VARIABLES, VARIABLES
from tests.support.nba_seasons import generated_season
from tests.support.training import warehouse_of
from warehouse import clock
from warehouse.errors import WarehouseError
from warehouse.storage.players import apply_index, store_index
from warehouse.storage.rows import column_types
from warehouse.storage.schema import migrate
from warehouse.storage.statistics import CheckedSeason, store_season


def test_player_stats_has_rates_where_nba_com_serves_totals():
    season = generated_season("2019-20")
    advanced, base = (table.set_index("PLAYER_ID").sort_index() for table in (season.advanced, season.base))
    net, minutes = advanced["OFF_RATING"] - advanced["DEF_RATING"], advanced["GP"] * advanced["MIN"]
    team_net = (net * minutes).groupby(advanced["TEAM_ID"]).sum() / minutes.groupby(advanced["TEAM_ID"]).sum()
    expected = {
        "ts": 100 * advanced["TS_PCT"],
        "three_rate": base["FG3A"] / base["FGA"],
        "rel_net": net - advanced["TEAM_ID"].map(team_net),
        **{f"{count.lower()}_36": 36 * base[count] / base["MIN"] for count in ("PTS", "AST", "OREB", "STL", "BLK")},
    }

    with warehouse_of(season) as connection:
        stats = connection.sql("FROM player_stats ORDER BY player_id").df()

    for name, values in expected.items():
        assert stats[name].tolist() == pytest.approx(values.tolist(), abs=1e-6, nan_ok=True), name
    assert stats["height"].between(66, 90).all()
    assert stats["draft_number"].head(5).fillna(0).tolist() == [1, 2, 3, 4, 0]


def test_a_player_has_the_indexs_name_in_every_season_and_keeps_what_a_later_index_lacks():
    seasons = [generated_season(name) for name in ("2018-19", "2019-20")]
    seasons[0].advanced.loc[0, "PLAYER_NAME"] = "Nikola Jokiæ"
    player = int(seasons[0].advanced.loc[0, "PLAYER_ID"])
    connection = warehouse_of(*seasons)
    details = "SELECT DISTINCT player_id, position, height, draft_number FROM player_stats ORDER BY 1"
    before = connection.sql(details).fetchall()

    store_index(connection, pd.DataFrame({"player_id": [player], "player_name": ["Nikola Jokić"], "position": [None]}))
    apply_index(connection)

    names = connection.sql(f"SELECT player_name FROM player_seasons WHERE player_id = {player}").fetchall()
    assert names == [("Nikola Jokić",)] * 2
    assert connection.sql(details).fetchall() == before


@pytest.mark.parametrize(
    ("table", "variables"),
    [
        *((table, VARIABLES) for table in ("player_seasons", "playoff_seasons", "player_history", "player_stats")),
        ("team_seasons", TEAM_VARIABLES),
    ],
)
def test_the_migrations_give_every_variable_its_column(table, variables):
    connection = duckdb.connect()
    migrate(connection)
    assert {name.lower() for name in variables} <= column_types(connection, table).keys()


def test_a_new_variable_takes_one_entry_and_a_migration_and_is_never_dropped(monkeypatch):
    season = generated_season("2019-20")
    connection = warehouse_of(season)
    monkeypatch.setitem(VARIABLES, "SHOOTING", replace(VARIABLES["EFG"], column="TS_PCT"))
    checked = CheckedSeason(season.raw(), check_season(season.raw()), clock.now())

    with pytest.raises(WarehouseError, match="no column shooting"):
        store_season(connection, checked)
    connection.execute("ALTER TABLE player_seasons ADD COLUMN shooting DOUBLE")
    store_season(connection, checked)

    [(mean,)] = connection.sql("SELECT avg(shooting) FROM player_seasons").fetchall()
    assert mean == pytest.approx(100 * season.advanced["TS_PCT"].mean())

import numpy as np
import pandas as pd
import pytest

from pgmpy_npbn import NonparanormalHillClimb
from tests.support.nba_seasons import generated_season
from tests.support.training import column, read_players, store, train, warehouse_of

SEASONS = ["2015-16", "2016-17", "2017-18", "2018-19", "2019-20"]
POOLED = """
[studies.era]
seasons = "2015-16:"
variables = ["WIN", "OFFRTG", "EFG", "TO_RATIO", "AGE"]
search.scoring_method = "bic-g"
"""


def drifting(season):
    """Age is generated independently of the rest, but all rise from year to year."""
    generated, year = generated_season(season, n_players=300).editable(), SEASONS.index(season)
    generated.advanced["TM_TOV_PCT"] *= 1 + 0.2 * year
    generated.advanced["EFG_PCT"] += 0.03 * year
    generated.advanced["OFF_RATING"] += 3 * year
    generated.advanced["AGE"] += year
    return generated


@pytest.fixture(scope="module")
def pooled():
    db = warehouse_of(*map(drifting, SEASONS))
    train(db, POOLED)
    return db


def test_drift_makes_no_arc_while_true_arcs_stay(pooled):
    raw = pooled.sql("SELECT win, offrtg, efg, to_ratio, age FROM player_seasons WHERE qualified").df()
    assert NonparanormalHillClimb.paper("bic-g", seed=0).fit(raw).causal_graph_.degree["age"] > 0

    arcs = pooled.sql("SELECT parent, child FROM arcs").fetchall()
    assert not any("AGE" in arc for arc in arcs)
    assert {("EFG", "OFFRTG"), ("OFFRTG", "WIN")} <= set(arcs)


def test_one_model_is_stored_under_the_last_season_and_speaks_in_its_units(pooled):
    assert pooled.sql("SELECT first_season, season, n_players FROM models").fetchall() == [("2015-16", "2019-20", 1350)]
    last = pooled.sql("FROM player_seasons WHERE qualified AND season = '2019-20' ORDER BY player_id").df()
    players = read_players(pooled, "2019-20", "era")
    assert players["OFFRTG"][players["player_season"] == "2019-20"].tolist() == last["offrtg"].tolist()
    np.testing.assert_allclose(players.groupby("player_season")["OFFRTG"].mean(), last["offrtg"].mean(), atol=0.05)
    assert column(pooled, "SELECT actual FROM player_expectations") == last["win"].tolist()


def test_players_keep_their_order_within_their_season(pooled):
    first = pooled.sql("FROM player_seasons WHERE qualified AND season = '2015-16' ORDER BY player_id").df()
    moved = read_players(pooled, "2019-20", "era").query("player_season == '2015-16'")
    assert moved["EFG"].corr(pd.Series(first["efg"]), method="spearman") > 0.999


def test_an_open_window_moves_on_once_the_new_season_has_enough_players():
    db = warehouse_of(drifting("2017-18"), drifting("2018-19"))
    train(db, POOLED)
    store(db, generated_season("2019-20", games=5))
    assert train(db, POOLED)["era", "2018-19"].status == "unchanged"

    season = drifting("2019-20")
    season.advanced.loc[:3, "AGE"] = None
    store(db, season)
    assert train(db, POOLED, seasons=["2019-20"])["era", "2019-20"].status == "trained"
    assert column(db, "SELECT season FROM models") == ["2019-20"]

    earlier = drifting("2017-18")
    earlier.advanced.loc[:3, "AGE"] = None
    store(db, earlier)
    assert train(db, POOLED, seasons=["2017-18"])["era", "2019-20"].status == "trained"
    assert read_players(db, None, "era")["AGE"].isna().sum() == 8

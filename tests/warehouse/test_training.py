import subprocess
import sys
from datetime import UTC, datetime

import numpy as np
import pytest

from pgmpy_npbn import CopulaBayesianNetwork
from tests.support.nba_seasons import generated_season
from tests.support.training import column, read_model, read_players, store, train, warehouse_of
from warehouse import clock
from warehouse.answers.models import read_record
from warehouse.errors import WarehouseError

SMALL = '[studies.small]\nvariables = ["WIN", "OFFRTG", "DEFRTG", "EFG"]\n'


def statuses(outcomes):
    return {season: outcome.status for (_, season), outcome in outcomes.items()}


def model_rows(db):
    """Every row that training wrote, but for the time of day."""
    keyed = "FROM duckdb_columns() WHERE column_name IN ('study', 'season') GROUP BY 1 HAVING count(*) = 2"
    tables = [table for table in column(db, f"SELECT table_name {keyed}") if table != "pending_models"]
    return {table: db.sql(f"SELECT COLUMNS(lambda c: c != 'trained_at') FROM {table}").fetchall() for table in tables}


@pytest.fixture(scope="module")
def trained():
    db = warehouse_of(generated_season("2019-20", n_players=400))
    assert statuses(train(db)) == {"2019-20": "trained"}
    return db


def test_every_model_table_is_filled(trained):
    assert [table for table, rows in model_rows(trained).items() if not rows] == []
    assert column(trained, "SELECT n_players FROM models") == column(
        trained, "SELECT count(*) FROM player_seasons WHERE qualified"
    )
    assert column(trained, "SELECT count(DISTINCT variable) FROM scenarios GROUP BY scenario") == [14] * 9


def test_the_tables_show_how_the_season_was_generated(trained):
    arcs = dict(trained.sql("SELECT parent, rank_correlation FROM arcs WHERE child = 'WIN'").fetchall())
    assert arcs["OFFRTG"] > 0.4
    assert arcs["DEFRTG"] < -0.4
    assert set(column(trained, "SELECT member FROM markov_blankets WHERE variable = 'WIN'")) == set(arcs)
    curve = column(trained, "SELECT mean FROM response_curves WHERE driver = 'DEFRTG' ORDER BY value")
    assert (np.diff(curve) < 0).all()
    assert column(trained, "SELECT scenario FROM scenarios WHERE variable = 'WIN' AND change_low > 5 ORDER BY 1") == [
        "better_defense",
        "better_offense",
        "win_75",
    ]


def test_response_curves_are_the_models_answers(trained):
    model = read_model(trained, "2019-20")
    points = trained.sql("SELECT driver, value, mean FROM response_curves WHERE percentile = 95").fetchall()
    assert len(points) == 13
    for driver, value, mean in points:
        assert [value] == pytest.approx(
            column(trained, f"SELECT quantile_cont({driver}, 0.95) FROM player_seasons WHERE qualified")
        )
        assert mean == pytest.approx(model.query(["WIN"], {driver: value}).summary().at["WIN", "mean"], abs=1e-3)


def test_stored_evidence_is_relative_to_the_season(trained):
    [mean] = column(trained, "SELECT avg(efg) FROM player_seasons WHERE qualified")
    [evidence] = column(trained, "SELECT evidence FROM scenario_settings WHERE scenario = 'four_factors'")
    assert evidence["EFG"] == pytest.approx(1.1 * mean, abs=0.005)
    assert (evidence["MIN"], evidence["AGE"]) == (26, 27)
    [stored] = column(trained, "SELECT mean FROM scenarios WHERE scenario = 'four_factors' AND variable = 'WIN'")
    assert read_model(trained, "2019-20").query(["WIN"], evidence).summary().at["WIN", "mean"] == pytest.approx(stored)


def test_a_players_expectation_is_fitted_without_his_team(trained):
    players = read_players(trained, "2019-20")
    team = players["team"] == "T07"
    model = read_model(trained, "2019-20")
    bounds = {name: margin.limits for name, margin in model.margins.items()}
    kept = players[
        ~players["team"].isin([f"T{n:02d}" for n in range(3, 30, 4)])
    ]  # every fourth team is left out with his
    others = CopulaBayesianNetwork(model).fit(kept, ties="midrank", bounds=bounds)
    stored = trained.sql("FROM player_expectations WHERE team = 'T07' ORDER BY player_id").df()
    assert stored["actual"].tolist() == players["WIN"][team].tolist()
    for (_, player), row in zip(players[team].iterrows(), stored.itertuples(), strict=True):
        posterior = others.query(["WIN"], {name: player[name] for name in others if name != "WIN"})
        assert row.expected == pytest.approx(posterior.summary().at["WIN", "mean"], abs=1e-3)
        # The range is stretched for his playing time, and leaves as much out on either side.
        below, above = (
            posterior.probability("WIN", *ends) for ends in [(None, row.expected_low), (row.expected_high, None)]
        )
        assert below == pytest.approx(above, abs=0.01)


def test_expectations_are_calibrated(trained):
    [(covered, in_tails)] = trained.sql(
        "SELECT avg((actual BETWEEN expected_low AND expected_high)::INT), avg((percentile NOT BETWEEN 5 AND 95)::INT) "
        "FROM player_expectations"
    ).fetchall()
    assert covered == pytest.approx(0.9, abs=0.05)
    assert in_tails == pytest.approx(1 - covered, abs=0.02)


def test_the_same_data_gives_the_same_rows_in_any_order(trained):
    season = generated_season("2019-20", n_players=400)
    season.advanced = season.advanced[::-1]
    db = warehouse_of(season)
    train(db)
    assert model_rows(db) == model_rows(trained)


def test_only_what_changed_is_retrained():
    db = warehouse_of(generated_season("2018-19"), generated_season("2019-20"))
    train(db, SMALL)
    before = model_rows(db)
    assert set(statuses(train(db, SMALL)).values()) == {"unchanged"}
    assert statuses(train(db, SMALL, seasons=["2018-19"], force=True)) == {"2018-19": "trained"}
    assert {table: sorted(rows, key=str) for table, rows in model_rows(db).items()} == {
        table: sorted(rows, key=str) for table, rows in before.items()
    }

    store(db, generated_season("2019-20", seed=1))
    assert statuses(train(db, SMALL)) == {"2018-19": "unchanged", "2019-20": "trained"}
    assert set(statuses(train(db, SMALL + "search.threshold = 0.8")).values()) == {"trained"}
    assert column(db, "SELECT threshold FROM models") == [0.8, 0.8]


def test_a_users_own_column_in_a_model_table_does_no_harm():
    db = warehouse_of(generated_season("2019-20"))
    db.execute("ALTER TABLE arc_strengths ADD COLUMN note TEXT DEFAULT 'mine'")
    assert train(db)["paper", "2019-20"].status == "trained"
    assert column(db, "SELECT DISTINCT note FROM arc_strengths") == ["mine"]


def test_nothing_to_train_loads_neither_pgmpy_nor_numba(demo_db):
    script = (
        "import sys, duckdb; from warehouse.studies import parse_studies; from warehouse.training import train_models;"
        "done = train_models(duckdb.connect(sys.argv[1], read_only=True), parse_studies({}));"
        "print({model.status for model in done} - {'waiting'}, {'pgmpy', 'numba'} & set(sys.modules))"
    )
    printed = subprocess.check_output([sys.executable, "-c", script, demo_db], text=True)
    assert printed.strip() == "{'unchanged'} set()"


def test_the_model_waits_for_enough_players():
    db = warehouse_of(generated_season("2019-20", games=5))
    assert train(db)["paper", "2019-20"][2:] == ("waiting", "0 players qualify, and it needs 56")
    store(db, generated_season("2019-20"))
    assert statuses(train(db)) == {"2019-20": "trained"}
    assert column(db, "SELECT status FROM pending_models WHERE study = 'paper'") == []


@pytest.mark.parametrize(
    ("setting", "cause"),
    [
        ("min_games = 100", "0 players qualify"),
        ("seasons = '2001-02:2002-03'", "no rows in this season"),
        ("seasons = '2001-02:'\nmin_games = 100", "0 players qualify"),
    ],
)
def test_a_model_that_can_no_longer_be_trained_fails_and_is_kept_until_pruned(setting, cause):
    db = warehouse_of(generated_season("2019-20"))
    train(db, SMALL)
    before = model_rows(db)
    [outcome] = train(db, SMALL + setting).values()
    assert outcome.status == "failed"
    assert cause in outcome.detail
    assert model_rows(db) == before
    assert db.sql("FROM pending_models WHERE study = 'small'").fetchall() == [outcome]

    assert "failed" not in statuses(train(db, SMALL + setting, prune=True)).values()
    assert [table for table, rows in model_rows(db).items() if rows] == ["arc_history"]


def test_answers_come_from_the_completed_graph_and_arcs_from_the_averaged_one():
    db = warehouse_of(generated_season("2019-20", n_players=400))
    train(db, "studies.paper.search.threshold = 1")
    model, players = read_model(db, "2019-20"), read_players(db, "2019-20")
    averaged = CopulaBayesianNetwork(db.sql("SELECT parent, child FROM arcs").fetchall())
    averaged.add_nodes_from(model)
    assert set(averaged.edges) < set(model.edges)
    assert set(column(db, "SELECT strength FROM arcs")) == {1}
    blanket = column(db, "SELECT member FROM markov_blankets WHERE variable = 'OFFRTG'")
    assert set(blanket) == set(averaged.get_markov_blanket("OFFRTG"))

    def worst_error(network):
        return (network.rank_correlations() - players[list(model)].corr("spearman")).abs().max(axis=None)

    assert worst_error(model) < 0.12 < worst_error(averaged.fit(players))


def test_no_estimate_lies_outside_its_interval(trained):
    scenarios = trained.sql("FROM scenarios").df()
    assert scenarios.eval("mean_low <= mean <= mean_high and change_low <= change <= change_high").all()


def test_percentages_stay_within_their_bounds(trained):
    model = read_model(trained, "2019-20")
    assert model.margins["WIN"].limits == (0, 100)
    far = model.query(["WIN"], {"OFFRTG": 200, "DEFRTG": 50}).summary()
    assert read_players(trained, "2019-20")["WIN"].max() < far.at["WIN", "q95"] <= 100


def test_the_model_waits_while_few_teams_have_played_enough_games():
    season = generated_season("2019-20", n_players=600).editable()
    season.advanced.loc[season.advanced["TEAM_ID"] > 6, "GP"] = 9
    assert "6 team(s)" in train(warehouse_of(season))["paper", "2019-20"].detail


def test_the_model_waits_for_a_column_that_the_season_lacks():
    outcome = train(warehouse_of(generated_season("2019-20")), 'studies.s.variables = ["WIN", "PIE"]')["s", "2019-20"]
    assert outcome.status == "waiting"
    assert "no values of PIE" in outcome.detail


def test_a_failed_model_keeps_its_rows_and_stops_no_other():
    db = warehouse_of(generated_season("2019-20"))
    train(db, SMALL)
    before = model_rows(db)
    outcomes = train(db, '[studies.small]\nvariables = ["WIN", "W_PCT"]\n' + SMALL.replace("small", "other"))
    assert [outcome.status for outcome in outcomes.values()] == ["failed", "trained"]
    assert "'WIN' and 'W_PCT'" in outcomes["small", "2019-20"].detail
    assert {table: [row for row in rows if row[0] == "small"] for table, rows in model_rows(db).items()} == before


def test_history_keeps_each_days_last_training_even_of_a_removed_study(monkeypatch):
    db = warehouse_of()
    for day, seed in [(1, 0), (2, 1), (2, 2)]:
        monkeypatch.setattr(clock, "now", lambda day=day: datetime(2020, 1, day, tzinfo=UTC))
        store(db, generated_season("2019-20", seed=seed))
        train(db, SMALL)
    assert column(db, "SELECT DISTINCT day(trained_on) FROM arc_history ORDER BY 1") == [1, 2]
    latest = db.sql("SELECT * EXCLUDE (trained_on) FROM arc_history WHERE day(trained_on) = 2 ORDER BY ALL")
    assert latest.fetchall() == db.sql("FROM arc_strengths ORDER BY ALL").fetchall()

    train(db, SMALL.replace("small", "other"))
    kept = [table for table, rows in model_rows(db).items() if any(row[0] == "small" for row in rows)]
    assert kept == ["arc_history"]


def test_a_study_chooses_its_players_columns_target_and_search():
    db = warehouse_of(generated_season("2019-20", n_players=400))
    db.execute("UPDATE player_seasons SET position = NULL WHERE player_id % 11 = 0")
    toml = """
        [studies.guards]
        positions = ["G"]
        min_games = 60
        min_minutes = 15
        variables = ["TS_PCT", "AST", "base_totals.AST", "PTS", "AGE"]
        target = "pts"
        tiers = []
        scenarios.sharp.evidence.TS_PCT = "q90"
        search = {n_bootstraps = 50, resample = "teams", required_arcs = [["AGE", "PTS"]], forbidden_arcs = [
            ["AST", "base_totals.ast"], ["base_totals.ast", "AST"]]}
    """
    assert statuses(train(db, toml)) == {"2019-20": "trained"}
    expected = db.sql(
        "SELECT player_id, ts_pct, p.ast, b.ast, pts, p.age FROM player_seasons p "
        "JOIN advanced_stats USING (player_id) "
        "JOIN base_totals b USING (player_id) WHERE position IN ('G', 'G-F') AND p.gp >= 60 AND p.min >= 15 ORDER BY 1"
    ).df()
    players = read_players(db, "2019-20", "guards")
    np.testing.assert_array_equal(players[["player_id", "TS_PCT", "AST", "BASE_TOTALS.AST", "PTS", "AGE"]], expected)
    assert column(db, "SELECT actual FROM player_expectations") == expected["pts"].tolist()
    [evidence] = column(db, "SELECT evidence FROM scenario_settings")
    assert evidence == {"AGE": 27, "TS_PCT": pytest.approx(expected["ts_pct"].quantile(0.9), abs=1e-4)}
    arcs = db.sql("SELECT parent, child FROM arcs").fetchall()
    assert ("AGE", "PTS") in arcs
    assert {"AST", "BASE_TOTALS.AST"} not in map(set, arcs)


def test_a_study_may_have_no_scenarios_and_no_arcs():
    db = warehouse_of(generated_season("2019-20"))
    toml = """[studies.bare]
        variables = ["WIN", "AGE"]
        scenarios = {}
        search.forbidden_arcs = [["AGE", "WIN"]]"""
    assert train(db, toml)["bare", "2019-20"][2:] == ("trained", "135 players, 0 arcs")
    assert column(db, "SELECT count(*) FROM scenarios") == [0]


def test_players_with_missing_values_stay_in_the_model():
    season = generated_season("2019-20").editable()
    season.base.loc[:4, "FGA"] = 0
    season.advanced.loc[5, "W_PCT"] = None
    db = warehouse_of(season)
    assert train(db)["paper", "2019-20"].detail.startswith("135 players")
    assert read_players(db, "2019-20")["FTA_RATE"].isna().sum() == 5
    assert db.sql("SELECT count(expected), count(actual), count(percentile) FROM player_expectations").fetchall() == [
        (135, 134, 134)
    ]


def test_names_from_the_file_stay_text():
    name = "x'); DROP TABLE models; --"
    db = warehouse_of(generated_season("2019-20"))
    train(db, SMALL.replace("small", f'"{name}"') + f'scenarios."{name}".evidence.EFG = 55')
    assert db.sql("SELECT DISTINCT study, scenario FROM scenarios").fetchall() == [(name, name)]
    assert read_record(db, None, name).season == "2019-20"


def test_asking_for_a_missing_model_names_those_that_exist(trained):
    with pytest.raises(WarehouseError, match="It has: 2019-20"):
        read_model(trained, "2018-19")
    with pytest.raises(WarehouseError, match="Studies with models: paper"):
        read_model(trained, None, "guards")
    with pytest.raises(WarehouseError, match="npbn refresh"):
        read_model(warehouse_of(), None)

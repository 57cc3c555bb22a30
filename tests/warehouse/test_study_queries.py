"""Studies that bring their own rows, and what the warehouse remembers of them."""

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest

from tests.support.forks import npbn
from tests.support.nba_seasons import TOO_FEW_TO_MODEL, generated_season
from tests.support.npbn import query
from tests.support.training import column, read_model, read_players, train, warehouse_of
from warehouse.answers.whatif import register_whatif
from warehouse.studies import Study, parse_studies
from warehouse.studies.queries import read_rows

KEYS = "season, player_id AS id, player_name AS name, team"
PAY = f"""
[studies.pay]
target = "SALARY"
query = "SELECT {KEYS}, position, usg, age < 23 AS young, salary FROM player_stats JOIN pay USING (season, player_id);"
bounds.SALARY = [0, inf]
search.n_bootstraps = 20
scenarios.centres.evidence = {{POSITION = "c", USG = ">q50"}}
scenarios.young.evidence = {{YOUNG = 1}}
"""


@pytest.fixture
def db():
    return warehouse_of(generated_season("2018-19"), generated_season("2019-20"))


@pytest.fixture(scope="module")
def paid():
    """Pay rises with usage, doubles for centres and halves for the young. It is known for one season of two."""
    db = warehouse_of(generated_season("2018-19"), generated_season("2019-20", n_players=600))
    players = db.sql("FROM player_seasons WHERE season = '2019-20' AND qualified ORDER BY player_id").df()
    luck = np.random.default_rng(0).lognormal(0, 0.3, len(players))
    factor = np.where(players["position"] == "C", 2, 1) * np.where(players["age"] < 23, 0.5, 1)
    db.from_arrow(pa.table(players[["season", "player_id"]].assign(salary=players["usg"] * factor * luck))).create(
        "pay"
    )
    assert {key: done.status for key, done in train(db, PAY).items()} == {("pay", "2019-20"): "trained"}
    register_whatif(db)
    return db


def test_every_other_column_is_a_variable_and_labels_survive_storage(paid):
    players = read_players(paid, "2019-20", "pay")
    expected = paid.sql(
        "SELECT position, (age < 23)::DOUBLE FROM player_stats JOIN pay USING (season, player_id) ORDER BY player_id"
    )
    assert list(players)[4:] == ["POSITION", "USG", "YOUNG", "SALARY"]
    assert list(players[["POSITION", "YOUNG"]].itertuples(index=False)) == expected.fetchall()
    assert read_model(paid, "2019-20", "pay").margins["SALARY"].limits[0] == 0
    assert column(paid, "SELECT threshold FROM models") == [None]


def test_scenarios_with_labels_and_ranges_agree_with_the_matching_rows(paid):
    players = read_players(paid, "2019-20", "pay")
    centres = players[(players["POSITION"] == "C") & (players["USG"] > players["USG"].median())]
    stored = dict(paid.sql("SELECT scenario, mean FROM scenarios WHERE variable = 'SALARY'").fetchall())
    assert stored["centres"] == pytest.approx(centres["SALARY"].mean(), rel=0.15)
    assert stored["young"] == pytest.approx(players["SALARY"][players["YOUNG"] == 1].mean(), rel=0.15)
    assert dict(
        paid.sql("SELECT scenario, whatif(season, 'SALARY', conditions, study) FROM scenario_settings").fetchall()
    ) == pytest.approx(stored, rel=0.01)
    assert column(paid, "SELECT evidence FROM scenario_settings ORDER BY ordinal") == [{}, {"YOUNG": 1}]


def test_whatif_takes_a_column_of_labels(paid):
    model = read_model(paid, "2019-20", "pay")
    rows = paid.sql(
        "SELECT position, whatif('2019-20', 'SALARY', {'POSITION': position, 'USG': 20}, 'pay') "
        "FROM (VALUES ('C'), ('G'), (NULL)) t(position)"
    ).fetchall()
    for position, mean in rows:
        evidence = {"USG": 20} | ({"POSITION": position} if position else {})
        assert mean == pytest.approx(model.query(["SALARY"], evidence).summary().at["SALARY", "mean"], rel=0.02)


def test_a_label_that_only_one_team_has_does_not_stop_the_expectations(db):
    rare = "if(team = 'T03', 'rare', position) AS kind, team = 'T04' AS flag"
    toml = f'studies.s = {{query = "SELECT {KEYS}, win, offrtg, {rare} FROM player_stats", search.n_bootstraps = 10}}'
    assert train(db, toml, seasons=["2019-20"])["s", "2019-20"].status == "trained"
    assert column(db, "SELECT count(expected) FROM player_expectations") == [150]


def test_a_mixture_follows_a_u_shape(db):
    rng = np.random.default_rng(0)
    x = rng.normal(size=600)
    rows = {"season": "2019-20", "id": [f"p{n}" for n in range(600)], "name": "", "team": np.arange(600) % 30}
    db.from_arrow(pa.table(pd.DataFrame(rows | {"y": x**2 + rng.normal(0, 0.3, 600), "x": x}))).create("u")
    train(db, 'studies.u = {query = "FROM u", n_components = 4, search.required_arcs = [["X", "Y"]]}')
    curve = dict(db.sql("SELECT percentile, mean FROM response_curves").fetchall())
    assert min(curve[5], curve[95]) > curve[50] + 1.5
    assert column(db, "SELECT n_components FROM models") == [4]


@pytest.fixture(scope="module")
def boosted():
    """y rises with x for guards and falls for centres, which no Gaussian copula can follow."""
    db, rng = warehouse_of(generated_season("2019-20", TOO_FEW_TO_MODEL)), np.random.default_rng(0)
    x, role = rng.uniform(-2, 2, 900), rng.choice(["C", "F", "G"], 900)
    y = x * pd.Series(role).map({"C": -2, "F": 0, "G": 2}) + rng.normal(0, 0.5, 900)
    keys = {"season": "2019-20", "id": range(900), "name": "", "team": np.arange(900) % 30}
    db.from_arrow(pa.table(pd.DataFrame(keys | {"y": y, "x": x, "role": role}))).create("slopes")
    toml = """
        [studies.slopes]
        query = "FROM slopes"
        dependence = "auto"
        tiers = [["X", "ROLE"], ["Y"]]
        search.n_bootstraps = 10
        scenarios.centres = {baseline = {ROLE = "C", X = 0}, evidence = {X = 1}}
    """
    assert train(db, toml)["slopes", "2019-20"].status == "trained"
    register_whatif(db)
    return db


def test_a_boosted_study_stores_answers_that_follow_an_interaction(boosted):
    assert column(boosted, "SELECT dependence FROM models") == ["boosted"]
    assert sorted(column(boosted, "SELECT parent FROM arcs WHERE child = 'Y'")) == ["ROLE", "X"]
    [(low, change, high)] = boosted.sql(
        "SELECT change_low, change, change_high FROM scenarios WHERE variable = 'Y'"
    ).fetchall()
    assert low < -2 < high < 0
    assert change == pytest.approx(-2, abs=0.5)  # a Gaussian's is 0
    [(error, covered)] = boosted.sql(
        "SELECT stddev(actual - expected), avg((actual BETWEEN expected_low AND expected_high)::INT) "
        "FROM player_expectations"
    ).fetchall()
    assert error < 0.8  # the noise is 0.5, and a Gaussian's error 1.9
    assert covered == pytest.approx(0.9, abs=0.05)


def test_whatif_answers_from_a_boosted_model(boosted):
    asked = "FROM (VALUES ('C'), ('F'), ('G')) t(role)"
    for x in ("1", "'0.5..1.5'"):
        means = column(boosted, f"SELECT whatif('2019-20', 'Y', {{'ROLE': role, 'X': {x}}}, 'slopes') {asked}")
        assert means == pytest.approx([-2, 0, 2], abs=0.5)
    flags = f"SELECT whatif_extrapolates('2019-20', {{'ROLE': role, 'X': 1.5, 'Y': 3}}, 'slopes') {asked}"
    assert column(boosted, f"{flags} WHERE role != 'F'") == [True, False]


@pytest.fixture(scope="module")
def with_models():
    db = warehouse_of(generated_season("2018-19"), generated_season("2019-20"))
    train(db, 'studies.s.variables = ["WIN", "OFFRTG"]')
    return db


@pytest.mark.parametrize(
    ("select", "cause"),
    [
        (f"{KEYS}, usg, ts FROM player_stats, range(2)", "Player 000 more than once in 2018-19"),
        ("season[:4] season, player_id id, '' AS name, team, usg, ts FROM player_stats", "written as 2019-20"),
        ("season, nullif(player_id, 1001) id, '' AS name, team, usg, ts FROM player_stats", "id is NULL in 2"),
        (f"{KEYS}, usg, if(player_id = 1003, 'ask', gp::VARCHAR) AS x FROM player_stats", "'ask' in row 1003 (Player"),
        (f"{KEYS}, usg, player_name::DOUBLE AS x FROM player_stats", "Could not convert"),
        (
            "'2019-20' season, range id, '' AS name, 1 team, 1 a, 2 b FROM range(1e12::BIGINT)",
            "more than 1,000,000 rows",
        ),
    ],
)
def test_bad_rows_fail_the_study_with_its_key_and_keep_its_models(with_models, select, cause):
    [outcome] = train(with_models, f'studies.s.query = "SELECT {select}"').values()
    assert outcome.status == "failed"
    assert "studies.s.query" in outcome.detail
    assert cause in outcome.detail
    assert column(with_models, "SELECT count(*) FROM models") == [2]


@pytest.mark.parametrize(
    ("separator", "salaries"),
    [
        (",", ['"$1,250,000"', '"$950,000.50"', "n/a"]),
        (";", ["1.250.000", "950.000,50", "-"]),
        (";", ["1 250 000 €", "950 000,5 €", ""]),
    ],
)
def test_a_files_numbers_and_labels_are_read_as_people_write_them(db, tmp_path, separator, salaries):
    rows = [
        ("player", "salary", "deal"),
        *zip(["Player 000", "PLAYER\u00a0001 Jr.", "Pláyer 002"], salaries, ["max", "Max", "max"], strict=True),
    ]
    (tmp_path / "pay.csv").write_text("\n".join(map(separator.join, rows)), encoding="utf-8")
    select = f"SELECT {KEYS}, salary, deal, (player_id % 2)::VARCHAR AS code FROM player_stats JOIN 'pay.csv'"
    settings = {
        "query": f"{select} ON name_key(player) = name_key(player_name) WHERE season = '2019-20'",
        "folder": str(tmp_path),
        "target": "SALARY",
        "bounds": {"SALARY": [0, np.inf]},
    }

    read = read_rows(db, parse_studies({"pay": settings}, db)[-1])

    assert read["SALARY"].tolist() == pytest.approx([1_250_000, 950_000.5, np.nan], nan_ok=True)
    assert read["DEAL"].cat.categories.tolist() == ["max"]
    assert read["CODE"].cat.categories.tolist() == ["0", "1"]


def test_a_word_in_a_row_that_the_join_drops_does_not_make_a_category(db, tmp_path):
    (tmp_path / "pay.csv").write_text("player_id,pay\n0,dollars\n" + "".join(f"{1001 + n},{n}\n" for n in range(50)))
    select = f"SELECT {KEYS}, usg, pay FROM player_stats JOIN 'pay.csv' USING (player_id) WHERE season = '2019-20'"
    assert read_rows(db, Study("s", ["USG", "PAY"], "USG", query=select, folder=str(tmp_path)))["PAY"].sum() == 1225


def test_a_query_writes_nothing(db, tmp_path):
    db.execute("CREATE SEQUENCE counter")
    for writing in [
        f"SELECT {KEYS}, usg, nextval('counter') AS n FROM player_stats",
        f"WITH x AS (COPY (SELECT 1) TO '{tmp_path}/x') SELECT {KEYS}, usg, ts AS n FROM player_stats",
    ]:
        with pytest.raises(ValueError, match=r"read-only|query that reads"):
            read_rows(db, Study("s", ["USG", "N"], "USG", query=writing))
    assert list(tmp_path.iterdir()) == []
    assert column(db, "SELECT nextval('counter')") == [1]


def test_a_study_and_its_file_are_remembered_until_a_settings_file_lacks_it(stocked, tmp_path):
    home, elsewhere = tmp_path / "a, b", tmp_path / "elsewhere"
    for folder, n_rows in [(home, 100), (elsewhere, 60)]:
        folder.mkdir()
        pd.DataFrame({"player_id": 1001 + np.arange(n_rows), "pay": np.arange(n_rows) % 47}).to_csv(folder / "pay.csv")
    (home / "npbn.toml").write_text(
        f'''studies.pay.query = "SELECT {KEYS}, usg, pay FROM player_stats JOIN 'pay.csv' USING (player_id)"'''
    )

    def retrain_in(folder):
        result = npbn("retrain", cwd=folder, db=stocked.db, config="")
        assert result.returncode == 0, result.stderr
        return query(stocked.db, "SELECT n_players FROM models WHERE study = 'pay'")

    assert retrain_in(home) == [(100,)]
    assert retrain_in(elsewhere) == [(100,)]
    (elsewhere / "npbn.toml").touch()
    assert retrain_in(elsewhere) == []

import csv
import gc
import json
import shutil
import subprocess
import sys
import weakref

import duckdb
import pytest

import warehouse
from tests.support.forks import npbn
from tests.support.nba_seasons import generated_season
from tests.support.npbn import query
from tests.support.training import column, read_model, read_players, train, warehouse_of
from warehouse.answers.whatif import register_whatif

OLD_DUCKDB = duckdb.__version__.startswith("1.")


@pytest.fixture(scope="module")
def db():
    connection = warehouse_of(generated_season("2018-19"), generated_season("2019-20"))
    train(connection, '[studies.paper]\n[studies.small]\nvariables = ["WIN", "OFFRTG"]')
    register_whatif(connection)
    return connection


def mean_of(model, variable, evidence):
    return pytest.approx(model.query([variable], evidence).summary().at[variable, "mean"], abs=1e-3)


def test_whatif_is_the_models_mean_in_any_letter_case(db):
    assert column(db, "SELECT whatif('2019-20', 'win', map {'Min': 26, 'OFFRTG': 112.5})") == [
        mean_of(read_model(db, "2019-20"), "WIN", {"MIN": 26, "OFFRTG": 112.5})
    ]


@pytest.mark.parametrize("study", ["'small'", "study := 'small'"])
def test_a_fourth_argument_names_the_study(db, study):
    assert column(db, f"SELECT whatif('2019-20', 'WIN', map {{'OFFRTG': 112}}, {study})") == [
        mean_of(read_model(db, "2019-20", "small"), "WIN", {"OFFRTG": 112})
    ]


def test_cursors_have_it_too(db):
    assert column(db.cursor(), "SELECT whatif('2019-20', 'WIN', map {'MIN': 26})") == [
        mean_of(read_model(db, "2019-20"), "WIN", {"MIN": 26})
    ]


CURSOR_ALONE = """
import gc, sys, warehouse
cursor = warehouse.connect(sys.argv[1]).cursor()
gc.collect()
filler = [lambda: None for _ in range(100_000)]
print(cursor.sql("SELECT whatif('2019-20', 'WIN', map {'MIN': 26})").fetchall()[0][0])
"""


def test_loading_a_model_of_an_unfinished_season_says_so(demo_db, caplog):
    warehouse.load_model("2018-19", db=demo_db)
    warehouse.load_model("2019-20", db=demo_db)
    assert [message[:21] for message in caplog.messages] == ["2019-20 is unfinished"]


def test_a_cursor_outlives_its_connection(demo_db):
    printed = subprocess.check_output([sys.executable, "-c", CURSOR_ALONE, demo_db], text=True)
    assert float(printed) == mean_of(warehouse.load_model("2019-20", db=demo_db), "WIN", {"MIN": 26})


@pytest.mark.skipif(OLD_DUCKDB, reason="there, the connection is kept alive, and with it the old models")
def test_a_cursor_alone_never_answers_from_a_later_model(demo_db, tmp_path):
    old, new = (shutil.copy(demo_db, tmp_path / name) for name in ("old.duckdb", "new.duckdb"))
    with duckdb.connect(new) as connection:
        connection.execute("UPDATE models SET input_hash = 'retrained'")
    cursor = warehouse.connect(old).cursor()
    gc.collect()
    new.replace(old)
    with pytest.raises(duckdb.Error, match="Connect again"):
        cursor.sql("SELECT whatif('2019-20', 'WIN', map {'MIN': 26})").fetchall()


@pytest.mark.parametrize(
    ("written", "evidence"),
    [
        ("{'min': 26, 'EFG': 55.5, 'USG': NULL}", {"MIN": 26, "EFG": 55.5}),
        ("map {'MIN': '26'}", {"MIN": 26}),
        ("{'MIN': 26, 'OFFRTG': '110..115'}", {"MIN": 26, "OFFRTG": (110, 115)}),
        ("map {'OFFRTG': '>=110'}", {"OFFRTG": (110, None)}),
    ],
)
def test_evidence_may_be_a_struct_or_text(db, written, evidence):
    assert column(db, f"SELECT whatif('2019-20', 'WIN', {written})") == [
        mean_of(read_model(db, "2019-20"), "WIN", evidence)
    ]


def test_a_column_may_mix_values_quantiles_ranges_and_nulls(db):
    model, usage = read_model(db, "2019-20"), read_players(db, "2019-20")["USG"]
    meanings = {"'20'": {"USG": 20}, "'q100'": {"USG": usage.max()}, "NULL": {}, "'20..25'": {"USG": (20, 25)}}
    for cells in (list(meanings)[:3], [*meanings, "'20..25'"]):
        means = column(db, f"SELECT whatif('2019-20', 'AST', {{'MIN': 26, 'USG': unnest([{', '.join(cells)}])}})")
        assert means == [mean_of(model, "AST", {"MIN": 26} | meanings[cell]) for cell in cells]


def test_each_row_may_have_its_own_study_season_variable_and_keys(db):
    rows = db.sql(
        "SELECT mean, whatif(season, variable, evidence, study) "
        "FROM scenarios JOIN scenario_settings USING (study, season, scenario) ORDER BY variable, scenario"
    ).fetchall()
    stored, computed = zip(*rows, strict=True)
    assert len(rows) > 2 * 9 * 14
    assert computed == pytest.approx(stored, abs=1e-3)


def test_a_long_column_is_answered_row_by_row(db):
    db.execute("CREATE TEMP TABLE long AS SELECT 100 + range / 20000 AS offrtg FROM range(300000)")
    rows = db.sql("SELECT offrtg, whatif('2018-19', 'WIN', map {'OFFRTG': offrtg}) FROM long").fetchall()
    model = read_model(db, "2018-19")
    for offrtg, mean in rows[::29_999]:
        assert mean == mean_of(model, "WIN", {"OFFRTG": offrtg})


def test_a_null_argument_gives_null_and_null_evidence_is_unknown(db):
    model = read_model(db, "2019-20")
    assert column(
        db,
        """SELECT whatif(s, v, e) FROM (VALUES
            (NULL, 'WIN', map {'MIN': 30}), ('2019-20', NULL, map {'MIN': 30}), ('2019-20', 'WIN', NULL),
            ('2019-20', 'WIN', map {'MIN': 30, 'OFFRTG': NULL}), ('2019-20', 'WIN', map {'WIN': 60}),
            ('2019-20', 'WIN', map {'WIN': NULL}), ('2019-20', 'EFG', map {})) t(s, v, e)""",
    ) == [
        None,
        None,
        None,
        mean_of(model, "WIN", {"MIN": 30}),
        60,
        mean_of(model, "WIN", {}),
        mean_of(model, "EFG", {}),
    ]
    assert column(db, "SELECT whatif(NULL, NULL, NULL)") == [None]


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ("'1999-00', 'WIN', map {'MIN': 1}", "It has: 2018-19, 2019-20"),
        ("'2019-20', 'WINS', map {'MIN': 1}", "Did you mean 'WIN'"),
        ("'2019-20', 'WIN', map {'MIN': 1, 'OFRTG': 1}", "Did you mean 'OFFRTG'"),
        ("'2019-20', 'WIN', map {'MIN': 1, 'min': 2}", "twice"),
        ("'2019-20', 'WIN', map {'MIN': 'inf'::DOUBLE}", "infinite"),
        ("'2019-20', 'WIN', map {'WIN': 'inf'::DOUBLE}", "infinite"),
        ("'2019-20', 'MIN', map {'WIN': 150}", "WIN 150 is impossible: WIN is never above 100"),
        ("'2019-20', 'WIN', map {'WIN': 150}", "never above 100"),
        ("'2019-20', 'WIN', {'USG': '20..25', 'MIN': -5}", "MIN is never below 0"),
        ("'2019-20', 'MIN', {'WIN': '>120'}", "never above 100"),
        ("'2019-20', 'WIN', [1, 2]", "a map or struct"),
        ("'2019-20', 'WIN', {'MIN': [1]}", "a number or text"),
        ("'2019-20', 'WIN', map {'MIN': 'many'}", "Cannot read 'many'"),
        ("'2019-20', 'WIN'", "a map or struct"),
        ("'2019-20', 'WIN', map {'MIN': 1}, 'paper', 1", "a map or struct"),
        ("'2019-20', 'WIN', map {'MIN': 1}, 'nope'", "Studies with models: paper, small"),
    ],
)
def test_a_bad_question_gets_its_cause_alone(db, arguments, cause):
    with pytest.raises(duckdb.Error, match=cause) as caught:
        db.sql(f"SELECT whatif({arguments})").fetchall()
    if not OLD_DUCKDB:  # it appends the traceback
        assert ".py" not in str(caught.value)


def test_a_query_can_see_which_answers_extrapolate(db):
    [(low, high)] = db.sql(
        "SELECT quantile_cont(ast, 0.02), quantile_cont(ast_ratio, 0.98) FROM player_seasons WHERE qualified"
    ).fetchall()
    as_numbers = f"map {{'MIN': 26}}, map {{'OFFRTG': 150}}, map {{'AST': {low}, 'AST_RATIO': {high}}}, NULL, map {{}}"
    as_text = "map {'MIN': '20..25'}, map {'OFFRTG': '>150'}, map {'AST': 'q2', 'AST_RATIO': 'q98'}, NULL, map {}"

    for evidence in (as_numbers, as_text):
        flags = column(db, f"SELECT whatif_extrapolates('2019-20', unnest([{evidence}]))")
        assert flags == [False, True, True, None, False]
    assert column(db, "SELECT whatif_extrapolates('2019-20', {'offrtg': 150}, 'small')") == [True]


def test_connecting_does_not_load_the_library(demo_db):
    script = "import sys, warehouse; warehouse.connect(sys.argv[1]); print({'pgmpy', 'pandas'} & set(sys.modules))"
    assert subprocess.check_output([sys.executable, "-c", script, demo_db], text=True).strip() == "set()"


def test_a_connection_lives_as_long_as_its_query_and_no_longer(demo_db):
    connection = warehouse.connect(demo_db)
    alive, relation = weakref.ref(connection), connection.sql("SELECT whatif('2019-20', 'WIN', map {'WIN': 60})")
    del connection
    assert relation.fetchall() == [(60,)]
    del relation
    gc.collect()
    assert alive() is None or OLD_DUCKDB  # its relations do not hold their connection, so we do


def test_npbn_sql_has_whatif(demo_db):
    result = npbn("sql", "SELECT whatif('2019-20', 'WIN', map {'MIN': 26}) AS win", "--format", "json", db=demo_db)
    assert json.loads(result.stdout) == [
        {"win": mean_of(warehouse.load_model("2019-20", db=demo_db), "WIN", {"MIN": 26})}
    ]


def test_the_command_gives_the_stored_scenario_with_its_interval(demo_db):
    arguments = [
        "efg=+10%",
        "OREB=+10%",
        "fta_rate=+10%",
        "TO_RATIO=-10%",
        "--baseline",
        "MIN=26",
        "--baseline",
        "AGE=27",
    ]
    printed = json.loads(npbn("whatif", *arguments, "--format", "json", db=demo_db).stdout)
    with warehouse.connect(demo_db) as connection:
        stored = connection.sql("FROM scenarios WHERE scenario = 'four_factors' AND season = '2019-20'").df()
    assert printed == [pytest.approx(row, abs=1e-9) for row in stored[list(printed[0])].to_dict("records")]


def test_the_command_speaks_of_players_and_flags_extrapolation(demo_db):
    result = npbn("whatif", "offrtg=150", "MIN=26", db=demo_db)
    assert result.returncode == 0
    assert "(simulated data)" in result.stdout
    assert "players with OFFRTG 150, MIN 26" in result.stdout
    [win] = [line for line in result.stdout.splitlines() if line.startswith("WIN")]
    assert " to +" in win
    [flag] = [line for line in result.stdout.splitlines() if "extrapolated" in line.lower()]
    assert "no player has OFFRTG 150" in flag


def test_the_command_takes_ranges_and_shows_the_matching_players(demo_db):
    result = npbn("whatif", "OFFRTG>110", "MIN=20..30", db=demo_db)
    [(count, mean)] = query(
        demo_db,
        "SELECT count(*), avg(win) FROM player_seasons "
        "WHERE season = '2019-20' AND qualified AND offrtg > 110 AND min BETWEEN 20 AND 30",
    )
    assert f"{count} such players, whose WIN averages {mean:.1f}" in result.stdout
    assert "2019-20 is unfinished" in result.stdout
    assert "Implausible" not in result.stdout
    [win] = [line.split() for line in result.stdout.splitlines() if line.startswith("WIN")]
    assert float(win[2]) == pytest.approx(mean, abs=3)


def test_the_command_flags_ordinary_values_that_never_go_together(demo_db):
    result = npbn("whatif", "AST=q5", "AST_RATIO=q95", "USG=q95", "--format", "json", db=demo_db)
    assert {(row["extrapolated"], row["implausible"]) for row in json.loads(result.stdout)} == {(False, True)}
    assert "Implausible" in result.stderr


def test_extrapolation_is_a_column_of_csv_and_a_warning_beside_it(demo_db):
    result = npbn("whatif", "MIN=26", "--baseline", "OFFRTG=150", "--format", "csv", db=demo_db)
    assert {row["extrapolated"] for row in csv.DictReader(result.stdout.splitlines())} == {"True"}
    assert result.stderr.count("Extrapolated: no player has OFFRTG 150") == 1


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["OFRTG=121"], "Did you mean 'OFFRTG'"),
        (["OFFRTG", "121"], "NAME=VALUE"),
        (["OFFRTG=high"], "Cannot read 'high'"),
        (["WIN=150"], "WIN is never above 100"),
        (["USG=20", "--baseline", "MIN=-5"], "MIN is never below 0"),
        (["MIN=20", "min=30"], "twice"),
        (["MIN=20", "--season", "2001-2002"], "season '2001-02'. It has: 2016-17"),
    ],
)
def test_the_command_refuses_with_the_cause(demo_db, arguments, cause):
    result = npbn("whatif", *arguments, db=demo_db)
    assert (result.returncode, result.stdout) == (1, "")
    assert cause in result.stderr

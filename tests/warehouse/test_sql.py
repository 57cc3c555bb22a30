"""`npbn sql`: read-only, and safe to paste into a spreadsheet or a terminal."""

import csv
import io
import json
import os
import pty
import signal
import subprocess
import sys

import psutil
import pytest

from tests.support.npbn import NPBN, environment, wait_until


def test_the_table_is_aligned_and_never_cut_short(stocked):
    query = f"SELECT * FROM (VALUES ('{'long ' * 40}', 1234567.8, NULL), ('b', 1 / 3, 2)) t(name, x, n)"

    header, _, first, second = stocked.succeed("sql", query).stdout.splitlines()

    assert first.split() == ["long"] * 40 + ["1234568", "NULL"]
    assert second.split() == ["b", "0.333333", "2"]
    assert len(header) == len(first) == len(second)


def test_data_cannot_steer_the_terminal(stocked):
    output = stocked.succeed("sql", "SELECT '[red]x[/red]' || chr(27) || '[2J' || chr(155) AS a").stdout
    assert output.splitlines()[-1] == r"[red]x[/red]\x1b[2J\x9b"


def test_csv_keeps_formulas_as_text_and_numbers_as_numbers(stocked):
    query = """
        SELECT '=1+1' AS "=a", ' @x', '-2', -2, -0.1::DOUBLE + 1e-12, 'Dončić, "L"', 'a' || chr(13) || '=b', NULL, [1.5]
    """
    command = [*NPBN, "sql", query, "--format", "csv", "--db", stocked.db]
    windows = os.environ | {"PYTHONIOENCODING": "cp1252"}

    header, row = csv.reader(io.StringIO(subprocess.check_output(command, env=windows).decode(), newline=""))

    assert header[0] == "'=a"
    assert row == ["'=1+1", "' @x", "'-2", "-2", repr(-0.1 + 1e-12), 'Dončić, "L"', "a\r=b", "", "[1.5]"]


def test_json_is_valid_for_awkward_values(stocked):
    query = """
        SELECT 'nan'::DOUBLE AS a, ['inf'::DOUBLE, 1] AS a, 1.50 AS d, map {'MIN': 26} AS m, {'x': NULL} AS s,
               TIMESTAMPTZ '2020-01-01 00:00:00+00' AS t, 'a'::BLOB AS b, INTERVAL 1 DAY AS i, map {[1]: 2} AS k,
               map {true: 1} AS bools, uuid() AS u, 2::HUGEINT << 70 AS h
    """

    [row] = json.loads(stocked.succeed("sql", query, "--format", "json").stdout, parse_constant=pytest.fail)

    assert (row["a"], row["a_1"], row["d"], row["m"], row["h"]) == (None, [None, 1], 1.5, {"MIN": 26}, 2**71)
    assert row["t"].startswith(("2020-01-01T", "2019-12-31T"))
    assert json.loads(stocked.succeed("sql", "FROM arcs LIMIT 0", "--format", "json").stdout) == []


@pytest.mark.parametrize(
    "statement",
    [
        "DELETE FROM arcs",
        "COPY arcs TO '{db}'",
        "COPY arcs TO '{db}.txt'",
        "COPY (PIVOT arcs ON child) TO '{db}.txt'",
        "EXPLAIN ANALYZE COPY arcs TO '{db}.txt'",
        "EXPLAIN (ANALYZE) COPY arcs TO '{db}.txt'",
        "SELECT 1; COPY arcs TO '{db}.txt'",
        "WITH x AS (COPY (SELECT 1) TO '{db}.txt') SELECT 1",
        "with x as materialized (/* a */ copy\u00a0arcs -- b\n to '{db}.txt') from x",
        "WITH x AS (COPY arcs TO '{db}.txt') PIVOT (SELECT season, child FROM arcs) ON child",
        "EXPLAIN (ANALYZE) WITH x AS (COPY arcs TO '{db}.txt') SELECT 1",
        "CALL enable_logging(storage = 'file', storage_path = '{db}.csv')",
        "FROM enable_profiling(save_location = '{db}.json')",
        "PRAGMA profiling_output = '{db}.json'",
        "ATTACH '{db}.other'",
        "EXPORT DATABASE '{db}.export'",
        "",
    ],
)
def test_only_a_query_is_run(stocked, statement):
    before = stocked.db.read_bytes()

    result = stocked.run("sql", statement.format(db=stocked.db))

    assert result.returncode == 1
    assert stocked.db.read_bytes() == before
    assert stocked.litter() == []


@pytest.mark.parametrize(
    ("query", "expected"),
    [
        ("-- a comment\nSELECT n_players FROM models; -- another", "135"),
        ("DESCRIBE arcs", "rank_correlation"),
        ("PRAGMA table_info('arcs')", "rank_correlation"),
        ("PIVOT (SELECT season, child FROM arcs) ON child", "WIN"),
        ("explain FROM arcs", "arcs"),
        ("EXPLAIN (ANALYZE) FROM arcs", "Total Time"),
        ("SELECT 'COPY a TO b; c' AS copy /* copy this to */", "COPY a TO b; c"),
    ],
)
def test_queries_of_every_kind_run(stocked, query, expected):
    assert expected in stocked.succeed("sql", query).stdout


@pytest.mark.parametrize(
    ("query", "cause"),
    [
        ("FROM arks", "arcs"),
        ("SELEC 1", "syntax error"),
        ("SELECT whatif('1999-00', 'WIN', map {'MIN': 1})", "1999-00"),
    ],
)
def test_a_wrong_query_gets_its_cause(stocked, query, cause):
    result = stocked.run("sql", query)
    assert (result.returncode, result.stdout) == (1, "")
    assert cause in result.stderr
    assert ".py" not in result.stderr


def test_a_huge_result_streams_and_a_closed_pipe_is_quiet(stocked):
    command = [*NPBN, "sql", "FROM range(1000000000000)", "--db", stocked.db]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True) as process:
        assert process.stdout.readline().strip() == "range"
        process.stdout.close()
        assert process.stderr.read() == ""


@pytest.mark.parametrize("stop", [signal.SIGINT, signal.SIGTERM])
def test_an_endless_query_can_be_stopped(stocked, stop):
    command = stocked.start("sql", "SELECT sum(range % 7) FROM range(1000000000000000)")
    wait_until(lambda: psutil.Process(command.process.pid).cpu_times().user > 0.5)
    command.send(stop)
    assert command.finish().returncode == -stop


def test_a_long_query_shows_a_sign_of_life_on_a_terminal(stocked):
    terminal, screen = pty.openpty()
    command = [*NPBN, "sql", "SELECT sum(range % 7) FROM range(1000000000000000)", "--db", stocked.db]
    with subprocess.Popen(command, stderr=screen) as process:
        os.close(screen)
        shown = os.read(terminal, 100)
        process.kill()
    os.close(terminal)
    assert shown.startswith(b"Running the query: ")


def test_duckdb_draws_no_progress_bar_among_the_rows(stocked):
    command = [*NPBN, "sql", "SELECT current_setting('enable_progress_bar')", "--format", "csv", "--db", stocked.db]
    assert subprocess.check_output(command, text=True).split()[-1] == "False"


def test_reading_does_not_create_a_warehouse(service):
    assert "npbn refresh" in service.run("sql", "SELECT 1").stderr
    assert service.run("status", "--check").returncode == 1
    assert not service.db.parent.exists()


@pytest.mark.parametrize("arguments", [["sql", "FROM arcs"], ["status"], ["--help"]])
def test_quick_commands_load_nothing_heavy(stocked, arguments):
    command = [sys.executable, "-X", "importtime", *NPBN[1:], *arguments]

    result = subprocess.run(command, env=environment(db=stocked.db), capture_output=True, text=True, check=True)

    loaded = {line.rpartition("|")[2].strip() for line in result.stderr.splitlines()}
    assert "typer" in loaded
    assert not loaded & {"numpy", "pandas", "pyarrow", "pgmpy", "numba", "rich", "requests", "flask"}

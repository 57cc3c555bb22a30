"""Whatever happens around a run, the database stays whole and nobody's work is lost."""

import multiprocessing
import os
import shutil
import signal
import stat
import subprocess
import tempfile
from functools import partial
from pathlib import Path

import duckdb
import pytest

import warehouse
from tests.support import process_faults
from tests.support.npbn import wait_until
from tests.support.service import client

REFRESH = ("refresh", "--seasons", "2020-21")
REFETCH = ("refresh", "--seasons", "2019-20")
"""It publishes too, and is quicker, since it has nothing to train."""
USER = 65534


@pytest.fixture
def paused(tmp_path):
    """Start a refresh, and return a function that lets it go on from just before it publishes."""
    flag = tmp_path / "paused"
    commands = []

    def start(service, command=REFETCH):
        commands.append(service.start(*command, prepare=partial(process_faults.pause_before_publishing, flag)))
        wait_until(flag.exists)
        return lambda: flag.unlink() or commands[-1].finish()

    yield start
    for command in commands:
        command.process.kill()


def crash_a_writer(db):
    with client(db, read_only=False) as writer:
        writer.ask("CREATE TABLE notes AS SELECT 'mine' AS note")
        writer.kill()
    assert db.with_suffix(".duckdb.wal").exists()


def test_a_reader_neither_blocks_a_refresh_nor_sees_part_of_it(stocked):
    counts = "SELECT count(DISTINCT season), (SELECT count(DISTINCT season) FROM models) FROM player_seasons"
    with client(stocked.db, read_only=True) as reader:
        stocked.succeed(*REFRESH)
        assert reader.ask(counts) == "[(1, 1)]"
    assert stocked.query(counts) == [(2, 2)]


def test_connecting_again_shows_the_new_file_while_an_old_connection_is_open(stocked):
    with warehouse.connect(stocked.db) as old:
        stocked.succeed(*REFRESH)
        with warehouse.connect(stocked.db) as new:
            assert new.cursor().execute("SELECT count(DISTINCT season) FROM models").fetchall() == [(2,)]
        assert old.execute("SELECT count(DISTINCT season) FROM models").fetchall() == [(1,)]


@pytest.mark.parametrize("references", ["mine.teams", "mine.picks"], ids=["another table", "its own table"])
def test_users_own_objects_survive(stocked, tmp_path, references):
    gone = tmp_path / "gone.csv"
    gone.write_text("a\n1\n")
    with duckdb.connect(stocked.db) as connection:
        connection.execute(f"""
            CREATE SCHEMA mine; CREATE SEQUENCE mine.ids; CREATE TYPE mood AS ENUM ('up', 'down');
            CREATE TABLE mine.teams (id INTEGER PRIMARY KEY DEFAULT nextval('mine.ids'), mood mood);
            CREATE TABLE mine.picks (id INTEGER PRIMARY KEY, owner INTEGER REFERENCES {references} (id));
            INSERT INTO mine.teams (mood) VALUES ('up');
            INSERT INTO mine.picks VALUES (1, NULL); INSERT INTO mine.picks VALUES (2, 1);
            CREATE INDEX by_name ON player_seasons (player_name);
            COMMENT ON TABLE mine.teams IS 'my teams';
            CREATE VIEW over_a_file AS FROM '{gone}';
            CREATE VIEW model_count AS SELECT count(DISTINCT season) FROM npbn.main.models;
            CREATE MACRO twice(x) AS 2 * x;
            CREATE TEMP MACRO whatif(a, b, c) AS 0.0::DOUBLE;
            CREATE VIEW good_offence AS SELECT whatif('2019-20', 'WIN', map {{'OFFRTG': 115}}) AS win;
        """)
    gone.unlink()

    stocked.succeed(*REFRESH)

    win = warehouse.load_model("2019-20", db=stocked.db).query(["WIN"], {"OFFRTG": 115}).summary().at["WIN", "mean"]
    shown = stocked.succeed("sql", "FROM good_offence", "--format", "csv").stdout.split()[-1]
    assert float(shown) == pytest.approx(win, abs=0.01)
    with duckdb.connect(stocked.db) as connection:
        for sql, expected in {
            "FROM mine.teams": [(1, "up")],
            "FROM mine.picks": [(1, None), (2, 1)],
            "SELECT nextval('mine.ids'), twice(4), (FROM model_count)": [(2, 8, 2)],
            "SELECT index_name FROM duckdb_indexes()": [("by_name",)],
            "SELECT comment FROM duckdb_tables() WHERE table_name = 'teams'": [("my teams",)],
            "SELECT count(*) FROM duckdb_views() WHERE view_name = 'over_a_file'": [(1,)],
            "SELECT tags['storage_version'] FROM duckdb_databases() WHERE path NOT NULL": [("v1.0.0+",)],
        }.items():
            assert connection.execute(sql).fetchall() == expected
        with pytest.raises(duckdb.ConstraintException):
            connection.execute("INSERT INTO mine.picks VALUES (3, 99)")


def test_a_column_that_a_user_added_to_our_tables_does_not_fail_a_refresh(stocked):
    with duckdb.connect(stocked.db) as connection:
        for (table,) in connection.execute("SELECT table_name FROM duckdb_tables()").fetchall():
            connection.execute(f"ALTER TABLE {table} ADD COLUMN my_note VARCHAR")
        connection.execute("UPDATE player_seasons SET my_note = 'x'")
    stocked.succeed(*REFRESH)
    assert stocked.query("SELECT count(my_note) FROM player_seasons") == [(150,)]


def test_a_writer_that_stays_is_named_and_loses_nothing(stocked):
    with client(stocked.db, read_only=False) as writer:
        writer.ask("CREATE TABLE notes AS SELECT 'mine' AS note")
        result = stocked.run(*REFETCH, prepare=process_faults.impatient)
        status = stocked.run("status", "--check")

    assert result.returncode == status.returncode == 1
    assert f"Process {writer.pid} has" in result.stderr
    assert "read-only" in result.stderr
    assert f"The last refresh failed: Process {writer.pid}" in status.stdout
    stocked.succeed(*REFETCH)
    assert stocked.query("FROM notes") == [("mine",)]
    assert stocked.query("SELECT outcome FROM runs ORDER BY started_at") == [("ok",), ("failed",), ("ok",)]


def test_a_writer_that_leaves_soon_is_waited_for(stocked):
    log = stocked.db.with_suffix(".duckdb.runs.jsonl")
    with client(stocked.db, read_only=False) as writer:
        command = stocked.start(*REFETCH)
        wait_until(lambda: "running" in log.read_text().splitlines()[-1])
        writer.ask("CREATE TABLE notes AS SELECT 'mine' AS note")

    assert command.finish().returncode == 0
    assert stocked.query("FROM notes") == [("mine",)]


@pytest.mark.parametrize("copied_as_bytes", [False, True])
def test_nobody_can_start_writing_to_a_file_that_is_about_to_be_replaced(stocked, paused, copied_as_bytes):
    if copied_as_bytes:
        with duckdb.connect(stocked.db) as connection:
            connection.execute("""
                CREATE TABLE tree (id INTEGER PRIMARY KEY, up INTEGER REFERENCES tree (id));
                INSERT INTO tree VALUES (1, NULL); INSERT INTO tree VALUES (2, 1)
            """)
    go_on = paused(stocked)

    with client(stocked.db, read_only=False) as writer, client(stocked.db, read_only=True) as reader:
        assert "lock" in writer.refusal
        assert reader.refusal is None

    assert go_on().returncode == 0


def test_a_file_that_appears_during_the_first_run_is_kept(service, paused):
    go_on = paused(service)
    with duckdb.connect(service.db) as connection:
        connection.execute("CREATE TABLE notes (note VARCHAR)")
    theirs = service.db.read_bytes()

    result = go_on()

    assert result.returncode == 1
    assert "Another program changed" in result.stderr
    assert service.db.read_bytes() == theirs


def test_a_second_run_is_turned_away_while_the_first_finishes(stocked, paused):
    go_on = paused(stocked, REFRESH)

    second = stocked.run("refresh", "--seasons", "2021-22", prepare=process_faults.impatient)

    assert second.returncode == 1
    assert "Another npbn run" in second.stderr
    assert go_on().returncode == 0
    assert stocked.seasons() == ["2019-20", "2020-21"]
    assert stocked.litter() == []


def test_a_crashed_writers_work_is_kept_once_even_with_a_reader_around(stocked):
    crash_a_writer(stocked.db)
    with client(stocked.db, read_only=True) as reader:
        stocked.succeed(*REFETCH)
        assert reader.ask("FROM notes") == "[('mine',)]"

    assert stocked.query("FROM notes") == [("mine",)]
    assert stocked.litter() == []


def test_a_log_whose_database_is_gone_is_not_replayed_into_a_new_one(stocked):
    crash_a_writer(stocked.db)
    stocked.db.unlink()

    result = stocked.run(*REFETCH)

    assert result.returncode == 1
    assert "npbn.duckdb.wal" in result.stderr
    assert not stocked.db.exists()


@pytest.mark.parametrize(("when", "seasons"), [("before", ["2019-20"]), ("after", ["2019-20", "2020-21"])])
def test_kill_9_at_the_rename_leaves_a_whole_database(stocked, when, seasons):
    assert stocked.run(*REFRESH, prepare=partial(process_faults.killed_at_rename, when)).returncode == -signal.SIGKILL

    assert stocked.seasons("player_seasons") == stocked.seasons("models") == seasons
    assert stocked.run("status", "--check").returncode == (when == "before")
    stocked.succeed(*REFRESH)
    assert stocked.litter() == []


@pytest.mark.parametrize("when", ["before", "after"])
def test_kill_9_never_hides_a_crashed_writers_work(stocked, when):
    crash_a_writer(stocked.db)
    assert stocked.run(*REFETCH, prepare=partial(process_faults.killed_at_rename, when)).returncode == -signal.SIGKILL
    assert stocked.query("FROM notes") == [("mine",)]


def test_sigterm_inside_duckdb_ends_the_run_cleanly(stocked):
    assert stocked.run(*REFETCH, prepare=process_faults.terminated_inside_duckdb).returncode == -signal.SIGTERM
    assert stocked.litter() == ["npbn.duckdb.downloads"]  # for the next run to resume from
    assert "The last refresh was interrupted" in stocked.succeed("status").stdout


def test_a_full_disk_leaves_the_old_database(stocked):
    before = stocked.db.read_bytes()

    for share_of_database in (0.001, 0.3, 1.0):
        result = stocked.run(*REFRESH, prepare=partial(process_faults.disk_full, int(len(before) * share_of_database)))

        assert result.returncode == 1
        assert "File too large" in result.stderr
        assert "the disk has room" in result.stderr
        assert stocked.db.read_bytes() == before
        assert "File too large" in stocked.succeed("status").stdout

    stocked.succeed(*REFRESH)
    assert stocked.litter() == []


def test_a_run_with_no_room_for_its_own_record_is_seen_by_the_monitor(stocked):
    before = stocked.db.read_bytes()

    assert stocked.run(*REFETCH, prepare=process_faults.disk_without_a_free_byte).returncode == 1

    assert stocked.db.read_bytes() == before
    status = stocked.run("status", "--check")
    assert status.returncode == 1
    assert "The last refresh failed: It could not even write its record" in status.stdout
    stocked.succeed(*REFETCH)
    assert stocked.query("SELECT outcome FROM runs ORDER BY started_at") == [("ok",), ("failed",), ("ok",)]
    assert stocked.litter() == []


def test_a_refused_rename_is_retried(stocked):
    stocked.succeed(*REFRESH, prepare=partial(process_faults.rename_refused, 1))
    assert stocked.seasons() == ["2019-20", "2020-21"]


def test_a_rename_that_stays_refused_fails_with_the_cause(stocked):
    crash_a_writer(stocked.db)

    result = stocked.run(*REFETCH, prepare=partial(process_faults.rename_refused, 10**6))

    assert result.returncode == 1
    assert "Access is denied" in result.stderr
    assert stocked.seasons() == ["2019-20"]
    assert stocked.query("FROM notes") == [("mine",)]


def test_a_symbolic_link_and_the_files_permissions_are_kept(stocked, tmp_path):
    link = tmp_path / "it's a link.duckdb"
    link.symlink_to(stocked.db)
    stocked.db.chmod(0o640)

    stocked.succeed(*REFRESH, db=link)

    assert link.is_symlink()
    assert stocked.seasons() == ["2019-20", "2020-21"]
    assert stat.S_IMODE(stocked.db.stat().st_mode) == 0o640


@pytest.fixture
def users_service(stocked):
    """The warehouse and its folder belong to a user who is not root."""
    if os.geteuid():
        pytest.skip("only root can play two users")
    with tempfile.TemporaryDirectory() as folder:  # pytest's own folders admit nobody else
        stocked.db, stocked.config = (Path(shutil.copy(file, folder)) for file in (stocked.db, stocked.config))
        for path in (folder, stocked.db, stocked.config):
            os.chown(path, USER, USER)
        yield stocked


def test_whatever_a_run_as_root_leaves_belongs_to_the_services_user(users_service):
    users_service.run(*REFETCH, prepare=partial(process_faults.killed_at_rename, "before"))

    left = {path.name.removeprefix("npbn.duckdb."): path.stat().st_uid for path in users_service.db.parent.rglob("*")}
    assert left.keys() >= {"lock", "runs.jsonl", "draft", "downloads"}
    assert set(left.values()) == {USER}


def test_a_lock_file_that_belongs_to_root_shuts_nobody_out(users_service):
    users_service.db.with_suffix(".duckdb.lock").touch(0o644)

    with multiprocessing.get_context("forkserver").Pool(1) as pool:
        pool.apply(process_faults.publish_as, (USER, users_service.db))

    assert users_service.query("FROM notes") == [("mine",)]


@pytest.mark.parametrize("name", ['it\'s "odd" v1.2.db', "main.duckdb", "memory.duckdb", "models"])
def test_any_file_name_will_do(stocked, name):
    stocked.db = stocked.db.rename(stocked.db.with_name(name))
    stocked.succeed(*REFETCH)
    assert stocked.seasons() == ["2019-20"]


def test_a_duckdb_1_client_reads_the_file(stocked):
    python = os.environ.get("DUCKDB_1_PYTHON") or pytest.skip("set DUCKDB_1_PYTHON to a Python that has duckdb 1.x")
    stocked.succeed(*REFRESH)
    script = """
import sys, duckdb
connection = duckdb.connect(sys.argv[1], read_only=True)
rows = {name: connection.execute(f"FROM {name}").fetchall() for (name,) in connection.execute("SHOW TABLES").fetchall()}
print(duckdb.__version__[:2], len(rows["player_seasons"]), len(rows["models"]))
print(connection.execute(sys.argv[2]).fetchall())
"""
    macros = "SELECT name_key('A. Bo II'), regular_minutes('2019-20'), count(*) FROM league_on('2019-20', '2020-01-01')"
    output = subprocess.run([python, "-c", script, stocked.db, macros], capture_output=True, text=True)
    assert output.stdout.splitlines() == ["1. 300 4", str(stocked.query(macros))], output.stderr

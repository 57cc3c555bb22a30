"""Files of other releases and other programs.

`released/` holds a simulated warehouse of every release. Its `make.py` writes the next one.
"""

import gzip
from functools import cache, partial
from pathlib import Path

import duckdb
import pytest

import warehouse
from tests.support.nba_seasons import TOO_FEW_TO_MODEL
from tests.support.npbn import query
from tests.support.process_faults import disk_full, far_from_home
from warehouse.storage import schema
from warehouse.storage.health import read_health
from warehouse.storage.publishing import Draft, writer_lock
from warehouse.training import train_models

RELEASED = sorted((Path(__file__).parent / "released").glob("*.duckdb.gz"))


def unpack(release, db):
    db.parent.mkdir(exist_ok=True)
    db.write_bytes(gzip.decompress(release.read_bytes()))


@pytest.mark.parametrize("release", RELEASED, ids=lambda file: file.name)
def test_a_released_warehouse_and_its_models_still_work(service, release, tmp_path):
    unpack(release, service.db)
    curves = "SELECT study, season, target, driver, value, mean FROM response_curves JOIN models USING (study, season)"
    points = service.query(f"{curves} WHERE percentile = 50")
    assert points

    load_model = cache(warehouse.load_model)  # each call migrates a copy of the file
    for study, season, target, driver, value, stored in points:
        answer = load_model(season, study, service.db).query([target], evidence={driver: value})
        assert answer.summary().loc[target, "mean"] == pytest.approx(stored, abs=0.01)
    assert "paper trained" in service.succeed("retrain", config="", prepare=partial(far_from_home, tmp_path)).stdout


def rows_by_table(connection):
    tables = connection.execute(
        "SELECT table_name, list(column_name) FROM duckdb_columns() WHERE NOT internal GROUP BY 1"
    )
    selects = [f"SELECT {', '.join(columns)} FROM {table} ORDER BY ALL" for table, columns in tables.fetchall()]
    return {select: connection.execute(select).fetchall() for select in selects if "npbn_schema" not in select}


def test_an_older_warehouse_is_read_as_it_is_and_migrates_with_everything_in_it(service):
    unpack(RELEASED[0], service.db)
    with duckdb.connect(service.db) as connection:
        connection.execute("""
            CREATE TABLE notes AS SELECT 'mine' AS note; CREATE VIEW guards AS FROM player_positions;
            CREATE INDEX by_child ON arcs (child); CREATE UNIQUE INDEX by_season ON models (study, season)
        """)
        rows = rows_by_table(connection)
    before = service.db.read_bytes()

    assert "529" in service.succeed("sql", "SELECT count(rel_net) FROM player_stats").stdout
    assert "simulated" in service.succeed("status").stdout
    with warehouse.connect(service.db) as connection, pytest.raises(duckdb.Error, match="read-only"):
        connection.execute("DELETE FROM notes")
    assert service.db.read_bytes() == before

    with writer_lock(service.db), Draft.of(service.db) as draft:
        draft.publish()

    with duckdb.connect(service.db) as connection:
        assert connection.execute("SELECT max(version) FROM npbn_schema").fetchall() == [(len(schema.MIGRATIONS),)]
        assert {select: connection.execute(select).fetchall() for select in rows} == rows
        assert connection.execute("SELECT count(*) FROM duckdb_indexes()").fetchall() == [(2,)]


def test_players_who_dropped_out_under_an_earlier_release_are_absent_from_its_last_day(service):
    unpack(RELEASED[1], service.db)
    with duckdb.connect(service.db) as connection:
        connection.execute("""
            DELETE FROM player_seasons WHERE season = '2019-20' AND player_id % 7 = 0;
            DELETE FROM player_history WHERE as_of = '2020-01-20' AND player_id % 7 = 0
        """)
    count = "SELECT count(*) FILTER (player_id % 7 = 0) FROM league_on('2019-20', '2020-01-{}')"
    assert service.query(count.format(10)) > service.query(count.format(20)) == [(0,)]


def test_schema_4_keeps_every_row_and_its_impact_is_replaced_by_the_next_run(service):
    unpack(RELEASED[1], service.db)
    with duckdb.connect(service.db) as connection:
        rows = rows_by_table(connection)
    with writer_lock(service.db), Draft.of(service.db) as draft:
        assert {select: draft.connection.execute(select).fetchall() for select in rows} == rows
    assert "as an earlier release measured it" in service.succeed("player", "Player 001").stdout

    with writer_lock(service.db), Draft.of(service.db) as draft:
        train_models(draft.connection, [])
        impact = draft.connection.sql("SELECT count(*) > 0, count(*) = count(offense) FROM player_impact")
        assert impact.fetchall() == [(True, True)]


def test_migrating_takes_a_traded_players_rel_net_out_of_the_percentiles(service):
    unpack(RELEASED[1], service.db)
    with duckdb.connect(service.db) as connection:
        connection.execute("UPDATE advanced_stats SET team_count = 2 WHERE player_id = 1001")
    variables = service.query("SELECT DISTINCT variable FROM player_percentiles WHERE player_id = 1001")
    assert len(variables) == 12
    assert ("REL_NET",) not in variables


def test_a_users_table_that_has_one_of_our_new_names_is_named_and_stays_readable(service):
    unpack(RELEASED[0], service.db)
    with duckdb.connect(service.db) as connection:
        connection.execute("CREATE TABLE team_seasons AS SELECT 'mine' AS note")
    before = service.db.read_bytes()

    for command in (["retrain"], ["status", "--check"]):
        result = service.run(*command)
        assert result.returncode == 1
        assert "Rename yours" in result.stdout + result.stderr
        assert "team_seasons" in result.stdout + result.stderr
    assert "mine" in service.succeed("sql", "FROM team_seasons").stdout
    assert service.db.read_bytes() == before


def test_no_room_for_the_copy_of_an_older_warehouse_is_not_taken_for_damage(service):
    unpack(RELEASED[0], service.db)
    assert "TMPDIR" in service.run("status", prepare=partial(disk_full, 100_000)).stdout


def test_a_missing_table_is_not_blamed_on_the_disk(stocked):
    with duckdb.connect(stocked.db) as connection:
        connection.execute("DROP TABLE base_totals")
    assert "Restore a backup" in stocked.run("refresh", "--seasons", "2019-20").stderr


@pytest.mark.parametrize("release", RELEASED, ids=lambda file: file.name)
def test_a_released_migration_is_never_edited(tmp_path, release):
    """Users' files have already had it, so a change needs a migration of its own."""
    db, new = tmp_path / "old.duckdb", tmp_path / "new.duckdb"
    unpack(release, db)
    for file in (db, new):
        with writer_lock(file), Draft.of(file) as draft:
            draft.publish()

    columns = "SELECT table_name, column_name, data_type FROM duckdb_columns() WHERE NOT internal ORDER BY ALL"
    assert query(db, columns) == query(new, columns)


def test_a_later_migration_is_applied_once(stocked, tmp_path, monkeypatch):
    script = tmp_path / "999_later.sql"
    script.write_text("CREATE TABLE later AS SELECT count(DISTINCT season) FROM models")
    monkeypatch.setattr(schema, "MIGRATIONS", [*schema.MIGRATIONS, script])

    for _ in range(2):
        with writer_lock(stocked.db), Draft.of(stocked.db) as draft:
            draft.publish()

    assert stocked.query("FROM later") == [(1,)]


def from_a_newer_release(db):
    with duckdb.connect(db) as connection:
        connection.execute("INSERT INTO npbn_schema VALUES (999, 'future')")


def from_another_program(db):
    db.unlink()
    with duckdb.connect(db) as connection:
        connection.execute("CREATE TABLE invoices (total DOUBLE)")


def without_one_of_our_tables(db):
    with duckdb.connect(db) as connection:
        connection.execute("DROP TABLE raw_responses")


def without_its_version(db):
    with duckdb.connect(db) as connection:
        connection.execute("DELETE FROM npbn_schema")


def with_damaged_blocks(db):
    """The headers and the catalog are whole, so the file opens."""
    with duckdb.connect(db) as connection:
        blocks = connection.execute("SELECT block_id FROM pragma_storage_info('player_seasons')").fetchall()
    damage_blocks(db, {block for (block,) in blocks} - {-1})


def damage_blocks(db, blocks):
    content = bytearray(db.read_bytes())
    for block in blocks:
        content[3 * 4096 + block * 2**18 + 100] ^= 0xFF
    db.write_bytes(content)


def cut_short(db, share):
    db.write_bytes(db.read_bytes()[: int(share * db.stat().st_size)])


@pytest.mark.parametrize(
    "spoil",
    [
        without_one_of_our_tables,
        without_its_version,
        with_damaged_blocks,
        *(partial(cut_short, share=share) for share in (0, 0.01, 0.5, 0.9)),
    ],
)
def test_a_damaged_warehouse_is_named_and_left_alone(stocked, spoil):
    spoil(stocked.db)
    before = stocked.db.read_bytes()

    for command in (["refresh"], ["retrain"], ["status", "--check"]):
        result = stocked.run(*command)
        assert result.returncode == 1
        assert "Restore a backup" in result.stdout + result.stderr
        assert "disk" not in result.stdout + result.stderr
    assert stocked.db.read_bytes() == before
    assert stocked.nba.requests == []


def test_the_monitor_notices_damage_in_any_block_that_holds_rows(stocked):
    with duckdb.connect(stocked.db) as connection:
        connection.execute("CREATE SCHEMA mine; CREATE TABLE mine.noise AS SELECT random() FROM range(100000)")
    with duckdb.connect(stocked.db, read_only=True) as connection:
        tables = connection.execute("SELECT schema_name || '.' || table_name FROM duckdb_tables()").fetchall()
        used = "SELECT block_id FROM pragma_storage_info('{}') WHERE block_id >= 0"
        blocks = {block for (table,) in tables for (block,) in connection.execute(used.format(table)).fetchall()}
    whole = stocked.db.read_bytes()
    assert len(blocks) > 10
    assert read_health(stocked.db).unreadable is None

    for block in blocks:
        stocked.db.write_bytes(whole)
        damage_blocks(stocked.db, [block])
        assert "Restore a backup" in read_health(stocked.db).unreadable


@pytest.mark.parametrize(
    ("spoil", "cause"),
    [
        (from_a_newer_release, "newer release"),
        (from_another_program, "not an npbn warehouse"),
        (lambda db: db.write_text("a,b\n1,2\n"), "not a valid DuckDB"),
    ],
)
def test_a_file_that_we_do_not_understand_is_left_alone(stocked, spoil, cause):
    spoil(stocked.db)
    before = stocked.db.read_bytes()

    for command in (["refresh"], ["sql", "SELECT 1"], ["status", "--check"]):
        result = stocked.run(*command)
        assert result.returncode == 1
        assert cause in result.stdout + result.stderr
    assert stocked.db.read_bytes() == before
    assert stocked.nba.requests == []


def test_an_empty_database_that_a_client_created_is_taken_over(service):
    service.nba.n_players = TOO_FEW_TO_MODEL
    service.db.parent.mkdir()
    duckdb.connect(service.db).close()
    service.succeed("refresh", "--seasons", "2019-20")
    assert service.query("SELECT tags['storage_version'] FROM duckdb_databases() WHERE path NOT NULL") == [("v1.0.0+",)]


def test_every_table_and_variable_is_described(stocked):
    assert stocked.query("SELECT table_name FROM duckdb_tables() WHERE comment IS NULL") == []
    bare = "SELECT column_name FROM duckdb_columns() WHERE table_name = 'player_seasons' AND comment IS NULL"
    assert stocked.query(bare) == [("player_name",)]

"""`npbn demo`, `import` and `retrain`."""

import shlex
import shutil
from datetime import UTC, datetime

import duckdb
import pytest

from tests.support.nba_seasons import generated_season
from tests.support.npbn import npbn, query


@pytest.fixture
def saved(tmp_path):
    def save(name, **options):
        season = generated_season(name, **options)
        files = [tmp_path / "advanced.csv", tmp_path / "base.csv"]
        season.advanced.to_csv(files[0], index=False)
        season.base.to_csv(files[1], index=False)
        return files

    return save


def test_the_demo_shows_a_result_and_leaves_the_warehouse_alone(stocked):
    before = stocked.db.read_bytes()

    output = npbn("demo", db=stocked.db, base_url=stocked.nba.url).stdout

    assert "SIMULATED" in output
    assert "offensive rating" in output
    assert "associations" in output
    assert stocked.db.read_bytes() == before
    assert stocked.nba.requests == []
    assert query(stocked.db.with_stem("npbn-demo"), "SELECT DISTINCT source FROM player_seasons") == [("simulated",)]
    [suggestion] = [line for line in output.splitlines() if "npbn sql" in line]
    assert "OFFRTG" in stocked.succeed(*shlex.split(suggestion)[1:]).stdout


def test_the_demo_refuses_the_real_warehouse_even_before_it_exists(service):
    assert "real warehouse" in service.run("demo", "--db", service.db).stderr
    assert not service.db.exists()


def test_real_and_simulated_seasons_never_share_a_file(stocked, demo_db, tmp_path, saved):
    real, simulated = (shutil.copy(db, tmp_path / db.name) for db in (stocked.db, demo_db))

    for db, command in [(real, ["demo"]), (simulated, ["refresh"]), (simulated, ["import", *saved("2020-21")])]:
        before = db.read_bytes()
        result = stocked.run(*command, "--db", db)
        assert result.returncode == 1
        assert "never share a file" in result.stderr
        assert db.read_bytes() == before


def test_replacing_a_stored_season_takes_an_option(stocked, saved):
    files, before = saved("2019-20", n_players=120), stocked.db.read_bytes()

    result = stocked.run("import", *files, "--season", "2019-20")
    assert result.returncode == 1
    assert "--replace" in result.stderr
    assert stocked.db.read_bytes() == before

    stocked.succeed("import", *files, "--season", "2019-20", "--replace")
    assert stocked.query("SELECT source, count(position) FROM player_seasons GROUP BY ALL") == [("import", 120)]
    assert stocked.query("SELECT source, n_players FROM models") == [("import", 108)]


def test_a_refused_file_changes_nothing(stocked, tmp_path):
    before = stocked.db.read_bytes()
    (tmp_path / "other.csv").write_text("a,b\n1,2\n")

    for name in ("other.csv", "absent.csv"):
        result = stocked.run("import", tmp_path / name, "--season", "2020-21")
        assert result.returncode == 1
        assert name in result.stderr
    assert stocked.db.read_bytes() == before


@pytest.mark.parametrize(
    ("imported_in", "games", "source"),
    [((1998, 8), 82, "import"), ((1998, 8), 60, "nba.com"), ((1998, 4), 82, "nba.com")],
    ids=["whole", "an old mid-season file", "before the season's end"],
)
def test_the_nightly_run_replaces_an_import_only_if_it_was_unfinished(service, saved, imported_in, games, source):
    service.now = datetime(*imported_in, 1, tzinfo=UTC)
    service.succeed("import", *saved("1997-98", games=games), "--season", "1997-98")

    service.succeed("refresh")

    assert service.query("SELECT source FROM models WHERE season = '1997-98'") == [(source,)]


def test_retrain_rebuilds_everything_from_the_stored_responses(stocked):
    before, fetched_at = stocked.contents(), stocked.query("SELECT fetched_at FROM raw_responses")
    with duckdb.connect(stocked.db) as connection:
        connection.execute("UPDATE player_seasons SET win = 0; DELETE FROM base_totals; DELETE FROM arcs")

    assert "paper trained" in stocked.succeed("retrain").stdout

    assert stocked.contents() == before
    assert stocked.query("SELECT fetched_at FROM raw_responses") == fetched_at
    assert stocked.nba.requests == []


def test_retrain_takes_up_new_settings(stocked):
    stocked.config.write_text('[studies.small]\nvariables = ["WIN", "OFFRTG", "DEFRTG"]')
    stocked.succeed("retrain", "--seasons", "2019-20")
    assert stocked.query("SELECT study FROM models ORDER BY 1") == [("paper",), ("small",)]


def test_retrain_names_a_season_that_is_not_stored(stocked):
    result = stocked.run("retrain", "--seasons", "2019-20:2020-21")
    assert result.returncode == 1
    assert "Not stored: 2020-21" in result.stderr

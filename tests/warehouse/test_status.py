"""`npbn status`, and the log of attempts behind it."""

from datetime import UTC, datetime, timedelta
from importlib.metadata import version

import pytest

from tests.support import nba_faults as faults
from tests.support.nba_seasons import TOO_FEW_TO_MODEL
from tests.support.npbn import npbn
from warehouse.storage import attempts


def test_the_command_tells_its_release():
    result = npbn("--version")
    assert (result.returncode, result.stdout) == (0, f"npbn {version('pgmpy-npbn')}\n")


def test_status_lists_seasons_models_and_runs(whole_league):
    lines = [line.split() for line in whole_league.succeed("status", "--check").stdout.splitlines()]

    assert ["1996-97", "nba.com", "450", "405", "1997-08-01", "00:01", "UTC", "yes", "paper,", "skills"] in lines
    assert ["1997-08-01", "00:01", "UTC", "refresh", "ok", "1"] in lines


def test_the_check_fails_when_the_nightly_run_has_stopped(stocked):
    stocked.now += timedelta(hours=37)

    result = stocked.run("status", "--check")

    assert result.returncode == 1
    assert "stale" in result.stdout
    stocked.succeed("status")
    stocked.succeed("status", "--check", "--max-age", 48)


def test_refreshing_another_season_does_not_make_the_current_one_fresh(service):
    service.now, service.nba.n_players = datetime(2020, 2, 1, tzinfo=UTC), TOO_FEW_TO_MODEL
    service.succeed("refresh", "--seasons", "2019-20")
    service.now += timedelta(days=2)
    service.succeed("refresh", "--seasons", "2018-19")

    assert "2019-20 is stale" in service.run("status", "--check").stdout


def test_only_new_statistics_clear_a_failed_refresh(stocked):
    stocked.nba.fail(faults.status(500), times=1)
    stocked.run("refresh", "--seasons", "2019-20")
    stocked.succeed("retrain")
    assert stocked.run("status", "--check").returncode == 1

    stocked.succeed("refresh", "--seasons", "2019-20")
    stocked.succeed("status", "--check")


@pytest.mark.parametrize("mistake", ["timeout = 0", "timeot = 1", "timeout = = 1"])
@pytest.mark.parametrize("db_is_in_the_file", [False, True])
def test_a_refresh_that_fails_on_its_settings_leaves_a_record(stocked, mistake, db_is_in_the_file):
    stocked.config.write_text(f"{mistake}\ndb = 'data/npbn.duckdb'")
    assert stocked.run("refresh", db="" if db_is_in_the_file else stocked.db).returncode == 1
    stocked.config.write_text("")

    status = stocked.run("status", "--check")

    assert status.returncode == 1
    assert "npbn.toml" in status.stdout.partition("The last refresh failed")[2]


def test_the_database_alone_is_a_whole_backup(stocked, tmp_path):
    stocked.db = stocked.db.rename(tmp_path / "restored.duckdb")
    assert "refresh  ok" in stocked.succeed("status", "--check").stdout


def test_the_log_stays_bounded_and_outlives_a_torn_line(tmp_path):
    db = tmp_path / "npbn.duckdb"
    for number in range(500):
        attempts.log_attempt(db, attempts.Attempt(str(number), "refresh", None, datetime.now(UTC)))
        with db.with_suffix(".duckdb.runs.jsonl").open("ab") as log:
            log.write(b'\n{"run_id": "torn\xc3')

    attempts.tidy_log(db)

    kept = attempts.read_log(db)
    assert [attempt.run_id for attempt in kept] == [str(number) for number in range(300, 500)]
    assert {attempt.outcome for attempt in kept} == {"interrupted"}

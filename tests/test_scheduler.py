import signal
import sys
import tempfile
from contextlib import contextmanager
from datetime import UTC, datetime, timedelta
from pathlib import Path
from zoneinfo import ZoneInfo

import psutil
import pytest

import scheduler
from tests.support import nba_faults as faults
from tests.support.forks import npbn
from tests.support.nba_seasons import TOO_FEW_TO_MODEL, generated_season
from tests.support.nba_server import NbaServer
from tests.support.npbn import environment, query, wait_until
from warehouse import clock
from warehouse.errors import WarehouseError
from warehouse.settings import load_settings
from warehouse.storage.attempts import read_log
from warehouse.storage.health import read_health

NEW_YORK = ZoneInfo("America/New_York")


@pytest.fixture
def play(monkeypatch):
    """Tick every five minutes for some hours, and return the local times at which a refresh ran."""

    def play(start, hours, last_success, succeeds=lambda: True, awake=lambda local: True, **settings):
        runs = []

        def refresh():
            runs.append(f"{clock.now().astimezone(NEW_YORK):%d %H:%M}")
            return succeeds()

        timetable = scheduler.Timetable(lambda: load_settings(**settings), refresh, last_success)
        for minute in range(0, hours * 60, 5):
            now = start.astimezone(UTC) + timedelta(minutes=minute)
            monkeypatch.setattr(clock, "now", lambda now=now: now)
            if awake(now.astimezone(NEW_YORK)):
                timetable.tick()
        return runs

    return play


def noon(month, day):
    return datetime(2025, month, day, 12, tzinfo=NEW_YORK)


def test_it_runs_at_five_in_new_york(play):
    assert play(noon(1, 10), 48, last_success=noon(1, 10)) == ["11 05:00", "12 05:00"]


@pytest.mark.parametrize("last_success", [None, noon(1, 1)])
def test_it_catches_up_once_after_downtime(play, last_success):
    assert play(noon(1, 10), 24, last_success) == ["10 12:00", "11 05:00"]


def test_it_catches_up_once_after_sleep(play):
    def awake(local):
        return (local.day, local.hour) >= (13, 9)

    assert play(noon(1, 10), 96, noon(1, 10), awake=awake) == ["13 09:00", "14 05:00"]


@pytest.mark.parametrize(
    ("eve", "schedule", "runs"),
    [
        (noon(11, 1), "01:30", ["02 01:30", "03 01:30"]),
        (noon(11, 1), "05:00", ["02 05:00", "03 05:00"]),
        (noon(3, 8), "02:30", ["09 03:00", "10 02:30"]),
        (noon(3, 8), "05:00", ["09 05:00", "10 05:00"]),
    ],
)
def test_it_runs_once_on_daylight_saving_nights(play, eve, schedule, runs):
    assert play(eve, 48, eve, schedule=schedule) == runs


def test_a_failed_night_is_retried_until_it_succeeds(play):
    results = iter([False, False, True])
    assert play(noon(1, 10), 24, noon(1, 10), succeeds=results.__next__) == ["11 05:00", "11 06:00", "11 07:00"]


def test_a_hopeless_night_is_given_up_until_the_next(play):
    runs = play(noon(1, 10), 42, noon(1, 10), succeeds=lambda: False)
    assert runs == ["11 05:00", "11 06:00", "11 07:00", "11 08:00", "12 05:00"]


def test_the_schedule_and_its_zone_are_configurable(play):
    runs = play(noon(1, 10), 24, noon(1, 10), schedule="6,20:15", timezone="Europe/Paris")
    assert runs == ["10 14:15", "11 00:15"]


@pytest.mark.parametrize("setting", [{"schedule": "25:00"}, {"schedule": "0 5 * * *"}, {"timezone": "Mars/Olympus"}])
def test_a_wrong_schedule_is_named(setting):
    with pytest.raises(WarehouseError, match=r"is not a time"):
        scheduler.Schedule(load_settings(**setting))


@pytest.mark.parametrize(
    ("edited", "runs"),
    [
        ('schedule = "20:30"', ["10 20:30"]),
        ('schedule = "13:00"', []),
        ('timezone = "Europe/Paris"', ["10 23:00"]),
        ('schedule = "25:00"', ["11 05:00"]),
        ("schedule = ", ["11 05:00"]),
    ],
)
def test_an_edited_schedule_applies_from_then_on_unless_it_is_wrong(play, tmp_path, monkeypatch, edited, runs):
    config = tmp_path / "npbn.toml"
    config.touch()
    monkeypatch.setenv("NPBN_CONFIG", str(config))

    def edit_at_two(local):
        if (local.hour, local.minute) == (14, 0):
            config.write_text(edited)
        return True

    assert play(noon(1, 10), 24, noon(1, 10), awake=edit_at_two) == runs


@pytest.fixture
def nba():
    with NbaServer(TOO_FEW_TO_MODEL) as server:
        yield server


@pytest.fixture
def db(tmp_path):
    return tmp_path / "npbn.duckdb"


@pytest.fixture
def running(nba, db, tmp_path):
    """The real scheduler process. `said()` is its standard error so far."""

    @contextmanager
    def start(**settings):
        command = [sys.executable, scheduler.__file__, "--seasons", "2019-20"]
        variables = environment(db=db, base_url=nba.url, timeout=300, **settings)
        with (
            tempfile.NamedTemporaryFile(dir=tmp_path) as log,
            psutil.Popen(command, env=variables, stderr=log) as process,
        ):
            process.said = Path(log.name).read_text
            try:
                yield process
            finally:
                if process.poll() is None:
                    process.terminate()

    return start


def outcomes(db):
    return [attempt.outcome for attempt in read_log(db)]


def test_a_schedule_of_seconds_keeps_bringing_new_models(running, nba, db):
    nba.seasons["2019-20"] = generated_season("2019-20")
    with running(schedule="*:*:*/2"):
        wait_until(lambda: any(request.table.startswith("teams") for request in nba.requests))
        nba.seasons["2019-20"] = generated_season("2019-20", n_players=160)  # for the second run
        wait_until(db.exists)
        assert query(db, "SELECT DISTINCT n_players FROM models") == [(135,)]
        wait_until(lambda: outcomes(db).count("ok") == 2)
        assert query(db, "SELECT DISTINCT n_players FROM models") == [(144,)]


def test_it_survives_a_crashed_run_and_tries_again(running, nba, db):
    nba.fail(faults.hang, times=1)
    with running(retry_delay=1) as process:
        wait_until(lambda: nba.requests)
        [refresh] = process.children()
        refresh.kill()
        wait_until(lambda: "The refresh succeeded" in process.said())

    assert outcomes(db) == ["interrupted", "ok"]


def test_sigterm_stops_the_scheduler_and_its_refresh(running, nba, db):
    nba.fail(faults.hang)
    with running() as process:
        wait_until(lambda: nba.requests)
        [refresh] = process.children()
        process.send_signal(signal.SIGTERM)

        assert process.wait(60) == 0
        assert not refresh.is_running()
        assert process.said().splitlines()[-1] == "Stopped"
        assert "Trying again" not in process.said()
    assert [attempt.outcome for attempt in read_health(db).attempts] == ["interrupted"]


def test_a_restart_does_not_repeat_the_night_and_a_second_instance_is_refused(running, nba, db):
    assert npbn("refresh", "--seasons", "2019-20", db=db, base_url=nba.url).returncode == 0
    far_away = f"{datetime.now(NEW_YORK) + timedelta(hours=12):%H:%M}"

    with running(schedule=far_away) as first:
        wait_until(lambda: "The next refresh is at" in first.said())
        with running(schedule=far_away) as second:
            assert second.wait(60) == 1
            assert "Another scheduler" in second.said()

    assert outcomes(db) == ["ok"]


def test_a_mistake_in_a_study_does_not_keep_the_scheduler_from_refreshing(running, nba, tmp_path):
    (tmp_path / "npbn.toml").write_text('[studies.typo]\ntarget = "WINN"')
    with running(config=tmp_path / "npbn.toml") as process:
        wait_until(lambda: "Starting a refresh" in process.said() or process.poll() is not None)
        assert process.poll() is None


def test_a_refresh_that_hangs_is_ended(nba, db, monkeypatch):
    nba.fail(faults.hang)
    monkeypatch.setenv("NPBN_BASE_URL", nba.url)
    monkeypatch.setattr(scheduler, "RUN_LIMIT_SECONDS", 1)

    assert scheduler.run_refresh(["--db", str(db)]) is False
    assert "failed" not in outcomes(db)

"""`npbn refresh`: which seasons it asks for, and what a misbehaving NBA.com can and cannot do to the warehouse."""

import re
import signal
from datetime import UTC, datetime
from functools import partial

import pandas as pd
import pytest

from tests.support import nba_faults as faults
from tests.support.nba_seasons import TOO_FEW_TO_MODEL, WHOLE_LEAGUE, generated_season
from tests.support.nba_server import NbaServer
from tests.support.npbn import wait_until
from tests.support.process_faults import far_from_home, killed_in_training, training_raises


def test_a_refresh_stores_what_was_served(stocked):
    served = stocked.nba.season("2019-20")

    assert stocked.query("SELECT ts_pct FROM advanced_stats") == [(v,) for v in served.advanced["TS_PCT"]]
    assert stocked.query("SELECT pts FROM base_totals") == [(v,) for v in served.base["PTS"]]
    assert stocked.query("SELECT source, position FROM player_seasons LIMIT 2") == [("nba.com", "G"), ("nba.com", "F")]
    assert stocked.query("SELECT study, n_players FROM models") == [("paper", 135), ("skills", 135)]
    assert stocked.query("SELECT command, outcome, seasons, error FROM runs") == [("refresh", "ok", ["2019-20"], None)]
    assert stocked.litter() == []


def test_a_named_season_is_fetched_again_but_not_retrained(stocked):
    trained_at = stocked.query("SELECT trained_at FROM models")

    result = stocked.succeed("refresh", "--seasons", "2019-20")

    assert stocked.nba.seasons_requested() == ["2019-20"]
    assert "paper unchanged" in result.stdout
    assert "Fetching 2019-20" in result.stderr
    assert stocked.query("SELECT trained_at FROM models") == trained_at


def test_a_year_of_nightly_runs_follows_the_calendar(service):
    def night(year, month, day, games=None):
        if games is not None:
            service.nba.seasons["1998-99"] = generated_season("1998-99", WHOLE_LEAGUE if games else 0, games)
        service.now = datetime(year, month, day, 9, tzinfo=UTC)
        service.nba.requests.clear()
        return service.succeed("refresh"), service.nba.seasons_requested()

    service.nba.n_players = WHOLE_LEAGUE
    result, requested = night(1998, 10, 2, games=0)
    assert requested == ["1998-99", "1997-98", "1996-97"]
    assert "1998-99 has not started" in result.stderr
    assert service.seasons("player_seasons") == service.seasons("models") == ["1996-97", "1997-98"]

    result, requested = night(1998, 11, 5, games=4)
    assert requested == ["1998-99"]
    assert "paper waits" in result.stdout
    assert "1998-99" in service.seasons("player_seasons")
    assert "1998-99" not in service.seasons("models")
    assert "waiting" in service.succeed("status", "--check").stdout

    night(1999, 4, 20, games=82)
    assert "1998-99" in service.seasons("models")
    assert night(1999, 7, 2)[1] == ["1998-99"]

    result, _ = night(1999, 7, 3)
    assert service.nba.requests == []
    assert "up to date" in result.stdout


@pytest.mark.parametrize(
    ("fault", "cause"),
    [
        (faults.status(404), "404"),
        (faults.status(503), "503"),
        (faults.status(429, retry_after=3600), "3600 s"),
        (faults.error_page, "JSON"),
        (faults.cut_off_json, "JSON"),
        (faults.dropped_connection, "2019-20"),
        (faults.reset, "npbn import"),
        (faults.hang, "npbn demo"),
        (faults.trickle_body, "cannot be reached"),
        (faults.compression_bomb, "MB"),
        (faults.short_row, "row"),
        (faults.without_column("OFF_RATING"), "missing: OFF_RATING"),
        (faults.parameters(Season="2001-02"), "2001-02"),
        (faults.repeated_player, "repeated"),
        (faults.value("W_PCT", 7), "impossible"),
        (faults.empty, "empty"),
        (faults.first_rows(100), "much smaller"),
    ],
)
def test_a_fault_fails_the_run_and_changes_nothing(stocked, fault, cause):
    before = stocked.db.read_bytes()
    stocked.nba.fail(fault)

    timeout = 0.5 if fault in (faults.hang, faults.trickle_body) else 60
    result = stocked.run("refresh", "--seasons", "2019-20", timeout=timeout)

    assert result.returncode == 1
    assert cause in result.stderr.partition("Error:")[2]
    assert stocked.db.read_bytes() == before
    assert stocked.litter() == []
    status = stocked.run("status", "--check")
    assert status.returncode == 1
    assert cause in status.stdout.partition("The last refresh failed")[2]


def test_a_passing_fault_is_retried(service):
    service.nba.fail(faults.status(503), times=1)
    result = service.succeed("refresh", "--seasons", "2019-20", retries=1)
    assert "Trying again in 1 s: HTTP 503" in result.stderr
    assert service.seasons() == ["2019-20"]


def test_an_old_snapshot_of_a_season_needs_force(stocked):
    stocked.nba.seasons["2019-20"] = generated_season("2019-20", games=40)
    assert "--force" in stocked.run("refresh", "--seasons", "2019-20").stderr
    assert stocked.query("SELECT max(gp) > 40 FROM player_seasons") == [(True,)]

    stocked.succeed("refresh", "--seasons", "2019-20", "--force")
    assert stocked.query("SELECT max(gp) FROM player_seasons") == [(40,)]


@pytest.mark.parametrize(
    ("games", "status", "said"),
    [(41, 0, "paper"), (46, 1, "not of the same season and day")],
    ids=["a night", "two weeks"],
)
def test_two_answers_may_be_a_night_apart_but_not_weeks(service, games, status, said):
    season = service.nba.seasons["2019-20"] = generated_season("2019-20", n_players=40, games=40)
    season.base = generated_season("2019-20", n_players=40, games=games).base

    result = service.run("refresh", "--seasons", "2019-20")

    assert (result.returncode, service.db.exists()) == (status, not status)
    assert said in result.stdout + result.stderr


def test_an_old_answer_is_not_final_however_late_it_is_fetched(service):
    service.now = datetime(1997, 8, 1, tzinfo=UTC)
    early, whole = (generated_season("1996-97", WHOLE_LEAGUE, games) for games in (8, 82))
    service.nba.seasons["1996-97"] = early
    assert "1996-97 is unfinished" in service.succeed("refresh").stdout

    early.advanced, early.base = whole.advanced, whole.base
    assert "unfinished" not in service.succeed("refresh").stdout

    service.nba.seasons["1996-97"] = whole
    service.nba.requests.clear()
    service.succeed("refresh")
    assert [request.table for request in service.nba.requests] == ["teams Advanced", "teams Four Factors"]
    assert service.query("SELECT min(gp) FROM team_seasons") == [(82,)]


def test_a_stored_season_that_comes_back_empty_fails_the_nightly_run_even_with_force(service):
    service.nba.n_players = TOO_FEW_TO_MODEL
    service.now = datetime(1996, 12, 1, tzinfo=UTC)
    service.succeed("refresh")
    before = service.db.read_bytes()
    service.nba.fail(faults.empty)

    result = service.run("refresh", "--force")

    assert result.returncode == 1
    assert "1996-97 is refused: it is empty" in result.stderr
    assert service.db.read_bytes() == before


def test_columns_that_we_do_not_need_change_nothing(stocked):
    before = stocked.contents()
    season = stocked.nba.season("2019-20")
    season.advanced = season.advanced.iloc[:, ::-1].drop(columns="NET_RATING").assign(NEW='"x"', PIE="n/a")

    stocked.succeed("refresh", "--seasons", "2019-20")

    after = stocked.contents()
    assert {table for table in before if before[table] != after[table]} == {"advanced_stats", "raw_responses"}


def test_one_bad_season_does_not_stop_the_others(service):
    service.nba.fail(faults.error_page, season="2018-19")

    result = service.run("refresh", "--seasons", "2017-18:2019-20")

    assert result.returncode == 1
    assert "2018-19" in result.stderr.partition("Error:")[2]
    assert service.seasons() == ["2017-18", "2019-20"]
    assert service.query("SELECT outcome FROM runs") == [("partial",)]


@pytest.mark.parametrize(("fault", "requests"), [(faults.reset, 1), (faults.status(502), 5)])
def test_a_dead_network_stops_the_run_early(service, fault, requests):
    service.nba.fail(fault)

    result = service.run("refresh")

    assert result.returncode == 1
    assert "npbn import" in result.stderr
    assert len(service.nba.requests) == requests
    assert not service.db.exists()


def test_what_arrived_before_the_network_died_is_published(service):
    service.now, service.nba.n_players = datetime(1999, 8, 1, tzinfo=UTC), WHOLE_LEAGUE
    for season in ("1997-98", "1996-97"):
        service.nba.fail(faults.reset, season=season)
    assert service.run("refresh").returncode == 1
    assert service.seasons() == ["1998-99"]

    service.nba.heal()
    service.nba.requests.clear()
    service.succeed("refresh")

    assert service.nba.seasons_requested() == ["1997-98", "1996-97"]
    assert service.query("SELECT count(*) FROM player_seasons WHERE position IS NULL") == [(0,)]


def test_a_long_backfill_says_so_and_asks_for_the_newest_season_and_the_index_first(service):
    service.nba.n_players = 30
    service.nba.fail(faults.status(429, retry_after=3600), season="2022-23")

    result = service.run("refresh", playoffs="true")

    assert f"up to {1 + 28 * 6} requests" in result.stderr
    assert "can fetch the rest" in result.stderr.partition("Error:")[2]
    assert [request.season or request.table for request in service.nba.requests] == [
        *["2023-24"] * 2, "index", "2022-23"
    ]  # fmt: skip
    assert service.query("SELECT season, count(position) FROM player_seasons GROUP BY 1") == [("2023-24", 30)]


def test_a_run_that_is_cut_off_among_the_teams_asks_no_further_and_the_next_continues(service):
    service.now, service.nba.n_players = datetime(1998, 8, 1, tzinfo=UTC), WHOLE_LEAGUE
    service.nba.fail(faults.status(429, retry_after=3600), table="teams Advanced", season="1996-97", times=1)
    assert "can fetch the rest" in service.succeed("refresh", playoffs="true").stderr
    assert service.nba.requests[-1].table == "teams Advanced"
    service.nba.requests.clear()

    service.succeed("refresh", playoffs="true")

    assert [(request.table, request.season) for request in service.nba.requests[::2]] == [
        ("teams Advanced", "1996-97"), ("playoffs Advanced", "1997-98"), ("playoffs Advanced", "1996-97")
    ]  # fmt: skip


def interrupt_backfill(service, stop=signal.SIGKILL):
    """1997-98 arrives, and the run is stopped while it waits for 1996-97."""
    service.now = service.now.replace(year=1998)
    service.nba.fail(faults.hang, season="1996-97", times=1)
    command = service.start("refresh", timeout=300)
    wait_until(lambda: "1996-97" in service.nba.seasons_requested())
    assert "running" in service.succeed("status").stdout
    command.send(stop)
    assert command.finish().returncode == -stop
    service.nba.requests.clear()


def test_an_interrupted_backfill_resumes(service):
    for stop in (signal.SIGINT, signal.SIGTERM, signal.SIGKILL):
        interrupt_backfill(service, stop)
        assert "The last refresh was interrupted" in service.succeed("status").stdout
        assert len(list(service.db.with_suffix(".duckdb.downloads").iterdir())) == 1

    service.succeed("refresh")

    assert service.nba.seasons_requested() == ["1996-97"]
    assert service.seasons() == ["1996-97", "1997-98"]
    assert service.query("SELECT outcome FROM runs ORDER BY started_at") == [("interrupted",)] * 3 + [("ok",)]
    assert service.litter() == []


def test_a_corrupt_download_is_fetched_again(service):
    service.nba.n_players = TOO_FEW_TO_MODEL
    interrupt_backfill(service)
    [file] = service.db.with_suffix(".duckdb.downloads").iterdir()
    file.write_bytes(file.read_bytes()[:10] + b"\xff" * 100)  # gzip's header, then a block of no known type

    service.succeed("refresh")

    assert service.nba.seasons_requested() == ["1997-98", "1996-97"]


def test_a_named_season_is_fetched_even_if_an_interrupted_run_had_it(service):
    service.nba.n_players = TOO_FEW_TO_MODEL
    interrupt_backfill(service)
    service.nba.fail(faults.status(500))

    result = service.run("refresh", "--seasons", "1997-98")

    assert result.returncode == 1
    assert "HTTP 500" in result.stderr
    assert not service.db.exists()


def test_one_servers_answer_never_stands_in_for_anothers(service):
    interrupt_backfill(service)

    with NbaServer(n_players=TOO_FEW_TO_MODEL) as other:
        service.succeed("refresh", base_url=other.url)

    assert service.query("SELECT count(*) FROM player_seasons GROUP BY season") == [(TOO_FEW_TO_MODEL,)] * 2
    assert service.litter() == []


def test_a_past_season_that_the_server_lacks_is_a_warning_unless_it_is_named(service):
    service.now = datetime(1998, 8, 1, tzinfo=UTC)
    service.nba.fail(faults.empty, season="1996-97")

    assert "Warning: NBA.com lists no players for 1996-97" in service.succeed("refresh").stderr
    assert service.seasons() == ["1997-98"]
    assert "no players for 1996-97" in service.succeed("status", "--check").stdout
    assert "up to date" not in service.succeed("refresh").stdout
    assert service.run("refresh", "--seasons", "1996-97").returncode == 1


def test_half_a_season_is_a_fault_and_not_one_that_has_not_started(service):
    service.now = datetime(1996, 12, 1, tzinfo=UTC)
    service.nba.fail(faults.empty, table="Base")

    result = service.run("refresh")

    assert result.returncode == 1
    assert "The Base table of 1996-97 is refused" in result.stderr
    assert not service.db.exists()


def test_the_monitor_notices_that_the_latest_season_never_came(service):
    service.nba.n_players = TOO_FEW_TO_MODEL
    service.now = datetime(1998, 3, 2, tzinfo=UTC)
    service.nba.fail(faults.empty, season="1997-98")
    service.succeed("refresh")

    status = service.run("status", "--check")

    assert status.returncode == 1
    assert "1997-98 has been played, but" in status.stdout


def test_a_server_that_has_no_season_at_all_fails_the_run(service):
    service.now = datetime(1998, 8, 1, tzinfo=UTC)
    service.nba.fail(faults.empty)

    result = service.run("refresh")

    assert result.returncode == 1
    assert "Error: NBA.com lists no players for 1996-97, 1997-98" in result.stderr
    assert not service.db.exists()


def test_a_failed_player_index_costs_only_the_new_positions(stocked):
    stocked.nba.n_players = TOO_FEW_TO_MODEL
    stocked.nba.fail(faults.status(500), table="index")
    season = stocked.nba.season("2020-21")
    season.advanced.loc[0, "PLAYER_ID"] = season.base.loc[0, "PLAYER_ID"] = 99_999

    result = stocked.succeed("refresh", "--seasons", "2020-21")

    assert "player index failed" in result.stderr
    assert stocked.query("SELECT player_id FROM player_seasons WHERE position IS NULL") == [(99_999,)]


def test_statistics_are_stored_without_their_model_and_status_shows_it_behind(stocked):
    paper = "FROM models WHERE study = 'paper' AND season = '2019-20'"
    before = stocked.query(paper)
    stocked.nba.season("2019-20").editable().advanced["AGE"] = 25.0

    result = stocked.run("refresh", "--seasons", "2019-20:2020-21")

    assert result.returncode == 1
    assert "The paper model of 2019-20 failed" in result.stderr
    assert stocked.query("SELECT DISTINCT age FROM player_seasons WHERE season = '2019-20'") == [(25,)]
    assert stocked.query(paper) == before
    assert stocked.seasons() == ["2019-20", "2020-21"]
    status = stocked.run("status", "--check")
    assert status.returncode == 1
    assert re.search("behind.*2019-20 +paper +failed .*AGE", status.stdout, re.DOTALL)

    del stocked.nba.seasons["2019-20"]
    stocked.succeed("refresh", "--seasons", "2019-20")
    assert not re.search("paper +failed", stocked.succeed("status", "--check").stdout)


def test_a_setting_that_leaves_too_few_players_fails_and_deletes_nothing_unless_pruned(stocked):
    before = stocked.contents()["models"]
    stocked.config.write_text("[studies.paper]\nmin_games = 100")

    result = stocked.run("refresh", "--seasons", "2019-20")

    assert result.returncode == 1
    assert "--prune" in result.stderr
    assert stocked.contents()["models"] == before
    stocked.succeed("retrain", "--prune")
    assert stocked.query("FROM models WHERE study = 'paper'") == []


def test_a_failing_extra_study_holds_nothing_back(service):
    service.config.write_text('[studies.flat]\nvariables = ["WIN", "OFFRTG", "PIE"]')
    service.nba.season("2019-20").advanced["PIE"] = 0.5

    result = service.run("refresh", "--seasons", "2019-20")

    assert result.returncode == 1
    assert "The flat model of 2019-20 failed" in result.stderr
    assert (service.seasons(), service.studies()) == (["2019-20"], [])


def test_a_study_whose_file_is_gone_or_changed_fails_alone_and_keeps_its_model(stocked):
    file = stocked.folder / "pay.csv"
    pay = pd.DataFrame({"player_id": range(1001, 1101), "pay": [n * n % 47 for n in range(100)]})
    pay.to_csv(file, index=False)
    keys = "season, player_id AS id, player_name AS name, team"
    stocked.config.write_text(
        f'''studies.pay.query = "SELECT {keys}, usg, pay FROM player_stats JOIN 'pay.csv' USING (player_id)"'''
    )
    stocked.succeed("retrain")
    model = stocked.query("FROM models WHERE study = 'pay'")
    assert model
    stocked.nba.n_players = 30

    for season, spoil in [("2020-21", file.unlink), ("2021-22", partial(pay.add_prefix("my_").to_csv, file))]:
        spoil()
        result = stocked.run("refresh", "--seasons", season)

        assert result.returncode == 1
        assert f"The pay model of {season} failed: npbn.toml, studies.pay.query" in result.stderr
        assert stocked.seasons("player_seasons")[-1] == season
        assert stocked.query("FROM models WHERE study = 'pay'") == model
        assert stocked.query("SELECT status FROM pending_models WHERE study = 'pay'") == [("failed",)]


def test_a_mistake_in_a_study_holds_nothing_back_and_is_not_remembered(service):
    service.config.write_text('[studies.typo]\ntarget = "WINN"\n[studies.lost]\nquery = "FROM nowhere"')

    result = service.run("refresh", "--seasons", "2019-20")

    assert result.returncode == 1
    assert re.search("studies.typo.target.*studies.lost.query", result.stderr.partition("Error:")[2], re.DOTALL)
    assert service.seasons() == ["2019-20"]
    service.config.write_text("")
    service.succeed("refresh", "--seasons", "2019-20")


@pytest.mark.parametrize(("accident", "status"), [(training_raises, 1), (killed_in_training, -signal.SIGKILL)])
def test_a_study_that_crashes_does_not_cost_the_night(service, accident, status):
    service.now = datetime(2020, 2, 1, tzinfo=UTC)
    service.nba.seasons["2019-20"] = generated_season("2019-20", games=40)
    service.config.write_text('[studies.small]\nvariables = ["WIN", "OFFRTG"]')

    assert service.run("refresh", "--seasons", "2019-20", prepare=accident).returncode == status

    assert service.query("SELECT count(*) FROM player_history") == [(150,)]
    assert service.run("status", "--check").returncode == 1


def test_a_run_without_the_users_file_keeps_its_studies_up_to_date(service, tmp_path):
    service.config.write_text("""
        [studies.paper]
        min_games = 60
        scenarios = {}
        [studies.small]
        variables = ["WIN", "OFFRTG", "DEFRTG"]
        scenarios = {}
    """)
    service.succeed("refresh", "--seasons", "2019-20")
    before = service.query("FROM models ORDER BY study")
    service.config.write_text("")

    result = service.succeed("refresh", "--seasons", "2020-21")

    assert "Keeping [studies.paper], [studies.small]" in result.stderr
    assert service.query("FROM models WHERE season = '2019-20' ORDER BY study") == before
    assert service.studies("season = '2020-21'") == ["small"]

    assert (
        "Found no npbn.toml" in service.succeed("retrain", config="", prepare=partial(far_from_home, tmp_path)).stderr
    )
    assert service.studies() == ["small"]

    assert "Dropping [studies.paper], [studies.small]" in service.succeed("retrain").stderr
    service.succeed("refresh", "--seasons", "2020-21")
    assert service.query("SELECT DISTINCT study, n_players FROM models WHERE study != 'skills'") == [("paper", 135)]


def test_secrets_reach_neither_the_output_nor_the_disk(stocked):
    secrets = {"proxy": f"http://me:hunter2@{stocked.nba.address}", "headers": '{"X-Key": "hunter2"}'}
    stocked.nba.fail(faults.reset, season="2018-19")

    result = stocked.run("refresh", "--seasons", "2018-19:2019-20", **secrets)

    assert stocked.nba.requests[0].headers["X-Key"] == "hunter2"
    assert "Proxy-Authorization" in stocked.nba.requests[0].headers
    assert stocked.query("SELECT count(error) FROM runs") == [(1,)]
    assert "hunter2" not in result.stdout + result.stderr + str(stocked.query("FROM runs"))
    assert not any(b"hunter2" in file.read_bytes() for file in stocked.db.parent.iterdir())

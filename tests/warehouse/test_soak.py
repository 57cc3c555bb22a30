"""A season of bad nights must end like a clean run. For a long soak: SOAK_NIGHTS=180 pytest -s <this file>."""

import os
import random
from collections import Counter
from datetime import UTC, datetime, timedelta
from functools import partial

from tests.support import nba_faults as faults
from tests.support import process_faults
from tests.support.nba_seasons import WHOLE_LEAGUE, generated_season
from tests.support.service import Service, client

NIGHTS = int(os.environ.get("SOAK_NIGHTS", "9"))
OPENING_NIGHT = datetime(1998, 10, 25, 9, tzinfo=UTC)
DAYS_IN_SEASON = 180
FAULTS = [
    faults.status(500),
    faults.status(429, retry_after=3600),
    faults.error_page,
    faults.reset,
    faults.dropped_connection,
    faults.cut_off_json,
    faults.short_row,
    faults.repeated_player,
    faults.without_column("PLAYER_ID"),
    faults.empty,
]


class Nights:
    """Each method plays one kind of night, and returns the refresh's exit status."""

    def __init__(self, service, rng):
        self.service, self.rng, self.notes = service, rng, 0

    def quiet(self):
        return self.service.succeed("refresh").returncode

    def faulty_server(self):
        table = self.rng.choice(["Advanced", "Base", "index", "teams Four Factors", "playoffs Base", None])
        self.service.nba.fail(self.rng.choice(FAULTS), table=table, times=self.rng.choice([1, 100]))
        return self.service.run("refresh").returncode

    def killed_at_any_moment(self):
        command = self.service.start("refresh")
        command.process.join(self.rng.uniform(0, 1))
        self.rng.choice([command.process.kill, command.process.terminate])()
        return command.finish().returncode

    def killed_at_the_rename(self):
        prepare = partial(process_faults.killed_at_rename, self.rng.choice(["before", "after"]))
        return self.service.run("refresh", prepare=prepare).returncode

    def full_disk(self):
        return self.service.run(
            "refresh", prepare=partial(process_faults.disk_full, self.rng.randint(10**5, 10**7))
        ).returncode

    def two_at_once(self):
        commands = [self.service.start("refresh") for _ in range(2)]
        return min(command.finish().returncode for command in commands)

    def reader(self):
        with client(self.service.db, read_only=True) as reader:
            before = reader.ask("SELECT sum(gp) FROM player_seasons")
            self.service.succeed("refresh")
            assert reader.ask("SELECT sum(gp) FROM player_seasons") == before
        return 0

    def writer(self):
        with client(self.service.db, read_only=False) as writer:
            self._write_note(writer)
            return self.service.run("refresh", prepare=process_faults.impatient).returncode

    def crashed_writer(self):
        with client(self.service.db, read_only=False) as writer:
            self._write_note(writer)
            writer.kill()
        return self.rng.choice([self.reader, self.killed_at_any_moment])()

    def _write_note(self, writer):
        self.notes += 1
        assert writer.ask(f"CREATE TABLE IF NOT EXISTS notes (n INTEGER); INSERT INTO notes VALUES ({self.notes})")


def assert_whole(service, notes):
    """Every season with enough players has its models, and they and the history match the statistics beside them."""
    statistics = "SELECT season, player_id, win FROM player_seasons WHERE qualified"
    enough = f"{statistics} QUALIFY count(*) OVER (PARTITION BY season) >= 100"
    trained = """
        SELECT season, player_id, statistics[list_position(variables, 'WIN')]
        FROM model_players JOIN models USING (study, season) WHERE study = 'paper'
    """
    assert service.query(f"({enough}) EXCEPT {trained}") == service.query(f"{trained} EXCEPT {statistics}") == []
    impact = "SELECT season, player_id FROM player_impact"
    assert service.query(f"SELECT season, player_id FROM ({enough}) EXCEPT {impact}") == []
    assert service.query(f"{impact} EXCEPT SELECT season, player_id FROM ({statistics})") == []
    # The season has 50 games. Until then, everyone who has played has an outlook, and its history has it too.
    playing = "SELECT player_id FROM player_seasons WHERE season = '1998-99' QUALIFY max(gp) OVER () < 50 ORDER BY 1"
    outlook = "SELECT player_id FROM {} WHERE variable = 'TS' GROUP BY 1 ORDER BY 1"
    assert service.query(outlook.format("rest_of_season")) == service.query(playing)
    assert set(service.query(outlook.format("outlook_history"))) >= set(service.query(playing))
    unfinished = "FROM player_seasons WHERE season = '1998-99' ORDER BY player_id"
    latest = "SELECT * EXCLUDE as_of FROM player_history QUALIFY as_of = max(as_of) OVER (PARTITION BY player_id)"
    figures = "SELECT * EXCLUDE position FROM ({}) ORDER BY player_id"  # a position can come later, with the index
    assert service.query(figures.format(latest)) == service.query(figures.format(unfinished))
    assert not notes or service.query("SELECT list(n ORDER BY n) FROM notes") == [(list(range(1, notes + 1)),)]
    assert {name.removeprefix("npbn.duckdb.") for name in service.litter()} <= {"draft", "downloads", "wal", "runs.new"}


def test_bad_nights_end_like_a_clean_run(service, tmp_path):
    rng = random.Random(0)
    nights = Nights(service, rng)
    kinds = [name for name in vars(Nights) if not name.startswith("_")]
    plan = [kind for _ in range(NIGHTS) for kind in rng.sample(kinds, len(kinds))][:NIGHTS]
    service.config.write_text("playoffs = true")
    service.now, service.nba.n_players = OPENING_NIGHT - timedelta(days=1), WHOLE_LEAGUE
    service.succeed("refresh", "--seasons", "1996-97")
    outcomes, history = Counter(), []

    for number, kind in enumerate(plan):
        day = number * DAYS_IN_SEASON // NIGHTS
        games = day * 82 // DAYS_IN_SEASON
        service.now = OPENING_NIGHT + timedelta(days=day)
        service.nba.seasons["1998-99"] = generated_season("1998-99", WHOLE_LEAGUE if games else 0, games)
        outcomes[kind, "failed" if getattr(nights, kind)() else "ok"] += 1
        service.nba.heal()
        assert_whole(service, nights.notes)
        earlier, history = history, service.query("FROM player_history ORDER BY as_of, player_id")
        assert history[: len(earlier)] == earlier

    service.now = OPENING_NIGHT + timedelta(days=DAYS_IN_SEASON + 80)
    service.nba.seasons["1998-99"] = generated_season("1998-99", WHOLE_LEAGUE)
    service.succeed("refresh")
    service.succeed("changes")
    assert "up to date" in service.succeed("refresh").stdout  # whose copy drops the space of the replaced rows
    service.succeed("status", "--check")
    clean = Service(tmp_path / "clean", service.nba)
    clean.now = service.now
    clean.config.write_text(service.config.read_text())
    clean.succeed("refresh")
    contents = service.contents()
    del contents["notes"]
    assert contents == clean.contents()
    assert all(contents[table] for table in ("team_seasons", "playoff_seasons", "projections", "aging_curves"))
    assert service.query("SELECT count(*) > 0, count(offense + defense) = count(*) FROM player_impact") == [
        (True, True)
    ]
    assert service.query("FROM outlook_history")
    assert history
    assert service.litter() == []
    assert service.db.stat().st_size < 2 * clean.db.stat().st_size
    print(sorted(outcomes.items()), [run.db.stat().st_size for run in (service, clean)])

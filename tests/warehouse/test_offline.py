"""`npbn demo`, `import` and `retrain`."""

import shlex
import shutil
from datetime import UTC, datetime

import duckdb
import pandas as pd
import pytest

from tests.support.nba_seasons import TOO_FEW_TO_MODEL, WHOLE_LEAGUE, generated_season
from tests.support.npbn import query


@pytest.fixture
def saved(tmp_path):
    def save(name, **options):
        season = generated_season(name, **options)
        files = [tmp_path / "advanced.csv", tmp_path / "base.csv"]
        season.advanced.to_csv(files[0], index=False)
        season.base.to_csv(files[1], index=False)
        return files

    return save


def test_the_demo_shows_a_result_and_leaves_the_warehouse_alone(demo):
    output = demo.output

    assert "SIMULATED" in output
    assert "offensive rating" in output
    assert "associations" in output
    assert demo.db.read_bytes() == demo.before
    assert demo.nba.requests == []
    assert query(demo.db.with_stem("npbn-demo"), "SELECT DISTINCT source FROM player_seasons") == [("simulated",)]
    suggested = {
        words[0]: words
        for line in output.splitlines()
        if line.startswith("  npbn ") and (words := shlex.split(line)[1:])
    }
    for command, shown in {"sql": "OFFRTG", "player": "mpact", "changes": "Links of the paper network"}.items():
        assert shown in demo.succeed(*suggested[command]).stdout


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
    files, before = saved("2019-20", seed=1), stocked.db.read_bytes()

    result = stocked.run("import", *files, "--season", "2019-20")
    assert result.returncode == 1
    assert "--replace" in result.stderr
    assert stocked.db.read_bytes() == before

    stocked.succeed("import", *files, "--season", "2019-20", "--replace", "--force")
    assert stocked.query("SELECT source, count(position) FROM player_seasons GROUP BY ALL") == [("import", 150)]
    assert stocked.query("SELECT source FROM models WHERE study = 'paper'") == [("import",)]


def test_part_of_the_league_needs_force_to_replace_a_season_and_is_repaired_at_night(whole_league, saved):
    service, whole = whole_league, whole_league.contents()
    for players in (250, 407):
        before, files = service.db.read_bytes(), saved("1996-97", n_players=WHOLE_LEAGUE)
        regulars = pd.read_csv(files[0]).nlargest(players, "GP")["PLAYER_ID"]
        for file in files:
            table = pd.read_csv(file)
            table[table["PLAYER_ID"].isin(regulars)].to_csv(file, index=False)

        result = service.run("import", *files, "--season", "1996-97", "--replace")
        assert result.returncode == 1
        assert "add --force" in result.stderr
        assert service.db.read_bytes() == before

        assert "only part of the league" in service.succeed("import", *files, "--season", "1996-97", "--force").stdout
        assert service.query("SELECT count(*) FROM player_seasons") == [(players,)]
        service.succeed("refresh")
        assert service.contents() == whole


def per_game_and_without_ids(files, without=()):
    advanced, base = (pd.read_csv(file).drop(columns="PLAYER_ID") for file in files)
    counts = base.filter(regex="^(MIN|FG3?[MA]|FT[MA]|[OD]?REB|AST|TOV|STL|BLK|PF|PTS)$").columns
    base[counts] = base[counts].div(base["GP"], axis=0).round(3)
    advanced.to_csv(files[0], index=False)
    base.drop(columns=list(without)).to_csv(files[1], index=False)
    return files


def test_an_import_per_game_has_rates_too(service, saved):
    base = generated_season("2019-20").base.query("GP >= 10")

    service.succeed("import", *per_game_and_without_ids(saved("2019-20")), "--season", "2019-20")

    assert service.query("FROM base_totals") == []
    stored = dict(service.query("SELECT player_name, stl_36 FROM player_stats WHERE gp >= 10"))
    assert stored == pytest.approx(
        dict(zip(base["PLAYER_NAME"], 36 * base["STL"] / base["MIN"], strict=True)), abs=0.01
    )


def test_an_import_without_ids_or_totals_keeps_what_is_known_of_the_same_players_and_games(whole_league, saved):
    service = whole_league
    tables = ["SELECT * EXCLUDE (source, fta_rate) FROM player_stats ORDER BY ALL", "FROM base_totals ORDER BY ALL"]
    before = list(map(service.query, tables))
    files = per_game_and_without_ids(saved("1996-97", n_players=WHOLE_LEAGUE), without=["STL", "BLK"])

    service.succeed("import", *files, "--season", "1996-97", "--force")

    assert list(map(service.query, tables)) == before
    assert service.query("SELECT DISTINCT source FROM player_seasons") == [("import",)]


def test_a_player_has_one_name_in_every_season_whatever_a_files_code_page(service, saved):
    service.nba.index.loc[0, ["PLAYER_FIRST_NAME", "PLAYER_LAST_NAME"]] = "Luka", "Dončić"
    service.nba.n_players = TOO_FEW_TO_MODEL
    service.succeed("refresh", "--seasons", "2018-19")
    files = per_game_and_without_ids(saved("2019-20", n_players=TOO_FEW_TO_MODEL))
    for file in files:
        file.write_bytes(file.read_text().replace("Player 000", "Luka Dončić").encode("cp1250"))

    service.succeed("import", *files, "--season", "2019-20")

    rows = service.query("SELECT player_id, player_name FROM player_seasons WHERE player_name LIKE 'Luka%'")
    assert rows == [(1001, "Luka Dončić")] * 2


def test_a_refused_file_changes_nothing(stocked, tmp_path):
    before = stocked.db.read_bytes()
    (tmp_path / "other.csv").write_text("a,b\n1,2\n")

    for name in ("other.csv", "absent.csv"):
        result = stocked.run("import", tmp_path / name, "--season", "2020-21")
        assert result.returncode == 1
        assert name in result.stderr
    assert stocked.db.read_bytes() == before


@pytest.mark.parametrize(
    ("imported_in", "players", "games", "source"),
    [
        ((1998, 8), WHOLE_LEAGUE, 82, "import"),
        ((1998, 8), 10, 82, "nba.com"),
        ((1998, 8), WHOLE_LEAGUE, 60, "nba.com"),
        ((1998, 4), WHOLE_LEAGUE, 82, "nba.com"),
    ],
    ids=["whole", "ten players", "an old mid-season file", "before the season's end"],
)
def test_the_nightly_run_replaces_an_import_unless_it_is_final(service, saved, imported_in, players, games, source):
    service.now = datetime(*imported_in, 1, tzinfo=UTC)
    service.nba.seasons["1997-98"] = generated_season("1997-98", WHOLE_LEAGUE)
    service.nba.seasons["1996-97"] = generated_season("1996-97", 0)
    service.succeed("import", *saved("1997-98", n_players=players, games=games), "--season", "1997-98")

    service.succeed("refresh")

    assert service.query("SELECT DISTINCT source FROM models WHERE season = '1997-98'") == [(source,)]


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
    assert stocked.studies() == ["small"]


def test_retrain_names_a_season_that_is_not_stored(stocked):
    result = stocked.run("retrain", "--seasons", "2019-20:2020-21")
    assert result.returncode == 1
    assert "Not stored: 2020-21" in result.stderr

"""The nights of an unfinished season: `player_history`, `npbn changes`, and the note that every output carries."""

import json
import shutil
from datetime import UTC, date, datetime

import pytest

from tests.support.nba_seasons import WHOLE_LEAGUE, generated_season
from tests.support.nba_server import NbaServer
from tests.support.service import Service

SEASON = "2019-20"
GAMES_BY_DAY = {date(2019, 12, 1): 20, date(2019, 12, 2): 20, date(2019, 12, 20): 30, date(2019, 12, 21): 31}
NOTE = "2019-20 is unfinished: figures as of 2019-12-21, after up to 31 games."


def served(games):
    return generated_season(SEASON, games=games).advanced.set_index("PLAYER_ID").sort_index()


def play_night(service, day, season, hour=9):
    service.now = datetime(day.year, day.month, day.day, hour, tzinfo=UTC)
    service.nba.seasons[SEASON] = season
    return service.succeed("refresh", "--seasons", SEASON)


def changes(service, *options):
    return json.loads(service.succeed("changes", "--format", "json", *options).stdout)


@pytest.fixture(scope="module")
def nights(tmp_path_factory):
    """The warehouse after the last night, and the paper's pairs as they stood after each."""
    with NbaServer() as nba:
        service = Service(tmp_path_factory.mktemp("nights"), nba)
        pairs = {}
        for day, games in GAMES_BY_DAY.items():
            play_night(service, day, generated_season(SEASON, games=games))
            pairs[day] = set(map(frozenset, service.query("SELECT parent, child FROM arcs WHERE study = 'paper'")))
    return service, pairs


@pytest.fixture
def played(service, nights):
    shutil.copytree(nights[0].db.parent, service.db.parent)
    service.now = nights[0].now
    return service


def test_the_history_gives_back_every_night_and_holds_only_what_changed(played):
    for day, games in GAMES_BY_DAY.items():
        state = played.query(
            f"SELECT player_id, arg_max((gp, offrtg), as_of) FROM player_history WHERE as_of <= '{day}' GROUP BY 1"
        )
        assert dict(state) == {player.Index: (player.GP, player.OFF_RATING) for player in served(games).itertuples()}

    rows = dict(played.query("SELECT as_of, count(*) FROM player_history GROUP BY 1"))
    assert date(2019, 12, 2) not in rows
    assert rows[date(2019, 12, 21)] == (served(31)["GP"] - served(30)["GP"]).ne(0).sum() < len(served(31))


def test_earlier_days_are_never_rewritten_and_the_history_ends_with_the_final_figures(played):
    history = "FROM player_history WHERE as_of < '2019-12-21' ORDER BY ALL"
    before = played.query(history)
    played.nba.index["PLAYER_FIRST_NAME"] = "Renamed"

    play_night(played, date(2019, 12, 21), generated_season(SEASON, games=32), hour=20)
    play_night(played, date(2020, 9, 2), generated_season(SEASON, WHOLE_LEAGUE))
    everything = played.query("FROM player_history ORDER BY ALL")
    played.succeed("retrain")

    assert played.query(history) == before
    assert played.query("FROM player_history ORDER BY ALL") == everything
    assert played.query("SELECT as_of, player_id FROM player_history GROUP BY ALL HAVING count(*) > 1") == []
    assert played.query("SELECT max(gp) FROM player_history WHERE as_of = '2019-12-21'") == [(32,)]
    assert played.query("SELECT max(gp) FROM player_history") == [(82,)]
    assert "unfinished" not in played.succeed("changes").stdout


def test_a_finished_season_has_no_history(stocked):
    assert stocked.query("FROM player_history") == []
    assert "no history yet" in stocked.succeed("changes").stdout


def test_changes_compares_with_the_refresh_before(played):
    output = played.succeed("changes").stdout

    count = (served(31)["GP"] - served(30)["GP"]).ne(0).sum()
    assert f"From 2019-12-20 to 2019-12-21, {count} players played" in output
    assert "Who moved most" in output


def test_changes_names_who_moved_and_who_changed_team(played):
    season = generated_season(SEASON, games=31)
    star, traded = season.advanced.query("GP > 25 and MIN > 20").index[:2]
    usage, old_team = season.advanced.at[star, "USG_PCT"], season.advanced.at[traded, "TEAM_ABBREVIATION"]
    new_team = next(team for team in season.advanced["TEAM_ABBREVIATION"] if team != old_team)
    season.advanced.at[star, "USG_PCT"] += 0.05
    season.advanced.at[traded, "TEAM_ABBREVIATION"] = new_team
    play_night(played, date(2019, 12, 22), season)

    rows = [row for row in changes(played) if not row["change"].startswith("link")]

    names = season.advanced["PLAYER_NAME"]
    assert [(row["change"], row["name"], row["variable"], row["before"], row["after"]) for row in rows] == [
        ("moved", names[star], "USG", pytest.approx(100 * usage), pytest.approx(100 * usage + 5)),
        ("new team", names[traded], "TEAM", old_team, new_team),
    ]


def test_a_player_who_drops_out_is_named_and_absent_from_those_days_alone(played):
    season = generated_season(SEASON, games=31)
    gone = season.advanced.iloc[0]
    season.advanced, season.base = (t[t["PLAYER_ID"] != gone["PLAYER_ID"]] for t in (season.advanced, season.base))
    name, team = gone["PLAYER_NAME"], gone["TEAM_ABBREVIATION"]

    assert f"No longer listed in 2019-20: {name}." in play_night(played, date(2019, 12, 22), season).stderr
    assert f"No longer listed: {name} ({team})" in played.succeed("changes").stdout
    assert ("no longer listed", name, team, "GP", gone["GP"], None) in [tuple(row.values()) for row in changes(played)]

    play_night(played, date(2019, 12, 24), generated_season(SEASON, games=31))
    assert [row for row in changes(played) if not row["change"].startswith("link")] == []
    everyone = set(served(31).index)
    for day, expected in {21: everyone, 22: everyone - {gone["PLAYER_ID"]}, 24: everyone}.items():
        listed = played.query(f"SELECT player_id FROM league_on('{SEASON}', '2019-12-{day}')")
        assert sorted(player_id for (player_id,) in listed) == sorted(expected)


def test_a_night_without_games_has_no_changes(played):
    play_night(played, date(2019, 12, 22), generated_season(SEASON, games=31))
    play_night(played, date(2019, 12, 23), generated_season(SEASON, games=31))

    assert "From 2019-12-22 to 2019-12-23, 0 players" in played.succeed("changes").stdout
    assert changes(played) == []


def test_links_that_came_and_went_since_a_day_are_those_of_the_stored_arcs(played, nights):
    before, after = (nights[1][date(2019, 12, day)] for day in (2, 21))

    rows = changes(played, "--since", "2019-12-10")

    def pairs(change):
        return sorted(sorted(row["name"].split(" -> ")) for row in rows if row["change"] == change)

    assert before != after
    assert pairs("link came") == sorted(map(sorted, after - before))
    assert pairs("link went") == sorted(map(sorted, before - after))


@pytest.mark.parametrize(
    ("options", "said"),
    [
        (["--since", "2019-01-01"], "begins on 2019-12-01"),
        (["--since", "2020-01-01"], "nothing to compare"),
        (["--since", "yesterday"], "%Y-%m-%d"),
        (["--season", "2018-19"], "These were: 2019-20"),
        (["--study", "nope"], "Studies with models"),
    ],
)
def test_a_question_that_the_history_cannot_answer_is_told_so(played, options, said):
    result = played.run("changes", *options)
    assert said in result.stdout + result.stderr


@pytest.mark.parametrize(
    "command",
    [
        ["status"],
        ["changes"],
        ["changes", "--format", "csv"],
        ["retrain"],
        ["sql", "FROM player_stats", "--format", "csv"],
        ["sql", "SELECT count(*) FROM arcs WHERE season = '2019-20'"],
        ["player", "Player 001"],
        ["whatif", "MIN=26"],
    ],
    ids=" ".join,
)
def test_every_output_says_that_the_season_is_unfinished(played, command):
    result = played.succeed(*command)
    assert NOTE in (result.stderr if "csv" in command else result.stdout + result.stderr)

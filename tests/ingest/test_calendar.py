import subprocess
import sys
from datetime import UTC, datetime

import pytest

from ingest.calendar import all_seasons, current_season, is_over, is_whole_season, may_be_unstarted, parse_seasons
from ingest.errors import IngestError
from tests.support.nba_seasons import WHOLE_LEAGUE, generated_season


def day(text):
    return datetime.fromisoformat(text).replace(tzinfo=UTC)


@pytest.mark.parametrize(
    ("text", "seasons"),
    [
        ("2019-20", ["2019-20"]),
        (" 2019/2020 ", ["2019-20"]),
        ("1998-99:2000-01", ["1998-99", "1999-00", "2000-01"]),
        ("2021-22, 2019-20:2020-21,2019-20", ["2019-20", "2020-21", "2021-22"]),
    ],
)
def test_seasons_and_ranges_are_expanded(text, seasons):
    assert parse_seasons(text) == seasons


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("2019", "not a season"),
        ("2019-21", "not a season"),
        ("", "not a season"),
        ("2019-20:", "not a season"),
        ("1995-96", "start in 1996-97"),
        ("2019-20:9998-99", "future"),
        ("2020-21:2018-19", "Write 2018-19:2020-21"),
    ],
)
def test_a_wrong_season_is_explained(text, cause):
    with pytest.raises(IngestError, match=cause):
        parse_seasons(text)


def test_the_calendar_turns_in_october():
    assert current_season(day("2025-09-30")) == "2024-25"
    assert current_season(day("2025-10-01")) == current_season(day("2026-01-01")) == "2025-26"
    assert all_seasons(day("1999-11-05")) == ["1996-97", "1997-98", "1998-99", "1999-00"]


@pytest.mark.parametrize(
    ("season", "last_game", "later"),
    [
        ("2023-24", "2024-04-14", "2024-07-01"),
        ("2020-21", "2021-05-16", "2021-07-01"),
        ("2019-20", "2020-08-14", "2020-09-01"),
    ],
)
def test_a_season_is_final_only_after_its_last_game(season, last_game, later):
    assert not is_over(season, day(last_game))
    assert is_over(season, day(later))


def test_an_empty_season_is_believable_until_the_latest_start_on_record():
    assert may_be_unstarted("1998-99", day("1999-02-05"))
    assert not may_be_unstarted("1998-99", day("1999-04-01"))


def test_what_quick_commands_import_is_light():
    modules = "ingest.errors, ingest.season, ingest.calendar, ingest.variables"
    code = f"import sys, {modules}; print(sorted({{'numpy', 'pandas', 'requests'}} & set(sys.modules)))"
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == "[]"


def test_only_the_whole_league_to_the_seasons_end_is_a_whole_season():
    def is_whole(players):
        return is_whole_season("2018-19", (players["GP"] * players["MIN"]).sum(), players["GP"].min())

    players = generated_season("2018-19", WHOLE_LEAGUE).advanced
    assert is_whole(players)
    assert not is_whole(players.nlargest(250, "FGA"))
    assert not is_whole(players[players["GP"] >= 10])
    assert not is_whole(players[players["TEAM_ID"] > 1])
    assert not is_whole(generated_season("2018-19", WHOLE_LEAGUE, games=80).advanced)

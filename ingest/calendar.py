"""The NBA calendar: how seasons are written, which ones exist, and when one stops changing."""

import re
from datetime import UTC, date, datetime

from ingest.errors import IngestError

FIRST_YEAR = 1996  # NBA.com has no advanced statistics before 1996-97.

_SEASON = re.compile(r"([0-9]{4}) ?[-–/] ?([0-9]{2}|[0-9]{4})")
_LATE_FINISHES = {"2019-20": date(2020, 9, 1)}
# Lockouts, a cancelled game and the pandemic.
_LEAGUE_GAMES = {"1998-99": 725, "2011-12": 990, "2012-13": 1229, "2019-20": 1059, "2020-21": 1080}
_MINUTES_IN_A_GAME = 10 * 48
_FEW_GAMES = 3


def parse_season(text: str) -> str:
    """Return one season in NBA.com's spelling: ``2019-2020`` and ``2019/20`` both give ``2019-20``."""
    match = _SEASON.fullmatch(text.strip())
    if not match or not str(int(match[1]) + 1).endswith(match[2]):
        raise IngestError(f"{text!r} is not a season. Write its two consecutive years, as in 2019-20.")
    year = int(match[1])
    if year < FIRST_YEAR:
        raise IngestError(
            f"{season_name(year)} is too early: NBA.com's advanced statistics start in {season_name(FIRST_YEAR)}."
        )
    if year > datetime.now(UTC).year:
        raise IngestError(f"{season_name(year)} lies in the future.")
    return season_name(year)


def parse_seasons(text: str) -> list[str]:
    """Expand ``2019-20``, ``2000-01:2023-24`` or a comma-separated list of those, oldest first."""
    years: set[int] = set()
    for part in text.split(","):
        bounds = [start_year(parse_season(season)) for season in part.split(":", 1)]
        if bounds[0] > bounds[-1]:
            raise IngestError(
                f"{part.strip()!r} runs backwards. Write {season_name(bounds[-1])}:{season_name(bounds[0])}."
            )
        years.update(range(bounds[0], bounds[-1] + 1))
    return [season_name(year) for year in sorted(years)]


def current_season(now: datetime) -> str:
    """The latest season that may have started. A new one begins to count on 1 October."""
    return season_name(now.year if now.month >= 10 else now.year - 1)


def all_seasons(now: datetime) -> list[str]:
    """Every season from 1996-97 to the current one, oldest first."""
    return [season_name(year) for year in range(FIRST_YEAR, start_year(current_season(now)) + 1)]


def is_over(season: str, moment: datetime) -> bool:
    """Whether the regular season, which ends in April or May, is surely over by then."""
    return moment.date() >= _LATE_FINISHES.get(season, date(start_year(season) + 1, 7, 1))


def is_whole_season(season: str, minutes: float, fewest_games: int) -> bool:
    """Whether a table holds the whole league to the season's end, by its sum of GP × MIN and its lowest GP.

    Overtime takes a whole season 0.5% to 0.9% past the minutes of its schedule. A table that leaves out only the
    players with few games can reach that too, but every season has some who played once or twice.
    """
    return minutes >= _MINUTES_IN_A_GAME * league_games(season) and fewest_games <= _FEW_GAMES


def league_teams(season: str) -> int:
    return 29 if start_year(season) < 2004 else 30


def league_games(season: str) -> int:
    """The games of the whole regular season."""
    return _LEAGUE_GAMES.get(season, league_teams(season) * 82 // 2)


def may_be_unstarted(season: str, now: datetime) -> bool:
    """Whether an empty answer is believable. The latest start so far, after a lockout, was on 5 February."""
    return now.date() < date(start_year(season) + 1, 3, 1)


def season_name(first_year: int) -> str:
    return f"{first_year}-{(first_year + 1) % 100:02d}"


def start_year(season: str) -> int:
    return int(season[:4])

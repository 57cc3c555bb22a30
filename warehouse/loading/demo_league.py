"""The demo's league: invented players who age, change teams and retire over several simulated seasons."""

from dataclasses import dataclass
from datetime import UTC, datetime
from typing import NamedTuple

import numpy as np
import pandas as pd

from ingest.responses import PLAYOFFS, REGULAR_SEASON, encode_response
from ingest.season import RawSeason, RawTeams
from ingest.simulation import N_TEAMS, Games, Tables, draw_traits, playoff_schedule, regular_schedule

SEASONS = ["2016-17", "2017-18", "2018-19", "2019-20"]
SEASON = SEASONS[-1]

_SEED = 0
_N_PLAYERS = 16 * N_TEAMS
_N_GAMES = 82
_LAST_SEASON_SO_FAR = {datetime(2020, 3, 4, 10, tzinfo=UTC): 61, datetime(2020, 3, 11, 10, tzinfo=UTC): 65}
_PERSISTENCE = 0.93  # The correlation of a trait with itself a season later.
_PEAK_AGE = 27
_SHARE_MOVING, _SHARE_LEAVING, _SHARE_ON_THE_FRINGE = 0.25, 0.12, 0.1


class SimulatedSeason(NamedTuple):
    players: RawSeason
    teams: RawTeams
    playoffs: RawSeason | None
    fetched_at: datetime


@dataclass(frozen=True)
class League:
    index: bytes
    seasons: list[SimulatedSeason]
    """Oldest first. The last season is unfinished, and comes twice: on two days, a week apart."""


def simulated_league() -> League:
    """The league as NBA.com would serve it, with the same values on every call."""
    rng = np.random.default_rng(_SEED)
    roster = _newcomers(np.arange(_N_PLAYERS) % N_TEAMS, first_number=1, rng=rng)
    roster["age"] += rng.binomial(16, rng.beta(1.3, 2.7, _N_PLAYERS))
    rosters, seasons = [roster], []
    for season in SEASONS[:-1]:
        players = _in_form(roster, rng)
        tables = Games(players, regular_schedule(_N_GAMES, rng), rng).tables()
        playoffs = Games(players, playoff_schedule(tables.teams_advanced["W"]), rng).tables()
        seasons.append(_served(season, tables, playoffs, datetime(int(season[:4]) + 1, 7, 1, 10, tzinfo=UTC)))
        roster = _a_year_later(roster, rng)
        rosters.append(roster)
    games = Games(_in_form(roster, rng), regular_schedule(_N_GAMES, rng), rng)
    seasons += [_served(SEASON, games.tables(days), None, day) for day, days in _LAST_SEASON_SO_FAR.items()]
    return League(_index(pd.concat(rosters).drop_duplicates("id", ignore_index=True), rng), seasons)


def _newcomers(teams: np.ndarray, first_number: int, rng: np.random.Generator) -> pd.DataFrame:
    numbers = first_number + np.arange(len(teams))
    return draw_traits(len(teams), rng).assign(
        id=-numbers,  # NBA.com's IDs are positive.
        name=[f"Player {number:03d}" for number in numbers],
        age=rng.integers(19, 24, len(teams)),
        team=teams,
    )


def _in_form(roster: pd.DataFrame, rng: np.random.Generator) -> pd.DataFrame:
    """The players as they are in one season: better near their peak age, and more often picked the better they are."""
    talent = roster["talent"] + 0.25 - ((roster["age"] - _PEAK_AGE) / 9) ** 2
    standing = (talent + rng.normal(0, 0.7, len(roster))).rank(pct=True)
    regular = (0.3 + 0.9 * standing + rng.normal(0, 0.15, len(roster))).clip(0.2, 1)
    fringe = rng.uniform(0.01, 0.1, len(roster))
    return roster.assign(talent=talent, availability=regular.where(standing > _SHARE_ON_THE_FRINGE, fringe))


def _a_year_later(roster: pd.DataFrame, rng: np.random.Generator) -> pd.DataFrame:
    fresh = draw_traits(len(roster), rng).drop(columns="size")
    drifted = _PERSISTENCE * roster[fresh.columns] + np.sqrt(1 - _PERSISTENCE**2) * fresh
    roster = roster.assign(**drifted.clip(-2.7, 2.7), age=roster["age"] + 1)
    moving = rng.random(len(roster)) < _SHARE_MOVING
    roster.loc[moving, "team"] = rng.permutation(roster.loc[moving, "team"])
    prospects = roster["talent"] / 2 - (roster["age"] - 29).clip(0) / 3 + rng.normal(0, 0.7, len(roster))
    leaving = prospects.rank(pct=True) <= _SHARE_LEAVING
    rookies = _newcomers(roster.loc[leaving, "team"].to_numpy(), 1 - roster["id"].min(), rng)
    return pd.concat([roster[~leaving], rookies], ignore_index=True)


def _served(season: str, tables: Tables, playoffs: Tables | None, day: datetime) -> SimulatedSeason:
    def encode(table: pd.DataFrame, measure: str, season_type: str = REGULAR_SEASON) -> bytes:
        per_mode = "Totals" if measure == "Base" else "PerGame"
        return encode_response(table, Season=season, SeasonType=season_type, MeasureType=measure, PerMode=per_mode)

    def players(of: Tables, season_type: str) -> RawSeason:
        advanced, base = encode(of.advanced, "Advanced", season_type), encode(of.base, "Base", season_type)
        return RawSeason(season, "simulated", advanced, base)

    teams = encode(tables.teams_advanced, "Advanced"), encode(tables.four_factors, "Four Factors")
    return SimulatedSeason(
        players(tables, REGULAR_SEASON),
        RawTeams(season, "simulated", *teams),
        players(playoffs, PLAYOFFS) if playoffs else None,
        day,
    )


def _index(players: pd.DataFrame, rng: np.random.Generator) -> bytes:
    size = players["size"]
    inches = (78.5 + 3.2 * size + rng.normal(0, 1, len(players))).round().astype(int)
    pick = (75 * (rng.normal(0, 1, len(players)) - players["talent"]).rank(pct=True)).apply(np.ceil)
    index = {
        "PERSON_ID": players["id"],
        "PLAYER_FIRST_NAME": "Player",
        "PLAYER_LAST_NAME": players["name"].str.removeprefix("Player "),
        "POSITION": pd.qcut(size, [0, 0.38, 0.48, 0.78, 0.88, 1], labels=["G", "G-F", "F", "F-C", "C"]).astype(str),
        "HEIGHT": inches.map(lambda height: f"{height // 12}-{height % 12}"),
        "WEIGHT": (217 + 20 * size + rng.normal(0, 12, len(players))).round().astype(int).astype(str),
        "DRAFT_NUMBER": pick.where(pick <= 60),
    }
    return encode_response(pd.DataFrame(index))

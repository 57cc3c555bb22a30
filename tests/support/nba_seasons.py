"""Generated seasons with NBA.com's column names: plausible, consistent and seeded."""

import json
from dataclasses import dataclass
from functools import cached_property, lru_cache

import numpy as np
import pandas as pd

from ingest.calendar import league_teams
from ingest.season import RawSeason, RawTeams
from ingest.simulation import N_TEAMS, Games, draw_traits, playoff_schedule, regular_schedule

FIRST_ID = 1001
WHOLE_LEAGUE = 450
"""With this many players or more, a season has all of the league's minutes."""
TOO_FEW_TO_MODEL = 9
"""For the tests that are not about models, which take half of a refresh's time."""
POSITIONS = ["G", "F", "C", "G-F", "G", "F", "F-C"]

_N_GAMES = 82


@dataclass
class Season:
    name: str
    advanced: pd.DataFrame
    base: pd.DataFrame
    teams_advanced: pd.DataFrame
    teams_four_factors: pd.DataFrame
    roster: pd.DataFrame

    @cached_property
    def playoffs(self):
        """Its `advanced` and `base` tables. They are empty until the regular season is over."""
        rng = np.random.default_rng(int(self.name[:4]))
        games = Games(self.roster, playoff_schedule(pd.Series(rng.random(N_TEAMS))), rng)
        return games.tables(None if self.teams_advanced["GP"].max() >= _N_GAMES else 0)

    def raw(self, source="nba.com"):
        return self._players(self, source, "Regular Season")

    def playoffs_raw(self, source="nba.com"):
        return self._players(self.playoffs, source, "Playoffs")

    def teams_raw(self, source="nba.com"):
        advanced = self._body(self.teams_advanced, MeasureType="Advanced")
        return RawTeams(self.name, source, advanced, self._body(self.teams_four_factors, MeasureType="Four Factors"))

    def editable(self):
        """Drop the columns that the checks compare the variables with, so that a test can change those freely."""
        self.advanced = self.advanced.drop(columns=["W", "L", "NET_RATING", "TS_PCT"])
        self.base = self.base.drop(columns=["AGE", "GP", "MIN", "FGM", "FTM", "TOV"])
        return self

    def _players(self, tables, source, season_type):
        advanced = self._body(tables.advanced, SeasonType=season_type, MeasureType="Advanced", PerMode="PerGame")
        base = self._body(tables.base, SeasonType=season_type, MeasureType="Base", PerMode="Totals")
        return RawSeason(self.name, source, advanced, base)

    def _body(self, table, **parameters):
        return json.dumps(response(table, Season=self.name, **parameters)).encode()


def response(table, **parameters):
    split = json.loads(table.to_json(orient="split"))
    return {
        "parameters": {"SeasonType": "Regular Season", **parameters},
        "resultSets": [{"name": "Table", "headers": split["columns"], "rowSet": split["data"]}],
    }


def generated_index(n_players=700):
    """Every fifth player was not drafted."""
    number = np.arange(n_players)
    size = _traits(n_players)["size"]
    return pd.DataFrame(
        {
            "PERSON_ID": FIRST_ID + number,
            "POSITION": np.resize(POSITIONS, n_players),
            "PLAYER_FIRST_NAME": "Player",
            "PLAYER_LAST_NAME": [f"{n:03d}" for n in number],
            "HEIGHT": [f"{inches // 12}-{inches % 12}" for inches in (78 + 3 * size).round().astype(int)],
            "WEIGHT": (215 + 20 * size).round().astype(int).astype(str),
            "DRAFT_NUMBER": np.where(number % 5 == 4, np.nan, 1 + number % 60),
        }
    )


def generated_season(name, n_players=150, games=_N_GAMES, seed=0):
    """A season after `games` games. Every tenth player has too few games to qualify; the others do from game 14.

    A player has much the same skills in every season, and grows a year older until he starts again at 19.
    """
    roster, played = _played(name, n_players, max(games, _N_GAMES), seed)
    tables = played.tables(games if n_players else 0)
    listed = league_teams(name)
    return Season(
        name, tables.advanced, tables.base, tables.teams_advanced[:listed], tables.four_factors[:listed], roster
    )


@lru_cache(maxsize=8)
def _played(name, n_players, games, seed):
    year = int(name[:4])
    rng = np.random.default_rng([year, seed])
    number = np.arange(n_players)
    on_the_fringe = (number + number // N_TEAMS) % 10 == 9
    traits = 0.93 * _traits(n_players) + 0.37 * draw_traits(n_players, rng)
    roster = traits.clip(-2.7, 2.7).assign(
        id=FIRST_ID + number,
        name=[f"Player {n:03d}" for n in number],
        age=19 + (np.random.default_rng(1).integers(19, size=n_players) + year) % 19,
        team=number % N_TEAMS,
        availability=np.where(on_the_fringe, np.where(number < 60, 0.08, 0.03), rng.uniform(0.7, 1, n_players)),
    )
    return roster, Games(roster, regular_schedule(games, rng), rng)


def _traits(n_players):
    return draw_traits(n_players, np.random.default_rng(0))

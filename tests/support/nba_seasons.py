"""Generated seasons with NBA.com's column names: plausible, correlated and seeded."""

import json
from dataclasses import dataclass

import numpy as np
import pandas as pd

from ingest.season import RawSeason

FIRST_ID = 1001
N_TEAMS = 30
POSITIONS = ["G", "F", "C", "G-F", "G", "F", "F-C"]


@dataclass
class Season:
    name: str
    advanced: pd.DataFrame
    base: pd.DataFrame

    def raw(self, source="nba.com"):
        advanced = response(self.advanced, Season=self.name, MeasureType="Advanced", PerMode="PerGame")
        base = response(self.base, Season=self.name, MeasureType="Base", PerMode="Totals")
        return RawSeason(self.name, source, json.dumps(advanced).encode(), json.dumps(base).encode())


def response(table, **parameters):
    split = json.loads(table.to_json(orient="split"))
    name = "PlayerIndex" if "PERSON_ID" in table else "LeagueDashPlayerStats"
    return {
        "parameters": {"SeasonType": "Regular Season", **parameters},
        "resultSets": [{"name": name, "headers": split["columns"], "rowSet": split["data"]}],
    }


def generated_index(n_players=700):
    ids = FIRST_ID + np.arange(n_players)
    return pd.DataFrame({"PERSON_ID": ids, "POSITION": np.resize(POSITIONS, n_players)})


def generated_season(name, n_players=150, games=82, seed=0):
    """A season after `games` games. Every tenth player has too few games to qualify; the others do from game 14."""
    rng = np.random.default_rng([int(name[:4]), games, seed])
    number = np.arange(n_players)
    team = number % N_TEAMS

    def noise(sd=1.0):
        return sd * rng.normal(size=n_players).clip(-3, 3)

    def of_team(sd):
        return sd * rng.normal(size=N_TEAMS).clip(-2.5, 2.5)[team]

    talent, size, age = noise(), noise(), rng.integers(19, 38, n_players)
    share_played = np.where((number + number // N_TEAMS) % 10 == 9, 0.08, rng.uniform(0.7, 1, n_players))
    gp = np.ceil(games * share_played).astype(int)
    minutes = (22 + 6 * talent + noise(3)).clip(6.5, 40).round(1)
    efg = 0.52 + 0.015 * talent + 0.015 * size + noise(0.04)
    offence = 108 + of_team(2.5) + 45 * (efg - 0.52) + talent + noise(1.5)
    defence = 108 + of_team(3) + noise(2)
    wins = np.round(gp * (0.5 + 0.025 * (offence - defence) + noise(0.05)).clip(0.05, 0.95)).astype(int)
    assists = 0.12 * np.exp(0.2 * talent - 0.25 * size + noise(0.2))
    usage = 0.18 * np.exp(0.15 * talent + noise(0.12))
    fga = np.ceil(gp * minutes * usage * 1.9).astype(int)
    fta = np.round(fga * 0.25 * np.exp(0.2 * size + noise(0.25))).astype(int)

    shared = {
        "PLAYER_ID": FIRST_ID + number,
        "PLAYER_NAME": [f"Player {n:03d}" for n in number],
        "TEAM_ID": 1 + team,
        "TEAM_ABBREVIATION": [f"T{n:02d}" for n in team],
        "AGE": age.astype(float),
        "GP": gp,
        "W": wins,
        "L": gp - wins,
        "W_PCT": (wins / gp).round(3),
    }
    advanced = {
        "MIN": minutes,
        "OFF_RATING": offence.round(1),
        "DEF_RATING": defence.round(1),
        "NET_RATING": (offence - defence).round(1),
        "AST_PCT": assists.round(3),
        "AST_RATIO": (16 * (assists / usage / 0.67) ** 0.7 * np.exp(noise(0.1))).round(1),
        "OREB_PCT": (0.035 * np.exp(0.5 * size + noise(0.25))).round(3),
        "DREB_PCT": (0.13 * np.exp(0.25 * size + noise(0.15))).round(3),
        "TM_TOV_PCT": (10 * np.exp(noise(0.2))).round(1),
        "EFG_PCT": efg.round(3),
        "TS_PCT": (efg + 0.03 + noise(0.01)).round(3),
        "USG_PCT": usage.round(3),
        "PACE": (100 + of_team(2) + noise()).round(2),
        "FGA": fga,
    }
    base = {
        "MIN": (minutes * gp).round(1),
        "FGA": fga,
        "FTA": fta,
        "OREB": np.round(advanced["OREB_PCT"] * minutes * gp).astype(int),
        "AST": np.round(assists * minutes * gp * 0.7).astype(int),
        "PTS": np.round(2 * efg * fga + 0.77 * fta).astype(int),
    }
    return Season(name, pd.DataFrame(shared | advanced), pd.DataFrame(shared | base))

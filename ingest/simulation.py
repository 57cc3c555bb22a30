"""Invented players play game by game, and their box scores become tables with NBA.com's columns.

Every rate is computed from the counts, so the tables obey the identities of real ones, and those of a later day add to
those of an earlier one.
"""

from dataclasses import dataclass

import numpy as np
import pandas as pd
from numpy.typing import NDArray

N_TEAMS = 30

_Games = dict[str, NDArray[np.float64]]
"""Statistics by name, each with a row per day and a column per player or team."""

_FULL_ROSTER = 13
_TEAM_MINUTES = 243  # Five players for 48 minutes, and some overtime.
_LEAST_MINUTES = 6.5
_PLAYS_A_MINUTE = 2.35  # A team's shots, trips to the line and turnovers.
_POINTS_A_SHOT = 1.1
_BASKETS_A_MINUTE = 0.85
_REBOUNDS_A_MINUTE = 1.0
_RATING, _PACE = 109, 101
_RATING_NOISE = 10  # In one game.
_SERIES_GAMES = 5
_COUNTS = ["FGM", "FGA", "FG3M", "FG3A", "FTM", "FTA", "OREB", "DREB", "REB", "AST", "TOV", "STL", "BLK", "PF", "PTS"]


@dataclass(frozen=True, eq=False)
class Tables:
    advanced: pd.DataFrame
    base: pd.DataFrame
    teams_advanced: pd.DataFrame
    four_factors: pd.DataFrame


def draw_traits(n_players: int, rng: np.random.Generator) -> pd.DataFrame:
    """What players are like, as independent standard normal scores."""
    names = ["talent", "size", "role", "usage", "shooting", "range", "driving", "passing", "care", "boards", "hands"]
    return pd.DataFrame(rng.normal(size=(n_players, len(names))).clip(-2.7, 2.7), columns=names)


def regular_schedule(n_days: int, rng: np.random.Generator) -> NDArray[np.int64]:
    """Each team's opponent on each day."""
    order = rng.permuted(np.tile(np.arange(N_TEAMS), (n_days, 1)), axis=1)
    opponents = np.empty_like(order)
    np.put_along_axis(opponents, order, order[:, ::-1], axis=1)
    return opponents


def playoff_schedule(records: pd.Series) -> NDArray[np.int64]:
    """Four rounds among the 16 best records, in which the better one advances. An idle team's opponent is -1."""
    seeds = np.argsort(-records.to_numpy(), kind="stable")
    rounds = np.full((4, N_TEAMS), -1)
    for opponents, n_left in zip(rounds, (16, 8, 4, 2), strict=True):
        opponents[seeds[:n_left]] = seeds[:n_left][::-1]
    return rounds.repeat(_SERIES_GAMES, axis=0)


class Games:
    """The box scores of a schedule.

    Parameters
    ----------
    roster
        The columns of `draw_traits`, with ``id``, ``name``, ``age``, ``team`` (0 to 29) and ``availability`` (the share
        of games that a player takes part in).
    schedule
        From `regular_schedule` or `playoff_schedule`.
    """

    def __init__(self, roster: pd.DataFrame, schedule: NDArray[np.int64], rng: np.random.Generator) -> None:
        self._roster = roster.reset_index(drop=True)
        skills = skills_of(self._roster)
        team = self._roster["team"].to_numpy(np.int64)
        minutes = _minutes(self._roster, skills["role"], schedule[:, team] >= 0)
        self._teams, on_court = _play(skills, team, minutes, schedule, rng)
        box = _box_scores(skills, minutes, rng)
        # His own makes and misses are part of what the team scores with him on court.
        on_court["FOR"] += 100 * (box["PTS"] - _POINTS_A_SHOT * (box["FGA"] + 0.44 * box["FTA"]))
        self._players = on_court | box

    def tables(self, days: int | None = None) -> Tables:
        """The tables after that many days, or at the end."""
        players, teams = (
            pd.DataFrame({name: values[:days].sum(axis=0) for name, values in games.items()})
            for games in (self._players, self._teams)
        )
        players, teams = players[players["GP"] > 0], teams[teams["GP"] > 0]
        tables = *_player_tables(self._roster.loc[players.index], players), *_team_tables(teams)
        return Tables(*(table.reset_index(drop=True) for table in tables))


def skills_of(roster: pd.DataFrame) -> dict[str, NDArray[np.float64]]:
    """Rates near those of the league around 2020, and what each player adds to his team's ratings."""
    t = {name: roster[name].to_numpy(np.float64) for name in roster.columns.drop("name")}
    talent, size = t["talent"], t["size"]
    usage = 0.6 * talent + 0.8 * t["usage"]
    shooting = 0.35 * talent + 0.93 * t["shooting"]
    passing = 0.3 * talent + 0.25 * t["usage"] - 0.45 * size + 0.8 * t["passing"]
    rebounding = 0.85 * size + 0.5 * t["boards"]
    experience = (t["age"] - 26) / 4
    return {
        "role": (14 + 6 * talent + 4 * t["role"]).clip(0.5, 29),
        "usage": 0.175 * np.exp(0.25 * usage),
        "turnovers": 0.12 * np.exp(0.1 * passing + 0.1 * size - 0.2 * t["care"]),
        "free_throws": 0.24 * np.exp(0.17 * size + 0.08 * usage + 0.3 * t["driving"]),
        "threes": 1 / (1 + np.exp(0.6 + 0.8 * size - 0.7 * t["range"])),
        "two_pct": 0.505 + 0.03 * size + 0.035 * shooting,
        "three_pct": 0.34 + 0.03 * shooting,
        "free_throw_pct": 0.76 - 0.04 * size + 0.04 * shooting,
        "assists": 0.115 * np.exp(0.5 * passing),
        "offensive_rebounds": 0.033 * np.exp(0.58 * size + 0.25 * t["boards"] - 0.2 * t["range"]),
        "defensive_rebounds": 0.13 * np.exp(0.33 * rebounding),
        "steals": 0.03 * np.exp(0.25 * t["hands"] - 0.1 * size),
        "blocks": 0.017 * np.exp(0.6 * size + 0.25 * t["hands"]),
        "fouls": 0.09 * np.exp(0.18 * size - 0.15 * talent),
        "offence": 0.9 * shooting + 0.5 * talent + 0.4 * usage + 0.7 * passing + 0.4 * t["care"] + 0.3 * t["boards"],
        "defence": 0.7 * t["hands"] + 0.5 * rebounding + 0.3 * experience,
    }


def _minutes(roster: pd.DataFrame, role: NDArray[np.float64], scheduled: NDArray[np.bool_]) -> NDArray[np.float64]:
    """Share out each game's minutes. On a short roster, the rest go to players who are not listed."""
    appearances = np.ceil(np.arange(len(scheduled) + 1)[:, None] * roster["availability"].to_numpy(np.float64))
    plays = scheduled & (np.diff(appearances, axis=0) > 0)
    team = roster["team"].to_numpy(np.int64)
    spare = np.maximum(_TEAM_MINUTES - _LEAST_MINUTES * _by_team(plays * 1.0, team), 0)
    scale = np.where(
        np.bincount(team, minlength=N_TEAMS) >= _FULL_ROSTER, spare / np.maximum(_by_team(plays * role, team), 1), 1
    )
    minutes: NDArray[np.float64] = plays * np.minimum(_LEAST_MINUTES + role * scale[:, team], 46)
    return minutes


def _by_team(values: NDArray[np.float64], team: NDArray[np.int64]) -> NDArray[np.float64]:
    return values @ np.eye(N_TEAMS)[team]


def _play(
    skills: dict[str, NDArray[np.float64]],
    team: NDArray[np.int64],
    minutes: NDArray[np.float64],
    schedule: NDArray[np.int64],
    rng: np.random.Generator,
) -> tuple[_Games, _Games]:
    """The teams' results, and what happened with each player on court."""

    def against(values: NDArray[np.float64]) -> NDArray[np.float64]:
        return np.take_along_axis(values, schedule, axis=1)

    def per_team(spread: float, noise: float) -> NDArray[np.float64]:
        return rng.normal(0, spread, N_TEAMS) + rng.normal(0, noise, schedule.shape)

    offence, defence = (_by_team(minutes * skills[end], team) / 48 for end in ("offence", "defence"))
    scoring = offence - offence.mean() + per_team(1.8, _RATING_NOISE)
    stopping = defence - defence.mean() + per_team(2.4, 0)
    rating = _RATING + 0.8 * scoring - against(stopping) + rng.normal(0, 6, schedule.shape)
    tempo = per_team(2, 2)
    pace = _PACE + tempo + against(tempo)
    played, won = 1.0 * (schedule >= 0), 1.0 * (rating > against(rating))

    teams = {"GP": played, "W": won, "POSS": pace, "FOR": rating * pace, "AGAINST": against(rating) * pace}
    # A good night's offence shows in each of the Four Factors, and most in shooting.
    for name, mean, slope, spread in [
        ("EFG", 0.525, 0.004, 0.008), ("FTA", 0.26, 0.001, 0.02), ("TOV", 0.14, -0.001, 0.01),
        ("OREB", 0.27, 0.001, 0.02),
    ]:  # fmt: skip
        teams[name] = mean + slope * (rating - _RATING) + per_team(spread, 0) + against(per_team(spread / 2, 0))
        teams[f"OPP_{name}"] = against(teams[name])
    teams = {name: values * played for name, values in teams.items()}

    # The fewer his minutes, the further a player's part of a game can stray from the whole.
    stray = np.sqrt((48 - minutes) / np.maximum(minutes, _LEAST_MINUTES))
    possessions = minutes / 48 * (pace[:, team] + 4 * stray * rng.normal(size=minutes.shape))
    on_court = {"GP": 1.0 * (minutes > 0), "W": (minutes > 0) * won[:, team], "MIN": minutes, "POSS": possessions}
    for name, whole, own in [
        ("FOR", rating, skills["offence"] - offence[:, team] / 5),
        ("AGAINST", against(rating), defence[:, team] / 5 - skills["defence"]),
    ]:
        on_court[name] = possessions * (whole[:, team] + own + _RATING_NOISE * stray * rng.normal(size=minutes.shape))
    return teams, on_court


def _box_scores(
    skills: dict[str, NDArray[np.float64]], minutes: NDArray[np.float64], rng: np.random.Generator
) -> _Games:
    plays = _PLAYS_A_MINUTE * skills["usage"] * minutes
    shots = plays * (1 - skills["turnovers"]) / (1 + 0.44 * skills["free_throws"])
    fga = rng.poisson(shots) + (minutes > 0) * (np.cumsum(minutes > 0, axis=0) == 1)  # Everyone has a shooting record.
    fg3a = rng.binomial(fga, skills["threes"])
    fg3m = rng.binomial(fg3a, skills["three_pct"])
    fgm = fg3m + rng.binomial(fga - fg3a, skills["two_pct"])
    fta = rng.poisson(shots * skills["free_throws"])
    ftm = rng.binomial(fta, skills["free_throw_pct"])
    oreb = rng.poisson(_REBOUNDS_A_MINUTE * skills["offensive_rebounds"] * minutes)
    dreb = rng.poisson(_REBOUNDS_A_MINUTE * skills["defensive_rebounds"] * minutes)
    counts = {
        "FGM": fgm, "FGA": fga, "FG3M": fg3m, "FG3A": fg3a, "FTM": ftm, "FTA": fta, "PTS": 2 * fgm + fg3m + ftm,
        "OREB": oreb, "DREB": dreb, "REB": oreb + dreb,
        "AST": rng.poisson(skills["assists"] * (_BASKETS_A_MINUTE * minutes - shots / 2)),
        "TOV": rng.poisson(plays * skills["turnovers"]),
        "STL": rng.poisson(skills["steals"] * minutes),
        "BLK": rng.poisson(skills["blocks"] * minutes),
        "PF": rng.poisson(skills["fouls"] * minutes),
    }  # fmt: skip
    return {name: values.astype(np.float64) for name, values in counts.items()}


def _record(totals: pd.DataFrame) -> dict[str, pd.Series]:
    games, wins = totals["GP"].astype(int), totals["W"].astype(int)
    return {"GP": games, "W": wins, "L": games - wins, "W_PCT": (wins / games).round(3)}


def _ratings(totals: pd.DataFrame, minutes: pd.Series) -> dict[str, pd.Series]:
    offence, defence = (totals[points] / totals["POSS"] for points in ("FOR", "AGAINST"))
    return {
        "OFF_RATING": offence.round(1),
        "DEF_RATING": defence.round(1),
        "NET_RATING": (offence - defence).round(1),
        "PACE": (48 * totals["POSS"] / minutes).round(2),
    }


def _player_tables(roster: pd.DataFrame, t: pd.DataFrame) -> tuple[pd.DataFrame, pd.DataFrame]:
    shared = {
        "PLAYER_ID": roster["id"],
        "PLAYER_NAME": roster["name"],
        "TEAM_ID": roster["team"] + 1,
        "TEAM_ABBREVIATION": roster["team"].map("T{:02d}".format),
        "AGE": roster["age"].astype(float),
        **_record(t),
    }
    shots = t["FGA"] + 0.44 * t["FTA"]
    plays = shots + t["AST"] + t["TOV"]
    advanced = {
        "MIN": (t["MIN"] / t["GP"]).round(1),
        **_ratings(t, t["MIN"]),
        "AST_PCT": (t["AST"] / np.maximum(_BASKETS_A_MINUTE * t["MIN"] - t["FGM"], t["AST"] + 1)).round(3),
        "AST_RATIO": (100 * t["AST"] / plays).round(1),
        "OREB_PCT": (t["OREB"] / (_REBOUNDS_A_MINUTE * t["MIN"])).round(3),
        "DREB_PCT": (t["DREB"] / (_REBOUNDS_A_MINUTE * t["MIN"])).round(3),
        "TM_TOV_PCT": (100 * t["TOV"] / plays).round(1),
        "EFG_PCT": ((t["FGM"] + t["FG3M"] / 2) / t["FGA"]).round(3),
        "TS_PCT": (t["PTS"] / (2 * shots)).round(3),
        "USG_PCT": ((shots + t["TOV"]) / (_PLAYS_A_MINUTE * t["MIN"])).round(3),
        "FGA": t["FGA"].astype(int),
    }
    base = {
        "MIN": t["MIN"].round(1),
        **{name: t[name].astype(int) for name in _COUNTS},
        "PLUS_MINUS": ((t["FOR"] - t["AGAINST"]) / 100).round().astype(int),
    }
    return pd.DataFrame(shared | advanced), pd.DataFrame(shared | base)


def _team_tables(t: pd.DataFrame) -> tuple[pd.DataFrame, pd.DataFrame]:
    number = t.index.to_series()
    shared = {"TEAM_ID": number + 1, "TEAM_NAME": number.map("Team {:02d}".format), **_record(t)}
    served_as = {
        "EFG": "EFG_PCT", "FTA": "FTA_RATE", "TOV": "TM_TOV_PCT", "OREB": "OREB_PCT",
        "OPP_EFG": "OPP_EFG_PCT", "OPP_FTA": "OPP_FTA_RATE", "OPP_TOV": "OPP_TOV_PCT", "OPP_OREB": "OPP_OREB_PCT",
    }  # fmt: skip
    factors = {column: (t[name] / t["GP"]).round(3) for name, column in served_as.items()}
    return pd.DataFrame(shared | _ratings(t, 48 * t["GP"])), pd.DataFrame(shared | factors)

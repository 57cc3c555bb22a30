"""A simulated season for the demo, drawn from summary figures of 2019-20. Its players and teams are invented."""

from functools import cache

import numpy as np
import pandas as pd
from scipy import stats

from ingest.responses import encode_response
from ingest.season import RawSeason
from ingest.variables import MIN_GAMES, VARIABLES
from pgmpy_npbn import CopulaBayesianNetwork
from pgmpy_npbn.correlations import to_pearson

SEASON = "2019-20"

_SEED = 0
_N_QUALIFIED, _N_OTHERS, _N_TEAMS, _N_GAMES = 445, 84, 30, 72
_SHARE_OF_WINNING_BETWEEN_TEAMS = 0.75

_LEVELS = (0, 0.01, 0.05, 0.25, 0.5, 0.75, 0.95, 0.99, 1)
_QUANTILES = {
    "AGE": (19, 20, 21, 23, 26, 29, 34, 36, 43),
    "MIN": (6, 6.5, 9, 15, 21.5, 29, 34.5, 36, 38),
    "WIN": (7, 14, 24, 35, 47.5, 62, 75, 79, 81),
    "OFFRTG": (91, 94, 98.5, 104.5, 108, 111, 114, 117, 123),
    "DEFRTG": (94, 97.5, 100, 105.5, 108.5, 111, 115, 117, 120),
    "AST": (2, 4, 5, 7.5, 11, 18, 32.5, 37.5, 48),
    "AST_RATIO": (4.5, 6.5, 8, 12, 15.5, 20.5, 31, 37, 42),
    "OREB": (0, 0.6, 1, 1.9, 3.1, 5.6, 11, 14, 16),
    "DREB": (3, 5, 6.5, 10, 13, 17, 24, 29, 34),
    "TO_RATIO": (3, 4.5, 6, 8.5, 10.5, 12, 15, 19, 30),
    "EFG": (27, 33, 40.5, 48.5, 52.5, 56, 64, 72, 78),
    "USG": (6, 8.5, 10.5, 14.5, 17, 21, 28, 33.5, 36),
    "PACE": (96, 97, 98.5, 100.5, 102.5, 104.5, 107.5, 109.5, 113),
    "FTA_RATE": (0.03, 0.06, 0.1, 0.16, 0.23, 0.32, 0.48, 0.71, 0.77),
}

# Each child's rank correlation with a parent, given the parents listed before it.
_PARENTS = {
    "MIN": {"USG": 0.5, "AGE": 0.19},
    "AST_RATIO": {"AGE": 0.16, "MIN": 0.06, "USG": -0.08},
    "AST": {"AST_RATIO": 0.78, "USG": 0.96, "MIN": -0.13},
    "OREB": {"AST": -0.27},
    "DREB": {"OREB": 0.67},
    "EFG": {"OREB": 0.31, "AST": -0.13, "MIN": 0.25, "AGE": 0.12},
    "FTA_RATE": {"OREB": 0.37, "USG": 0.27},
    "TO_RATIO": {"OREB": 0.34, "DREB": 0.12, "FTA_RATE": 0.18, "MIN": -0.19, "AST_RATIO": 0.3},
    "PACE": {"MIN": -0.32},
    "OFFRTG": {"MIN": 0.43, "EFG": 0.36, "TO_RATIO": -0.2, "USG": 0.09, "AST": 0.0, "AST_RATIO": 0.47},
    "DEFRTG": {"MIN": 0.25, "AGE": -0.1},
    "WIN": {"DEFRTG": -0.47, "OFFRTG": 0.49, "AGE": 0.15},
}


def simulated_season() -> RawSeason:
    """The season as NBA.com would serve it, with the same values on every call."""
    players = _players()
    advanced = players[["PLAYER_ID", "PLAYER_NAME", "TEAM_ABBREVIATION", "GP"]].copy()
    for name, variable in VARIABLES.items():
        if variable.column:
            advanced[variable.column] = (players[name] / variable.scale).round(3 if variable.scale == 100 else 1)
    advanced["AGE"] = advanced["AGE"].round()

    minutes = (advanced["MIN"] * players["GP"]).round(1)
    # A team takes about 1.9 shots a minute, and usage is a player's share of them.
    shots = np.ceil(1.9 * minutes * advanced["USG_PCT"]).astype(int)
    base = advanced[["PLAYER_ID", "PLAYER_NAME", "TEAM_ABBREVIATION", "AGE", "GP", "W_PCT"]].assign(
        MIN=minutes, FGA=shots, FTA=(shots * players["FTA_RATE"]).round().astype(int)
    )
    return RawSeason(
        SEASON,
        "simulated",
        encode_response(advanced, Season=SEASON, MeasureType="Advanced", PerMode="PerGame"),
        encode_response(base, Season=SEASON, MeasureType="Base", PerMode="Totals"),
    )


def simulated_positions() -> dict[int, str]:
    """Positions by player ID: passers are guards, rebounders are centres."""
    players = _players()
    size = players["OREB"].rank() + players["DREB"].rank() - players["AST"].rank()
    positions = pd.qcut(size, [0, 0.38, 0.48, 0.78, 0.88, 1], labels=["G", "G-F", "F", "F-C", "C"])
    return dict(zip(players["PLAYER_ID"].tolist(), positions.tolist(), strict=True))


@cache
def _players() -> pd.DataFrame:
    rng = np.random.default_rng(_SEED)
    players = pd.concat([_draw(_N_QUALIFIED, rng), _draw(_N_OTHERS, rng)], ignore_index=True)
    numbers = np.arange(1, len(players) + 1)
    regular_games = MIN_GAMES + rng.binomial(_N_GAMES - MIN_GAMES, players["MIN"].rank(pct=True) ** 0.5)
    return players.assign(
        PLAYER_ID=-numbers,  # NBA.com's IDs are positive.
        PLAYER_NAME=[f"Player {number:03d}" for number in numbers],
        TEAM_ABBREVIATION=_teams(players["WIN"], rng),
        GP=np.where(numbers <= _N_QUALIFIED, regular_games, rng.integers(1, MIN_GAMES, len(players))),
    )


def _draw(n_players: int, rng: np.random.Generator) -> pd.DataFrame:
    """Players who match the summary figures closely whatever the seed, by Iman and Conover's method (1982).

    A plain sample of this size can miss the paper's first scenario by several points of WIN.
    """
    names = list(_QUANTILES)
    network = CopulaBayesianNetwork.from_experts(
        margins=dict.fromkeys(names, stats.norm()),
        rank_correlations={(parent, child): rho for child in _PARENTS for parent, rho in _PARENTS[child].items()},
    )
    noise = rng.normal(size=(n_players, len(names)))
    uncorrelated, _ = np.linalg.qr(noise - noise.mean(axis=0))
    scores = uncorrelated @ np.linalg.cholesky(to_pearson(network.rank_correlations().loc[names, names])).T
    levels = (pd.DataFrame(scores, columns=names).rank() - 1) / (n_players - 1)
    return pd.DataFrame({name: np.interp(levels[name], _LEVELS, _QUANTILES[name]) for name in names})


def _teams(wins: pd.Series, rng: np.random.Generator) -> list[str]:
    """Make team-mates of players who won about as often. Their statistics stay as they were drawn."""
    share = _SHARE_OF_WINNING_BETWEEN_TEAMS
    strength = np.sqrt(share) * stats.zscore(wins) + np.sqrt(1 - share) * rng.normal(size=len(wins))
    return [f"T{team + 1:02d}" for team in pd.qcut(-strength, _N_TEAMS, labels=False)]

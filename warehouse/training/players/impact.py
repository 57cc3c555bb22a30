"""Impact: adjusted plus-minus from season totals, with a prior from the box score, on each side of the ball.

A player's on-court rating is his own impact plus that of four team-mates, who are taken to be drawn in proportion to
their playing time. Each team is thus a small linear system, which the prior makes well posed.
"""

from typing import NamedTuple

import numpy as np
import pandas as pd

from warehouse.training.players.kalman import Floats
from warehouse.training.players.league import Season

TRAINING_SEASONS = 12

_Z_90 = 1.645
_COUNTS = ("PTS", "FGA", "FG3A", "FTA", "AST", "TOV", "STL", "BLK")
_POSSESSION_SD = 110  # of the points of one possession, times 100
_SHARED_NOISE = 0.8  # team-mates are on court together, and share their luck
_UNSEEN_SD = 1.3  # of what the box score misses on one side; 1 to 2 do as well
_TRADED_SD = 1.5  # of what his other teams add to a traded player's rating
_STARTERS_EDGE = 0.1  # per minute a game: starters play with and against starters, so both teams score more
_PRIOR_MINUTES = 250  # of an average player, which are added to each player's rates
_RATES_VARIANCE = 1500  # of the luck in one minute's rates, in points of impact
_COEFFICIENT_SD = 2  # a weak prior, for a warehouse that holds only a few weeks


def estimate_impact(seasons: list[Season]) -> dict[str, pd.DataFrame]:
    """By season, the columns of player_impact for everyone who played. No season reads a later one."""
    systems = {season.year: _Teams(season) for season in seasons}
    estimates = {}
    for season in seasons:
        pool = [teams for year, teams in systems.items() if 0 <= season.year - year < TRAINING_SEASONS]
        estimates[season.name] = systems[season.year].solve(pool)
    return estimates


class _Teams:
    """The linear systems of a season. Arrays have a row per team, and are padded to the longest roster."""

    def __init__(self, season: Season) -> None:
        teams, columns = season.players["TEAM"], season.columns
        rated = teams.notna().to_numpy() & np.isfinite(columns["OFFRTG"] + columns["DEFRTG"]) & (columns["PACE"] > 0)
        teams, players = teams[rated], {name: column[rated] for name, column in columns.items()}
        self._ids, self._minutes = teams.index, players["MINUTES"]
        self._places = pd.factorize(teams, sort=True)[0], teams.groupby(teams).cumcount().to_numpy()
        self._possessions = self._minutes * players["PACE"] / 48

        played, traded = self._by_team(self._possessions), self._by_team(players["TRADED"])
        whole = np.maximum(played.sum(axis=1) / 5, played.max(axis=1))[:, None]
        share, same = played / whole, np.eye(played.shape[1], dtype=bool)
        # A traded player is listed under his last team, with which he spent about half of his time.
        beside = share * (1 - traded / 2)
        links = 4 * beside[:, None, :] / (beside.sum(axis=1, keepdims=True) - beside).clip(4)[:, :, None]
        links = np.where(same, 1, links * (1 - traded / 2)[:, :, None])
        both = (played > 0)[:, :, None] & (played > 0)[:, None, :]
        links *= both
        own_noise = _POSSESSION_SD**2 / played.clip(1) + _TRADED_SD**2 * traded
        noise = np.where(same, own_noise[:, None], both * (_SHARED_NOISE * _POSSESSION_SD**2 / whole)[:, None])
        precision = np.linalg.inv(_UNSEEN_SD**2 * links @ links.mT + noise)
        self._links, self._gain = links, _UNSEEN_SD**2 * links.mT @ precision

        per_game = self._by_team(players["MIN"])
        team_mean = (played * per_game).sum(axis=1, keepdims=True) / played.sum(axis=1, keepdims=True)
        edge = _STARTERS_EDGE * (per_game - team_mean)[self._places]
        ratings = {
            "offense": self._centred(players["OFFRTG"]) - edge,
            "defense": edge - self._centred(players["DEFRTG"]),
        }
        self._sides = {}
        for side, rates in _box_score(players).items():
            features = self._by_team(self._shrunk(rates))
            observed, design = self._by_team(ratings[side])[..., None], links @ features
            weighted = design.mT @ precision
            self._sides[side] = _Side(features, observed, (weighted @ design).sum(0), (weighted @ observed).sum(0))

    def solve(self, pool: list["_Teams"]) -> pd.DataFrame:
        """The prior's coefficients come from generalised least squares over the ``pool``."""
        sides = {}
        for name, side in self._sides.items():
            information = sum(teams._sides[name].information for teams in pool)
            score = sum(teams._sides[name].score for teams in pool)
            prior = side.features @ np.linalg.solve(information + np.eye(side.score.size) / _COEFFICIENT_SD**2, score)
            posterior = prior + self._gain @ (side.ratings - self._links @ prior)
            # Rounded, so that floating-point noise does not change the hash of the projections' inputs.
            sides[name] = self._centred(posterior[self._places][:, 0]).round(6)

        unexplained = 1 - np.einsum("tij,tji->ti", self._gain, self._links)[self._places]
        variance = 2 * _UNSEEN_SD**2 * unexplained + _RATES_VARIANCE / (self._minutes + _PRIOR_MINUTES)
        impact, reach = sides["offense"] + sides["defense"], _Z_90 * np.sqrt(variance)
        ends = {"impact": impact, "impact_low": impact - reach, "impact_high": impact + reach}
        return pd.DataFrame(sides | ends, self._ids)

    def _by_team(self, values: Floats) -> Floats:
        padded = np.zeros((*(places.max() + 1 for places in self._places), *values.shape[1:]))
        padded[self._places] = values
        return padded

    def _centred(self, values: Floats) -> Floats:
        """Less the league's average, in which each player counts by his possessions."""
        centred: Floats = values - np.average(values, axis=0, weights=self._possessions)
        return centred

    def _shrunk(self, rates: list[Floats]) -> Floats:
        table = np.column_stack(rates)
        known = np.isfinite(table)
        table = np.where(known, table, self._possessions @ np.where(known, table, 0) / (self._possessions @ known))
        return self._centred(self._centred(table) * (self._minutes / (self._minutes + _PRIOR_MINUTES))[:, None])


class _Side(NamedTuple):
    features: Floats
    ratings: Floats
    information: Floats
    score: Floats


def _box_score(column: dict[str, Floats]) -> dict[str, list[Floats]]:
    """What the prior knows of each side, mostly per 100 possessions."""
    per_100 = {name: column[f"{name}_36"] * 48 / 36 * 100 / column["PACE"] for name in _COUNTS}
    shots = per_100["FGA"] + 0.44 * per_100["FTA"]
    efficiency = np.nansum(column["MINUTES"] * per_100["PTS"]) / np.nansum(column["MINUTES"] * shots)
    role = column["MINUTES"] / (column["GP"] + 4)
    return {
        "offense": [
            per_100["PTS"] - efficiency * shots, shots, per_100["AST"], per_100["TOV"], column["OREB"], per_100["FG3A"],
            role,
        ],
        "defense": [per_100["STL"], per_100["BLK"], column["DREB"], shots],
    }  # fmt: skip

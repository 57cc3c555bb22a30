"""Each variable against its league, on a scale where a player's changes are about equally large at every level."""

import hashlib
from typing import NamedTuple

import numpy as np
import pandas as pd

from ingest.variables import MIN_MINUTES, STATISTICS
from warehouse.training.players.kalman import Floats
from warehouse.training.players.league import RATES, Season

VARIABLES = [*RATES, "IMPACT"]

# These are shares of something, and vary least near their ends.
_WHOLES = {"MIN": 44, "THREE_RATE": 1}
_OFFSET = 0.05  # keeps the square root from being steep at 0
_LEAGUE_MINUTES = 20_000  # of the season before, which steady the league's means in opening week
_IMPACT_MINUTES = 250  # with so many, an impact has come half of the way from 0 to where it will end
# A whole season of few games was a troubled one, and says little of a player's minutes. Early in a season all are few.
_EARLY_GAMES_WEIGHT = 3


class League(NamedTuple):
    """Turns tables with a column per variable into scores and back."""

    means: Floats

    def scores(self, values: Floats) -> Floats:
        scores: Floats = self._stabilised(values) - self._stabilised(self.means)
        return scores

    def values(self, scores: Floats) -> Floats:
        shifted = scores + self._stabilised(self.means)
        values = np.empty_like(shifted)
        for place, name in enumerate(VARIABLES):
            column = shifted[..., place]
            if name in _WHOLES:
                column = _WHOLES[name] * np.sin(column.clip(0, np.pi / 2)) ** 2
            elif name != "IMPACT":
                column = (column.clip(0) ** 2 - _OFFSET) * self.means[place]
            low, high = STATISTICS[name].bounds
            values[..., place] = column.clip(MIN_MINUTES if name == "MIN" else low, high)
        return values

    def _stabilised(self, values: Floats) -> Floats:
        columns = []
        for place, name in enumerate(VARIABLES):
            column = values[..., place]
            if name in _WHOLES:
                column = np.arcsin(np.sqrt((column / _WHOLES[name]).clip(0, 1)))
            elif name != "IMPACT":
                column = np.sqrt(column / self.means[place] + _OFFSET)
            columns.append(column)
        return np.stack(columns, axis=-1)


class Scored(NamedTuple):
    """A season in scores. The arrays have a row per player, and a column per variable."""

    season: Season
    rows: pd.DataFrame
    """What else is known of each player."""
    league: League
    scores: Floats
    sizes: Floats
    """0 where there is no score."""
    extra: Floats
    """The noise that only a season under way has, as a variance in units of the spread among players."""
    hash: str


def score_seasons(seasons: list[Season], impact: dict[str, pd.DataFrame]) -> list[Scored]:
    scored: list[Scored] = []
    for season in seasons:
        scored.append(_score(season, impact[season.name]["impact"], scored[-1].league if scored else None))
    return scored


def _score(season: Season, impact: pd.Series, earlier: League | None) -> Scored:
    players, minutes = season.players, season.columns["MINUTES"]
    qualified_impact = np.where(players["QUALIFIED"], impact.reindex(players.index), np.nan)
    values = np.column_stack([*(season.columns[name] for name in RATES), qualified_impact])
    sizes = _sample_sizes(season.columns)
    sizes[np.isnan(sizes + values)] = 0

    weights = (sizes > 0) * minutes[:, None]
    total, weight = np.nansum(weights * values, axis=0), weights.sum(axis=0)
    if earlier and season.games_left:
        total, weight = total + _LEAGUE_MINUTES * earlier.means, weight + _LEAGUE_MINUTES
    league = League(total / weight.clip(1))
    scores, extra = np.where(sizes > 0, league.scores(values), 0), np.zeros_like(sizes)
    if season.games_left:
        # Impact is shrunk already, the more so the earlier it is. The filter would shrink it twice.
        shown = (minutes + _IMPACT_MINUTES * season.progress) / (minutes + _IMPACT_MINUTES)
        scores[:, VARIABLES.index("IMPACT")] /= shown
        extra[:, VARIABLES.index("IMPACT")] = 1 / shown - 1
        sizes[:, VARIABLES.index("MIN")] *= _EARLY_GAMES_WEIGHT

    rows = {name: players[name] for name in ("AGE", "HEIGHT", "DRAFT_NUMBER", "MINUTES", "QUALIFIED")}
    frame = pd.DataFrame(rows | {"year": season.year, "games": season.games, "progress": season.progress})
    everything = np.column_stack([frame.index, frame.to_numpy(float), np.nan_to_num(values), sizes])
    return Scored(season, frame, league, scores, sizes, extra, hashlib.sha256(everything.tobytes()).hexdigest())


def _sample_sizes(columns: dict[str, Floats]) -> Floats:
    """What each variable was measured over: games, attempts, plays or minutes."""
    count = {name: columns[f"{name}_36"] * columns["MINUTES"] / 36 for name in ("FGA", "FTA", "AST", "TOV")}
    shots = count["FGA"] + 0.44 * count["FTA"]
    sizes = dict.fromkeys(["EFG", "THREE_RATE", "FTA_RATE"], count["FGA"])
    sizes |= {"MIN": columns["GP"], "TS": shots, "TO_RATIO": shots + count["AST"] + count["TOV"]}
    return np.column_stack([sizes.get(name, columns["MINUTES"]) for name in VARIABLES])

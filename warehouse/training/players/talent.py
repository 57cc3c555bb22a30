"""One model of talent: what a player will do next season, in the rest of this one, and as he ages."""

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from warehouse.training.players.careers import Panel, age_terms
from warehouse.training.players.kalman import Floats, Observations, fit_levels
from warehouse.training.players.scales import VARIABLES, Scored

QUANTILES = {"q05": 0.05, "q50": 0.5, "q95": 0.95}

_AGES = np.arange(19, 40, dtype=np.float64)
_FEWEST_GAMES = 10  # over which a range is given: a rate over fewer is far from normal
_STEADYING_GAMES = 5  # at his likely playing time, which are added to those that he has had
_ROLE_CHANGE = 0.15  # the variance of what a coach may yet do to a player's minutes, about that of a year's change


class Talent:
    """The filter of each variable, fitted to ``seasons``. Arrays have the panel's rows, and a column per variable."""

    def __init__(self, seasons: list[Scored], newcomers: pd.DataFrame) -> None:
        self._last, self._panel = seasons[-1], Panel(seasons, newcomers)
        panel = self._panel
        scored = panel.qualified[:, None] & (panel.sizes > 0)
        self._sizes = panel.sizes / np.nanmedian(np.where(scored, panel.sizes, np.nan), axis=0)
        observed = map(Observations, panel.scores.T, self._sizes.T, panel.extra.T)
        fits = [fit_levels(panel.careers_for(place), own, scored[:, place]) for place, own in enumerate(observed)]
        self._mean, self._variance, self._noise, self._talent = (np.array(part).T for part in zip(*fits, strict=True))

        # A range cannot know how much he will play, so it is scaled by the sample that he was likely to have.
        whole = scored.all(axis=1) & panel.is_over
        features = panel.careers.features.T
        self._likely_sizes = np.exp(features @ _regress(features[whole], np.log(self._sizes[whole])))
        sizes = np.where(panel.is_over[:, None], self._likely_sizes, self._sizes.clip(1e-9))
        self._sd = np.sqrt(self._variance + self._noise / sizes + panel.extra)
        self._quantiles = np.empty((len(QUANTILES), len(VARIABLES)))
        for place in range(len(VARIABLES)):
            self._calibrate(place, scored[:, place] & panel.is_forecast)

    def next_season(self) -> pd.DataFrame:
        """The quantiles of each player's figures in the season after the last, should he qualify."""
        rows = self._panel.careers.seasons[-1]
        return self._table(rows, self._mean[rows] + self._quantiles[:, None] * self._sd[rows])

    def rest_of_season(self) -> pd.DataFrame:
        """The quantiles of each player's figures over the last season's remaining games."""
        rows, season = self._panel.careers.seasons[-2], self._last.season
        mean, variance, sizes = self._mean[rows], self._variance[rows], self._sizes[rows]
        gain = sizes * variance / (sizes * (variance + self._panel.extra[rows]) + self._noise)
        level = mean + gain * (self._panel.scores[rows] - mean)
        a_game = (sizes + _STEADYING_GAMES * self._likely_sizes[rows] / 82) / (season.games + _STEADYING_GAMES)
        luck = self._noise / (a_game * max(season.games_left, _FEWEST_GAMES))
        sd = np.sqrt((1 - gain) * variance + luck + _ROLE_CHANGE * (np.array(VARIABLES) == "MIN"))
        return self._table(rows, level + (self._quantiles - self._quantiles[1])[:, None] * sd)

    def aging_curves(self) -> pd.DataFrame:
        """What a player who plays on gains or loses between each age and the next."""
        panel, league = self._panel, self._last.league
        previous = panel.careers.previous
        rows = np.flatnonzero(
            (previous >= 0) & (panel.careers.years == 1) & panel.qualified & panel.qualified[previous]
        )
        # From his talent and not his figure: those who play on were often lucky, and would seem to decline.
        before, after = (league.values(z * panel.spreads) for z in (self._talent[previous[rows]], self._mean[rows]))
        changes = age_terms(_AGES + 1.0) @ _regress(age_terms(panel.ages[rows]), after - before)
        keys = {"variable": np.tile(VARIABLES, len(_AGES)), "age": np.repeat(_AGES.astype(int), len(VARIABLES))}
        return pd.DataFrame(keys | {"change": changes.ravel()})

    def _calibrate(self, place: int, rows: NDArray[np.bool_]) -> None:
        """Fit one variable's ranges to its past errors, which also vary with a player's level and playing time."""
        panel, mean = self._panel, self._mean[:, place]
        errors = ((panel.scores[:, place] - mean) / self._sd[:, place])[rows]
        terms = np.column_stack([np.ones(len(mean)), mean, panel.playing_time, panel.careers.previous < 0])
        typical = abs(errors).mean()
        stretch = (1 + terms @ _regress(terms[rows], abs(errors) / typical - 1)).clip(0.5, 2)
        self._sd[:, place] *= stretch
        self._quantiles[:, place] = np.quantile(errors / stretch[rows], list(QUANTILES.values()))

    def _table(self, rows: slice, scores: Floats) -> pd.DataFrame:
        ids, values = self._panel.ids[rows], self._last.league.values(scores * self._panel.spreads)
        keys = {"player_id": np.repeat(ids, len(VARIABLES)), "variable": np.tile(VARIABLES, len(ids))}
        return pd.DataFrame(keys | dict(zip(QUANTILES, values.reshape(len(QUANTILES), -1), strict=True)))


def _regress(terms: Floats, targets: Floats) -> Floats:
    """Ridge regression. A term that no row has, such as a rookie's in a league without any, gets 0."""
    return np.asarray(np.linalg.solve(terms.T @ terms + np.eye(terms.shape[1]), terms.T @ targets), np.float64)

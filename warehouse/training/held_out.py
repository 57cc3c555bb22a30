"""What the model says of each player when it is fitted again without some of the teams."""

from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from scipy.special import stdtrit

from pgmpy_npbn import CopulaBayesianNetwork
from warehouse.studies.estimator import LEVEL, fit_options, team_groups
from warehouse.training.training_sets import TrainingSet

_TAILS = [(1 - LEVEL) / 2, (1 + LEVEL) / 2]


class Fold(NamedTuple):
    model: CopulaBayesianNetwork
    players: pd.DataFrame
    """The last season's players, as far as this model can read them."""
    members: np.ndarray
    """Which of them belong to the teams that were left out."""
    share_kept: float


class HeldOut:
    """The model fitted ``n_folds`` times, each time without another share of the teams."""

    def __init__(self, model: CopulaBayesianNetwork, training: TrainingSet, n_folds: int) -> None:
        study, rows = training.study, training.rows
        data = rows[study.variables]
        options = fit_options(study, data, n_components=model.n_components)
        folds = pd.factorize(team_groups(rows), sort=True)[0] % n_folds
        ids = rows["player_id"].to_numpy()
        current = (rows["player_season"] == training.season).to_numpy()

        self._model, self._target = model, study.target
        self._players, self._data = rows[current], data[current]
        self._folds = []
        for fold in np.unique(folds[current]):
            members = current & (folds == fold)
            # In a pool, their seasons with other teams stay out too.
            kept = (folds != fold) & ~np.isin(ids, ids[members])
            fitted, readable = _refit(model, data[kept], self._data, options)
            self._folds.append(Fold(fitted, readable, members[current], kept.mean()))

    def expectations(self) -> pd.DataFrame:
        """A row per player of the last season. Fitted with his team, he would be measured against himself."""
        answers = np.full((len(self._data), 4), np.nan)
        target = [self._target]
        for model, players, members, _ in self._folds:
            rows = players[members]
            percentiles = 100 * model.predict_percentiles(rows, self._target)
            answers[members] = np.column_stack(
                [model.predict(rows, target), model.predict_quantiles(rows, _TAILS, target), percentiles]
            )
        mean, low, high, percentile = answers.T
        return self._players[["player_id", "player_name", "team"]].assign(
            actual=self._data[self._target],
            expected=mean,
            # The mean of a rare event lies beyond its 95% quantile.
            expected_low=np.minimum(low, mean),
            expected_high=np.maximum(high, mean),
            percentile=percentile,
        )

    def impact(self) -> pd.DataFrame:
        """The target's mean given each player's other variables, with a jackknife interval over the folds."""
        target = [self._target]
        impact = self._model.predict(self._data, target).to_numpy()[:, 0]
        refitted = np.array([fold.model.predict(fold.players, target).to_numpy()[:, 0] for fold in self._folds])
        kept = np.array([fold.share_kept for fold in self._folds])
        variance = kept / (1 - kept) @ (refitted - refitted.mean(axis=0)) ** 2 / len(kept)
        reach = stdtrit(len(kept) - 1, _TAILS[1]) * np.sqrt(variance)
        return self._players[["player_id", "player_name"]].assign(
            impact=impact, impact_low=impact - reach, impact_high=impact + reach
        )


def _refit(
    model: CopulaBayesianNetwork, kept: pd.DataFrame, players: pd.DataFrame, options: dict[str, Any]
) -> tuple[CopulaBayesianNetwork, pd.DataFrame]:
    """The model's graph fitted to ``kept``, and ``players`` without what only the teams left out could teach."""
    graph = CopulaBayesianNetwork(model)
    for name, margin in model.margins.items():
        if margin.levels is not None:
            seen = kept[name].dropna().unique()
            if len(seen) < 2:
                graph.remove_node(name)
            elif margin.column_type.levels is not None:
                players = players.copy()
                players[name] = players[name].where(players[name].isin(seen))
    options = options | {"bounds": {name: ends for name, ends in options["bounds"].items() if name in graph}}
    return graph.fit(kept, **options), players

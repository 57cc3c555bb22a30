"""What the model expects of each player when it is fitted again without his team."""

from collections.abc import Iterator
from typing import Any

import numpy as np
import pandas as pd
from scipy.optimize import nnls
from scipy.special import ndtr, ndtri

from pgmpy_npbn import CopulaBayesianNetwork
from warehouse.studies.estimator import LEVEL, fit_options, team_groups
from warehouse.training.training_sets import TrainingSet

_FOLDS = 4  # each costs a fit, and three teams in four are plenty for a few coefficients
# A player's range reaches one of these many times as far as the model's own: from a half to nearly three.
_STRETCHES = 2 ** (np.arange(-8, 13) / 8)
_FARTHEST_SCORE = 4  # so that one freak does not set everyone's range


def expectations(model: CopulaBayesianNetwork, training: TrainingSet) -> pd.DataFrame:
    """A row per player of the last season. Fitted with his team, he would be measured against himself."""
    target, rows = training.study.target, training.rows
    players = rows[rows["player_season"] == training.season]
    levels = ndtr(ndtri((1 + LEVEL) / 2) * np.append(-_STRETCHES, _STRETCHES))
    mean, share, quantiles = np.empty(len(players)), np.empty(len(players)), np.empty((len(players), len(levels)))
    for fitted, members, readable in _folds(model, training):
        mean[members] = fitted.predict(readable, [target])[target]
        share[members] = fitted.predict_percentiles(readable, target)
        quantiles[members] = fitted.predict_quantiles(readable, list(levels), [target])

    scores = ndtri(share)
    stretch = _stretches(scores, training.parts[-1].playing_time.reindex(players["player_id"]).to_numpy())
    nearest = abs(stretch[:, None] - _STRETCHES).argmin(axis=1)
    low, high = (ends[range(len(ends)), nearest] for ends in np.hsplit(quantiles, 2))
    return players[["player_id", "player_name", "team"]].assign(
        actual=players[target],
        expected=mean,
        # The mean of a rare event lies beyond its 95% quantile.
        expected_low=np.minimum(low, mean),
        expected_high=np.maximum(high, mean),
        percentile=100 * ndtr(scores / _STRETCHES[nearest]),
    )


def _folds(
    model: CopulaBayesianNetwork, training: TrainingSet
) -> Iterator[tuple[CopulaBayesianNetwork, np.ndarray, pd.DataFrame]]:
    """The model without a share of the teams, which of the last season's players are theirs, and those players."""
    study, rows = training.study, training.rows
    data = rows[study.variables]
    options = fit_options(study, rows, kind_of=model)
    folds = pd.factorize(team_groups(rows), sort=True)[0] % _FOLDS
    ids = rows["player_id"].to_numpy()
    current = (rows["player_season"] == training.season).to_numpy()
    has_target = data[study.target].notna().to_numpy()  # the other rows teach nothing of it, and slow the fit
    for fold in np.unique(folds[current]):
        members = current & (folds == fold)
        # In a pool, their seasons with other teams stay out too.
        kept = (folds != fold) & ~np.isin(ids, ids[members]) & has_target
        groups = None if options["groups"] is None else options["groups"][kept]
        fitted, readable = _refit(model, data[kept], data[members], options | {"groups": groups})
        yield fitted, members[current], readable


def _stretches(scores: np.ndarray, playing_time: np.ndarray) -> np.ndarray:
    """How much wider than usual each player's errors are, by their regression on 1 / games and 1 / minutes.

    It is 1 for a row that is no player's.
    """
    terms = np.column_stack([np.ones(len(scores)), 1 / playing_time])
    timed = np.isfinite(terms).all(axis=1)
    known = timed & ~np.isnan(scores)
    if not scores[known].any():
        return np.ones(len(scores))
    squares = np.minimum(scores[known] ** 2, _FARTHEST_SCORE**2)
    # The scores of a target with few levels vary by less than 1, which is no reason to narrow its ranges.
    variance = terms @ nnls(terms[known], squares / min(squares.mean(), 1))[0]
    return np.where(timed, np.sqrt(variance), 1)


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

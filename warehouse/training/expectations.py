"""What each player's target should be, going by his other variables and the other teams' players."""

import numpy as np
import pandas as pd

from pgmpy_npbn import CopulaBayesianNetwork
from pgmpy_npbn.data import Table
from pgmpy_npbn.network.parameters import fit_parameters
from pgmpy_npbn.network.prediction import RowPosteriors
from warehouse.studies import Study
from warehouse.studies.estimator import LEVEL
from warehouse.training.players import Sample

_TAILS = np.array([(1 - LEVEL) / 2, (1 + LEVEL) / 2])


def player_expectations(study: Study, model: CopulaBayesianNetwork, sample: Sample) -> pd.DataFrame:
    """A row per player of the model's own season. Fitted with his team, he would be measured against himself.

    This works on arrays: with thirty fits a season, frames would take most of a refresh's time.
    """
    players = sample.players
    predictors = [name for name in study.variables if name != study.target]
    values = players[[*predictors, study.target]].to_numpy()
    known, actual = values[:, :-1], values[:, -1]
    teams, ids = pd.factorize(players["team"])[0], players["player_id"].to_numpy()
    current = (players["player_season"] == sample.season).to_numpy()

    answers = np.full((len(players), 4), np.nan)
    for team in np.unique(teams[current]):
        members = current & (teams == team)
        # In a pool, their seasons with other teams stay out too.
        others = (teams != team) & ~np.isin(ids, ids[members])
        fitted = fit_parameters(Table([*predictors, study.target], values[others]), model.parameters.parent_names, {})
        posteriors = RowPosteriors(fitted, Table([*predictors], known[members]), [study.target])
        answers[members] = np.column_stack(
            [posteriors.means(0), posteriors.quantiles(0, _TAILS), 100 * posteriors.percentiles(0, actual[members])]
        )
    columns = dict(zip(["expected", "expected_low", "expected_high", "percentile"], answers.T, strict=True))
    return players.assign(actual=actual, **columns)[current]

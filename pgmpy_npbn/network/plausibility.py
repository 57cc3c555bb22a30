"""Whether evidence is unlike any row, although each of its values may be ordinary.

A network keeps no rows, so it judges by the Mahalanobis distance of the scores. The limit is the distance that a
sample of the fitted size would pass one time in ten, stretched until the fitted rows themselves are all within it.
"""

import copy

import numpy as np
from scipy.special import chdtri

from pgmpy_npbn.data import BoolArray, FloatArray, IntArray
from pgmpy_npbn.dependence import Bounds
from pgmpy_npbn.network.em import operations_per_row
from pgmpy_npbn.network.parameters import Parameters, Reach

_CHANCE_OF_ANY_ROW = 0.1
_LEAST_ROWS_MEASURED, _MOST_ROWS_MEASURED = 1_000, 20_000
_MOST_OPERATIONS = 4e8
_SLACK = 1.005  # a long column's margin is thinned, so a fitted row's scores come back slightly changed


def with_reach(parameters: Parameters, rows: Bounds) -> Parameters:
    """The parameters with the `Reach` of the rows that they were fitted to, given as bounds on normal scores."""
    dependence, (n_rows, n_scores) = parameters.dependence, rows.low.shape
    measured = rows.take(np.s_[:: n_rows // _MOST_ROWS_MEASURED + 1])
    if not measured.all_exact:
        work = len(measured.low) * dependence.n_components * operations_per_row(measured)
        step = min(int(work / _MOST_OPERATIONS), len(measured.low) // _LEAST_ROWS_MEASURED) + 1
        measured = measured.take(np.s_[::step])
    ratios = _ratios(parameters, dependence.to_latent(measured), np.arange(n_scores), n_rows)
    fitted = copy.copy(parameters)  # `replace` would drop what is cached
    object.__setattr__(fitted, "reach", Reach(n_rows, max(float(ratios.max()) * _SLACK, 1.0)))
    return fitted


def implausible(parameters: Parameters, bounds: Bounds, scores: IntArray) -> BoolArray:
    """Per row of bounds on these ``scores``. One variable alone is judged by its range instead."""
    owners = np.array([parameters.nodes[parameters.owners[score]].scores[0] for score in scores], dtype=np.int64)
    n_variables = np.count_nonzero(~bounds.missing[:, owners == scores], axis=1)
    judged = n_variables > 1
    if judged.any():
        ratios = _ratios(parameters, bounds.take(judged), scores, parameters.reach.n_rows)
        judged[judged] = ratios > parameters.reach.factor
    return np.asarray(judged)


def _ratios(parameters: Parameters, bounds: Bounds, scores: IntArray, n_rows: int) -> FloatArray:
    limits = chdtri(np.arange(len(scores) + 1).clip(1), _CHANCE_OF_ANY_ROW / n_rows)
    distances = parameters.dependence.marginal(scores).distances(bounds)
    return np.asarray(distances / limits[np.count_nonzero(~bounds.missing, axis=1)])

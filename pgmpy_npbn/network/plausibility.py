"""Whether evidence is unlike any row, although each of its values may be ordinary.

A network keeps no rows, so it judges by the Mahalanobis distance of the scores. The limit is the distance that a
sample of the fitted size would pass one time in ten, stretched until the fitted rows themselves are all within it.
"""

import copy

import numpy as np
from scipy.special import chdtri

from pgmpy_npbn.data import BoolArray, FloatArray, IntArray, Table
from pgmpy_npbn.dependence import Bounds
from pgmpy_npbn.network.parameters import Parameters, Reach

_CHANCE_OF_ANY_ROW = 0.1
_MOST_ROWS_MEASURED = 20_000


def with_reach(parameters: Parameters, table: Table, weights: FloatArray | None) -> Parameters:
    """The parameters with the `Reach` of the table that they were fitted to."""
    values = table.values if weights is None else table.values[weights > 0]
    measured = Table(table.names, values[:: len(values) // _MOST_ROWS_MEASURED + 1])
    ratios = _ratios(parameters, parameters.bounds(measured), parameters.scores_of(table.names), len(values))
    fitted = copy.copy(parameters)  # `replace` would drop what is cached
    object.__setattr__(fitted, "reach", Reach(len(values), max(float(ratios.max()) * (1 + 1e-6), 1.0)))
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

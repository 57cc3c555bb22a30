"""Margins that allow for which values are missing.

If a value is missing more often where other columns are high, the observed values are not a fair sample. The other
columns say how the scores of the observed rows are spread, and how those of all the rows are. That moves each
observed value from its rank among the first to its rank among the second.
"""

import numpy as np
from scipy.special import ndtr, ndtri

from pgmpy_npbn.margins.empirical import EmpiricalMargin
from pgmpy_npbn.tables import BoolArray, FloatArray

_GRID_POINTS = 129
_RADIUS_IN_SDS = 6.0
_LEAST_PROBABILITY = 1e-15


def for_all_rows(
    margin: EmpiricalMargin, predicted: FloatArray, sd: float, observed: BoolArray, weights: FloatArray
) -> EmpiricalMargin:
    """The margin of the whole column, from that of its ``observed`` rows.

    In each row, the score given the other columns is normal around ``predicted``, with this ``sd``.
    """
    grid = np.linspace(predicted.min() - _RADIUS_IN_SDS * sd, predicted.max() + _RADIUS_IN_SDS * sd, _GRID_POINTS)
    width = grid[1] - grid[0]
    cells = np.rint((predicted - grid[0]) / width).astype(np.int64)
    counts = np.array([np.bincount(cells, weights * rows, _GRID_POINTS) for rows in (observed, True)])
    below = counts / counts.sum(axis=1, keepdims=True) @ ndtr((grid - grid[:, None]) / max(sd, width / 2))
    among_observed, among_all = ndtri(below.clip(_LEAST_PROBABILITY, 1 - _LEAST_PROBABILITY))
    return moved_to(margin, among_observed, among_all)


def moved_to(margin: EmpiricalMargin, old_scores: FloatArray, new_scores: FloatArray) -> EmpiricalMargin:
    """The margin in which the values at ``old_scores``, which increase, have the ``new_scores``."""

    def moved(probabilities: FloatArray) -> FloatArray:
        scores = ndtri(probabilities)
        scores += np.interp(scores, old_scores, new_scores - old_scores)
        return np.where((probabilities == 0) | (probabilities == 1), probabilities, ndtr(scores.clip(-7, 7)))

    steps = margin.steps._replace(start=moved(margin.steps.start), end=moved(margin.steps.end))
    return EmpiricalMargin(steps, margin.limits, margin.column_type)

"""Fitting corrections to the shape of a number's distribution, where a middle and a spread do not describe it.

List prices, codes and amounts that are often zero have several peaks, each with causes of its own. So the rows are
halved by their value again and again, and a regression corrects the odds of each upper half, for as long as that pays.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from pgmpy_npbn.boosting import Ensemble, Feature, Response, fit_regression
from pgmpy_npbn.dependence.boosted.scores import Cells
from pgmpy_npbn.dependence.boosted.shaped import bin_masses, log_odds
from pgmpy_npbn.gaussians.warp import Warp
from pgmpy_npbn.tables import FloatArray, IntArray

_MAX_DEPTH = 6  # 64 bins, about as many as the knots at which a child reads the number
_LEAST_ROWS, _LEAST_ROWS_ON_A_SIDE = 40, 4
_LEAST_GAIN, _LEAST_GAIN_PER_ROW = 5.0, 0.01  # in held-out log-likelihood. Each correction slows every answer.


class Shape(NamedTuple):
    """As in `ScoreMechanism`, with each row's held-out gain in log-likelihood."""

    cuts: FloatArray
    questions: IntArray
    ensembles: list[Ensemble]
    gains: FloatArray


def fit_shape(
    cells: Cells, warp: Warp, outputs: FloatArray, features: Sequence[Feature], weights: FloatArray, folds: IntArray
) -> Shape:
    """Correct a score whose held-out ``outputs`` are on the warp's scale."""
    order, gains = cells.high.argsort(kind="stable"), np.zeros(len(folds))
    lows, highs = cells.low[order], cells.high[order]
    steps = np.flatnonzero(highs[1:] > highs[:-1]) + 1  # the places in that order at which the value rises
    spans, found = [(0, len(order), -np.inf, np.inf, 0)] if features else [], {}
    for start, end, low, high, depth in spans:
        inside = steps[(steps >= start + _LEAST_ROWS_ON_A_SIDE) & (steps <= end - _LEAST_ROWS_ON_A_SIDE)]
        if end - start < _LEAST_ROWS or not len(inside):
            continue
        middle = inside[np.abs(inside - (start + end) / 2).argmin()]
        cut, rows = (highs[middle - 1] + lows[middle]) / 2, order[start:end]
        lower, upper = bin_masses(warp.to_latent([[low], [cut], [high]]), *outputs[rows].T)
        response = Response.answers(np.arange(start, end) >= middle)
        regression = fit_regression(
            features, response, weights[rows], folds[rows], rows, offsets=log_odds(lower, upper)
        )
        after = response.log_likelihoods(regression.held_out)
        before = np.log(np.where(response.low > 0, upper, lower) / (lower + upper))
        # A row that the score thinks impossible is an outlier, which the likelihood allows for already.
        gain = weights[rows] @ (after - np.maximum(before, -np.log(len(folds))))
        if is_kept := gain > max(_LEAST_GAIN, _LEAST_GAIN_PER_ROW * len(rows)):
            found[low, cut, high] = regression.ensemble
            gains[rows] += after - before
        if (is_kept or not depth) and depth + 1 < _MAX_DEPTH:
            spans += [(start, middle, low, cut, depth + 1), (middle, end, cut, high, depth + 1)]
    edges = np.unique([-np.inf, *(edge for question in found for edge in question), np.inf])
    return Shape(edges[1:-1], edges.searchsorted(np.reshape(list(found), (-1, 3))), list(found.values()), gains)

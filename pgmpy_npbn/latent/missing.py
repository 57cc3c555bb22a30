"""The mean and covariance of scores with missing values, by expectation-maximisation.

When few rows are complete, the likelihood grows without bound towards perfect fits that the data never showed.
So it is multiplied by each score's residual variance, given the rest, to the power of half the mean number of
missing values in a row. That prior fades as rows are added or filled, and leaves strong correlations alone.
"""

import math
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from pgmpy_npbn.gaussians import Bounds, Gaussians
from pgmpy_npbn.tables import FloatArray

_MAX_ITERATIONS = 1_000
_MAX_FILLS = 20  # enough for a column that is four fifths empty; more would fit an emptier one perfectly by chance
_RIDGE = 1e-9  # keeps the covariance invertible where the observed rows fit perfectly


class Gaussian(NamedTuple):
    """A mean and a covariance matrix, or a batch of each."""

    mean: FloatArray
    covariance: FloatArray


def fit_gaussian(scores: FloatArray, weights: FloatArray | None = None) -> Gaussian:
    """The most probable mean and covariance of the rows, in which NaN is a missing value."""
    n_rows, size = scores.shape
    if np.isnan(scores).any():
        start = Gaussian(np.zeros(size), np.eye(size))
        return _maximize(scores, np.ones(n_rows) if weights is None else weights, start, tolerance=1e-6)
    total, sums, products = _sums(scores, weights)
    mean = sums / total  # near 0, so nothing cancels and no centred copy is needed
    return Gaussian(mean, products / total - np.outer(mean, mean))


def refit_gaussians(
    scores: FloatArray, weights: FloatArray | None, fit: Gaussian, counts: NDArray[np.uint8]
) -> Gaussian:
    """Fit each resample by EM from the whole sample's ``fit``, until a step is small beside the sampling error."""
    weights = np.ones(len(scores)) if weights is None else weights
    tolerance = 0.05 / math.sqrt(len(scores))
    fits = [_maximize(scores, row * weights, fit, tolerance) for row in counts]
    return Gaussian(*map(np.array, zip(*fits, strict=True)))


def fill_by_regression(scores: FloatArray, weights: FloatArray | None, ridge: float) -> tuple[FloatArray, FloatArray]:
    """The rows with each missing score's conditional mean, and the mean of the conditional covariances.

    A quicker and rougher EM for many standardized scores, which iterates only over those that have missing values.
    """
    n_rows, size = scores.shape
    row_weights = np.full(n_rows, 1 / n_rows) if weights is None else weights / weights.sum()
    is_open = np.isnan(scores).any(axis=0)
    known, partial = np.column_stack([scores[:, ~is_open], np.ones(n_rows)]), scores[:, is_open]
    weighted = known.T * row_weights
    inverse = np.linalg.inv(weighted @ known + ridge * np.eye(len(weighted)))
    filled, spread = np.nan_to_num(partial), np.diag(row_weights @ np.isnan(partial))
    for _ in range(_MAX_FILLS):
        fitted = known @ (inverse @ (weighted @ filled))
        covariance = _sums(filled - fitted, row_weights)[2] + spread + ridge * np.eye(len(spread))
        expected = Gaussians.gaussian(covariance).expect(Bounds.of_scores(partial - fitted), row_weights)
        previous, filled = filled, fitted + expected.expected
        spread = expected.products[0] - _sums(expected.expected, row_weights)[2]
        if (row_weights @ (filled - previous) ** 2).max() < 0.25 / n_rows:  # a step of half a standard error
            break
    rows, unseen = scores.copy(order="F"), np.zeros((size, size))
    rows[:, is_open], unseen[np.ix_(is_open, is_open)] = filled, spread
    return rows, unseen


def _maximize(scores: FloatArray, weights: FloatArray, start: Gaussian, tolerance: float) -> Gaussian:
    mean, covariance = start
    n_missing = np.isnan(scores).sum(axis=1)
    complete = (weights > 0) & (n_missing == 0)
    partial = (weights > 0) & (n_missing > 0) & (n_missing < len(mean))
    total, sums, products = _sums(scores[complete], weights[complete])
    bounds, weights = Bounds.of_scores(scores[partial]), weights[partial]
    total = max(total + weights.sum(), 1.0)
    prior_weight = min(weights @ n_missing[partial] / total, total / 4)
    ridge = _RIDGE * np.eye(len(mean))

    for _ in range(_MAX_ITERATIONS):
        expected = Gaussians.gaussian(covariance, mean).expect(bounds, weights)
        prior = np.diag(prior_weight / np.linalg.inv(covariance).diagonal())
        previous = covariance
        mean = (sums + expected.sums[0]) / total
        covariance = (products + expected.products[0] + prior) / total - np.outer(mean, mean) + ridge
        if np.abs(covariance - previous).max() < tolerance:
            break
    return Gaussian(mean, (covariance + covariance.T) / 2)


def _sums(rows: FloatArray, weights: FloatArray | None) -> tuple[float, FloatArray, FloatArray]:
    """The total weight, and the weighted sums of the rows and of their outer products."""
    if weights is None:
        return len(rows), rows.sum(axis=0), rows.T @ rows
    scaled = rows * np.sqrt(weights)[:, None]
    return float(weights.sum()), weights @ rows, scaled.T @ scaled

"""The covariance of normal scores with missing values, by expectation-maximisation.

When few rows are complete, the likelihood grows without bound towards perfect fits that the data never showed.
So it is multiplied by each variable's residual variance, given the rest, to the power of half the mean number of
gaps in a row. That prior fades as rows are added or gaps go, and leaves strong correlations alone.
"""

import math

import numpy as np

from pgmpy_npbn.data import FloatArray, IntArray
from pgmpy_npbn.jit import kernel, subroutine

_MAX_ITERATIONS = 1_000
_RIDGE = 1e-9  # keeps the covariance invertible where the observed rows fit perfectly


class GappedScores:
    """Scores with NaN in them, and the most probable ``covariance`` of the rows or of a resample of them."""

    def __init__(self, scores: FloatArray) -> None:
        gaps = np.isnan(scores)
        self._complete = np.flatnonzero(~gaps.any(axis=1))
        self._partial = np.flatnonzero(gaps.any(axis=1) & ~gaps.all(axis=1))
        self._scores = scores
        self._start = np.zeros(scores.shape[1]), np.eye(scores.shape[1])
        self._start = self._maximise(np.ones(len(scores)), tolerance=1e-7)
        self.covariance = self._start[1]

    def resampled_covariance(self, counts: FloatArray) -> FloatArray:
        """Start from the whole sample's estimate, and stop when a step is small beside the sampling error."""
        return self._maximise(counts, tolerance=0.05 / math.sqrt(len(counts)))[1]

    def _maximise(self, weights: FloatArray, tolerance: float) -> tuple[FloatArray, FloatArray]:
        complete, partial = (rows[weights[rows] > 0] for rows in (self._complete, self._partial))
        complete_sum, complete_products = weighted_sums(self._scores[complete], weights[complete])
        total = max(weights[complete].sum() + weights[partial].sum(), 1.0)
        rows, weights = np.ascontiguousarray(self._scores[partial]), weights[partial]
        prior_weight = min(weights @ np.isnan(rows).sum(axis=1) / total, total / 4)
        filled = np.empty_like(rows)
        mean, covariance = self._start
        p = len(mean)
        ridge, scratch, missing = _RIDGE * np.eye(p), np.empty((p, p)), np.empty(p, dtype=np.int64)

        for _ in range(_MAX_ITERATIONS):
            precision = np.asarray(np.linalg.inv(covariance), dtype=np.float64)
            spread = np.diag(prior_weight / precision.diagonal())
            _expect(rows, weights, mean, precision, filled, spread, scratch, missing)
            filled_sum, filled_products = weighted_sums(filled, weights)
            previous = covariance
            mean = (complete_sum + filled_sum) / total
            covariance = (complete_products + filled_products + spread) / total - np.outer(mean, mean) + ridge
            if np.abs(covariance - previous).max() < tolerance:
                break
        return mean, covariance


def weighted_sums(rows: FloatArray, weights: FloatArray) -> tuple[FloatArray, FloatArray]:
    """The weighted sum of the rows and of their outer products. Overwrites ``rows``."""
    roots = np.sqrt(weights)
    rows *= roots[:, None]
    return roots @ rows, rows.T @ rows


@kernel
def _expect(
    rows: FloatArray,
    weights: FloatArray,
    mean: FloatArray,
    precision: FloatArray,
    filled: FloatArray,
    spread: FloatArray,
    block: FloatArray,
    missing: IntArray,
) -> None:
    """Fill each row's gaps with their conditional means, and add their conditional covariance to ``spread``."""
    p = len(mean)
    for row in range(len(rows)):
        m = 0
        for column in range(p):
            gap = math.isnan(rows[row, column])
            filled[row, column] = 0.0 if gap else rows[row, column] - mean[column]
            missing[m] = column
            m += gap

        # The gaps' conditional covariance is the inverse of their block of the precision matrix.
        for a in range(m):
            for b in range(m):
                block[a, b] = precision[missing[a], missing[b]]
        _invert(block, m)

        for a in range(m):  # column m of the block is free: the row has an observed value
            pull = 0.0
            for column in range(p):
                pull += precision[missing[a], column] * filled[row, column]
            block[a, m] = pull
        for a in range(m):
            for b in range(m):
                filled[row, missing[a]] -= block[a, b] * block[b, m]
                spread[missing[a], missing[b]] += weights[row] * block[a, b]
        for column in range(p):
            filled[row, column] += mean[column]


@subroutine
def _invert(block: FloatArray, m: int) -> None:
    """Invert the leading m x m block in place. It is positive definite, so no pivot needs to be chosen."""
    for pivot in range(m):
        inverse = 1.0 / block[pivot, pivot]
        block[pivot, pivot] = 1.0
        for b in range(m):
            block[pivot, b] *= inverse
        for a in range(m):
            if a != pivot:
                multiple = block[a, pivot]
                block[a, pivot] = 0.0
                for b in range(m):
                    block[a, b] -= multiple * block[pivot, b]

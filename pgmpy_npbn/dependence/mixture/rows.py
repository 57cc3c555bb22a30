"""Preparing rows for a mixture: widening ties, and ranking completed columns."""

import numpy as np
from scipy.special import ndtr, ndtri

from pgmpy_npbn.gaussians import Bounds
from pgmpy_npbn.tables import FloatArray

# A value that fewer rows share is too light for a component to settle on.
_LEAST_TIE_SHARE = 0.01
_LEAST_TIE_ROWS = 4


def widen_repeats(bounds: Bounds, weights: FloatArray) -> Bounds:
    """Turn a score that many rows share into the interval that it stands for.

    A column with light ties comes as points. One Gaussian does not mind, but a mixture would model the piles.
    """
    low, high = bounds.low.copy(), bounds.high.copy()
    for lows, highs, missing in zip(low.T, high.T, bounds.missing.T, strict=True):
        points = np.flatnonzero(lows == highs)
        values, which, counts = np.unique(lows[points], return_inverse=True, return_counts=True)
        shares = np.bincount(which, weights[points]) / weights[~missing].sum()
        repeated = ((shares >= _LEAST_TIE_SHARE) & (counts >= _LEAST_TIE_ROWS))[which]
        for ends, side in (lows, -0.5), (highs, 0.5):
            ends[points[repeated]] = ndtri(np.clip(ndtr(values) + side * shares, 0, 1))[which[repeated]]
    return Bounds(low, high)


def with_normal_margins(scores: FloatArray, bounds: Bounds, weights: FloatArray) -> FloatArray:
    """Rank completed columns again. Drawn under a Gaussian that fits badly, they lean its way and are not normal."""
    ranked = scores.copy()
    for column in np.flatnonzero(~bounds.exact.all(axis=0)):
        ranked[:, column] = scores_among(scores[:, column], scores[:, column], weights)
    return ranked


def scores_among(values: FloatArray, sample: FloatArray, weights: FloatArray) -> FloatArray:
    """The normal scores of the values' mid-ranks in a weighted sample. Infinite values stay so."""
    order = sample.argsort()
    below = np.r_[0, weights[order].cumsum()]
    left, right = (below[np.searchsorted(sample[order], values, side)] for side in ("left", "right"))
    return np.where(np.isinf(values), values, ndtri((left + right + 1) / (2 * below[-1] + 2)))

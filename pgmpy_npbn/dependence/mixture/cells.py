"""What discrete columns show in their counts and hardly in drawn scores: interactions, and rare levels."""

import numpy as np

from pgmpy_npbn.gaussians import Bounds, Gaussians
from pgmpy_npbn.gaussians.normal import draw_between
from pgmpy_npbn.tables import BoolArray, FloatArray

_ROWS_PER_CELL = 10
_MOST_CELLS = 500
_LEAST_SCORES = 3
_LEAST_GAIN = 0.01  # in log-likelihood per row
_MOST_TOTAL_PROBABILITY = 1.1
_JITTER = 1e-3
_RARE_SHARE = 0.05
_LEAST_RARE_ROWS = 50
_MOST_RARE_LEVELS = 4


def has_interaction(bounds: Bounds, weights: FloatArray, gaussian: Gaussians) -> bool:
    """Whether the cross-table of the coarsest columns would predict new rows clearly better than one Gaussian does."""
    discrete = np.flatnonzero(~bounds.exact.any(axis=0))
    codes = [
        np.unique(bounds.low[:, at] + 1j * np.isfinite(bounds.high[:, at]), return_inverse=True)[1] for at in discrete
    ]
    cells, chosen = np.zeros(len(weights), dtype=np.int64), []
    for score, code in sorted(zip(discrete, codes, strict=True), key=lambda pair: pair[1].max()):
        found, finer = np.unique(cells * (code.max() + 1) + code, return_inverse=True)
        if len(found) > min(weights.sum() / _ROWS_PER_CELL, _MOST_CELLS):
            break
        cells = finer
        chosen.append(score)
    if len(chosen) < _LEAST_SCORES:
        return False
    first = np.unique(cells, return_index=True)[1]
    expected = np.exp(gaussian.marginal(np.array(chosen)).log_density(bounds.take(np.ix_(first, chosen))))
    if expected.sum() > _MOST_TOTAL_PROBABILITY:  # missing values make the cells overlap
        return False
    counts = np.bincount(cells, weights)
    gain = counts @ np.log(counts / counts.sum() / np.maximum(expected / expected.sum(), 1e-300))
    return bool(gain - len(counts) > _LEAST_GAIN * counts.sum() + np.sqrt(2 * len(counts)))


def middles(bounds: Bounds, scores: FloatArray) -> FloatArray:
    """Each interval's middle, so that clusters keep the rows of a cell together."""
    return np.where(bounds.exact, scores, draw_between(*bounds, 0.5)[0] + _JITTER * scores)


def rare_levels(bounds: Bounds, weights: FloatArray) -> BoolArray:
    """``[level, row]``: the rarest answers of yes/no scores that still have rows enough for a component."""
    found = []
    for low, high in zip(bounds.low.T, bounds.high.T, strict=True):
        ends = np.concatenate([low[np.isfinite(low)], high[np.isfinite(high)]])
        if len(ends) and ends.min() == ends.max():
            found += [np.isfinite(low), np.isfinite(high)]
    levels = np.array(found, dtype=bool).reshape(-1, len(weights))
    sizes = levels @ weights
    rare = np.flatnonzero((sizes >= _LEAST_RARE_ROWS) & (sizes <= _RARE_SHARE * weights.sum()))
    return np.asarray(levels[rare[sizes[rare].argsort(kind="stable")[:_MOST_RARE_LEVELS]]])

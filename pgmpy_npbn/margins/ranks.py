"""A sample as its distinct values and their ranks, and interpolation between them."""

from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike
from scipy.special import ndtr, ndtri

from pgmpy_npbn.margins.integrals import Curve
from pgmpy_npbn.tables import FloatArray, IntArray

_LEAST_SORTED = 1 << 10
_SORTED_AT_ONCE = 1 << 16


class RankedValues(NamedTuple):
    """Rising ``values``, each with its first and last rank in the sample."""

    values: FloatArray
    first: IntArray
    last: IntArray

    @classmethod
    def of_sample(cls, sample: FloatArray) -> "RankedValues":
        """Rank the observed values of one column."""
        ordered = np.sort(sample)
        ordered = ordered[: ordered.searchsorted(np.nan)]
        ends_run = np.ones(len(ordered) + 1, dtype=bool)
        np.not_equal(ordered[1:], ordered[:-1], out=ends_run[1:-1])
        ends = ends_run.nonzero()[0]
        return cls(ordered[ends[:-1]], ends[:-1] + 1, ends[1:])

    def mid_scores(self) -> FloatArray:
        """The normal score of each value's mid-rank."""
        return np.asarray(ndtri((self.first + self.last) / (2 * self.last[-1:] + 2)))

    def thinned(self, size: int) -> "RankedValues":
        """At most ``size`` values, evenly spaced in score: the extremes and the large ties stay."""
        if len(self.values) <= size:
            return self
        n = self.last[-1]
        ranks = np.rint((n + 1) * ndtr(ndtri(n / (n + 1)) * np.linspace(-1, 1, size)))
        kept = np.unique(self.last.searchsorted(ranks.astype(np.int64)))
        return RankedValues(self.values[kept], self.first[kept], self.last[kept])

    def curve(self) -> Curve:
        """The quantile function over normal scores: level across ties and straight between values."""
        ranks = np.column_stack([self.first, self.last]).ravel()
        distinct = np.append(True, ranks[1:] != ranks[:-1])
        return Curve.through(ndtri(ranks[distinct] / (ranks[-1] + 1)), self.values.repeat(2)[distinct])


def interpolate(x: ArrayLike, known: FloatArray, answers: FloatArray) -> FloatArray:
    """`np.interp`. A long input goes in sorted blocks, which is several times faster than a search per value."""
    x = np.asarray(x, dtype=np.float64)
    if x.size < _LEAST_SORTED:
        return np.asarray(np.interp(x, known, answers))
    wanted, found = x.ravel(), np.empty(x.size)
    step = max(_SORTED_AT_ONCE, len(known))
    for start in range(0, x.size, step):
        block = wanted[start : start + step]
        order = np.fmin(block, np.inf).argsort()  # NaN would leave numpy's fast sort
        found[start:][order] = np.interp(block[order], known, answers)
    return found.reshape(x.shape)


def interpolate_scores(x: ArrayLike, values: FloatArray, mid_scores: FloatArray) -> FloatArray:
    """The normal scores of ``x``. NaN stays.

    Beyond the sample the score keeps rising, at first with the sample's overall slope and then logarithmically,
    so that no finite value overflows later steps.
    """
    x = np.asarray(x, dtype=np.float64)
    scores = interpolate(x, values, mid_scores)
    if np.count_nonzero((x < values[0]) | (x > values[-1])):
        excess = x - np.minimum(np.maximum(x, values[0]), values[-1])
        span = values[-1] - values[0]
        growth = np.sign(excess) * (np.log(np.abs(excess) + span) - np.log(span))
        scores = scores + (mid_scores[-1] - mid_scores[0]) * growth
    return np.asarray(scores)

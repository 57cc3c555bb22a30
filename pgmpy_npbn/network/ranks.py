"""A sample as its distinct values and their ranks: all that an empirical margin needs, for one sample or a batch."""

from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike
from scipy.special import ndtr, ndtri

from pgmpy_npbn.data import FloatArray, IntArray
from pgmpy_npbn.network.integrals import Curve


class RankedValues(NamedTuple):
    """Rising ``values``, each with its first and last rank in the sample. Leading axes hold resamples."""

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
        return np.asarray(ndtri((self.first + self.last) / (2 * self.last[..., -1:] + 2)))

    def thinned(self, size: int) -> "RankedValues":
        """Keep ``size`` values, evenly spaced in normal score, and so the extremes and the large ties. Some repeat."""
        n = self.last[..., -1:]
        ranks = np.rint((n + 1) * ndtr(ndtri(n / (n + 1)) * np.linspace(-1, 1, size))).astype(np.int64)
        # Shifting each resample's ranks past the previous one's lets a single search serve them all.
        shift = (np.arange(n.size) * (n.max() + 1)).reshape(n.shape)
        kept = np.searchsorted((self.last + shift).ravel(), ranks + shift)
        return RankedValues(self.values[kept % len(self.values)], self.first.ravel()[kept], self.last.ravel()[kept])

    def curve(self) -> Curve:
        """The quantile function over normal scores: level across ties and straight between values."""
        ranks = np.stack([self.first, self.last], axis=-1).reshape(*self.last.shape[:-1], -1)
        ranks = np.maximum.accumulate(ranks, axis=-1)  # a value that thinning kept twice must not step back
        values = self.values.repeat(2, axis=-1)
        if ranks.ndim == 1:
            distinct = np.concatenate([[True], ranks[1:] != ranks[:-1]])
            ranks, values = ranks[distinct], values[distinct]
        return Curve.through(ndtri(ranks / (ranks[..., -1:] + 1)), values)


def interpolate_scores(x: ArrayLike, values: FloatArray, mid_scores: FloatArray) -> FloatArray:
    """The normal scores of ``x``, with shape ``(resamples..., *x.shape)``. NaN stays.

    Beyond the sample the score keeps rising, at first with the sample's overall slope and then logarithmically,
    so that no finite value overflows later steps.
    """
    x = np.asarray(x, dtype=np.float64)
    position = np.interp(x, values, np.arange(len(values)))
    left = np.fmin(position, len(values) - 2).astype(np.int64)
    below = mid_scores[..., left]
    scores = below + (position - left) * (mid_scores[..., left + 1] - below)
    excess = x - np.minimum(np.maximum(x, values[0]), values[-1])
    if excess.any():
        span = values[-1] - values[0]
        growth = np.sign(excess) * (np.log(np.abs(excess) + span) - np.log(span))
        scores = scores + np.multiply.outer(mid_scores[..., -1] - mid_scores[..., 0], growth)
    return np.asarray(scores)

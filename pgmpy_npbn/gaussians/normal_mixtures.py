"""One score's distribution, for many rows at once: a mixture of normals in each."""

from typing import Any, NamedTuple

import numpy as np
from scipy.special import ndtr, ndtri

from pgmpy_npbn.tables import FloatArray, IntArray

# Two points with mean 0, variance 1 and skewness 2. Scaled to a truncated normal's skew, they have its kurtosis too.
_SKEW_POINTS = np.array([1 - np.sqrt(2), 1 + np.sqrt(2)])
_SKEW_WEIGHTS = np.array([2 + np.sqrt(2), 2 - np.sqrt(2)]) / 4
_MOST_VARIANCE_IN_SKEW = 0.8  # the rest keeps the two parts smooth

# Merged components keep their mean and variance, so bins of a quarter of an sd hardly move a quantile.
_BINS_PER_SD = 4
_BANDS_PER_DOUBLING = 4
_MAX_BINS = 256
_NEGLIGIBLE = 1e-30
_MAX_NEWTON_STEPS = 60
_QUANTILE_TOLERANCE = 1e-4  # of a Newton step, which leaves about its square to go


class NormalMixtures(NamedTuple):
    """Each array is indexed ``[row, component]``."""

    weights: FloatArray
    locations: FloatArray
    sds: FloatArray

    @classmethod
    def merging(cls, weights: FloatArray, kinds: IntArray, locations: FloatArray, sds: FloatArray) -> "NormalMixtures":
        """Fewer components for many: ``locations[row, component]``, and ``sds[row, kind]`` of each one's kind.

        Those that nearly coincide become one, with their mean and variance. A short row is filled with weights of 0.
        """
        rows = [_merged(weights, kinds, *row) for row in zip(locations, sds, strict=True)]
        width = max((len(row[0]) for row in rows), default=1)
        arrays = np.zeros((3, len(rows), width))
        for at, row in enumerate(rows):
            arrays[1:, at] = row[1:, :1]
            arrays[:, at, : row.shape[1]] = row
        return cls(*arrays)

    def take(self, rows: Any) -> "NormalMixtures":
        return NormalMixtures(self.weights[rows], self.locations[rows], self.sds[rows])

    def skewed(self, third_cumulants: FloatArray) -> "NormalMixtures":
        """Split each normal in two, with the same mean and variance and with this third cumulant."""
        limit = self.sds * np.sqrt(_MOST_VARIANCE_IN_SKEW)
        step = np.clip(np.cbrt(third_cumulants / 2), -limit, limit)
        weights = np.hstack([self.weights * weight for weight in _SKEW_WEIGHTS])
        locations = np.hstack([self.locations + step * point for point in _SKEW_POINTS])
        return NormalMixtures(weights, locations, np.tile(np.sqrt(self.sds**2 - step**2), 2))

    def cdf(self, scores: FloatArray) -> FloatArray:
        """``[row, point]``, for scores that are indexed the same way or by point alone."""
        standardised = (scores[..., None] - self.locations[:, None]) / self.sds[:, None]
        return np.asarray(np.vecdot(ndtr(standardised), self.weights[:, None]))

    def quantiles(self, probabilities: FloatArray) -> FloatArray:
        """``[row, probability]``."""
        probits: FloatArray = ndtri(probabilities)
        if self.weights.shape[1] == 1:
            return self.locations + self.sds * probits
        scores = np.tile(probits, (len(self.weights), 1))
        finite = np.isfinite(probits)
        rows, wanted = np.arange(len(scores)).repeat(finite.sum()), scores[:, finite].ravel()
        scores[:, finite] = self.take(rows).at_probits(wanted).reshape(len(scores), finite.sum())
        return scores

    def at_probits(self, probits: FloatArray) -> FloatArray:
        """One quantile per row, by Newton's method on the probit scale, where the distribution is nearly straight."""
        sign = np.where(probits > 0, -1.0, 1.0)  # probabilities are precise in the lower tail only
        weights, locations, sds = self.weights, self.locations * sign[:, None], self.sds
        probits = probits * sign
        own = locations + sds * probits[:, None]
        low, high, scores = own.min(axis=1), own.max(axis=1), np.vecdot(own, weights)
        found, rows = np.empty(len(scores)), np.arange(len(scores))
        for _ in range(_MAX_NEWTON_STEPS):
            t = (scores[:, None] - locations) / sds
            reached = ndtri(np.clip(np.vecdot(ndtr(t), weights), 1e-300, 1 - 1e-16))
            slope = np.vecdot(np.exp(-t * t / 2) / sds, weights) * np.exp(reached * reached / 2)
            low, high = np.where(reached < probits, scores, low), np.where(reached < probits, high, scores)
            newton = scores + (probits - reached) / np.maximum(slope, 1e-100)
            inside = (newton >= low) & (newton <= high)
            going = ~(inside & (np.abs(newton - scores) < _QUANTILE_TOLERANCE)) & (high - low > 1e-9)
            found[rows] = scores = np.where(inside, newton, (low + high) / 2)
            if not going.any():
                break
            if not going.all():
                state = (rows, scores, low, high, probits, weights, locations, sds)
                rows, scores, low, high, probits, weights, locations, sds = (part[going] for part in state)
        return np.asarray(found * sign)


def _merged(weights: FloatArray, kinds: IntArray, locations: FloatArray, sds: FloatArray) -> FloatArray:
    least = locations.min()
    offsets = locations - least
    # Detail that is far finer than the whole distribution is not worth its components.
    scales = np.maximum(sds, np.sqrt(weights @ (offsets - weights @ offsets) ** 2) / _BINS_PER_SD)
    bands = np.log2(scales / scales.min()) * _BANDS_PER_DOUBLING // 1
    widths = np.maximum(scales.min() * 2 ** (bands / _BANDS_PER_DOUBLING) / _BINS_PER_SD, offsets.max() / _MAX_BINS)
    own = kinds if len(sds) > 1 else 0
    bins = (bands[own] * (_MAX_BINS + 1) + offsets / widths[own]).astype(np.int64)
    totals = np.bincount(bins, weights).astype(np.float64)
    used = totals > _NEGLIGIBLE
    centers = np.bincount(bins, weights * offsets) / np.where(used, totals, 1)
    variances = np.bincount(bins, weights * (sds[own] ** 2 + (offsets - centers[bins]) ** 2))[used] / totals[used]
    return np.array([totals[used], least + centers[used], np.sqrt(variances)])

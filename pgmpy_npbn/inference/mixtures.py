"""One variable's distribution under evidence: a mixture of normal scores, or of single values."""

from typing import NamedTuple

import numpy as np
from scipy.special import ndtr, ndtri

from pgmpy_npbn.data import FloatArray
from pgmpy_npbn.margins import Margin
from pgmpy_npbn.margins.integrals import mixture_moments

_COMPONENTS_PER_SD = 4
_MAX_COMPONENTS = 256
_QUANTILE_GRID = 257
_REACH_IN_SDS = 7


class ScoreMixture(NamedTuple):
    """A free variable: its score is a mixture of normals that share ``sd``, with one component under exact evidence."""

    margin: Margin
    locations: FloatArray
    weights: FloatArray
    sd: float

    def merged(self) -> "ScoreMixture":
        """Merge components that nearly coincide, keeping the mixture's mean and variance."""
        offsets = self.locations - self.locations.min()
        width = max(self.sd / _COMPONENTS_PER_SD, offsets.max() / _MAX_COMPONENTS)
        bins = (offsets / width).astype(np.int64)
        weights = np.bincount(bins, self.weights).astype(np.float64)
        used = weights > 0
        centers = np.bincount(bins, self.weights * self.locations) / np.where(used, weights, 1)
        lost_variance = self.weights @ (self.locations - centers[bins]) ** 2
        return ScoreMixture(self.margin, centers[used], weights[used], float(np.sqrt(self.sd**2 + lost_variance)))

    def moments(self) -> tuple[float, float]:
        return mixture_moments(self.margin.curve, self.locations, self.weights, self.sd)

    def quantiles(self, probabilities: FloatArray) -> FloatArray:
        if len(self.locations) == 1:
            return self.margin.value(self.locations[0] + self.sd * ndtri(probabilities))
        reach = _REACH_IN_SDS * self.sd
        grid = np.linspace(self.locations.min() - reach, self.locations.max() + reach, _QUANTILE_GRID)
        # On the probit scale the distribution function is close to a straight line.
        probits = ndtri(np.clip(self._score_cdf(grid), 1e-15, 1 - 1e-15))
        return self.margin.value(np.interp(ndtri(probabilities), probits, grid))

    def below(self, x: FloatArray, inclusive: bool) -> FloatArray:
        return self._score_cdf(self.margin.highest_score(x) if inclusive else self.margin.lowest_score(x))

    def _score_cdf(self, scores: FloatArray) -> FloatArray:
        return np.asarray(ndtr((scores[..., None] - self.locations) / self.sd) @ self.weights)


class WeightedValues(NamedTuple):
    """A variable under evidence: one value, or weighted draws from its interval in rising order."""

    values: FloatArray
    weights: FloatArray

    def moments(self) -> tuple[float, float]:
        offsets = self.values - self.values[0]
        mean = self.weights @ offsets
        return float(self.values[0] + mean), float(np.sqrt(self.weights @ (offsets - mean) ** 2))

    def quantiles(self, probabilities: FloatArray) -> FloatArray:
        return np.interp(probabilities, self.weights.cumsum() - self.weights / 2, self.values)

    def below(self, x: FloatArray, inclusive: bool) -> FloatArray:
        cumulative = np.append(0.0, self.weights.cumsum())
        return np.asarray(cumulative[self.values.searchsorted(x, "right" if inclusive else "left")] / cumulative[-1])

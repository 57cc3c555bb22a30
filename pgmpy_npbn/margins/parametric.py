"""The margin of a scipy distribution."""

from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import ArrayLike
from scipy import stats
from scipy.special import ndtr, ndtri

from pgmpy_npbn.margins.base import Margin, as_bounds
from pgmpy_npbn.margins.integrals import Curve
from pgmpy_npbn.margins.scipy_variables import RandomVariable, as_frozen
from pgmpy_npbn.tables import BoolArray, ColumnType, FloatArray

_SCORE_LIMIT = 8.0  # about where a probability near 1 stops being representable
_MOST_LEVELS_LISTED = 10_000
_TABULATED_SCORES = np.linspace(-10, 10, 2001)


class ParametricMargin(Margin):
    """A margin given as a scipy distribution, frozen or of the newer kind, continuous or discrete."""

    def __init__(self, distribution: Any) -> None:
        distribution = as_frozen(distribution)
        family, self._is_newer = getattr(distribution, "dist", None), isinstance(distribution, RandomVariable)
        if not self._is_newer and not isinstance(family, stats.rv_continuous | stats.rv_discrete):
            raise TypeError(
                "expected a frozen scipy distribution such as stats.norm(0, 1), or probabilities such as "
                f"{{'no': 0.9, 'yes': 0.1}}, got {distribution!r}"
            )
        name = type(distribution.variable).__name__ if family is None else family.name
        median = distribution.median()
        if np.ndim(median) or not np.isfinite(median):
            raise ValueError(f"its parameters do not give one valid {name} distribution")
        self.distribution = distribution
        self._is_discrete = distribution.is_discrete if self._is_newer else isinstance(family, stats.rv_discrete)
        try:
            self.value([_SCORE_LIMIT])
        except RuntimeError as error:  # as for zipf and yulesimon
            raise ValueError(f"scipy cannot compute the far quantiles of {name}; choose a bounded one") from error
        # A table of values may hold fractions. Other discrete distributions take whole steps from their median.
        if self._is_discrete and median % 1 == 0 and not np.any(getattr(family, "xk", 0) % 1):
            self.column_type = ColumnType(dtype=np.dtype(np.int64), whole=True)

    def __repr__(self) -> str:
        given = self.distribution
        if self._is_newer:
            return f"<ParametricMargin {' '.join(str(given.variable).split())}>"
        arguments = [*map(str, given.args), *(f"{name}={value}" for name, value in given.kwds.items())]
        return f"<ParametricMargin {given.dist.name}({', '.join(arguments)})>"

    @cached_property
    def range(self) -> tuple[float, float]:
        low, high = self.distribution.support()
        return float(low), float(high)

    @cached_property
    def levels(self) -> FloatArray | None:
        """Of an unbounded count, all but the 1e-15 in each tail. None if there are over 10,000."""
        if not self._is_discrete:
            return None
        low, high = self.value([-_SCORE_LIMIT, _SCORE_LIMIT])
        if high - low > _MOST_LEVELS_LISTED:
            return None
        candidates = np.union1d(np.arange(low, high + 1), self.curve.values)  # a table of values may hold fractions
        return np.asarray(candidates[self.distribution.pmf(candidates) > 0])

    def extrapolates(self, x: ArrayLike) -> BoolArray:
        return np.asarray(super().extrapolates(x) | (np.abs(self.score(x)) == _SCORE_LIMIT))

    def _curve(self) -> Curve:
        with np.errstate(all="ignore"):
            values = self.value(_TABULATED_SCORES)
        known = np.isfinite(values)  # not every distribution can invert its far tails
        if not self._is_discrete:
            return Curve.through(_TABULATED_SCORES[known], np.maximum.accumulate(values[known]))
        values = np.unique(values[known])
        steps = np.column_stack([self.lowest_score(values), self.highest_score(values)]).ravel()
        return Curve.through(np.maximum.accumulate(np.clip(steps, *_TABULATED_SCORES[[0, -1]])), values.repeat(2))

    def value(self, scores: ArrayLike) -> FloatArray:
        scores = np.asarray(scores)
        if self._is_newer and not self._is_discrete and scores.size > len(_TABULATED_SCORES):
            return np.asarray(np.interp(scores, *self.curve))  # scipy would search for each quantile
        if self._is_discrete:  # further out, scipy's discrete quantiles are NaN or jump to the end
            scores = np.where(np.isinf(scores), scores, scores.clip(-_SCORE_LIMIT, _SCORE_LIMIT))
        values, upper = np.empty(scores.shape), scores > 0
        values[upper] = self.distribution.isf(ndtr(-scores[upper]))
        values[~upper] = self.distribution.ppf(ndtr(scores[~upper]))
        return np.asarray(np.clip(values, *self.range))

    def score(self, x: ArrayLike) -> FloatArray:
        return np.asarray(np.clip(self._score(x, share_of_tie=0.5), -_SCORE_LIMIT, _SCORE_LIMIT))

    def lowest_score(self, x: ArrayLike) -> FloatArray:
        return self._score(x, share_of_tie=0.0)

    def highest_score(self, x: ArrayLike) -> FloatArray:
        return self._score(x, share_of_tie=1.0)

    def score_bounds(self, x: ArrayLike) -> tuple[FloatArray, FloatArray]:
        x = np.asarray(x, dtype=np.float64).ravel()
        if not self._is_discrete:
            points = self.score(x)
            return as_bounds(points, points)
        values, which = np.unique(x, return_inverse=True)  # scipy is slow per value, and counts repeat
        points, low, high = self.score(values), self.lowest_score(values), self.highest_score(values)
        is_tie = (self.distribution.pmf(values) > 0) & (low < high) & (np.abs(points) < _SCORE_LIMIT)
        return as_bounds(np.where(is_tie, low, points)[which], np.where(is_tie, high, points)[which])

    def log_density(self, x: FloatArray) -> tuple[FloatArray, FloatArray, FloatArray]:
        log_density = (self.distribution.logpmf if self._is_discrete else self.distribution.logpdf)(x)
        return np.where(np.isnan(x), 0.0, log_density), *self.score_bounds(x)

    def _score(self, x: ArrayLike, share_of_tie: float) -> FloatArray:
        below, above = self.distribution.cdf(x), self.distribution.sf(x)
        if self._is_discrete:
            tie = self.distribution.pmf(x)
            below, above = np.maximum(below - (1 - share_of_tie) * tie, 0), above + (1 - share_of_tie) * tie
            below = np.where(np.less_equal(x, self.range[0]), share_of_tie * tie, below)  # exactly 0, not rounding
        return np.asarray(np.where(below < above, ndtri(below), -ndtri(above)))

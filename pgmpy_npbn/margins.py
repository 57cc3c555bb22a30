"""Each variable's own distribution, as a map between its values and normal scores."""

from abc import ABC, abstractmethod
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import ArrayLike
from scipy import stats
from scipy.special import ndtr, ndtri

from pgmpy_npbn.data import BoolArray, FloatArray
from pgmpy_npbn.network.density import KernelDensity
from pgmpy_npbn.network.integrals import Curve
from pgmpy_npbn.network.ranks import RankedValues, interpolate_scores

MAX_KEPT_VALUES = 4096

_SCORE_LIMIT = 8.0  # about where a probability near 1 stops being representable
_TABULATED_SCORES = np.linspace(-10, 10, 2001)


class Margin(ABC):
    """The distribution of one variable, in the data's units.

    Examples
    --------
    >>> from pgmpy_npbn.margins import EmpiricalMargin
    >>> margin = EmpiricalMargin.from_sample([1.0, 2.0, 4.0])
    >>> float(margin.quantile(0.5)), float(margin.cdf(2.0))
    (2.0, 0.5)
    """

    def quantile(self, u: ArrayLike) -> FloatArray:
        """The values at the probabilities ``u``."""
        return self.value(ndtri(read_probabilities(u)))[()]

    def cdf(self, x: ArrayLike) -> FloatArray:
        """The probability of a value of at most ``x``."""
        return np.asarray(ndtr(self.highest_score(x)))[()]

    def extrapolates(self, x: ArrayLike) -> BoolArray:
        """Whether ``x`` lies outside the range that the margin knows."""
        return np.asarray(np.less(x, self.range[0]) | np.greater(x, self.range[1]))

    def __eq__(self, other: object) -> bool:
        return type(other) is type(self) and all(map(np.array_equal, self.curve, other.curve))

    @property
    @abstractmethod
    def range(self) -> tuple[float, float]:
        """The least and the greatest value."""

    @cached_property
    def curve(self) -> Curve:
        """``value`` as straight pieces, for integrals."""
        return self._curve()

    @abstractmethod
    def _curve(self) -> Curve: ...

    @abstractmethod
    def value(self, scores: ArrayLike) -> FloatArray:
        """The values at these normal scores."""

    @abstractmethod
    def score(self, x: ArrayLike) -> FloatArray:
        """The finite normal score that stands for ``x`` as evidence. NaN stays."""

    @abstractmethod
    def lowest_score(self, x: ArrayLike) -> FloatArray:
        """The score from which values are at least ``x``."""

    @abstractmethod
    def highest_score(self, x: ArrayLike) -> FloatArray:
        """The score up to which values are at most ``x``."""

    @abstractmethod
    def log_density(self, x: FloatArray) -> tuple[FloatArray, FloatArray]:
        """The log density at ``x``, and the normal scores that go with that density."""


class EmpiricalMargin(Margin):
    """A margin that interpolates a sorted sample."""

    def __init__(self, ranked: RankedValues) -> None:
        self.ranked = ranked

    @classmethod
    def from_sample(cls, sample: ArrayLike) -> "EmpiricalMargin":
        """The margin of a column's observed values. Of a long one it keeps `MAX_KEPT_VALUES`, with their ranks."""
        return cls(RankedValues.of_sample(np.asarray(sample, dtype=np.float64)).thinned(MAX_KEPT_VALUES))

    def __repr__(self) -> str:
        return f"<EmpiricalMargin of {self.ranked.last[-1]:,} values from {self.range[0]:g} to {self.range[1]:g}>"

    @property
    def range(self) -> tuple[float, float]:
        return float(self.ranked.values[0]), float(self.ranked.values[-1])

    def _curve(self) -> Curve:
        return self.ranked.curve()

    def value(self, scores: ArrayLike) -> FloatArray:
        return np.asarray(np.interp(np.asarray(scores), self.curve.scores, self.curve.values))

    def score(self, x: ArrayLike) -> FloatArray:
        return interpolate_scores(x, self.ranked.values, self._mid_scores)

    def lowest_score(self, x: ArrayLike) -> FloatArray:
        return -_last_score_at(np.negative(x), -self.curve.values[::-1], -self.curve.scores[::-1])

    def highest_score(self, x: ArrayLike) -> FloatArray:
        return _last_score_at(np.asarray(x), self.curve.values, self.curve.scores)

    def log_density(self, x: FloatArray) -> tuple[FloatArray, FloatArray]:
        points = EmpiricalMargin.from_sample(x).ranked.values  # all of a short column, and enough of a long one
        log_density, scores = KernelDensity(self.ranked).evaluate(points)
        return np.interp(x, points, log_density), np.interp(x, points, scores)

    @cached_property
    def _mid_scores(self) -> FloatArray:
        return self.ranked.mid_scores()


class ParametricMargin(Margin):
    """A margin given as a frozen scipy distribution, continuous or discrete."""

    def __init__(self, distribution: Any) -> None:
        if not isinstance(getattr(distribution, "dist", None), stats.rv_continuous | stats.rv_discrete):
            raise TypeError(f"expected a frozen scipy distribution such as stats.norm(0, 1), got {distribution!r}")
        median = distribution.median()
        if np.ndim(median) or not np.isfinite(median):
            raise ValueError(f"its parameters do not give one valid {distribution.dist.name} distribution")
        self.distribution = distribution
        self._is_discrete = isinstance(distribution.dist, stats.rv_discrete)

    def __repr__(self) -> str:
        given = self.distribution
        arguments = [*map(str, given.args), *(f"{name}={value}" for name, value in given.kwds.items())]
        return f"<ParametricMargin {given.dist.name}({', '.join(arguments)})>"

    @cached_property
    def range(self) -> tuple[float, float]:
        low, high = self.distribution.support()
        return float(low), float(high)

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

    def log_density(self, x: FloatArray) -> tuple[FloatArray, FloatArray]:
        return (self.distribution.logpmf if self._is_discrete else self.distribution.logpdf)(x), self.score(x)

    def _score(self, x: ArrayLike, share_of_tie: float) -> FloatArray:
        below, above = self.distribution.cdf(x), self.distribution.sf(x)
        if self._is_discrete:
            tie = self.distribution.pmf(x)
            below, above = np.maximum(below - (1 - share_of_tie) * tie, 0), above + (1 - share_of_tie) * tie
        return np.asarray(np.where(below < above, ndtri(below), -ndtri(above)))


def read_probabilities(given: ArrayLike) -> FloatArray:
    """Probabilities as an array, refusing anything outside [0, 1]."""
    probabilities = np.asarray(given, dtype=np.float64)
    if not ((probabilities >= 0) & (probabilities <= 1)).all():
        raise ValueError(f"Quantiles are probabilities between 0 and 1, such as 0.05; got {given!r}.")
    return probabilities


def _last_score_at(x: FloatArray, values: FloatArray, scores: FloatArray) -> FloatArray:
    # Where values tie, np.interp takes the last of them.
    return np.where(x >= values[-1], np.inf, np.interp(x, values[1:-1], scores[1:-1], left=-np.inf))

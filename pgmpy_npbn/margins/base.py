"""The interface of a margin."""

from abc import ABC, abstractmethod
from functools import cached_property

import numpy as np
from numpy.typing import ArrayLike
from scipy.special import ndtr, ndtri

from pgmpy_npbn.margins.integrals import Curve
from pgmpy_npbn.tables import BoolArray, ColumnType, FloatArray
from pgmpy_npbn.tables.columns import NUMBER


class Margin(ABC):
    """The distribution of one variable, in the data's units. A label is its code in ``column_type.levels``.

    Examples
    --------
    >>> from pgmpy_npbn.margins import fit_margin
    >>> margin = fit_margin([1.0, 2.0, 4.0])
    >>> float(margin.quantile(0.5)), float(margin.cdf(2.0))
    (2.0, 0.5)
    """

    column_type: ColumnType = NUMBER

    @property
    def n_scores(self) -> int:
        """How many normal scores stand for one value."""
        return self.column_type.n_scores

    @property
    @abstractmethod
    def levels(self) -> FloatArray | None:
        """The possible values in rising order if the variable is discrete, and otherwise None."""

    @property
    def limits(self) -> tuple[float, float]:
        """The least and the greatest possible value, which may be infinite."""
        return self.range

    def quantile(self, u: ArrayLike) -> FloatArray:
        """The values at the probabilities ``u``. Those at 0 and 1 are the `limits`."""
        u, (low, high) = read_probabilities(u), self.limits
        return np.where(u == 0, low, np.where(u == 1, high, self.value(ndtri(u))))[()]

    def cdf(self, x: ArrayLike) -> FloatArray:
        """The probability of a value of at most ``x``."""
        return np.asarray(ndtr(self.highest_score(x)))[()]

    def extrapolates(self, x: ArrayLike) -> BoolArray:
        """Whether ``x`` lies outside the range that the margin knows."""
        x, (low, high) = np.asarray(x)[()], self.range
        return np.asarray((x < low) | (x > high))

    def __eq__(self, other: object) -> bool:
        return (
            type(other) is type(self)
            and self.column_type.levels == other.column_type.levels
            and all(map(np.array_equal, self._identity(), other._identity()))
        )

    def _identity(self) -> tuple[FloatArray, ...]:
        return self.curve

    @property
    @abstractmethod
    def range(self) -> tuple[float, float]:
        """The least and the greatest value that was observed."""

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
    def score_bounds(self, x: ArrayLike) -> tuple[FloatArray, FloatArray]:
        """What each value says of its scores, as ``(low, high)``, each of shape ``(len(x), n_scores)``.

        The two are equal for a point, apart for a tie, and -inf and inf for NaN.
        """

    @abstractmethod
    def log_density(self, x: FloatArray) -> tuple[FloatArray, FloatArray, FloatArray]:
        """The log density at ``x``, and the `score_bounds` that go with it.

        For a tie it is the log of the normal probability between its bounds, and for NaN it is 0.
        """


def as_bounds(low: FloatArray, high: FloatArray) -> tuple[FloatArray, FloatArray]:
    """The ends of one score per value as `Margin.score_bounds` gives them: NaN becomes the whole line."""
    if low is high and not np.isnan(low).any():
        points = low[:, None]
        return points, points  # one array tells later steps that every score is exact
    return np.fmax(low, -np.inf)[:, None], np.fmin(high, np.inf)[:, None]


def read_probabilities(given: ArrayLike) -> FloatArray:
    """Probabilities as an array, refusing anything outside [0, 1]."""
    probabilities = np.asarray(given, dtype=np.float64)
    if not ((probabilities >= 0) & (probabilities <= 1)).all():
        raise ValueError(f"Quantiles are probabilities between 0 and 1, such as 0.05; got {given!r}.")
    return probabilities

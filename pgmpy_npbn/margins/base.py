"""What every margin offers."""

from abc import ABC, abstractmethod
from functools import cached_property

import numpy as np
from numpy.typing import ArrayLike
from scipy.special import ndtr, ndtri

from pgmpy_npbn.data import BoolArray, FloatArray
from pgmpy_npbn.margins.integrals import Curve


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
        x, (low, high) = np.asarray(x)[()], self.range
        return np.asarray((x < low) | (x > high))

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


def read_probabilities(given: ArrayLike) -> FloatArray:
    """Probabilities as an array, refusing anything outside [0, 1]."""
    probabilities = np.asarray(given, dtype=np.float64)
    if not ((probabilities >= 0) & (probabilities <= 1)).all():
        raise ValueError(f"Quantiles are probabilities between 0 and 1, such as 0.05; got {given!r}.")
    return probabilities

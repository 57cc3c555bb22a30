"""A tied column as a step function of its hidden normal score."""

import math
from typing import NamedTuple

import numpy as np
from numpy.polynomial.hermite_e import hermevander
from scipy.special import ndtr, ndtri

from pgmpy_npbn.tables import FloatArray

N_TERMS = 48  # of a Hermite series; at a correlation of 0.9, the last is weighted by under 1%

_ROOT_FACTORIALS = np.sqrt(np.arange(1, N_TERMS + 1)).cumprod()
_GRID = np.linspace(-5, 5, 101)
_EDGES_MERGED_WITHIN = 0.1  # finer steps reveal next to nothing more, and a column may have thousands


def interval_means(low: FloatArray, high: FloatArray) -> FloatArray:
    """The mean of a standard normal variable between each pair of bounds."""
    probabilities = np.where(low > 0, ndtr(-low) - ndtr(-high), ndtr(high) - ndtr(low))
    means = (_density(low) - _density(high)) / np.maximum(probabilities, np.finfo(float).tiny)
    return np.asarray(means.clip(low, high))


class StepFunction(NamedTuple):
    """Steps of height ``values[k]`` between ``edges[k - 1]`` and ``edges[k]``, in a share ``coverage`` of the rows."""

    edges: FloatArray
    values: FloatArray
    coverage: float = 1.0

    @classmethod
    def of_bounds(cls, low: FloatArray, high: FloatArray, coverage: float) -> "StepFunction":
        """The function that gives each interval its mean, and each point itself."""
        # Sorting by both ends at once, since a point may lie on an interval's end.
        cells = np.unique(np.column_stack([low, high]).view(np.complex128))
        low, high = cells.real, cells.imag
        wide = low < high
        edges = np.where(wide[:-1], high[:-1], np.where(wide[1:], low[1:], (high[:-1] + low[1:]) / 2))
        values = low.copy()
        values[wide] = interval_means(low[wide], high[wide])
        return cls(edges, values, coverage)

    @classmethod
    def of_sample(cls, ordered: FloatArray) -> "StepFunction":
        """The quantile function of sorted values."""
        starts = np.flatnonzero(ordered[1:] != ordered[:-1]) + 1
        return cls(ndtri(starts / len(ordered)), ordered[np.r_[0, starts]])

    def rises(self) -> FloatArray:
        """The height of each step, in standard deviations."""
        probabilities = np.diff(ndtr(self.edges), prepend=0, append=1)
        variance = probabilities @ (self.values - probabilities @ self.values) ** 2
        return np.asarray(np.diff(self.values) / math.sqrt(max(variance, 1e-24)))

    def hermite_coefficients(self) -> FloatArray:
        """Its correlation with each Hermite polynomial of the hidden score, from degree 1."""
        return np.asarray(self.rises() @ self.hermite_table(self.edges) * math.sqrt(self.coverage))

    @staticmethod
    def hermite_table(edges: FloatArray) -> FloatArray:
        """``[edge, degree - 1]``: the Hermite coefficients of a function that rises by 1 at the edge."""
        return np.asarray(hermevander(edges, N_TERMS - 1) * _density(edges)[:, None] / _ROOT_FACTORIALS)

    def information_fraction(self, variance: float) -> float:
        """The Fisher information in the step, over that in the score itself, which has this residual ``variance``."""
        kept = np.unique(np.round(self.edges / _EDGES_MERGED_WITHIN), return_index=True)[1]
        centers = math.sqrt(max(1 - variance, 0)) * _GRID[:, None]
        edges = (np.r_[-np.inf, self.edges[kept], np.inf] - centers) / math.sqrt(variance)
        information = (np.diff(_density(edges)) ** 2 / np.maximum(np.diff(ndtr(edges)), 1e-12)).sum(axis=1)
        return float(self.coverage * np.average(information, weights=_density(_GRID)))


def _density(scores: FloatArray) -> FloatArray:
    return np.asarray(np.exp(-(scores**2) / 2) / math.sqrt(2 * math.pi))

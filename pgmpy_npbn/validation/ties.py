"""What a Gaussian copula looks like through tied values, so that the tests do not mistake ties for misfit.

A *pattern* is a column's sorted ranks or scores: its ties, without its dependence on the other columns.
"""

from functools import cache
from itertools import combinations
from typing import TypeVar

import numpy as np
from numpy.polynomial import hermite_e, polynomial
from numpy.typing import NDArray
from scipy.special import factorial, ndtri

from pgmpy_npbn.data import FloatArray, IntArray

_Number = TypeVar("_Number", bound=np.generic)

_CELLS = 1000
_TERMS = 40
_LATENT_GRID = np.linspace(-0.999, 0.999, 201)
# Ties that take less than this share of the ranks' variance move no test. Half the values tied take an eighth.
_NEGLIGIBLE_TIES = 2e-4


def thin(ordered: FloatArray, size: int) -> FloatArray:
    """`size` evenly spaced entries of an array."""
    return ordered[((np.arange(size) + 0.5) * len(ordered) / size).astype(np.intp)]


def pattern_of(column: FloatArray, size: int) -> FloatArray:
    """The pattern of a column's observed values at another length. Its ends are kept, so it is never constant."""
    ordered = np.sort(column[~np.isnan(column)])
    return np.concatenate([ordered[:1], thin(ordered, size)[1:-1], ordered[-1:]])


def has_ties(pattern: FloatArray) -> bool:
    counts = np.unique(pattern, return_counts=True)[1].astype(float)
    return bool(np.sum(counts**3 - counts) > _NEGLIGIBLE_TIES * float(len(pattern)) ** 3)


def arrange(pattern: NDArray[_Number], order: IntArray) -> NDArray[_Number]:
    """Hand out a pattern's entries, smallest first, to the positions in `order` (an argsort along the last axis)."""
    arranged = np.empty(order.shape, pattern.dtype)
    np.put_along_axis(arranged, order, pattern, axis=-1)
    return arranged


def latent_correlation(observed: FloatArray, first: FloatArray, second: FloatArray) -> FloatArray:
    """The copula's correlations under which two patterns of scores show the `observed` ones, which ties weaken."""
    # Mehler's formula gives the correlation of two functions of normals as a power series in the normals' own.
    series = np.r_[0, _hermite_coefficients(first) * _hermite_coefficients(second)]
    expected = np.maximum.accumulate(polynomial.polyval(_LATENT_GRID, series))
    return np.asarray(np.interp(observed, expected, _LATENT_GRID))


def latent_matrix(observed: FloatArray, patterns: FloatArray) -> FloatArray:
    """`latent_correlation` for each pair with ties, given a pattern per row. Need not be positive definite."""
    latent = observed.copy()
    tied = [has_ties(pattern) for pattern in patterns]
    for i, j in combinations(range(len(patterns)), 2):
        if tied[i] or tied[j]:
            latent[i, j] = latent[j, i] = latent_correlation(observed[i, j], patterns[i], patterns[j])
    return latent


def _hermite_coefficients(pattern: FloatArray) -> FloatArray:
    steps = thin(pattern, _CELLS)
    # The floor covers a value so rare that it falls between the cells.
    return np.asarray(np.diff(steps) @ _step_coefficients() / max(steps.std(), 1e-12))


@cache
def _step_coefficients() -> FloatArray:
    """Each row expands a unit step at one normal quantile in the orthonormal Hermite polynomials of degree 1 and up."""
    edges = ndtri(np.arange(1, _CELLS) / _CELLS)
    density = np.exp(-(edges**2) / 2) / np.sqrt(2 * np.pi)
    norms = np.sqrt(factorial(np.arange(1, _TERMS + 1)))
    return np.asarray(density[:, None] * hermite_e.hermevander(edges, _TERMS - 1) / norms)

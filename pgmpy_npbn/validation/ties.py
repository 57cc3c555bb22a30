"""What a Gaussian copula looks like through tied values, so that the tests do not mistake ties for misfit.

A *pattern* is a column's sorted ranks or scores: its ties, without its dependence on the other columns.
"""

from collections.abc import Iterable
from typing import TypeVar

import numpy as np
from numpy.typing import NDArray

from pgmpy_npbn.latent.steps import StepFunction
from pgmpy_npbn.tables import FloatArray, IntArray

_Number = TypeVar("_Number", bound=np.generic)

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


def hermite_coefficients(patterns: Iterable[FloatArray]) -> FloatArray:
    """A row per pattern, for Mehler's formula."""
    return np.array([StepFunction.of_sample(pattern).hermite_coefficients() for pattern in patterns])

"""Whether evidence is unlike any row, although each of its values may be ordinary.

A network keeps no rows, so it judges by a squared distance that is chi-squared in its own rows. The limit is the
distance that a sample of the fitted size would pass one time in ten, stretched until the fitted rows are all within it.
"""

from typing import NamedTuple

import numpy as np
from scipy.special import chdtri

from pgmpy_npbn.tables import BoolArray, FloatArray, IntArray

_CHANCE_OF_ANY_ROW = 0.1
_SLACK = 1.005  # a long column's margin is thinned, so a fitted row's scores come back slightly changed


class DistanceLimit(NamedTuple):
    """The fitted rows lie ``factor`` times as far from the middle as ``n_rows`` of the model's own would."""

    n_rows: int = 100_000
    factor: float = 1.0

    @classmethod
    def covering(cls, distances: FloatArray, freedom: IntArray, n_rows: int) -> "DistanceLimit":
        """The limit that holds these fitted rows, which are some of ``n_rows``."""
        return cls(n_rows, max(float(cls(n_rows)._ratios(distances, freedom).max()) * _SLACK, 1.0))

    def is_exceeded(self, distances: FloatArray, freedom: IntArray) -> BoolArray:
        """Per row, for squared distances with these degrees of freedom."""
        return self._ratios(distances, freedom) > self.factor

    def _ratios(self, distances: FloatArray, freedom: IntArray) -> FloatArray:
        limits = chdtri(np.arange(freedom.max(initial=0) + 1).clip(1), _CHANCE_OF_ANY_ROW / self.n_rows)
        return np.asarray(distances / limits[freedom])

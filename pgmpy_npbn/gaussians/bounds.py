"""What is known of a score, in the one form that fitting, evidence, prediction and likelihood share."""

from typing import Any, NamedTuple

import numpy as np

from pgmpy_npbn.tables import BoolArray, FloatArray


class Bounds(NamedTuple):
    """Two arrays of shape (rows, scores): equal for a value, apart for a tie or a range, infinite if missing."""

    low: FloatArray
    high: FloatArray

    @classmethod
    def of_scores(cls, scores: FloatArray) -> "Bounds":
        """The bounds of exact scores, in which NaN is a missing value."""
        missing = np.isnan(scores)
        if not missing.any():
            return cls(scores, scores)
        return cls(np.where(missing, -np.inf, scores), np.where(missing, np.inf, scores))

    @property
    def exact(self) -> BoolArray:
        return np.asarray(self.low == self.high)

    @property
    def missing(self) -> BoolArray:
        return np.asarray((self.low == -np.inf) & (self.high == np.inf))

    @property
    def all_exact(self) -> bool:
        return self.low is self.high or bool(self.exact.all())

    def take(self, index: Any) -> "Bounds":
        """Both arrays at a numpy index."""
        low = self.low[index]
        return Bounds(low, low if self.low is self.high else self.high[index])

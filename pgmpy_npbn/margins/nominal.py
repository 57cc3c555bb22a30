"""The margin of an unordered category."""

from typing import NoReturn

import numpy as np
from numpy.typing import ArrayLike
from scipy.special import log_ndtr, ndtri

from pgmpy_npbn.margins.base import Margin
from pgmpy_npbn.tables import ColumnType, FloatArray


class NominalMargin(Margin):
    """K unordered levels as K - 1 questions: "the first level?", "if not, the second?", and so on.

    A row's level is the first whose score exceeds its threshold, and the last if none does.
    """

    def __init__(self, thresholds: ArrayLike, column_type: ColumnType | None = None) -> None:
        self.thresholds = np.asarray(thresholds, dtype=np.float64)
        self.column_type = column_type or ColumnType(tuple(range(len(self.thresholds) + 1)), False, np.dtype(object))

    @classmethod
    def from_proportions(cls, proportions: FloatArray, column_type: ColumnType) -> "NominalMargin":
        """The margin whose levels have these proportions if its scores are independent."""
        proportions = np.maximum(proportions / proportions.sum(), 1e-12)
        return cls(-ndtri(proportions / np.cumsum(proportions[::-1])[::-1])[:-1], column_type)

    def __repr__(self) -> str:
        return f"<NominalMargin of {list(self.column_type.levels or ())}>"

    @property
    def levels(self) -> FloatArray:
        return np.arange(len(self.thresholds) + 1, dtype=np.float64)

    @property
    def range(self) -> tuple[float, float]:
        return 0.0, float(len(self.thresholds))

    def value(self, scores: ArrayLike) -> FloatArray:
        """The level of each set of scores, which run along the last axis."""
        says_yes = np.asarray(scores) > self.thresholds
        return np.where(says_yes.any(axis=-1), says_yes.argmax(axis=-1), float(len(self.thresholds)))

    def score_bounds(self, x: ArrayLike) -> tuple[FloatArray, FloatArray]:
        codes, questions = np.asarray(x, dtype=np.float64).reshape(-1, 1), np.arange(len(self.thresholds))
        low = np.where(codes == questions, self.thresholds, -np.inf)
        return low, np.where(codes > questions, self.thresholds, np.inf)

    def log_density(self, x: FloatArray) -> tuple[FloatArray, FloatArray, FloatArray]:
        by_level = np.append(0, np.cumsum(log_ndtr(self.thresholds))) + np.append(log_ndtr(-self.thresholds), 0)
        return np.where(np.isnan(x), 0.0, by_level[np.nan_to_num(x).astype(np.int64)]), *self.score_bounds(x)

    def _identity(self) -> tuple[FloatArray, ...]:
        return (self.thresholds,)

    def _has_no_order(self, *_: object, **__: object) -> NoReturn:
        raise ValueError(
            f"The levels {list(self.column_type.levels or ())} have no order, so they have no mean, quantile or "
            "range. Ask for each level's probability instead."
        )

    quantile = score = lowest_score = highest_score = _curve = _has_no_order

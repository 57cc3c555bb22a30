"""The margin of a variable that has only one value."""

import numpy as np
from numpy.typing import ArrayLike

from pgmpy_npbn.margins.base import Margin, as_bounds
from pgmpy_npbn.margins.integrals import Curve
from pgmpy_npbn.tables import ColumnType, FloatArray


class ConstantMargin(Margin):
    """Every score stands for the same value. Only a formula can have this margin."""

    def __init__(self, constant: float, column_type: ColumnType) -> None:
        self.constant, self.column_type = constant, column_type

    def __repr__(self) -> str:
        return f"<ConstantMargin at {self.column_type.decode([self.constant])[0]}>"

    @property
    def levels(self) -> FloatArray:
        return np.array([self.constant])

    @property
    def range(self) -> tuple[float, float]:
        return self.constant, self.constant

    def _curve(self) -> Curve:
        return Curve.through(np.zeros(1), self.levels)

    def value(self, scores: ArrayLike) -> FloatArray:
        return np.where(np.isnan(scores), np.nan, self.constant)

    def score(self, x: ArrayLike) -> FloatArray:
        return np.where(np.isnan(x), np.nan, 0.0)

    def lowest_score(self, x: ArrayLike) -> FloatArray:
        return np.where(np.less_equal(x, self.constant), -np.inf, np.inf)

    def highest_score(self, x: ArrayLike) -> FloatArray:
        return np.where(np.less(x, self.constant), -np.inf, np.inf)

    def score_bounds(self, x: ArrayLike) -> tuple[FloatArray, FloatArray]:
        return as_bounds(np.full(np.size(x), -np.inf), np.full(np.size(x), np.inf))

    def log_density(self, x: FloatArray) -> tuple[FloatArray, FloatArray, FloatArray]:
        return np.where(np.isnan(x) | (x == self.constant), 0.0, -np.inf), *self.score_bounds(x)

"""The margin of a column of data."""

from functools import cached_property

import numpy as np
from numpy.typing import ArrayLike

from pgmpy_npbn.data import FloatArray
from pgmpy_npbn.margins.base import Margin
from pgmpy_npbn.margins.density import KernelDensity
from pgmpy_npbn.margins.integrals import Curve
from pgmpy_npbn.margins.ranks import RankedValues, interpolate, interpolate_scores

MAX_KEPT_VALUES = 4096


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
        return interpolate(scores, self.curve.scores, self.curve.values)

    def score(self, x: ArrayLike) -> FloatArray:
        return interpolate_scores(x, self.ranked.values, self._mid_scores)

    def lowest_score(self, x: ArrayLike) -> FloatArray:
        return -_last_score_at(np.negative(x), -self.curve.values[::-1], -self.curve.scores[::-1])

    def highest_score(self, x: ArrayLike) -> FloatArray:
        return _last_score_at(np.asarray(x), self.curve.values, self.curve.scores)

    def log_density(self, x: FloatArray) -> tuple[FloatArray, FloatArray]:
        points = EmpiricalMargin.from_sample(x).ranked.values  # all of a short column, and enough of a long one
        log_density, scores = KernelDensity(self.ranked).evaluate(points)
        return interpolate(x, points, log_density), interpolate(x, points, scores)

    @cached_property
    def _mid_scores(self) -> FloatArray:
        return self.ranked.mid_scores()


def _last_score_at(x: FloatArray, values: FloatArray, scores: FloatArray) -> FloatArray:
    # Where values tie, np.interp takes the last of them.
    return np.where(x >= values[-1], np.inf, np.interp(x, values[1:-1], scores[1:-1], left=-np.inf))

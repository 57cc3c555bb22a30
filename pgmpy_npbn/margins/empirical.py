"""The margin of a column of data whose values have an order."""

from functools import cached_property

import numpy as np
from numpy.typing import ArrayLike
from scipy.special import ndtr, ndtri

from pgmpy_npbn.margins.base import Margin, as_bounds
from pgmpy_npbn.margins.density import KernelDensity
from pgmpy_npbn.margins.integrals import Curve
from pgmpy_npbn.margins.ranks import RankedValues, interpolate, interpolate_scores
from pgmpy_npbn.margins.steps import MAX_KEPT_VALUES, Steps
from pgmpy_npbn.margins.tails import lower_tail, upper_tail
from pgmpy_npbn.tables import BoolArray, ColumnType, FloatArray, IntArray
from pgmpy_npbn.tables.columns import NUMBER

# Evidence follows a tail for this many scores. Beyond, it rises ever more slowly, so one wild value cannot rule a row.
_TAIL_FOLLOWED = 2.001
_TAIL_SPACING = 0.1


class EmpiricalMargin(Margin):
    """A margin that is level along each of its ``steps``, straight between them, and has tails out to ``limits``."""

    def __init__(
        self, steps: Steps, limits: tuple[float, float] | None = None, column_type: ColumnType = NUMBER
    ) -> None:
        self.steps = steps
        self.column_type = column_type
        self._limits = limits or self.range

    def __repr__(self) -> str:
        labels = self.column_type.levels
        held = f"from {self.range[0]:g} to {self.range[1]:g}" if labels is None else f"in {list(labels)}"
        if self.column_type.is_time:
            held = "from {} to {}".format(*self.column_type.decode(self.range))
        return f"<EmpiricalMargin of {self.steps.n:,} values {held}>"

    @cached_property
    def range(self) -> tuple[float, float]:
        return float(self.steps.values[0]), float(self.steps.values[-1])

    @property
    def limits(self) -> tuple[float, float]:
        return self._limits

    @cached_property
    def levels(self) -> FloatArray | None:
        return self.steps.values if self.steps.is_atom.all() else None

    def _curve(self) -> Curve:
        (scores, values), below, above = self._body, *self._tails
        return Curve.through(np.concatenate([below[0], scores, above[0]]), np.concatenate([below[1], values, above[1]]))

    def value(self, scores: ArrayLike) -> FloatArray:
        if self.levels is None:
            return interpolate(scores, self.curve.scores, self.curve.values)
        return np.where(np.isnan(scores), np.nan, self.levels[self._edges[1, :-1].searchsorted(np.asarray(scores))])

    def score(self, x: ArrayLike) -> FloatArray:
        return interpolate_scores(x, *self._points)

    def lowest_score(self, x: ArrayLike) -> FloatArray:
        return -_last_score_at(np.negative(x), -self.curve.values[::-1], -self.curve.scores[::-1])

    def highest_score(self, x: ArrayLike) -> FloatArray:
        return _last_score_at(np.asarray(x), self.curve.values, self.curve.scores)

    def score_bounds(self, x: ArrayLike) -> tuple[FloatArray, FloatArray]:
        x = np.asarray(x, dtype=np.float64).ravel()
        if not self._atoms.size:
            if x.size == 1 and self.range[0] <= x.item() <= self.range[1]:  # a tenth of a small query's time
                return (point := np.interp(x[None], *self._points)), point
            points = self.score(x)
            return as_bounds(points, points)
        step, is_atom = self._find_atoms(x)
        low, high = self._edges[0].take(step), self._edges[1].take(step)
        if not is_atom.all():
            low[~is_atom] = high[~is_atom] = self.score(x[~is_atom])
        return as_bounds(low, high)

    def log_density(self, x: FloatArray) -> tuple[FloatArray, FloatArray, FloatArray]:
        log_density, smooth = np.zeros(len(x)), ~np.isnan(x)
        if not self._atoms.size:
            scores = np.full(len(x), np.nan)
            log_density[smooth], scores[smooth] = self._smooth_log_density(x[smooth])
            return log_density, *as_bounds(scores, scores)
        step, is_atom = self._find_atoms(x)
        log_density[is_atom] = np.log((self.steps.end - self.steps.start)[step[is_atom]])
        smooth &= ~is_atom
        if self.levels is None:
            log_density[smooth] = self._smooth_log_density(x[smooth])[0]
        else:  # a count that the sample happened to miss is rare, not impossible
            log_density[smooth] = np.log(0.5 / self.steps.n)
        return log_density, *self.score_bounds(x)

    def _smooth_log_density(self, x: FloatArray) -> tuple[FloatArray, FloatArray]:
        """The log density of the part that is not atoms, and the scores within that part."""
        if not x.size:
            return x, x
        values, start, end, is_atom, n = self._steps_with_tails()
        skipped = np.cumsum((end - start) * is_atom)
        rest, kept = 1 - skipped[-1], ~is_atom
        start, end = (start - skipped)[kept] / rest, (end - skipped)[kept] / rest
        kernels = KernelDensity(Steps(values[kept], start, end, is_atom[kept], max(round(n * rest), len(start))))
        points = RankedValues.of_sample(x).thinned(MAX_KEPT_VALUES).values  # a long column is interpolated
        log_density, scores = kernels.evaluate(points)
        return interpolate(x, points, log_density) + np.log(rest), interpolate(x, points, scores)

    def _steps_with_tails(self) -> Steps:
        """The steps, and some points of each tail that holds several rows' share, as after missing values."""
        values, start, end, is_atom, n = self.steps
        if self.limits == self.range:
            return self.steps
        radius = ndtri(n / (n + 1))
        grid = np.arange(-radius, radius, _TAIL_SPACING)
        grid = grid[(grid < self._edges[0, 0] - _TAIL_SPACING) | (grid > self._edges[1, -1] + _TAIL_SPACING)]
        values, first = np.unique(np.append(values, self.value(grid)), return_index=True)
        start, end = (np.append(known, ndtr(grid))[first] for known in (start, end))
        return Steps(values, start, end, np.append(is_atom, np.zeros(len(grid), dtype=bool))[first], n)

    def _find_atoms(self, x: FloatArray) -> tuple[IntArray, BoolArray]:
        step = self._atoms.take(self.steps.values[self._atoms].searchsorted(x), mode="clip")
        return step, self.steps.values.take(step) == x

    @cached_property
    def _atoms(self) -> IntArray:
        return np.flatnonzero(self.steps.is_atom)

    @cached_property
    def _edges(self) -> FloatArray:
        """The scores at which each step starts, and those at which it ends."""
        return np.asarray(ndtri([self.steps.start, self.steps.end]))

    @cached_property
    def _body(self) -> tuple[FloatArray, FloatArray]:
        """The curve's knots inside the sample."""
        scores, kept = self._edges.T.ravel(), np.isfinite(self._edges.T)
        kept[:, 1] &= self.steps.end > self.steps.start
        return scores[kept.ravel()], self.steps.values.repeat(2)[kept.ravel()]

    @cached_property
    def _tails(self) -> tuple[tuple[FloatArray, FloatArray], tuple[FloatArray, FloatArray]]:
        return lower_tail(*self._body, self.limits[0]), upper_tail(*self._body, self.limits[1])

    @cached_property
    def _points(self) -> tuple[FloatArray, FloatArray]:
        """Values and the scores that stand for them as evidence."""
        values, scores = self.steps.values, self.steps.mid_scores()
        if self.levels is None and self._atoms.size:
            # A value next to an atom lies next to the atom's interval, not next to its middle.
            sides = np.nextafter(values[self._atoms], [[-np.inf], [np.inf]]).ravel()
            edges = self._edges[:, self._atoms].ravel()
            values, scores = np.append(values, sides[np.isfinite(edges)]), np.append(scores, edges[np.isfinite(edges)])
        (low, below), (high, above), body = *self._tails, self._body[0]
        near_low, near_high = low >= body[0] - _TAIL_FOLLOWED, high <= body[-1] + _TAIL_FOLLOWED
        scores = np.concatenate([scores, low[near_low], high[near_high]])
        values, first = np.unique(np.concatenate([values, below[near_low], above[near_high]]), return_index=True)
        return values, scores[first]


def _last_score_at(x: FloatArray, values: FloatArray, scores: FloatArray) -> FloatArray:
    # Where values tie, np.interp takes the last of them.
    return np.where(x >= values[-1], np.inf, np.interp(x, values[1:-1], scores[1:-1], left=-np.inf))

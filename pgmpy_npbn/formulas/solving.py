"""The values of one source that fit the evidence on formulas.

They are found by bisection, so any formula can be solved, and no operation needs an inverse of its own.
"""

from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import numpy as np

from pgmpy_npbn.margins import EmpiricalMargin, Margin
from pgmpy_npbn.tables import BoolArray, FloatArray, IntArray

MAX_LISTED_LEVELS = 256

_GRID_SCORES = np.linspace(-3, 3, 13)
_GRID_REACH = np.array([0.3, 3.0, 1e3, 1e9])  # beyond the middle of the margin, in multiples of its width
_BITS = 60
_CELLS_AT_ONCE = 1 << 20
_POINTS_PER_STEP = 2048  # about where NumPy's work outweighs its overhead
_NEGLIGIBLE_SCORES, _NEGLIGIBLE_SHARE = 0.05, 1e-5

Test = Callable[[Any, FloatArray], tuple[BoolArray, BoolArray]]
"""For some rows and ``x[row, point]``: whether a formula is high enough there, and whether it is low enough."""


class Intervals(NamedTuple):
    """Closed and rising intervals ``[row, piece]``, padded with NaN."""

    low: FloatArray
    high: FloatArray

    def take(self, rows: Any) -> "Intervals":
        return Intervals(self.low[rows], self.high[rows])

    def contain(self, x: FloatArray) -> BoolArray:
        """``[row, point]``."""
        found = np.zeros((len(self.low), len(x)), dtype=bool)
        for low, high in zip(self.low.T, self.high.T, strict=True):
            found |= (low[:, None] <= x) & (x <= high[:, None])
        return found

    def keeping(self, kept: BoolArray) -> "Intervals":
        rows = np.nonzero(kept)[0]
        return Intervals(*(_by_row(rows, ends[kept], len(kept), np.nan) for ends in self))

    def preferring(self, low: FloatArray, high: FloatArray) -> "Intervals":
        """These narrower ends, in the rows in which they leave something."""
        narrower = (low <= high).any(axis=1, keepdims=True)
        found = Intervals(np.where(narrower, low, self.low), np.where(narrower, high, self.high))
        return found.keeping(found.low <= found.high)


def solve(margin: Margin, tests: Sequence[Test], n_rows: int) -> Intervals:
    """Where the tests pass. In a row, a test that would leave nothing of what the earlier ones allow is skipped."""
    if margin.column_type.levels is not None:
        low = high = probes = np.tile(np.arange(len(margin.column_type.levels), dtype=np.float64), (n_rows, 1))
    else:
        low, high, probes = _segments(_grid(margin), tests, n_rows)
    allowed = is_segment = low <= high
    for test in tests:
        passed = allowed & np.logical_and(*test(slice(None), probes))
        allowed = np.where(passed.any(axis=1, keepdims=True), passed, allowed)
    # Neighbours join, also across the empty segment between two changes at one point.
    rows, low, high, allowed = np.nonzero(is_segment)[0], low[is_segment], high[is_segment], allowed[is_segment]
    joined = allowed[1:] & allowed[:-1] & (rows[1:] == rows[:-1])
    starts, ends = allowed & np.append(True, ~joined), allowed & np.append(~joined, True)
    return Intervals(
        _by_row(rows[starts], low[starts], n_rows, np.nan), _by_row(rows[ends], high[ends], n_rows, np.nan)
    )


def possible_parts(margin: Margin, found: Intervals) -> Intervals:
    """The intervals, narrowed to values that the variable can take wherever they hold some."""
    if margin.column_type.whole:
        found = found.preferring(np.ceil(found.low), np.floor(found.high))
    found = found.preferring(np.maximum(found.low, margin.limits[0]), np.minimum(found.high, margin.limits[1]))
    if (levels := margin.levels) is None:
        return found
    first = np.append(levels, np.nan)[levels.searchsorted(found.low)]
    return found.preferring(first, np.append(np.nan, levels)[levels.searchsorted(found.high, "right")])


def single_values(margin: Margin, found: Intervals) -> FloatArray:
    """``[row, piece]``: the value of each interval that is as good as a point, and NaN for the others."""
    low, high = found
    if margin.column_type.levels is not None:
        return np.where(low == high, low, np.nan)
    with np.errstate(all="ignore"):
        middle, width = (low + high) / 2, high - low
        is_point = width <= _NEGLIGIBLE_SHARE * np.minimum(np.abs(middle) + spread(margin) / 1e3, 100 * spread(margin))
        is_point |= np.abs(margin.score(high) - margin.score(low)) <= _NEGLIGIBLE_SCORES
        is_point &= width <= spread(margin) / 10  # far out, all scores are alike
        values = middle
        for decimals in (-np.floor(np.log10(width)), -np.ceil(np.log10(width))):  # the shorter number wins
            rounded = np.rint(middle * 10**decimals) / 10**decimals
            values = np.where((low <= rounded) & (rounded <= high), rounded, values)
    if (listed := atoms(margin)).size:
        nearest = listed.take(listed.searchsorted(low), mode="clip")
        values = np.where((low <= nearest) & (nearest <= high), nearest, values)
    return np.where(is_point, values, np.nan)


def atoms(margin: Margin) -> FloatArray:
    """The values at which a column's rows pile up."""
    return margin.steps.values[margin.steps.is_atom] if isinstance(margin, EmpiricalMargin) else np.empty(0)


def spread(margin: Margin) -> float:
    """A positive width on the scale of the variable's values."""
    if margin.n_scores > 1:
        return 1.0
    low, high = np.interp([-2, 2], *margin.curve)
    return float(high - low or margin.curve.values[-1] - margin.curve.values[0] or 1.0)


def _grid(margin: Margin) -> FloatArray:
    """Points between which a formula is taken to cross a value at most once."""
    middle = np.interp(_GRID_SCORES, *margin.curve)
    reach = spread(margin) * _GRID_REACH
    listed = margin.levels
    if listed is None and margin.column_type.whole:
        listed = np.rint(np.linspace(middle[0], middle[-1], MAX_LISTED_LEVELS))
    if listed is None or len(listed := np.unique(listed)) >= MAX_LISTED_LEVELS:
        listed = middle
    return np.unique(np.concatenate([middle[0] - reach, middle, listed, middle[-1] + reach, [0.0]]))


def _segments(grid: FloatArray, tests: Sequence[Test], n_rows: int) -> tuple[FloatArray, FloatArray, FloatArray]:
    """``[row, segment]``: the ends of the stretches in which no test changes, and a point inside each."""
    rows, before, after = map(np.concatenate, zip(*(_changes(grid, test, n_rows) for test in tests), strict=True))
    order = np.lexsort((before, rows))
    low = np.pad(_by_row(rows[order], after[order], n_rows, np.nan), [(0, 0), (1, 0)], constant_values=-np.inf)
    high = np.pad(_by_row(rows[order], before[order], n_rows, np.inf), [(0, 0), (0, 1)], constant_values=np.inf)
    return low, high, (np.maximum(low, grid[0]) + np.minimum(high, grid[-1])) / 2


def _changes(grid: FloatArray, test: Test, n_rows: int) -> tuple[IntArray, FloatArray, FloatArray]:
    """Each place at which a side of the test changes: its row, and the numbers just before and after."""
    found = []
    for start in range(0, n_rows, step := _CELLS_AT_ONCE // len(grid)):
        block = np.arange(start, min(start + step, n_rows))
        states = np.array([np.broadcast_to(side, (len(block), len(grid))) for side in test(block, grid[None])])
        sides, rows, cells = np.nonzero(states[..., 1:] != states[..., :-1])
        found.append((sides, rows + start, cells, states[sides, rows, cells]))
    sides, rows, cells, first = map(np.concatenate, zip(*found, strict=True))
    before, after, each = grid[cells], grid[cells + 1], np.arange(len(rows))
    bits = max(int(np.log2(_POINTS_PER_STEP / (len(rows) + 1))), 1)
    shares = np.arange(1, 2**bits) / 2**bits
    for _ in range(-(-_BITS // bits) if len(rows) else 0):
        inner = before[:, None] + (after - before)[:, None] * shares
        is_same = np.where(sides[:, None], *test(rows, inner)[::-1]) == first[:, None]
        if bits == 1:
            before, after = np.where(is_same[:, 0], inner[:, 0], before), np.where(is_same[:, 0], after, inner[:, 0])
        else:
            at, points = np.cumprod(is_same, axis=1).sum(axis=1), np.column_stack([before, inner, after])
            before, after = points[each, at], points[each, at + 1]
    return rows, before, after


def _by_row(rows: IntArray, values: FloatArray, n_rows: int, padding: float) -> FloatArray:
    """Values that are listed in the order of their rows, as a padded array."""
    counts = np.bincount(rows, minlength=n_rows)
    table = np.full((n_rows, counts.max(initial=1)), padding)
    table[rows, np.arange(len(rows)) - (counts.cumsum() - counts)[rows]] = values
    return table

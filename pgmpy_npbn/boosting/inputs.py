"""A variable as an input: each value becomes a position on a grid of knots, whose whole part is its bin."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy.special import ndtri

from pgmpy_npbn.tables import FloatArray

Positions = NDArray[np.float32]

MAX_KNOTS = 254  # a bin is one byte

_TAILS = 2.0 ** -np.array([6, 7, 8, 10])  # a smooth curve needs knots there, where quantiles lie far apart
_ROWS_PER_BIN, _LEAST_BINS, _MOST_BINS = 24, 32, 96  # finer bins give the trees more noise to fit, and cost time
_ROWS_PER_HEAP, _MOST_HEAPS = 4, 240  # values that repeat so often, like list prices or codes, get a knot each
_MANY_LEVELS = 32  # with fewer, a dense solver is as quick
_LEAST_NEW_VARIANCE = 1e-6
_LEAST_CORRELATION_WITH_SCORE = 0.93  # a value that is more skewed would leave a product to its few greatest rows


class Grid(NamedTuple):
    """Rising ``knots``. A category's are its codes, and a number's are quantiles with one more beyond each end."""

    knots: FloatArray
    is_category: bool

    @classmethod
    def of(cls, values: FloatArray, n_levels: int = 0) -> "Grid":
        """The grid for these values, none of them missing. With ``n_levels``, they are a category's codes."""
        if n_levels:
            return cls(np.arange(n_levels, dtype=np.float64), True)
        knots = np.unique(values)
        n_bins = min(max(len(values) // _ROWS_PER_BIN, _LEAST_BINS), _MOST_BINS)
        if len(knots) > max(n_bins, min(len(values) // _ROWS_PER_HEAP, _MOST_HEAPS)):
            probabilities = np.sort([*np.linspace(0, 1, n_bins + 1), *_TAILS, *(1 - _TAILS)])
            quantiles = np.sort(values)[np.rint(probabilities * (len(values) - 1)).astype(np.int64)]
            repeated = np.unique(quantiles[:-1][np.diff(quantiles) == 0])  # a pile gets a bin of its own
            knots = np.union1d(quantiles, knots.take(knots.searchsorted(repeated) + 1, mode="clip"))
        # A trend goes on past the ends, for as far again as the outer tenth of the knots reaches.
        inner = min(max(len(knots) // 6, 1), len(knots) - 1)
        low, high = 2 * knots[0] - knots[inner], 2 * knots[-1] - knots[-1 - inner]
        return cls(np.unique([max(low, knots[0] / 2) if knots[0] > 0 else low, *knots, high]), False)

    def positions(self, values: Any) -> Positions:
        """NaN stays."""
        return np.asarray(np.interp(values, self.knots, np.arange(len(self.knots))), dtype=np.float32)


@dataclass(frozen=True, eq=False)
class Feature:
    """An input's values in the training rows."""

    grid: Grid
    positions: Positions

    @classmethod
    def of(cls, values: FloatArray, n_levels: int = 0) -> "Feature":
        """The arguments are those of `Grid.of`."""
        grid = Grid.of(values, n_levels)
        return cls(grid, grid.positions(values))

    def take(self, rows: Any) -> "Feature":
        return Feature(self.grid, self.positions[rows])

    @property
    def has_many_levels(self) -> bool:
        """Whether it is a category whose indicators are left uncentred, so that they can be solved for one by one."""
        return self.grid.is_category and len(self.grid.knots) > _MANY_LEVELS

    @cached_property
    def is_heaped(self) -> bool:
        """Whether it is a number whose many values each have a knot."""
        return (
            not self.grid.is_category and self.basis.shape[1] < len(self.basis) - 3 and not (self.positions % 1).any()
        )

    @cached_property
    def basis(self) -> FloatArray:
        """``[knot, term]`` of the additive start: a category's indicators, or a number's normal score and its bends.

        The bends are what the value, its logarithm, a U and an S add to the score. The U has straight arms, like a
        natural spline: a square would carry a chance bend far past the rows, and a flat end would miss a true one.
        """
        knots, size = self.grid.knots, len(self.grid.knots)
        shares = np.bincount(np.rint(self.positions).astype(np.int64), minlength=size) / len(self.positions)
        if self.grid.is_category:
            return np.eye(size) if self.has_many_levels else np.eye(size) - shares
        ordered = np.sort(self.positions)
        ranks = sum(ordered.searchsorted(np.arange(size), side) for side in ("left", "right")) / 2 + 0.5
        ranks /= len(ordered) + 1
        values = (knots - knots[size // 2]) / max(np.ptp(knots), np.finfo(float).tiny)
        logs = np.log(knots) if knots[0] > 0 else np.log1p((knots - knots[0]) / np.diff(knots).min(initial=np.inf))
        terms = np.column_stack([ndtri(ranks), values, logs, np.hypot(ndtri(ranks), 0.5), (ranks - 0.5) ** 3])
        terms -= shares @ terms
        terms /= np.sqrt(np.maximum(shares @ terms**2, 1e-20))
        terms[:, 1:] -= terms[:, :1] * ((shares * terms[:, 0]) @ terms[:, 1:])
        is_new = shares @ terms**2 > _LEAST_NEW_VARIANCE
        return np.asarray(terms[:, is_new | (np.arange(5) == 0)])

    @cached_property
    def lines(self) -> FloatArray:
        """``[knot, term]`` for products: a category's indicators, or a number's value (if skewed, its score)."""
        if self.grid.is_category:
            return self.basis
        values = self._at_rows(self.grid.knots[:, None] / np.abs(self.grid.knots).max())[0]
        if not values.std() > 1e-12 or np.corrcoef(values, self.design[0])[0, 1] < _LEAST_CORRELATION_WITH_SCORE:
            return self.basis[:, :1]
        return np.asarray((self.grid.knots[:, None] / np.abs(self.grid.knots).max() - values.mean()) / values.std())

    @cached_property
    def design(self) -> FloatArray:
        """``[term, row]``: the `basis` at each row's position."""
        return self._at_rows(self.basis)

    @cached_property
    def line_design(self) -> FloatArray:
        """The same for the `lines`."""
        return self.design if self.grid.is_category else self._at_rows(self.lines)

    def _at_rows(self, table: FloatArray) -> FloatArray:
        bins, terms = self.positions.astype(np.int64), table.T
        return np.asarray(terms.take(bins, 1) + np.diff(terms, append=0).take(bins, 1) * (self.positions - bins))

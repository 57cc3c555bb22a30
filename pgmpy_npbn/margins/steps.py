"""A column as the steps of its quantile function, and the rule for when its ties matter."""

from functools import cached_property
from typing import NamedTuple

import numpy as np
from scipy.special import ndtri

from pgmpy_npbn.margins.ranks import RankedValues
from pgmpy_npbn.tables import BoolArray, FloatArray

MAX_KEPT_VALUES = 4096  # evenly spaced in score, they give any quantile to well within its sampling error

_TOLERATED_LOSS = 0.02  # of a score's variance. Mid-ranks then weaken a correlation by 1%, and are far quicker.
_HARMLESS_SHARE = 0.04  # even 25 ties of this size lose under 2%
_ROWS_SCREENED = 4096
_LEAST_ATOM_SHARE = 0.01  # a lighter tie is an interval so narrow that its middle serves
_LEAST_PILE, _LEAST_PILE_SHARE = 3, 0.001  # fewer equal values come from rounding alone
_FEW_WHOLE_NUMBERS = 20  # so few are a rating or a count, even where some occur only once
_MOST_DISCRETE_VALUES = 100


class Steps(NamedTuple):
    """Rising ``values``, each of which is the quantile from the probability ``start`` to ``end``, out of ``n`` rows.

    An atom is a value with a probability of its own, ``end - start``. As evidence it is an interval of scores.
    """

    values: FloatArray
    start: FloatArray
    end: FloatArray
    is_atom: BoolArray
    n: int

    @classmethod
    def of_ranks(cls, ranked: RankedValues) -> "Steps":
        """Each value at ``rank / (n + 1)``, and no atoms."""
        values, first, last = ranked
        n = int(last[-1])
        return cls(values, first / (n + 1.0), last / (n + 1.0), np.zeros(len(values), dtype=bool), n)

    def mid_scores(self) -> FloatArray:
        """The normal score of the middle of each step."""
        return np.asarray(ndtri((self.start + self.end) / 2))


class Tally:
    """A column's distinct ``values`` and the ``counts`` of rows that hold each. Of a long one, `MAX_KEPT_VALUES`.

    Missing values and rows without weight are left out.
    """

    def __init__(self, column: FloatArray, weights: FloatArray | None = None) -> None:
        self._cumulative: FloatArray | None = None
        if weights is not None:
            counted = (weights > 0) & ~np.isnan(column)
            column, weights = column[counted], weights[counted]
            # The floor keeps a row of next to no weight from vanishing in the sum.
            self._cumulative = np.append(0, np.cumsum(np.maximum(weights[column.argsort()], 1e-12 * weights.sum())))
        self._ranked = RankedValues.of_sample(column).thinned(MAX_KEPT_VALUES)
        self.values, first, last = self._ranked
        self.counts, self.n = last - first + 1, int(last[-1]) if len(last) else 0

    @cached_property
    def edges(self) -> FloatArray:
        """The weighted share of the rows below each value, and of those up to it."""
        ranks = np.array([self._ranked.first - 1, self._ranked.last])
        return ranks / self.n if self._cumulative is None else self._cumulative[ranks] / self._cumulative[-1]

    @cached_property
    def proportions(self) -> FloatArray:
        return np.asarray(self.edges[1] - self.edges[0])

    def is_tied(self) -> bool:
        """Whether one score per value would lose over 2% of the variance of the hidden score."""
        if len(self.values) == self.n:
            return False
        if (self.counts.max() / self.n if self._cumulative is None else self.proportions.max()) < _HARMLESS_SHARE:
            return False
        edges = ndtri(self.edges).clip(-40, 40)
        density = np.exp(-0.5 * edges**2) / np.sqrt(2 * np.pi)
        moments = edges * density
        within = self.proportions + moments[0] - moments[1] - (density[0] - density[1]) ** 2 / self.proportions
        return bool(within @ (1 - 1 / self.counts) > _TOLERATED_LOSS)  # a value that occurs once is no tie

    def atoms(self, whole: bool) -> BoolArray:
        """Of a tied column, all the values if it is discrete, and otherwise those at which rows pile up."""
        size = len(self.values)
        piles = (self.counts >= _LEAST_PILE) & (self.proportions >= _LEAST_ATOM_SHARE)
        mostly_repeated = size <= _MOST_DISCRETE_VALUES and np.count_nonzero(self.counts == 1) <= size / 2
        is_discrete = mostly_repeated or (whole and size <= _FEW_WHOLE_NUMBERS) or np.count_nonzero(~piles) < 2
        return np.asarray(piles | is_discrete)

    def piles_up(self, end: int) -> bool:
        """Whether rows pile up at the first (0) or the last (-1) value, as at a floor or a ceiling.

        The end must be about as common as its neighbour. In a tail that is merely rounded, it is the rarer.
        """
        count = self.counts.item(end)
        if count < max(_LEAST_PILE, self.n * _LEAST_PILE_SHARE):
            return False
        neighbour = self.counts.item(-2 if end else 1)
        return bool(count >= neighbour - 2 * neighbour**0.5)

    def steps(self, is_atom: BoolArray | None) -> Steps:
        """An atom keeps its exact share. Other values stand at ``rank / (n + 1)``, or its weighted counterpart."""
        if is_atom is None:
            if self._cumulative is None:
                return Steps.of_ranks(self._ranked)
            is_atom = np.zeros(len(self.values), dtype=bool)
        (below, upto), row = self.edges, self.proportions / self.counts * ~is_atom
        end = upto / (1 + row)
        return Steps(
            self.values, np.where(is_atom | (self.counts > 1), (below + row) / (1 + row), end), end, is_atom, self.n
        )


def is_tied(column: FloatArray, weights: FloatArray | None = None) -> bool:
    """Whether a column of numbers has ties enough to be treated as intervals of the score."""
    if weights is None and len(column) > 10 * _ROWS_SCREENED:  # a sample clears most columns without a long sort
        sample = Tally(column[np.random.default_rng(0).integers(len(column), size=_ROWS_SCREENED)])
        if sample.n > _ROWS_SCREENED / 2 and sample.proportions.max() < _HARMLESS_SHARE / 2:
            return False
    return Tally(column, weights).is_tied()

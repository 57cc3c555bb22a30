"""A column as the steps of its quantile function, and the rule for when its ties matter."""

from typing import NamedTuple

import numpy as np
from scipy.special import ndtri

from pgmpy_npbn.columns import MAX_LEVELS
from pgmpy_npbn.data import BoolArray, FloatArray, IntArray
from pgmpy_npbn.margins.ranks import RankedValues

MAX_KEPT_VALUES = 4096

_TOLERATED_LOSS = 0.02
_HARMLESS_SHARE = 0.04  # even 25 ties of this size lose under 2%
_LEAST_ATOM_SHARE = 0.01
_LEAST_PILE = 3
_FEW_WHOLE_NUMBERS = 20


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
        n = int(ranked.last[-1])
        return cls(ranked.values, ranked.first / (n + 1), ranked.last / (n + 1), np.zeros(len(ranked.values), bool), n)

    def mid_scores(self) -> FloatArray:
        """The normal score of the middle of each step."""
        return np.asarray(ndtri((self.start + self.end) / 2))


class Tally(NamedTuple):
    """A column's distinct ``values``, with the rows that hold each, and the weighted shares below it and up to it."""

    values: FloatArray
    counts: IntArray
    below: FloatArray
    upto: FloatArray
    n: int

    @classmethod
    def of(cls, column: FloatArray, weights: FloatArray | None = None) -> "Tally":
        """Count the observed values that have weight. Of a long column, `MAX_KEPT_VALUES` are kept."""
        if weights is not None:
            counted = (weights > 0) & ~np.isnan(column)
            column, weights = column[counted], weights[counted]
        values, first, last = RankedValues.of_sample(column).thinned(MAX_KEPT_VALUES)
        n, before = int(last[-1]) if len(last) else 0, first - 1
        if weights is None or n == 0:
            return cls(values, last - before, before / n, last / n, n)
        # The floor keeps a row of next to no weight from vanishing in the sum.
        shares = np.append(0, np.cumsum(np.maximum(weights[column.argsort()], 1e-12 * weights.sum())))
        return cls(values, last - before, shares[before] / shares[-1], shares[last] / shares[-1], n)

    def is_tied(self) -> bool:
        """Whether one score per value would lose over 2% of the variance of the hidden score."""
        shares = self.upto - self.below
        if len(shares) == self.n or shares.max() < _HARMLESS_SHARE:
            return False
        edges = ndtri([self.below, self.upto]).clip(-40, 40)
        density = np.exp(-0.5 * edges**2) / np.sqrt(2 * np.pi)
        within = shares + edges[0] * density[0] - edges[1] * density[1] - (density[0] - density[1]) ** 2 / shares
        return bool(within @ (1 - 1 / self.counts) > _TOLERATED_LOSS)  # a value that occurs once is no tie

    def atoms(self, whole: bool) -> BoolArray:
        """Of a tied column, all the values if it is discrete, and otherwise those at which rows pile up."""
        size = len(self.values)
        piles = (self.counts >= _LEAST_PILE) & (self.upto - self.below >= _LEAST_ATOM_SHARE)
        mostly_repeated = size <= MAX_LEVELS and np.count_nonzero(self.counts == 1) <= size / 2
        is_discrete = mostly_repeated or (whole and size <= _FEW_WHOLE_NUMBERS) or np.count_nonzero(~piles) < 2
        return piles | is_discrete

    def piles_up(self, end: int) -> bool:
        """Whether rows pile up at the first (0) or the last (-1) value, as at a floor or a ceiling."""
        count, next_count = self.counts[end], self.counts[-2 if end else 1]
        return bool(count >= _LEAST_PILE and count >= next_count - 2 * np.sqrt(next_count) and count > self.n / 1000)

    def steps(self, is_atom: BoolArray) -> Steps:
        """An atom keeps its exact share. Other values stand at ``rank / (n + 1)``, or its weighted counterpart."""
        row = (self.upto - self.below) / self.counts * ~is_atom
        end = self.upto / (1 + row)
        start = np.where(is_atom | (self.counts > 1), (self.below + row) / (1 + row), end)
        return Steps(self.values, start, end, is_atom, self.n)


def is_tied(column: FloatArray, weights: FloatArray | None = None) -> bool:
    """Whether a column of numbers has ties enough to be treated as intervals of the score."""
    return Tally.of(column, weights).is_tied()

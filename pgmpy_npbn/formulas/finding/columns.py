"""A table as the finders see it, and what they report."""

from collections.abc import Sequence
from functools import cached_property
from typing import NamedTuple

import numpy as np

from pgmpy_npbn.formulas.language import spell_name, spell_value
from pgmpy_npbn.formulas.precision import Precision
from pgmpy_npbn.tables import BoolArray, FloatArray, IntArray, Table
from pgmpy_npbn.tables.ranks import MIN_ROWS

_SAMPLE_ROWS = 4096  # show 20 rows of any value that half a percent hold


class Rule(NamedTuple):
    """A formula for the column ``child``. A gate is among its own ``parents``."""

    child: int
    parents: tuple[int, ...]
    text: str
    is_solvable: bool = True
    """Whether the child, with all its parents but one, gives that one."""


Relation = list[Rule]
"""One rule in each of the directions in which it can be written, the most natural first."""


class Columns:
    """Candidates are screened on a ``sample`` of the rows, and only those that pass are checked on all of them."""

    def __init__(self, table: Table) -> None:
        self.values, self.types, self.size = table.values, table.types, len(table.names)
        self.names = [spell_name(name) for name in table.names]
        n_rows, rng = len(table.values), np.random.default_rng(0)
        rows = (
            rng.permutation(n_rows)[:_SAMPLE_ROWS]
            if n_rows < 16 * _SAMPLE_ROWS
            else rng.integers(n_rows, size=_SAMPLE_ROWS)
        )
        self.sample = np.asfortranarray(table.values[rows])
        self.lows, self.highs = (extreme.reduce(table.values, initial=np.nan) for extreme in (np.fmin, np.fmax))
        self.varies = self.lows < self.highs
        for at in np.flatnonzero(np.count_nonzero(~np.isnan(self.sample), axis=0) < MIN_ROWS):
            self.varies[at] &= np.count_nonzero(~np.isnan(table.values[:, at])) >= MIN_ROWS
        self.has_labels = np.array([kind.levels is not None for kind in table.types], dtype=bool)
        self._precisions: dict[int, Precision] = {}

    @cached_property
    def n_distinct(self) -> IntArray:
        """In the sample."""
        return np.asarray((np.diff(np.sort(self.sample, axis=0), axis=0) > 0).sum(axis=0) + 1)

    @cached_property
    def is_binary(self) -> BoolArray:
        return np.asarray(self.varies & (self.n_distinct <= 2) & (self.lows == 0) & (self.highs == 1))

    def precision(self, at: int) -> Precision:
        if at not in self._precisions:
            self._precisions[at] = Precision.of(self.sample[:, at], self.types[at])
        return self._precisions[at]

    def errors(self, columns: Sequence[int], values: FloatArray) -> FloatArray:
        """`Precision.errors` of ``values[column, row]``."""
        return np.reshape(
            [self.precision(at).errors(own) for at, own in zip(columns, values, strict=True)], values.shape
        )

    def complete(self, *columns: int, sample: bool = False) -> FloatArray:
        """``[column, row]``, of the rows that have all these columns."""
        values = np.array([(self.sample if sample else self.values)[:, at] for at in columns])
        missing = np.isnan(values).any(axis=0)
        return values[:, ~missing] if missing.any() else values

    def spell(self, at: int, value: float) -> str:
        return spell_value(value, self.types[at])

    def as_number(self, at: int) -> str:
        """The column in arithmetic, where a pair of labels counts as 0 and 1."""
        return f"({self.names[at]} == {self.spell(at, 1)})" if self.has_labels[at] else self.names[at]


def shortest_between(low: float, high: float) -> float:
    """A number with few digits that is above ``low`` and at most ``high``."""
    if low < 0 <= high:
        return 0.0
    if low == 0:  # whatever is above zero
        return float(f"1e{np.floor(np.log10(high)):.0f}")
    middle = (low + high) / 2
    candidates = (float(f"{own:.{digits}e}") for digits in range(17) for own in (middle, high))
    return next((own for own in candidates if low < own <= high), high)

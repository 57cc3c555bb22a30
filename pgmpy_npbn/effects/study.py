"""The rows from which an effect is estimated."""

from collections.abc import Hashable
from typing import NamedTuple

import numpy as np

from pgmpy_npbn.boosting import Feature
from pgmpy_npbn.effects.regressions import CrossFitter
from pgmpy_npbn.tables import BoolArray, FloatArray, IntArray, Table

_MIN_ROWS = 4
_LEAST_CHANCE_RATIO = 0.1  # so that no row stands for more than ten times as many incomplete ones as the average does


class Study(NamedTuple):
    """The ``table`` has the treatment, the outcome and then what is held fixed. ``rows`` are places in the data."""

    table: Table
    rows: IntArray
    weights: FloatArray
    groups: IntArray

    @property
    def treatment(self) -> FloatArray:
        return self.table.values[:, 0]

    @property
    def outcome(self) -> FloatArray:
        return self.table.values[:, 1]

    @property
    def held_fixed(self) -> list[Hashable]:
        return self.table.names[2:]

    def take(self, kept: BoolArray) -> "Study":
        """These rows, with their weights at a mean of 1 and their groups numbered from 0."""
        if np.count_nonzero(kept) < _MIN_ROWS:
            holes = dict(zip(self.table.names, np.isnan(self.table.values).sum(axis=0).tolist(), strict=True))
            raise ValueError(
                f"An effect needs at least {_MIN_ROWS} rows that have every value, and there are "
                f"{np.count_nonzero(kept)}. The missing values per column are {holes}."
            )
        table, weights = Table(self.table.names, self.table.values[kept], self.table.types), self.weights[kept]
        return Study(table, self.rows[kept], weights / weights.mean(), np.unique_inverse(self.groups[kept])[1])

    def complete(self, rng: np.random.Generator) -> "Study":
        """The rows that have every value, weighted to stand for the rows like them that do not.

        Filling in a cause would let part of its influence through. This is unbiased unless the outcome itself has a
        say in which values are missing.
        """
        study = self.take((self.weights > 0) & ~np.isnan(self.treatment))
        for columns in (np.s_[2:], np.s_[1:2]):  # what is held fixed comes before the outcome, and helps to weight it
            is_missing = np.isnan(study.table.values)
            kept = np.asarray(~is_missing[:, columns].any(axis=1))
            if not kept.all():
                known = [at for at in np.flatnonzero(~is_missing.any(axis=0)).tolist() if at != 1]
                chances = study.regressions(rng, known).means(kept.astype(np.float64))
                weights = study.weights / np.maximum(chances, _LEAST_CHANCE_RATIO * kept.mean() + 1e-9)
                study = study._replace(weights=weights).take(kept)
        return study

    def regressions(self, rng: np.random.Generator, columns: list[int] | None = None) -> CrossFitter:
        """On these columns. By default, on those that are held fixed."""
        features = []
        for at in range(2, len(self.table.names)) if columns is None else columns:
            values, kind = self.table.values[:, at], self.table.types[at]
            if np.ptp(values) > 0:
                features.append(Feature.of(values, 0 if kind.ordered else len(kind.levels or ())))
        return CrossFitter.of(features, self.weights, self.groups, rng)

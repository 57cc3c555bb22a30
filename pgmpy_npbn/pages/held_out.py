"""Estimates for a table's own rows, each from a fit that did not see it. Any other would flatter the model."""

from __future__ import annotations

import threading
from collections.abc import Collection, Hashable
from concurrent.futures import Future
from contextlib import suppress
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from pgmpy_npbn.pages.variables import Outcome
from pgmpy_npbn.tables import FloatArray, IntArray, read_table

if TYPE_CHECKING:
    from pgmpy_npbn.network.model import Network

_FOLDS = 4  # as for the warehouse's stored estimates, so that a player has one figure in both
_MOST_FITTED_ROWS = 20_000  # someone is waiting, and more rows hardly change the order


def is_fitted_to(model: Network, data: pd.DataFrame, weights: FloatArray | None) -> bool:
    from pgmpy_npbn.dependence.options import hash_rows

    return model.fit_record.data_hash == hash_rows(read_table(data, model), weights)


class HeldOut:
    """The network, fitted again without each quarter of the rows or groups when that is first needed.

    A network that has not seen the rows answers for them as it is.
    """

    def __init__(
        self, model: Network, data: pd.DataFrame, groups: IntArray | None, weights: FloatArray, has_seen_rows: bool
    ) -> None:
        self._model, self._data, self._weights = model, data, weights
        self.is_refitted = has_seen_rows
        self.is_flattered = False  # a table can be too small to spare any rows
        self._shuffled = np.random.default_rng(0).permutation(len(data))
        has_groups = groups is not None and groups.max() >= _FOLDS - 1
        self._groups = groups if has_groups and model.fit_record.grouped else None
        self._folds = np.asarray(groups if has_groups else self._shuffled) % (_FOLDS if has_seen_rows else 1)
        self._models: dict[int, Network] = {} if has_seen_rows else {0: model}
        self._estimates: dict[Outcome, Future[FloatArray]] = {}
        self._locks = [threading.Lock() for _ in range(_FOLDS)]

    def model_for(self, position: int) -> Network:
        """The fit that did not see this row."""
        fold = int(self._folds[position])
        with self._locks[fold]:
            if fold not in self._models:
                self._models[fold] = self._fit_without(fold)
            return self._models[fold]

    def estimates(self, outcome: Outcome, hidden: Collection[Hashable]) -> Future[FloatArray]:
        """Each row's estimate from all its values but the ``hidden`` ones, worked out in the background."""
        future = self._estimates.setdefault(outcome, fresh := Future[FloatArray]())

        def work() -> None:
            try:
                future.set_result(self._estimate(outcome, hidden))
            except Exception as error:  # raised again in whoever asks for the result
                future.set_exception(error)

        if future is fresh:
            threading.Thread(target=work, name="estimates", daemon=True).start()  # a pool would delay Ctrl+C
        return future

    def _estimate(self, outcome: Outcome, hidden: Collection[Hashable]) -> FloatArray:
        target, estimates = [outcome.variable.name], np.empty(len(self._data))
        for fold in np.unique(self._folds):
            members = np.flatnonzero(self._folds == fold)
            model = self.model_for(members[0])
            rows = self._data.iloc[members, [name not in hidden for name in self._data.columns]]
            if outcome.level is None:
                estimates[members] = model.predict(rows, target).iloc[:, 0]
            else:
                estimates[members] = 100 * model.predict_probability(rows, target).iloc[:, outcome.level]
        return estimates

    def _fit_without(self, fold: int) -> Network:
        usable = (self._folds != fold) & (self._weights > 0)
        is_kept = np.zeros(len(usable), bool)
        is_kept[self._shuffled[usable[self._shuffled]][:_MOST_FITTED_ROWS]] = True
        kept, weights = self._data[is_kept], self._weights[is_kept]
        groups = None if self._groups is None else self._groups[is_kept]
        categories = [name for name, margin in self._model.margins.items() if margin.column_type.levels is not None]
        if all(kept[name].nunique() == self._data[name].nunique() for name in categories):
            with suppress(ValueError):
                return self._model.refit(kept, weights if np.ptp(weights) else None, groups=groups)
        with suppress(ValueError):  # slower, but it knows the labels of rows that have no weight
            return self._model.refit(self._data, self._weights * is_kept, groups=self._groups)
        self.is_flattered = True
        return self._model

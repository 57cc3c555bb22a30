"""Answers for whole tables, in which each row is evidence of its own."""

from collections.abc import Hashable
from typing import Any

import numpy as np
import pandas as pd
from scipy.special import ndtr, ndtri

from pgmpy_npbn.data import FloatArray, Table, as_frame, read_table, require_known
from pgmpy_npbn.inference.gaussian import condition_rows, copula_log_density
from pgmpy_npbn.margins.integrals import normal_means
from pgmpy_npbn.network.parameters import Parameters


class RowPosteriors:
    """The distribution of each of the ``targets`` in every row of a table, given that row's observed values."""

    def __init__(self, parameters: Parameters, table: Table, targets: list[Hashable]) -> None:
        scores = np.empty(table.values.shape, order="F")
        for name, column, out in zip(table.names, table.values.T, scores.T, strict=True):
            out[:] = parameters.margin(name).score(column)
        columns = parameters.positions(table.names)
        locations, sds = condition_rows(parameters.correlation, columns, scores, parameters.positions(targets))
        self._margins = [parameters.margin(name) for name in targets]
        self._locations, self._sds = locations.T, sds.T

    def means(self, target: int, rows: Any = slice(None)) -> FloatArray:
        curve = self._margins[target].curve
        return normal_means(curve, self._locations[target, rows], self._sds[target, rows])

    def quantiles(self, target: int, probabilities: FloatArray) -> FloatArray:
        """Shape (rows, probabilities)."""
        scores = self._locations[target, :, None] + self._sds[target, :, None] * ndtri(probabilities)
        return self._margins[target].value(scores)

    def percentiles(self, target: int, actual: FloatArray) -> FloatArray:
        """The probability of a lower value than ``actual``, plus half that of an equal one."""
        margin = self._margins[target]
        ends = np.array([margin.lowest_score(actual), margin.highest_score(actual)])
        ends = np.where(margin.extrapolates(actual), margin.score(actual), ends)
        return np.asarray(ndtr((ends - self._locations[target]) / self._sds[target]).mean(axis=0))


def read_rows(parameters: Parameters, data: Any) -> tuple[pd.DataFrame, Table]:
    """The data as a frame, and those of its columns that are variables of the network."""
    frame = as_frame(data)
    columns = frame.columns.tolist()
    known = [name for name in dict.fromkeys(columns) if name in parameters.index]
    if not known:
        require_known(columns, parameters.index)
    return frame, read_table(frame, known)


def predict_absent(parameters: Parameters, data: Any) -> tuple[pd.Index, list[Hashable], RowPosteriors]:
    """The data's index, the variables that it lacks, and their distributions."""
    frame, table = read_rows(parameters, data)
    present = set(table.names)
    absent = [name for name in parameters.names if name not in present]
    if not absent:
        raise ValueError("No missing variables in the data. Drop the columns to predict, or fill gaps with impute().")
    return frame.index, absent, RowPosteriors(parameters, table, absent)


def percentiles(parameters: Parameters, data: Any, variable: Hashable) -> pd.Series:
    """Where each row's value of ``variable`` lies in its distribution given the row's other values."""
    frame, table = read_rows(parameters, data)
    require_known([variable], parameters.index)
    require_known([variable], table.names, "column")
    column = table.names.index(variable)
    others = Table([name for name in table.names if name != variable], np.delete(table.values, column, axis=1))
    result = RowPosteriors(parameters, others, [variable]).percentiles(0, table.values[:, column])
    return pd.Series(result, frame.index, name=variable)


def impute(parameters: Parameters, data: Any) -> pd.DataFrame:
    """A copy of the data with the gaps in the network's variables filled by their means."""
    frame, table = read_rows(parameters, data)
    values, imputed = filled(parameters, table), frame.copy()
    for column in np.flatnonzero(np.isnan(table.values).any(axis=0)):
        imputed[table.names[column]] = values[:, column]
    return imputed


def filled(parameters: Parameters, table: Table) -> FloatArray:
    """The table's values, with each gap's mean given the rest of its row."""
    missing, values = np.isnan(table.values), table.values.copy()
    columns, rows = np.flatnonzero(missing.any(axis=0)), np.flatnonzero(missing.any(axis=1))
    posteriors = RowPosteriors(parameters, Table(table.names, values[rows]), [table.names[at] for at in columns])
    for target, column in enumerate(columns):
        values[missing[:, column], column] = posteriors.means(target, missing[rows, column])
    return values


def log_likelihood(parameters: Parameters, data: Any) -> float:
    """The log density of the observed values, summed over the rows."""
    values = read_table(data, parameters.names).values
    scores, total = np.full(values.shape, np.nan), 0.0
    for margin, column, out in zip(parameters.margins, values.T, scores.T, strict=True):
        observed = ~np.isnan(column)
        if observed.any():
            log_density, out[observed] = margin.log_density(column[observed])
            total += float(log_density.sum())
    return total + copula_log_density(parameters.correlation, scores)

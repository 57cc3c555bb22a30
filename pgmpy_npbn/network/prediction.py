"""Answers for users' frames, in which each row is evidence of its own."""

from collections.abc import Collection, Hashable
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from pgmpy_npbn.data import FloatArray, Table, as_frame, labels, read_table, require_known
from pgmpy_npbn.dependence import Bounds
from pgmpy_npbn.network import plausibility, rows
from pgmpy_npbn.network.evidence import Observations
from pgmpy_npbn.network.marginals import Marginal
from pgmpy_npbn.network.nodes import Node
from pgmpy_npbn.network.parameters import Parameters

_MEDIAN = np.array([0.5])
_SWEEPS_PER_IMPUTATION = 10
_CELLS_AT_ONCE = 1 << 22


class Prediction(NamedTuple):
    """A frame's rows, and what is asked about each."""

    parameters: Parameters
    index: pd.Index
    table: Table
    targets: list[Hashable]
    do: Observations

    @classmethod
    def of(cls, parameters: Parameters, data: Any, variables: list[Hashable] | None, do: Observations) -> "Prediction":
        """By default the targets are the variables that the frame lacks. Those and ``do`` hide the frame's own."""
        require_known(variables or (), parameters.nodes)
        if both := [name for name in variables or () if name in do]:
            raise ValueError(f"{both[0]!r} is set by do, so there is nothing to predict about it.")
        frame, table = read_rows(parameters, data, {*(variables or ()), *do})
        if variables is None:
            variables = [name for name in parameters.names if name not in table.names and name not in do]
            if not variables:
                raise ValueError(
                    "No missing variables in the data. Name those to predict with variables=, or fill missing values "
                    "with impute()."
                )
        return cls(parameters, frame.index, table, variables, do)

    def means(self) -> pd.DataFrame:
        def answer(answers: rows.Answers, node: Node) -> FloatArray:
            return rows.most_probable(answers, node) if node.has_labels else rows.means(answers, node.name)

        found = self._each_target(answer)
        return self._frame([node.shown(values) for node, values in found.items()], labels(self.targets))

    def quantiles(self, probabilities: FloatArray) -> pd.DataFrame:
        found = self._each_target(lambda answers, node: rows.quantiles(answers, node.name, probabilities))
        levels, codes = np.unique(probabilities, return_inverse=True)
        pairs = [np.arange(len(found)).repeat(len(codes)), np.tile(codes, len(found))]
        axis = pd.MultiIndex(
            [labels(self.targets), levels], pairs, names=["variable", "quantile"], verify_integrity=False
        )
        return self._frame([node.shown(column) for node, values in found.items() for column in values.T], axis)

    def probabilities(self) -> pd.DataFrame:
        found = self._each_target(lambda answers, node: answers.probabilities(node.name))
        names = [name for node in found for name in node.level_columns]
        return self._frame([column for values in found.values() for column in values.T], pd.Index(names))

    def keeping(self, has_answer: Any, otherwise: str) -> "Prediction":
        """Only the targets whose node passes the test, of which there must be one."""
        targets = [name for name in self.targets if has_answer(self.parameters.nodes[name])]
        if not targets:
            raise ValueError(f"None of {self.targets} {otherwise}.")
        return self._replace(targets=targets)

    def _each_target(self, answer: Any) -> dict[Node, FloatArray]:
        nodes = [self.parameters.nodes[name] for name in self.targets]
        parts = []
        for table in _in_blocks(self.parameters, self.table, len(nodes)):
            answers = rows.answer_rows(self.parameters, table, self.targets, {}, self.do)
            parts.append([answer(answers, node) for node in nodes])
        return dict(zip(nodes, map(np.concatenate, zip(*parts, strict=True)), strict=True))

    def _frame(self, columns: list[Any], axis: pd.Index) -> pd.DataFrame:
        if all(isinstance(column, np.ndarray) and column.dtype == np.float64 for column in columns):
            return pd.DataFrame(np.array(columns).T, self.index, axis, copy=False)
        return pd.DataFrame(dict(enumerate(columns)), self.index, copy=False).set_axis(axis, axis=1)


def read_rows(parameters: Parameters, data: Any, hidden: Collection[Hashable] = ()) -> tuple[pd.DataFrame, Table]:
    """The data as a frame, and those of its columns that are variables of the network."""
    frame = as_frame(data)
    columns = frame.columns.tolist()
    known = [name for name in dict.fromkeys(columns) if name in parameters.nodes]
    if not known:
        require_known(columns, parameters.nodes)
    return frame, _read_columns(parameters, frame, [name for name in known if name not in hidden])


def percentiles(parameters: Parameters, data: Any, variable: Hashable) -> pd.Series:
    """The probability of a lower value of ``variable`` than the row's own, plus half that of an equal one."""
    node, frame = parameters.node(variable), as_frame(data)
    node.require_order("percentiles")
    actual = _read_columns(parameters, frame, [variable]).values
    ends = np.hstack([node.lowest_score(actual), node.highest_score(actual)])
    ends = np.where(node.margin.extrapolates(actual), node.point(actual), ends)
    scores = parameters.scores_of([variable])
    found, start = np.empty(len(frame)), 0
    for table in _in_blocks(parameters, read_rows(parameters, frame, [variable])[1], 1):
        block = slice(start, start := start + len(table.values))
        given = parameters.dependence.condition_rows(
            parameters.bounds(table), parameters.scores_of(table.names), scores
        )
        found[block] = given.of(0).cdf(ends[block]).mean(axis=1)
    return pd.Series(found, frame.index, name=variable)


def impute(parameters: Parameters, data: Any, rng: np.random.Generator | None) -> pd.DataFrame:
    """A copy of the data with its missing values filled: at random if there is an ``rng``, or else by best guesses."""
    frame, table = read_rows(parameters, data)
    missing, imputed = np.isnan(table.values), frame.copy()
    incomplete = missing.any(axis=1)
    blocks = _in_blocks(parameters, Table(table.names, table.values[incomplete]), len(table.names))
    values = np.vstack(
        [_guessed(parameters, part) if rng is None else _drawn(parameters, part, rng) for part in blocks]
    )
    for at in np.flatnonzero(missing.any(axis=0)):
        name = table.names[at]
        imputed[name] = _filled(frame[name], parameters.nodes[name], values[missing[incomplete, at], at])
    return imputed


def extrapolates(parameters: Parameters, data: Any) -> pd.Series:
    """Per row, whether a value is outside its observed range, or the values together are unlike any fitted row."""
    frame, table = read_rows(parameters, data)
    scores, parts = parameters.scores_of(table.names), _in_blocks(parameters, table, 0)
    found = np.concatenate([plausibility.implausible(parameters, parameters.bounds(part), scores) for part in parts])
    for name, column in zip(table.names, table.values.T, strict=True):
        found |= parameters.nodes[name].margin.extrapolates(column)
    return pd.Series(found, frame.index, name="extrapolates")


def log_densities(parameters: Parameters, data: Any) -> pd.Series:
    """Per row, the log density of the observed values. A tied value counts with its probability."""
    frame = as_frame(data)
    values = _read_columns(parameters, frame, parameters.names).values
    total = np.zeros(len(values))
    low, high = np.empty((2, len(parameters.owners), len(values))).mT
    for node, column in zip(parameters.nodes.values(), values.T, strict=True):
        own, low[:, node.scores], high[:, node.scores] = node.margin.log_density(column)
        total += own
    total += parameters.dependence.copula_log_density(Bounds(low, high))
    return pd.Series(total, frame.index, name="log_likelihood")


def _read_columns(parameters: Parameters, frame: pd.DataFrame, names: list[Hashable]) -> Table:
    return read_table(frame, names, [parameters.nodes[name].margin.column_type for name in names])


def _in_blocks(parameters: Parameters, table: Table, n_targets: int) -> list[Table]:
    """The table in parts whose answers fit in memory, however many components there are."""
    step = _CELLS_AT_ONCE // (parameters.dependence.n_components * n_targets + len(table.names) + 1) + 1
    return [Table(table.names, table.values[start : start + step]) for start in range(0, len(table.values) or 1, step)]


def _guessed(parameters: Parameters, table: Table) -> FloatArray:
    """Means, but the median of a discrete number and the most probable level of a category: a possible value."""
    missing, values = np.isnan(table.values), table.values.copy()
    columns = np.flatnonzero(missing.any(axis=0))
    answers = rows.answer_rows(parameters, table, [table.names[at] for at in columns], {}, {})

    def guess(marginal: Marginal) -> FloatArray:
        return marginal.means() if marginal.node.margin.levels is None else marginal.quantiles(_MEDIAN)[:, 0]

    for at in columns:
        node, holes = parameters.nodes[table.names[at]], missing[:, at]
        found = rows.most_probable(answers, node, holes) if node.has_labels else answers.ask(node.name, guess, holes)
        values[holes, at] = found
    return values


def _drawn(parameters: Parameters, table: Table, rng: np.random.Generator) -> FloatArray:
    dependence = parameters.dependence.marginal(parameters.scores_of(table.names))
    scores = dependence.complete(parameters.bounds(table), rng, n_sweeps=_SWEEPS_PER_IMPUTATION)
    values, start = np.empty(table.values.shape), 0
    for name, column in zip(table.names, values.T, strict=True):
        node = parameters.nodes[name]
        own = scores[:, start : (start := start + len(node.scores))]
        column[:] = node.value(own if node.is_nominal else own[:, 0])
    return values


def _filled(column: pd.Series, node: Node, values: FloatArray) -> pd.Series:
    """The column with its missing values replaced, in its own dtype wherever that can hold them."""
    found, holes = pd.Series(node.decode(values)), column.isna().to_numpy()
    if isinstance(column.dtype, pd.CategoricalDtype):
        column = column.cat.add_categories([level for level in found.unique() if level not in column.cat.categories])
    elif node.has_labels and holes.all():  # an empty column is read as floats
        return found.set_axis(column.index)
    elif column.dtype.kind in "iub":
        found = found.astype(float).round()
    filled = column.copy()
    filled[holes] = found.astype(column.dtype).array
    return filled

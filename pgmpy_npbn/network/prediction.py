"""Answers for users' frames, in which each row is evidence of its own."""

from collections.abc import Callable, Collection, Hashable
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from pgmpy_npbn.dependence.joint import Joint, Observations
from pgmpy_npbn.dependence.marginals import Marginal
from pgmpy_npbn.dependence.nodes import Node
from pgmpy_npbn.tables import BoolArray, ColumnType, FloatArray, Table, as_frame, labels, read_table, require_known
from pgmpy_npbn.tables.columns import plain_column
from pgmpy_npbn.tables.times import zone_of

_MEDIAN = np.array([0.5])
_CELLS_AT_ONCE = 1 << 22


class Prediction(NamedTuple):
    """A frame's rows, and what is asked about each."""

    joint: Joint
    index: pd.Index
    table: Table
    targets: list[Hashable]
    do: Observations

    @classmethod
    def of(cls, joint: Joint, data: Any, variables: list[Hashable] | None, do: Observations) -> "Prediction":
        """By default the targets are the variables that the frame lacks. Those and ``do`` hide the frame's own."""
        require_known(variables or (), joint.nodes)
        if both := [name for name in variables or () if name in do]:
            raise ValueError(f"{both[0]!r} is set by do, so there is nothing to predict about it.")
        frame, table = read_rows(joint, data, {*(variables or ()), *do})
        if variables is None:
            variables = [name for name in joint.names if name not in table.names and name not in do]
            if not variables:
                raise ValueError(
                    "No missing variables in the data. Name those to predict with variables=, or fill missing values "
                    "with impute()."
                )
        return cls(joint, frame.index, table, variables, do)

    def means(self) -> pd.DataFrame:
        found = self._each_target(lambda each: each.most_probable() if each.node.has_labels else each.means())
        return self._frame([node.shown(values) for node, values in found.items()], labels(self.targets))

    def quantiles(self, probabilities: FloatArray) -> pd.DataFrame:
        found = self._each_target(lambda marginal: marginal.quantiles(probabilities))
        levels, codes = np.unique(probabilities, return_inverse=True)
        pairs = [np.arange(len(found)).repeat(len(codes)), np.tile(codes, len(found))]
        axis = pd.MultiIndex(
            [labels(self.targets), levels], pairs, names=["variable", "quantile"], verify_integrity=False
        )
        return self._frame([node.shown(column) for node, values in found.items() for column in values.T], axis)

    def probabilities(self) -> pd.DataFrame:
        found = self._each_target(lambda marginal: marginal.probabilities())
        names = [name for node in found for name in node.level_columns]
        return self._frame([column for values in found.values() for column in values.T], pd.Index(names))

    def keeping(self, has_answer: Callable[[Node], bool], otherwise: str) -> "Prediction":
        """Only the targets whose node passes the test, of which there must be one."""
        targets = [name for name in self.targets if has_answer(self.joint.nodes[name])]
        if not targets:
            raise ValueError(f"None of {self.targets} {otherwise}.")
        return self._replace(targets=targets)

    def _each_target(self, answer: Callable[[Marginal], FloatArray]) -> dict[Node, FloatArray]:
        nodes = [self.joint.nodes[name] for name in self.targets]
        parts = []
        for table in in_blocks(self.joint, self.table, len(nodes)):
            answers = self.joint.condition_rows(table, self.targets, {}, self.do)
            parts.append([answer(answers.marginal(name)) for name in self.targets])
        return dict(zip(nodes, map(np.concatenate, zip(*parts, strict=True)), strict=True))

    def _frame(self, columns: list[Any], axis: pd.Index) -> pd.DataFrame:
        if all(isinstance(column, np.ndarray) and column.dtype == np.float64 for column in columns):
            return pd.DataFrame(np.array(columns).T, self.index, axis, copy=False)
        return pd.DataFrame(dict(enumerate(columns)), self.index, copy=False).set_axis(axis, axis=1)


def read_rows(joint: Joint, data: Any, hidden: Collection[Hashable] = ()) -> tuple[pd.DataFrame, Table]:
    """The data as a frame, and those of its columns that are variables of the network."""
    frame = as_frame(data)
    columns = frame.columns.tolist()
    known = [name for name in dict.fromkeys(columns) if name in joint.nodes]
    if not known:
        require_known(columns, joint.nodes)
    return frame, _read_columns(joint, frame, [name for name in known if name not in hidden])


def percentiles(joint: Joint, data: Any, variable: Hashable) -> pd.Series:
    """The probability of a lower value of ``variable`` than the row's own, plus half that of an equal one."""
    node, frame = joint.node(variable), as_frame(data)
    node.require_order("percentiles")
    actual = _read_columns(joint, frame, [variable]).values[:, 0]
    found, start = np.empty(len(frame)), 0
    for table in in_blocks(joint, read_rows(joint, frame, [variable])[1], 1):
        block = slice(start, start := start + len(table.values))
        found[block] = joint.condition_rows(table, [variable], {}, {}).marginal(variable).percentiles(actual[block])
    return pd.Series(found, frame.index, name=variable)


def impute(joint: Joint, data: Any, rng: np.random.Generator | None) -> pd.DataFrame:
    """A copy of the data with its missing values filled: at random if there is an ``rng``, or else by best guesses."""
    frame, table = read_rows(joint, data)
    missing, imputed = np.isnan(table.values), frame.copy()
    incomplete = missing.any(axis=1)
    blocks = in_blocks(joint, Table(table.names, table.values[incomplete]), len(table.names))
    values = np.vstack([_guessed(joint, part) if rng is None else joint.complete(part, rng) for part in blocks])
    for at in np.flatnonzero(missing.any(axis=0)):
        name = table.names[at]
        kind = joint.nodes[name].margin.column_type
        imputed[name] = with_values(frame[name], kind, missing[:, at], values[missing[incomplete, at], at])
    return imputed


def extrapolates(joint: Joint, data: Any) -> pd.Series:
    """Per row, whether a value is outside its observed range, or the values together are unlike any fitted row."""
    frame, table = read_rows(joint, data)
    found = np.concatenate([joint.implausible(part, {}) for part in in_blocks(joint, table, 0)])
    for name, column in zip(table.names, table.values.T, strict=True):
        found |= joint.nodes[name].margin.extrapolates(column)
    return pd.Series(found, frame.index, name="extrapolates")


def log_densities(joint: Joint, data: Any) -> pd.Series:
    """Per row, the log density of the observed values. A tied value counts with its probability."""
    frame = as_frame(data)
    values = _read_columns(joint, frame, joint.names).values
    return pd.Series(joint.log_densities(values), frame.index, name="log_likelihood")


def _read_columns(joint: Joint, frame: pd.DataFrame, names: list[Hashable]) -> Table:
    return read_table(frame, names, [joint.nodes[name].margin.column_type for name in names])


def in_blocks(joint: Joint, table: Table, n_targets: int) -> list[Table]:
    """The table in parts whose answers fit in memory."""
    step = _CELLS_AT_ONCE // (joint.answer_size * n_targets + len(table.names) + 1) + 1
    return [Table(table.names, table.values[start : start + step]) for start in range(0, len(table.values) or 1, step)]


def _guessed(joint: Joint, table: Table) -> FloatArray:
    """Means, but the median of a discrete number and the most probable level of a category: a possible value."""
    missing, values = np.isnan(table.values), table.values.copy()
    columns = np.flatnonzero(missing.any(axis=0))
    answers = joint.condition_rows(table, [table.names[at] for at in columns], {}, {})
    for at in columns:
        marginal = answers.marginal(table.names[at], holes := missing[:, at])
        if marginal.node.has_labels:
            values[holes, at] = marginal.most_probable()
        else:
            is_discrete = marginal.node.margin.levels is not None
            values[holes, at] = marginal.quantiles(_MEDIAN)[:, 0] if is_discrete else marginal.means()
    return values


def with_values(column: pd.Series, kind: ColumnType, holes: BoolArray, values: FloatArray) -> pd.Series:
    """The column with these values in the ``holes``, in its own dtype wherever that can hold them."""
    if (plain := plain_column(column)) is not column:
        return with_values(plain, kind, holes, values).astype(column.dtype)
    found = pd.Series(kind.decode(values))
    if isinstance(column.dtype, pd.CategoricalDtype):
        known = column.cat.categories
        column = column.cat.add_categories([level for level in found.dropna().unique() if level not in known])
    elif (kind.levels is not None or kind.is_time) and column.isna().all():  # an empty column is read as floats
        return found.set_axis(np.flatnonzero(holes)).reindex(range(len(column))).set_axis(column.index)
    elif column.dtype.kind == "M" and zone_of(found.dtype) and not zone_of(column.dtype):
        found = found.dt.tz_localize(None)
    elif column.dtype.kind in "iub":
        found = found.astype(float).round()
    filled = column.copy()
    filled[holes] = found.astype(column.dtype).array
    return filled

"""A frame's rows as they would have been, had some variables been set."""

from collections.abc import Collection, Hashable, Mapping
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from pgmpy_npbn.dependence.joint import Joint
from pgmpy_npbn.dependence.nodes import Node
from pgmpy_npbn.network.evidence import read_value
from pgmpy_npbn.network.prediction import in_blocks, read_rows, with_values
from pgmpy_npbn.tables import BoolArray, ColumnType, FloatArray, Table
from pgmpy_npbn.tables.times import FINEST


def counterfactual(
    joint: Joint, data: Any, do: Mapping[Hashable, Any], held: Collection[Hashable], rng: np.random.Generator
) -> pd.DataFrame:
    """A copy of the data under ``do``, in which the ``held`` variables are set to their own values."""
    frame, table = read_rows(joint, data)
    places = {name: at for at, name in enumerate(joint.names)}
    actual = np.full((len(frame), len(places)), np.nan)
    actual[:, [places[name] for name in table.names]] = table.values
    settings = {name: np.full(len(frame), np.nan) for name in held}
    settings |= {name: _read_setting(joint.node(name), given, frame.index) for name, given in do.items()}

    imagined, start, result = actual.copy(), 0, frame.copy()
    has_come_to_apply = np.zeros(actual.shape, dtype=bool)  # such as the amount of a loan that the row did not have
    for block in in_blocks(joint, Table(joint.names, actual), len(places)) if len(frame) else ():
        rows = slice(start, start := start + len(block.values))
        own = joint.complete(block, rng) if any(np.isnan(x[rows]).any() for x in settings.values()) else block.values
        forced = {name: np.where(np.isnan(x[rows]), own[:, places[name]], x[rows]) for name, x in settings.items()}
        imagined[rows] = joint.counterfactual(own, forced, rng)
        has_come_to_apply[rows] = np.isnan(own) & ~np.isnan(imagined[rows])

    for name in table.names:
        kind, old, new = joint.nodes[name].margin.column_type, actual[:, places[name]], imagined[:, places[name]]
        changed = (new != old) & ~np.isnan(settings.get(name, old)) | has_come_to_apply[:, places[name]]
        if changed.any():
            write = _with_exact_values if name in do and kind.levels is None else with_values
            result[name] = write(frame[name], kind, changed, new[changed])
    return result


def _with_exact_values(column: pd.Series, kind: ColumnType, rows: BoolArray, values: FloatArray) -> pd.Series:
    """Values that are set are never rounded: 2.5 stays 2.5 in a column of whole numbers."""
    if kind.is_time:
        return with_values(column, replace(kind, subdivisions=FINEST), rows, values)
    if column.dtype.kind in "iub" and (kind.encode(ColumnType(dtype=column.dtype).decode(values)) != values).any():
        column = pd.Series(kind.encode(column), column.index)
    return with_values(column, ColumnType(), rows, values)


def _read_setting(node: Node, given: Any, index: pd.Index) -> FloatArray:
    """One value per row, with NaN where the row keeps its own."""
    if not isinstance(given, list | np.ndarray | pd.Series | pd.Index | pd.api.extensions.ExtensionArray):
        return np.full(len(index), read_value(node, given))
    if np.shape(given) != (len(index),):
        raise ValueError(f"do[{node.name!r}] must be one value, or one for each of the {len(index):,} rows.")
    if isinstance(given, pd.Series) and not given.index.equals(index):
        if not (given.index.is_unique and index.isin(given.index).all()):
            raise ValueError(f"The index of do[{node.name!r}] is not the data's. To go by position, give an array.")
        given = given.reindex(index)
    values = node.margin.column_type.encode(given, node.name)
    if np.isinf(values).any():
        raise ValueError(f"do[{node.name!r}] has infinite values.")
    return values

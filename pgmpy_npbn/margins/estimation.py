"""Each column's margin, estimated from that column alone."""

from collections.abc import Hashable, Mapping
from numbers import Real
from typing import Any, Literal

import numpy as np
from numpy.typing import ArrayLike

from pgmpy_npbn.margins.base import Margin
from pgmpy_npbn.margins.empirical import EmpiricalMargin
from pgmpy_npbn.margins.nominal import NominalMargin
from pgmpy_npbn.margins.steps import Steps, Tally
from pgmpy_npbn.tables import ColumnType, FloatArray, Table, require_known
from pgmpy_npbn.tables.columns import NUMBER

Ties = Literal["auto", "midrank"]
ValueBounds = tuple[float | None, float | None]

_OPEN: ValueBounds = (None, None)


def fit_margins(
    table: Table,
    weights: FloatArray | None = None,
    ties: Ties = "auto",
    bounds: Mapping[Any, ValueBounds] | None = None,
) -> list[Margin]:
    """The margin of each of a table's columns."""
    require_ties(ties)
    checked = _read_bounds(table, {} if bounds is None else bounds)
    columns = zip(table.names, table.values.T, table.types, strict=True)
    return [fit_margin(column, kind, weights, ties, checked.get(name, _OPEN), name) for name, column, kind in columns]


def fit_margin(
    column: ArrayLike,
    column_type: ColumnType = NUMBER,
    weights: FloatArray | None = None,
    ties: Ties = "auto",
    bounds: ValueBounds = _OPEN,
    name: Hashable = None,
) -> Margin:
    """The margin of one encoded column. Labels are always intervals of the score, whatever ``ties`` says."""
    tally = Tally(np.asarray(column, dtype=np.float64), weights)
    if len(tally.values) < 2:
        raise ValueError(f"Column {name!r} is constant or empty, so it depends on nothing. Drop it.")
    if column_type.n_scores > 1:
        proportions = np.bincount(tally.values.astype(np.int64), tally.proportions, column_type.n_scores + 1)
        return NominalMargin.from_proportions(np.asarray(proportions, dtype=np.float64), column_type)
    if column_type.levels is not None:
        steps = tally.steps(np.ones(len(tally.values), dtype=bool))
    else:
        steps = tally.steps(tally.atoms(column_type.whole) if ties == "auto" and tally.is_tied() else None)
    return EmpiricalMargin(steps, _limits(tally, steps, bounds, name), column_type)


def require_ties(ties: object) -> None:
    """Refuse an unknown treatment of ties."""
    if ties not in ("auto", "midrank"):
        raise ValueError(f"ties must be 'auto' or 'midrank', got {ties!r}.")


def _limits(tally: Tally, steps: Steps, bounds: ValueBounds, name: Hashable) -> tuple[float, float]:
    least, greatest = float(tally.values[0]), float(tally.values[-1])
    low = float(bounds[0]) if bounds[0] is not None else 0.0 if least >= 0 else -np.inf
    high = float(bounds[1]) if bounds[1] is not None else np.inf
    if least < low or greatest > high:
        raise ValueError(f"Column {name!r} runs from {least:g} to {greatest:g}, which is outside its bounds {bounds}.")
    is_binary = len(tally.values) == 2
    return (
        least if is_binary or steps.is_atom[0] or tally.piles_up(0) else low,
        greatest if is_binary or steps.is_atom[-1] or tally.piles_up(-1) else high,
    )


def _read_bounds(table: Table, bounds: Mapping[Any, Any]) -> dict[Hashable, ValueBounds]:
    if not isinstance(bounds, Mapping):
        raise ValueError(f"bounds must map variables to (low, high), such as {{'share': (0, 100)}}, got {bounds!r}.")
    require_known(bounds, table.names)
    for name, ends in bounds.items():
        is_pair = isinstance(ends, tuple | list | np.ndarray) and len(ends) == 2
        if not is_pair or not all(end is None or (isinstance(end, Real) and not np.isnan(float(end))) for end in ends):
            raise ValueError(f"bounds[{name!r}] must be (low, high), each a number or None, got {ends!r}.")
        if table.types[table.names.index(name)].levels is not None:
            raise ValueError(f"bounds[{name!r}] cannot apply: the column holds labels, not numbers.")
    return {name: (low, high) for name, (low, high) in bounds.items()}

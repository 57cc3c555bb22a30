"""Ranks and normal scores, and the columns that have none to learn from."""

import math
from collections.abc import Callable, Iterator

import numpy as np
from scipy.special import ndtri

from pgmpy_npbn.tables import FloatArray, IntArray, Table

MIN_ROWS = 5
MOST_NUMERIC_KEYS = 30  # more, and a number is a measurement, even if it happens to name its group

_CELLS_SORTED_AT_ONCE = 1 << 16
_ROWS_SCREENED_FOR_COPIES = 128
# Rows outside the commonest value. Short columns can rise together by chance, but they seldom tie together.
_TIED_ROWS_THAT_PROVE_A_COPY, _ROWS_THAT_PROVE_A_COPY = 12, 60
_LEAST_COVERED = 0.95  # gaps at random leave a few of a column's outermost values without a partner


def winsorized(scores: FloatArray, n: int) -> FloatArray:
    """The normal scores of a column of ``n`` values, with tails clipped as Liu, Lafferty and Wasserman (2009) do."""
    tail = 1 / (4 * n**0.25 * math.sqrt(math.pi * math.log(n))) if n > 1 else 0.0
    return np.asarray(scores.clip(ndtri(tail), ndtri(1 - tail)))


def mid_ranks(values: FloatArray) -> FloatArray:
    """Rank each column among its observed values, from 1. Ties share their mean rank, and NaN stays."""
    return _map_ranks(values, lambda ranks, _: ranks)


def normal_scores(values: FloatArray, winsorize: bool = False) -> FloatArray:
    """Replace each value by the normal quantile of ``mid-rank / (n + 1)`` in its column. NaN stays."""

    def score(ranks: FloatArray, n: int) -> FloatArray:
        scores = np.asarray(ndtri(ranks / (n + 1)))
        return winsorized(scores, n) if winsorize else scores

    return _map_ranks(values, score)


def refuse_unlearnable(table: Table, weights: FloatArray | None = None) -> None:
    """Refuse columns whose dependence cannot be learned: too short, constant, or copies of each other."""
    table = table.counted(weights)
    _refuse_uninformative(table)
    for first, second in monotone_copies(table):
        raise ValueError(
            f"Columns {table.names[first]!r} and {table.names[second]!r} are monotone copies of each other: "
            "they put the rows in the same or the opposite order. Drop one of them, or let from_data make it a formula."
        )


def monotone_copies(table: Table) -> Iterator[tuple[int, int]]:
    """The pairs of columns that put the rows in the same or the opposite order, by more than chance.

    One of each pair can be written as a formula of the other, so `from_data` never meets them.
    """
    # Copies rise and fall together from row to row. A few rows clear nearly every pair at the cost of one product.
    steps = np.sign(np.diff(table.values[:: max(1, len(table.values) // _ROWS_SCREENED_FOR_COPIES)], axis=0))
    known = np.isfinite(steps)
    steps[~known] = 0
    moves = np.abs(steps).T @ known
    suspects = (np.abs(steps.T @ steps) == moves) & (moves == moves.T)
    for first, second in np.argwhere(np.triu(suspects, 1)).tolist():
        both = table.values[:, [first, second]]
        pair = both[~np.isnan(both).any(axis=1)]
        counts = np.unique(pair[:, 0], return_counts=True)[1]
        if is_proven_copy(counts) and not is_trend(pair[:, 0]) and _ranks_agree(pair):
            has_labels = any(table.types[at].levels for at in (first, second))
            if all(covers(np.unique(pair[:, at]), both[:, at], has_labels, wholly=True) for at in (0, 1)):
                yield first, second


def is_proven_copy(counts: IntArray) -> bool:
    """Whether columns that group and order the rows alike, with these counts per value, do so by more than chance."""
    needed = _TIED_ROWS_THAT_PROVE_A_COPY if len(counts) <= counts.sum() / 2 else _ROWS_THAT_PROVE_A_COPY
    return bool(counts.sum() - counts.max(initial=0) >= needed)


def is_trend(column: FloatArray) -> bool:
    """Whether the column rises, or falls, in every row. Any two such agree in rank, however long they are."""
    steps = np.diff(column)
    return bool((steps > 0).all() or (steps < 0).all())


def covers(shared: FloatArray, column: FloatArray, has_labels: bool, wholly: bool = False) -> bool:
    """Whether a column's distinct values in some rows stand for nearly all its others.

    A look-up or a curve that is learned from those rows says nothing of the rest. Many numbers need only span the
    others. Labels and few numbers must be the same, and ``wholly`` allows those no exception.
    """
    known = column[~np.isnan(column)]
    if has_labels or len(shared) <= MOST_NUMERIC_KEYS:
        return bool(np.isin(known, shared).mean() >= (1 if wholly else _LEAST_COVERED))
    return bool(np.mean((shared[0] <= known) & (known <= shared[-1])) >= _LEAST_COVERED)


def _map_ranks(values: FloatArray, function: Callable[[FloatArray, int], FloatArray]) -> FloatArray:
    """Apply ``function(mid-ranks, observed count)`` per column. Only 2n - 1 ranks exist, so it is tabulated."""
    n_rows = len(values)
    columns = np.atleast_2d(values.T)
    result = np.empty(columns.shape)
    tabulated, table = -1, np.empty(0)
    step = max(1, _CELLS_SORTED_AT_ONCE // max(n_rows, 1))
    for start in range(0, len(columns) if n_rows else 0, step):
        block = np.ascontiguousarray(columns[start : start + step])
        missing = np.isnan(block)
        block = np.where(missing, np.inf, block) if missing.any() else block  # NaN would leave numpy's fast sort
        orders = block.argsort(axis=1)
        slots = _rank_slots(np.take_along_axis(block, orders, axis=1))
        for out, order, slot, n in zip(result[start:], orders, slots, n_rows - missing.sum(axis=1), strict=False):
            if n != tabulated:
                tabulated, table = n, np.append(function(np.arange(2, 2 * n + 1) / 2, int(n)), np.nan)
            out[order] = table.take(slot, mode="clip")  # missing values sort last, and so take the NaN
    return result.T.reshape(values.shape)


def _rank_slots(ordered: FloatArray) -> IntArray:
    """``2 * mid-rank - 2`` along each sorted row: the first plus the last position of each run of ties."""
    n = ordered.shape[1]
    starts_run = np.ones(ordered.shape, dtype=bool)
    np.not_equal(ordered[:, 1:], ordered[:, :-1], out=starts_run[:, 1:])
    if starts_run.all():
        return np.broadcast_to(np.arange(0, 2 * n, 2), ordered.shape)
    starts = np.flatnonzero(starts_run)
    lengths = np.diff(starts, append=ordered.size)
    return np.repeat(2 * (starts % n) + lengths - 1, lengths).reshape(ordered.shape)


def _refuse_uninformative(table: Table) -> None:
    n_rows, n_columns = table.values.shape
    if n_columns == 0:
        raise ValueError(f"The data has 0 feature(s) (shape=({n_rows}, 0)) while a minimum of 1 is required.")
    if n_rows < MIN_ROWS:
        raise ValueError(f"Too few rows: the data has {n_rows} sample(s), and at least {MIN_ROWS} are needed.")
    observed = n_rows - np.isnan(table.values).sum(axis=0)
    lows, highs = np.fmin.reduce(table.values), np.fmax.reduce(table.values)
    for name, kind, count, low, high in zip(table.names, table.types, observed, lows, highs, strict=True):
        if count < MIN_ROWS:
            raise ValueError(f"Too few rows: column {name!r} has {count} values, and at least {MIN_ROWS} are needed.")
        if low == high:
            value = kind.decode([low])[0] if kind.is_time else f"{low:g}"
            value = value if kind.levels is None else repr(kind.levels[int(low)])
            raise ValueError(f"Column {name!r} is constant (always {value}), so it depends on nothing. Drop it.")


def _ranks_agree(pair: FloatArray) -> bool:
    first, second = (mid_ranks(pair) - (len(pair) + 1) / 2).T
    return np.array_equal(first, second) or np.array_equal(first, -second)

"""Ranks and normal scores, and the columns that have none to learn from."""

import math
from collections.abc import Callable, Iterator

import numpy as np
from scipy.special import ndtri

from pgmpy_npbn.tables import FloatArray, IntArray, Table

MIN_ROWS = 5

_CELLS_SORTED_AT_ONCE = 1 << 16
_ROWS_SCREENED_FOR_COPIES = 128
# Rows outside the commonest value. Columns can rise together for decades, but they seldom tie together by chance.
_TIED_ROWS_THAT_PROVE_A_COPY, _ROWS_THAT_PROVE_A_COPY = 12, 60
_ROWS_THAT_PROVE_A_LINE = 10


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


def refuse_unlearnable(table: Table) -> None:
    """Refuse columns whose dependence cannot be learned: too short, constant, or copies of each other."""
    _refuse_uninformative(table)
    for first, second in _monotone_copies(table.values):
        raise ValueError(
            f"Columns {table.names[first]!r} and {table.names[second]!r} are monotone copies of each other: "
            "they put the rows in the same or the opposite order. Drop one of them, or let from_data make it a formula."
        )


def is_proven_copy(counts: IntArray) -> bool:
    """Whether columns that group and order the rows alike, with these counts per value, do so by more than chance."""
    needed = _TIED_ROWS_THAT_PROVE_A_COPY if len(counts) <= counts.sum() / 2 else _ROWS_THAT_PROVE_A_COPY
    return bool(counts.sum() - counts.max(initial=0) >= needed)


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
            value = f"{low:g}" if kind.levels is None else repr(kind.levels[int(low)])
            raise ValueError(f"Column {name!r} is constant (always {value}), so it depends on nothing. Drop it.")


def _monotone_copies(values: FloatArray) -> Iterator[tuple[int, int]]:
    """The pairs of columns that put the rows in the same or the opposite order, by more than chance."""
    # Copies rise and fall together from row to row. A few rows clear nearly every pair at the cost of one product.
    steps = np.sign(np.diff(values[:: max(1, len(values) // _ROWS_SCREENED_FOR_COPIES)], axis=0))
    known = np.isfinite(steps)
    steps[~known] = 0
    moves = np.abs(steps).T @ known
    suspects = (np.abs(steps.T @ steps) == moves) & (moves == moves.T)
    for first, second in np.argwhere(np.triu(suspects, 1)):
        pair = values[:, [first, second]]
        pair = pair[~np.isnan(pair).any(axis=1)]
        counts = np.unique(pair[:, 0], return_counts=True)[1]
        if len(counts) > 1 and _ranks_agree(pair) and (is_proven_copy(counts) or _is_line(pair, counts)):
            yield int(first), int(second)


def _ranks_agree(pair: FloatArray) -> bool:
    first, second = (mid_ranks(pair) - (len(pair) + 1) / 2).T
    return bool(first.any()) and (np.array_equal(first, second) or np.array_equal(first, -second))


def _is_line(pair: FloatArray, counts: IntArray) -> bool:
    return len(counts) >= _ROWS_THAT_PROVE_A_LINE and bool(abs(np.corrcoef(pair.T)[0, 1]) > 1 - 1e-14)

"""The choice between two views of a table: its hidden normal scores, and blocks of terms of its values.

In a Gaussian copula a child follows its parent's hidden score. That suits ratings, and needs one slope per arc. It is
wrong for a curve, and for a true category, whose effects stay correlated given its value. Blocks suit those, but lose
power elsewhere, so they are used only where the table calls for them.
"""

from collections.abc import Callable

import numpy as np

from pgmpy_npbn.latent import ScoreTable
from pgmpy_npbn.latent.blocks import BlockTable
from pgmpy_npbn.latent.curves import DEGREE, HINT, curvature, polynomials
from pgmpy_npbn.search.sample import SampleSearch
from pgmpy_npbn.tables import ColumnType, FloatArray, IntArray, Table
from pgmpy_npbn.tables.ranks import refuse_unlearnable

Climb = Callable[[ScoreTable], SampleSearch]

# More rows would only show correlations under 0.02, and ties and blocks cost far more per row than exact scores do.
MAX_ROWS = 50_000
_MOST_CELLS, _LEAST_ROWS = 10_000_000, 5_000  # a wide table gets fewer rows, to keep its terms within 80 MB
MAX_COLUMNS = 500  # the test for curves holds nine products for each pair

_YES_OR_NO = ColumnType((False, True))


def choose_search(
    table: Table,
    weights: FloatArray | None,
    always_blocks: bool,
    climb: Climb,
    rng: np.random.Generator,
) -> tuple[SampleSearch, IntArray | None]:
    """Return the better view's search, before any structural EM, and the rows that it read if it left some out."""
    refuse_unlearnable(table, weights)
    n_terms = sum(max(kind.n_scores, DEGREE) for kind in table.types)
    n_rows = min(MAX_ROWS, max(_MOST_CELLS // n_terms, _LEAST_ROWS))
    rows = _random_rows(table, n_rows, rng) if len(table.values) > n_rows else None
    sample, sample_weights = table, weights
    if rows is not None:
        sample = Table(table.names, table.values[rows], table.types)
        sample_weights = None if weights is None else weights[rows] / weights[rows].mean()
    is_category = np.array([kind.n_scores > 1 for kind in table.types])
    scores = ScoreTable.ranked(_with_two_levels(sample, sample_weights), sample_weights)
    terms = polynomials(scores.scores, sample_weights)
    curves = np.full(len(is_category), np.inf if always_blocks else 0)
    if not always_blocks and len(curves) <= MAX_COLUMNS:
        curves = curvature(scores, terms)
    if curves.max() <= 1 and not scores.tied.any():
        return climb(scores if rows is None else ScoreTable.ranked(table, weights)), None

    by_blocks = climb(BlockTable(sample, scores, terms, curves > HINT))
    if curves.max() > 1 or (by_blocks.graph | by_blocks.graph.T)[is_category].any():
        return by_blocks, rows
    # Either view needs extra arcs to mimic the other, so the sparser graph tells which is right.
    by_scores = climb(scores)
    return by_blocks if by_blocks.graph.sum() < by_scores.graph.sum() else by_scores, rows


def _random_rows(table: Table, n_rows: int, rng: np.random.Generator) -> IntArray:
    """Random rows, and those with each column's extremes, so that no column becomes constant."""
    ends = [np.argmax(column == extreme.reduce(column)) for column in table.values.T for extreme in (np.fmin, np.fmax)]
    return np.union1d(rng.choice(len(table.values), n_rows, replace=False), ends)


def _with_two_levels(table: Table, weights: FloatArray | None) -> Table:
    """The table with each unordered category as its most common level against the rest, which is one score."""
    if all(kind.n_scores == 1 for kind in table.types):
        return table
    values = table.values.copy(order="F")
    for column, kind in zip(values.T, table.types, strict=True):
        if kind.n_scores > 1:
            seen = ~np.isnan(column)
            totals = np.bincount(column[seen].astype(np.int64), None if weights is None else weights[seen], 1)
            column[seen] = column[seen] == totals.argmax()
    return Table(table.names, values, [kind if kind.n_scores == 1 else _YES_OR_NO for kind in table.types])

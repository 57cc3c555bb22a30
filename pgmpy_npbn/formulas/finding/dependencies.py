"""Columns that another one determines, by no known function: look-ups, cuts, and copies along any rising curve."""

from collections.abc import Iterator

import numpy as np

from pgmpy_npbn.formulas.finding.columns import Columns, Relation, Rule, shortest_between
from pgmpy_npbn.formulas.language import spell_value
from pgmpy_npbn.tables import BoolArray, FloatArray, IntArray
from pgmpy_npbn.tables.columns import MAX_LEVELS
from pgmpy_npbn.tables.ranks import MOST_NUMERIC_KEYS, covers, is_proven_copy, is_trend

# Rows that could have broken a rule and did not, outside the column's commonest value. Of a strong association with
# 15% of exceptions, one in a hundred gets this far.
_TELLING_ROWS = 30
# A cut hangs on the few rows at its edge, and so needs more of them.
_LEAST_ROWS_FOR_A_CUT, _LEAST_ROWS_ON_A_SIDE = 100, 10
# Clusters are apart too, and their label is their cause. At a cut the gap is an ordinary one among its neighbours.
_NEIGHBOURS, _WIDEST_GAP = 10, 0.4
_SCREENS = (48, 512, None)  # rows: the first few clear nearly every pair
_MOST_KNOTS = 600  # fit in a formula's characters


def dependencies(columns: Columns, is_settled: BoolArray) -> Iterator[Relation]:
    """Of the columns that are not settled, by their simplest source first."""
    sources = sorted(
        np.flatnonzero(columns.varies).tolist(), key=lambda at: (columns.n_distinct[at], not columns.has_labels[at], at)
    )
    for parent in sources:
        for child in _suspects(columns, parent, np.flatnonzero(columns.varies & ~is_settled)).tolist():
            if rule := _rule(columns, parent, child):
                back = (
                    _rule(columns, child, parent) if columns.n_distinct[parent] == columns.n_distinct[child] else None
                )
                yield [rule, back] if back else [rule]


def _suspects(columns: Columns, parent: int, others: IntArray) -> IntArray:
    """The columns that never change between rows with one value of the parent, nor more often than a cut would."""
    others, is_key = others[others != parent], _is_key(columns, parent)
    for size in _SCREENS:
        if not len(others):
            break
        x = columns.sample[:size, parent]
        order = x.argsort()[: np.count_nonzero(~np.isnan(x))]
        steps = np.diff(columns.sample[:size, others][order], axis=0)
        rises, falls = steps > 0, steps < 0
        fits = ~(rises | falls)[np.diff(x[order]) == 0].any(axis=0)
        if not is_key:
            n_rises, n_falls = rises.sum(axis=0), falls.sum(axis=0)
            fits &= (
                (n_rises == 0)
                | (n_falls == 0)
                | columns.has_labels[others] & (n_rises + n_falls < columns.n_distinct[others])
            )
        others = others[fits]
    return np.asarray(others)


def _is_key(columns: Columns, at: int) -> bool:
    return bool(columns.has_labels[at] or columns.n_distinct[at] <= MOST_NUMERIC_KEYS)


def _rule(columns: Columns, parent: int, child: int) -> Rule | None:
    x, y = columns.complete(parent, child)
    keys, first, codes, counts = np.unique(x, return_index=True, return_inverse=True, return_counts=True)
    results = y[first]
    if len(keys) < 2 or (results[codes] != y).any() or len(levels := np.unique(results)) < 2:
        return None
    if len(levels) == len(x) and is_trend(x):
        return None
    by_label, gives_labels = columns.has_labels[[parent, child]]
    # A look-up of labels can say "missing" for the keys that it has not seen.
    has_all_keys = (by_label and gives_labels) or covers(keys, columns.values[:, parent], by_label)
    if not has_all_keys or not covers(levels, columns.values[:, child], gives_labels, wholly=True):
        return None
    repeats = np.bincount(levels.searchsorted(results), counts - 1)
    changes = np.flatnonzero(np.diff(results))
    is_monotone = abs(np.sign(np.diff(results)[changes]).sum()) == len(changes)
    is_copy = len(levels) == len(keys) and is_proven_copy(counts) and (is_monotone or len(keys) <= len(x) / 2)
    is_repeated = is_copy or repeats.sum() - repeats.max() >= _TELLING_ROWS

    if by_label:
        text = _look_up_text(columns, parent, child, keys, results)
        return Rule(child, (parent,), text, is_copy) if is_repeated else None
    is_listed = is_repeated and len(keys) <= MOST_NUMERIC_KEYS
    if is_monotone and not (gives_labels or is_listed) and (is_copy or len(levels) > MAX_LEVELS):
        return Rule(child, (parent,), _curve_text(columns, parent, child, keys, results))
    is_cut = len(changes) == len(levels) - 1 and (is_monotone or gives_labels)
    if is_listed or (is_cut and (is_copy or _has_edges(keys, counts, changes))):
        return Rule(child, (parent,), _cut_text(columns, parent, child, keys, results), is_copy)
    return None


def _look_up_text(columns: Columns, parent: int, child: int, x: FloatArray, y: FloatArray) -> str:
    """A label that never came with a value has none."""
    if columns.types[parent].levels == columns.types[child].levels and np.array_equal(x, y):
        return columns.names[parent]
    labels = columns.values[:, parent]
    pairs = dict.fromkeys(np.unique(labels[~np.isnan(labels)]), np.nan) | dict(zip(x, y, strict=True))
    listing = ", ".join(f"{columns.spell(parent, key)}: {columns.spell(child, own)}" for key, own in pairs.items())
    return f"{{{listing}}}[{columns.names[parent]}]"


def _cut_text(columns: Columns, parent: int, child: int, x: FloatArray, y: FloatArray) -> str:
    changes, name = np.flatnonzero(np.diff(y)), columns.names[parent]
    edges, results = [spell_value(shortest_between(x[at], x[at + 1])) for at in changes], y[[*changes, -1]]
    match [] if columns.has_labels[child] else results.tolist():
        case [0, 1]:
            return f"{name} > 0" if x[changes[0]] == 0 else f"{name} >= {edges[0]}"
        case [1, 0]:
            return f"{name} <= 0" if x[changes[0]] == 0 else f"{name} < {edges[0]}"
        case [0, 1, 0]:
            return f"{edges[0]} <= {name} < {edges[1]}"
    return f"cut({name}, [{', '.join(edges)}], [{', '.join(columns.spell(child, own) for own in results)}])"


def _has_edges(keys: FloatArray, counts: IntArray, changes: IntArray) -> bool:
    """Whether the rows come up to the edges from both sides, or one side is a single value such as zero."""
    below = counts.cumsum()[changes]
    if (
        counts.sum() < _LEAST_ROWS_FOR_A_CUT
        or len(changes) > len(keys) / 2
        or np.minimum(below, counts.sum() - below).max() < _LEAST_ROWS_ON_A_SIDE
    ):
        return False
    gaps = keys[changes + 1] - keys[changes]
    around = keys.take(changes + 1 + _NEIGHBOURS, mode="clip") - keys.take(changes - _NEIGHBOURS, mode="clip") - gaps
    is_at_atom = (changes == 0) | (changes == len(keys) - 2)
    return bool(np.mean((gaps <= _WIDEST_GAP * around) | is_at_atom) > 0.5)


def _curve_text(columns: Columns, parent: int, child: int, x: FloatArray, y: FloatArray) -> str:
    """Straight pieces through as few of the points as it takes to meet the rest within their rounding."""
    precision, knots = columns.precision(child), np.array([0, len(x) - 1])
    room = np.maximum(precision.errors(y), 1e-5 * y.std())
    while len(knots) <= _MOST_KNOTS / 2 and (excess := np.abs(np.interp(x, x[knots], y[knots]) - y) - room).max() > 0:
        worst = np.maximum.reduceat(excess, knots[:-1]).repeat(np.diff(knots))
        (candidates,) = np.nonzero((excess[:-1] == worst) & (worst > 0))
        knots = np.union1d(knots, candidates[np.unique(knots.searchsorted(candidates), return_index=True)[1]])
    points, results = (", ".join(map(spell_value, own[knots])) for own in (x, y))
    return precision.rounding(f"interp({columns.names[parent]}, [{points}], [{results}])")

"""Columns that apply only to some rows, and are missing or zero in the others."""

from collections.abc import Iterator

import numpy as np

from pgmpy_npbn.formulas.finding.columns import Columns, Relation, Rule, shortest_between
from pgmpy_npbn.formulas.language import spell_value
from pgmpy_npbn.tables import BoolArray, FloatArray

_LEAST_ROWS = 20  # on each side of a gate
# Where a column applies it may still be missing, or zero, now and then. More, and it is an association.
_MOST_GAPS, _MOST_FILLS = 0.2, 0.05
_FEW_VALUES = 12  # of a column whose single values can open a gate
_LEAST_OVERLAP = 30  # rows in which two yes/no columns of a group would both say yes by chance


def gates(columns: Columns, is_derived: BoolArray) -> Iterator[Relation]:
    """Of the columns that are not derived."""
    sample = columns.sample
    is_zero = (sample == 0) & (columns.lows == 0) & ~columns.has_labels & (columns.n_distinct > _FEW_VALUES)
    for is_blank, most in ((np.isnan(sample), _MOST_GAPS), (is_zero, _MOST_FILLS)):
        counts = is_blank.sum(axis=0)
        for child in np.flatnonzero(~is_derived & (np.minimum(counts, len(sample) - counts) >= _LEAST_ROWS)).tolist():
            fill = np.nan if most == _MOST_GAPS else 0.0
            found = [
                own
                for parent in _suspects(columns, is_blank[:, child], child, most)
                if (own := _gate(columns, parent, child, fill, most))
            ]
            if found:
                yield [rule for _, rule in sorted(found)]
    yield from _exclusive_groups(columns, is_derived)


def _suspects(columns: Columns, is_blank: BoolArray, child: int, most: float) -> list[int]:
    """The columns with values, in blank rows, that lie outside or among those of the other rows and never meet them."""
    present, blank = columns.sample[~is_blank], columns.sample[is_blank]
    outside = (blank < np.fmin.reduce(present)) | (blank > np.fmax.reduce(present))
    for at in np.flatnonzero(columns.has_labels | (columns.n_distinct <= _FEW_VALUES)):
        outside[:, at] = ~np.isin(blank[:, at], present[:, at]) & ~np.isnan(blank[:, at])
    left = np.count_nonzero(~outside & ~np.isnan(blank), axis=0)
    fits = (outside.sum(axis=0) >= _LEAST_ROWS) & (left <= 2 * most * (left + len(present)))
    return [at for at in np.flatnonzero(fits).tolist() if at != child]


def _gate(columns: Columns, parent: int, child: int, fill: float, most: float) -> tuple[tuple[float, int], Rule] | None:
    """The rule, after the share of the rows that it leaves unexplained."""
    x, y = columns.values[:, parent], columns.values[:, child]
    is_blank, name = np.isnan(y) | (y == fill), columns.names[parent]
    rows = ~np.isnan(x) & (np.isnan(fill) | ~np.isnan(y))
    x, is_blank = x[rows], is_blank[rows]
    if np.count_nonzero(~is_blank) < _LEAST_ROWS:
        return None
    if columns.has_labels[parent] or columns.n_distinct[parent] <= _FEW_VALUES:
        opening = np.unique(x[~is_blank])
        is_open = np.isin(x, opening)
        closing, counts = np.unique(x[~is_open], return_counts=True)
        if counts.max(initial=0) < _LEAST_ROWS / 2:
            return None
        listed, operators = (opening, ("==", "in")) if len(opening) <= len(closing) else (closing, ("!=", "not in"))
        spelled = ", ".join(columns.spell(parent, own) for own in listed)
        condition = f"{name} {operators[0]} {spelled}" if len(listed) == 1 else f"{name} {operators[1]} [{spelled}]"
    else:
        is_open, condition = _threshold(name, x, is_blank)
    share = is_blank[is_open].mean()
    # Blanks beside an edge mean that the edge is only where the chance of a value has run out.
    is_sharp = columns.has_labels[parent] or columns.n_distinct[parent] <= _FEW_VALUES or share <= _MOST_FILLS / 5
    if share > most or np.count_nonzero(~is_open) < _LEAST_ROWS or not is_sharp:
        return None
    text = f"{columns.names[child]} if {condition} else {spell_value(fill)}"
    return (float(share), int(columns.n_distinct[parent])), Rule(child, (child, parent), text)


def _threshold(name: str, x: FloatArray, is_blank: BoolArray) -> tuple[BoolArray, str]:
    low, high = x[~is_blank].min(), x[~is_blank].max()
    if np.count_nonzero(x < low) > np.count_nonzero(x > high):
        before = x[x < low].max()
        return x >= low, f"{name} > 0" if before == 0 else f"{name} >= {spell_value(shortest_between(before, low))}"
    return (
        x <= high,
        f"{name} < {spell_value(shortest_between(high, x[x > high].min(initial=np.inf).clip(max=2 * abs(high) + 1)))}",
    )


def _exclusive_groups(columns: Columns, is_derived: BoolArray) -> Iterator[Relation]:
    """Three or more yes/no columns of which at most one says yes, as the indicators of a category do."""
    usable = np.flatnonzero(columns.is_binary & ~is_derived)
    says_yes = (columns.sample[:, usable] == 1).astype(np.float32)
    overlaps = says_yes.T @ says_yes
    counts, left = np.diag(overlaps), list(range(len(usable)))
    while left:
        group = [left.pop(0)]
        for other in left:  # the indicators of one category tend to stand together
            group += [other] if not overlaps[other, group].any() and len(group) < 50 else []
        by_chance = (counts[group].sum() ** 2 - counts[group] @ counts[group]) / (2 * len(says_yes))
        if (
            len(group) < 3
            or by_chance < _LEAST_OVERLAP
            or ((columns.values[:, usable[group]] == 1).sum(axis=1) > 1).any()
        ):
            continue
        left = [at for at in left if at not in group]
        members = usable[sorted(group, key=lambda at: counts[at])].tolist()  # the commonest can best spare a row
        for place, child in enumerate(members[1:], 1):
            condition = " and ".join(f"{columns.names[at]} == {columns.spell(at, 0)}" for at in members[:place])
            yield [
                Rule(
                    child,
                    (child, *members[:place]),
                    f"{columns.names[child]} if {condition} else {columns.spell(child, 0)}",
                )
            ]

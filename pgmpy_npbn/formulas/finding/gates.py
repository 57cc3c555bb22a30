"""Columns that apply only to some rows, and are missing or zero in the others."""

from collections.abc import Iterator

import numpy as np

from pgmpy_npbn.formulas.finding.columns import Columns, Relation, Rule, shortest_between
from pgmpy_npbn.formulas.language import spell_value
from pgmpy_npbn.tables import BoolArray, FloatArray

_LEAST_ROWS = 20  # on each side of a gate
# Where a column applies it may still be missing, or zero, now and then. More, and it is an association.
_MOST_GAPS, _MOST_ZEROS = 0.2, 0.05
# Blanks beside a threshold mean that it is only where the chance of a value has run out.
_MOST_BLANKS_AT_A_THRESHOLD = 0.01
_FEW_VALUES = 12  # of a column whose single values can open a gate
_LEAST_OVERLAP = 30  # rows in which two yes/no columns of a group would both say yes by chance
_LARGEST_GROUP = 50  # each member's formula joins a condition per earlier member


def gates(columns: Columns, is_derived: BoolArray) -> Iterator[Relation]:
    """Of the columns that are not derived."""
    sample, screen = columns.sample, _Screen(columns)
    is_zero = (sample == 0) & (columns.lows == 0) & ~screen.has_few_values
    for fill, is_blank, most in ((np.nan, np.isnan(sample), _MOST_GAPS), (0.0, is_zero, _MOST_ZEROS)):
        counts = is_blank.sum(axis=0)
        for child in np.flatnonzero(~is_derived & (np.minimum(counts, len(sample) - counts) >= _LEAST_ROWS)).tolist():
            found = (
                _gate(columns, parent, child, fill, most, screen.has_few_values[parent])
                for parent in screen.suspects(is_blank[:, child], most)
                if parent != child
            )
            if ranked := sorted(filter(None, found)):
                yield [rule for _, rule in ranked]
    yield from _exclusive_groups(columns, is_derived)


class _Screen:
    """Finds the columns that could be a gate's condition, all at once."""

    def __init__(self, columns: Columns) -> None:
        self._sample, self.has_few_values = columns.sample, columns.has_labels | (columns.n_distinct <= _FEW_VALUES)
        few = self._sample[:, self.has_few_values]
        self._numbers = self._sample[:, ~self.has_few_values]
        self._codes, n_codes = np.empty(few.shape, dtype=np.intp), 0  # no two columns share a code
        for codes, column in zip(self._codes.T, few.T, strict=True):
            codes[:] = n_codes + np.unique(column, return_inverse=True)[1]
            n_codes = codes.max() + 1
        self._counts = np.bincount(self._codes.ravel())

    def suspects(self, is_blank: BoolArray, most: float) -> list[int]:
        """The columns whose values in the blank rows mostly occur in no other row, or lie beyond the others' range."""
        is_known, codes = ~np.isnan(self._sample[is_blank]), self._codes[is_blank]
        present, blank, apart = self._numbers[~is_blank], self._numbers[is_blank], np.empty_like(is_known)
        apart[:, self.has_few_values] = (np.bincount(codes.ravel(), minlength=len(self._counts)) == self._counts)[codes]
        apart[:, ~self.has_few_values] = (blank < np.fmin.reduce(present)) | (blank > np.fmax.reduce(present))
        n_apart, n_left = (apart & is_known).sum(axis=0), (~apart & is_known).sum(axis=0)
        return np.flatnonzero((n_apart >= _LEAST_ROWS) & (n_left <= 2 * most * (n_left + len(present)))).tolist()


def _gate(
    columns: Columns, parent: int, child: int, fill: float, most: float, by_value: bool
) -> tuple[tuple[float, int], Rule] | None:
    """The rule, after the share of the rows that it leaves unexplained."""
    x, y = columns.values[:, parent], columns.values[:, child]
    rows = ~np.isnan(x) & (np.isnan(fill) | ~np.isnan(y))
    x, is_blank = x[rows], (np.isnan(y) | (y == fill))[rows]
    if np.count_nonzero(~is_blank) < _LEAST_ROWS:
        return None
    opening = np.unique(x[~is_blank])
    if by_value:
        is_open = np.isin(x, opening)
    else:
        is_open = max(x >= opening[0], x <= opening[-1], key=lambda side: np.count_nonzero(~side))
    closing, counts = np.unique(x[~is_open], return_counts=True)
    share = float(is_blank[is_open].mean())
    if by_value:
        holds = share <= most and counts.max(initial=0) >= _LEAST_ROWS / 2
    else:
        # What is missing past a threshold may just be unrecorded, and is then worth predicting. A pile, such as no
        # hours worked, marks rows of another kind.
        has_pile = min(len(opening), len(closing)) == 1
        holds = share <= _MOST_BLANKS_AT_A_THRESHOLD and (has_pile or not np.isnan(fill))
    if not holds or counts.sum() < _LEAST_ROWS:
        return None
    test = _membership(columns, parent, opening, closing) if by_value else _threshold(opening, closing)
    text = f"{columns.names[child]} if {columns.names[parent]} {test} else {spell_value(fill)}"
    return (share, int(columns.n_distinct[parent])), Rule(child, (child, parent), text)


def _membership(columns: Columns, parent: int, opening: FloatArray, closing: FloatArray) -> str:
    listed, one, several = (opening, "==", "in") if len(opening) <= len(closing) else (closing, "!=", "not in")
    spelled = ", ".join(columns.spell(parent, own) for own in listed)
    return f"{one} {spelled}" if len(listed) == 1 else f"{several} [{spelled}]"


def _threshold(opening: FloatArray, closing: FloatArray) -> str:
    if opening[-1] < closing[0]:
        return "<= 0" if opening[-1] == 0 else f"< {spell_value(shortest_between(opening[-1], closing[0]))}"
    return "> 0" if closing[-1] == 0 else f">= {spell_value(shortest_between(closing[-1], opening[0]))}"


def _exclusive_groups(columns: Columns, is_derived: BoolArray) -> Iterator[Relation]:
    """Three or more yes/no columns of which at most one says yes, as the indicators of a category do."""
    usable = np.flatnonzero(columns.is_binary & ~is_derived)
    says_yes = (columns.sample[:, usable] == 1).astype(np.float32)
    overlaps = says_yes.T @ says_yes
    counts, left = np.diag(overlaps), list(range(len(usable)))
    while left:
        group = [left.pop(0)]
        for other in np.compress(overlaps[group[0], left] == 0, left):  # a category's indicators tend to stand together
            if len(group) < _LARGEST_GROUP and not overlaps[other, group].any():
                group.append(other)
        by_chance = (counts[group].sum() ** 2 - counts[group] @ counts[group]) / (2 * len(says_yes))
        if len(group) < 3 or by_chance < _LEAST_OVERLAP or (columns.values[:, usable[group]] == 1).sum(1).max() > 1:
            continue
        left = [at for at in left if at not in group]
        members = usable[sorted(group, key=lambda at: counts[at])].tolist()  # the commonest can best spare a row
        for place, child in enumerate(members[1:], 1):
            condition = " and ".join(f"{columns.names[at]} == {columns.spell(at, 0)}" for at in members[:place])
            text = f"{columns.names[child]} if {condition} else {columns.spell(child, 0)}"
            yield [Rule(child, (child, *members[:place]), text)]

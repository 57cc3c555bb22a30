"""From the relations in a table to one formula per derived column."""

from collections.abc import Callable, Hashable, Iterable, Iterator

import numpy as np

from pgmpy_npbn.formulas.finding import arithmetic
from pgmpy_npbn.formulas.finding.columns import Columns, Relation, Rule
from pgmpy_npbn.formulas.finding.dependencies import dependencies
from pgmpy_npbn.formulas.finding.gates import gates
from pgmpy_npbn.formulas.language import MAX_CHARACTERS
from pgmpy_npbn.tables import BoolArray, Table
from pgmpy_npbn.tables.ranks import MIN_ROWS

# Where a source is missing, its look-up or cut still tells something, which the fit would lose.
_MOST_ROWS_LOST = 0.5

Objection = Callable[[int, tuple[int, ...]], float]
"""For a column and its parents: 0 if it may be their formula, and more the less it should. Infinity rules it out."""


def find_formulas(table: Table, objection: Objection = lambda *_: 0.0) -> dict[Hashable, str]:
    """The formula of each column that others determine, that is constant, or that applies only to some rows."""
    if len(table.values) < MIN_ROWS or len({str(name) for name in table.names}) < len(table.names):
        return {}
    columns = Columns(table)
    chosen = _Choice(columns, objection)
    with np.errstate(all="ignore"):
        chosen.add(_constants(columns))
        chosen.add(arithmetic.functions(columns))
        chosen.add(arithmetic.products(columns, {*chosen.rules}))  # before a factor can pass for a cut of its product
        chosen.add(dependencies(columns, chosen.is_derived))
        chosen.add(arithmetic.sums(columns, {*chosen.rules}))
        chosen.add(gates(columns, chosen.is_derived))
    return {table.names[at]: chosen.rules[at].text for at in sorted(chosen.rules)}


def _constants(columns: Columns) -> Iterator[Relation]:
    """And the columns that are all but empty, of which nothing can be learned."""
    for at in np.flatnonzero(~columns.varies).tolist():
        yield [Rule(at, (), columns.spell(at, columns.lows[at] if columns.lows[at] == columns.highs[at] else np.nan))]


class _Choice:
    def __init__(self, columns: Columns, objection: Objection) -> None:
        self._columns, self._objection = columns, objection
        self.rules: dict[int, Rule] = {}
        self.is_derived: BoolArray = np.zeros(columns.size, dtype=bool)

    def add(self, relations: Iterable[Relation]) -> None:
        """Take each relation in its best direction, unless the rules so far leave it none."""
        for relation in relations:
            if (rule := self._best(relation)) is None:
                continue
            if (coarse := self._coarse_part(rule)) is not None:
                # A count of months is made of a year and a month, and then the year is no cut of it.
                cut = self.rules.pop(coarse)
                total = self._best([own for own in relation if own.child in cut.parents])
                self.rules |= {} if total else {coarse: cut}
                rule, self.is_derived[coarse] = total or rule, not total
            self.rules[rule.child], self.is_derived[rule.child] = rule, True

    def _best(self, relation: Relation) -> Rule | None:
        costs = [self._cost(rule) for rule in relation]
        return relation[costs.index(min(costs))] if min(costs, default=np.inf) < np.inf else None

    def _coarse_part(self, rule: Rule) -> int | None:
        """A parent that is a coarser form of another parent, of which the child is the remainder."""
        n_distinct = self._columns.n_distinct
        for at in rule.parents if rule.child not in rule.parents else ():
            match self.rules.get(at):
                case Rule(parents=[fine]) if (
                    fine in rule.parents and n_distinct[fine] > n_distinct[[at, rule.child]].max()
                ):
                    return at
        return None

    def _depends_on(self, columns: Iterable[int], other: int) -> bool:
        waiting, seen = list(columns), set[int]()
        while waiting and other not in seen:
            seen.add(at := waiting.pop())
            waiting += {*self.rules[at].parents} - seen if at in self.rules else ()
        return other in seen

    def _cost(self, rule: Rule) -> float:
        child, parents, text, is_solvable = rule
        closes_a_cycle = self._depends_on({*parents} - {child}, child)
        if child in self.rules or closes_a_cycle or len(text) > MAX_CHARACTERS:
            return np.inf
        if child in parents:
            return 0.0
        sample = self._columns.sample
        n_missing = np.isnan(sample[:, parents][~np.isnan(sample[:, child])]).sum(axis=1)
        is_lossy = np.count_nonzero(n_missing > is_solvable) > _MOST_ROWS_LOST * len(n_missing)
        return np.inf if is_lossy else self._objection(child, parents)

"""What is known in each of some rows, and what follows from it by the rules alone."""

from collections.abc import Collection, Hashable, Iterable, Mapping
from dataclasses import dataclass, replace
from functools import reduce
from typing import Any, NamedTuple

import numpy as np

from pgmpy_npbn.dependence.joint import Observations
from pgmpy_npbn.formulas.rules import Formula, Rules
from pgmpy_npbn.formulas.solving import Intervals, Test, possible_parts, single_values, solve
from pgmpy_npbn.formulas.terms import Term, Values
from pgmpy_npbn.margins import Margin
from pgmpy_npbn.tables import BoolArray, FloatArray, IntArray, Table

_FLOAT_ERROR = 1e-10
_TYPED_ERROR = 1e-3  # people type log(3.1) as 1.131

Masks = dict[Hashable, BoolArray]


class Constraint(NamedTuple):
    """Per row, a formula is from ``low`` to ``high`` and among any ``levels``. NaN leaves it free."""

    formula: Formula
    low: FloatArray
    high: FloatArray
    levels: tuple[float, ...] = ()

    @classmethod
    def between(
        cls, formula: Formula, low: FloatArray, high: FloatArray, levels: tuple[float, ...] = ()
    ) -> "Constraint":
        """With room for rounding."""
        room = np.where(low == high, formula.tolerance + np.finfo(np.float64).tiny, 0.0)
        return cls(formula, low - room - np.abs(low) * _FLOAT_ERROR, high + room + np.abs(high) * _FLOAT_ERROR, levels)

    def take(self, rows: Any) -> "Constraint":
        return self._replace(low=self.low[rows], high=self.high[rows])

    def misfit(self, values: FloatArray) -> FloatArray:
        """Per row, how far the value is from fitting."""
        gap = np.fmax(np.fmax(self.low - values, values - self.high), 0)
        if self.levels or not self.formula.type.ordered:
            gap = (gap > 0) | (bool(self.levels) & ~np.isin(values, self.levels))
        return np.where(np.isnan(self.low), 0.0, np.where(np.isnan(values), np.inf, gap))


@dataclass
class Knowledge:
    """The ``values`` of the table's columns and of every variable of the rules, and the evidence on formulas."""

    rules: Rules
    margins: Mapping[Hashable, Margin]
    size: int
    values: dict[Hashable, FloatArray]
    constraints: list[Constraint]

    @classmethod
    def of(cls, rules: Rules, margins: Mapping[Hashable, Margin], table: Table, shared: Observations) -> "Knowledge":
        """From rows and the evidence that they share, with every source filled in that they leave one value."""
        size, values = len(table.values), dict(zip(table.names, table.values.T, strict=True))
        values |= {name: np.full(size, known.low) for name, known in shared.items() if known.low == known.high}
        known = cls(rules, margins, size, dict.fromkeys(rules.variables, np.full(size, np.nan)) | values, [])
        for name in rules.variables:
            if name in values:
                known._observe(name, values[name], values[name], ())
            elif name in shared:
                own = shared[name]
                known._observe(name, np.full(size, own.low), np.full(size, own.high), own.levels)
        known.deduce()
        return known

    def take(self, rows: IntArray, names: Collection[Hashable] | None = None) -> "Knowledge":
        """Some rows. With ``names``, only those columns and no constraints."""
        values = {name: self.values[name][rows] for name in (self.values if names is None else names)}
        constraints = [constraint.take(rows) for constraint in self.constraints if names is None]
        return replace(self, size=len(rows), values=values, constraints=constraints)

    def table(self, without: Collection[Hashable] = (), also: Collection[Hashable] = ()) -> Table:
        """The sources of which something is known."""
        sources = [name for name in self.values if name not in self.rules.formulas and name not in without]
        names = list(dict.fromkeys([*also, *(name for name in sources if not np.isnan(self.values[name]).all())]))
        values = np.empty((self.size, len(names)), order="F")
        for name, column in zip(names, values.T, strict=True):
            column[:] = self.values.get(name, np.nan)
        return Table(names, values)

    def value(self, name: Hashable) -> FloatArray:
        """The variable as it was seen or follows from the rest, and NaN elsewhere."""
        seen = self.values.get(name, np.full(self.size, np.nan))
        formula = self.rules.formulas.get(name)
        return seen if formula is None else np.where(np.isnan(seen), self.computed(formula), seen)

    def computed(self, formula: Formula) -> FloatArray:
        """The formula's value by its parents, which is NaN where they are unknown."""
        return np.broadcast_to(_compute(formula, self.rules.between(formula), self.values), self.size)

    def unknown(self, formula: Formula) -> Masks:
        """Per source, the rows in which the formula waits for it."""
        waiting = dict.fromkeys(formula.parents, np.ones(self.size, dtype=bool))
        for step in reversed(self.rules.between(formula)):
            rows = waiting.pop(step.name) & np.isnan(self.values[step.name])
            waiting |= {parent: rows | waiting.get(parent, False) for parent in step.parents}
        return {name: rows & np.isnan(self.values[name]) for name, rows in waiting.items()}

    def waiting(self, constraint: Constraint) -> Masks:
        """Per source, the rows in which the constraint holds and waits for it."""
        is_set = ~np.isnan(constraint.low)
        return {name: is_set & rows for name, rows in self.unknown(constraint.formula).items()}

    def open_sources(self) -> Masks:
        """Per source, the rows in which it is unknown and evidence on a formula bears on it."""
        bearing = [
            own
            for own in self.constraints
            if own.formula.name not in self.values or own.formula.name in self.rules.formulas
        ]
        return union(map(self.waiting, bearing))

    def allowed(self, source: Hashable) -> tuple[BoolArray, Intervals | None]:
        """The rows in which some constraint waits for this source alone, and the values that those leave it."""
        active = []
        for constraint in self.constraints:
            if source in self.rules.upstream(constraint.formula.parents):
                waiting = self.waiting(constraint)
                if (rows := waiting[source] & (sum(waiting.values()) == 1)).any():
                    active.append((constraint, rows))
        if not active:
            return np.zeros(self.size, dtype=bool), None
        rows = np.logical_or.reduce([own for _, own in active])
        tests = [self._test(source, constraint, own, rows) for constraint, own in active]
        return rows, solve(self.margins[source], tests, int(rows.sum()))

    def deduce(self) -> None:
        """Fill in the sources that the rules leave one value, until there are no more."""
        tried: dict[Hashable, int] = {}
        while True:
            n_unknown = self._n_unknown()
            for name, gate in self.rules.gates.items():
                if not np.isnan(gate.fill) and np.isnan(self.values[name]).any():
                    self._fill(name, self.is_closed(gate.conditions), gate.fill)
            for source in self.open_sources():
                if tried.get(source) != self._n_unknown():
                    self._solve_for(source)
                    tried[source] = self._n_unknown()
            if self._n_unknown() == n_unknown:
                return

    def is_closed(self, conditions: Iterable[Formula]) -> BoolArray:
        """The rows in which one of a gate's conditions is known to fail."""
        failures = (self.computed(own) == 0 for own in conditions)
        return reduce(np.logical_or, failures, np.zeros(self.size, dtype=bool))

    def requiring(self, conditions: Iterable[Formula]) -> "Knowledge":
        """With the evidence that these conditions hold."""
        ones = np.ones(self.size)
        constraints = [*self.constraints, *(Constraint(condition, ones, ones) for condition in conditions)]
        known = replace(self, values=dict(self.values), constraints=constraints)
        known.deduce()
        return known

    def contradictions(self) -> BoolArray:
        """The rows that break a rule."""
        found = np.zeros(self.size, dtype=bool)
        for constraint in self.constraints:
            values = self.computed(constraint.formula)
            room = constraint.formula.slack + _TYPED_ERROR * np.abs(values) * (not constraint.formula.type.whole)
            found |= self._is_decided(constraint) & ~(constraint.misfit(values) <= np.nan_to_num(room, posinf=0))
        for source in self.open_sources():
            rows, allowed = self.allowed(source)
            if allowed is not None:  # one value that a source is left shows whether all the constraints were met
                trial, ends = self.take(np.flatnonzero(rows)), possible_parts(self.margins[source], allowed)
                inside = np.clip(self.margins[source].range[0], ends.low[:, 0], ends.high[:, 0])
                trial.values[source] = np.where(np.isfinite(inside), inside, ends.high[:, 0].clip(max=0))
                found[rows] |= trial.misfit() > 0
        return found

    def misfit(self) -> FloatArray:
        """Per row, how far it is from the constraints that can be checked, in units of their formulas' ranges."""
        total = np.zeros(self.size)
        for constraint in self.constraints:
            gap = constraint.misfit(self.computed(constraint.formula))
            margin = self.margins.get(constraint.formula.name)
            width = np.ptp(margin.range) if margin is not None and 0 < np.ptp(margin.range) < np.inf else 1.0
            total += np.where(self._is_decided(constraint), gap, 0) / width
        return total

    def _is_decided(self, constraint: Constraint) -> BoolArray:
        return np.asarray(sum(self.waiting(constraint).values()) == 0)

    def _observe(self, name: Hashable, low: FloatArray, high: FloatArray, levels: tuple[float, ...]) -> None:
        if name in self.rules.formulas:
            self.constraints.append(Constraint.between(self.rules.formulas[name], low, high, levels))
        elif low is not high:  # a source's own range, within which formulas are solved
            itself = Formula(name, [name], Term("variable", (name,)), self.margins[name].column_type)
            self.constraints.insert(0, Constraint(itself, low, high, levels))
        gate = self.rules.gates.get(name)
        for own in self.rules.blanking_gates(name) if gate is None else [gate]:
            can_be_fill = (low <= own.fill) & (own.fill <= high) & (not levels or own.fill in levels)
            holds = np.where(np.isnan(low) | can_be_fill, np.nan, 1.0)
            self.constraints += [Constraint(condition, holds, holds) for condition in own.conditions]

    def _solve_for(self, source: Hashable) -> None:
        rows, allowed = self.allowed(source)
        if allowed is not None:
            allowed = possible_parts(margin := self.margins[source], allowed)
            is_alone = np.isnan(allowed.low[:, 1:]).all(axis=1)
            found = np.full(self.size, np.nan)
            found[rows] = np.where(is_alone, single_values(margin, allowed)[:, 0], np.nan)
            self._fill(source, rows, found)

    def _fill(self, name: Hashable, rows: BoolArray, found: Any) -> None:
        self.values[name] = np.where(rows & np.isnan(self.values[name]), found, self.values[name])

    def _n_unknown(self) -> int:
        return sum(int(np.isnan(self.values[name]).sum()) for name in self.rules.variables)

    def _test(self, source: Hashable, constraint: Constraint, is_active: BoolArray, rows: BoolArray) -> Test:
        formula, between = constraint.formula, self.rules.between(constraint.formula)
        known = {name: self.values[name][rows, None] for name in self.rules.upstream(formula.parents) if name != source}
        known = {name: own for name, own in known.items() if name not in self.rules.formulas or not np.isnan(own).all()}
        low, high = (np.where(is_active, end, np.nan)[rows, None] for end in (constraint.low, constraint.high))

        def test(at: Any, x: FloatArray) -> tuple[BoolArray, BoolArray]:
            found = _compute(formula, between, {name: own[at] for name, own in known.items()} | {source: x})
            if constraint.levels:
                found = np.where(np.isin(found, constraint.levels), found, np.nan)
            return found >= low[at], found <= high[at]

        return test


def union(masks: Iterable[Masks]) -> Masks:
    """Per name, the rows of any of the masks. A name without rows is left out."""
    found: Masks = {}
    for own in masks:
        found |= {name: rows | found.get(name, False) for name, rows in own.items() if rows.any()}
    return found


def _compute(formula: Formula, between: list[Formula], values: Values) -> FloatArray:
    """A formula on the way counts with its observed value, where it has one."""
    if between:
        values = dict(values)
        for step in between:
            own, seen = step(values), values.get(step.name)
            values[step.name] = own if seen is None else np.where(np.isnan(seen), own, seen)
    return formula(values)

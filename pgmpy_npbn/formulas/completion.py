"""Rows with their gaps filled at random, and rows as they would have been, such that the rules hold."""

from collections.abc import Hashable, Mapping
from dataclasses import replace

import numpy as np

from pgmpy_npbn.dependence.joint import Joint
from pgmpy_npbn.formulas.knowledge import Knowledge, union
from pgmpy_npbn.formulas.particles import Drawer, stored
from pgmpy_npbn.formulas.rules import Gate, Rules
from pgmpy_npbn.formulas.terms import Values
from pgmpy_npbn.tables import FloatArray, Table

# Few factors in cents give a known product to the cent, so a row without such a draw gets more, up to a total.
_DRAWS_PER_ROW, _MOST_DRAWS = (32, 256, 2048), 1 << 18
_REDRAWS = 8


def complete(drawer: Drawer, known: Knowledge, rows_given: Table, rng: np.random.Generator) -> FloatArray:
    """``[row, column]``: each known value, and a draw for each other."""
    rules, names = known.rules, rows_given.names
    _draw_open_sources(drawer, known, rng)
    columns = dict(zip(names, rows_given.values.T, strict=True))
    for name in rules.sources(rules.variables):
        own = columns.get(name, np.nan)
        known.values[name] = np.where(np.isnan(own), stored(known.margins[name], known.values[name]), own)
    table = known.table(also=rules.sources(names, through_gates=True))
    found, rows = np.empty((known.size, len(names))), np.arange(known.size)
    for _ in range(_REDRAWS):
        given, seen = table.values[rows], {name: own[rows] for name, own in known.values.items()}
        filled = drawer.inner.complete(Table(table.names, given), rng) if table.names else given
        values = dict(zip(table.names, filled.T, strict=True))
        for name in values.keys() & rules.variables:
            values[name] = np.where(np.isnan(seen[name]), stored(known.margins[name], values[name]), seen[name])
        possible = rules.apply(values, len(rows), names, seen)
        found[rows] = np.column_stack([values[name] for name in names])
        if not len(rows := rows[~possible & np.isnan(given).any(axis=1)]):
            break
    return found


def _draw_open_sources(drawer: Drawer, known: Knowledge, rng: np.random.Generator) -> None:
    """Fill in the sources that evidence on formulas bears on, if possible with values that their columns can record."""
    needed, before = known.open_sources(), replace(known, values=dict(known.values))
    known.values |= {name: known.values[name].copy() for name in needed}
    rows = np.flatnonzero(sum(needed.values()))
    for size in _DRAWS_PER_ROW:
        if not len(rows) or (size > _DRAWS_PER_ROW[0] and size * len(rows) > _MOST_DRAWS):
            return
        own = union([{name: wanted[rows] for name, wanted in needed.items()}])
        drawn, weights = drawer.several_sources(before.take(rows), own, size, rng)
        is_recorded = np.ones(weights.shape, dtype=bool)
        for name, wanted in own.items():
            values = drawn.values[name].reshape(weights.shape)
            is_recorded &= (stored(known.margins[name], values) == values) | ~wanted[:, None]
        is_met = np.asarray((is_recorded & (weights > 0)).any(axis=1))
        reached = (weights * (is_recorded | ~is_met[:, None])).cumsum(axis=1)
        picks = (reached[:, :-1] < rng.random((len(rows), 1)) * reached[:, -1:]).sum(axis=1)
        for name in own:
            known.values[name][rows] = drawn.values[name].reshape(weights.shape)[np.arange(len(rows)), picks]
        rows = rows[~is_met]


def counterfactual(
    inner: Joint, rules: Rules, before: Values, do: Mapping[Hashable, FloatArray], rng: np.random.Generator
) -> dict[Hashable, FloatArray]:
    """Complete rows under ``do``. A formula is computed anew wherever a parent has moved."""
    sources = np.column_stack([before[name] for name in inner.names])
    moved = inner.counterfactual(sources, {name: own for name, own in do.items() if name in inner.nodes}, rng)
    after = {**before, **dict(zip(inner.names, moved.T, strict=True))}
    for name in rules.sources(rules.variables):
        after[name] = np.where(after[name] == before[name], before[name], stored(inner.nodes[name].margin, after[name]))
    after |= do
    for name, step in rules.steps.items():
        if name in do:
            continue
        if isinstance(step, Gate):
            after[name] = _behind_gate(inner, step, before, after, rng)
        else:
            stays = [np.isclose(after[own], before[own], rtol=0, atol=0, equal_nan=True) for own in step.parents]
            after[name] = np.where(np.all(stays, axis=0), before[name], step(after))
    return after


def _behind_gate(inner: Joint, gate: Gate, before: Values, after: Values, rng: np.random.Generator) -> FloatArray:
    """What has come to apply is drawn."""
    was_open, is_open = (np.all([own(state) == 1 for own in gate.conditions], axis=0) for state in (before, after))
    values = np.where(is_open, after[gate.name], np.where(was_open, gate.fill, before[gate.name]))
    if np.isnan(gate.fill) and (opened := is_open & ~was_open).any():
        rows = Table(inner.names, np.column_stack([after[name][opened] for name in inner.names]))
        values[opened] = inner.complete(rows, rng)[:, inner.names.index(gate.name)]
    return values

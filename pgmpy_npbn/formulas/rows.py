"""Answers for many rows at once in a network with formulas."""

from collections.abc import Hashable, Iterator
from functools import cached_property
from typing import Any

import numpy as np

from pgmpy_npbn.dependence.joint import RowConditionals
from pgmpy_npbn.dependence.marginals import Marginal, WeightedValues
from pgmpy_npbn.dependence.nodes import Node
from pgmpy_npbn.formulas.conditional import FormulaConditional, stored
from pgmpy_npbn.formulas.drawing import Averaged, Parts, weighted_values
from pgmpy_npbn.formulas.knowledge import Knowledge, Masks, union
from pgmpy_npbn.formulas.particles import Drawer, Particles, by_influence, even_shares
from pgmpy_npbn.tables import FloatArray, IntArray, Table

# Draws per row: as many as the budget for all the rows gives, within these ends.
_QUANTILES = (1 << 19, 128, 8192)  # of one source
_PARTICLES = (1 << 16, 64, 2048)  # each of which is conditioned on
_PARTICLES_TO_CHOOSE_FROM = 32
_FEW_ROWS, _EFFORT_PER_ROW = 32, 0.25  # a curve's points, say, which are each worth a query
_REDRAWS = 8


class FormulaRows(RowConditionals):
    """Rows are sorted by how many sources they leave to draw. Most leave none, or one."""

    def __init__(self, nodes: dict[Hashable, Node], drawer: Drawer, known: Knowledge, targets: list[Hashable]) -> None:
        self._nodes, self._drawer, self._known, self._targets = nodes, drawer, known, targets

    def marginal(self, name: Hashable, rows: Any = slice(None)) -> Marginal:
        numbers, node = np.arange(self._known.size)[rows], self._nodes[name]
        known, rules = self._known.take(numbers), self._known.rules
        conditions = [own for gate in rules.blanking_gates(name) for own in gate.conditions]
        left = ~known.is_closed(conditions)
        if conditions:
            known = known.requiring(conditions)
        values = known.values.get(name, np.full(known.size, np.nan))
        if name in rules.formulas:
            values = np.where(np.isnan(values), known.computed(rules.formulas[name]), values)
        parts: list[tuple[IntArray, Marginal]] = []
        if len(at := np.flatnonzero(left & np.isfinite(values))):
            parts.append((at, WeightedValues(node, values[at, None], np.ones((len(at), 1)))))
        left &= np.isnan(values)

        needed = union([known.open_sources(), known.unknown(rules.formulas[name]) if name in rules.formulas else {}])
        counts = sum(needed.values(), np.zeros(known.size, dtype=np.int64))
        if name not in rules.formulas and len(at := np.flatnonzero(left & (counts == 0))):
            own = self._drawer.marginal(known.take(at), name) if conditions else self._plain.marginal(name, numbers[at])
            parts.append((at, own))
        for source, wanted in needed.items():
            if len(at := np.flatnonzero(left & wanted & (counts == 1))):
                parts += [(at[some], own) for some, own in self._from_one(name, known.take(at), source)]
        if len(at := np.flatnonzero(left & (counts > 1))):
            own_needs = union([{source: wanted[at] for source, wanted in needed.items()}])
            parts += [(at[some], own) for some, own in self._from_several(name, known.take(at), own_needs)]
        return parts[0][1] if len(parts) == 1 and len(parts[0][0]) == known.size else Parts.of(node, known.size, parts)

    @cached_property
    def _plain(self) -> RowConditionals:
        inner, evidence, do = self._drawer
        targets = [name for name in self._targets if name in inner.nodes]
        return inner.condition_rows(self._known.table(without=do), targets, evidence, do)

    def _from_one(self, name: Hashable, known: Knowledge, source: Hashable) -> Iterator[tuple[IntArray, Marginal]]:
        drawer, is_narrowed = self._drawer.without([source]), known.allowed(source)[0]
        is_direct = name == source or name in known.rules.formulas
        for rows in (np.flatnonzero(is_narrowed), np.flatnonzero(~is_narrowed)):
            if not len(rows):
                continue
            size = _per_row(len(rows), *_QUANTILES) if is_direct else _per_row(len(rows), *_PARTICLES) // 4
            values, weights = drawer.one_source(known.take(rows), source, size)
            if name == source:
                yield rows, weighted_values(self._nodes[name], values, weights)
                continue
            # A formula reads few of the columns, and those are all that is repeated.
            filled = known.take(rows.repeat(weights.shape[1]), known.rules.upstream([name]) if is_direct else None)
            filled.values[source] = values.ravel()
            yield rows, self._of_particles(name, drawer, Particles(filled, weights))

    def _from_several(self, name: Hashable, known: Knowledge, needed: Masks) -> Iterator[tuple[IntArray, Marginal]]:
        evidence, do = self._drawer.evidence, self._drawer.do
        # Under these, the dependence may itself ask a question per row, and so per particle.
        is_slow = any(own.levels for own in evidence.values()) or not all(own.bounds.all_exact for own in do.values())
        left = np.arange(known.size)
        if known.size <= _FEW_ROWS or is_slow:
            effort, left = _EFFORT_PER_ROW * min(max(_FEW_ROWS / known.size, 1 / 8), 1), left[:0]
            for row in np.arange(known.size)[:, None]:
                try:
                    yield (
                        row,
                        FormulaConditional(self._nodes, self._drawer, known.take(row), [name], effort).marginal(name),
                    )
                except ValueError:  # a row's evidence is never refused: the draws that come nearest answer it
                    left = np.append(left, row)
        if len(left):
            needed = {source: wanted[left] | (source in evidence) for source, wanted in needed.items()}
            drawer, size = self._drawer.without(needed), _per_row(known.size, *_PARTICLES)
            shares = np.tile(even_shares(len(needed), size), len(left))
            yield left, self._of_particles(name, drawer, _particles(drawer, known.take(left), needed, shares))

    def _of_particles(self, name: Hashable, drawer: Drawer, particles: Particles) -> Marginal:
        (known, weights), node = particles, self._nodes[name]
        if name in known.rules.formulas:
            return weighted_values(node, known.computed(known.rules.formulas[name]).reshape(weights.shape), weights)
        values = known.values.get(name, np.full(known.size, np.nan)).reshape(weights.shape)
        is_drawn, parts = ~np.isnan(values).all(axis=1), list[tuple[IntArray, Marginal]]()
        if len(rows := np.flatnonzero(is_drawn)):
            parts.append((rows, weighted_values(node, values[rows], weights[rows])))
        if len(rows := np.flatnonzero(~is_drawn)):
            owners, draws = np.nonzero(weights[rows])
            each = drawer.marginal(known.take(rows[owners] * weights.shape[1] + draws), name)
            parts.append((rows, Averaged(node, each, owners, weights[rows[owners], draws])))
        return Parts.of(node, len(weights), parts)


def complete(
    nodes: dict[Hashable, Node], drawer: Drawer, known: Knowledge, names: list[Hashable], rng: np.random.Generator
) -> FloatArray:
    """``[row, name]``: a random draw for each missing value, such that the rules hold."""
    rules, needed = known.rules, known.open_sources()
    if needed:
        rows, size = np.flatnonzero(sum(needed.values())), _PARTICLES_TO_CHOOSE_FROM
        shares = rng.random((len(needed), len(rows) * size)) + 2.0**-54
        drawn, weights = _particles(drawer, known.take(rows), {name: own[rows] for name, own in needed.items()}, shares)
        picks = np.arange(len(rows)) * size + (weights.cumsum(axis=1)[:, :-1] < rng.random((len(rows), 1))).sum(axis=1)
        for name in needed:
            known.values[name] = known.values[name].copy()
            known.values[name][rows] = drawn.values[name][picks]

    table = known.table(also=rules.sources(names, through_gates=True))
    found, rows = np.empty((known.size, len(names))), np.arange(known.size)
    for _ in range(_REDRAWS):
        given = table.values[rows]
        drawn_rows = drawer.inner.complete(Table(table.names, given), rng) if table.names else given
        values = dict(zip(table.names, drawn_rows.T, strict=True))
        seen = {name: own[rows] for name, own in known.values.items()}
        for name in values.keys() & rules.variables:
            values[name] = np.where(np.isnan(seen[name]), stored(nodes[name], values[name]), seen[name])
        possible = rules.apply(values, len(rows), names, seen)
        found[rows] = np.column_stack([values[name] for name in names])
        if not len(rows := rows[~possible & np.isnan(given).any(axis=1)]):
            break
    return found


def _particles(drawer: Drawer, known: Knowledge, needed: Masks, shares: FloatArray) -> Particles:
    size = shares.shape[1] // known.size
    particles = Particles(known.take(np.arange(known.size).repeat(size)), np.ones((known.size, size)))
    in_order = {name: needed[name].repeat(size) for name in by_influence(known, needed)}
    return drawer.in_turn(particles, in_order, shares).meeting_constraints()


def _per_row(n_rows: int, budget: int, least: int, most: int) -> int:
    """A power of two, at which even points are most even."""
    return int(np.clip(1 << (budget // n_rows).bit_length() >> 1, least, most))

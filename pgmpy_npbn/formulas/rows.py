"""Answers for many rows at once in a network with formulas."""

from collections.abc import Hashable, Iterator
from functools import cached_property
from typing import Any

import numpy as np

from pgmpy_npbn.dependence.joint import RowConditionals
from pgmpy_npbn.dependence.marginals import Marginal, WeightedValues
from pgmpy_npbn.dependence.nodes import Node
from pgmpy_npbn.formulas.conditional import FormulaConditional
from pgmpy_npbn.formulas.drawing import Averaged, Parts, weighted_values
from pgmpy_npbn.formulas.knowledge import Knowledge, Masks, union
from pgmpy_npbn.formulas.particles import DRAWS_PER_PARTICLE, Drawer, Particles
from pgmpy_npbn.tables import IntArray

# Draws per row: as many as the budget for all the rows gives, within the two ends.
_QUANTILES = (1 << 19, 128, 8192)  # of one source
_PARTICLES = (1 << 15, 32, 2048)  # of several
_CONDITIONED_ON = (1 << 13, 8, 256)  # the draws over which another variable's distribution is averaged
_FEW_ROWS, _EFFORT_PER_ROW = 32, 0.25  # a curve's points, say, which are each worth a query

Answers = Iterator[tuple[IntArray, Marginal]]


class FormulaRows(RowConditionals):
    """Rows are sorted by how many sources they leave to draw. Most leave none, or one."""

    def __init__(self, nodes: dict[Hashable, Node], drawer: Drawer, known: Knowledge, targets: list[Hashable]) -> None:
        if known.size > _FEW_ROWS:  # a few rows of a long frame are worth no more than the others
            drawer = drawer.with_row_draws(drawer.inner.answer_size)
        self._nodes, self._drawer, self._known, self._rules = nodes, drawer, known, known.rules
        self._targets, self._open = targets, known.open_sources()
        self._queries: dict[int, FormulaConditional] = {}

    def marginal(self, name: Hashable, rows: Any = slice(None)) -> Marginal:
        numbers, node = np.arange(self._known.size)[rows], self._nodes[name]
        if conditions := [own for gate in self._rules.blanking_gates(name) for own in gate.conditions]:
            applies = np.flatnonzero(~self._known.is_closed(conditions)[numbers])
            known = self._known.take(numbers[applies]).requiring(conditions)
            answers = FormulaRows(self._nodes, self._drawer, known, [name])._answers(name, np.arange(known.size))
            return Parts.of(node, len(numbers), [(applies[at], own) for at, own in answers])
        parts = list(self._answers(name, numbers))
        is_whole = len(parts) == 1 and len(parts[0][0]) == len(numbers)
        return parts[0][1] if is_whole else Parts.of(node, len(numbers), parts)

    def _answers(self, name: Hashable, rows: IntArray) -> Answers:
        """Positions among ``rows``, and the distribution in those."""
        values = self._known.value(name)[rows]
        needed = {source: own[rows] for source, own in self._needed(name).items()}
        counts = np.where(np.isnan(values), sum(needed.values()), -1)
        if len(at := np.flatnonzero(np.isfinite(values))):
            yield at, WeightedValues(self._nodes[name], values[at, None], np.ones((len(at), 1)))
        if name not in self._rules.formulas and len(at := np.flatnonzero(counts == 0)):
            yield at, self._plain.marginal(name, rows[at])
        for source, wanted in needed.items():
            if len(at := np.flatnonzero(wanted & (counts == 1))):
                yield from ((at[some], own) for some, own in self._from_one(name, rows[at], source))
        if len(at := np.flatnonzero(counts > 1)):
            yield from ((at[some], own) for some, own in self._from_several(name, rows[at]))

    def _needed(self, name: Hashable) -> Masks:
        """Per source, the rows in which it must be drawn to answer for this variable."""
        own = self._known.unknown(self._rules.formulas[name]) if name in self._rules.formulas else {}
        is_unknown = np.isnan(self._known.value(name))
        return union([{source: rows & is_unknown for source, rows in masks.items()} for masks in (self._open, own)])

    @cached_property
    def _plain(self) -> RowConditionals:
        inner, evidence, do = self._drawer
        targets = [name for name in self._targets if name in inner.nodes]
        return inner.condition_rows(self._known.table(without=do), targets, evidence, do)

    def _from_one(self, name: Hashable, rows: IntArray, source: Hashable) -> Answers:
        drawer, is_direct = self._drawer.without([source]), name == source or name in self._rules.formulas
        is_narrowed = self._open[source][rows] if source in self._open else np.zeros(len(rows), dtype=bool)
        for at in filter(len, (np.flatnonzero(is_narrowed), np.flatnonzero(~is_narrowed))):
            size = _per_row(len(at), *_QUANTILES) if is_direct else self._n_conditioned_on(len(at))
            values, weights = drawer.one_source(self._known.take(rows[at]), source, size)
            if name == source:
                yield at, weighted_values(self._nodes[name], values, weights)
                continue
            # A formula reads few of the columns, and those are all that is repeated.
            read = self._rules.upstream([name]) if is_direct else None
            filled = self._known.take(rows[at].repeat(weights.shape[1]), read)
            filled.values[source] = values.ravel()
            yield at, self._of_particles(name, drawer, Particles(filled, weights))

    def _from_several(self, name: Hashable, rows: IntArray) -> Answers:
        left = []
        if self._known.size <= _FEW_ROWS or not self._drawer.is_quick:
            for place, row in enumerate(rows.tolist()):
                try:
                    yield np.array([place]), self._query(row).marginal(name)
                except ValueError:  # a row's evidence is never refused: the draws that come nearest answer it
                    left.append(place)
            if not left:
                return
        at = np.array(left) if left else np.arange(len(rows))
        drawn_rows, drawer, particles = self._particles
        own = particles.take(drawn_rows.searchsorted(rows[at]))
        yield at, self._of_particles(name, drawer, own, self._n_conditioned_on(len(at)))

    def _n_conditioned_on(self, n_rows: int) -> int:
        return _per_row(n_rows * len(self._targets), *_CONDITIONED_ON)

    def _query(self, row: int) -> FormulaConditional:
        if row not in self._queries:
            effort = _EFFORT_PER_ROW * min(max(_FEW_ROWS / self._known.size, 1 / 8), 1)
            known = self._known.take(np.array([row]))
            self._queries[row] = FormulaConditional(self._nodes, self._drawer, known, self._targets, effort)
        return self._queries[row]

    @cached_property
    def _particles(self) -> tuple[IntArray, Drawer, Particles]:
        """The rows in which some target needs several sources, and draws of those that all the targets share."""
        each = [(own, sum(own.values()) > 1) for own in map(self._needed, self._targets)]
        needed = union({source: rows & is_several for source, rows in own.items()} for own, is_several in each)
        rows = np.flatnonzero(sum(needed.values()))
        needed = {source: own[rows] | (source in self._drawer.evidence) for source, own in needed.items()}
        drawer, size = self._drawer.without(needed), _per_row(int(len(rows) / self._drawer.effort), *_PARTICLES)
        return rows, drawer, drawer.several_sources(self._known.take(rows), needed, size, np.random.default_rng(0))

    def _of_particles(self, name: Hashable, drawer: Drawer, particles: Particles, most: int | None = None) -> Marginal:
        """A variable that was not drawn is averaged over the draws, or over ``most`` of them."""
        (known, weights), node = particles, self._nodes[name]
        values = known.value(name).reshape(weights.shape)
        if name in self._rules.formulas:
            return weighted_values(node, values, weights)
        is_drawn, parts = ~np.isnan(values).all(axis=1), list[tuple[IntArray, Marginal]]()
        if len(rows := np.flatnonzero(is_drawn)):
            parts.append((rows, weighted_values(node, values[rows], weights[rows])))
        if len(rows := np.flatnonzero(~is_drawn)):
            own = weights[rows]
            if most is not None:  # systematic resampling
                own = np.diff(np.floor(own.cumsum(axis=1) * most + 0.5), prepend=0) / most
            owners, draws = np.nonzero(own)
            rough = drawer.with_row_draws(DRAWS_PER_PARTICLE)
            each = rough.marginal(known.take(rows[owners] * weights.shape[1] + draws), name)
            parts.append((rows, Averaged(node, each, owners, own[owners, draws])))
        return Parts.of(node, len(weights), parts)


def _per_row(n_rows: int, budget: int, least: int, most: int) -> int:
    return int(np.clip(budget // n_rows, least, most))

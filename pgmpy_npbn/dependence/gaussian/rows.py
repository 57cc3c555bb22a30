"""Answers for many rows at once, each of which is evidence of its own."""

from collections.abc import Hashable
from typing import Any

import numpy as np

from pgmpy_npbn.dependence.gaussian.conditional import GaussianConditional
from pgmpy_npbn.dependence.gaussian.scores import Plan, ScoreCopula
from pgmpy_npbn.dependence.joint import Observation, Observations, RowConditionals
from pgmpy_npbn.dependence.marginals import Combined, FreeValues, Marginal, WeightedValues
from pgmpy_npbn.runtime.progress import progress_bar
from pgmpy_npbn.tables import Table

_QUERIES_IN_FULL = 64  # more distinct rows than this get fewer points each
_FEWER_POINTS_LOG2 = 10


def condition_rows(
    copula: ScoreCopula, table: Table, targets: list[Hashable], evidence: Observations, do: Observations
) -> RowConditionals:
    """All the rows together where that can be done, and otherwise a query for each."""
    plan, shared = copula.plan(do, [*table.names, *evidence]), {**evidence, **do}
    needs_particles = any(len(observation.bounds.low) > 1 for observation in shared.values())
    if plan.steps:
        known = copula.scores_of(table.names)[copula.bounds(table).exact.all(axis=0)].tolist()
        known += np.flatnonzero(copula.joint_bounds(shared).exact.all(axis=0)).tolist()
        needs_particles |= not plan.deciding <= {*known}
    if needs_particles and len(table.values):
        return _QueryPerRow(copula, table, targets, evidence, do, plan)
    return _AllRows(copula, table, targets, shared, plan)


class _AllRows(RowConditionals):
    """By one regression where the values are exact, and by expectation propagation where they are intervals."""

    def __init__(
        self, copula: ScoreCopula, table: Table, targets: list[Hashable], shared: Observations, plan: Plan
    ) -> None:
        self._copula, self._gaussians = copula, plan.gaussians
        self._columns, self._bounds = copula.scores_of([*table.names, *shared]), copula.bounds_with(table, shared)
        ordered = [name for name in targets if not copula.node(name).is_nominal]
        self._place = {name: position for position, name in enumerate(ordered)}
        if ordered:
            self._scores = self._gaussians.condition_rows(self._bounds, self._columns, copula.scores_of(ordered))

    def marginal(self, name: Hashable, rows: Any = slice(None)) -> Marginal:
        node = self._copula.node(name)
        if name in self._place:
            return FreeValues(node, self._scores.of(self._place[name]).take(rows))
        others = ~np.isin(self._columns, node.scores)
        known = self._bounds.take(rows).take(np.s_[:, others])
        gaussians = self._gaussians.marginal(np.append(self._columns[others], node.scores))
        return WeightedValues.of_levels(node, gaussians.alternative_probabilities(known, node.bounds(node.levels)))


class _QueryPerRow(RowConditionals):
    """For the questions that need particles: a query for each distinct row."""

    def __init__(
        self,
        copula: ScoreCopula,
        table: Table,
        targets: list[Hashable],
        evidence: Observations,
        do: Observations,
        plan: Plan,
    ) -> None:
        distinct, self._inverse = np.unique(np.nan_to_num(table.values, nan=np.inf), axis=0, return_inverse=True)
        nodes = [copula.node(name) for name in table.names]
        bounds = [node.bounds(np.where(np.isinf(x), np.nan, x)) for node, x in zip(nodes, distinct.T, strict=True)]
        options = {"points_log2": _FEWER_POINTS_LOG2} if len(distinct) > _QUERIES_IN_FULL else {}
        self._copula, self._marginals = copula, []
        for at, row in enumerate(progress_bar("Rows", distinct.tolist())):
            own = {
                node.name: Observation(value, value, ends.take(np.s_[at : at + 1]))
                for node, value, ends in zip(nodes, row, bounds, strict=True)
                if value != np.inf
            }
            given = GaussianConditional(copula, targets, {**own, **evidence}, do, plan, **options)
            self._marginals.append({name: given.marginal(name) for name in targets})

    def marginal(self, name: Hashable, rows: Any = slice(None)) -> Marginal:
        kinds = self._inverse[rows]
        parts = [(np.array([kind]), self._marginals[kind][name]) for kind in np.unique(kinds)]
        return Combined(self._copula.node(name), kinds, parts)

"""Answers for many rows at once, each of which is evidence of its own."""

from collections.abc import Callable, Hashable
from typing import Any

import numpy as np

from pgmpy_npbn.correlations import NO_PARENT
from pgmpy_npbn.data import FloatArray, Table
from pgmpy_npbn.dependence import Bounds
from pgmpy_npbn.dependence.normal import shares
from pgmpy_npbn.network import interventions
from pgmpy_npbn.network.evidence import Observation, Observations, joint_bounds
from pgmpy_npbn.network.marginals import FreeValues, Marginal, level_probabilities
from pgmpy_npbn.network.nodes import Node
from pgmpy_npbn.network.parameters import Parameters
from pgmpy_npbn.network.posterior import Posterior
from pgmpy_npbn.progress import progress_bar

_QUERIES_IN_FULL = 64  # more distinct rows than this get fewer points each
_FEWER_POINTS_LOG2 = 10


class RowPosteriors:
    """The distribution of each of the ``targets`` in every row of a table. ``rows`` picks some of them."""

    def __init__(
        self,
        parameters: Parameters,
        table: Table,
        targets: list[Hashable],
        shared: Observations,
        plan: interventions.Plan,
    ) -> None:
        self._parameters, self._dependence = parameters, plan.dependence
        self._columns, self._bounds = parameters.scores_of([*table.names, *shared]), parameters.bounds(table)
        if shared:
            own, given = self._bounds, joint_bounds(parameters, shared).take(np.s_[:, parameters.scores_of(shared)])
            ends = zip(own, given, strict=True)
            self._bounds = Bounds(*(np.hstack([rows, row.repeat(len(rows), axis=0)]) for rows, row in ends))
        ordered = [name for name in targets if not parameters.node(name).is_nominal]
        self._place = {name: position for position, name in enumerate(ordered)}
        if ordered:
            self._scores = self._dependence.condition_rows(self._bounds, self._columns, parameters.scores_of(ordered))

    def ask(self, name: Hashable, question: Callable[[Marginal], FloatArray], rows: Any = slice(None)) -> FloatArray:
        """The answers to a question about a target that has an order."""
        node = self._parameters.node(name)
        node.require_order("mean or quantiles; ask for its probabilities")
        return question(FreeValues(node, self._scores.of(self._place[name]).take(rows)))

    def probabilities(self, name: Hashable, rows: Any = slice(None)) -> FloatArray:
        """``[row, level]`` of a discrete target."""
        node = self._parameters.node(name)
        if not node.is_nominal:
            return self.ask(name, level_probabilities, rows)
        others = ~np.isin(self._columns, node.scores)
        known = self._bounds.take(rows).take(np.s_[:, others])
        dependence = self._dependence.marginal(np.append(self._columns[others], node.scores))
        log_densities = np.empty((len(known.low), len(node.levels)))
        for column, *ends in zip(log_densities.T, *node.bounds(node.levels), strict=True):
            both = (np.hstack([rest, np.tile(own, (len(rest), 1))]) for rest, own in zip(known, ends, strict=True))
            column[:] = dependence.log_density(Bounds(*both))
        return shares(log_densities)


class QueryPerRow:
    """As `RowPosteriors`, for the questions that need particles: a query for each distinct row."""

    def __init__(
        self,
        parameters: Parameters,
        table: Table,
        targets: list[Hashable],
        evidence: Observations,
        do: Observations,
        plan: interventions.Plan,
    ) -> None:
        distinct, self._inverse = np.unique(np.nan_to_num(table.values, nan=np.inf), axis=0, return_inverse=True)
        nodes = [parameters.node(name) for name in table.names]
        bounds = [node.bounds(np.where(np.isinf(x), np.nan, x)) for node, x in zip(nodes, distinct.T, strict=True)]
        options = {"points_log2": _FEWER_POINTS_LOG2} if len(distinct) > _QUERIES_IN_FULL else {}
        self._parameters, self._marginals = parameters, []
        for at, row in enumerate(progress_bar("Rows", distinct.tolist())):
            own = {
                node.name: Observation(value, value, ends.take(np.s_[at : at + 1]))
                for node, value, ends in zip(nodes, row, bounds, strict=True)
                if value != np.inf
            }
            posterior = Posterior(parameters, targets, {**own, **evidence}, do, plan, **options)
            self._marginals.append({name: posterior._marginal(name) for name in targets})

    def ask(self, name: Hashable, question: Callable[[Marginal], FloatArray], rows: Any = slice(None)) -> FloatArray:
        self._parameters.node(name).require_order("mean or quantiles; ask for its probabilities")
        return self._each(name, question, rows)

    def probabilities(self, name: Hashable, rows: Any = slice(None)) -> FloatArray:
        return self._each(name, level_probabilities, rows)

    def _each(self, name: Hashable, question: Callable[[Marginal], FloatArray], rows: Any) -> FloatArray:
        answers = np.concatenate([question(marginals[name]) for marginals in self._marginals])
        return np.asarray(answers[self._inverse[rows]])


Answers = RowPosteriors | QueryPerRow


def answer_rows(
    parameters: Parameters, table: Table, targets: list[Hashable], evidence: Observations, do: Observations
) -> Answers:
    """The ``targets`` given each row of the table, and the ``evidence`` and ``do`` that all rows share."""
    plan, shared = interventions.plan(parameters, do, [*table.names, *evidence]), {**evidence, **do}
    needs_particles = any(len(observation.bounds.low) > 1 for observation in shared.values())
    if plan.steps:  # where all that comes before is known exactly, setting a value is the same as seeing it
        known = parameters.scores_of(table.names)[parameters.bounds(table).exact.all(axis=0)].tolist()
        known += np.flatnonzero(joint_bounds(parameters, shared).exact.all(axis=0)).tolist()
        if parameters.mixture is None:
            deciding = [parameters.parents[step.scores[0]] for step in plan.steps]
        else:
            deciding = [step.earlier for step in plan.steps] + [step.scores for step in plan.steps[:-1]]
        needs_particles |= not {*np.concatenate(deciding).tolist()} <= {*known, NO_PARENT}
    if needs_particles and len(table.values):
        return QueryPerRow(parameters, table, targets, evidence, do, plan)
    return RowPosteriors(parameters, table, targets, shared, plan)


def means(answers: Answers, name: Hashable, rows: Any = slice(None)) -> FloatArray:
    return answers.ask(name, lambda marginal: marginal.means(), rows)


def quantiles(answers: Answers, name: Hashable, probabilities: FloatArray, rows: Any = slice(None)) -> FloatArray:
    """``[row, probability]``."""
    return answers.ask(name, lambda marginal: marginal.quantiles(probabilities), rows)


def most_probable(answers: Answers, node: Node, rows: Any = slice(None)) -> FloatArray:
    return np.asarray(node.levels[answers.probabilities(node.name, rows).argmax(axis=1)])

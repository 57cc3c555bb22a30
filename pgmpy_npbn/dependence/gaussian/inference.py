"""Inference that a Gaussian copula and a mixture share."""

import copy
from collections.abc import Hashable, Mapping
from dataclasses import replace
from typing import Self

import networkx as nx
import numpy as np

from pgmpy_npbn.dependence.gaussian.conditional import GaussianConditional
from pgmpy_npbn.dependence.gaussian.counterfactuals import counterfactual
from pgmpy_npbn.dependence.gaussian.em import operations_per_row
from pgmpy_npbn.dependence.gaussian.rows import condition_rows
from pgmpy_npbn.dependence.gaussian.scores import ScoreCopula
from pgmpy_npbn.dependence.joint import Observations, RowConditionals
from pgmpy_npbn.dependence.plausibility import DistanceLimit
from pgmpy_npbn.gaussians import Bounds
from pgmpy_npbn.gaussians.correlations import block_correlations, partial_correlations, score_parents, to_rank
from pgmpy_npbn.margins import Margin
from pgmpy_npbn.tables import BoolArray, FloatArray, Table

_SWEEPS_PER_IMPUTATION = 10  # they start from a close approximation, so few are needed
# The distance limit needs only the outermost rows' size, which a sample of them gives.
_LEAST_ROWS_MEASURED, _MOST_ROWS_MEASURED = 1_000, 20_000
_MOST_OPERATIONS = 4e8


class ExactCopula(ScoreCopula):
    """A copula whose answers are integrals over Gaussians, and so carry no sampling noise."""

    def condition(self, variables: list[Hashable], evidence: Observations, do: Observations) -> GaussianConditional:
        return GaussianConditional(self, variables, evidence, do)

    def condition_rows(
        self, table: Table, targets: list[Hashable], evidence: Observations, do: Observations
    ) -> RowConditionals:
        return condition_rows(self, table, targets, evidence, do)

    def complete(self, table: Table, rng: np.random.Generator) -> FloatArray:
        gaussians = self.gaussians.marginal(self.scores_of(table.names))
        scores = gaussians.complete(self.bounds(table), rng, n_sweeps=_SWEEPS_PER_IMPUTATION)
        values, start = np.empty(table.values.shape), 0
        for name, column in zip(table.names, values.T, strict=True):
            node = self.nodes[name]
            column[:] = node.value_of_rows(scores[:, start : (start := start + len(node.scores))])
        return np.where(np.isnan(table.values), values, table.values)

    def counterfactual(
        self, values: FloatArray, do: Mapping[Hashable, FloatArray], rng: np.random.Generator
    ) -> FloatArray:
        scores = self.gaussians.complete(self.bounds(Table(self.names, values)), rng, n_sweeps=_SWEEPS_PER_IMPUTATION)
        return counterfactual(self, values, scores, do)

    def log_densities(self, values: FloatArray) -> FloatArray:
        total = np.zeros(len(values))
        low, high = np.empty((2, len(self.owners), len(values))).mT
        for node, column in zip(self.nodes.values(), values.T, strict=True):
            own, low[:, node.scores], high[:, node.scores] = node.margin.log_density(column)
            total += own
        return np.asarray(total + self.gaussians.copula_log_density(Bounds(low, high)))

    def implausible(self, table: Table, evidence: Observations) -> BoolArray:
        """By the Mahalanobis distance of the scores. One variable alone is judged by its range instead."""
        names = [*table.names, *evidence]
        bounds, scores = self.bounds_with(table, evidence), self.scores_of(names)
        is_first = np.isin(scores, [self.nodes[name].scores[0] for name in names])
        judged = np.count_nonzero(~bounds.missing[:, is_first], axis=1) > 1
        if judged.any():
            bounds = bounds.take(judged)
            distances = self.gaussians.marginal(scores).distances(bounds)
            judged[judged] = self.limit.is_exceeded(distances, np.count_nonzero(~bounds.missing, axis=1))
        return np.asarray(judged.reshape(len(table.values), -1).all(axis=1) if len(judged) else judged)

    def with_limit(self, rows: Bounds) -> Self:
        """With the `DistanceLimit` of the rows that it was fitted to, given as bounds on normal scores."""
        measured = rows.take(np.s_[:: len(rows.low) // _MOST_ROWS_MEASURED + 1])
        if not measured.all_exact:
            work = len(measured.low) * self.gaussians.n_components * operations_per_row(measured)
            step = min(int(work / _MOST_OPERATIONS), len(measured.low) // _LEAST_ROWS_MEASURED) + 1
            measured = measured.take(np.s_[::step])
        distances = self.gaussians.distances(self.gaussians.to_latent(measured))
        limit = DistanceLimit.covering(distances, np.count_nonzero(~measured.missing, axis=1), len(rows.low))
        fitted = copy.copy(self)  # `replace` would drop what is cached
        object.__setattr__(fitted, "limit", limit)
        return fitted

    def reoriented(self, dag: nx.DiGraph) -> Self:
        index = {name: node for node, name in enumerate(self.names)}
        families = [[index[parent] for parent in dag.pred[name]] for name in self.names]
        parents = score_parents(families, [margin.n_scores for margin in self.margins])
        return replace(self, parents=parents, partials=partial_correlations(self.correlation, parents))

    def with_margins(self, margins: list[Margin]) -> Self:
        return replace(self, margins=margins)

    def rank_correlations(self) -> FloatArray:
        return block_correlations(self._score_rank_correlations(), [node.scores for node in self.nodes.values()])

    def arc_correlations(self) -> dict[Hashable, list[float]]:
        """An unordered category has several scores. Its figure is that of all of them together, and has no sign."""
        figures: dict[Hashable, list[float]] = {}
        for child, parents in self.parent_names.items():
            partials, start, figures[child] = self.partials[self.nodes[child].scores], 0, []
            for parent in parents:
                own = partials[:, start : (start := start + len(self.nodes[parent].scores))]
                figures[child].append(float(to_rank(own.item() if own.size == 1 else np.sqrt(1 - np.prod(1 - own**2)))))
        return figures

    def _score_rank_correlations(self) -> FloatArray:
        return to_rank(self.correlation)

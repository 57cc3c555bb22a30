"""The kind "boosted". A child follows its parents' values, so the graph's independences hold exactly."""

from collections.abc import Hashable, Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import networkx as nx
import numpy as np
from scipy.stats import rankdata

from pgmpy_npbn.boosting import Feature, Grid, assign_folds
from pgmpy_npbn.dependence.boosted import inference
from pgmpy_npbn.dependence.boosted.equations import Equations, Given
from pgmpy_npbn.dependence.boosted.families import Rows, learner
from pgmpy_npbn.dependence.boosted.mechanisms import Mechanism
from pgmpy_npbn.dependence.boosted.plans import mask
from pgmpy_npbn.dependence.boosted.saved import SavedBoosted
from pgmpy_npbn.dependence.boosted.saving import decode_grid, decode_mechanism, encode_mechanism
from pgmpy_npbn.dependence.gaussian.copula import GaussianCopula
from pgmpy_npbn.dependence.joint import Conditional, Joint, Observations, RowConditionals
from pgmpy_npbn.dependence.nodes import Node
from pgmpy_npbn.dependence.plausibility import DistanceLimit
from pgmpy_npbn.gaussians import Bounds
from pgmpy_npbn.gaussians.correlations import block_correlations, partial_correlations, score_parents, to_rank
from pgmpy_npbn.gaussians.normal import LOG_ROOT_2PI
from pgmpy_npbn.latent import ScoreTable
from pgmpy_npbn.margins import Margin
from pgmpy_npbn.margins.saving import require
from pgmpy_npbn.tables import BoolArray, FloatArray, Table

_SIMULATED_ROWS = 1 << 14  # stand for the network in its correlations, and where arcs are turned
_MOST_ROWS_MEASURED = 20_000


@dataclass(frozen=True, eq=False)
class BoostedJoint(Joint):
    """Per variable: its margin, the grid on which its children read it, and its mechanism."""

    kind = "boosted"
    names: list[Hashable]
    margins: list[Margin]
    grids: list[Grid]
    mechanisms: list[Mechanism]
    limit: DistanceLimit = DistanceLimit()  # noqa: RUF009 (it is immutable)
    log2_row_draws: int | None = None  # by default it depends on the number of rows

    @classmethod
    def load(
        cls, saved: SavedBoosted, names: list[Hashable], margins: list[Margin], families: list[list[int]]
    ) -> "BoostedJoint":
        """The inverse of `saved`."""
        require(
            len(saved.mechanisms) == len(names) and min(saved.limit) >= 1, "its mechanisms do not match the variables"
        )
        grids = [decode_grid(*both) for both in zip(saved.mechanisms, margins, strict=True)]
        mechanisms = [decode_mechanism(*each, grids) for each in zip(saved.mechanisms, margins, families, strict=True)]
        return cls(names, margins, grids, mechanisms, DistanceLimit(*saved.limit))

    @cached_property
    def nodes(self) -> dict[Hashable, Node]:
        each = zip(self.names, self.margins, self.mechanisms, strict=True)
        return {name: Node(name, margin, [*range(margin.n_scores)], own.warps) for name, margin, own in each}

    @cached_property
    def parent_names(self) -> dict[Hashable, list[Hashable]]:
        return {
            name: [self.names[at] for at in own.parents] for name, own in zip(self.names, self.mechanisms, strict=True)
        }

    @property
    def answer_size(self) -> int:
        return int(2**inference.ROW_DRAWS)

    def with_row_draws(self, n_draws: int) -> Joint:
        return replace(self, log2_row_draws=n_draws.bit_length() - 1)

    def condition(self, variables: list[Hashable], evidence: Observations, do: Observations) -> Conditional:
        given = self._equations.given(Table([], np.empty((1, 0))), evidence, do)
        return inference.BoostedConditional(self._equations, given, variables)

    def condition_rows(
        self, table: Table, targets: list[Hashable], evidence: Observations, do: Observations
    ) -> RowConditionals:
        given = self._equations.given(table, evidence, do)
        return inference.BoostedRows(self._equations, given, targets, self.log2_row_draws)

    def complete(self, table: Table, rng: np.random.Generator) -> FloatArray:
        return self.completions(table, 1, rng)

    def completions(self, table: Table, n_draws: int, rng: np.random.Generator) -> FloatArray:
        columns, given = [self._equations.index[name] for name in table.names], self._equations.given(table, {}, {})
        return inference.complete(self._equations, given, mask(columns), rng, n_draws)[:, columns]

    def counterfactual(
        self, values: FloatArray, do: Mapping[Hashable, FloatArray], rng: np.random.Generator
    ) -> FloatArray:
        equations, everything = self._equations, mask(range(len(self.names)))
        before = inference.complete(equations, Given(values, {}), everything, rng)
        after = before.copy()
        for at in equations.order:
            parents = self.mechanisms[at].parents
            if self.names[at] in do:
                after[:, at] = do[self.names[at]]
            elif len(rows := np.flatnonzero((after[:, parents] != before[:, parents]).any(axis=1))):
                old, new = (
                    equations.distribution(at, equations.positions(each[rows], mask(parents)))
                    for each in (before, after)
                )
                after[rows, at] = old.counterfactual(before[rows, at], new, rng)
        return np.where(np.isnan(values) & [name not in do for name in self.names], np.nan, after)

    def log_densities(self, values: FloatArray) -> FloatArray:
        total = inference.log_likelihoods(self._equations, Given(values, {}))
        for node, column in zip(self.nodes.values(), values.T, strict=True):
            own, low, high = node.margin.log_density(column)
            exact = (low == high).all(axis=1)  # a point of the score, or a number that is none of the levels
            total[exact] += own[exact]
            if node.warps:  # the copula's density is the score's over the normal's
                x = column[exact]
                scores = np.where(node.margin.extrapolates(x), low[exact, 0], node.margin.score(x))
                total[exact] += scores**2 / 2 + LOG_ROOT_2PI
        return total

    def implausible(self, table: Table, evidence: Observations) -> BoolArray:
        given = self._equations.given(table, evidence, {})
        freedom = np.count_nonzero(~np.isnan(given.values), axis=1) + len(given.ranges)
        judged = freedom > 1  # one variable alone is judged by its range
        judged[judged] = self.limit.is_exceeded(
            inference.squared_distances(self._equations, given.take(judged)), freedom[judged]
        )
        return np.asarray(judged)

    def with_limit(self, values: FloatArray, n_rows: int) -> "BoostedJoint":
        """With the `DistanceLimit` of these complete rows, which are some of ``n_rows``."""
        values = values[:: len(values) // _MOST_ROWS_MEASURED + 1]
        distances = inference.squared_distances(self._equations, Given(values, {}))
        return replace(self, limit=DistanceLimit.covering(distances, np.full(len(values), len(self.names)), n_rows))

    def reoriented(self, dag: nx.DiGraph) -> Joint:
        """The variables whose parents change are fitted to a simulation."""
        values, mechanisms = self._simulated, list(self.mechanisms)
        features = [Feature(grid, grid.positions(column)) for grid, column in zip(self.grids, values.T, strict=True)]
        rows = Rows(values, features, np.ones(len(values)), assign_folds(len(values), np.random.default_rng(0)))
        for at, name in enumerate(self.names):
            if set(dag.pred[name]) != set(self.parent_names[name]):
                parents = [self._equations.index[parent] for parent in dag.pred[name]]
                mechanisms[at] = learner(self.margins[at], values[:, at]).fit(rows, parents).mechanism
        return replace(self, mechanisms=mechanisms)

    def with_margins(self, margins: list[Margin]) -> Joint:
        """Children read each value as the old one at the same quantile."""
        grids = list(self.grids)
        for at, (node, new) in enumerate(zip(self.nodes.values(), margins, strict=True)):
            if new == node.margin:
                continue
            if not node.warps:
                raise ValueError(
                    f"In a boosted network the shares of the levels of {node.name!r} follow from its regressions, so "
                    'its margin cannot be replaced. Fit with other sample weights, or with dependence="gaussian".'
                )
            grids[at] = grids[at]._replace(knots=new.value(node.margin.score(grids[at].knots)))
        return replace(self, margins=margins, grids=grids)

    def rank_correlations(self) -> FloatArray:
        scores, ranks = self._scores, to_rank(self._scores.correlation)
        untied = np.flatnonzero(~scores.tied)
        if len(untied):
            ranks[np.ix_(untied, untied)] = np.corrcoef(rankdata(scores.scores[:, untied], axis=0).T)
        return block_correlations(ranks, [np.flatnonzero(scores.nodes == at).tolist() for at in range(len(self.names))])

    def arc_correlations(self) -> dict[Hashable, list[float]]:
        """Those of the one Gaussian that is nearest to it."""
        families = [mechanism.parents.tolist() for mechanism in self.mechanisms]
        parents = score_parents(families, [margin.n_scores for margin in self.margins])
        correlation = self._scores.correlation * (1 - 1e-6) + 1e-6 * np.eye(len(parents))
        return GaussianCopula(
            self.names, self.margins, parents, partial_correlations(correlation, parents)
        ).arc_correlations()

    def saved(self) -> SavedBoosted:
        mechanisms = [encode_mechanism(*both) for both in zip(self.grids, self.mechanisms, strict=True)]
        return SavedBoosted(mechanisms, self.limit)

    def __eq__(self, other: object) -> bool:
        def by_name(joint: "BoostedJoint") -> dict[Hashable, Any]:
            parts = zip(joint.margins, joint.parent_names.values(), joint.saved().mechanisms, strict=True)
            return dict(zip(joint.names, parts, strict=True))

        return isinstance(other, BoostedJoint) and by_name(self) == by_name(other)

    @cached_property
    def _equations(self) -> Equations:
        return Equations(list(self.nodes.values()), self.grids, self.mechanisms)

    @cached_property
    def _simulated(self) -> FloatArray:
        values = self.condition(self.names, {}, {}).sample(_SIMULATED_ROWS, np.random.default_rng(0))
        return np.column_stack([values[name] for name in self.names])

    @cached_property
    def _scores(self) -> ScoreTable:
        ends = [margin.score_bounds(column) for margin, column in zip(self.margins, self._simulated.T, strict=True)]
        owners = np.arange(len(self.names)).repeat([margin.n_scores for margin in self.margins])
        return ScoreTable(Bounds(*(np.hstack(side) for side in zip(*ends, strict=True))), owners)

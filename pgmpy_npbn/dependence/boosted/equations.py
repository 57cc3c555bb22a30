"""A boosted network as structural equations, and one pass through them for many rows and particles at once."""

from collections.abc import Hashable, Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from pgmpy_npbn.boosting import Grid
from pgmpy_npbn.boosting.inputs import Positions
from pgmpy_npbn.dependence.boosted.distributions import Distribution
from pgmpy_npbn.dependence.boosted.levels import allowed_levels
from pgmpy_npbn.dependence.boosted.mechanisms import Mechanism
from pgmpy_npbn.dependence.boosted.plans import Plan, Planner, mask, members, topological_order
from pgmpy_npbn.dependence.joint import Observation, Observations
from pgmpy_npbn.dependence.nodes import Node
from pgmpy_npbn.tables import BoolArray, FloatArray, Table

Noise = Mapping[int, FloatArray | None]
"""``[row, particle]`` for each variable that is drawn. With None, a discrete one takes each of its levels in turn."""


class Given(NamedTuple):
    """``values[row, variable]`` with NaN where unknown, the ranges that all rows share, and the ``cut`` variables."""

    values: FloatArray
    ranges: Mapping[int, Observation]
    cut: int = 0

    def take(self, rows: Any) -> "Given":
        return self._replace(values=self.values[rows])


class Step(NamedTuple):
    """A variable's distribution given its parents, its draws if it has any, and the log weights before it."""

    distribution: Distribution
    draws: FloatArray | None
    log_weights: FloatArray

    def take(self, rows: BoolArray) -> "Step":
        draws = self.draws if self.draws is None or len(self.draws) < len(rows) else self.draws[rows]
        return Step(self.distribution.take(rows), draws, self.log_weights[rows])


class Pass(NamedTuple):
    """The steps that were kept, by variable, and the final ``log_weights[row, particle]``, with their strict form."""

    steps: dict[int, Step]
    log_weights: FloatArray
    strict_log_weights: FloatArray


@dataclass(frozen=True, eq=False)
class Equations:
    """Variables are known by their positions in these lists."""

    nodes: list[Node]
    grids: list[Grid]
    mechanisms: list[Mechanism]

    @cached_property
    def index(self) -> dict[Hashable, int]:
        return {node.name: at for at, node in enumerate(self.nodes)}

    @cached_property
    def order(self) -> list[int]:
        return topological_order([mechanism.parents.tolist() for mechanism in self.mechanisms])

    @cached_property
    def parents(self) -> list[int]:
        """Each variable's, as a set."""
        return [mask(mechanism.parents) for mechanism in self.mechanisms]

    @cached_property
    def children(self) -> list[int]:
        children = [0] * len(self.nodes)
        for child, parents in enumerate(self.parents):
            for parent in members(parents):
                children[parent] |= 1 << child
        return children

    def given(self, table: Table, evidence: Observations, do: Observations) -> Given:
        """What the rows and the shared observations say together."""
        values, ranges = np.full((len(table.values), len(self.nodes)), np.nan), {}
        values[:, [self.index[name] for name in table.names]] = table.values
        for name, known in {**evidence, **do}.items():
            if known.value is None:
                ranges[self.index[name]] = known
            else:
                values[:, self.index[name]] = known.value
        return Given(values, ranges, mask(self.index[name] for name in do))

    def planner(self, given: Given) -> Planner:
        return Planner(self.parents, self.children, given.cut, mask(given.ranges))

    def inputs(self, plan: Plan) -> int:
        """The variables whose values the plan's mechanisms read."""
        return mask(
            parent for variable in members(plan.drawn | plan.weighed) for parent in members(self.parents[variable])
        )

    def draw_order(self, plan: Plan, kept: int = 0) -> list[int]:
        """The variables that take a row of noise each, the upstream ones first. One that nothing reads takes none."""
        wanted = plan.drawn & (self.inputs(plan) | plan.upstream | kept)
        return sorted((at for at in self.order if wanted >> at & 1), key=lambda at: not plan.upstream >> at & 1)

    def run(self, plan: Plan, given: Given, noise: Noise, kept: int = 0, size: int = 1, log_volumes: Any = 0.0) -> Pass:
        """Go through the plan with ``size`` particles per row, and return the steps of the ``kept`` variables."""
        inputs, active, n_rows = self.inputs(plan), plan.drawn | plan.weighed, len(given.values)
        fixed = self.positions(given.values, inputs & ~plan.drawn)
        positions = np.empty((len(self.nodes), n_rows, size), dtype=np.float32)
        for at in members(inputs & ~plan.drawn):
            positions[at] = fixed[at]
        log_weights, steps = np.zeros((n_rows, size)) + log_volumes, {}
        strict, shared = log_weights, 0  # the variables whose draws are the same in every row
        for at in (at for at in self.order if active >> at & 1):
            parents, own = positions if self.parents[at] & plan.drawn else fixed, noise.get(at)
            if own is not None and len(own) == 1 and not (self.parents[at] & ~shared or kept >> at & 1):
                shared, parents = shared | 1 << at, parents[:, :1]
            distribution, draws, gain, strict_gain = self.distribution(at, parents), None, None, None
            if not plan.drawn >> at & 1:
                gain, strict_gain = distribution.log_likelihoods(given.values[:, at])
            elif at in noise:
                draws, gain = _draw(distribution, own, given.ranges.get(at), n_rows)
                if inputs >> at & 1:
                    positions[at] = self.grids[at].positions(draws)
            if kept >> at & 1:
                steps[at] = Step(distribution, draws, log_weights)
            if gain is not None:
                log_weights, strict = log_weights + gain, strict + (gain if strict_gain is None else strict_gain)
        return Pass(steps, log_weights, strict)

    def positions(self, values: FloatArray, variables: int) -> Positions:
        """``[variable, row, 1]``, filled in for these variables."""
        positions = np.empty((len(self.nodes), len(values), 1), dtype=np.float32)
        for at in members(variables):
            positions[at, :, 0] = self.grids[at].positions(values[:, at])
        return positions

    def distribution(self, variable: int, positions: Positions) -> Distribution:
        return self.mechanisms[variable].distribution(self.nodes[variable], positions)


def _draw(
    distribution: Distribution, noise: FloatArray | None, known: Observation | None, n_rows: int
) -> tuple[FloatArray, FloatArray | None]:
    """Values, and what they add to the log weights."""
    if noise is not None:
        return (distribution.draw(noise), None) if known is None else distribution.draw_within(noise, known)
    node = distribution.node
    probabilities = distribution.marginal(np.ones((n_rows, 1))).probabilities() + 1e-30
    allowed = True if known is None else allowed_levels(node, known)
    return node.levels[None], np.where(allowed, np.log(probabilities * len(node.levels)), -np.inf)

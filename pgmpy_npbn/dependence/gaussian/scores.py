"""A copula whose scores follow a weighted set of Gaussians: its arrays, and evidence as bounds on those scores."""

import itertools
import math
from abc import abstractmethod
from collections.abc import Collection, Hashable, Iterable
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from pgmpy_npbn.dependence.joint import Joint, Observations
from pgmpy_npbn.dependence.nodes import Node
from pgmpy_npbn.dependence.plausibility import DistanceLimit
from pgmpy_npbn.gaussians import Bounds, Gaussians, correlations
from pgmpy_npbn.gaussians.correlations import NO_PARENT
from pgmpy_npbn.gaussians.particles import Intervention
from pgmpy_npbn.margins import Margin
from pgmpy_npbn.tables import MAX_VARIABLES, FloatArray, IntArray, Table

MAX_ALTERNATIVES = 256  # each combination of levels is sampled apart

_LEAST_NOISE_VARIANCE = 1e-10


class Plan(NamedTuple):
    """Condition ``gaussians`` on the evidence and on the values that are set, but take these ``steps`` in turn.

    Where the ``deciding`` scores are known exactly, setting a value is the same as seeing it, and needs no step.
    """

    gaussians: Gaussians
    steps: tuple[Intervention, ...] = ()
    deciding: frozenset[int] = frozenset()


@dataclass(frozen=True, eq=False)
class ScoreCopula(Joint):
    """Margins, and each score's ordered parents with their partial correlations.

    Scores follow the order of the variables. A score's parents are as `correlations.score_parents` lists them.
    """

    names: list[Hashable]
    margins: list[Margin]
    parents: IntArray
    partials: FloatArray
    limit: DistanceLimit = DistanceLimit()  # noqa: RUF009 (it is immutable)

    def __post_init__(self) -> None:
        if len(self.names) > MAX_VARIABLES:
            raise ValueError(f"The network has {len(self.names):,} variables, and the limit is {MAX_VARIABLES:,}.")
        if self.noise.min() < _LEAST_NOISE_VARIANCE:
            child = self.owners[self.noise.argmin()]
            raise ValueError(
                f"{child!r} is determined by its parents {self.parent_names[child]}, with no variation of its own. "
                "Remove or weaken some of those arcs, or fit to more rows."
            )

    @property
    @abstractmethod
    def gaussians(self) -> Gaussians:
        """The distribution of the scores."""

    @abstractmethod
    def plan(self, do: Observations, observed: Collection[Hashable]) -> Plan:
        """How to answer when these variables are set, and those are observed."""

    @cached_property
    def owners(self) -> list[Hashable]:
        """The variable of each score."""
        return [name for name, margin in zip(self.names, self.margins, strict=True) for _ in range(margin.n_scores)]

    @cached_property
    def nodes(self) -> dict[Hashable, Node]:
        nodes, start, warps = {}, 0, self.gaussians.warps
        for name, margin in zip(self.names, self.margins, strict=True):
            end = start + margin.n_scores
            nodes[name], start = Node(name, margin, list(range(start, end)), warps[start:end]), end
        return nodes

    @cached_property
    def parent_names(self) -> dict[Hashable, list[Hashable]]:
        rows = zip(self.owners, self.parents.tolist(), strict=True)
        first_rows = dict(reversed(list(rows)))  # a category's first score has none of its own among its parents
        return {
            child: list({self.owners[at]: 0 for at in first_rows[child] if at != NO_PARENT}) for child in self.names
        }

    @cached_property
    def correlation(self) -> FloatArray:
        return correlations.network_correlation(self.parents, self.partials)

    @cached_property
    def noise(self) -> FloatArray:
        return correlations.noise_variances(self.partials)

    @property
    def answer_size(self) -> int:
        return self.gaussians.n_components

    def scores_of(self, names: Iterable[Hashable]) -> IntArray:
        """Where these variables' scores are in the arrays."""
        return np.array([score for name in names for score in self.node(name).scores], dtype=np.int64)

    def bounds(self, table: Table) -> Bounds:
        """What each row says of the scores of the table's columns."""
        nodes = [self.node(name) for name in table.names]
        shape, start = (len(table.values), sum(len(node.scores) for node in nodes)), 0
        low = high = np.empty(shape, order="F")  # one array, for as long as every value is exact
        for node, column in zip(nodes, table.values.T, strict=True):
            own, place = node.bounds(column), np.s_[:, start : start + len(node.scores)]
            if high is low and not own.all_exact:
                high = low.copy(order="F")
            low[place] = own.low
            if high is not low:
                high[place] = own.high
            start += len(node.scores)
        return Bounds(low, high)

    def joint_bounds(self, observations: Observations) -> Bounds:
        """Bounds on all the scores, with a row for each way in which the observations can hold together."""
        several = {name: range(n) for name, known in observations.items() if (n := len(known.bounds.low)) > 1}
        if (n := math.prod(map(len, several.values()))) > MAX_ALTERNATIVES:
            raise ValueError(f"The sets of levels allow {n:,} combinations, and the limit is {MAX_ALTERNATIVES}.")
        picks = dict(zip(several, map(list, zip(*itertools.product(*several.values()), strict=True)), strict=True))
        high = np.empty((n, len(self.owners)))
        high.fill(np.inf)
        low = -high
        for name, known in observations.items():
            scores = self.nodes[name].scores
            place = slice(scores[0], scores[-1] + 1)
            low[:, place], high[:, place] = known.bounds.take(picks[name]) if name in picks else known.bounds
        return Bounds(low, high)

    def bounds_with(self, table: Table, shared: Observations) -> Bounds:
        """Bounds on the table's scores and then on those of ``shared``. Each row comes once per row of the latter."""
        own = self.bounds(table)
        if not shared:
            return own
        given = self.joint_bounds(shared).take(np.s_[:, self.scores_of(shared)])
        ends = zip(own, given, strict=True)
        return Bounds(*(np.hstack([a.repeat(len(b), axis=0), np.tile(b, (len(a), 1))]) for a, b in ends))

    def __eq__(self, other: object) -> bool:
        if not isinstance(other, ScoreCopula) or self.nodes.keys() != other.nodes.keys():
            return False
        if any(node.margin != other.nodes[name].margin for name, node in self.nodes.items()):
            return False
        ours, theirs = self.gaussians, other.gaussians.marginal(other.scores_of(self.names))
        pairs = (ours.weights, theirs.weights), (ours.means, theirs.means), (ours.covariances, theirs.covariances)
        return ours.n_components == theirs.n_components and all(np.allclose(*pair, rtol=0, atol=1e-9) for pair in pairs)

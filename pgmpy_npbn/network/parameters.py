"""A network's parameters as arrays."""

from collections.abc import Collection, Hashable, Iterable, Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from pgmpy_npbn import correlations
from pgmpy_npbn.correlations import NO_PARENT
from pgmpy_npbn.data import MAX_VARIABLES, FloatArray, IntArray, Table, require_known
from pgmpy_npbn.dependence import Bounds, Dependence
from pgmpy_npbn.margins import Margin
from pgmpy_npbn.network.nodes import Node

_LEAST_NOISE_VARIANCE = 1e-10

ParentLists = Mapping[Hashable, Collection[Hashable]]


class Reach(NamedTuple):
    """How far the fitted rows lie from the middle: ``factor`` times as far as ``n_rows`` of the model's own would."""

    n_rows: int = 100_000
    factor: float = 1.0


@dataclass(frozen=True, eq=False)
class Parameters:
    """Margins, and each score's ordered parents with their partial correlations. Never changed once made.

    Scores follow the order of the variables. A score's parents are as `correlations.score_parents` lists them. Where
    there is a ``mixture``, it answers every question, and the partial correlations only summarise the arcs.
    """

    names: list[Hashable]
    margins: list[Margin]
    parents: IntArray
    partials: FloatArray
    mixture: Dependence | None = None
    n_components: int = 1
    reach: Reach = Reach()  # noqa: RUF009 (it is immutable)

    def __post_init__(self) -> None:
        if len(self.names) > MAX_VARIABLES:
            raise ValueError(f"The network has {len(self.names):,} variables, and the limit is {MAX_VARIABLES:,}.")
        if self.noise.min() < _LEAST_NOISE_VARIANCE:
            child = self.owners[self.noise.argmin()]
            raise ValueError(
                f"{child!r} is determined by its parents {self.parent_names[child]}, with no variation of its own. "
                "Remove or weaken some of those arcs, or fit to more rows."
            )

    @cached_property
    def owners(self) -> list[Hashable]:
        """The variable of each score."""
        return [name for name, margin in zip(self.names, self.margins, strict=True) for _ in range(margin.n_scores)]

    @cached_property
    def nodes(self) -> dict[Hashable, Node]:
        nodes, start, warps = {}, 0, [] if self.mixture is None else self.mixture.warps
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
    def dependence(self) -> Dependence:
        return self.mixture or Dependence.gaussian(self.correlation)

    @cached_property
    def correlation(self) -> FloatArray:
        return correlations.network_correlation(self.parents, self.partials)

    @cached_property
    def slopes(self) -> FloatArray:
        return correlations.regression_slopes(self.correlation, self.parents)

    @cached_property
    def noise(self) -> FloatArray:
        return correlations.noise_variances(self.partials)

    def node(self, name: Hashable) -> Node:
        """An unknown name is refused."""
        if name not in self.nodes:
            require_known([name], self.nodes)
        return self.nodes[name]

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

    def require_one_gaussian(self, wanted: str) -> None:
        if self.mixture is not None:
            raise ValueError(f"A mixture of {self.n_components} components has no {wanted}. Fit with n_components=1.")

    def belong_to(self, graph: ParentLists) -> bool:
        """Whether these are the parameters of exactly that graph."""
        return self._parent_sets == {child: set(parents) for child, parents in graph.items()}

    def __eq__(self, other: object) -> bool:
        if not isinstance(other, Parameters) or self.nodes.keys() != other.nodes.keys():
            return False
        if any(node.margin != other.nodes[name].margin for name, node in self.nodes.items()):
            return False
        ours, theirs = self.dependence, other.dependence.marginal(other.scores_of(self.names))
        pairs = (ours.weights, theirs.weights), (ours.means, theirs.means), (ours.covariances, theirs.covariances)
        return ours.n_components == theirs.n_components and all(np.allclose(*pair, rtol=0, atol=1e-9) for pair in pairs)

    @cached_property
    def _parent_sets(self) -> dict[Hashable, set[Hashable]]:
        return {child: set(parents) for child, parents in self.parent_names.items()}

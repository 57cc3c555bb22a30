"""A network's parameters as arrays, and their estimation from a table."""

from collections import Counter
from collections.abc import Collection, Hashable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from pgmpy_npbn import correlations
from pgmpy_npbn.correlations import NO_PARENT
from pgmpy_npbn.data import MAX_VARIABLES, BoolArray, FloatArray, IntArray, Table, require_known
from pgmpy_npbn.margins import EmpiricalMargin, Margin
from pgmpy_npbn.scores import score_correlations, training_scores

_LEAST_NOISE_VARIANCE = 1e-10

ParentLists = Mapping[Hashable, Collection[Hashable]]


@dataclass(frozen=True, eq=False)
class Parameters:
    """Margins, and each node's ordered parents with their partial correlations. Never changed once made."""

    names: list[Hashable]
    margins: list[Margin]
    parents: IntArray
    partials: FloatArray

    def __post_init__(self) -> None:
        if len(self.names) > MAX_VARIABLES:
            raise ValueError(f"The network has {len(self.names):,} variables, and the limit is {MAX_VARIABLES:,}.")
        if self.noise.min() < _LEAST_NOISE_VARIANCE:
            child = self.names[self.noise.argmin()]
            raise ValueError(
                f"{child!r} is determined by its parents {self.parent_names[child]}, with no variation of its own. "
                "Remove or weaken some of those arcs, or fit to more rows."
            )

    @cached_property
    def index(self) -> dict[Hashable, int]:
        return {name: position for position, name in enumerate(self.names)}

    @cached_property
    def parent_names(self) -> dict[Hashable, list[Hashable]]:
        rows = zip(self.names, self.parents.tolist(), strict=True)
        return {child: [self.names[parent] for parent in row if parent != NO_PARENT] for child, row in rows}

    @cached_property
    def correlation(self) -> FloatArray:
        return correlations.network_correlation(self.parents, self.partials)

    @cached_property
    def slopes(self) -> FloatArray:
        return correlations.regression_slopes(self.correlation, self.parents)

    @cached_property
    def noise(self) -> FloatArray:
        return correlations.noise_variances(self.partials)

    def positions(self, names: Collection[Hashable]) -> IntArray:
        """Where these variables are in the arrays. An unknown name is refused."""
        require_known(names, self.index)
        return np.array([self.index[name] for name in names], dtype=np.int64)

    def margin(self, name: Hashable) -> Margin:
        require_known([name], self.index)
        return self.margins[self.index[name]]

    def arcs(self) -> Iterator[tuple[Hashable, Hashable, tuple[Hashable, ...], float]]:
        """``(parent, child, earlier parents, partial correlation)`` for every arc."""
        for (child, parents), partials in zip(self.parent_names.items(), self.partials.tolist(), strict=True):
            for slot, parent in enumerate(parents):
                yield parent, child, tuple(parents[:slot]), partials[slot]

    def belong_to(self, graph: ParentLists) -> bool:
        """Whether these are the parameters of exactly that graph."""
        return self._parent_sets == {child: set(parents) for child, parents in graph.items()}

    def __eq__(self, other: object) -> bool:
        return (
            isinstance(other, Parameters)
            and self.index.keys() == other.index.keys()
            and all(self.margin(name) == other.margin(name) for name in self.names)
            and np.allclose(self.correlation, other._correlation_of(self.names), rtol=0, atol=1e-9)
        )

    @cached_property
    def _parent_sets(self) -> dict[Hashable, set[Hashable]]:
        return {child: set(parents) for child, parents in self.parent_names.items()}

    def _correlation_of(self, names: list[Hashable]) -> FloatArray:
        positions = self.positions(names)
        return self.correlation[np.ix_(positions, positions)]


def fit_parameters(table: Table, graph: ParentLists, parent_order: Mapping[Hashable, Sequence[Hashable]]) -> Parameters:
    """Estimate the parameters of ``graph``, whose nodes are the table's columns."""
    sample = score_correlations(training_scores(table))
    parents = correlations.strongest_parents_first(_adjacency(graph, table.names), sample)
    require_known(parent_order, graph)
    for child, order in parent_order.items():
        if Counter(order) != Counter(iter(graph[child])):
            raise ValueError(
                f"parent_order[{child!r}] must list each of its parents once: {list(graph[child])}. Got {order!r}."
            )
        parents[table.names.index(child), : len(order)] = [table.names.index(parent) for parent in order]
    margins: list[Margin] = [EmpiricalMargin.from_sample(column) for column in table.values.T]
    return Parameters(table.names, margins, parents, correlations.partial_correlations(sample, parents))


def _adjacency(graph: ParentLists, names: Iterable[Hashable]) -> BoolArray:
    """``adjacency[parent, child]`` in the order of ``names``."""
    index = {name: position for position, name in enumerate(names)}
    adjacency = np.zeros((len(index), len(index)), dtype=bool)
    for child, parents in graph.items():
        for parent in parents:
            adjacency[index[parent], index[child]] = True
    return adjacency

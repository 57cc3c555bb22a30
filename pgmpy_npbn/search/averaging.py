"""From many graphs' votes to one graph."""

from typing import NamedTuple

import numpy as np

from pgmpy_npbn.search.constraints import Constraints
from pgmpy_npbn.search.equivalence import equivalence_classes
from pgmpy_npbn.tables import BoolArray, FloatArray, IntArray


class Votes(NamedTuple):
    counts: IntArray
    """``[parent, child]``: two for each graph with this arc, and one for each with an undirected edge."""
    n_graphs: int

    @classmethod
    def of(cls, graphs: BoolArray, constraints: Constraints) -> "Votes":
        """The votes of the equivalence classes of ``graphs[graph, parent, child]``."""
        classes = equivalence_classes(graphs, constraints)
        either = classes.sum(axis=0, dtype=np.int32)
        undirected = (classes & classes.transpose(0, 2, 1)).sum(axis=0, dtype=np.int32)
        return cls(np.asarray(2 * either - undirected, dtype=np.int64), len(graphs))

    @property
    def strength(self) -> FloatArray:
        return (self.counts + self.counts.T) / (2 * self.n_graphs)

    @property
    def direction(self) -> FloatArray:
        both = self.counts + self.counts.T
        return np.where(both > 0, self.counts / np.maximum(both, 1), 0.5)

    @property
    def automatic_threshold(self) -> float:
        """The least strength that Scutari and Nagarajan's (2013) rule keeps.

        They fit a constant to the strengths' distribution function F over [0, 1] in L1, and call that share of
        the pairs noise. The best constant is F's median over the interval, F(1/2), so any majority is kept.
        """
        return (self.n_graphs // 2 + 1) / self.n_graphs


def average(votes: Votes, threshold: float, constraints: Constraints) -> BoolArray:
    """Keep the pairs of at least this strength in their majority direction, but for the weakest of any cycle."""
    strength, counts = votes.strength, votes.counts
    kept = (strength >= threshold) & (strength > 0)
    parents, children = np.nonzero(kept & (counts > counts.T))
    by_priority = np.lexsort(
        (-counts[parents, children], -strength[parents, children], ~constraints.required[parents, children])
    )

    p = len(counts)
    graph = np.zeros((p, p), dtype=bool)
    reaches = np.eye(p, dtype=bool)
    room = [constraints.max_indegree] * p
    for parent, child in zip(parents[by_priority].tolist(), children[by_priority].tolist(), strict=True):
        if room[child] and not reaches[child, parent]:
            graph[parent, child] = True
            room[child] -= 1
            reaches[reaches[:, parent]] |= reaches[child]

    _orient_even_splits(graph, kept & (counts == counts.T), strength, constraints.max_indegree)
    return graph


def _orient_even_splits(graph: BoolArray, even: BoolArray, strength: FloatArray, max_indegree: int) -> None:
    """Dor and Tarsi's (1992) extension: take away childless nodes one by one, and point their even edges at them.

    The next node is one that has room for those parents and becomes no new collider, or else the least of one.
    """
    apart = ~(graph | graph.T | even | np.eye(len(graph), dtype=bool))
    left = np.ones(len(graph), dtype=bool)
    n_children = graph.sum(axis=1)

    def harm(node: int) -> tuple[int, int]:
        gained = even[node] & left
        parents = gained | graph[:, node]
        return max(0, int(parents.sum()) - max_indegree), int(apart[gained][:, parents].sum())

    edges_left = even.sum() // 2
    while edges_left:
        childless = np.flatnonzero(left & (n_children == 0))[::-1].tolist()  # so arcs tend to follow column order
        node = next((node for node in childless if harm(node) == (0, 0)), None)
        node = min(childless, key=harm) if node is None else node
        gained = np.flatnonzero(even[node] & left)
        n_children -= graph[:, node]
        room = max_indegree - graph[:, node].sum()
        graph[gained[np.argsort(-strength[gained, node], kind="stable")[:room]], node] = True
        left[node] = False
        edges_left -= len(gained)

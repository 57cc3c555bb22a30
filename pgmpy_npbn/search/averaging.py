"""From many graphs' votes to one graph."""

from typing import NamedTuple

import numpy as np

from pgmpy_npbn.search.constraints import Constraints
from pgmpy_npbn.search.equivalence import equivalence_classes
from pgmpy_npbn.search.extension import extension
from pgmpy_npbn.tables import BoolArray, FloatArray, IntArray


class Votes(NamedTuple):
    """How often a set of graphs joins each pair, and in which direction."""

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

    return extension(graph, kept & (counts == counts.T), constraints.max_indegree, strength)

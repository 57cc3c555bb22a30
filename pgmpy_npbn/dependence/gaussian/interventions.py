"""The order in which ``do`` draws the scores, where cutting arcs is not enough."""

from collections.abc import Collection, Hashable

import networkx as nx

from pgmpy_npbn.dependence.gaussian.scores import ScoreCopula
from pgmpy_npbn.gaussians.particles import Intervention


def intervention_steps(
    copula: ScoreCopula, stepped: Collection[Hashable], cut: Collection[Hashable], relevant: Collection[Hashable]
) -> tuple[Intervention, ...]:
    """A step for each of the ``stepped`` variables, in the graph without the arcs into the ``cut`` ones.

    Its parents come before it, and those of the ``relevant`` variables that do not follow from it or from a later one.
    """
    graph = nx.DiGraph(copula.parent_names).reverse()
    graph.remove_edges_from(list(graph.in_edges(cut)))
    order = [name for name in nx.topological_sort(graph) if name in stepped]
    steps, placed = [], set[Hashable]()
    for at, name in enumerate(order):
        later = set(order[at:]).union(*(nx.descendants(graph, other) for other in order[at:]))
        first = {*graph.pred[name], *relevant} - later - placed
        earlier = [other for other in copula.names if other in first]
        steps.append(Intervention(copula.scores_of(earlier), copula.scores_of([name])))
        placed |= {name, *earlier}
    return tuple(steps)

"""Arcs whose direction the data could not tell, and the interventions that hang on them."""

import itertools
from collections.abc import Collection, Hashable, Iterator

import networkx as nx

from pgmpy_npbn.dependence.joint import Joint

Arc = tuple[Hashable, Hashable]

MAX_DIRECTIONS_TRIED = 12


def undecided_arcs(graph: nx.DiGraph) -> list[Arc]:
    return [(parent, child) for parent, child, undecided in graph.edges(data="undecided") if undecided]


def deciding_arcs(graph: nx.DiGraph, do: Collection[Hashable], answered: Collection[Hashable]) -> list[Arc]:
    """The undecided arcs at a variable that is set which may start a path to one of the ``answered``."""
    undecided = undecided_arcs(graph)
    if not any(parent in do or child in do for parent, child in undecided):
        return []
    possible = nx.DiGraph([*graph.edges, *((child, parent) for parent, child in undecided)])
    possible.remove_nodes_from(do)
    ends = [name for name in answered if name in possible]
    sources = set(ends).union(*(nx.ancestors(possible, name) for name in ends))
    return [arc for arc in undecided if any(name in do for name in arc) and any(name in sources for name in arc)]


def require_decided(graph: nx.DiGraph, do: Collection[Hashable], answered: Collection[Hashable]) -> None:
    """Refuse an intervention whose answer would be an accident of the order of the columns."""
    if arcs := deciding_arcs(graph, do, answered):
        listing = ", ".join(f"{parent!r} - {child!r}" for parent, child in arcs)
        raise ValueError(
            f"The effect of setting {', '.join(map(repr, do))} depends on which way these arcs point, and the data "
            f"cannot tell: {listing}. Give the search what you know (expert_knowledge, with temporal_order or "
            "required_edges), or see the possible answers with effect_range(target, do). To ask what goes with a "
            "value, use evidence."
        )


def followers(graph: nx.DiGraph, do: Collection[Hashable]) -> tuple[list[Hashable], list[Hashable]]:
    """The variables that follow from ``do`` along decided arcs, and those next to them that may or may not follow."""
    open_arcs = undecided_arcs(graph)
    decided = nx.restricted_view(graph, [], open_arcs)
    reached = {*do}.union(*(nx.descendants(decided, name) for name in do))
    beside = {name for arc in open_arcs if reached.intersection(arc) for name in arc} - reached
    return [name for name in graph if name in reached and name not in do], [name for name in graph if name in beside]


def equivalent_joints(graph: nx.DiGraph, joint: Joint, arcs: list[Arc]) -> Iterator[Joint]:
    """The same distribution on each equivalent graph that points ``arcs`` another way, and on this one first."""
    if len(arcs) > MAX_DIRECTIONS_TRIED:
        raise ValueError(
            f"The effect depends on {len(arcs)} undecided arcs, and the limit is {MAX_DIRECTIONS_TRIED}. "
            "Give the search what you know of their directions (expert_knowledge)."
        )
    yield joint
    open_arcs = [arc for arc in undecided_arcs(graph) if arc not in arcs]
    colliders = _colliders(graph)
    for count in range(1, len(arcs) + 1):
        for turned in itertools.combinations(arcs, count):
            decided = nx.DiGraph(graph.edges)
            decided.add_nodes_from(graph)
            decided.remove_edges_from([*open_arcs, *turned])
            decided.add_edges_from((child, parent) for parent, child in turned)
            dag = _extension(decided, open_arcs)
            if dag is not None and _colliders(dag) <= colliders:
                yield joint.reoriented(dag)


def _colliders(dag: nx.DiGraph) -> set[tuple[frozenset[Hashable], Hashable]]:
    pairs = ((pair, child) for child in dag for pair in itertools.combinations(dag.pred[child], 2))
    return {(frozenset(pair), child) for pair, child in pairs if not (dag.has_edge(*pair) or dag.has_edge(*pair[::-1]))}


def _extension(decided: nx.DiGraph, open_arcs: list[Arc]) -> nx.DiGraph | None:
    """Point the open arcs without a cycle or a new collider, if that can be done (Dor and Tarsi, 1992)."""
    dag, left, undirected = decided.copy(), decided.copy(), nx.Graph(open_arcs)
    undirected.add_nodes_from(decided)
    skeleton = nx.compose(decided.to_undirected(), undirected)

    def may_be_last(node: Hashable) -> bool:
        around = [*left.pred[node], *undirected[node]]
        pairs = itertools.product(undirected[node], around)
        return not left.succ[node] and all(
            first == second or skeleton.has_edge(first, second) for first, second in pairs
        )

    while left:
        last = [*itertools.islice(filter(may_be_last, left), 1)]
        if not last:
            return None
        dag.add_edges_from((other, last[0]) for other in undirected[last[0]])
        left.remove_nodes_from(last)
        undirected.remove_nodes_from(last)
    return dag

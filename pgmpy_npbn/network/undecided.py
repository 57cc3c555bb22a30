"""Arcs whose direction the data could not tell, and the interventions that hang on them."""

import itertools
from collections.abc import Collection, Hashable, Iterator

import networkx as nx
import numpy as np

from pgmpy_npbn.dependence.joint import Joint
from pgmpy_npbn.formulas.joint import FormulaJoint
from pgmpy_npbn.search.extension import extension

Arc = tuple[Hashable, Hashable]

MAX_DIRECTIONS_TRIED = 12


def undecided_arcs(graph: nx.DiGraph) -> list[Arc]:
    return [(parent, child) for parent, child, undecided in graph.edges(data="undecided") if undecided]


def deciding_arcs(graph: nx.DiGraph, do: Collection[Hashable], answered: Collection[Hashable]) -> list[Arc]:
    """The undecided arcs at a variable that is set which may start a path to one of the ``answered``."""
    undecided, do = undecided_arcs(graph), _originals(graph, do)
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
    reached = {*do}.union(*({name, *nx.descendants(decided, name)} for name in _originals(graph, do)))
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
    for count in range(1, len(arcs) + 1):
        for turned in itertools.combinations(arcs, count):
            if (dag := equivalent_dag(graph, [arc[::-1] if arc in turned else arc for arc in arcs])) is not None:
                yield joint.reoriented(dag)


def equivalent_dag(graph: nx.DiGraph, arcs: list[Arc]) -> nx.DiGraph | None:
    """An equivalent graph in which some undecided arcs point as in ``arcs``, or None if there is none."""
    names, dag = list(graph), nx.empty_graph(graph, nx.DiGraph)
    dag.add_edges_from(arc[:2] for arc in graph.edges(data="undecided") if not arc[2])
    dag.add_edges_from(arcs)
    if not nx.is_directed_acyclic_graph(dag):
        return None
    directed, drawn = (nx.to_numpy_array(each, names, weight=None) > 0 for each in (dag, graph))
    edges = (drawn | drawn.T) & ~(directed | directed.T)
    dag.add_edges_from(
        (names[parent], names[child]) for parent, child in np.argwhere(extension(directed, edges) & edges)
    )
    return dag if _colliders(dag) <= _colliders(graph) else None


def _originals(graph: nx.DiGraph, do: Collection[Hashable]) -> list[Hashable]:
    """Setting a column that is a copy sets its original."""
    joint = getattr(graph, "joint", None) if do else None
    return [joint.set_by(name) for name in do] if isinstance(joint, FormulaJoint) else list(do)


def _colliders(dag: nx.DiGraph) -> set[tuple[frozenset[Hashable], Hashable]]:
    pairs = ((pair, child) for child in dag for pair in itertools.combinations(dag.pred[child], 2))
    return {(frozenset(pair), child) for pair, child in pairs if not (dag.has_edge(*pair) or dag.has_edge(*pair[::-1]))}

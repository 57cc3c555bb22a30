"""What a graph says must be held fixed to see one variable's effect on another."""

from collections.abc import Collection, Hashable
from typing import Any

import networkx as nx
from pgmpy.base import DAG

from pgmpy_npbn.formulas.joint import FormulaJoint
from pgmpy_npbn.network import undecided
from pgmpy_npbn.tables import require_known


def adjustment_set(graph: Any, treatment: Hashable, outcome: Hashable, columns: Collection[Hashable]) -> list[Hashable]:
    """Measured variables that block every back door. A node is hidden if it is a latent, or none of the ``columns``.

    They are the direct causes of the treatment, which block the back doors even where a learned graph lacks a weak arc,
    and those of the outcome, which narrow the interval. Where hidden nodes defeat those, they are all the measured
    ancestors of the two, which suffice if any set does (van der Zander, Liśkiewicz and Textor, 2019).
    """
    dag = _marked_dag(graph)
    require_known([treatment, outcome], dag, "node of the graph,")
    treatment, inputs = _behind_formulas(graph, treatment, outcome)
    _require_directions(dag, treatment, outcome)
    # Whether these arcs are there is the question.
    dag.add_edges_from([(treatment, name) for name in [outcome, *inputs] if not nx.has_path(dag, name, treatment)])

    hidden = {*getattr(graph, "latents", ()), *(name for name in dag if name not in columns)} - {treatment, outcome}
    earlier = nx.ancestors(dag, outcome)
    possible = nx.DiGraph([*dag.edges, *(arc[::-1] for arc in undecided.undecided_arcs(dag))])
    possible.remove_nodes_from(nx.ancestors(nx.restricted_view(dag, [], undecided.undecided_arcs(dag)), treatment))
    allowed = earlier - hidden - nx.descendants(possible, treatment) - {treatment}
    on_the_way = (earlier & nx.descendants(dag, treatment)) | {treatment, outcome}
    direct_causes = {parent for name in on_the_way for parent in dag.pred[name]}

    back_doors = DAG()
    back_doors.add_nodes_from(dag)
    nx.DiGraph.add_edges_from(back_doors, (arc for arc in dag.edges if arc[0] != treatment))
    for candidates in (allowed & direct_causes, allowed):
        if not back_doors.is_dconnected(treatment, outcome, observed=list(candidates)):
            return [name for name in dag if name in candidates]
    path = _open_path(back_doors, treatment, outcome, allowed)
    arcs = ", ".join(f"{parent!r} -> {child!r}" for parent, child in path)
    unmeasured = [name for name in dag if name in hidden and any(name in arc for arc in path)]
    raise ValueError(
        f"The graph does not identify the effect of {treatment!r} on {outcome!r}: no measured variables block the path "
        f"{arcs}, on which {unmeasured} are hidden or not in the data. Measure one of those, or randomise the "
        "treatment. Or give adjust= in place of the graph, and read in the result how strong a hidden cause would "
        "have to be."
    )


def _behind_formulas(graph: Any, treatment: Hashable, outcome: Hashable) -> tuple[Hashable, list[Hashable]]:
    """The variable of which the treatment is a copy, or else itself; and those from which the outcome is computed."""
    joint = graph.joint if getattr(graph, "is_fitted", False) else None
    if not isinstance(joint, FormulaJoint):
        return treatment, []
    original = joint.set_by(treatment)
    levels = (joint.nodes[name].margin.levels for name in (treatment, original))
    is_copy = len({None if own is None else len(own) for own in levels}) == 1  # a cut or a look-up has fewer levels
    return original if is_copy and original != outcome else treatment, joint.rules.sources([outcome])


def _marked_dag(graph: Any) -> nx.DiGraph:
    """A plain copy, in which a PDAG's undirected edges are undecided arcs."""
    if not isinstance(graph, nx.DiGraph) or graph.is_multigraph():
        raise TypeError(f"graph must be a pgmpy DAG, PDAG or network, got {type(graph).__name__}.")
    dag = nx.DiGraph()
    dag.add_nodes_from(graph)
    for parent, child, is_undecided in graph.edges(data="undecided"):
        dag.add_edge(parent, child, undecided=is_undecided)
    if both_ways := getattr(graph, "undirected_edges", ()):
        dag.remove_edges_from([*both_ways, *(arc[::-1] for arc in both_ways)])
        dag.add_edges_from([arc for arc in graph.to_dag().edges if not dag.has_edge(*arc)], undecided=True)
    if not nx.is_directed_acyclic_graph(dag):
        raise ValueError(f"The graph has a cycle: {nx.find_cycle(dag)}.")
    return dag


def _require_directions(dag: nx.DiGraph, treatment: Hashable, outcome: Hashable) -> None:
    remedy = (
        "Give the search what you know (expert_knowledge, with temporal_order), draw the graph yourself, or give "
        "adjust= in its place."
    )
    if arcs := undecided.deciding_arcs(dag, [treatment], [outcome]):
        raise ValueError(
            f"The effect of {treatment!r} on {outcome!r} depends on which way these arcs point, and they are "
            f"undecided: {', '.join(f'{parent!r} - {child!r}' for parent, child in arcs)}. {remedy}"
        )
    if nx.has_path(dag, outcome, treatment):
        path = " -> ".join(map(repr, nx.shortest_path(dag, outcome, treatment)))
        raise ValueError(f"In the graph, the outcome comes before the treatment: {path}. {remedy}")


def _open_path(
    dag: nx.DiGraph, start: Hashable, end: Hashable, fixed: Collection[Hashable]
) -> list[tuple[Hashable, Hashable]]:
    """The arcs of a shortest path that the ``fixed`` nodes leave open. It passes those only where its arcs collide."""
    relevant = dag.subgraph({start, end} | nx.ancestors(dag, start) | nx.ancestors(dag, end))
    path = nx.shortest_path(nx.Graph([arc for arc in relevant.edges if arc[0] not in fixed]), start, end)
    return [arc if dag.has_edge(*arc) else arc[::-1] for arc in nx.utils.pairwise(path)]

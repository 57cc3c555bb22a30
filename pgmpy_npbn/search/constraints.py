"""Expert knowledge and graph options, checked and turned into matrices."""

from collections.abc import Hashable, Iterable, Sequence
from typing import Any, NamedTuple

import networkx as nx
import numpy as np
from pgmpy.causal_discovery import ExpertKnowledge

from pgmpy_npbn.search.base import named_arcs
from pgmpy_npbn.tables import BoolArray, require_known


class Constraints(NamedTuple):
    """Each matrix is indexed ``[parent, child]``."""

    allowed: BoolArray
    required: BoolArray
    start: BoolArray
    max_indegree: int


def read_constraints(
    names: Sequence[Hashable], knowledge: Any, start_dag: Any, max_indegree: int | None
) -> Constraints:
    """Check pgmpy's ``ExpertKnowledge`` and ``start_dag`` against the columns and each other, changing neither."""
    index = {name: position for position, name in enumerate(names)}
    knowledge = knowledge or ExpertKnowledge()
    required = _arc_matrix(knowledge.required_edges, index, "required_edges")
    bans = {
        "is a loop": np.eye(len(names), dtype=bool),
        "is in forbidden_edges": _arc_matrix(knowledge.forbidden_edges, index, "forbidden_edges"),
        "points to an earlier tier of temporal_order": _backward_arcs(knowledge.temporal_order or [], index),
    }
    if knowledge.search_space:
        bans["is outside search_space"] = ~_arc_matrix(knowledge.search_space, index, "search_space")

    start = required
    if start_dag is not None:
        require_known(start_dag, index, "start_dag variable")
        if absent := [name for name in names if name not in start_dag]:
            raise ValueError(f"start_dag must have the same variables as the data, but lacks {absent[0]!r}.")
        start = required | _arc_matrix(start_dag.edges(), index, "start_dag")

    limit = len(names) - 1 if max_indegree is None else min(max_indegree, len(names) - 1)
    _refuse_contradictions("required_edges", required, bans, limit, names)
    if start_dag is not None:
        _refuse_contradictions("start_dag" + " with required_edges" * bool(required.any()), start, bans, limit, names)
    return Constraints(~np.logical_or.reduce(list(bans.values())), required, start, limit)


def _arc_matrix(arcs: Iterable[Any], index: dict[Hashable, int], source: str) -> BoolArray:
    matrix = np.zeros((len(index), len(index)), dtype=bool)
    for arc in sorted(arcs, key=repr):  # pgmpy keeps sets, and the error should not depend on their order
        if not isinstance(arc, tuple) or len(arc) != 2:
            raise ValueError(f"{source} must hold (parent, child) pairs, but holds {arc!r}.")
        require_known(arc, index, f"{source} variable")
        matrix[index[arc[0]], index[arc[1]]] = True
    return matrix


def _backward_arcs(tiers: Iterable[Iterable[Hashable]], index: dict[Hashable, int]) -> BoolArray:
    tier_of = np.full(len(index), np.nan)  # a variable in no tier is free
    for number, tier in enumerate(tiers):
        if isinstance(tier, str):
            raise ValueError(f"Each tier of temporal_order must be a list of variables: write [{tier!r}].")
        require_known(tier, index, "temporal_order variable")
        tier_of[[index[name] for name in tier]] = number
    return tier_of[:, None] > tier_of


def _refuse_contradictions(
    source: str, arcs: BoolArray, bans: dict[str, BoolArray], max_indegree: int, names: Sequence[Hashable]
) -> None:
    if not arcs.any():
        return
    for reason, banned in bans.items():
        if clashes := named_arcs(names, arcs & banned):
            raise ValueError(f"The arc {clashes[0][0]!r} -> {clashes[0][1]!r} of {source} {reason}.")
    graph = nx.DiGraph(named_arcs(names, arcs))
    if not nx.is_directed_acyclic_graph(graph):
        cycle = [repr(parent) for parent, _ in nx.find_cycle(graph)]
        raise ValueError(f"The arcs of {source} form a cycle: {' -> '.join([*cycle, cycle[0]])}.")
    for name, indegree in graph.in_degree:
        if indegree > max_indegree:
            raise ValueError(f"{name!r} has {indegree} parent(s) in {source}, but max_indegree is {max_indegree}.")

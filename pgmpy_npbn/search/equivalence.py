"""Equivalence classes: which arcs' directions the data and the constraints can tell."""

import numpy as np

from pgmpy_npbn.runtime.jit import kernel, subroutine
from pgmpy_npbn.search.constraints import Constraints
from pgmpy_npbn.tables import BoolArray, IntArray


def equivalence_classes(graphs: BoolArray, constraints: Constraints) -> BoolArray:
    """For each DAG of ``[graph, parent, child]``, add the opposite of every arc that an equivalent DAG reverses."""
    classes = np.array(graphs, order="C")
    forced = np.ascontiguousarray(constraints.required | ~constraints.allowed.T)
    most_arcs = np.count_nonzero(classes) + 1
    _undirect_each(classes, forced, np.empty((most_arcs, 2), dtype=np.int64))
    return classes


@kernel
def _undirect_each(graphs: BoolArray, forced: BoolArray, open_arcs: IntArray) -> None:
    for index in range(len(graphs)):
        graph = graphs[index]
        count = 0
        for parent in range(len(graph)):
            for child in range(len(graph)):
                if graph[parent, child] and not forced[parent, child] and not _is_in_collider(graph, parent, child):
                    open_arcs[count, 0], open_arcs[count, 1] = parent, child
                    count += 1
        for arc in range(count):
            graph[open_arcs[arc, 1], open_arcs[arc, 0]] = True

        # The DAG is in its own class, so an arc can only ever be compelled the way that it points.
        changed = True
        while changed:
            changed = False
            for arc in range(count):
                parent, child = open_arcs[arc, 0], open_arcs[arc, 1]
                if graph[child, parent] and _is_compelled(graph, parent, child):
                    graph[child, parent], changed = False, True


@subroutine
def _is_in_collider(dag: BoolArray, parent: int, child: int) -> bool:
    found = False
    for other in range(len(dag)):
        found |= dag[other, child] & (other != parent) & ~_joined(dag, other, parent)
    return found


@subroutine
def _is_compelled(graph: BoolArray, a: int, b: int) -> bool:
    """Whether one of Meek's (1995) four rules turns a - b into a -> b."""
    for c in range(len(graph)):
        if c == b or not _joined(graph, a, c):
            continue
        apart = not _joined(graph, c, b)
        if (_points(graph, c, a) and apart) or (_points(graph, a, c) and _points(graph, c, b)):
            return True
        if graph[a, c] and graph[c, a] and (apart or _points(graph, c, b)):
            for d in range(len(graph)):
                if d != c and _points(graph, d, b) and _joined(graph, a, d):
                    third = not apart and graph[a, d] and graph[d, a] and not _joined(graph, c, d)
                    if third or (apart and _points(graph, c, d)):
                        return True
    return False


@subroutine
def _joined(graph: BoolArray, a: int, b: int) -> bool:
    return bool(graph[a, b] | graph[b, a])


@subroutine
def _points(graph: BoolArray, a: int, b: int) -> bool:
    return bool(graph[a, b] & ~graph[b, a])

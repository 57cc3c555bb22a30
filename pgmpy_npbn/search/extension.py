"""From a partly directed graph to a DAG."""

import numpy as np

from pgmpy_npbn.tables import BoolArray, FloatArray


def extension(
    arcs: BoolArray, edges: BoolArray, max_indegree: int | None = None, strength: FloatArray | None = None
) -> BoolArray:
    """Return the acyclic ``arcs[parent, child]`` together with a direction for each of the symmetric ``edges``.

    Childless nodes are taken away one by one, and their edges are pointed at them (Dor and Tarsi, 1992). That makes no
    cycle, and no new collider unless every extension does. If no node has room for its edges under ``max_indegree``,
    those of least ``strength`` are left out.
    """
    graph, most = arcs.copy(), len(arcs) if max_indegree is None else max_indegree
    apart = ~(graph | graph.T | edges | np.eye(len(graph), dtype=bool))
    left = np.ones(len(graph), dtype=bool)
    n_children = graph.sum(axis=1)

    def violations(node: int) -> tuple[int, int]:
        """The parents too many and the new colliders, if the node goes next."""
        gained = edges[node] & left
        parents = gained | graph[:, node]
        return max(0, int(parents.sum()) - most), int(apart[gained][:, parents].sum())

    edges_left = edges.sum() // 2
    while edges_left:
        childless = np.flatnonzero(left & (n_children == 0))[::-1].tolist()  # so arcs tend to follow column order
        node = next((node for node in childless if violations(node) == (0, 0)), None)
        node = min(childless, key=violations) if node is None else node
        gained = np.flatnonzero(edges[node] & left)
        if strength is not None:
            gained = gained[np.argsort(-strength[gained, node], kind="stable")]
        n_children -= graph[:, node]
        graph[gained[: most - graph[:, node].sum()], node] = True
        left[node] = False
        edges_left -= len(gained)
    return graph

"""From a table to a graph and its fit."""

from collections.abc import Hashable
from typing import Any

import networkx as nx
import numpy as np
from pgmpy.base import DAG
from sklearn.base import clone

from pgmpy_npbn.dependence.fitting import Additions, Fitted, Training, fit_joint
from pgmpy_npbn.dependence.options import FitOptions
from pgmpy_npbn.network.graph import StrictDAG
from pgmpy_npbn.network.orientation import orient_curves
from pgmpy_npbn.search.constraints import Constraints, read_constraints
from pgmpy_npbn.search.equivalence import equivalence_classes
from pgmpy_npbn.search.hill_climb import NonparanormalHillClimb

_RESAMPLES = 100  # give a strength to within five points


def learn(data: Any, training: Training, search: Any, options: FitOptions) -> tuple[DAG, Fitted]:
    """Search with a copy of ``search``, and fit. The graph comes back with any arcs that the fit added."""
    if search is None:
        blocks: dict[str, Any] = {"blocks": False} if options.kinds == ("gaussian",) else {}
        search = NonparanormalHillClimb(
            ties=options.ties, n_bootstraps=_RESAMPLES, seed=options.seed or 0, n_jobs=training.n_jobs, **blocks
        )
    if isinstance(search, type) or not hasattr(search, "fit"):
        raise TypeError(f"search is an estimator such as NonparanormalHillClimb(), or None; got {search!r}.")
    given = {"sample_weight": training.weights, "groups": training.groups}
    searched = clone(search).fit(data, **{key: value for key, value in given.items() if value is not None})
    if not hasattr(searched, "causal_graph_"):
        raise ValueError(f"{type(search).__name__} learns no directed graph. Use a search like NonparanormalHillClimb.")
    graph, names = StrictDAG(searched.causal_graph_), training.table.names
    is_curved = getattr(searched, "blocks_", False)
    if is_curved and not options.parent_order:
        orient_curves(graph, training.table)
    constraints = read_constraints(
        names, getattr(search, "expert_knowledge", None), None, getattr(search, "max_indegree", None)
    )
    candidates = {} if options.parent_order else _candidates(graph, names, constraints)
    additions = Additions(candidates, constraints.max_indegree, is_curved)
    fitted = fit_joint(training, graph.pred, options, additions)
    if fitted.added:
        graph.add_edges_from((*arc, {"strength": strength}) for arc, strength in fitted.added.items())
        arcs = nx.to_numpy_array(graph, names, weight=None) > 0
        either_way = equivalence_classes(arcs[None], constraints)[0]
        for parent, child in np.argwhere(arcs):
            graph.edges[names[parent], names[child]]["undecided"] = bool(either_way[child, parent])
    return graph, fitted


def _candidates(graph: DAG, names: list[Hashable], constraints: Constraints) -> dict[Hashable, list[Hashable]]:
    """For each variable, the others that come before it in one order of the graph, and may be its parents."""
    index, n_allowed = {name: at for at, name in enumerate(names)}, constraints.allowed.sum(axis=0)
    order = list(nx.lexicographical_topological_sort(graph, key=lambda name: (n_allowed[index[name]], index[name])))
    return {
        child: [
            name
            for name in order[:at]
            if constraints.allowed[index[name], index[child]] and name not in graph.pred[child]
        ]
        for at, child in enumerate(order)
    }

"""From a table to a graph."""

from typing import Any

from pgmpy.base import DAG
from sklearn.base import clone

from pgmpy_npbn.dependence.options import FitOptions
from pgmpy_npbn.network.graph import StrictDAG
from pgmpy_npbn.search.hill_climb import NonparanormalHillClimb


def learn_graph(data: Any, search: Any, options: FitOptions, weights: Any) -> DAG:
    """The graph that a copy of ``search`` finds."""
    if search is None:
        search = NonparanormalHillClimb(ties=options.ties, seed=options.seed or 0)
    if isinstance(search, type) or not hasattr(search, "fit"):
        raise TypeError(f"search is an estimator such as NonparanormalHillClimb(), or None; got {search!r}.")
    fitted = clone(search).fit(data, **({} if weights is None else {"sample_weight": weights}))
    if not hasattr(fitted, "causal_graph_"):
        raise ValueError(f"{type(search).__name__} learns no directed graph. Use a search like NonparanormalHillClimb.")
    return StrictDAG(fitted.causal_graph_)

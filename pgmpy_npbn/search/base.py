"""What our structure estimators share: the attributes and the `score` of pgmpy's, and graphs from matrices."""

from collections.abc import Hashable, Sequence
from typing import Any

import networkx as nx
import numpy as np
import pandas as pd
from pgmpy.base import DAG, PDAG
from pgmpy.metrics import get_metrics
from sklearn.base import BaseEstimator
from sklearn.utils.validation import check_is_fitted, validate_data

from pgmpy_npbn.dependence.fitting import Training, fit_joint
from pgmpy_npbn.dependence.options import FitOptions
from pgmpy_npbn.tables import BoolArray, Table, as_frame, labels, read_table, read_weights


class StructureEstimator(BaseEstimator):
    """Learns `causal_graph_` from a table, as the estimators of ``pgmpy.causal_discovery`` do."""

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = True
        return tags

    def score(self, X: Any = None, y: Any = None, *, true_graph: Any = None, metric: Any = None) -> Any:
        """Return the mean log-likelihood of the rows ``X``, under the graph's network on the rows that `fit` saw.

        Higher is better, so `GridSearchCV` can choose options by it. ``X`` may have missing values, and a label that
        `fit` never saw counts as one. ``y`` is ignored.

        Given one of pgmpy's metrics, or its name, return that instead: on the complete rows of ``X``, or against
        ``true_graph``, for which the default is the structural Hamming distance.

        Examples
        --------
        >>> from pgmpy_npbn import NonparanormalHillClimb, example_network
        >>> rows = example_network().simulate(600, seed=0)
        >>> train, test = rows[:400], rows[400:]
        >>> learned, empty = NonparanormalHillClimb(seed=0), NonparanormalHillClimb(max_indegree=0)
        >>> learned.fit(train).score(test) > empty.fit(train).score(test)
        True
        """
        check_is_fitted(self, "causal_graph_")
        if X is None and true_graph is None:
            raise ValueError("score needs rows X, or a true_graph.")
        if X is None:
            return _metric(metric).evaluate(true_causal_graph=true_graph, est_causal_graph=self.causal_graph_)
        rows = as_frame(X)
        if not isinstance(X, pd.DataFrame):
            validate_data(self, X, reset=False, skip_check_array=True)
            rows.columns = labels(self.variables_)
        if metric is not None:
            return _metric(metric).evaluate(rows.dropna(), self.causal_graph_)
        return self._log_likelihood(rows)

    def _log_likelihood(self, rows: pd.DataFrame) -> float:
        seen, weights = self._training
        graph = self.causal_graph_.to_dag() if isinstance(self.causal_graph_, PDAG) else self.causal_graph_
        table = read_table(seen)
        joint = fit_joint(Training(table, read_weights(weights, len(seen))), graph.pred, FitOptions("gaussian")).joint
        rows = rows.copy(deep=False)
        for name, kind in zip(table.names, table.types, strict=True):
            if kind.levels is not None and name in rows:
                rows[name] = rows[name].where(rows[name].isin(seen[name]))
        return float(joint.log_densities(read_table(rows, table.names, table.types).values).mean())

    def _read(self, X: Any, sample_weight: Any = None) -> Table:
        table = read_table(X)
        self._training = as_frame(X).copy(), sample_weight
        self.variables_ = table.names
        self.n_features_in_ = len(table.names)
        if hasattr(X, "columns") and all(isinstance(name, str) for name in table.names):
            self.feature_names_in_ = np.array(table.names, dtype=object)
        elif hasattr(self, "feature_names_in_"):
            del self.feature_names_in_
        return table

    def _set_graph(self, graph: DAG | PDAG) -> None:
        self.causal_graph_ = graph
        names = labels(self.variables_)
        self.adjacency_matrix_ = pd.DataFrame(nx.to_numpy_array(graph, self.variables_, int, weight=None), names, names)


def _metric(metric: Any) -> Any:
    if metric is None:
        return get_metrics(requires_true_graph=True, is_default=True)[0]()
    if not isinstance(metric, str):
        return metric
    if not (found := get_metrics(name=metric)):
        raise ValueError(f"pgmpy has no metric named {metric!r}.")
    return found[0]()


def named_arcs(names: Sequence[Hashable], arcs: BoolArray) -> list[tuple[Hashable, Hashable]]:
    """The (parent, child) names of an adjacency matrix, in column order."""
    return [(names[parent], names[child]) for parent, child in np.argwhere(arcs).tolist()]


def as_dag(names: Sequence[Hashable], arcs: BoolArray) -> DAG:
    dag = DAG()
    dag.add_nodes_from(names)
    dag.add_edges_from(named_arcs(names, arcs))
    return dag


def as_pdag(names: Sequence[Hashable], arcs: BoolArray) -> PDAG:
    """Build a PDAG from an adjacency matrix in which an undirected edge is an arc each way."""
    pdag = PDAG(named_arcs(names, arcs & ~arcs.T), named_arcs(names, np.triu(arcs & arcs.T)))
    # The constructor has ordered the nodes and arcs by their hashes, which differ from run to run.
    edges = [(*arc, pdag.edges[arc]) for arc in named_arcs(names, arcs)]
    nx.DiGraph.clear(pdag)
    nx.DiGraph.update(pdag, edges, names)
    return pdag

"""What our structure estimators share. The one place that touches pgmpy's private base class."""

from collections.abc import Hashable, Sequence
from typing import Any

import networkx as nx
import numpy as np
from pgmpy.base import DAG, PDAG
from pgmpy.causal_discovery._base import _BaseCausalDiscovery

from pgmpy_npbn.data import BoolArray, Table, read_table


class StructureEstimator(_BaseCausalDiscovery):
    """A pgmpy causal discovery estimator for numeric data that may have gaps."""

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.categorical = False
        tags.input_tags.allow_nan = True
        return tags

    def _read(self, X: Any) -> Table:
        table = read_table(X)
        self.variables_ = table.names
        self.n_features_in_ = len(table.names)
        if hasattr(X, "columns") and all(isinstance(name, str) for name in table.names):
            self.feature_names_in_ = np.array(table.names, dtype=object)
        elif hasattr(self, "feature_names_in_"):
            del self.feature_names_in_
        return table

    def _set_graph(self, graph: DAG | PDAG) -> None:
        self.causal_graph_ = graph
        self.adjacency_matrix_ = nx.to_pandas_adjacency(graph, nodelist=self.variables_, weight=None, dtype=int)


def named_arcs(names: Sequence[Hashable], arcs: BoolArray) -> list[tuple[Hashable, Hashable]]:
    """The (parent, child) names of an adjacency matrix, in column order."""
    return [(names[parent], names[child]) for parent, child in np.argwhere(arcs).tolist()]


def as_dag(names: Sequence[Hashable], arcs: BoolArray) -> DAG:
    dag = DAG()
    dag.add_nodes_from(names)
    dag.add_edges_from(named_arcs(names, arcs))
    return dag


def as_pdag(names: Sequence[Hashable], arcs: BoolArray) -> PDAG:
    """An undirected edge is an arc each way. PDAG's constructor would order the graph by hash."""
    pdag = PDAG()
    pdag.add_nodes_from(names)
    pdag.add_edges_from(named_arcs(names, arcs))
    pdag.directed_edges = set(named_arcs(names, arcs & ~arcs.T))
    pdag.undirected_edges = set(named_arcs(names, np.triu(arcs & arcs.T)))
    return pdag

"""Which way to draw an undecided arc that is a curve.

A search on blocks scores both directions alike. But a boosted network fits y = x² + noise well only from x to y, since
x given y has two modes. So the arc points at the end that the other predicts better (Bühlmann and others, 2014). It
stays undecided: this chooses among equivalent graphs for the fit's sake, and claims nothing about causes.
"""

import networkx as nx
import numpy as np

from pgmpy_npbn.latent.curves import DEGREE, polynomials
from pgmpy_npbn.network.undecided import Arc, equivalent_dag, undecided_arcs
from pgmpy_npbn.tables import FloatArray, Table
from pgmpy_npbn.tables.ranks import normal_scores

_MOST_ROWS = 10_000  # a curve that needs more to show does no harm either way
_MOST_TURNS = 50  # each checks the whole graph


def orient_curves(graph: nx.DiGraph, table: Table) -> None:
    """Turn the undecided arcs between numbers that clearly fit better the other way, and others as that requires."""
    values = table.values[:: len(table.values) // _MOST_ROWS + 1]
    numbers = {name: at for at, name in enumerate(table.names) if table.types[at].levels is None}
    gains: dict[Arc, float] = {}
    for parent, child in undecided_arcs(graph):
        if parent in numbers and child in numbers and (gain := _gain(values[:, [numbers[parent], numbers[child]]])):
            gains[(parent, child) if gain > 0 else (child, parent)] = abs(gain)

    dag, chosen = graph, list[Arc]()
    for arc in sorted(gains, key=gains.__getitem__, reverse=True)[:_MOST_TURNS]:
        if (found := dag if dag.has_edge(*arc) else equivalent_dag(graph, [*chosen, arc])) is not None:
            dag, chosen = found, [*chosen, arc]
    turned = [(child, parent, marks) for parent, child, marks in graph.edges(data=True) if dag.has_edge(child, parent)]
    graph.remove_edges_from((child, parent) for parent, child, _ in turned)
    graph.add_edges_from(turned)


def _gain(pair: FloatArray) -> float:
    """The log-likelihood that is gained by regressing the second column on the first, and not the first on the second.

    It is 0 if BIC would not pay for the curve, or if a column has too few values for one.
    """
    pair = pair[~np.isnan(pair).any(axis=1)]
    if min(len(np.unique(column)) for column in pair.T) <= 2 * DEGREE:
        return 0.0
    terms = polynomials(normal_scores(pair), None)
    forward, backward = (np.sum((terms[:, at] @ terms[0, 1 - at] / len(pair)) ** 2) for at in (0, 1))
    gain = len(pair) / 2 * (np.log(max(1 - backward, 1e-9)) - np.log(max(1 - forward, 1e-9)))
    return float(gain) if abs(gain) > (DEGREE - 1) * np.log(len(pair)) / 2 else 0.0

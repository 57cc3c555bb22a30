"""Arcs for dependence that a search cannot see, because it has no correlation: a U, or a changing spread."""

from typing import Any

import networkx as nx
import numpy as np
from pgmpy.base import DAG
from scipy.special import ndtr, ndtri

from pgmpy_npbn.dependence.mixture.curvature import slopes_and_bends
from pgmpy_npbn.dependence.mixture.fitting import MAX_SCORES
from pgmpy_npbn.dependence.mixture.rows import sample_rows
from pgmpy_npbn.latent import ScoreTable
from pgmpy_npbn.search.constraints import read_constraints
from pgmpy_npbn.tables import BoolArray, FloatArray, Table

_FALSE_ALARMS = 0.002
_LEAST_CORRELATION = 0.1
_MAX_ROWS = 20_000


def add_curved_arcs(graph: DAG, search: Any, table: Table, weights: FloatArray | None) -> None:
    """Join the dependent pairs that `graph`, as learned by `search`, calls independent.

    Without the arc, setting one of the two would seem to do nothing to the other. The search's constraints hold,
    and the arc is undecided unless they rule out its reverse.
    """
    names = table.names
    if sum(kind.n_scores for kind in table.types) > MAX_SCORES:
        return
    knowledge, max_indegree = getattr(search, "expert_knowledge", None), getattr(search, "max_indegree", None)
    constraints = read_constraints(names, knowledge, None, max_indegree)
    evidence = np.where(constraints.allowed, _curve_evidence(table, weights), 0)
    while evidence.any():
        is_full = np.array([graph.in_degree(name) >= constraints.max_indegree for name in names])
        evidence[_share_an_ancestor(nx.to_numpy_array(graph, names, weight=None) > 0) | is_full] = 0
        parent, child = np.unravel_index(evidence.argmax(), evidence.shape)
        if evidence[parent, child]:
            undecided = bool(constraints.allowed[child, parent])
            graph.add_edge(names[parent], names[child])
            graph.edges[names[parent], names[child]].update(strength=np.nan, undecided=undecided)


def _curve_evidence(table: Table, weights: FloatArray | None) -> FloatArray:
    """``[parent, child]``: 0 unless the pair is clearly dependent, and greater where the child follows a U."""
    all_weights = np.ones(len(table.values)) if weights is None else weights
    rows, weights = sample_rows(all_weights, _MAX_ROWS, np.random.default_rng(0))
    scores = ScoreTable.of(table, None, "auto")
    slopes, bends = slopes_and_bends(ndtr(scores.scores[rows]), weights)
    present = scores.observed[rows] * np.sqrt(weights)[:, None]
    shared = np.maximum(present.T @ present, 1)
    weighted = bends.T * weights
    mean, spread = np.abs(weighted @ slopes) / shared, np.abs(weighted @ bends) / shared

    strongest = np.maximum(np.maximum(mean, mean.T), spread)
    chance = -ndtri(_FALSE_ALARMS / (3 * mean.size)) / np.sqrt(shared)
    evidence = np.where(strongest > np.maximum(chance, _LEAST_CORRELATION), strongest + mean, 0)
    starts = np.unique(scores.nodes, return_index=True)[1]
    return np.asarray(np.maximum.reduceat(np.maximum.reduceat(evidence, starts, 0), starts, 1))


def _share_an_ancestor(adjacency: BoolArray) -> BoolArray:
    """The pairs that the graph allows to be dependent. A node is among its own ancestors."""
    reaches = adjacency + np.eye(len(adjacency))
    for _ in range(len(adjacency).bit_length()):
        reaches = np.sign(reaches @ reaches)
    return np.asarray(reaches.T @ reaches > 0)

"""The estimation of a network's parameters from a table."""

from collections import Counter
from collections.abc import Hashable, Mapping, Sequence
from typing import Any, Literal

import numpy as np
from scipy.special import ndtr, ndtri

from pgmpy_npbn import correlations
from pgmpy_npbn.data import FloatArray, IntArray, Table, require_known
from pgmpy_npbn.margins import Margin, Ties, ValueBounds, fit_margins
from pgmpy_npbn.network.parameters import Parameters, ParentLists
from pgmpy_npbn.scores import score_correlations, training_scores

ParentOrder = Mapping[Any, Sequence[Hashable]]


def fit_parameters(
    table: Table,
    graph: ParentLists,
    parent_order: ParentOrder | None = None,
    *,
    weights: FloatArray | None = None,
    ties: Ties = "auto",
    bounds: Mapping[Any, ValueBounds] | None = None,
    n_components: int | Literal["auto"] = 1,
    seed: int | None = None,
) -> Parameters:
    """Estimate the parameters of ``graph``, whose nodes are the table's columns. ``weights`` are `read_weights`'."""
    training_scores(table)
    margins = fit_margins(table, weights, ties, bounds)
    ends = [margin.score_bounds(column) for margin, column in zip(margins, table.values.T, strict=True)]
    low, high = (np.hstack(side) for side in zip(*ends, strict=True))
    sample = score_correlations(np.where(np.isinf(low) & np.isinf(high), np.nan, ndtri((ndtr(low) + ndtr(high)) / 2)))
    parents = _score_parents(table.names, margins, graph, parent_order or {}, sample)
    return Parameters(table.names, margins, parents, correlations.partial_correlations(sample, parents))


def _score_parents(
    names: list[Hashable], margins: list[Margin], graph: ParentLists, parent_order: ParentOrder, sample: FloatArray
) -> IntArray:
    """Each score's parents: all the scores of its node's parents, in the given order or else the strongest first."""
    require_known(parent_order, graph)
    index = {name: node for node, name in enumerate(names)}
    starts = np.cumsum([0, *(margin.n_scores for margin in margins)]).tolist()
    strengths = np.abs(sample)
    if starts[-1] > len(names):
        strengths = np.maximum.reduceat(np.maximum.reduceat(strengths, starts[:-1], 0), starts[:-1], 1)
    lists = []
    for node, child in enumerate(names):
        if child in parent_order:
            order = parent_order[child]
            if Counter(order) != Counter(iter(graph[child])):
                raise ValueError(
                    f"parent_order[{child!r}] must list each of its parents once: {list(graph[child])}. Got {order!r}."
                )
            family = [index[parent] for parent in order]
        else:
            family = sorted((index[parent] for parent in graph[child]), key=lambda at: (-strengths[node, at], at))
        lists += [[score for at in family for score in range(starts[at], starts[at + 1])]] * margins[node].n_scores
    return correlations.pad_parents(lists)

"""The estimation of a network's parameters from a table."""

from collections import Counter
from collections.abc import Hashable, Mapping, Sequence
from dataclasses import replace
from functools import partial
from typing import Any, Literal

import numpy as np

from pgmpy_npbn.correlations import score_parents
from pgmpy_npbn.data import FloatArray, IntArray, Table, require_known
from pgmpy_npbn.dependence import Dependence
from pgmpy_npbn.margins import Margin, Ties, ValueBounds
from pgmpy_npbn.network.parameters import Parameters, ParentLists
from pgmpy_npbn.network.plausibility import with_reach
from pgmpy_npbn.network.training import TrainingRows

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
    if n_components != 1 or isinstance(n_components, bool):
        from pgmpy_npbn.mixture import check_n_components  # loads Numba

        check_n_components(n_components)
    rows = TrainingRows(table, weights, ties, bounds)
    parents, partials = rows.fit(partial(_ordered_parents, table.names, rows.margins, graph, parent_order or {}))
    fitted = Parameters(table.names, rows.margins, parents, partials)
    if len(parents) > len(table.names):
        fitted = replace(fitted, margins=rows.match_shares(Dependence.gaussian(fitted.correlation)))
    if n_components != 1:
        fitted = _with_mixture(fitted, rows, n_components, seed)
    return with_reach(fitted, rows.bounds())


def _with_mixture(
    fitted: Parameters, rows: TrainingRows, n_components: int | Literal["auto"], seed: int | None
) -> Parameters:
    from pgmpy_npbn.mixture import fit_mixture

    mixture = fit_mixture(rows.bounds(), fitted.parents, fitted.correlation, n_components, rows.weights, seed)
    if mixture is None:
        return fitted
    rows.move_margins(mixture.moves)
    margins = rows.match_shares(mixture.dependence)
    return replace(fitted, margins=margins, mixture=mixture.dependence, n_components=mixture.n_components)


def _ordered_parents(
    names: list[Hashable], margins: list[Margin], graph: ParentLists, parent_order: ParentOrder, sample: FloatArray
) -> IntArray:
    """Each score's parents, with those of its node in the given order or else the strongest first."""
    require_known(parent_order, graph)
    index = {name: node for node, name in enumerate(names)}
    n_scores, strengths = [margin.n_scores for margin in margins], np.abs(sample)
    if len(sample) > len(names):
        starts = np.cumsum([0, *n_scores[:-1]])
        strengths = np.maximum.reduceat(np.maximum.reduceat(strengths, starts, 0), starts, 1)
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
        lists.append(family)
    return score_parents(lists, n_scores)

"""Parameters that people give instead of data."""

from collections.abc import Collection, Hashable, Mapping
from dataclasses import replace
from numbers import Real
from typing import Any

import networkx as nx
import numpy as np
from scipy import stats

from pgmpy_npbn.correlations import attainable_correlations, pad_parents, to_pearson, to_rank
from pgmpy_npbn.data import require_known
from pgmpy_npbn.margins import Margin, ParametricMargin
from pgmpy_npbn.network.parameters import Parameters

Arc = tuple[Any, Any]


def independent_parameters(graph: nx.DiGraph, margins: Mapping[Any, Any]) -> Parameters:
    """The given margins, and no correlation on any arc. Parents keep the order in which they were added."""
    require_known(graph, margins, "margin")
    index = {name: position for position, name in enumerate(graph)}
    parents = pad_parents([[index[parent] for parent in graph.pred[child]] for child in graph])
    checked = [_read_margin(name, margins[name], n_scores=1) for name in graph]
    return Parameters(list(graph), checked, parents, np.zeros(parents.shape))


def overridden(
    parameters: Parameters,
    graph: nx.DiGraph,
    margins: Mapping[Any, Any],
    rank_correlations: Mapping[Arc, float],
    unconditional: Collection[Arc],
) -> Parameters:
    """The parameters with some margins and arcs replaced."""
    require_known(unconditional, rank_correlations, "arc among the rank correlations")
    new = {name: _read_margin(name, given, len(parameters.node(name).scores)) for name, given in margins.items()}
    replaced = [new.get(name, node.margin) for name, node in parameters.nodes.items()]

    partials = parameters.partials.copy()
    slots = {arc: _slot(parameters, arc) for arc in rank_correlations}
    depth = {name: step for step, name in enumerate(nx.topological_sort(graph))}
    # An unconditional figure depends on the arcs upstream of it, so those are settled first.
    for arc in sorted(slots, key=lambda arc: (depth[arc[1]], slots[arc])):
        rank = rank_correlations[arc]
        if not isinstance(rank, Real) or not -1 < rank < 1:
            raise ValueError(f"The rank correlation of {arc!r} must lie strictly between -1 and 1, got {rank!r}.")
        center, reach = (0.0, 1.0)
        if arc in unconditional:
            center, reach = attainable_correlations(parameters.parents, partials, *slots[arc])
        partials[slots[arc]] = (to_pearson(float(rank)) - center) / reach
        if abs(partials[slots[arc]]) >= 1:
            low, high = _rank_range(center, reach)
            raise ValueError(
                f"An unconditional rank correlation of {rank:g} is not feasible for {arc!r}. "
                f"Given the earlier arcs, it must lie between {low:.4f} and {high:.4f}."
            )
    return replace(parameters, margins=replaced, partials=partials)


def feasible_range(parameters: Parameters, arc: Arc) -> tuple[float, float]:
    """The open range of unconditional rank correlations that the earlier arcs leave to ``arc``."""
    return _rank_range(*attainable_correlations(parameters.parents, parameters.partials, *_slot(parameters, arc)))


def random_parameters(graph: nx.DiGraph, loc: float, scale: float, rng: np.random.Generator) -> Parameters:
    """Skewed margins, and arcs with normal slopes on uncorrelated parents and unit noise."""
    margins = {name: stats.lognorm(rng.uniform(0.2, 1.0), scale=rng.uniform(1, 10)) for name in graph}
    blank = independent_parameters(graph, margins)
    slopes = rng.normal(loc, scale, blank.parents.shape) * (blank.parents >= 0)
    unexplained = 1 + np.cumsum(slopes[:, ::-1] ** 2, axis=1)[:, ::-1]
    return Parameters(blank.names, blank.margins, blank.parents, slopes / np.sqrt(unexplained))


def _read_margin(name: Hashable, given: Any, n_scores: int) -> Margin:
    try:
        margin = given if isinstance(given, Margin) else ParametricMargin(given)
        if margin.n_scores != n_scores:
            raise ValueError("an unordered category can only be fitted to data, or replace one with as many levels")
        return margin
    except (TypeError, ValueError) as error:
        raise type(error)(f"The margin of {name!r} is not valid: {error}.") from None


def _slot(parameters: Parameters, arc: Arc) -> tuple[int, int]:
    parent, child = read_arc(arc)
    parameters.require_one_gaussian("single correlation on an arc")
    for name in arc:
        parameters.node(name).require_order("rank correlation")
    if parent not in parameters.parent_names[child]:
        raise ValueError(
            f"There is no arc from {parent!r} to {child!r}. Its parents: {parameters.parent_names[child]}."
        )
    (parent_score, child_score) = parameters.scores_of(arc).tolist()
    return child_score, parameters.parents[child_score].tolist().index(parent_score)


def read_arc(arc: object) -> Arc:
    """A ``(parent, child)`` pair."""
    if not isinstance(arc, tuple) or len(arc) != 2:
        raise ValueError(f"An arc is a (parent, child) pair, got {arc!r}.")
    return arc


def _rank_range(center: float, reach: float) -> tuple[float, float]:
    return float(to_rank(center - reach)), float(to_rank(center + reach))

"""Parameters that people give instead of data."""

from collections.abc import Collection, Hashable, Mapping
from dataclasses import replace
from numbers import Real
from typing import Any

import networkx as nx
import numpy as np
from scipy import stats

from pgmpy_npbn.dependence.gaussian.copula import GaussianCopula, require_gaussian
from pgmpy_npbn.dependence.joint import Joint
from pgmpy_npbn.gaussians.correlations import attainable_correlations, pad_parents, to_pearson, to_rank
from pgmpy_npbn.margins import Margin
from pgmpy_npbn.margins.stated import stated_margin
from pgmpy_npbn.tables import require_known

Arc = tuple[Any, Any]


def independent_parameters(graph: nx.DiGraph, margins: Mapping[Any, Any]) -> GaussianCopula:
    """The given margins, and no correlation on any arc. Parents keep the order in which they were added."""
    require_known(graph, margins, "margin")
    index = {name: position for position, name in enumerate(graph)}
    parents = pad_parents([[index[parent] for parent in graph.pred[child]] for child in graph])
    checked = [_read_margin(name, margins[name], n_scores=1) for name in graph]
    return GaussianCopula(list(graph), checked, parents, np.zeros(parents.shape))


def overridden(
    joint: Joint,
    graph: nx.DiGraph,
    margins: Mapping[Any, Any],
    rank_correlations: Mapping[Arc, float],
    unconditional: Collection[Arc],
) -> Joint:
    """The distribution with some margins and arcs replaced. Only a Gaussian has a figure on each arc."""
    require_known(unconditional, rank_correlations, "arc among the rank correlations")
    new = {name: _read_margin(name, given, joint.node(name).margin.n_scores) for name, given in margins.items()}
    replaced = [new.get(name, node.margin) for name, node in joint.nodes.items()]
    if not rank_correlations:
        return joint.with_margins(replaced)

    copula = require_gaussian(joint, "single correlation on an arc")
    partials = copula.partials.copy()
    slots = {arc: _slot(copula, arc) for arc in rank_correlations}
    depth = {name: step for step, name in enumerate(nx.topological_sort(graph))}
    # An unconditional figure depends on the arcs upstream of it, so those are settled first.
    for arc in sorted(slots, key=lambda arc: (depth[arc[1]], slots[arc])):
        rank = rank_correlations[arc]
        if not isinstance(rank, Real) or not -1 < rank < 1:
            raise ValueError(f"The rank correlation of {arc!r} must lie strictly between -1 and 1, got {rank!r}.")
        center, half_width = (0.0, 1.0)
        if arc in unconditional:
            center, half_width = attainable_correlations(copula.parents, partials, *slots[arc])
        partials[slots[arc]] = (to_pearson(float(rank)) - center) / half_width
        if abs(partials[slots[arc]]) >= 1:
            low, high = _rank_range(center, half_width)
            raise ValueError(
                f"An unconditional rank correlation of {rank:g} is not feasible for {arc!r}. "
                f"Given the earlier arcs, it must lie between {low:.4f} and {high:.4f}."
            )
    return replace(copula, margins=replaced, partials=partials)


def feasible_range(joint: Joint, arc: Arc) -> tuple[float, float]:
    """The open range of unconditional rank correlations that the earlier arcs leave to ``arc``."""
    copula = require_gaussian(joint, "single correlation on an arc")
    return _rank_range(*attainable_correlations(copula.parents, copula.partials, *_slot(copula, arc)))


def random_parameters(graph: nx.DiGraph, loc: float, scale: float, rng: np.random.Generator) -> GaussianCopula:
    """Skewed margins, and arcs with normal slopes on uncorrelated parents and unit noise."""
    margins = {name: stats.lognorm(rng.uniform(0.2, 1.0), scale=rng.uniform(1, 10)) for name in graph}
    blank = independent_parameters(graph, margins)
    slopes = rng.normal(loc, scale, blank.parents.shape) * (blank.parents >= 0)
    unexplained = 1 + np.cumsum(slopes[:, ::-1] ** 2, axis=1)[:, ::-1]
    return GaussianCopula(blank.names, blank.margins, blank.parents, slopes / np.sqrt(unexplained))


def _read_margin(name: Hashable, given: Any, n_scores: int) -> Margin:
    try:
        margin = stated_margin(given)
        if margin.n_scores != n_scores:
            raise ValueError("an unordered category can only be fitted to data, or replace one with as many levels")
        return margin
    except (TypeError, ValueError) as error:
        raise type(error)(f"The margin of {name!r} is not valid: {error}.") from None


def _slot(copula: GaussianCopula, arc: Arc) -> tuple[int, int]:
    parent, child = read_arc(arc)
    for name in arc:
        copula.node(name).require_order("rank correlation")
    if parent not in copula.parent_names[child]:
        raise ValueError(f"There is no arc from {parent!r} to {child!r}. Its parents: {copula.parent_names[child]}.")
    (parent_score, child_score) = copula.scores_of(arc).tolist()
    return child_score, copula.parents[child_score].tolist().index(parent_score)


def read_arc(arc: object) -> Arc:
    """A ``(parent, child)`` pair."""
    if not isinstance(arc, tuple) or len(arc) != 2:
        raise ValueError(f"An arc is a (parent, child) pair, got {arc!r}.")
    return arc


def _rank_range(center: float, half_width: float) -> tuple[float, float]:
    return float(to_rank(center - half_width)), float(to_rank(center + half_width))

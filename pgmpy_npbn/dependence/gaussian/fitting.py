"""The estimation of one Gaussian copula from a table."""

from collections import Counter
from collections.abc import Hashable
from functools import partial

import numpy as np

from pgmpy_npbn.dependence.gaussian.copula import GaussianCopula
from pgmpy_npbn.dependence.gaussian.training import TrainingRows
from pgmpy_npbn.dependence.joint import ParentLists
from pgmpy_npbn.dependence.options import ParentOrder
from pgmpy_npbn.gaussians.correlations import score_parents, shrunk_for_prediction
from pgmpy_npbn.margins import Margin, Ties
from pgmpy_npbn.tables import FloatArray, IntArray, require_known

# Unshrunk, 90% ranges hold 85-88% of new rows after a fit to 40 rows, and 88-90% after one to 100. Longer tables keep
# the paper's estimate, and so does ties="midrank", which is there to match other programs.
_SHORT_TABLE = 100


def fit_gaussian_copula(
    names: list[Hashable], rows: TrainingRows, graph: ParentLists, parent_order: ParentOrder
) -> GaussianCopula:
    """Estimate the copula on ``graph``, whose nodes are the rows' columns. It has no distance limit yet."""
    parents, partials = rows.fit(partial(_ordered_parents, names, rows.margins, graph, parent_order))
    if is_shrunk(rows.ties, rows.effective_size):
        partials = shrunk_for_prediction(partials, parents, rows.effective_size)
    fitted = GaussianCopula(names, rows.margins, parents, partials)
    return fitted.with_margins(rows.match_shares(fitted.gaussians)) if len(parents) > len(names) else fitted


def require_parent_order(parent_order: ParentOrder, graph: ParentLists) -> None:
    """Refuse an order that does not list each of its variable's parents once."""
    require_known(parent_order, graph)
    for child, order in parent_order.items():
        if Counter(order) != Counter(iter(graph[child])):
            raise ValueError(
                f"parent_order[{child!r}] must list each of its parents once: {list(graph[child])}. Got {order!r}."
            )


def is_shrunk(ties: Ties, n_rows: float) -> bool:
    """Whether a fit to so many rows has its slopes `shrunk_for_prediction`."""
    return ties == "auto" and n_rows < _SHORT_TABLE


def _ordered_parents(
    names: list[Hashable], margins: list[Margin], graph: ParentLists, parent_order: ParentOrder, sample: FloatArray
) -> IntArray:
    """Each score's parents, with those of its node in the given order or else the strongest first."""
    index = {name: node for node, name in enumerate(names)}
    n_scores, strengths = [margin.n_scores for margin in margins], np.abs(sample)
    if len(sample) > len(names):
        starts = np.cumsum([0, *n_scores[:-1]])
        strengths = np.maximum.reduceat(np.maximum.reduceat(strengths, starts, 0), starts, 1)
    lists = []
    for node, child in enumerate(names):
        if child in parent_order:
            family = [index[parent] for parent in parent_order[child]]
        else:
            family = sorted((index[parent] for parent in graph[child]), key=lambda at: (-strengths[node, at], at))
        lists.append(family)
    return score_parents(lists, n_scores)

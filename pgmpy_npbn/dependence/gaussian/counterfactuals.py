"""Rows as they would have been, under one Gaussian copula or a mixture of them.

The scores are taken in the order in which ``do`` draws them. A score's noise is its position in its distribution given
all the earlier ones, which for one Gaussian is its residual on its parents.
"""

from collections.abc import Hashable, Mapping

import networkx as nx
import numpy as np
from scipy.special import ndtri

from pgmpy_npbn.dependence.gaussian.scores import ScoreCopula
from pgmpy_npbn.gaussians import Bounds, Gaussians, NormalMixtures
from pgmpy_npbn.gaussians.normal import softmax
from pgmpy_npbn.tables import BoolArray, FloatArray

_FURTHEST_SHARE = 1e-12  # closer to 0 or 1, a probability no longer tells scores apart


def counterfactual(
    copula: ScoreCopula, values: FloatArray, scores: FloatArray, do: Mapping[Hashable, FloatArray]
) -> FloatArray:
    """`Joint.counterfactual`, for rows whose ``scores`` have been drawn within their bounds."""
    order = _drawing_order(copula, do)
    gaussians = copula.gaussians.marginal(copula.scores_of(order))
    actual, imagined = _Sequence(gaussians, len(values)), _Sequence(gaussians, len(values))
    columns = dict(zip(copula.names, (result := values.copy()).T, strict=True))
    has_moved: dict[Hashable, BoolArray] = {}
    for name in order:
        node, column = copula.nodes[name], columns[name]
        old, new = scores[:, node.scores], scores[:, node.scores].copy()
        if name in do:
            rows = do[name] != np.where(np.isnan(column), node.value_of_rows(old), column)
            was, wanted = node.bounds(node.value_of_rows(old[rows])), node.bounds(do[name][rows])
        else:
            rows = np.zeros(len(values), bool) | np.any([has_moved[own] for own in copula.parent_names[name]], axis=0)
        for at in range(len(node.scores)):
            if rows.any():
                before, after = actual.next_score().take(rows), imagined.next_score().take(rows)
                if name in do:
                    share = _share_within(before, was.take(np.s_[:, at]), old[rows, at])
                    new[rows, at] = _score_within(after, wanted.take(np.s_[:, at]), share)
                else:
                    new[rows, at] += _shift(before, after, old[rows, at])
            actual.append(old[:, at])
            imagined.append(new[:, at])
        has_moved[name] = rows
        if name in do:
            column[:] = do[name]
        elif (shown := rows & ~np.isnan(column)).any():
            column[shown] = node.value_of_rows(new[shown])
    return result


class _Sequence:
    """Each score's distribution in each row, given the scores that were appended before it."""

    def __init__(self, gaussians: Gaussians, n_rows: int) -> None:
        self._means, self._factors = gaussians.means, np.linalg.cholesky(gaussians.covariances)
        self._log_weights = np.tile(np.log(gaussians.weights), (n_rows, 1))
        self._noise = np.empty((gaussians.n_components, gaussians.n_scores, n_rows))
        self._count = 0

    def next_score(self) -> NormalMixtures:
        locations, sds = self._normals()
        return NormalMixtures(softmax(self._log_weights), locations, np.broadcast_to(sds, locations.shape))

    def append(self, scores: FloatArray) -> None:
        locations, sds = self._normals()
        noise = (scores[:, None] - locations) / sds
        self._noise[:, self._count] = noise.T
        self._log_weights -= noise**2 / 2 + np.log(sds)
        self._count += 1

    def _normals(self) -> tuple[FloatArray, FloatArray]:
        at = self._count
        explained = self._factors[:, at, None, :at] @ self._noise[:, :at]
        return self._means[:, at] + explained[:, 0].T, np.asarray(self._factors[:, at, at], np.float64)


def _drawing_order(copula: ScoreCopula, do: Mapping[Hashable, FloatArray]) -> list[Hashable]:
    """Parents before children, and a variable that is set as late as that allows."""
    graph = nx.DiGraph(copula.parent_names).reverse()
    return list(nx.lexicographical_topological_sort(graph, key=do.__contains__))


def _shift(before: NormalMixtures, after: NormalMixtures, scores: FloatArray) -> FloatArray:
    """How far each score must move to keep its position."""
    if before.weights.shape[1] == 1:
        return np.asarray(after.locations - before.locations)[:, 0]
    shares = before.cdf(scores[:, None])[:, 0]
    return _quantile(after, shares) - _quantile(before, shares)


def _share_within(distribution: NormalMixtures, bounds: Bounds, scores: FloatArray) -> FloatArray:
    """Each score's position within its tie, from 0 to 1. An exact score is in the middle."""
    low, own, high = distribution.cdf(np.column_stack([bounds.low, scores, bounds.high])).T
    return np.asarray(np.divide(own - low, high - low, out=np.full(len(scores), 0.5), where=high > low))


def _score_within(distribution: NormalMixtures, bounds: Bounds, shares: FloatArray) -> FloatArray:
    low, high = distribution.cdf(np.column_stack(bounds)).T
    return np.clip(_quantile(distribution, low + shares * (high - low)), *bounds)


def _quantile(distribution: NormalMixtures, shares: FloatArray) -> FloatArray:
    return distribution.at_probits(ndtri(shares.clip(_FURTHEST_SHARE, 1 - _FURTHEST_SHARE)))

"""From the correlations on a network's arcs to its correlation matrix, and back.

A graph is a ``parents`` array of shape (..., p, k): row ``i`` lists the parents of node ``i`` in order, padded with
``NO_PARENT``. Values on arcs have the same shape, padded with 0. Leading axes hold a batch of networks.
"""

import math
from collections.abc import Sequence
from itertools import accumulate

import numpy as np
from numpy.typing import ArrayLike

from pgmpy_npbn.tables import BoolArray, FloatArray, IntArray

NO_PARENT = -1

# Keeps Cholesky factors defined when variables are collinear, and lies far below any sampling error.
_RIDGE = 1e-13


def to_rank(pearson: ArrayLike) -> FloatArray:
    """The rank correlation of two normal variables with this Pearson correlation."""
    return np.asarray(np.arcsin(np.asarray(pearson) / 2) / np.arcsin(0.5))


def to_pearson(rank: ArrayLike) -> FloatArray:
    """The Pearson correlation of two normal variables with this rank correlation."""
    return np.asarray(np.sin(np.asarray(rank) * (np.pi / 6)) / np.sin(np.pi / 6))


def pad_parents(parent_lists: Sequence[Sequence[int]]) -> IntArray:
    """The ``parents`` array of one ordered list per node."""
    width = max(map(len, parent_lists), default=0)
    return np.array([[*row, *[NO_PARENT] * (width - len(row))] for row in parent_lists], dtype=np.int64)


def score_parents(parent_lists: Sequence[Sequence[int]], n_scores: Sequence[int]) -> IntArray:
    """The ``parents`` array over scores, where a node may have several: all the scores of its parents, in order.

    If the node has children, its own earlier scores follow. Independent scores could tell a child only a small part
    of how the levels of a category differ.
    """
    if sum(n_scores) == len(n_scores):
        return pad_parents(parent_lists)
    starts = [0, *accumulate(n_scores)]
    has_children = {parent for parents in parent_lists for parent in parents}
    lists = []
    for node, parents in enumerate(parent_lists):
        family = [score for parent in parents for score in range(starts[parent], starts[parent + 1])]
        for score in range(starts[node], starts[node + 1]):
            lists.append([*family, *range(starts[node], score)] if node in has_children else family)
    return pad_parents(lists)


def score_adjacency(adjacency: BoolArray, nodes: IntArray) -> BoolArray:
    """The arcs of `score_parents` for ``adjacency[..., parent, child]``, where ``nodes`` gives each score's node."""
    among_own = np.triu(nodes[:, None] == nodes, 1) & adjacency[..., nodes, :].any(axis=-1, keepdims=True)
    return np.asarray(adjacency[..., nodes[:, None], nodes] | among_own)


def strongest_parents_first(adjacency: BoolArray, correlation: FloatArray) -> IntArray:
    """The ``parents`` array of ``adjacency[..., parent, child]``, by decreasing absolute correlation."""
    is_parent = adjacency.swapaxes(-1, -2)
    counts = is_parent.sum(axis=-1, keepdims=True)
    order = np.where(is_parent, -np.abs(correlation), 1.0).argsort(axis=-1, kind="stable")[..., : counts.max()]
    return np.where(np.arange(order.shape[-1]) < counts, order, NO_PARENT)


def partial_correlations(correlation: FloatArray, parents: IntArray) -> FloatArray:
    """Each arc's partial correlation in ``correlation``, given the earlier parents of its child."""
    slots, counts = _slots(parents)
    size, p, _ = slots.shape
    matrices = correlation.reshape(size, p, p)
    families = np.concatenate([slots, np.broadcast_to(np.arange(p)[:, None], (size, p, 1))], axis=-1)
    partials = np.zeros(slots.shape)
    for k in np.unique(counts[counts > 0]):
        networks, nodes = np.nonzero(counts == k)
        weights = _cholesky(matrices, networks, families[networks, nodes][:, [*range(k), -1]])[:, -1]
        unexplained = np.cumsum(weights[:, ::-1] ** 2, axis=1)[:, ::-1]
        partials[networks, nodes, :k] = (weights / np.sqrt(unexplained))[:, :k]
    return partials.reshape(parents.shape)


def network_correlation(parents: IntArray, partials: FloatArray) -> FloatArray:
    """The correlation matrix of the network whose arcs carry ``partials``."""
    slots, counts = _slots(parents)
    size, p, width = slots.shape
    weights = innovation_weights(partials).reshape(slots.shape)
    matrix = np.tile(np.eye(p + width), (size, 1, 1))
    networks = np.arange(size)
    for nodes in _topological_order(slots).T:
        k = counts[networks, nodes].max()
        if k == 0:
            continue
        family = slots[networks, nodes, :k]
        slopes = np.linalg.solve(_cholesky(matrix, networks, family).mT, weights[networks, nodes, :k, None])
        row = (slopes.mT @ matrix[networks[:, None], family])[:, 0]  # 0 for the nodes that are still to come
        row[networks, nodes] = 1.0
        matrix[networks, nodes] = matrix[networks, :, nodes] = row
    return matrix[:, :p, :p].reshape(*parents.shape[:-1], p)


def innovation_weights(partials: FloatArray) -> FloatArray:
    """A child's correlation with what each parent adds to the earlier ones."""
    weights = partials.copy()
    weights[..., 1:] *= np.cumprod(np.sqrt(1 - partials[..., :-1] ** 2), axis=-1)
    return weights


def noise_variances(partials: FloatArray) -> FloatArray:
    """The variance of each node's score that its parents leave unexplained."""
    return np.asarray(np.prod(1 - partials**2, axis=-1))


def shrunk_for_prediction(partials: FloatArray, parents: IntArray, n_rows: float) -> FloatArray:
    """Each node's slopes times F / (F + 2), where F is its regression's F statistic.

    The noise then grows by about 4 / n per parent, from its size in the fitted rows to its size in new ones. Half of
    that is for estimating the slope (Akaike, 1970), and half for choosing the parent and estimating the margins.
    """
    weights, noise = innovation_weights(partials), noise_variances(partials)
    signal = n_rows * (1 - noise)
    weights *= (signal / np.maximum(signal + 2 * noise * (parents != NO_PARENT).sum(axis=-1), _RIDGE))[..., None]
    return np.asarray(weights / np.sqrt(1 - np.cumsum(weights**2, axis=-1) + weights**2))


def regression_slopes(correlation: FloatArray, parents: IntArray) -> FloatArray:
    """``slopes[child, parent]``: each node's regression on its parents in one covariance or correlation matrix."""
    slopes, counts = np.zeros_like(correlation), (parents != NO_PARENT).sum(axis=1)
    for k in np.unique(counts[counts > 0]):
        children = np.flatnonzero(counts == k)[:, None]
        families = parents[children[:, 0], :k]
        blocks = correlation[families[:, :, None], families[:, None, :]]
        slopes[children, families] = np.linalg.solve(blocks, correlation[children, families][:, :, None])[:, :, 0]
    return slopes


def block_correlations(matrix: FloatArray, blocks: Sequence[Sequence[int]]) -> FloatArray:
    """The correlations between blocks of scores. With several, it is the greatest that any blend of them reaches."""
    firsts = [block[0] for block in blocks]
    between = matrix[np.ix_(firsts, firsts)]
    for at, block in enumerate(blocks):
        if len(block) > 1:
            between[at] = between[:, at] = [_canonical(matrix, block, other) for other in blocks]
    return between


def attainable_correlations(parents: IntArray, partials: FloatArray, child: int, slot: int) -> tuple[float, float]:
    """``(center, half_width)``: with partial correlation ρ, an arc's ends correlate by ``center + half_width * ρ``."""
    family = parents[child, : slot + 1]
    loadings = np.linalg.cholesky(network_correlation(parents, partials)[np.ix_(family, family)])[-1]
    terms = loadings * innovation_weights(np.append(partials[child, :slot], 1.0))
    return float(terms[:-1].sum()), float(terms[-1])


def _canonical(matrix: FloatArray, first: Sequence[int], second: Sequence[int]) -> float:
    cross = matrix[np.ix_(first, second)]
    for own in (first, second):
        cross = np.linalg.solve(np.linalg.cholesky(matrix[np.ix_(own, own)]), cross).T
    return min(float(np.linalg.norm(cross, 2)), 1.0)


def _slots(parents: IntArray) -> tuple[IntArray, IntArray]:
    """One batch axis, with an independent dummy node ``p + j`` in each empty slot ``j``; and the parent counts."""
    *batch, p, width = parents.shape
    graphs = parents.reshape(math.prod(batch), p, width)
    filled = graphs != NO_PARENT
    return np.where(filled, graphs, np.arange(p, p + width)), filled.sum(axis=-1)


def _topological_order(slots: IntArray) -> IntArray:
    size, p, width = slots.shape
    networks = np.arange(size)[:, None, None]
    depths = np.zeros((size, p + width), dtype=np.int64)
    for _ in range(p):
        deeper = depths[networks, slots].max(axis=-1, initial=0) + 1
        if (deeper == depths[:, :p]).all():
            break
        depths[:, :p] = deeper
    return depths[:, :p].argsort(axis=-1, kind="stable")


def _cholesky(matrices: FloatArray, networks: IntArray, families: IntArray) -> FloatArray:
    blocks = matrices[networks[:, None, None], families[:, :, None], families[:, None, :]]
    return np.asarray(np.linalg.cholesky(blocks + _RIDGE * np.eye(families.shape[1])))

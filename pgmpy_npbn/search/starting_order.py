"""The order of the nodes that a climb over orders starts from."""

import math

import numpy as np

from pgmpy_npbn.runtime.jit import kernel
from pgmpy_npbn.search.constraints import Constraints
from pgmpy_npbn.tables import BoolArray, FloatArray, IntArray

_NUDGE = 1e-6  # breaks ties, and changes no other choice


def starting_orders(
    covariances: FloatArray, graphs: BoolArray, constraints: Constraints, first_score: IntArray
) -> IntArray:
    """For each matrix, an order that its graph agrees with, and that keeps related nodes close together.

    The next node is the one that the earlier ones explain best, as in a pivoted Cholesky factorization. It waits for
    its parents, and if it can for the nodes that may be its parents but not its children, such as an earlier tier.
    """
    count, p, _ = graphs.shape
    covariances = covariances.take(first_score[:-1], axis=1).take(first_score[:-1], axis=2)
    scales = np.maximum(np.einsum("bii->bi", covariances), _NUDGE) ** -0.5
    correlations = covariances * scales[:, :, None] * scales[:, None, :]
    np.einsum("bii->bi", correlations)[:] = 0
    # Where nothing earlier tells nodes apart, the one with the strongest correlation goes first.
    unexplained = 1 - _NUDGE * np.abs(correlations).max(axis=2)
    waits = (constraints.allowed & ~constraints.allowed.T) + 2.0 * p * graphs
    orders = np.empty((count, p), dtype=np.int64)
    _pivot(correlations, unexplained, waits, waits.sum(axis=1), np.empty((p, p)), orders)
    return orders


@kernel
def _pivot(
    correlations: FloatArray,
    unexplained: FloatArray,
    waits: FloatArray,
    waiting: FloatArray,
    projections: FloatArray,
    orders: IntArray,
) -> None:
    p = len(projections)
    for index in range(len(orders)):
        for place in range(p):
            node, least = 0, math.inf
            for other in range(p):
                if waiting[index, other] + unexplained[index, other] < least:
                    node, least = other, waiting[index, other] + unexplained[index, other]
            orders[index, place], waiting[index, node] = node, math.inf

            scale = 1 / math.sqrt(unexplained[index, node]) if unexplained[index, node] > 10 * _NUDGE else 0.0
            for other in range(p):
                projections[place, other] = correlations[index, node, other] * scale
            for earlier in range(place):
                weight = projections[earlier, node] * scale
                for other in range(p):
                    projections[place, other] -= weight * projections[earlier, other]
            for other in range(p):
                unexplained[index, other] = max(unexplained[index, other] - projections[place, other] ** 2, 0.0)
                waiting[index, other] -= waits[index, node, other]

"""Hill climbing on covariance matrices, compiled. `objective` explains the factors that moves are compared by."""

import math
from typing import NamedTuple

import numpy as np

from pgmpy_npbn.data import BoolArray, FloatArray, IntArray
from pgmpy_npbn.jit import kernel, subroutine
from pgmpy_npbn.search.objective import Objective

_NO_MOVE, _ADD, _DELETE, _REVERSE = range(4)  # equal moves are preferred in this order
_NO_VARIANCE = 1e-10  # scores have a variance near 1, so less than this is a constant or a perfect fit
_NOBODY, _STALE = -1, -2


class _State(NamedTuple):
    """The working memory of a climb. Square matrices are indexed ``[child, parent]``."""

    parents: IntArray  # each node's parents, ascending, in the first `n_parents` places
    n_parents: IntArray
    ancestors: IntArray  # a bit set per node, itself included
    factor: FloatArray  # of adding the arc, or of deleting it if it is there; 0 if that is not allowed
    node_score: FloatArray  # 2 / n times the score, up to a constant
    best_parent: IntArray  # each node's best addition when last looked for, or _NOBODY, or _STALE
    best_factor: FloatArray  # its factor; an upper bound while _STALE
    ceiling: FloatArray  # the best factor of an addition if there were no cycles and no tabu
    rank: IntArray  # each node's place in the order that breaks ties
    arc_keys: IntArray  # random; a graph's key is the exclusive or of its arcs' keys
    visited: IntArray  # the keys of the latest graphs, which are tabu
    projections: FloatArray  # scratch for `_rescore`, like the next three
    inverse: FloatArray
    variance: FloatArray
    shared: FloatArray


def climb(
    covariances: FloatArray, starts: BoolArray, orders: IntArray, objective: Objective, tabu_length: int, max_iter: int
) -> tuple[BoolArray, FloatArray]:
    """Climb once per covariance matrix, and return the graphs (``[climb, parent, child]``) and their scores.

    Of moves that gain alike, the first by parent and then by child in that climb's row of ``orders`` wins.
    """
    count, p, _ = covariances.shape
    state = _State(
        parents=np.empty((p, p), dtype=np.int64),
        n_parents=np.empty(p, dtype=np.int64),
        ancestors=np.empty((p, (p + 63) // 64), dtype=np.int64),
        factor=np.empty((p, p)),
        node_score=np.empty(p),
        best_parent=np.empty(p, dtype=np.int64),
        best_factor=np.empty(p),
        ceiling=np.empty(p),
        rank=np.empty(p, dtype=np.int64),
        arc_keys=np.random.default_rng(0).integers(2**62, size=(p, p)),
        visited=np.empty(tabu_length, dtype=np.int64),
        projections=np.empty((p, p)),
        inverse=np.empty((p, p)),
        variance=np.empty(p),
        shared=np.empty(p),
    )
    # Another memory layout or integer type would compile the kernel again.
    graphs = np.array(np.broadcast_to(starts, covariances.shape), order="C")
    covariances, orders = np.ascontiguousarray(covariances), np.ascontiguousarray(orders, dtype=np.int64)
    scores = np.empty(count)
    _climb_each(covariances, orders, objective, int(max_iter), state, graphs, scores)
    return graphs, scores


@kernel
def _climb_each(
    covariances: FloatArray,
    orders: IntArray,
    objective: Objective,
    max_iter: int,
    state: _State,
    graphs: BoolArray,
    scores: FloatArray,
) -> None:
    """Replace each start in ``graphs`` by the best graph found from it."""
    tabu_length = len(state.visited)
    for index in range(len(covariances)):
        covariance, order, graph = covariances[index], orders[index], graphs[index]
        key = _load(graph, order, state)
        score = 0.0
        for node in range(len(order)):
            score += _rescore(node, covariance, objective, state)
        best_score, stalled, unsaved = score, 0, True

        for step in range(max_iter):
            kind, parent, child, factor = _best_move(key, order, objective, state)
            if factor <= objective.least_gain:
                if kind == _NO_MOVE or stalled >= tabu_length:
                    break
                if unsaved:
                    _save(state, graph)
                    unsaved = False
            if tabu_length:
                state.visited[step % tabu_length] = key

            key ^= _toggle(parent, child, state)
            if kind == _REVERSE:
                key ^= _toggle(child, parent, state)
                score += _rescore(parent, covariance, objective, state)
            score += _rescore(child, covariance, objective, state)
            if kind == _ADD:
                _inherit_ancestors(parent, child, state)
            else:
                _rebuild_ancestors(state)
            if kind != _ADD or stalled:
                _forget_best_additions(state)

            # Judged by the score itself, not by the factor, so that rounding errors cannot climb in a circle.
            if score - best_score > math.log(objective.least_gain) / 2:
                best_score, stalled, unsaved = score, 0, True
            else:
                stalled += 1
                if stalled > tabu_length:
                    break
        if unsaved:
            _save(state, graph)
        scores[index] = best_score


@subroutine
def _rescore(node: int, covariance: FloatArray, objective: Objective, state: _State) -> float:
    """Find the factor of every addition and deletion at a node, and return the change of its score."""
    p, k = len(covariance), state.n_parents[node]
    projections, inverse, variance, shared = state.projections, state.inverse, state.variance, state.shared

    # With L the Cholesky factor of the parents: projections = L⁻¹ covariance[parents], and inverse = L⁻¹.
    # What the parents leave unexplained of each variable has `variance`, and covariance `shared` with the node.
    for other in range(p):
        variance[other] = covariance[other, other]
        shared[other] = covariance[node, other]
    cost = 1.0
    for a in range(k):
        parent = state.parents[node, a]
        cost *= objective.arc_cost[node, parent] * objective.size_cost[a]
        scale = 1.0 / math.sqrt(variance[parent]) if variance[parent] > _NO_VARIANCE else 0.0
        for other in range(p):
            projections[a, other] = covariance[parent, other] * scale
        for b in range(a):
            weight = projections[b, parent] * scale
            for other in range(p):
                projections[a, other] -= weight * projections[b, other]
            inverse[a, b] = 0.0
            for c in range(b + 1):
                inverse[a, c] -= weight * inverse[b, c]
        inverse[a, a] = scale
        weight = projections[a, node]
        for other in range(p):
            variance[other] -= projections[a, other] * projections[a, other]
            shared[other] -= weight * projections[a, other]

    residual = max(variance[node], _NO_VARIANCE)
    gain = residual * objective.size_cost[k]
    variance[node] = 0.0
    for other in range(p):
        left = max(residual * variance[other] - shared[other] * shared[other], _NO_VARIANCE * variance[other])
        factor = gain * objective.arc_cost[node, other] * variance[other] / left
        state.factor[node, other] = factor if variance[other] > _NO_VARIANCE else 0.0

    for a in range(k):
        parent = state.parents[node, a]
        coefficient, precision = 0.0, 0.0
        for b in range(a, k):
            coefficient += inverse[b, a] * projections[b, node]
            precision += inverse[b, a] * inverse[b, a]
        without = residual + (coefficient * coefficient / precision if precision else 0.0)
        factor = residual / (without * objective.arc_cost[node, parent] * objective.size_cost[k - 1])
        state.factor[node, parent] = 0.0 if objective.required[node, parent] else factor

    state.best_parent[node] = _STALE
    state.best_factor[node] = state.ceiling[node] = math.inf
    previous, state.node_score[node] = state.node_score[node], math.log(cost / residual)
    return float(state.node_score[node] - previous)


@subroutine
def _best_move(key: int, order: IntArray, objective: Objective, state: _State) -> tuple[int, int, int, float]:
    """The kind, parent, child and factor of the best legal move."""
    p = len(order)
    best, best_place, best_parent, best_child = 0.0, 0, 0, 0
    for child in range(p):
        if state.best_factor[child] * objective.tie < best:
            continue
        parent = state.best_parent[child]
        if parent == _STALE or (parent != _NOBODY and not _may_add(parent, child, key, state)):
            parent = _find_best_parent(child, key, order, objective, state)
        if parent != _NOBODY:
            factor, place = state.best_factor[child], _place(_ADD, parent, child, state)
            if _beats(factor, place, best, best_place, objective.tie):
                best, best_place, best_parent, best_child = factor, place, parent, child

    for child in range(p):
        for a in range(state.n_parents[child]):
            parent = state.parents[child, a]
            deletion = state.factor[child, parent]
            reversal = deletion * state.factor[parent, child]
            if max(deletion, reversal) * objective.tie < best:
                continue
            without = key ^ state.arc_keys[child, parent]
            place = _place(_DELETE, parent, child, state)
            if _beats(deletion, place, best, best_place, objective.tie) and not _is_tabu(without, state):
                best, best_place, best_parent, best_child = deletion, place, parent, child
            place = _place(_REVERSE, parent, child, state)
            if _beats(reversal, place, best, best_place, objective.tie) and _may_reverse(parent, child, without, state):
                best, best_place, best_parent, best_child = reversal, place, parent, child
    return best_place // (p * p), best_parent, best_child, best


@subroutine
def _find_best_parent(child: int, key: int, order: IntArray, objective: Objective, state: _State) -> int:
    best, found = 0.0, _NOBODY
    for place in range(len(order)):
        parent = order[place]
        factor = state.factor[child, parent]
        if factor > best * objective.tie and _may_add(parent, child, key, state):
            best, found = factor, parent
    state.best_parent[child], state.best_factor[child] = found, best
    return int(found)


@subroutine
def _forget_best_additions(state: _State) -> None:
    for node in range(len(state.best_parent)):
        state.best_parent[node], state.best_factor[node] = _STALE, state.ceiling[node]


@subroutine
def _place(kind: int, parent: int, child: int, state: _State) -> int:
    p = len(state.rank)
    return int((kind * p + state.rank[parent]) * p + state.rank[child])


@subroutine
def _beats(factor: float, place: int, best: float, best_place: int, tie: float) -> bool:
    return factor > best * tie or (factor * tie >= best and place < best_place)


@subroutine
def _may_add(parent: int, child: int, key: int, state: _State) -> bool:
    for a in range(state.n_parents[child]):
        if state.parents[child, a] == parent:
            return False
    return not _is_ancestor(child, parent, state) and not _is_tabu(key ^ state.arc_keys[child, parent], state)


@subroutine
def _may_reverse(parent: int, child: int, key_without_arc: int, state: _State) -> bool:
    for a in range(state.n_parents[child]):
        other = state.parents[child, a]
        if other != parent and _is_ancestor(parent, other, state):
            return False
    return not _is_tabu(key_without_arc ^ state.arc_keys[parent, child], state)


@subroutine
def _is_tabu(key: int, state: _State) -> bool:
    found = False
    for slot in range(len(state.visited)):
        found |= state.visited[slot] == key
    return found


@subroutine
def _is_ancestor(ancestor: int, node: int, state: _State) -> bool:
    return bool((state.ancestors[node, ancestor >> 6] >> (ancestor & 63)) & 1)


@subroutine
def _inherit_ancestors(parent: int, child: int, state: _State) -> None:
    for node in range(len(state.ancestors)):
        if _is_ancestor(child, node, state):
            for word in range(state.ancestors.shape[1]):
                state.ancestors[node, word] |= state.ancestors[parent, word]


@subroutine
def _rebuild_ancestors(state: _State) -> None:
    p, words = state.ancestors.shape
    for word in range(words):
        for node in range(p):
            state.ancestors[node, word] = 1 << (node & 63) if node >> 6 == word else 0
        growing = True
        while growing:
            growing = False
            for node in range(p):
                bits = state.ancestors[node, word]
                for a in range(state.n_parents[node]):
                    bits |= state.ancestors[state.parents[node, a], word]
                growing |= bits != state.ancestors[node, word]
                state.ancestors[node, word] = bits


@subroutine
def _toggle(parent: int, child: int, state: _State) -> int:
    """Add the arc, or delete it if it is there. Returns its key."""
    parents, k = state.parents, state.n_parents[child]
    place = 0
    while place < k and parents[child, place] < parent:
        place += 1
    if place < k and parents[child, place] == parent:
        for a in range(place, k - 1):
            parents[child, a] = parents[child, a + 1]
        state.n_parents[child] -= 1
    else:
        for a in range(k, place, -1):
            parents[child, a] = parents[child, a - 1]
        parents[child, place] = parent
        state.n_parents[child] += 1
    return int(state.arc_keys[child, parent])


@subroutine
def _load(graph: BoolArray, order: IntArray, state: _State) -> int:
    """Begin a climb at ``graph``, and return its key."""
    key = 0
    for slot in range(len(state.visited)):
        state.visited[slot] = -1
    for child in range(len(order)):
        state.rank[order[child]] = child
        state.n_parents[child], state.node_score[child] = 0, 0.0
        for parent in range(len(order)):
            if graph[parent, child]:
                key ^= _toggle(parent, child, state)
    _rebuild_ancestors(state)
    return key


@subroutine
def _save(state: _State, graph: BoolArray) -> None:
    for parent in range(len(graph)):
        for child in range(len(graph)):
            graph[parent, child] = False
    for child in range(len(graph)):
        for a in range(state.n_parents[child]):
            graph[state.parents[child, a], child] = True

"""Hill climbing by adding, deleting and reversing arcs, compiled. `objective` explains the moves' factors."""

import math
from typing import NamedTuple

import numpy as np

from pgmpy_npbn.runtime.jit import kernel, subroutine
from pgmpy_npbn.search.objective import Objective
from pgmpy_npbn.search.scoring import (
    Workspace,
    make_workspace,
    random_keys,
    reset_workspace,
    score_family,
    toggle_parent,
)
from pgmpy_npbn.tables import BoolArray, FloatArray, IntArray

_NO_MOVE, _ADD, _DELETE, _REVERSE = range(4)  # equal moves are preferred in this order
_NOBODY, _STALE = -1, -2


class _State(NamedTuple):
    """The working memory of a climb."""

    graph: BoolArray  # [parent, child]
    parents: IntArray  # each node's parents, in the first `n_parents` places
    n_parents: IntArray
    ancestors: IntArray  # a bit set per node, itself included
    factor: FloatArray  # [child, parent]: of adding the arc, or of deleting it if it is there; 0 if that is not allowed
    node_score: FloatArray  # 2 / n times the score, up to a constant
    best_parent: IntArray  # each node's best addition when last looked for, or _NOBODY, or _STALE
    best_factor: FloatArray  # its factor, which no legal addition above `_floor` exceeds
    arc_bound: FloatArray  # no legal deletion or reversal of an arc into the node has a greater factor
    rank: IntArray  # each node's place in the order that breaks ties
    arc_keys: IntArray  # random; a graph's key is the exclusive or of its arcs' keys
    visited: IntArray  # the keys of the latest graphs, which are tabu
    pending: BoolArray  # scratch for `_drop_ancestors`, like the next two
    stack: IntArray
    lost: IntArray
    work: Workspace


def climb_arcs(
    covariances: FloatArray, starts: BoolArray, orders: IntArray, objective: Objective, tabu_length: int, max_iter: int
) -> tuple[BoolArray, FloatArray]:
    """Climb once per covariance matrix, and return the graphs (``[climb, parent, child]``) and their scores.

    Of moves that gain alike, the first by parent and then by child in that climb's row of ``orders`` wins.
    """
    count, p = orders.shape
    words = (p + 63) // 64
    state = _State(
        graph=np.empty((p, p), dtype=bool),
        parents=np.empty((p, p), dtype=np.int64),
        n_parents=np.empty(p, dtype=np.int64),
        ancestors=np.empty((p, words), dtype=np.int64),
        factor=np.empty((p, p)),
        node_score=np.empty(p),
        best_parent=np.empty(p, dtype=np.int64),
        best_factor=np.empty(p),
        arc_bound=np.empty(p),
        rank=np.empty(p, dtype=np.int64),
        arc_keys=random_keys(p * p).reshape(p, p),
        visited=np.empty(tabu_length, dtype=np.int64),
        pending=np.zeros(p, dtype=bool),
        stack=np.empty(p, dtype=np.int64),
        lost=np.empty(words, dtype=np.int64),
        work=make_workspace(objective),
    )
    # Another memory layout or integer type would compile the kernel again.
    graphs = np.array(np.broadcast_to(starts, (count, p, p)), order="C")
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
        reset_workspace(covariance, state.work)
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

            for _ in range(2 if kind == _REVERSE else 1):
                key ^= _toggle(parent, child, state)
                score += _rescore(child, covariance, objective, state)
                parent, child = child, parent
            if stalled:  # what is tabu has changed
                for node in range(len(order)):
                    _forget(node, state)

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
    k = state.n_parents[node]
    score = score_family(
        node, state.parents[node, :k], k < objective.max_parents, covariance, objective, state.work, state.factor[node]
    )
    state.arc_bound[node] = math.inf
    _forget(node, state)
    previous, state.node_score[node] = state.node_score[node], score
    return float(state.node_score[node] - previous)


@subroutine
def _best_move(key: int, order: IntArray, objective: Objective, state: _State) -> tuple[int, int, int, float]:
    """The kind, parent, child and factor of the best legal move."""
    p = len(order)
    best, best_place, best_parent, best_child = _floor(state), 0, 0, 0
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
        if state.arc_bound[child] * objective.tie < best:
            continue
        bound = 0.0
        for a in range(state.n_parents[child]):
            parent = state.parents[child, a]
            deletion = state.factor[child, parent]
            reversal = deletion * state.factor[parent, child]
            if max(deletion, reversal) * objective.tie >= best:
                without = key ^ state.arc_keys[child, parent]
                if _is_tabu(without, state):
                    deletion = 0.0
                if not _may_reverse(parent, child, without, state):
                    reversal = 0.0
                for kind, factor in ((_DELETE, deletion), (_REVERSE, reversal)):
                    place = _place(kind, parent, child, state)
                    if _beats(factor, place, best, best_place, objective.tie):
                        best, best_place, best_parent, best_child = factor, place, parent, child
            bound = max(bound, max(deletion, reversal))
        state.arc_bound[child] = bound
    return best_place // (p * p), best_parent, best_child, best


@subroutine
def _find_best_parent(child: int, key: int, order: IntArray, objective: Objective, state: _State) -> int:
    found, bar = _NOBODY, _floor(state)
    for place in range(len(order)):
        parent = order[place]
        factor = state.factor[child, parent]
        if factor > bar and _may_add(parent, child, key, state):
            bar, found = factor * objective.tie, parent
    state.best_parent[child] = found
    state.best_factor[child] = 0.0 if found == _NOBODY else state.factor[child, found]
    return int(found)


@subroutine
def _floor(state: _State) -> float:
    """The factor that a move must beat to be of any use. Only a tabu walk makes moves that lose."""
    return 0.0 if len(state.visited) else 1.0


@subroutine
def _forget(node: int, state: _State) -> None:
    """Look afresh at the moves that give this node a parent: additions, and reversals of the arcs out of it."""
    state.best_parent[node], state.best_factor[node] = _STALE, math.inf
    for child in range(len(state.graph)):
        state.arc_bound[child] = math.inf if state.graph[node, child] else state.arc_bound[child]


@subroutine
def _place(kind: int, parent: int, child: int, state: _State) -> int:
    p = len(state.rank)
    return int((kind * p + state.rank[parent]) * p + state.rank[child])


@subroutine
def _beats(factor: float, place: int, best: float, best_place: int, tie: float) -> bool:
    return factor > best * tie or (factor * tie >= best and place < best_place)


@subroutine
def _may_add(parent: int, child: int, key: int, state: _State) -> bool:
    if state.graph[parent, child] or _is_ancestor(child, parent, state):
        return False
    return not _is_tabu(key ^ state.arc_keys[child, parent], state)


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
    if not _is_ancestor(parent, child, state):
        for node in range(len(state.ancestors)):
            if _is_ancestor(child, node, state):
                for word in range(len(state.lost)):
                    state.ancestors[node, word] |= state.ancestors[parent, word]


@subroutine
def _drop_ancestors(child: int, state: _State) -> None:
    """After ``child`` lost a parent, find its descendants' ancestors again, parents first."""
    p, words = state.ancestors.shape
    for node in range(p):
        state.pending[node] = _is_ancestor(child, node, state)
    for word in range(words):
        state.lost[word] = 0
    for first in range(p):
        state.stack[0], depth = first, int(state.pending[first])
        while depth:
            node = waits_for = state.stack[depth - 1]
            for a in range(state.n_parents[node]):
                waits_for = state.parents[node, a] if state.pending[state.parents[node, a]] else waits_for
            if waits_for != node:
                state.stack[depth] = waits_for
                depth += 1
                continue
            for word in range(words):
                bits = _own_bit(node, word)
                for a in range(state.n_parents[node]):
                    bits |= state.ancestors[state.parents[node, a], word]
                state.lost[word] |= state.ancestors[node, word] & ~bits
                state.ancestors[node, word] = bits
            state.pending[node] = False
            depth -= 1
    for node in range(p):
        if state.lost[node >> 6] & _own_bit(node, node >> 6):  # it may now take a parent that would have made a cycle
            _forget(node, state)


@subroutine
def _own_bit(node: int, word: int) -> int:
    return int(np.int64(1) << (node & 63)) if node >> 6 == word else 0


@subroutine
def _toggle(parent: int, child: int, state: _State) -> int:
    """Add the arc, or delete it if it is there. Returns its key."""
    state.graph[parent, child] = not state.graph[parent, child]
    state.n_parents[child] = toggle_parent(state.parents[child], state.n_parents[child], parent)
    if not state.graph[parent, child]:
        _drop_ancestors(child, state)
    else:
        _inherit_ancestors(parent, child, state)
    return int(state.arc_keys[child, parent])


@subroutine
def _load(start: BoolArray, order: IntArray, state: _State) -> int:
    """Begin a climb at the graph ``start``, and return its key."""
    p, words = state.ancestors.shape
    for slot in range(len(state.visited)):
        state.visited[slot] = -1
    for node in range(p):
        state.rank[order[node]] = node
        state.n_parents[node], state.node_score[node] = 0, 0.0
        for word in range(words):
            state.ancestors[node, word] = _own_bit(node, word)
        for child in range(p):
            state.graph[node, child] = False
    key = 0
    for parent in range(p):
        for child in range(p):
            if start[parent, child]:
                key ^= _toggle(parent, child, state)
    return key


@subroutine
def _save(state: _State, graph: BoolArray) -> None:
    for parent in range(len(graph)):
        for child in range(len(graph)):
            graph[parent, child] = state.graph[parent, child]

"""Hill climbing over orders of the nodes, compiled.

Each node has the parents that greedy adding and deleting finds among the nodes before it. A move slides one node to its
best place. Passing a neighbour changes the candidates of those two nodes only, and seldom their parents. The same
families come up again and again, so each node remembers the scores of its latest ones.
"""

import math
from collections.abc import Iterable
from typing import NamedTuple

import numpy as np

from pgmpy_npbn.runtime.jit import kernel, subroutine
from pgmpy_npbn.search.constraints import Constraints
from pgmpy_npbn.search.objective import Objective
from pgmpy_npbn.search.scoring import (
    Workspace,
    make_workspace,
    random_keys,
    reset_workspace,
    score_family,
    toggle_parent,
)
from pgmpy_npbn.search.starting_order import starting_orders
from pgmpy_npbn.tables import BoolArray, FloatArray, IntArray

_CELLS_REMEMBERED = 1 << 21
_LOOK_BACK, _LOOK_AHEAD, _MOVE = range(3)


class _Families(NamedTuple):
    """A row per node, and then two rows for trials: one for the sliding node, and one for the node that it passes."""

    parents: IntArray  # in the first `n_parents` places
    n_parents: IntArray
    has_parent: BoolArray
    key: IntArray  # the exclusive or of the parents' keys and the number of the covariance matrix
    score: FloatArray
    factors: FloatArray  # of adding or deleting each parent


class _Memory(NamedTuple):
    """``[node, slot]``, where a family's key decides its slot."""

    key: IntArray
    score: FloatArray
    factors: FloatArray
    bits: IntArray  # the same memory as `factors`. They sort alike, and the greatest integer is far quicker to find.
    node_keys: IntArray


class _State(NamedTuple):
    order: IntArray
    position: IntArray  # twice each node's place, so that a sliding node fits between two others
    families: _Families
    memory: _Memory
    work: Workspace


def climb_orders(
    covariances: FloatArray,
    starts: BoolArray,
    constraints: Constraints,
    objective: Objective,
    max_iter: int,
    restart_slides: Iterable[IntArray] = (),
) -> BoolArray:
    """Climb once per covariance matrix from the graph ``starts``, and return the graphs: ``[climb, parent, child]``.

    Each of ``restart_slides`` is a restart: rows of a node and a place to slide it to, in the best order so far.
    """
    count, p = len(covariances), len(objective.arc_cost)
    covariances = np.ascontiguousarray(covariances)
    graphs = np.array(np.broadcast_to(starts, (count, p, p)), order="C")
    orders, scores = starting_orders(covariances, graphs, constraints, objective.first_score), np.empty(count)
    state = _make_state(objective, n_slots=64 if count == 1 else 16)
    _climb_each(covariances, np.empty((0, 2), dtype=np.int64), objective, int(max_iter), state, orders, graphs, scores)
    for slides in restart_slides:
        rivals = orders.copy(), graphs.copy(), scores.copy()
        _climb_each(covariances, slides, objective, int(max_iter), state, *rivals)
        no_worse = rivals[-1] > scores - math.log(objective.tie)  # an equal one may lead on to a better
        for best, rival in zip((orders, graphs, scores), rivals, strict=True):
            best[no_worse] = rival[no_worse]
    return graphs


def _make_state(objective: Objective, n_slots: int) -> _State:
    p = len(objective.arc_cost)
    n_slots = 1 << (max(1, min(n_slots, _CELLS_REMEMBERED // p**2)).bit_length() - 1)
    factors = np.empty((p, n_slots, p))
    return _State(
        order=np.empty(p, dtype=np.int64),
        position=np.empty(p, dtype=np.int64),
        families=_Families(
            parents=np.empty((p + 2, p), dtype=np.int64),
            n_parents=np.empty(p + 2, dtype=np.int64),
            has_parent=np.empty((p + 2, p), dtype=bool),
            key=np.empty(p + 2, dtype=np.int64),
            score=np.empty(p + 2),
            factors=np.empty((p + 2, p)),
        ),
        memory=_Memory(
            key=np.full((p, n_slots), -1),
            score=np.empty((p, n_slots)),
            factors=factors,
            bits=factors.view(np.int64),
            node_keys=random_keys(p),
        ),
        work=make_workspace(objective),
    )


@kernel
def _climb_each(
    covariances: FloatArray,
    forced: IntArray,
    objective: Objective,
    max_iter: int,
    state: _State,
    orders: IntArray,
    graphs: BoolArray,
    scores: FloatArray,
) -> None:
    """Replace each order and its graph by those that the climb ends in, after the ``forced`` slides."""
    p, families = len(state.order), state.families
    least_gain = math.log(objective.least_gain)
    for index in range(len(covariances)):
        covariance, graph = covariances[index], graphs[index]
        reset_workspace(covariance, state.work)
        for place in range(p):
            state.order[place] = orders[index, place]
            state.position[orders[index, place]] = 2 * place
        for node in range(p):
            families.n_parents[node], families.key[node] = 0, index
            for parent in range(p):
                families.has_parent[node, parent] = False
                if graph[parent, node]:
                    _toggle(node, parent, state)
            _choose_parents(node, node, covariance, objective, state)

        # One loop serves the restart, the trials and the moves, because each call of `_slide` is compiled anew.
        turn, n_moves, n_settled, best_score = -len(forced), 0, 0, -math.inf
        while turn < 0 or (n_settled < p and n_moves < max_iter):
            node = forced[len(forced) + turn, 0] if turn < 0 else turn % p
            here = state.position[node] // 2
            target, best_gain = forced[len(forced) + turn, 1] if turn < 0 else here, 0.0
            for leg in range(_MOVE if turn < 0 else _LOOK_BACK, _MOVE + 1):
                stop = 0 if leg == _LOOK_BACK else p - 1 if leg == _LOOK_AHEAD else target
                place, gain = _slide(node, stop, leg == _MOVE, covariance, objective, state)
                if leg != _MOVE and gain > best_gain + least_gain:
                    target, best_gain = place, gain
            n_settled += turn >= 0
            # The score itself must rise, so that rounding errors in the gains cannot climb in a circle.
            if best_gain and _total_score(families) > best_score:
                n_moves, n_settled, best_score = n_moves + 1, 0, _total_score(families)
            turn += 1

        scores[index] = _total_score(families)
        for node in range(p):
            orders[index, node] = state.order[node]
            for parent in range(p):
                graph[parent, node] = families.has_parent[node, parent]


@subroutine
def _slide(
    node: int, stop: int, for_real: bool, covariance: FloatArray, objective: Objective, state: _State
) -> tuple[int, float]:
    """Slide a node toward a place, but past no required relative. Returns the best place on the way, and its gain.

    A trial changes nothing, and gives up once it has lost too much: further on, it meets large families and no gain.
    """
    p, families = len(state.order), state.families
    here = place = best_place = state.position[node] // 2
    if stop == here:
        return here, 0.0
    step = 1 if stop > here else -1
    row = node if for_real else p
    _copy(node, row, families)
    gain, best_gain, least_gain = 0.0, 0.0, math.log(objective.least_gain)
    while place != stop and (for_real or gain > -objective.hopeless_loss):
        other = state.order[place + step]
        # Of the two, the one that ends up first may lose a parent, and the one that ends up second may want one.
        if step > 0:
            node_changes = families.factors[row, other] > objective.least_gain
            other_changes = families.has_parent[other, node]
        else:
            node_changes = families.has_parent[row, other]
            other_changes = families.factors[other, node] > objective.least_gain
        if node_changes | other_changes:
            if objective.required[node, other] | objective.required[other, node]:
                break
            state.position[node] = 2 * (place + step) + step
            for side in range(0 if node_changes else 1, 2 if other_changes else 1):
                child, parent, child_row = (other, node, other if for_real else p + 1) if side else (node, other, row)
                if side:
                    _copy(other, child_row, families)
                if families.has_parent[child_row, parent]:
                    _toggle(child_row, parent, state)
                gain -= families.score[child_row]
                gain += _choose_parents(child, child_row, covariance, objective, state)
        if for_real:
            state.order[place], state.position[other] = other, 2 * place
        place += step
        if gain > best_gain + least_gain:
            best_place, best_gain = place, gain
    end = place if for_real else here
    state.order[end], state.position[node] = node, 2 * end
    return best_place, best_gain


@subroutine
def _choose_parents(node: int, row: int, covariance: FloatArray, objective: Objective, state: _State) -> float:
    """Add and delete parents among the earlier nodes while that gains, the best change first. Returns the score.

    A node that has all the parents that it may have tries one more, and keeps it in place of a weaker one.
    """
    families, memory, position = state.families, state.memory, state.position
    p, own_position = len(position), position[node]
    previous, changed = -math.inf, 0
    while True:
        key, k = families.key[row], families.n_parents[row]
        slot = key & (memory.key.shape[1] - 1)
        overfull = k > objective.max_parents
        factors, bits = memory.factors[node, slot], memory.bits[node, slot]
        if memory.key[node, slot] != key:
            memory.key[node, slot] = key
            memory.score[node, slot] = score_family(
                node, families.parents[row, :k], not overfull, covariance, objective, state.work, factors
            )
        score = memory.score[node, slot]

        most = 0
        for other in range(p):
            most = max(most, bits[other] * (position[other] < own_position))
        factor = np.int64(most).view(np.float64)
        if overfull:
            worth_it = factor * math.exp(score - previous) > objective.least_gain
        else:
            worth_it = factor > objective.least_gain and score > previous
            if not worth_it:
                break
            previous = score
        if worth_it:
            changed = 0
            while bits[changed] != most or position[changed] >= own_position:
                changed += 1
        _toggle(row, changed, state)

    families.score[row] = score
    for other in range(p):
        families.factors[row, other] = factors[other]
    return float(score)


@subroutine
def _total_score(families: _Families) -> float:
    total = 0.0
    for node in range(families.factors.shape[1]):
        total += families.score[node]
    return total


@subroutine
def _toggle(row: int, parent: int, state: _State) -> None:
    """Add the parent, or delete it if it is there."""
    families = state.families
    families.n_parents[row] = toggle_parent(families.parents[row], families.n_parents[row], parent)
    families.has_parent[row, parent] = not families.has_parent[row, parent]
    families.key[row] ^= state.memory.node_keys[parent]


@subroutine
def _copy(source: int, row: int, families: _Families) -> None:
    families.n_parents[row], families.key[row] = families.n_parents[source], families.key[source]
    families.score[row] = families.score[source]
    for a in range(families.n_parents[source]):
        families.parents[row, a] = families.parents[source, a]
    for other in range(families.factors.shape[1]):
        families.has_parent[row, other] = families.has_parent[source, other]
        families.factors[row, other] = families.factors[source, other]

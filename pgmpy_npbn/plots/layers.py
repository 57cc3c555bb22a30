"""The combinatorics of a layered drawing: which layer each node is in, and the order within each row."""

from collections.abc import Sequence
from itertools import pairwise

import numpy as np
from scipy.optimize import linprog
from scipy.sparse import coo_array

Link = tuple[int, int]

_SWEEPS = 6
_MOST_STARTS = 24
_ORDERING_BUDGET = 4000  # starts x links: small graphs get many tries, large ones stay quick


def differences(links: Sequence[Link], n_columns: int) -> coo_array:
    """The matrix that maps x to `x[first] - x[second]` for each link."""
    rows = np.repeat(np.arange(len(links)), 2)
    columns = np.array(links, dtype=int).ravel()
    return coo_array((np.tile([1.0, -1.0], len(links)), (rows, columns)), shape=(len(links), n_columns))


def assign_layers(n_nodes: int, arcs: Sequence[Link]) -> list[int]:
    """Layers in which every arc points down, and the arcs are as short as possible in total."""
    rise = differences(arcs, n_nodes)
    # The small cost per layer lifts loose parts to the top. The constraints make the optimum whole numbers.
    cost = -rise.sum(axis=0) + 0.1 / n_nodes
    return [round(layer) for layer in linprog(cost, A_ub=rise, b_ub=-np.ones(len(arcs))).x]


def order_rows(row_of: Sequence[int], links: Sequence[Link]) -> list[list[int]]:
    """The items of each row from left to right, so that few links cross. Links join a row to the next."""
    above: list[list[int]] = [[] for _ in row_of]
    below: list[list[int]] = [[] for _ in row_of]
    for upper, lower in links:
        below[upper].append(lower)
        above[lower].append(upper)

    rng = np.random.default_rng(0)
    tries = []
    for _ in range(min(_MOST_STARTS, 1 + _ORDERING_BUDGET // (1 + len(links)))):
        rows: list[list[int]] = [[] for _ in range(max(row_of) + 1)]
        for item in rng.permutation(len(row_of)).tolist():
            rows[row_of[item]].append(item)
        place = {item: index for row in rows for index, item in enumerate(row)}
        for _ in range(_SWEEPS // 2):
            _sweep(rows, above, place)
            _sweep(rows[::-1], below, place)
        _swap_neighbours(rows, above, below, place)
        tries.append((_count_crossings(rows, below, place), rows))
    return min(tries)[1]


def _sweep(rows: list[list[int]], neighbours: list[list[int]], place: dict[int, int]) -> None:
    """Sort each row in turn by where its neighbours in the row before are. Items with none keep their slot."""
    for row in rows:
        linked = [item for item in row if neighbours[item]]
        slots = [place[item] for item in linked]
        linked.sort(key=lambda item: sum(place[other] for other in neighbours[item]) / len(neighbours[item]))
        for slot, item in zip(slots, linked, strict=True):
            row[slot], place[item] = item, slot


def _swap_neighbours(
    rows: list[list[int]], above: list[list[int]], below: list[list[int]], place: dict[int, int]
) -> None:
    def crossings(left: int, right: int) -> int:
        return sum(place[a] > place[b] for side in (above, below) for a in side[left] for b in side[right])

    for _ in range(2):
        for row in rows:
            for slot in range(len(row) - 1):
                left, right = row[slot : slot + 2]
                if crossings(right, left) < crossings(left, right):
                    row[slot : slot + 2] = right, left
                    place[right], place[left] = slot, slot + 1


def _count_crossings(rows: list[list[int]], below: list[list[int]], place: dict[int, int]) -> int:
    total = 0
    for row, _ in pairwise(rows):
        ends = np.array([end for item in row for end in sorted(place[lower] for lower in below[item])])
        total += int(np.triu(ends[:, None] > ends).sum())
    return total

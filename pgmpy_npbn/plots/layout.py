"""Coordinates for a layered drawing of a DAG, in points from the top left.

Rows of nodes alternate with rows of labels. An arc has a slot of its own in every row that it passes, runs straight
down through it, and bends only in the empty gaps between rows. So nothing can overlap, whatever the graph.
"""

from collections.abc import Hashable, Mapping, Sequence
from dataclasses import dataclass
from itertools import pairwise
from typing import NamedTuple

import numpy as np
from scipy import sparse
from scipy.optimize import linprog

from pgmpy_npbn.plots.layers import Link, assign_layers, differences, order_rows

Arc = tuple[Hashable, Hashable]
Point = tuple[float, float]
Size = tuple[float, float]

ARROW_LENGTH = 6.0
_PORT_SPACING = 10.0
_SLOT_SPACING = 11.0
_NODE_SPACING = 18.0
_MARGIN = 6.0


class Box(NamedTuple):
    """A rectangle, by its centre."""

    x: float
    y: float
    width: float
    height: float


@dataclass(frozen=True)
class Layout:
    nodes: dict[Hashable, Box]
    labels: dict[Arc, Box]
    curves: dict[Arc, list[Point]]  # a start, then three points per cubic Bézier piece, up to the arrowhead's base
    width: float
    height: float


def layered_layout(nodes: Mapping[Hashable, Size], arcs: Mapping[Arc, Size]) -> Layout:
    """Place nodes of the given sizes, and arcs with labels of the given sizes ((0, 0) for none)."""
    index = {name: position for position, name in enumerate(nodes)}
    ends = [(index[parent], index[child]) for parent, child in arcs]
    row_of = [2 * layer for layer in assign_layers(len(nodes), ends)]
    sizes = [_with_room_for_ports(size, node, ends) for node, size in enumerate(nodes.values())]

    # Items are the nodes, then the arcs' slots. A chain lists the items along one arc.
    chains = []
    for (parent, child), label in zip(ends, arcs.values(), strict=True):
        passed = range(row_of[parent] + 1, row_of[child])
        chains.append([parent, *range(len(row_of), len(row_of) + len(passed)), child])
        row_of += passed
        sizes += [label if row == passed[len(passed) // 2] else (0.0, 0.0) for row in passed]

    links = [link for chain in chains for link in pairwise(chain)]
    rows = order_rows(row_of, links)
    ports = _ports(rows, links)
    x = _horizontal_positions(rows, ports, [width for width, _ in sizes], len(nodes))
    spans = {link: (x[link[0]] + leave, x[link[1]] + enter) for link, (leave, enter) in ports.items()}
    bands = _vertical_bands(rows, row_of, spans, [height for _, height in sizes])
    boxes = [Box(x[item], sum(bands[row]) / 2, *sizes[item]) for item, row in enumerate(row_of)]

    def curve(chain: list[int]) -> list[Point]:
        parent, child = boxes[chain[0]], boxes[chain[-1]]
        points = [(spans[chain[0], chain[1]][0], parent.y + parent.height / 2)]
        for upper, lower in pairwise(chain):
            start, end = spans[upper, lower]
            arrow = ARROW_LENGTH if lower == chain[-1] else 0
            points += _bend(points[-1], (start, bands[row_of[upper]][1]))
            points += _bend(points[-1], (end, bands[row_of[lower]][0] - arrow))
        return points + _bend(points[-1], (points[-1][0], child.y - child.height / 2 - ARROW_LENGTH))

    return Layout(
        nodes=dict(zip(nodes, boxes, strict=False)),
        labels={arc: boxes[chain[len(chain) // 2]] for arc, chain in zip(arcs, chains, strict=True)},
        curves={arc: curve(chain) for arc, chain in zip(arcs, chains, strict=True)},
        width=max(box.x + box.width / 2 for box in boxes) + _MARGIN,
        height=bands[-1][1] + _MARGIN,
    )


def _with_room_for_ports(size: Size, node: int, arcs: Sequence[Link]) -> Size:
    busiest_side = max(sum(parent == node for parent, _ in arcs), sum(child == node for _, child in arcs))
    return max(size[0], (busiest_side + 1) * _PORT_SPACING), size[1]


def _ports(rows: list[list[int]], links: Sequence[Link]) -> dict[Link, list[float]]:
    """How far from its items' centres each link leaves and enters, so that arcs fan out in order."""
    place = {item: slot for row in rows for slot, item in enumerate(row)}
    ports = {link: [0.0, 0.0] for link in links}
    for end in (0, 1):
        fans: dict[int, list[Link]] = {}
        for _, link in sorted((place[link[1 - end]], link) for link in links):
            fans.setdefault(link[end], []).append(link)
        for fan in fans.values():
            for position, link in enumerate(fan):
                ports[link][end] = (position - (len(fan) - 1) / 2) * _PORT_SPACING
    return ports


def _horizontal_positions(
    rows: list[list[int]], ports: Mapping[Link, list[float]], widths: Sequence[float], n_nodes: int
) -> list[float]:
    """Centres that keep each row's order and spacing and make the links as upright as possible: a linear program."""
    beside = [pair for row in rows for pair in pairwise(row)]
    room = [
        (widths[left] + widths[right]) / 2 + (_NODE_SPACING if max(left, right) < n_nodes else _SLOT_SPACING)
        for left, right in beside
    ]
    # Unknowns: the centres, then each link's lean to the left and to the right. A bend in mid-arc costs most.
    lean_cost = [1.0 if min(link) < n_nodes else 6.0 for link in ports]
    cost = [0.001] * len(widths) + lean_cost * 2
    leans = sparse.eye_array(len(ports))
    solution = linprog(
        cost,
        A_ub=differences(beside, len(cost)),
        b_ub=-np.array(room),
        A_eq=sparse.hstack([differences(list(ports), len(widths)), leans, -leans]),
        b_eq=np.array([enter - leave for leave, enter in ports.values()]),
        bounds=[(_MARGIN + width / 2, None) for width in widths] + [(0, None)] * (2 * len(ports)),
    )
    return [float(x) for x in solution.x[: len(widths)]]


def _vertical_bands(
    rows: list[list[int]], row_of: Sequence[int], spans: Mapping[Link, tuple[float, float]], heights: Sequence[float]
) -> list[tuple[float, float]]:
    """The top and bottom of each row. The gap under a row grows with the widest bend in it."""
    widest = [0.0] * len(rows)
    for (upper, _), (start, end) in spans.items():
        widest[row_of[upper]] = max(widest[row_of[upper]], abs(end - start))
    bands, top = [], _MARGIN
    for number, row in enumerate(rows):
        bottom = top + max((heights[item] for item in row), default=0)
        bands.append((top, bottom))
        top = bottom + 8 + 1.8 * widest[number] ** 0.5 + ARROW_LENGTH * (number % 2)
    return bands


def _bend(start: Point, end: Point) -> list[Point]:
    """A Bézier piece that leaves and arrives heading straight down."""
    middle = (start[1] + end[1]) / 2
    return [(start[0], middle), (end[0], middle), end]

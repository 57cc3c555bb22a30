"""The network with its numbers in bins, as the tables of probabilities that pgmpy's other tools take."""

import math
from collections.abc import Hashable
from typing import Any, NamedTuple

import networkx as nx
import numpy as np

from pgmpy_npbn.dependence.joint import Joint
from pgmpy_npbn.dependence.marginals import Marginal
from pgmpy_npbn.dependence.nodes import Node
from pgmpy_npbn.network.evidence_text import format_evidence, readable
from pgmpy_npbn.network.prediction import in_blocks
from pgmpy_npbn.tables import FloatArray, IntArray, Table, require_count

MAX_BINS = 100
MAX_TABLE_CELLS = 2_000_000

_SIMULATED_ROWS = 20_000  # they only place the parents within their bins, so their noise hardly shows
_MOST_SHARE_ROUNDED_OFF = 0.01
_SMALL_STEP = 1e-3  # of a normal score


class _States(NamedTuple):
    """A variable's states. Each ends at one of the ``cuts``, which it includes, and has a ``typical`` value."""

    names: list[Any]
    cuts: FloatArray
    typical: FloatArray
    are_levels: bool

    @classmethod
    def of(cls, node: Node, bins: int) -> "_States":
        margin, levels = node.margin, node.margin.levels
        if levels is not None and (node.has_labels or len(levels) <= bins):
            return cls(node.decode(levels).tolist(), levels[:-1], levels, True)
        cuts = np.unique([_readable_cut(node, cut) for cut in margin.quantile(np.arange(1, bins) / bins)])
        cuts = cuts[margin.cdf(cuts) < 1]
        if not len(cuts):  # nearly every row has the greatest value
            cuts = margin.value(margin.lowest_score(margin.quantile([0.5])) - _SMALL_STEP)
        ends, starts = (node.shown(np.array(own)).tolist() for own in (cuts, [_start_after(node, cut) for cut in cuts]))
        inner = [end if start == end else (start, end) for start, end in zip(starts, ends[1:], strict=False)]
        names = [f"<={format_evidence(ends[0])}", *map(format_evidence, inner), f">{format_evidence(ends[-1])}"]
        shares = np.array([0, *margin.cdf(cuts), 1])
        return cls(names, cuts, margin.quantile((shares[:-1] + shares[1:]) / 2), False)

    def probabilities(self, marginal: Marginal) -> FloatArray:
        """``[row, state]``."""
        if self.are_levels:
            return marginal.probabilities()
        return np.diff(marginal.below(self.cuts, inclusive=True), prepend=0.0, append=1.0).clip(0)


def to_discrete(graph: Any, joint: Joint, bins: int) -> Any:
    """A `DiscreteBayesianNetwork` with the graph's nodes, roles and arcs."""
    from pgmpy.factors.discrete import TabularCPD
    from pgmpy.models import DiscreteBayesianNetwork  # slow to import, and needed only here

    require_count("bins", bins, 2, MAX_BINS)
    states = {name: _States.of(node, bins) for name, node in joint.nodes.items()}
    for child, parents in joint.parent_names.items():
        if (size := math.prod(len(states[name].names) for name in [child, *parents])) > MAX_TABLE_CELLS:
            raise ValueError(
                f"With its {len(parents)} parents, {child!r} needs a table of {size:,} probabilities, and the limit is "
                f"{MAX_TABLE_CELLS:,}. Use fewer bins, or a graph with fewer parents."
            )
    simulated = joint.condition(joint.names, {}, {}).sample(_SIMULATED_ROWS, np.random.default_rng(0))
    network = DiscreteBayesianNetwork()
    network.add_nodes_from(graph.copy().nodes(data=True))
    nx.DiGraph.add_edges_from(network, graph.edges)  # pgmpy would look for a cycle at every arc
    for child, parents in joint.parent_names.items():
        table, names = _table(joint, child, states, simulated), {name: states[name].names for name in [child, *parents]}
        sizes = [len(names[parent]) for parent in parents]
        network.add_cpds(TabularCPD(child, len(names[child]), table.T, parents or None, sizes or None, names))
    return network


def _table(
    joint: Joint, child: Hashable, states: dict[Hashable, _States], simulated: dict[Hashable, FloatArray]
) -> FloatArray:
    """``[parents' states, state]``: the mean over the simulated rows in those states, and over one typical row."""
    parents = joint.parent_names[child]
    shape = [len(states[parent].names) for parent in parents]
    cells: IntArray = np.arange(n_cells := math.prod(shape))
    values = np.empty((n_cells, len(parents)))
    for column, parent, own in zip(values.T, parents, np.indices(shape), strict=True):
        column[:] = states[parent].typical[own.ravel()]
    if not all(states[parent].are_levels for parent in parents):
        codes = [states[parent].cuts.searchsorted(simulated[parent]) for parent in parents]
        cells = np.append(cells, np.ravel_multi_index(codes, shape))
        values = np.vstack([values, np.column_stack([simulated[parent] for parent in parents])])
    blocks = in_blocks(joint, Table(parents, values), len(states[child].names))
    each = (joint.condition_rows(block, [child], {}, {}).marginal(child) for block in blocks)
    probabilities = np.vstack([states[child].probabilities(marginal) for marginal in each])
    totals = np.column_stack([np.bincount(cells, column) for column in probabilities.T])
    return np.asarray(totals / totals.sum(axis=1, keepdims=True), np.float64)


def _readable_cut(node: Node, cut: float) -> float:
    """With fewer digits, unless that moves rows to another bin."""
    margin = node.margin
    if margin.levels is not None:
        return cut
    if margin.column_type.whole:
        return float(np.rint(cut))
    rounded = readable(cut, *margin.quantile([0.05, 0.95]))
    return rounded if abs(margin.cdf(rounded) - margin.cdf(cut)) < _MOST_SHARE_ROUNDED_OFF else cut


def _start_after(node: Node, cut: float) -> float:
    """Where the next bin starts, so that its name leaves out the rows that are piled on the cut."""
    margin = node.margin
    if margin.levels is not None:
        return float(margin.levels[margin.levels.searchsorted(cut, "right")])
    if margin.column_type.whole:
        return cut + 1
    low, high = margin.score_bounds([cut])
    return cut if low == high else _readable_cut(node, margin.value(high + _SMALL_STEP).item())

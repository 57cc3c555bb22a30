"""The scores of graphs, in the form that the climbs use.

A climb compares moves by the factor ``exp(2 * gain / n)``. For an added arc that is the child's old residual variance
over its new one, times the two costs below, so no move needs a logarithm.
"""

import math
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from pgmpy_npbn.search.constraints import Constraints
from pgmpy_npbn.tables import BoolArray, FloatArray, IntArray
from pgmpy_npbn.tables.ranks import MIN_ROWS

TIE = 1.49e-8
"""Gains closer than this are equal, as in bnlearn."""

_ROUNDING = 1e-12  # relative; past 30,000 rows, rounding errors would outgrow TIE
_MOST_PER_ROW = 50  # more than any arc gains, and little enough that its cost does not round to 0
# A slide that has lost this much seldom wins it back, and the large families further on are the slowest to score.
_ARCS_THAT_MAKE_A_SLIDE_HOPELESS = 5
_LEAST_HOPELESS_LOSS = 25  # of log-likelihood
# In a sparse graph, a climb has many chance arcs to pick from, so the prior's log odds are too low a charge. Raising
# them saves 2 to 3% of the errors on known networks. Graphs that join over 18% of the pairs are left alone.
_LOG_ODDS_OF_SPARSE, _SURCHARGE = 1.5, 0.25
# What BIC charges for each slope between two blocks after the first. Chance seldom raises many at once: on curved
# networks of 400 rows this halves the errors of the full charge, and at 0.4 false arcs begin.
_SHARE_OF_FURTHER_SLOPES = 0.6
# Three terms only approximate a curve. With more rows than this, what they miss would pay for false arcs.
_MOST_ROWS_FOR_CURVES = 4_000


class Objective(NamedTuple):
    """The penalties and limits of one search, as the compiled climbs read them."""

    arc_cost: FloatArray
    """``[child, parent]``: the penalty for the arc, or 0 if it is not allowed."""
    straight_cost: FloatArray
    """The same for an arc that is judged by one slope, between the first terms of two blocks."""
    size_cost: FloatArray
    """``[k]``: what else changes when a node goes from k parents to k + 1."""
    required: BoolArray
    """``[child, parent]``"""
    first_score: IntArray
    """A node's scores run from its entry up to the next one."""
    is_joint: bool
    """Whether a node's scores are regressed together, as a block, rather than each on the parents alone."""
    max_parents: int
    max_scores: int
    """A node's parents have fewer scores than this, also where they are categories."""
    tie: float
    least_gain: float
    hopeless_loss: float
    """A trial slide of a node stops once 2 / n times the score has fallen by this much."""
    adds_straight_arcs: bool = False
    """Whether arcs are only added, each judged by that one slope."""

    def straight(self) -> "Objective":
        """The objective of the last pass on blocks, which adds the arcs that one slope pays for."""
        return self._replace(arc_cost=self.straight_cost, adds_straight_arcs=True)


class Penalty(NamedTuple):
    """What an arc is charged: for each of its slopes ``per_slope + per_log_row * ln(n)``, and ``per_arc`` once."""

    per_slope: float = 0.0
    per_log_row: float = 0.0
    per_arc: float = 0.0
    small_sample: bool = False
    """Whether the charge grows as the parents use up the rows, as the gain of a useless parent does."""

    @classmethod
    def extended_bic(cls, graph: BoolArray) -> "Penalty":
        """BIC, and the log odds against an arc in a graph that is as dense as this one, raised if it is sparse."""
        p = max(len(graph), 2)
        density = min(max(graph.sum() / (p * (p - 1) / 2), 1 / p**2), 1 / 2)
        log_odds = math.log((1 - density) / density)
        per_arc = log_odds + _SURCHARGE * max(log_odds - _LOG_ODDS_OF_SPARSE, 0)
        return cls(per_log_row=0.5, per_arc=per_arc, small_sample=True)


PENALTIES = {
    "aic-g": Penalty(per_slope=1.0),
    "bic-g": Penalty(per_log_row=0.5),
    "ebic-g": Penalty(per_log_row=1.0, small_sample=True),  # for the first pass, which only measures the density
}


@dataclass(frozen=True)
class Scoring:
    """Builds the objectives of one search, whose penalty and effective rows change from climb to climb."""

    nodes: IntArray
    """The node of each score."""
    n_rows: float
    constraints: Constraints
    unbiased: bool
    epsilon: float
    is_joint: bool = False

    def objective(self, penalty: Penalty, rows: FloatArray | None = None) -> Objective:
        """Build the objective. An arc's penalty reflects its effective ``rows[score, score]``, by default all."""
        n, nodes, constraints = self.n_rows, self.nodes, self.constraints
        rows = np.full((len(nodes),) * 2, n) if rows is None else np.maximum(rows, MIN_ROWS)
        per_row = per_pair_of_nodes(np.add, (penalty.per_slope + penalty.per_log_row * np.log(rows)) / rows, nodes)
        rows = per_pair_of_nodes(np.maximum, rows, nodes)
        if self.is_joint:
            widths = np.bincount(nodes)
            n_slopes, capped = np.outer(widths, widths), np.minimum(rows, _MOST_ROWS_FOR_CURVES)
            by_log = penalty.per_log_row * np.log(capped)
            # The small-sample correction of a multivariate regression: in few rows, wide blocks gain more by chance.
            divisor = np.maximum(capped - widths[:, None] - widths - 2, 1) if penalty.small_sample else capped
            further = (n_slopes - 1) * (penalty.per_slope + _SHARE_OF_FURTHER_SLOPES * by_log) / divisor
            arc_cost = self._costs(per_row / n_slopes + penalty.per_arc / rows + further)
            straight_cost = self._costs((penalty.per_slope + by_log + penalty.per_arc) / capped)
        else:
            arc_cost = straight_cost = self._costs(per_row + penalty.per_arc / rows)

        usual_charge = penalty.per_slope + penalty.per_log_row * math.log(n) + penalty.per_arc
        freedom = np.maximum(n - 1.0 - np.arange(constraints.max_indegree + 1), 2)
        size_cost = (freedom - 1) / freedom * math.exp(1 / n) if self.unbiased else np.ones(len(freedom))
        if penalty.small_sample:
            size_cost *= np.exp(-2 * usual_charge * (1 / (freedom - 1) - 1 / n))

        tie = 1 + max(2 * TIE / n, _ROUNDING)
        return Objective(
            arc_cost=arc_cost,
            straight_cost=straight_cost,
            size_cost=size_cost,
            required=np.ascontiguousarray(constraints.required.T),
            first_score=np.searchsorted(nodes, np.arange(len(arc_cost) + 1)),
            is_joint=self.is_joint,
            max_parents=int(constraints.max_indegree),
            max_scores=int(n - 2),
            tie=tie,
            least_gain=max(tie, math.exp(min(2 * self.epsilon / n, 700))),
            hopeless_loss=max(_ARCS_THAT_MAKE_A_SLIDE_HOPELESS * usual_charge, _LEAST_HOPELESS_LOSS) * 2 / n,
        )

    def _costs(self, per_row: FloatArray) -> FloatArray:
        """The factors ``[child, parent]``, from the charges per row ``[parent, child]``."""
        costs = np.exp(-2 * np.minimum(per_row, _MOST_PER_ROW)) * self.constraints.allowed
        return np.ascontiguousarray(np.where(self.constraints.required, 1.0, costs).T)


def per_pair_of_nodes(combine: np.ufunc, matrix: FloatArray, nodes: IntArray) -> FloatArray:
    """Reduce a matrix over the scores to one over their nodes."""
    if len(nodes) == nodes[-1] + 1:
        return matrix
    starts = np.searchsorted(nodes, np.arange(nodes[-1] + 1))
    return combine.reduceat(combine.reduceat(matrix, starts, axis=0), starts, axis=1)

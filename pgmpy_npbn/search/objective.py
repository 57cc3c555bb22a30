"""AIC and BIC in the form that the climb uses.

The climb compares moves by the factor ``exp(2 * gain / n)``. For an added arc that is the child's old residual
variance over its new one, times the two costs below, so no move needs a logarithm.
"""

import math
from typing import NamedTuple

import numpy as np

from pgmpy_npbn.data import BoolArray, FloatArray
from pgmpy_npbn.scores import MIN_ROWS, penalty_per_row, rows_in_common
from pgmpy_npbn.search.constraints import Constraints

TIE = 1.49e-8
"""Gains closer than this are equal, as in bnlearn."""

_ROUNDING = 1e-12  # relative; past 30,000 rows, rounding errors would outgrow TIE


class Objective(NamedTuple):
    arc_cost: FloatArray
    """``[child, parent]``: the penalty for the arc's coefficient, or 0 if the arc is not allowed."""
    size_cost: FloatArray
    """``[k]``: what else changes when a node goes from k parents to k + 1, or 0 if it may not."""
    required: BoolArray
    """``[child, parent]``"""
    tie: float
    least_gain: float


def make_objective(
    scores: FloatArray, constraints: Constraints, scoring_method: str, unbiased: bool, epsilon: float
) -> Objective:
    n, p = scores.shape
    if n < constraints.max_indegree + 3:
        raise ValueError(
            f"Too few rows: with {n} rows, a variable with {constraints.max_indegree} parents fits perfectly by "
            f"chance. Bring at least {constraints.max_indegree + 3} rows, drop columns, or set a small max_indegree."
        )

    rows = rows_in_common(scores)
    allowed = (constraints.allowed & (rows >= MIN_ROWS)) | constraints.required
    arc_cost = np.ascontiguousarray(np.exp(-2 * penalty_per_row(rows, scoring_method)) * allowed.T)

    size_cost = np.zeros(p)
    freedom = n - 1.0 - np.arange(constraints.max_indegree)
    size_cost[: constraints.max_indegree] = (freedom - 1) / freedom * math.exp(1 / n) if unbiased else 1.0

    tie = 1 + max(2 * TIE / n, _ROUNDING)
    least_gain = max(tie, math.exp(min(2 * epsilon / n, 700)))
    return Objective(arc_cost, size_cost, np.ascontiguousarray(constraints.required.T), tie, least_gain)

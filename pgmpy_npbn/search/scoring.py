"""The score of a node given its parents, and what each change of one parent would gain. Both climbs use it.

A node has one normal score, or several if it is a category. Adding a parent multiplies the determinant of the node's
residual covariance by the same ratio as learning the node multiplies the determinant of that parent's. So one Cholesky
factor, of the parents' scores followed by the node's own, gives every ratio.
"""

import math
from typing import NamedTuple

import numpy as np

from pgmpy_npbn.data import FloatArray, IntArray
from pgmpy_npbn.jit import subroutine
from pgmpy_npbn.search.objective import Objective

_NO_VARIANCE = 1e-10  # scores have a variance near 1, so less than this is a constant or a perfect fit
_CELLS_OF_FACTORS = 1 << 23


class Workspace(NamedTuple):
    """The latest Cholesky factor L of each node. A new one keeps the rows of the parents that both begin with."""

    members: IntArray  # [factor, row]: the score of each row
    n_members: IntArray
    projections: FloatArray  # [factor, row, score]: L⁻¹ covariance[members]
    inverse: FloatArray  # [factor, row, row]: L⁻¹
    variance: FloatArray  # of each score
    deletions: FloatArray  # scratch, like the next
    block: FloatArray


def make_workspace(objective: Objective) -> Workspace:
    widths = np.diff(objective.first_score)
    n_scores, widest = int(widths.sum()), int(widths.max())
    n_rows = min(n_scores, (objective.max_parents + 2) * widest)
    count = min(len(widths), max(1, _CELLS_OF_FACTORS // (n_rows * n_scores)))  # very many nodes have to share
    return Workspace(
        members=np.empty((count, n_rows), dtype=np.int64),
        n_members=np.empty(count, dtype=np.int64),
        projections=np.empty((count, n_rows, n_scores)),
        inverse=np.empty((count, n_rows, n_rows)),
        variance=np.empty(n_scores),
        deletions=np.empty(n_scores),
        block=np.empty((widest, widest)),
    )


@subroutine
def reset_workspace(covariance: FloatArray, work: Workspace) -> None:
    for slot in range(len(work.n_members)):
        work.n_members[slot] = 0
    for score in range(len(covariance)):
        work.variance[score] = covariance[score, score]


@subroutine
def toggle_parent(parents: IntArray, k: int, parent: int) -> int:
    """Append a parent to the first k, or remove it if it is among them, and return their new number."""
    kept = 0
    for a in range(k):
        parents[kept] = parents[a]
        kept += parents[a] != parent
    parents[kept] = parent
    return k + 1 if kept == k else kept


@subroutine
def score_family(
    node: int,
    parents: IntArray,
    may_grow: bool,
    covariance: FloatArray,
    objective: Objective,
    work: Workspace,
    factors: FloatArray,
) -> float:
    """Return 2 / n times the node's score, up to a constant.

    ``factors`` gets, for each other node, the factor of adding it to the parents or of deleting it from them, and 0 if
    that is not allowed.
    """
    k, first = len(parents), objective.first_score
    slot = node if node < len(work.n_members) else node % len(work.n_members)
    projections, inverse = work.projections[slot], work.inverse[slot]

    end, cost = 0, 1.0
    for a in range(k + 1):
        member = parents[a] if a < k else node
        if a < k:
            cost *= objective.arc_cost[node, member] * objective.size_cost[a]
        for score in range(first[member], first[member + 1]):
            if end >= work.n_members[slot] or work.members[slot, end] != score:
                _set_row(end, score, covariance, projections, inverse)
                work.members[slot, end], work.n_members[slot] = score, end + 1
            end += 1
    own = end - (first[node + 1] - first[node])
    result = 0.0
    for row in range(own, end):
        result += math.log(inverse[row, row] * inverse[row, row] * (cost if row == own else 1.0))

    if len(factors) == len(covariance):
        _compare_scores(own, projections, inverse, work, factors)
    else:
        _compare_blocks(parents, own, end, covariance, projections, inverse, objective, work, factors)
    growth = objective.size_cost[k] if may_grow else 0.0
    for other in range(len(factors)):
        factors[other] *= growth * objective.arc_cost[node, other]
    for a in range(k):
        parent = parents[a]
        saved = objective.arc_cost[node, parent] * objective.size_cost[k - 1]
        factors[parent] = 0.0 if objective.required[node, parent] else work.deletions[a] / saved
    return result


@subroutine
def _set_row(row: int, score: int, covariance: FloatArray, projections: FloatArray, inverse: FloatArray) -> None:
    variance = covariance[score, score]
    for earlier in range(row):
        variance -= projections[earlier, score] * projections[earlier, score]
    scale = 1.0 / math.sqrt(max(variance, _NO_VARIANCE))
    for other in range(len(covariance)):
        projections[row, other] = covariance[score, other] * scale
    for earlier in range(row):
        weight = projections[earlier, score] * scale
        for other in range(len(covariance)):
            projections[row, other] -= weight * projections[earlier, other]
        inverse[row, earlier] = 0.0
        for column in range(earlier + 1):
            inverse[row, column] -= weight * inverse[earlier, column]
    inverse[row, row] = scale


@subroutine
def _compare_scores(
    own: int, projections: FloatArray, inverse: FloatArray, work: Workspace, factors: FloatArray
) -> None:
    """`_compare_blocks` where every node has one score, in loops that are vectorised."""
    for other in range(len(factors)):
        factors[other] = work.variance[other]
    for row in range(own):
        for other in range(len(factors)):
            factors[other] -= projections[row, other] * projections[row, other]
    least_share = _NO_VARIANCE * inverse[own, own] * inverse[own, own]
    for other in range(len(factors)):
        before = factors[other]
        after = max(before - projections[own, other] * projections[own, other], least_share * before)
        factors[other] = before / after if before > _NO_VARIANCE else 0.0
    for a in range(own):
        precision = 0.0
        for row in range(a, own):
            precision += inverse[row, a] * inverse[row, a]
        work.deletions[a] = precision / (precision + inverse[own, a] * inverse[own, a])


@subroutine
def _compare_blocks(
    parents: IntArray,
    own: int,
    end: int,
    covariance: FloatArray,
    projections: FloatArray,
    inverse: FloatArray,
    objective: Objective,
    work: Workspace,
    factors: FloatArray,
) -> None:
    """Put the ratios of additions in ``factors``, and those of deletions in ``work.deletions``.

    Each is a determinant without the node's own rows over the same with them: of a newcomer's residual covariance, or
    of a parent's block of the precision matrix.
    """
    first, block, p = objective.first_score, work.block, len(factors)
    column = 0
    for item in range(p + len(parents)):
        is_parent = item >= p
        other = parents[item - p] if is_parent else item
        width = first[other + 1] - first[other]
        start = column if is_parent else first[other]
        ratio = 1.0
        for stop in (own, end):
            for a in range(width):
                for b in range(a + 1):
                    total = 0.0
                    if is_parent:
                        for row in range(start + a, stop):
                            total += inverse[row, start + a] * inverse[row, start + b]
                    else:
                        total = covariance[start + a, start + b]
                        for row in range(stop):
                            total -= projections[row, start + a] * projections[row, start + b]
                    for c in range(b):
                        total -= block[a, c] * block[b, c]
                    block[a, b] = total / block[b, b] if b < a else math.sqrt(max(total, _NO_VARIANCE))
                ratio *= block[a, a] if stop == own else 1 / block[a, a]
        if is_parent:
            work.deletions[item - p] = ratio * ratio
            column += width
        else:
            factors[other] = min(ratio, 1e100) ** 2 if end + width <= objective.max_scores else 0.0

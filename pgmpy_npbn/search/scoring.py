"""The score of a node given its parents, and what each change of one parent would gain. Both climbs use it.

A node has one normal score, or several if it is a category. Each is regressed on the scores of the parents. Adding a
parent multiplies its residual variance by the same ratio as knowing it multiplies the determinant of that parent's
residual covariance. So one Cholesky factor, of the parents' scores followed by the node's own, gives every ratio.
"""

import math
from functools import lru_cache
from typing import NamedTuple

import numpy as np

from pgmpy_npbn.runtime.jit import subroutine
from pgmpy_npbn.search.objective import Objective
from pgmpy_npbn.tables import FloatArray, IntArray

_NO_VARIANCE = 1e-10  # scores have a variance near 1, so less than this is a constant or a perfect fit
_HUGE = 1e200
_CELLS_OF_FACTORS = 1 << 22


class Workspace(NamedTuple):
    """The latest Cholesky factor L of each node. A new one keeps the rows of the parents that both begin with."""

    members: IntArray  # [factor, row]: the score of each row
    n_members: IntArray
    projections: FloatArray  # [factor, row, score]: L⁻¹ covariance[members]
    inverse: FloatArray  # [factor, row, row]: L⁻¹
    variances: FloatArray  # [factor, count, score]: what so many of the first members leave unexplained
    precisions: FloatArray  # [factor, row, column]: the diagonal of the inverse covariance of the members up to a row
    remainder: FloatArray  # scratch, like the next two
    deletions: FloatArray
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
        variances=np.empty((count, n_rows + 1, n_scores)),
        precisions=np.empty((count, n_rows, n_rows)),
        remainder=np.empty((2, n_scores)),
        deletions=np.empty(n_scores),
        block=np.empty((2 * widest, 2 * widest)),
    )


@lru_cache(maxsize=2)
def random_keys(count: int) -> IntArray:
    """A set of arcs or parents is known by the exclusive or of its members' keys."""
    return np.random.default_rng(0).integers(2**62, size=count)


@subroutine
def reset_workspace(covariance: FloatArray, work: Workspace) -> None:
    for slot in range(len(work.n_members)):
        work.n_members[slot] = 0
        for score in range(len(covariance)):
            work.variances[slot, 0, score] = covariance[score, score]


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

    own, end, cost = 0, 0, 1.0
    for a in range(k + 1):
        member, own = parents[a] if a < k else node, end
        if a < k:
            cost *= objective.arc_cost[node, member] * objective.size_cost[a]
        for score in range(first[member], first[member + 1]):
            # A category's own scores are each regressed on the parents alone, so no later family can keep those rows.
            n_given = end if a < k or objective.is_joint else own
            if end >= work.n_members[slot] or work.members[slot, end] != score or n_given < end:
                _set_row(slot, end, n_given, score, covariance, work)
                work.members[slot, end], work.n_members[slot] = score, n_given + 1
            end += 1
    result = 0.0
    for row in range(own, end):
        result += math.log(inverse[row, row] * inverse[row, row] * (cost if row == own else 1.0))

    growth = objective.size_cost[k] if may_grow else 0.0
    has_blocks = len(factors) < len(covariance)
    if has_blocks:
        _compare_blocks(parents, own, end, covariance, projections, inverse, objective, work, factors)
        for other in range(len(factors)):
            factors[other] *= growth * objective.arc_cost[node, other]
    else:
        least_share = _NO_VARIANCE * inverse[own, own] ** 2
        for other in range(len(factors)):
            before, after = work.variances[slot, own, other], work.variances[slot, end, other]
            factor = growth * objective.arc_cost[node, other] * before / max(after, least_share * before)
            factors[other] = factor if before > _NO_VARIANCE else 0.0
    for a in range(k):
        parent = parents[a]
        ratio = work.deletions[a] if has_blocks else work.precisions[slot, own - 1, a] / work.precisions[slot, own, a]
        saved = objective.arc_cost[node, parent] * objective.size_cost[k - 1]
        factors[parent] = 0.0 if objective.required[node, parent] else ratio / saved
    return result


@subroutine
def _set_row(slot: int, row: int, n_given: int, score: int, covariance: FloatArray, work: Workspace) -> None:
    """Make a row of the factor: that of a score, given the first ``n_given`` members."""
    projections, inverse, variances = work.projections[slot], work.inverse[slot], work.variances[slot]
    scale = 1.0 / math.sqrt(max(variances[n_given, score], _NO_VARIANCE))
    # Two earlier rows at a time, because with few scores the loops cost more than the arithmetic. The remainder takes
    # turns between two rows: a loop that might overwrite its own source is not vectorised.
    source = covariance[score]
    for earlier in range(1, n_given, 2):
        first, second = projections[earlier - 1], projections[earlier]
        a, b, remainder = first[score], second[score], work.remainder[earlier // 2 % 2]
        for other in range(len(covariance)):
            remainder[other] = source[other] - a * first[other] - b * second[other]
        source = remainder
    last = projections[n_given - 1] if n_given % 2 else source
    weight = last[score] if n_given % 2 else 0.0
    for other in range(len(covariance)):
        projection = (source[other] - weight * last[other]) * scale
        projections[row, other], variances[row + 1, other] = projection, variances[row, other] - projection**2

    for column in range(n_given):
        total = 0.0
        for earlier in range(column, n_given):
            total -= projections[earlier, score] * inverse[earlier, column]
        inverse[row, column] = total * scale
        work.precisions[slot, row, column] = work.precisions[slot, row - 1, column] + (total * scale) ** 2
    inverse[row, row], work.precisions[slot, row, row] = scale, scale**2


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

    Each is a product over the node's own rows. It needs the Cholesky factor of a newcomer's residual covariance, or of
    a parent's block of the precision matrix, which is extended by one own row at a time.
    """
    first, block, p = objective.first_score, work.block, len(factors)
    column = 0
    for item in range(p + len(parents)):
        is_parent = item >= p
        other = parents[item - p] if is_parent else item
        width = first[other + 1] - first[other]
        source, start = (inverse, column) if is_parent else (projections, first[other])
        ratio = 1.0
        for a in range(width + end - own):
            row, explained = block[a], 0.0
            for b in range(min(a + 1, width)):
                if a >= width:
                    total = source[own + a - width, start + b]
                else:
                    total = 0.0
                    for given in range(start + a if is_parent else 0, own):
                        total += source[given, start + a] * source[given, start + b]
                    total = total if is_parent else covariance[start + a, start + b] - total
                for c in range(b):
                    total -= row[c] * block[b, c]
                row[b] = total / block[b, b] if b < a else math.sqrt(max(total, _NO_VARIANCE))
                explained += row[b] * row[b]
            if a >= width:
                sign = 1.0 if is_parent else -1.0
                left = 1 + sign * explained
                for b in range(width, a if objective.is_joint else width):
                    total = 0.0
                    for c in range(width):
                        total += sign * row[c] * block[b, c]
                    for c in range(width, b):
                        total -= row[c] * block[b, c]
                    row[b] = total / block[b, b]
                    left -= row[b] * row[b]
                row[a] = math.sqrt(max(left, _NO_VARIANCE))
                ratio = min(ratio / max(left, _NO_VARIANCE), _HUGE)
        if is_parent:
            work.deletions[item - p] = ratio
            column += width
        else:
            factors[other] = ratio if own + width < objective.max_scores else 0.0

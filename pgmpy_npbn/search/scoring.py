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
_NARROW = 3  # the widest block whose determinant is written out: a number's, so most blocks need no elimination
_CELLS_OF_FACTORS = 1 << 22


class Workspace(NamedTuple):
    """The latest Cholesky factor L of each node. A new one keeps the rows of the parents that both begin with."""

    members: IntArray  # [factor, row]: the score of each row
    n_members: IntArray
    projections: FloatArray  # [factor, row, score]: L⁻¹ covariance[members]
    inverse: FloatArray  # [factor, row, row]: L⁻¹
    variances: FloatArray  # [factor, count, score]: what so many of the first members leave unexplained
    bands: FloatArray  # [factor, count, lag - 1, score]: the same of its covariance with the next two, for blocks only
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
        inverse=np.zeros((count, n_rows, n_rows)),
        variances=np.empty((count, n_rows + 1, n_scores)),
        bands=np.empty((count, n_rows + 1, _NARROW - 1 if objective.is_joint else 0, n_scores)),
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
        for lag in range(work.bands.shape[2]):
            for score in range(len(covariance) - lag - 1):
                work.bands[slot, 0, lag, score] = covariance[score, score + lag + 1]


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
    inverse = work.inverse[slot]

    own: int = np.int64(0)  # type: ignore[assignment]  # with a plain 0, Numba compiles the callees twice
    end, cost = own, 1.0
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
        for other in range(len(factors)):
            has_room = own + first[other + 1] - first[other] < objective.max_scores
            factors[other] = growth * objective.arc_cost[node, other] * has_room
        for a in range(k):
            factors[parents[a]] = 0.0
        if objective.adds_straight_arcs:
            for other in range(len(factors)):
                factors[other] *= work.variances[slot, own, first[other]] / work.variances[slot, own + 1, first[other]]
            return result
        _compare_blocks(parents, slot, own, end, covariance, objective, work, factors)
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

    for lag in range(work.bands.shape[2]):
        before, after, own, later = (
            work.bands[slot, row, lag],
            work.bands[slot, row + 1, lag],
            projections[row],
            projections[row, lag + 1 :],
        )
        for other in range(len(later)):
            after[other] = before[other] - own[other] * later[other]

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
    slot: int,
    own: int,
    end: int,
    covariance: FloatArray,
    objective: Objective,
    work: Workspace,
    factors: FloatArray,
) -> None:
    """Multiply ``factors`` by the ratios of additions, and put those of deletions in ``work.deletions``.

    The node's own rows lower the determinant of a newcomer's residual covariance, and raise that of a parent's block of
    the precision matrix. Either matrix is bordered by those rows, and the ratio is the product of their pivots.
    """
    first, block, p = objective.first_score, work.block, len(factors)
    column = 0
    for item in range(p + len(parents)):
        is_parent = item >= p
        other = parents[item - p] if is_parent else item
        width = first[other + 1] - first[other]
        if not is_parent and not factors[other]:
            continue
        if not is_parent and objective.is_joint and width <= _NARROW:
            before = _narrow_determinant(slot, own, first[other], width, work)
            factors[other] *= before / _narrow_determinant(slot, end, first[other], width, work)
            continue

        source, start = (work.inverse[slot], column) if is_parent else (work.projections[slot], first[other])
        sign, size = 1.0 if is_parent else -1.0, width + end - own
        for a in range(width):
            row = block[a, a:]
            for b in range(width - a):
                row[b] = 0.0 if is_parent else covariance[start + a, start + a + b]
            for given in range(start if is_parent else 0, own):
                terms = source[given, start + a :]
                weight = sign * terms[0]
                for b in range(width - a):
                    row[b] += weight * terms[b]
            for b in range(width, size):
                block[a, b] = source[own + b - width, start + a]
        for a in range(width, size):
            for b in range(a, size):
                block[a, b] = -sign * (a == b)

        ratio = _border_ratio(block, width, size, -sign, objective.is_joint)
        if is_parent:
            work.deletions[item - p] = ratio
            column += width
        else:
            factors[other] *= ratio


@subroutine
def _border_ratio(block: FloatArray, width: int, size: int, sign: float, is_joint: bool) -> float:
    """Eliminate a symmetric matrix in its upper triangle, and return 1 over the product of the border's pivots.

    The border begins at ``width``, and its pivots have this ``sign``. Unless ``is_joint``, its rows ignore each other.
    """
    ratio = 1.0
    for a in range(size):
        row = block[a, a:]
        for earlier in range(a if a < width or is_joint else width):
            terms = block[earlier, a:]
            weight = terms[0] * block[earlier, earlier]
            for b in range(size - a):
                row[b] -= weight * terms[b]
        orientation = 1.0 if a < width else sign
        row[0] = orientation / max(orientation * row[0], _NO_VARIANCE)  # later rows need only the reciprocal
        if a >= width:
            ratio = min(ratio * sign * row[0], _HUGE)
    return ratio


@subroutine
def _narrow_determinant(slot: int, count: int, start: int, width: int, work: Workspace) -> float:
    """That of a block's covariance given the first ``count`` members."""
    variances, bands = work.variances[slot, count], work.bands[slot, count]
    a = variances[start]
    if width == 1:
        return float(a)
    b, ab = variances[start + 1], bands[0, start]
    if width == 2:
        return float(a * b - ab * ab)
    c, ac, bc = variances[start + 2], bands[1, start], bands[0, start + 1]
    return float(((a * b - ab * ab) * (a * c - ac * ac) - (a * bc - ab * ac) ** 2) / a)

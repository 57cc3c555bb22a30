"""A network's dependence as tables of rank correlations."""

import numpy as np
import pandas as pd
from scipy.special import ndtr

from pgmpy_npbn.correlations import to_rank
from pgmpy_npbn.data import FloatArray, labels
from pgmpy_npbn.dependence import Bounds, Dependence
from pgmpy_npbn.dependence.conditional import Conditional
from pgmpy_npbn.network.parameters import Parameters

_SIMULATED_ROWS = 1 << 16


def arc_correlations(parameters: Parameters) -> pd.DataFrame:
    """An unordered category has several scores. Its figure is that of all of them together, and has no sign."""
    rows = []
    for child, parents in parameters.parent_names.items():
        partials, start = parameters.partials[parameters.nodes[child].scores], 0
        for slot, parent in enumerate(parents):
            own = partials[:, start : (start := start + len(parameters.nodes[parent].scores))]
            partial = own.item() if own.size == 1 else np.sqrt(1 - np.prod(1 - own**2))
            rows.append((parent, child, tuple(parents[:slot]), float(to_rank(partial))))
    return pd.DataFrame(rows, columns=["parent", "child", "given", "rank_correlation"])


def rank_correlations(parameters: Parameters) -> pd.DataFrame:
    """With an unordered category, the figure is the greatest that any blend of its scores reaches."""
    ranks = to_rank(parameters.correlation) if parameters.mixture is None else _simulated(parameters.mixture)
    nodes = list(parameters.nodes.values())
    firsts = [node.scores[0] for node in nodes]
    matrix = ranks[np.ix_(firsts, firsts)]
    for at, node in enumerate(nodes):
        if node.is_nominal:
            matrix[at] = matrix[:, at] = [_canonical(ranks, node.scores, other.scores) for other in nodes]
    return pd.DataFrame(matrix, labels(parameters.names), labels(parameters.names))


def _simulated(mixture: Dependence) -> FloatArray:
    nothing = Bounds.of_scores(np.full((1, mixture.n_scores), np.nan))
    scores = Conditional(mixture, nothing, list(range(mixture.n_scores))).sample(
        _SIMULATED_ROWS, np.random.default_rng(0)
    )
    return np.atleast_2d(np.corrcoef([ndtr(warp.to_normal(scores[at])) for at, warp in enumerate(mixture.warps)]))


def _canonical(matrix: FloatArray, first: list[int], second: list[int]) -> float:
    cross = matrix[np.ix_(first, second)]
    for own in (first, second):
        cross = np.linalg.solve(np.linalg.cholesky(matrix[np.ix_(own, own)]), cross).T
    return min(float(np.linalg.norm(cross, 2)), 1.0)

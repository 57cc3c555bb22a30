"""The Gaussian on a graph that best explains rows of bounds, by expectation-maximisation.

Means and variances are left free. They take up the error in a margin that was estimated from an unfair sample, such
as that of a category's later scores, which only the rows that reach them speak of.
"""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from pgmpy_npbn.gaussians import Bounds, Gaussians
from pgmpy_npbn.gaussians.correlations import NO_PARENT, pad_parents, regression_slopes
from pgmpy_npbn.runtime.progress import progress_bar
from pgmpy_npbn.tables import FloatArray, IntArray, effective_size

# A fit takes the steps that fit into a few seconds' operations, within these limits.
_LEAST_STEPS, _MOST_STEPS, _MOST_OPERATIONS = 12, 60, 1e10
_OVERHEAD_PER_ROW = 2_000
_REMEMBERED_STEPS = 6  # by Anderson's extrapolation. Older ones make its least squares ill-conditioned.
_TOLERANCE_IN_STANDARD_ERRORS = 0.02
_LEAST_TOLERANCE = 2e-4  # a step is no more precise than expectation propagation
_LEAST_NOISE = 1e-9
_LONGEST_LEAP = 1.0  # in any one parameter. The extrapolation is linear, and holds only nearby.
_MOST_PRIOR_SHARE = 0.25  # so that the prior cannot drown a short table


class GraphFit(NamedTuple):
    """The fitted Gaussian, and the covariance that the rows' hidden scores are expected to have under it."""

    gaussian: Gaussians
    covariance: FloatArray
    converged: bool


def fit_on_graph(
    bounds: Bounds, parents: IntArray, nodes: IntArray, weights: FloatArray, start: Gaussians, is_near: bool
) -> GraphFit:
    """Run EM from ``start``. ``nodes`` gives the variable of each score.

    A start that ``is_near``, such as the fit to slightly different margins, gets few steps.
    """
    if not is_near and ((nodes[parents] == nodes[:, None]) & (parents != NO_PARENT)).any():
        # The arcs among a category's scores have local optima. With the category as a child, it needs none.
        start = _GraphEM(bounds, _categories_last(parents, nodes), nodes, weights).fit(start, _LEAST_STEPS).gaussian
    affordable = _MOST_OPERATIONS / (len(weights) * operations_per_row(bounds))
    max_steps = _LEAST_STEPS if is_near else int(np.clip(affordable, _LEAST_STEPS, _MOST_STEPS))
    return _GraphEM(bounds, parents, nodes, weights).fit(start, max_steps)


def _categories_last(parents: IntArray, nodes: IntArray) -> IntArray:
    """The graph in which each unordered category is a child of its neighbours, or of two categories the later."""
    is_parent = np.zeros((len(nodes), len(nodes) + 1), dtype=bool)  # the last column takes NO_PARENT
    np.put_along_axis(is_parent, parents, True, axis=1)
    is_parent = is_parent[:, :-1]
    rank = np.where(np.bincount(nodes)[nodes] > 1, nodes + 1, 0)
    involves_category = (rank[:, None] + rank) > 0
    turned = np.where(involves_category, (is_parent | is_parent.T) & (rank[:, None] > rank), is_parent)
    return pad_parents([np.flatnonzero(row).tolist() for row in turned])


class _GraphEM:
    """The steps of EM. A state holds the means, the log noise variances and the slopes."""

    def __init__(self, bounds: Bounds, parents: IntArray, nodes: IntArray, weights: FloatArray) -> None:
        self._bounds, self._parents, self._weights = bounds, parents, weights
        self._arcs = np.nonzero(parents != NO_PARENT)[0], parents[parents != NO_PARENT]
        self._n_rows = effective_size(weights)

        # A yes/no score has one threshold, which fixes its place and leaves its scale open.
        ends = np.where(np.isfinite(bounds.low), bounds.low, np.where(np.isfinite(bounds.high), bounds.high, np.nan))
        self._is_binary = (np.fmin.reduce(ends) == np.fmax.reduce(ends)) & ~bounds.exact.any(axis=0)
        self._thresholds = np.where(self._is_binary, np.fmin.reduce(ends), 0.0)

        # Where its neighbours separate a score's values perfectly, the likelihood is greatest for no noise at all. So
        # each score gets a row's worth of noise per neighbour, as far as it is hidden. That fades as rows are added.
        between_nodes = nodes[self._arcs[0]] != nodes[self._arcs[1]]
        neighbours = np.bincount(np.array(self._arcs)[:, between_nodes].ravel(), minlength=len(parents))
        hidden = np.where(self._is_binary, 1.0, np.average(~bounds.exact, axis=0, weights=weights))
        self._prior = np.minimum(hidden * neighbours / self._n_rows, _MOST_PRIOR_SHARE)

    def fit(self, start: Gaussians, max_steps: int) -> GraphFit:
        covariance = start.covariances[0]

        def step(state: FloatArray) -> FloatArray:
            nonlocal covariance
            mean, covariance = self._expect(self._gaussian(state))
            return self._maximize(mean, covariance)

        tolerance = max(_TOLERANCE_IN_STANDARD_ERRORS / np.sqrt(self._n_rows), _LEAST_TOLERANCE)
        state, converged = _fixed_point(step, self._maximize(start.means[0], covariance), tolerance, max_steps)
        return GraphFit(self._gaussian(state), covariance, converged)

    def _expect(self, gaussian: Gaussians) -> tuple[FloatArray, FloatArray]:
        found = gaussian.expect(self._bounds, self._weights)
        mean = found.sums[0] / found.totals[0]
        covariance = found.products[0] / found.totals[0] - np.outer(mean, mean)
        covariance += np.diag(self._prior / np.linalg.inv(gaussian.covariances[0]).diagonal() + _LEAST_NOISE / 1e3)
        scales = np.where(self._is_binary, covariance.diagonal() ** -0.5, 1.0)
        return mean + (scales - 1) * (mean - self._thresholds), covariance * np.outer(scales, scales)

    def _maximize(self, mean: FloatArray, covariance: FloatArray) -> FloatArray:
        slopes = regression_slopes(covariance, self._parents)
        noise = np.maximum(covariance.diagonal() - np.vecdot(slopes, covariance), _LEAST_NOISE)
        return np.concatenate([mean, np.log(noise), slopes[self._arcs]])

    def _gaussian(self, state: FloatArray) -> Gaussians:
        size = len(self._parents)
        mean, log_noise, slopes = np.split(state, [size, 2 * size])
        equations = np.eye(size)
        equations[self._arcs] = -slopes
        root = np.linalg.inv(equations) * np.exp(log_noise / 2)
        return Gaussians.gaussian(root @ root.T, mean)


def operations_per_row(bounds: Bounds) -> float:
    """The work that a step spends on an average row, which grows with the cube of its number of hidden scores."""
    hidden = (~bounds.exact).sum(axis=1, dtype=np.float64)
    return float(bounds.low.shape[1] ** 2 + 3 * np.mean(hidden**3) + _OVERHEAD_PER_ROW)


def _fixed_point(
    step: Callable[[FloatArray], FloatArray], state: FloatArray, tolerance: float, max_steps: int
) -> tuple[FloatArray, bool]:
    """Repeat ``step``, with Anderson's extrapolation. Return the last state, and whether it had stopped moving."""
    results: list[FloatArray] = []
    moves: list[FloatArray] = []
    for _ in progress_bar("Fitting", range(max_steps)):
        result = step(state)
        move = result - state
        if np.abs(move).max() < tolerance:
            return result, True
        if moves and move @ move > 4 * (moves[-1] @ moves[-1]):  # the last leap misled
            results, moves = [], []
        results, moves = [*results[-_REMEMBERED_STEPS:], result], [*moves[-_REMEMBERED_STEPS:], move]
        leap = np.linalg.lstsq(np.diff(moves, axis=0).T, move, rcond=1e-6)[0] @ np.diff(results, axis=0)
        state = result - leap / max(np.abs(leap).max() / _LONGEST_LEAP, 1)
    return result, False

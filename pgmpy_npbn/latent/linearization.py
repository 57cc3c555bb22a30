"""The covariance of each resample of scores with missing values, by one Newton step from the whole sample's.

The step is linear in the resample's counts, so all resamples together cost little more than complete rows would.

A last score that is always 1 carries the mean, and the scores are whitened by the whole sample's fit. There, let Q
project on what a row observes, and let v be the row, filled with its conditional means. The row's log-likelihood then
has the gradient (v v' - Q) / 2 in the matrix of second moments. A change E lowers that by (W E Q + Q E W) / 2, where
W = v v' - Q / 2.
"""

from dataclasses import dataclass

import numpy as np
from scipy import linalg

from pgmpy_npbn.data import BoolArray, FloatArray
from pgmpy_npbn.latent.matrices import floored, square_root
from pgmpy_npbn.latent.missing import Gaussian
from pgmpy_npbn.latent.products import Counts, Products, counted_sums, triangle_positions

_MAX_SCORES = 64  # the Hessian has a row per pair of scores
_LEAST_INFORMATION = 3  # in rows, about any combination of the parameters
_LEAST_SHARE_OF_VARIANCE = 0.05
_CELLS_AT_ONCE = 1 << 20


@dataclass(frozen=True)
class Linearization:
    """Call it with counts for a Gaussian each. Symmetric matrices are held as their lower triangles."""

    products: Products
    patterns: FloatArray
    """``[row]``: its weight times a 1 for each score that it lacks, and for the last."""
    projections: FloatArray
    """The regression of Q on a row's pattern. It stands in for each row's own Q, which would not fit in memory."""
    gradient: FloatArray
    """The whole sample's, which the prior keeps from being 0."""
    inverse_hessian: FloatArray
    mean: FloatArray
    root: FloatArray

    def __call__(self, counts: Counts) -> Gaussian:
        size = len(self.root)
        gradients = self.products.sums(counts)[:, *np.tril_indices(size + 1)]
        gradients -= counted_sums(counts, self.patterns) @ self.projections
        changes = ((gradients - self.gradient) @ self.inverse_hessian).take(triangle_positions(size + 1), axis=1)
        means = changes[:, -1, :-1]
        whitened = np.eye(size) + changes[:, :-1, :-1] - means[:, :, None] * means[:, None, :]
        whitened = floored(whitened, _LEAST_SHARE_OF_VARIANCE * np.eye(size))
        return Gaussian(self.mean + means @ self.root.T, self.root @ whitened @ self.root.T)


def linearize(scores: FloatArray, weights: FloatArray | None, fit: Gaussian) -> Linearization | None:
    """None where the scores are too many, or the likelihood is too flat for one step to be trusted."""
    n_rows, size = scores.shape
    if size > _MAX_SCORES:
        return None
    row_weights = np.ones(n_rows) if weights is None else weights
    missing = np.isnan(scores)
    patterns = np.column_stack([missing, np.ones(n_rows)])
    weighted_patterns = patterns * row_weights[:, None]
    root = square_root(fit.covariance)
    first, second = np.tril_indices(size + 1)

    filled = np.ones((n_rows, size + 1))
    curvature, by_pattern = np.zeros((len(first), len(first))), np.zeros((size + 1, len(first)))
    step = _CELLS_AT_ONCE // len(first)
    for start in range(0, n_rows, step):
        rows = slice(start, start + step)
        filled[rows, :-1], projections = _whiten(scores[rows] - fit.mean, missing[rows], root)
        squares = filled[rows][:, first] * filled[rows][:, second]
        curvature += ((squares - projections / 2) * row_weights[rows, None]).T @ projections
        by_pattern += weighted_patterns[rows].T @ projections

    hessian = _hessian(curvature, size + 1)
    # The unknowns are the entries of E, with its diagonal halved. That makes the Hessian symmetric.
    of_complete_row = np.where(first == second, 2.0, 1.0)
    try:
        linalg.cho_factor(hessian - _LEAST_INFORMATION * np.diag(of_complete_row))
    except linalg.LinAlgError:
        return None
    return Linearization(
        products=Products(filled[:, :-1], weights),
        patterns=weighted_patterns,
        projections=np.linalg.lstsq(weighted_patterns.T @ patterns, by_pattern)[0],
        gradient=((filled.T * row_weights) @ filled)[first, second] - by_pattern[-1],
        inverse_hessian=linalg.inv(hessian, assume_a="pos") * of_complete_row,
        mean=fit.mean,
        root=root,
    )


def _whiten(deviations: FloatArray, missing: BoolArray, root: FloatArray) -> tuple[FloatArray, FloatArray]:
    """Each row's v without its last 1, and its Q."""
    size = len(root)
    keys = missing @ (np.uint64(1) << np.arange(size, dtype=np.uint64))
    _, examples, pattern = np.unique(keys, return_index=True, return_inverse=True)
    loadings = root * ~missing[examples, :, None]
    solved = np.linalg.solve(loadings @ loadings.mT + np.eye(size) * missing[examples, :, None], loadings)
    projections = np.zeros((len(examples), size + 1, size + 1))
    projections[:, :-1, :-1], projections[:, -1, -1] = loadings.mT @ solved, 1
    filled = np.einsum("ri,rij->rj", np.where(missing, 0, deviations), solved[pattern])
    return filled, projections[:, *np.tril_indices(size + 1)][pattern]


def _hessian(curvature: FloatArray, size: int) -> FloatArray:
    """The map from E to Σ (W E Q + Q E W), given the summed products of the entries of W and Q."""
    positions = triangle_positions(size)
    first, second = np.tril_indices(size)
    both = curvature + curvature.T
    straight = both[positions[np.ix_(first, first)], positions[np.ix_(second, second)]]
    return np.asarray(straight + both[positions[np.ix_(first, second)], positions[np.ix_(second, first)]])

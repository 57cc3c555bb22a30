"""The covariance of each resample of scores with missing values, by one Newton step from the whole sample's.

The step is linear in the resample's counts, so all resamples together cost little more than complete rows would.

A last score that is always 1 carries the mean, and the scores are whitened by the whole sample's fit. There, let Q
project on what a row observes, and let v be the row, filled with its conditional means. The row's log-likelihood then
has the gradient (v v' - Q) / 2 in the matrix of second moments. A change E lowers that by (W E Q + Q E W) / 2, where
W = v v' - Q / 2.

The Hessian has a row per pair of scores, so a wide table uses only the diagonal of its expectation, the map from E to
Σ Q E Q. That is close if the whitened axes are those of Σ Q, so they are turned to be.
"""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
from scipy import linalg

from pgmpy_npbn.latent.matrices import floored, square_root
from pgmpy_npbn.latent.missing import Gaussian
from pgmpy_npbn.latent.products import Counts, Products, counted_sums, triangle_positions
from pgmpy_npbn.tables import BoolArray, FloatArray

_MAX_SCORES = 300  # `projections` grows with the cube
_MAX_SCORES_OF_FULL_HESSIAN = 32  # it costs the fourth power per row
_LEAST_INFORMATION = 3  # in rows, about any combination of the parameters
_LEAST_SHARE_OF_VARIANCE = 0.05  # a linear step can overshoot to a negative variance
_CELLS_AT_ONCE = 1 << 20


@dataclass(frozen=True)
class Linearization:
    """Maps the counts of resamples to their Gaussians. Symmetric matrices are held as their lower triangles."""

    products: Products
    patterns: FloatArray
    """``[row]``: its weight times a 1 for each score that it lacks, and for the last."""
    projections: FloatArray
    """The regression of Q on a row's pattern. It stands in for each row's own Q, which would not fit in memory."""
    gradient: FloatArray
    """The whole sample's, which the prior keeps from being 0."""
    inverse_hessian: FloatArray
    """A matrix, or its diagonal."""
    mean: FloatArray
    root: FloatArray

    def __call__(self, counts: Counts) -> Gaussian:
        size = len(self.root)
        gradients = self.products.sums(counts)[:, *np.tril_indices(size + 1)]
        gradients -= counted_sums(counts, self.patterns) @ self.projections + self.gradient
        steps = gradients @ self.inverse_hessian if self.inverse_hessian.ndim == 2 else gradients * self.inverse_hessian
        changes = steps.take(triangle_positions(size + 1), axis=1)
        means = changes[:, -1, :-1]
        whitened = np.eye(size) + changes[:, :-1, :-1] - means[:, :, None] * means[:, None, :]
        whitened = floored(whitened, _LEAST_SHARE_OF_VARIANCE * np.eye(size))
        return Gaussian(self.mean + means @ self.root.T, self.root @ whitened @ self.root.T)


def linearize(scores: FloatArray, weights: FloatArray | None, fit: Gaussian) -> Linearization | None:
    """Prepare the Newton step. Returns None if the scores are too many, or the likelihood too flat to trust it."""
    n_rows, size = scores.shape
    if size > _MAX_SCORES:
        return None
    row_weights = np.ones(n_rows) if weights is None else weights
    missing = np.isnan(scores)
    patterns = np.column_stack([missing, np.ones(n_rows)])
    weighted_patterns = patterns * row_weights[:, None]
    deviations, root = np.where(missing, 0, scores - fit.mean), square_root(fit.covariance)
    is_wide = size > _MAX_SCORES_OF_FULL_HESSIAN
    if is_wide:
        total = np.zeros((size, size))
        for rows, matrices in _projections(missing, root):
            total += np.tensordot(row_weights[rows], matrices, 1)[:-1, :-1]
        root = root @ np.linalg.eigh(total).eigenvectors
    first, second = np.tril_indices(size + 1)

    filled = np.column_stack([np.linalg.solve(root, deviations.T).T, np.ones(n_rows)])
    curvature = np.zeros(len(first) if is_wide else (len(first), len(first)))
    by_pattern = np.zeros((size + 1, len(first)))
    for rows, matrices in _projections(missing, root):
        filled[rows] = np.einsum("rij,rj->ri", matrices, filled[rows])
        projections = matrices[:, first, second]
        by_pattern += weighted_patterns[rows].T @ projections
        if is_wide:
            diagonals = np.einsum("rii->ri", matrices)
            curvature += ((diagonals.T * row_weights[rows]) @ diagonals)[first, second]
            curvature += row_weights[rows] @ projections**2
        else:
            squares = filled[rows][:, first] * filled[rows][:, second]
            curvature += ((squares - projections / 2) * row_weights[rows, None]).T @ projections

    # The unknowns are the entries of E, with its diagonal halved. That makes the Hessian symmetric.
    inverse = _inverse(curvature if is_wide else _hessian(curvature, size + 1), np.where(first == second, 2.0, 1.0))
    if inverse is None:
        return None
    return Linearization(
        products=Products(filled[:, :-1], weights),
        patterns=weighted_patterns,
        projections=np.linalg.pinv(weighted_patterns.T @ patterns, 1e-12, hermitian=True) @ by_pattern,
        gradient=((filled.T * row_weights) @ filled)[first, second] - by_pattern[-1],
        inverse_hessian=inverse,
        mean=fit.mean,
        root=root,
    )


def _projections(missing: BoolArray, root: FloatArray) -> Iterator[tuple[slice, FloatArray]]:
    """Each row's Q, a block of rows at a time. It removes the directions in which the missing scores move the row."""
    size = len(root)
    directions = np.column_stack([np.linalg.inv(root).T, np.zeros(size)])
    step = _CELLS_AT_ONCE // size**2 + 1
    for start in range(0, len(missing), step):
        rows = slice(start, start + step)
        packed = np.ascontiguousarray(np.packbits(missing[rows], axis=1))
        _, examples, pattern = np.unique(packed.view(f"V{packed.shape[1]}").ravel(), True, True)
        distinct = missing[rows][examples]
        lacking = np.argsort(~distinct, axis=1)[:, : distinct.sum(axis=1).max()]
        is_padding = ~np.take_along_axis(distinct, lacking, axis=1)[:, :, None]
        own = directions[lacking] * ~is_padding
        removed = own.mT @ np.linalg.solve(own @ own.mT + np.eye(lacking.shape[1]) * is_padding, own)
        yield rows, (np.eye(size + 1) - removed)[pattern]


def _inverse(hessian: FloatArray, of_complete_row: FloatArray) -> FloatArray | None:
    """Invert a Hessian or its diagonal. Returns None if it holds too little information."""
    if hessian.ndim == 1:
        return of_complete_row / hessian if (hessian > _LEAST_INFORMATION * of_complete_row).all() else None
    try:
        linalg.cho_factor(hessian - _LEAST_INFORMATION * np.diag(of_complete_row))
    except linalg.LinAlgError:
        return None
    return np.asarray(linalg.cho_solve(linalg.cho_factor(hessian), np.diag(of_complete_row)))


def _hessian(curvature: FloatArray, size: int) -> FloatArray:
    """The map from E to Σ (W E Q + Q E W), given the summed products of the entries of W and Q."""
    positions = triangle_positions(size)
    first, second = np.tril_indices(size)
    both = curvature + curvature.T
    straight = both[positions[np.ix_(first, first)], positions[np.ix_(second, second)]]
    return np.asarray(straight + both[positions[np.ix_(first, second)], positions[np.ix_(second, first)]])

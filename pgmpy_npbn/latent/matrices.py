"""Scale covariance matrices to correlations, and make them positive definite."""

import numpy as np

from pgmpy_npbn.tables import FloatArray

_LEAST_VARIANCE = 1e-9
_RIDGE = 1e-10


def standardized(covariances: FloatArray) -> FloatArray:
    """The correlation matrices. A score that is constant, as a rare one can be in a resample, depends on nothing."""
    variances = np.einsum("...ii->...i", covariances)
    scales = np.where(variances > _LEAST_VARIANCE, 1 / np.sqrt(np.maximum(variances, _LEAST_VARIANCE)), 0)
    correlations: FloatArray = covariances * scales[..., :, None] * scales[..., None, :]
    np.einsum("...ii->...i", correlations)[:] = 1
    return correlations


def square_root(covariance: FloatArray) -> FloatArray:
    """The Cholesky factor, also where columns are collinear."""
    return np.asarray(np.linalg.cholesky(covariance + _RIDGE * np.eye(len(covariance))), dtype=np.float64)


def floored(matrices: FloatArray, floor: FloatArray) -> FloatArray:
    """A batch of symmetric matrices, each raised to have at least the variance of ``floor`` in every direction.

    A floor that is shaped like the data leaves nearly collinear columns alone, which one on the eigenvalues would not.
    """
    root = square_root(floor)
    inverse = np.linalg.inv(root)
    values, vectors = np.linalg.eigh(inverse @ matrices @ inverse.T)
    lifts = root @ (vectors * np.sqrt(np.maximum(1 - values, 0))[:, None, :])
    return np.asarray(matrices + lifts @ lifts.mT)

"""The d-calibration score of two correlation matrices."""

import numpy as np
import pandas as pd

from pgmpy_npbn.tables import FloatArray, require_known
from pgmpy_npbn.validation.determinant import log_determinant


def d_calibration(first: pd.DataFrame | FloatArray, second: pd.DataFrame | FloatArray) -> float:
    """Score how close two rank correlation matrices are, from 0 to 1 (equal).

    The score is one minus the Hellinger distance between normal distributions with those correlations.

    Parameters
    ----------
    first, second : pandas.DataFrame or numpy.ndarray
        Positive definite correlation matrices of the same variables. Frames are matched by label.

    Returns
    -------
    float

    Examples
    --------
    >>> from pgmpy_npbn import d_calibration
    >>> round(d_calibration([[1, 0.5], [0.5, 1]], [[1, 0.6], [0.6, 1]]), 3)
    0.942
    """
    if isinstance(first, pd.DataFrame) and isinstance(second, pd.DataFrame):
        require_known(first.columns, second.columns)
        require_known(second.columns, first.columns)
        second = second.loc[first.index, first.columns]
    a, b = _correlation_matrix(first, "first"), _correlation_matrix(second, "second")
    if a.shape != b.shape:
        raise ValueError(f"The matrices must have the same size, but they have {len(a)} and {len(b)} variables.")
    log_affinity = (log_determinant(a) + log_determinant(b)) / 4 - log_determinant((a + b) / 2) / 2
    return float(1 - np.sqrt(-np.expm1(min(float(log_affinity), 0.0))))


def _correlation_matrix(given: pd.DataFrame | FloatArray, which: str) -> FloatArray:
    matrix = np.asarray(given, dtype=float)
    if matrix.ndim != 2 or matrix.shape[0] != matrix.shape[1]:
        raise ValueError(f"The {which} argument must be a square correlation matrix, but its shape is {matrix.shape}.")
    if not (np.allclose(matrix, matrix.T) and np.allclose(np.diag(matrix), 1)):
        raise ValueError(f"The {which} matrix must be symmetric, with ones on its diagonal and no missing values.")
    if np.linalg.eigvalsh(matrix)[0] <= 0:
        raise ValueError(f"The {which} matrix is not positive definite, so no distribution has these correlations.")
    return matrix

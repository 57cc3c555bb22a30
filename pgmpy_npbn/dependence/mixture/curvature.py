"""Dependence between two normal scores that their correlation does not show."""

import numpy as np

from pgmpy_npbn.tables import FloatArray

_LEAST_VARIANCE = 1e-6


def curvature(scores: FloatArray, weights: FloatArray) -> tuple[FloatArray, FloatArray]:
    """Two matrices of z statistics: whether score j's mean, and its variance, follow the square of score i.

    Both are about standard normal under a Gaussian copula.
    """
    shares = weights / weights.sum()
    centred = scores - shares @ scores
    z = centred / np.sqrt(np.maximum(shares @ centred**2, _LEAST_VARIANCE))
    bends = z**2 - 1
    weighted, weighted_bends = (shares[:, None] * z).T, (shares[:, None] * bends).T
    r, with_score, with_bend = weighted @ z, weighted_bends @ z, weighted_bends @ bends
    with_product = (weighted_bends * z.T) @ z
    left = np.maximum(1 - r**2, _LEAST_VARIANCE)

    # The products of i's bend with j's residual given i, and with that residual's square.
    mean = with_score - r * np.diag(with_score)[:, None]
    variance = with_bend - 2 * r * with_product + r**2 * np.diag(with_bend)[:, None]
    root_rows = 1 / np.sqrt(shares @ shares)
    return root_rows * mean / np.sqrt(2 * left), root_rows * variance / (2 * left)

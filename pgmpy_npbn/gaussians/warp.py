"""The map between a normal score and a mixture's own scale, which keeps a variable's margin exact under a mixture."""

import numpy as np
from numpy.typing import ArrayLike
from scipy.special import ndtr, ndtri

from pgmpy_npbn.tables import FloatArray

_POINTS = 769
_REACH_IN_SDS = 7.5
_CROWDING = 2.0  # towards the middle, where narrow components are


class Warp:
    """Matches the quantiles of one score's mixture of normals with the standard normal's, on a fine grid."""

    def __init__(self, weights: FloatArray, means: FloatArray, sds: FloatArray) -> None:
        low, high = (means - _REACH_IN_SDS * sds).min(), (means + _REACH_IN_SDS * sds).max()
        steps = np.sinh(np.linspace(-_CROWDING, _CROWDING, _POINTS)) / np.sinh(_CROWDING)
        self._latent = (low + high) / 2 + steps * (high - low) / 2
        t = (self._latent[:, None] - means) / sds
        sign = np.where(self._latent > weights @ means, -1.0, 1.0)  # probabilities are precise in the lower tail only
        self._normal = np.maximum.accumulate(sign * ndtri(ndtr(t * sign[:, None]) @ weights))
        self._outer_slope = float(sds.max())

    def to_latent(self, normal: ArrayLike) -> FloatArray:
        return _interpolate(normal, self._normal, self._latent, self._outer_slope)

    def to_normal(self, latent: ArrayLike) -> FloatArray:
        return _interpolate(latent, self._latent, self._normal, 1 / self._outer_slope)


def _interpolate(given: ArrayLike, known: FloatArray, answers: FloatArray, outer_slope: float) -> FloatArray:
    x = np.asarray(given, dtype=np.float64)
    inside = np.minimum(np.maximum(x, known[0]), known[-1])
    return np.asarray(np.interp(inside, known, answers) + (x - inside) * outer_slope)

"""The map between a normal score and a model's own scale, which keeps a variable's margin exact under that model."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike
from scipy.special import ndtr, ndtri

from pgmpy_npbn.tables import FloatArray

_POINTS = 769
_REACH_IN_SDS = 7.5
_CROWDING = 2.0  # towards the middle, where narrow components are


@dataclass(frozen=True, eq=False)
class Warp:
    """Straight between its rising knots, and with the ``outer_slope`` beyond them."""

    normal: FloatArray
    latent: FloatArray
    outer_slope: float

    @classmethod
    def of_mixture(cls, weights: FloatArray, means: FloatArray, sds: FloatArray) -> "Warp":
        """Match the quantiles of one score's mixture of normals with the standard normal's, on a fine grid."""
        low, high = (means - _REACH_IN_SDS * sds).min(), (means + _REACH_IN_SDS * sds).max()
        steps = np.sinh(np.linspace(-_CROWDING, _CROWDING, _POINTS)) / np.sinh(_CROWDING)
        latent = (low + high) / 2 + steps * (high - low) / 2
        t = (latent[:, None] - means) / sds
        sign = np.where(latent > weights @ means, -1.0, 1.0)  # probabilities are precise in the lower tail only
        normal = np.maximum.accumulate(sign * ndtri(ndtr(t * sign[:, None]) @ weights))
        return cls(normal, latent, float(sds.max()))

    def to_latent(self, normal: ArrayLike) -> FloatArray:
        return _interpolate(normal, self.normal, self.latent, self.outer_slope)

    def to_normal(self, latent: ArrayLike) -> FloatArray:
        return _interpolate(latent, self.latent, self.normal, 1 / self.outer_slope)


def _interpolate(given: ArrayLike, known: FloatArray, answers: FloatArray, outer_slope: float) -> FloatArray:
    x = np.asarray(given, dtype=np.float64)
    inside = np.minimum(np.maximum(x, known[0]), known[-1])
    return np.asarray(np.interp(inside, known, answers) + (x - inside) * outer_slope)

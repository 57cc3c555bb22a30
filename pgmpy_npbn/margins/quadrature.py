"""A curve's moments by Gauss-Legendre quadrature, for normal distributions that are neither narrow nor remote.

On each short cell, such a density is all but a polynomial. So the curve, however many knots it has, comes down to one
weight at each of a fixed set of points. The error is below a millionth of the curve's rise.
"""

import math

import numpy as np
from numpy.polynomial import legendre

from pgmpy_npbn.margins.integrals import Curve
from pgmpy_npbn.tables import BoolArray, FloatArray

_END, _CELL, _DEGREE = 10.0, 0.5, 7
_LEAST_SD, _RADIUS_IN_SDS = 0.3, 7.0  # narrower or remoter normals would miss that error, and take `integrals`

_EDGES = np.arange(-_END, _END + _CELL / 2, _CELL)
_ROOTS = legendre.leggauss(_DEGREE + 1)[0]
_POINTS = (_EDGES[:-1, None] + _CELL * (_ROOTS + 1) / 2).ravel()
_POWERS = _POINTS ** np.arange(3)[:, None]
_TO_POINTS = np.linalg.inv(np.vander(_ROOTS, increasing=True))  # from a cell's moments to its points' weights
_INNER_ROOTS, _INNER_WEIGHTS = legendre.leggauss(_DEGREE // 2 + 2)  # exact for a squared line times the polynomial


class Quadrature:
    """The quadrature weights of one curve and of its square."""

    def __init__(self, curve: Curve) -> None:
        slots = curve.scores.searchsorted(_EDGES, "right")
        starts = slots + np.arange(len(_EDGES))
        inside = slice(starts[0], starts[-1] + 1)
        scores = np.insert(curve.scores, slots, _EDGES)[inside]
        values = np.insert(curve.values, slots, np.interp(_EDGES, *curve))[inside]
        # Kept apart, or a large offset would swallow the digits and a large unit would overflow.
        self._center, self._unit = float(np.interp(0.0, *curve)), float(values[-1] - values[0]) or 1.0
        values = (values - self._center) / self._unit
        progress, widths = (_INNER_ROOTS[:, None] + 1) / 2, np.diff(scores)
        heights = values[:-1] + progress * np.diff(values)
        places = (scores[:-1] - _EDGES[:-1].repeat(np.diff(starts)) + progress * widths) * (2 / _CELL) - 1
        terms = np.array([heights, heights**2]) * (_INNER_WEIGHTS[:, None] / 2 * widths)
        moments = np.empty((_DEGREE + 1, 2, len(widths)))
        for moment in moments:
            terms.sum(axis=1, out=moment)
            terms *= places
        by_cell = np.add.reduceat(moments, starts[:-1] - starts[0], axis=2)
        self._weights = (by_cell.transpose(1, 2, 0) @ _TO_POINTS).reshape(2, -1) / math.sqrt(2 * math.pi)

    def moments(self, density: FloatArray) -> tuple[float, float]:
        """The mean and the standard deviation under one row of `densities`."""
        mean, square = (self._weights @ density).tolist()
        return self._center + self._unit * mean, self._unit * math.sqrt(max(square - mean * mean, 0.0))


def suits(locations: FloatArray, sds: FloatArray) -> BoolArray:
    """Whether each of these normals is wide enough, and lies among the points."""
    return (sds >= _LEAST_SD) & (np.abs(locations) + _RADIUS_IN_SDS * sds <= _END)


def densities(weights: FloatArray, locations: FloatArray, sds: FloatArray) -> FloatArray:
    """At the points, the density of each row's mixture of normals, times √(2π)."""
    curvature = -0.5 / (sds * sds)
    slope = locations * curvature
    exponents = np.array([slope * locations, -2 * slope, curvature]).transpose(1, 2, 0) @ _POWERS
    return np.asarray(((weights / sds)[:, None] @ np.exp(exponents, out=exponents))[:, 0])

"""Moments of a piecewise linear function of a normal variable, in closed form."""

from typing import NamedTuple

import numpy as np
from scipy.special import ndtr

from pgmpy_npbn.tables import FloatArray

_FAR = 1e100
_LOG_ROOT_2PI = np.log(2 * np.pi) / 2
_CELLS_AT_ONCE = 1 << 14
_CELLS_WORTH_A_TABLE = 1 << 16  # means times knots. Fewer are integrated directly in less time than a table takes.
_TABLE_POINTS_PER_SD = 12
_CELLS_PER_TABLE_POINT = 6
_SMALL_TABLE = 2000
_RADIUS_IN_SDS = 8
_NODES, _NODE_WEIGHTS = np.polynomial.hermite_e.hermegauss(9)


class Curve(NamedTuple):
    """A rising line from normal scores to values, straight between its knots."""

    scores: FloatArray
    values: FloatArray

    @classmethod
    def through(cls, scores: FloatArray, values: FloatArray) -> "Curve":
        """The curve through these knots that stays level beyond them."""
        return cls(np.concatenate([[-_FAR], scores, [_FAR]]), np.concatenate([values[:1], values, values[-1:]]))


class _Pieces:
    """How the straight pieces of a curve (rows) are covered by normal distributions (columns)."""

    def __init__(self, curve: Curve, locations: FloatArray, sd: FloatArray | float) -> None:
        t = (curve.scores[:, None] - locations) / sd
        density = np.exp(-0.5 * t * t - _LOG_ROOT_2PI)
        # Differences of the nearer tail keep their precision where an outlier multiplies them.
        tail, negative = np.copysign(ndtr(-np.abs(t)), t), np.signbit(t)
        self.mass = tail[:-1] - tail[1:] + (negative[:-1] != negative[1:])
        self.start, self.end_density = t[:-1], density[1:]
        self.width = np.maximum(t[1:] - self.start, 1 / _FAR)
        # E[f; piece], where f runs from 0 to 1 along the piece. Its bounds absorb the rounding on very short pieces.
        self.raw_progress = (density[:-1] - self.end_density - self.start * self.mass) / self.width
        self.progress = np.minimum(np.maximum(self.raw_progress, 0.0), self.mass)
        self.base, self.rise = curve.values[:-1], curve.values[1:] - curve.values[:-1]

    def mean(self) -> FloatArray:
        return np.asarray(self.base @ self.mass + self.rise @ self.progress)

    def mean_square(self, center: float, unit: float) -> FloatArray:
        squared = (self.mass / self.width - self.start * self.raw_progress - self.end_density) / self.width
        squared = np.minimum(np.maximum(squared, 0.0), self.progress)  # E[f²; piece]
        base, rise = (self.base - center) / unit, self.rise / unit
        return np.asarray((base * base) @ self.mass + 2 * ((base * rise) @ self.progress) + (rise * rise) @ squared)


def mixture_moments(curve: Curve, weights: FloatArray, locations: FloatArray, sds: FloatArray) -> tuple[float, float]:
    """The mean and standard deviation of one curve under a mixture of normals."""
    pieces = _Pieces(curve, locations, sds)
    mean = float(weights @ pieces.mean())
    unit = float(curve.values[-1] - curve.values[0]) or 1.0
    return mean, unit * max(float(weights @ pieces.mean_square(mean, unit)), 0.0) ** 0.5


def normal_means(curve: Curve, locations: FloatArray, sds: FloatArray) -> FloatArray:
    """``E curve(location + sd * Z)`` for each pair, from tables where they save work."""
    if locations.size * curve.scores.size <= _CELLS_WORTH_A_TABLE:
        return _in_chunks(curve, locations, sds)
    bands = np.log2((sds / sds.min()) ** 2).astype(np.int64)
    means = np.empty_like(locations)
    for band in np.flatnonzero(np.bincount(bands)):
        rows = bands == band
        means[rows] = _from_table(curve, locations[rows], sds[rows])
    return means


def _from_table(curve: Curve, locations: FloatArray, sds: FloatArray) -> FloatArray:
    """Tabulate the means at the least sd. That table is smooth, so a short quadrature adds the remaining variance."""
    sd = sds.min()
    ends = curve.scores[1] - _RADIUS_IN_SDS * sd, curve.scores[-2] + _RADIUS_IN_SDS * sd  # beyond, the means are level
    spread = _NODES[-1] * np.sqrt((sds.max() - sd) * (sds.max() + sd))
    low, high = np.clip([locations.min() - spread, locations.max() + spread], *ends) + np.array([-sd, sd])
    size = int((high - low) / sd * _TABLE_POINTS_PER_SD) + 2
    if size > max(len(locations), _SMALL_TABLE):
        return _in_chunks(curve, locations, sds)
    grid = np.linspace(low, high, size)
    table = _means_on_grid(curve, grid, sd)
    if sds.max() == sd:
        return _look_up(grid, table, locations)
    points = locations[:, None] + np.sqrt((sds - sd) * (sds + sd))[:, None] * _NODES
    return np.asarray(_look_up(grid, table, points) @ (_NODE_WEIGHTS / _NODE_WEIGHTS.sum()))


def _look_up(grid: FloatArray, table: FloatArray, x: FloatArray) -> FloatArray:
    """The cubic through the four nearest entries. On an even grid, finding them takes no search."""
    before, start, end, after = table[:-3], table[1:-2], table[2:-1], table[3:]
    square = (before - start + end - start) / 2
    cube = (after - before) / 6 - (end - start) / 2
    places = ((x - grid[1]) * (1 / (grid[1] - grid[0]))).clip(0, len(start) - 1)
    cells = places.astype(np.int64)
    places -= cells
    found: FloatArray = cube.take(cells)
    for coefficient in (square, end - start - square - cube, start):
        found *= places
        found += coefficient.take(cells)
    return found


def _means_on_grid(curve: Curve, grid: FloatArray, sd: float) -> FloatArray:
    """On an even grid the means are one convolution of the curve's averages over narrow cells."""
    width = (grid[1] - grid[0]) / _CELLS_PER_TABLE_POINT
    radius = int(_RADIUS_IN_SDS * sd / width)
    edges = grid[0] + width * (np.arange(-radius, (len(grid) - 1) * _CELLS_PER_TABLE_POINT + radius + 2) - 0.5)
    center = np.interp(0.0, *curve)  # kept apart, or a large offset would swallow the digits
    slots = curve.scores.searchsorted(edges, "right")
    scores, values = np.insert(curve.scores, slots, edges), np.insert(curve.values, slots, np.interp(edges, *curve))
    starts = slots + np.arange(len(edges))
    cells = slice(starts[0], starts[-1] + 1)
    scores, values = scores[cells], values[cells] - center
    averages = np.add.reduceat(np.diff(scores) * (values[1:] + values[:-1]), starts[:-1] - starts[0]) / (2 * width)
    # Averaging has added a cell's variance already.
    kernel = np.exp(-0.5 * (width * np.arange(-radius, radius + 1)) ** 2 / (sd**2 - width**2 / 12))
    return np.asarray(center + np.convolve(averages, kernel / kernel.sum(), "valid")[::_CELLS_PER_TABLE_POINT])


def _in_chunks(curve: Curve, locations: FloatArray, sds: FloatArray) -> FloatArray:
    means = np.empty_like(locations)
    step = _CELLS_AT_ONCE // curve.scores.size + 1
    for start in range(0, len(means), step):
        rows = slice(start, start + step)
        means[rows] = _Pieces(curve, locations[rows], sds[rows]).mean()
    return means

"""A number's distribution over a row's particles, as a few normals."""

import math
from typing import Any

import numpy as np

from pgmpy_npbn.boosting.losses import WIDE_SCALE, WIDE_SHARE
from pgmpy_npbn.dependence.boosted.distributions import even_shifts
from pgmpy_npbn.dependence.marginals import FreeValues, Marginal, WeightedValues
from pgmpy_npbn.dependence.nodes import Node
from pgmpy_npbn.gaussians import NormalMixtures
from pgmpy_npbn.gaussians.normal import softmax
from pgmpy_npbn.tables import FloatArray, IntArray

_SHARES, _SCALES = np.array([1 - WIDE_SHARE, WIDE_SHARE]), np.array([1, WIDE_SCALE])
_POINTS_PER_NORMAL, _POINTS_FOR_TWO, _GRID_REACH = 20, 128, 4.75
_TINY = 1e-300


class ScoreMixture(FreeValues):
    """Its normals may be many and narrow, so its moments are sums over a grid in each, rather than closed forms."""

    @classmethod
    def of(cls, node: Node, weights: FloatArray, locations: FloatArray, log_sds: FloatArray) -> "ScoreMixture":
        """From ``[row, particle]``."""
        if locations.shape[1] > 1:
            return cls(node, _merged(weights, locations, log_sds))
        shares = np.tile(_SHARES, (len(weights), 1))
        return cls(node, NormalMixtures(shares, locations.repeat(2, axis=1), np.exp(log_sds) * _SCALES))

    def take(self, rows: Any) -> Marginal:
        return ScoreMixture(self.node, self.scores.take(rows))

    def means(self) -> FloatArray:
        chunks = np.array_split(np.arange(len(self.scores.weights)), len(self.scores.weights) // 256 + 1)
        return np.concatenate([self._on_grid(rows).means() for rows in chunks])

    def moments(self) -> tuple[float, float]:
        return self._on_grid(np.arange(1)).moments()

    def _on_grid(self, rows: IntArray) -> WeightedValues:
        """The values are not sorted. Each normal's grid is shifted, so that their errors at a step cancel."""
        weights, locations, sds = (part[rows, :, None] for part in self.scores)
        n_normals = weights.shape[1]
        n_points = _POINTS_PER_NORMAL if n_normals > 2 else _POINTS_FOR_TWO
        noise = ((np.arange(n_points) + even_shifts(n_normals)) / n_points - 0.5) * 2 * _GRID_REACH
        weights, size = weights * softmax(-(noise**2) / 2), n_normals * n_points
        return WeightedValues(
            self.node, self.node.value(locations + sds * noise).reshape(-1, size), weights.reshape(-1, size)
        )


def _merged(weights: FloatArray, locations: FloatArray, log_sds: FloatArray) -> NormalMixtures:
    """Each row's particles as a few normals: those with nearly the same location and sd become one."""
    n_rows, (least, span) = len(weights), (log_sds.min(axis=1, keepdims=True), np.ptp(log_sds, axis=1, keepdims=True))
    n_bands, n_bins = (1 if span.max() < 0.3 else 3), min(max(math.isqrt(weights.shape[1]) // 2, 8), 32)
    offsets = locations - locations.min(axis=1, keepdims=True)
    bins = (offsets * ((n_bins - 1e-6) / (offsets.max(axis=1, keepdims=True) + _TINY))).astype(np.int64)
    bins += ((log_sds - least) * ((n_bands - 1e-6) / (span + 1e-12))).astype(np.int64) * n_bins
    bins = (bins + n_bins * n_bands * np.arange(n_rows)[:, None]).ravel()
    terms = 1.0, offsets, offsets**2, np.exp(2 * log_sds)
    totals, *sums = (
        np.bincount(bins, (weights * term).ravel(), n_rows * n_bins * n_bands).reshape(n_rows, -1) for term in terms
    )
    used = totals.any(axis=0)
    centers, squares, variances = (part[:, used] / (totals[:, used] + _TINY) for part in sums)
    variances = np.where(variances > 0, variances, np.exp(2 * least))
    sds = np.sqrt(variances[..., None] * _SCALES**2 + (squares - centers**2).clip(0)[..., None])
    centers += locations.min(axis=1, keepdims=True)
    return NormalMixtures(
        (totals[:, used, None] * _SHARES).reshape(n_rows, -1), centers.repeat(2, axis=1), sds.reshape(n_rows, -1)
    )

"""The distribution of a number whose shape is corrected: its range is halved again and again, each time at new odds.

A value needs only the few corrections on the way to its own bin, so each is computed where it is needed.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np
from scipy.special import expit, ndtr, ndtri

from pgmpy_npbn.boosting import Ensemble
from pgmpy_npbn.boosting.inputs import Positions
from pgmpy_npbn.boosting.losses import WIDE_SCALE, WIDE_SHARE
from pgmpy_npbn.dependence.boosted.distributions import Distribution, even_shifts
from pgmpy_npbn.dependence.boosted.scores import Cells, ScoreDistribution
from pgmpy_npbn.dependence.marginals import Marginal, WeightedValues
from pgmpy_npbn.gaussians.normal import softmax
from pgmpy_npbn.tables import BoolArray, FloatArray, IntArray

_MOST_OFFSET = 6.0  # in log odds. A correction can overrule the score's verdict, however sure that is.
_LEAST_MASS = 1e-13
_POINTS, _POINTS_FOR_ONE_ROW, _LEAST_GRID, _GRID_REACH = 256, 4096, 64, 4.5


class Split(NamedTuple):
    """Of the bins from ``low`` to ``high``, those from ``middle`` on. A ``correction`` adds to their log odds."""

    low: int
    middle: int
    high: int
    correction: Ensemble | None


@dataclass(slots=True)
class ShapedDistribution(ScoreDistribution):
    """The ``splits``, widest first, share out the bins between the ``edges``. Within a bin, the score is unchanged.

    The corrections read ``positions[parent, row, particle]``.
    """

    edges: FloatArray
    splits: Sequence[Split]
    positions: Positions

    def take(self, rows: BoolArray) -> Distribution:
        own = self.locations[rows], self.log_sds[rows]
        return ShapedDistribution(self.node, self.n_rows, *own, self.edges, self.splits, self.positions[:, rows])

    def score_at(self, noise: FloatArray) -> FloatArray:
        """One uniform picks each half in turn, and what is left of it the place in the bin."""
        cells, uniforms = self._with_cells(ndtr(noise))
        starts, ends = np.zeros(cells.shape, dtype=np.int64), np.full(cells.shape, len(self.edges) - 1)
        for split in self.splits:
            if (here := (starts == split.low) & (ends == split.high)).any():
                lower, own = 1 - self._upper_shares(split, cells[here]), uniforms[here]
                is_upper = own > lower
                uniforms[here] = np.where(is_upper, (own - lower) / (1 - lower), own / lower)
                starts[here] = np.where(is_upper, split.middle, split.low)
                ends[here] = np.where(is_upper, split.high, split.middle)
        low, high = self.edges[starts], self.edges[ends]
        start, end = (ndtr(ScoreDistribution.noise_at(self, edge)) for edge in (low, high))
        scores = ScoreDistribution.score_at(self, ndtri((start + uniforms * (end - start)).clip(1e-300, 1 - 1e-16)))
        return np.clip(scores, low + 1e-9, high - 1e-9)

    def noise_at(self, scores: FloatArray) -> FloatArray:
        bins = self.edges[1:-1].searchsorted(scores)
        (below, mass), high = self._masses(bins), self.edges[bins + 1]
        start, own, end = (ndtr(ScoreDistribution.noise_at(self, each)) for each in (self.edges[bins], scores, high))
        inside = np.where(scores < high, (own - start) / np.maximum(end - start, _LEAST_MASS), 1)
        return np.asarray(ndtri((below + mass * inside).clip(1e-16, 1 - 1e-16)))

    def marginal(self, weights: FloatArray) -> Marginal:
        """Exact for the levels of one particle. Otherwise each particle gives some values, on a grid if many."""
        node, size = self.node, self.locations.shape[1]
        if size == 1 and node.margin.levels is not None:
            below = ndtr(self.noise_at(node.highest_score(node.levels[:-1])))
            return WeightedValues.of_levels(node, np.diff(below, prepend=0, append=1).clip(0))
        each = -(-(_POINTS_FOR_ONE_ROW if len(weights) == 1 else _POINTS) // size)
        uniforms = (np.arange(each) + even_shifts(size)) / each
        noise = ndtri(uniforms.clip(1e-9)) if each < _LEAST_GRID else (2 * uniforms - 1) * _GRID_REACH
        shares = softmax(-(noise**2) / 2 * (each >= _LEAST_GRID))
        weights = (weights if size > 1 else np.ones((len(weights), 1)))[:, :, None] * shares
        values = replace(self, locations=self.locations[..., None], log_sds=self.log_sds[..., None]).draw(noise)
        return WeightedValues.of_draws(node, *(part.reshape(len(weights), -1) for part in (values, weights)))

    def _gains(self, cells: Cells) -> FloatArray:
        bins = self.edges[1:-1].searchsorted(self.node.warps[0].to_latent(cells.high) - 1e-12)[:, None]
        plain = bin_masses(self.edges[np.array([bins, bins + 1])], self.locations, self.log_sds)[0]
        return np.asarray(np.log(self._masses(bins)[1] / plain))

    def _masses(self, bins: IntArray) -> tuple[FloatArray, FloatArray]:
        """The probability below each bin, and that within it."""
        cells, bins = self._with_cells(bins)
        below, mass = np.zeros(cells.shape), np.ones(cells.shape)
        for split in self.splits:
            if (here := (split.low <= bins) & (bins < split.high)).any():
                upper, is_upper = self._upper_shares(split, cells[here]), bins[here] >= split.middle
                below[here] += mass[here] * (1 - upper) * is_upper
                mass[here] *= np.where(is_upper, upper, 1 - upper)
        return below, mass

    def _with_cells(self, given: Any) -> tuple[IntArray, Any]:
        """The number of each entry's row and particle, and a copy of ``given`` in the same shape."""
        cells, given = np.broadcast_arrays(np.arange(self.locations.size).reshape(self.locations.shape), given)
        return cells, given.copy()

    def _upper_shares(self, split: Split, cells: IntArray) -> FloatArray:
        are_repeated = len(cells) > self.locations.size
        own = np.arange(self.locations.size) if are_repeated else cells
        lower, upper = bin_masses(self.edges[[*split[:3]], None], self.locations.take(own), self.log_sds.take(own))
        shares = upper / (lower + upper)
        if split.correction is not None:
            positions = self.positions.reshape(len(self.positions), -1).take(own, axis=1)
            shares = expit(log_odds(lower, upper) + split.correction.predict(positions)[:, 0])
        return np.asarray((shares[cells] if are_repeated else shares).clip(_LEAST_MASS, 1 - _LEAST_MASS))


def bin_masses(edges: FloatArray, locations: FloatArray, log_sds: FloatArray) -> FloatArray:
    """``[bin, ...]``: the probability that an uncorrected score lies between each two ``edges[edge, ...]``."""
    residuals = (edges - locations) * np.exp(-log_sds)
    below = (1 - WIDE_SHARE) * ndtr(residuals) + WIDE_SHARE * ndtr(residuals / WIDE_SCALE)
    return np.asarray(np.maximum(np.diff(below, axis=0), _LEAST_MASS))


def log_odds(lower: FloatArray, upper: FloatArray) -> FloatArray:
    """Of the upper of two masses, as far as a correction starts from them."""
    return np.asarray(np.log(upper / lower).clip(-_MOST_OFFSET, _MOST_OFFSET))

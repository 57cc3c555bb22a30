"""A variable's distribution given its parents, in each cell of an array ``[row, particle]``.

Where the parents are known, one particle stands for all. Noise is standard normal.
"""

import math
from abc import ABC, abstractmethod
from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy.special import ndtr, ndtri

from pgmpy_npbn.boosting.losses import WIDE_SCALE, WIDE_SHARE, Response
from pgmpy_npbn.dependence.joint import Observation
from pgmpy_npbn.dependence.marginals import FreeValues, Marginal, WeightedValues
from pgmpy_npbn.dependence.nodes import Node
from pgmpy_npbn.gaussians import NormalMixtures
from pgmpy_npbn.gaussians.normal import draw_between, softmax
from pgmpy_npbn.tables import BoolArray, FloatArray, IntArray

_SHARES, _SCALES = np.array([1 - WIDE_SHARE, WIDE_SHARE]), np.array([1, WIDE_SCALE])
_RESIDUALS = np.linspace(-30, 0, 301)
_NOISES = ndtri(ndtr(_RESIDUALS[:, None] / _SCALES) @ _SHARES)
_RESIDUALS, _NOISES = (np.append(half, -half[-2::-1]) for half in (_RESIDUALS, _NOISES))
_POINTS_PER_NORMAL, _POINTS_FOR_TWO, _GRID_REACH = 20, 128, 4.75
_TINY = 1e-300


def residuals_at(noise: FloatArray) -> FloatArray:
    """The residuals, in sds, at the same quantiles as this normal noise."""
    return np.interp(noise, _NOISES, _RESIDUALS)


class Distribution(ABC):
    """Known ``values`` have one entry per row."""

    node: Node

    @abstractmethod
    def take(self, rows: BoolArray) -> "Distribution":
        """In some of the rows."""

    @abstractmethod
    def draw(self, noise: FloatArray) -> FloatArray:
        """The values that this noise leads to."""

    @abstractmethod
    def draw_within(self, noise: FloatArray, known: Observation) -> tuple[FloatArray, FloatArray]:
        """Values in a range or a set, and the log of its probability."""

    @abstractmethod
    def log_likelihoods(self, values: FloatArray) -> FloatArray:
        """The log probability of each row's value, or the log density of its score."""

    @abstractmethod
    def marginal(self, weights: FloatArray) -> Marginal:
        """Per row, the mixture of its particles' distributions."""

    @abstractmethod
    def tail_probabilities(self, known: FloatArray | Observation, weights: FloatArray) -> FloatArray:
        """Per row, the probability of something as remote as its value or range, on either side."""

    @abstractmethod
    def counterfactual(self, values: FloatArray, changed: "Distribution", rng: np.random.Generator) -> FloatArray:
        """With one particle per row, the values that the noise behind ``values`` gives in the ``changed`` one."""


@dataclass(slots=True)
class ScoreDistribution(Distribution):
    """The score is normal, but for a small share of wider noise."""

    node: Node
    locations: FloatArray
    log_sds: FloatArray

    def take(self, rows: BoolArray) -> Distribution:
        return ScoreDistribution(self.node, self.locations[rows], self.log_sds[rows])

    def draw(self, noise: FloatArray) -> FloatArray:
        return self.node.value(self.locations + np.exp(self.log_sds) * residuals_at(noise))

    def draw_within(self, noise: FloatArray, known: Observation) -> tuple[FloatArray, FloatArray]:
        """One uniform picks the interval and the width of the noise, and what is left of it the place inside."""
        sds = np.exp(self.log_sds) * np.tile(_SCALES, len(known.bounds.low))[:, None, None]
        low, high = ((ends.repeat(2)[:, None, None] - self.locations) / sds for ends in known.bounds)
        masses = np.exp(draw_between(low, high, 0.5)[1]) * np.resize(_SHARES, len(sds))[:, None, None] + _TINY
        picks, left = _pick(masses, ndtr(noise))
        low, high, sds = (np.take_along_axis(part, picks[None], 0)[0] for part in (low, high, sds))
        scores = self.locations + sds * draw_between(low, high, left.clip(1e-12, 1 - 1e-12))[0]
        return np.clip(self.node.value(scores), known.low, known.high), np.log(masses.sum(axis=0))

    def log_likelihoods(self, values: FloatArray) -> FloatArray:
        shape = len(values), self.locations.shape[1]
        low, high = (np.broadcast_to(ends, shape).ravel() for ends in self.node.bounds(values))
        outputs = np.empty((*shape, 2))
        outputs[..., 0], outputs[..., 1] = self.locations, self.log_sds
        return Response.intervals(low, high).log_likelihoods(outputs.reshape(-1, 2)).reshape(shape)

    def marginal(self, weights: FloatArray) -> Marginal:
        locations, log_sds = self.locations, self.log_sds
        if locations.shape[1] == 1:
            parts = np.tile(_SHARES, (len(weights), 1)), locations.repeat(2, axis=1), np.exp(log_sds) * _SCALES
            return ScoreMixture(self.node, NormalMixtures(*parts))
        return ScoreMixture(self.node, _merged(weights, locations, log_sds))

    def tail_probabilities(self, known: FloatArray | Observation, weights: FloatArray) -> FloatArray:
        """Without the wide noise, which would excuse any value."""
        low, high = (
            self.node.bounds(known) if isinstance(known, np.ndarray) else (known.bounds.low[0], known.bounds.high[-1])
        )
        precisions = np.exp(-self.log_sds)
        below, above = ndtr((high - self.locations) * precisions), ndtr((self.locations - low) * precisions)
        return np.asarray(2 * np.minimum((weights * below).sum(axis=1), (weights * above).sum(axis=1)))

    def counterfactual(self, values: FloatArray, changed: Distribution, rng: np.random.Generator) -> FloatArray:
        assert isinstance(changed, ScoreDistribution)
        low, high = ((ends - self.locations) * np.exp(-self.log_sds) for ends in self.node.bounds(values))
        start, end = (np.interp(end, _RESIDUALS, _NOISES) for end in (low, high))
        tied = residuals_at(draw_between(start, end, rng.uniform(1e-12, 1, low.shape))[0])
        return self.node.value(changed.locations + np.exp(changed.log_sds) * np.where(low == high, low, tied))[:, 0]


@dataclass(slots=True)
class LevelDistribution(Distribution):
    """``probabilities[level, row, particle]``."""

    node: Node
    probabilities: FloatArray

    def take(self, rows: BoolArray) -> Distribution:
        return LevelDistribution(self.node, self.probabilities[:, rows])

    def draw(self, noise: FloatArray) -> FloatArray:
        return np.asarray(self.node.levels[_pick(self.probabilities, ndtr(noise))[0]])

    def draw_within(self, noise: FloatArray, known: Observation) -> tuple[FloatArray, FloatArray]:
        allowed = allowed_levels(self.node, known)
        masses = self.probabilities[allowed]
        return self.node.levels[allowed][_pick(masses, ndtr(noise))[0]], np.log(masses.sum(axis=0))

    def log_likelihoods(self, values: FloatArray) -> FloatArray:
        return np.asarray(np.log(self._at(values)))

    def marginal(self, weights: FloatArray) -> Marginal:
        return WeightedValues.of_levels(self.node, (self.probabilities * weights).sum(axis=2).T)

    def tail_probabilities(self, known: FloatArray | Observation, weights: FloatArray) -> FloatArray:
        """That of all the levels that are no likelier."""
        mean = LevelDistribution(self.node, (self.probabilities * weights).sum(axis=2, keepdims=True))
        own = (
            mean._at(known)
            if isinstance(known, np.ndarray)
            else mean.probabilities[allowed_levels(self.node, known)].max(0)
        )
        return np.asarray((mean.probabilities * (mean.probabilities <= own)).sum(axis=0)[:, 0])

    def counterfactual(self, values: FloatArray, changed: Distribution, rng: np.random.Generator) -> FloatArray:
        """Ordered levels keep their quantile. Others keep their Gumbel noise (Oberst and Sontag, 2019)."""
        assert isinstance(changed, LevelDistribution)
        is_own = (np.arange(len(self.probabilities))[:, None] == level_indices(self.node, values))[:, :, None]
        if not self.node.is_nominal:
            reached = (self.probabilities.cumsum(axis=0) * is_own).sum(axis=0)
            picks = _pick(changed.probabilities, reached - self._at(values) * rng.random(reached.shape))[0]
        else:  # the first of several exponential clocks to ring names the level
            waits = rng.exponential(size=is_own.shape) / self.probabilities * ~is_own + rng.exponential(
                size=is_own.shape[1:]
            )
            picks = (waits * self.probabilities / changed.probabilities).argmin(axis=0)
        return np.asarray(self.node.levels[picks[:, 0]])

    def _at(self, values: FloatArray) -> FloatArray:
        return np.take_along_axis(self.probabilities, level_indices(self.node, values)[None, :, None], 0)[0]


class ScoreMixture(FreeValues):
    """Its normals may be many and narrow, so its moments are sums over a grid in each, rather than closed forms."""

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
        shifts = (np.arange(n_normals)[:, None] * (math.sqrt(5) - 1) / 2 + 0.5) % 1
        noise = ((np.arange(n_points) + shifts) / n_points - 0.5) * 2 * _GRID_REACH
        weights, size = weights * softmax(-(noise**2) / 2), n_normals * n_points
        return WeightedValues(
            self.node, self.node.value(locations + sds * noise).reshape(-1, size), weights.reshape(-1, size)
        )


def level_indices(node: Node, values: FloatArray) -> IntArray:
    """The nearest level's, for a number that no fitted row has."""
    return np.searchsorted((node.levels[1:] + node.levels[:-1]) / 2, values)


def allowed_levels(node: Node, known: Observation) -> BoolArray:
    """Those in a range or a set. If it holds none, the nearest."""
    levels = node.levels
    gaps = (
        np.abs(levels[:, None] - known.levels).min(axis=1)
        if known.levels
        else np.abs(levels - levels.clip(known.low, known.high))
    )
    return np.asarray(gaps == gaps.min())


def _pick(masses: FloatArray, uniforms: FloatArray) -> tuple[IntArray, FloatArray]:
    """In each cell, an index along the first axis in proportion to the masses, and how far into its share it fell."""
    reached = masses.cumsum(axis=0)
    wanted = uniforms * reached[-1]
    picks = (wanted > reached[:-1]).sum(axis=0)
    own, end = (np.take_along_axis(part, picks[None], 0)[0] for part in (masses, reached))
    return picks, 1 - (end - wanted) / own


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

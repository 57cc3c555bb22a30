"""The distribution of a number given its parents: a score with a middle and a spread, which may be reshaped."""

import math
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from scipy.special import expit, log_ndtr, ndtr, ndtri, ndtri_exp

from pgmpy_npbn.boosting.losses import WIDE_SCALE, WIDE_SHARE, Response
from pgmpy_npbn.dependence.boosted.distributions import Distribution, pick
from pgmpy_npbn.dependence.boosted.score_mixtures import ScoreMixture
from pgmpy_npbn.dependence.joint import Observation
from pgmpy_npbn.dependence.marginals import Marginal, WeightedValues
from pgmpy_npbn.dependence.nodes import Node
from pgmpy_npbn.gaussians.normal import draw_between, softmax
from pgmpy_npbn.gaussians.warp import Warp
from pgmpy_npbn.margins import Margin
from pgmpy_npbn.tables import BoolArray, FloatArray, IntArray

_RESIDUALS = -np.sinh(np.linspace(6.4, 0, 257))  # out to 300 sds
_NOISES = ndtri_exp(
    np.logaddexp(np.log1p(-WIDE_SHARE) + log_ndtr(_RESIDUALS), np.log(WIDE_SHARE) + log_ndtr(_RESIDUALS / WIDE_SCALE))
)
_RESIDUALS, _NOISES = (np.append(half, -half[-2::-1]) for half in (_RESIDUALS, _NOISES))
_SLOPE_WINDOW = 0.25  # in normal scores, on either side. Over less, a slope would follow the gaps between single rows.
_MOST_OFFSET = 6.0  # in log odds. A correction can overrule the score's verdict, however sure that is.
_LEAST_MASS = 1e-13
_POINTS, _POINTS_FOR_ONE_ROW, _LEAST_GRID, _GRID_REACH = 256, 4096, 64, 4.5


def residuals_at(noise: FloatArray) -> FloatArray:
    """The residuals, in sds, at the same quantiles as this normal noise."""
    return np.interp(noise, _NOISES, _RESIDUALS)


class Cells(NamedTuple):
    """The normal scores that some values stand for. A repeated value covers its rows' ranks, even if it is no tie.

    As a point it would let the spread collapse. Its likelihood is a probability if it ``is_tie``, and else a density.
    """

    low: FloatArray
    high: FloatArray
    is_tie: BoolArray

    @classmethod
    def of(cls, margin: Margin, values: FloatArray) -> "Cells":
        low, high = (ends[:, 0] for ends in margin.score_bounds(values))
        is_tie = low < high
        start, end = margin.lowest_score(values), margin.highest_score(values)
        is_repeated = ~is_tie & np.isfinite(start) & np.isfinite(end) & (end > start + 1e-9)
        return cls(np.where(is_repeated, start, low), np.where(is_repeated, end, high), is_tie)

    def response(self, warp: Warp) -> Response:
        return Response.intervals(warp.to_latent(self.low), warp.to_latent(self.high))

    def log_likelihoods(
        self, warp: Warp, locations: FloatArray, log_sds: FloatArray, n_rows: int, gains: FloatArray | float = 0.0
    ) -> tuple[FloatArray, FloatArray]:
        """As `Mechanism.log_likelihoods`, with the ``gains`` of any corrections to the shape.

        The floor is the chance of a row unlike all the ``n_rows`` that were fitted. Its noise is Cauchy's.
        """
        (_, low, high), size, is_point = self.response(warp), locations.shape[1], self.low == self.high
        outputs = np.stack([locations, log_sds], axis=-1).reshape(-1, 2)
        strict = Response.intervals(low.repeat(size), high.repeat(size)).log_likelihoods(outputs).reshape(-1, size)
        precisions = np.exp(-log_sds)
        start = (low[:, None] - locations) * precisions
        floors = precisions / (1 + start**2)
        if not is_point.all():
            between = np.arctan((high[:, None] - locations) * precisions) - np.arctan(start)
            floors = np.where(is_point[:, None], floors, between)
        stretches = np.divide(1, self.high - self.low, out=np.ones(len(low)), where=~self.is_tie & ~is_point)
        below, above = warp.to_latent(self.low[is_point] + np.array([[-_SLOPE_WINDOW], [_SLOPE_WINDOW]]))
        stretches[is_point] = (above - below) / (2 * _SLOPE_WINDOW)
        strict = strict + gains
        floored = np.log(np.exp(strict) + floors * (0.5 / n_rows / np.pi) + 1e-300)
        return floored + np.log(stretches)[:, None], strict + np.log(stretches)[:, None]


@dataclass(slots=True)
class ScoreDistribution(Distribution):
    """The score is normal, but for a small share of wider noise."""

    node: Node
    locations: FloatArray
    log_sds: FloatArray

    def take(self, rows: BoolArray) -> Distribution:
        return ScoreDistribution(self.node, self.locations[rows], self.log_sds[rows])

    def score_at(self, noise: FloatArray) -> FloatArray:
        return np.asarray(self.locations + np.exp(self.log_sds) * residuals_at(noise))

    def noise_at(self, scores: FloatArray) -> FloatArray:
        """The inverse of `score_at`."""
        return np.asarray(np.interp((scores - self.locations) * np.exp(-self.log_sds), _RESIDUALS, _NOISES))

    def draw(self, noise: FloatArray) -> FloatArray:
        return self.node.value(self.score_at(noise))

    def draw_within(self, noise: FloatArray, known: Observation) -> tuple[FloatArray, FloatArray]:
        """One uniform picks the interval, and what is left of it the place inside."""
        low, high = (np.array([self.noise_at(end) for end in ends]) for ends in known.bounds)
        uniforms, log_mass, (start, end) = ndtr(noise), None, (low[0], high[0])
        if len(low) > 1:
            masses = np.exp(draw_between(low, high, 0.5)[1]) + 1e-300
            (picks, uniforms), log_mass = pick(masses, uniforms), np.log(masses.sum(axis=0))
            start, end = (np.take_along_axis(part, picks[None], 0)[0] for part in (low, high))
        inside, own = draw_between(start, end, uniforms.clip(1e-12, 1 - 1e-12))
        return np.clip(self.draw(inside), known.low, known.high), own if log_mass is None else log_mass

    def marginal(self, weights: FloatArray) -> Marginal:
        return ScoreMixture.of(self.node, weights, self.locations, self.log_sds)

    def tail_probabilities(self, known: FloatArray | Observation, weights: FloatArray) -> FloatArray:
        """The wide noise would excuse any value, so it is left out."""
        ends = (
            self.node.bounds(known) if isinstance(known, np.ndarray) else (known.bounds.low[0], known.bounds.high[-1])
        )
        low, high = (residuals_at(self.noise_at(end)) for end in ends)
        return np.asarray(2 * np.minimum((weights * ndtr(high)).sum(axis=1), (weights * ndtr(-low)).sum(axis=1)))

    def counterfactual(self, values: FloatArray, changed: Distribution, rng: np.random.Generator) -> FloatArray:
        low, high = map(self.noise_at, self.node.bounds(values))
        return changed.draw(np.where(low == high, low, draw_between(low, high, rng.uniform(1e-12, 1, low.shape))[0]))[
            :, 0
        ]


@dataclass(slots=True)
class ShapedDistribution(ScoreDistribution):
    """The bins between the ``edges`` have the ``masses[bin, row, particle]`` in place of the score's ``plain`` ones."""

    edges: FloatArray
    plain: FloatArray
    masses: FloatArray

    @classmethod
    def of(
        cls, score: ScoreDistribution, edges: FloatArray, questions: IntArray, corrections: list[FloatArray]
    ) -> "ShapedDistribution":
        """A question ``(low, middle, high)`` adds its correction to the log odds of the upper part of those bins."""
        plain = bin_masses(edges, score.locations, score.log_sds)
        masses = plain.copy()
        for (low, middle, high), correction in zip(questions, corrections, strict=True):
            lower, upper = corrected_ratios(masses[low:middle].sum(axis=0), masses[middle:high].sum(axis=0), correction)
            masses[low:middle] *= lower
            masses[middle:high] *= upper
        return cls(score.node, score.locations, score.log_sds, edges, plain, masses)

    def take(self, rows: BoolArray) -> Distribution:
        plain = self.node, self.locations[rows], self.log_sds[rows]
        return ShapedDistribution(*plain, self.edges, self.plain[:, rows], self.masses[:, rows])

    def score_at(self, noise: FloatArray) -> FloatArray:
        bins, left = pick(self.masses, ndtr(noise))
        end, own = (np.take_along_axis(part, bins[None], 0)[0] for part in (self.plain.cumsum(axis=0), self.plain))
        scores = ScoreDistribution.score_at(self, ndtri((end - own * (1 - left)).clip(1e-300, 1 - 1e-16)))
        return np.clip(scores, self.edges[bins] + 1e-9, self.edges[bins + 1] - 1e-9)

    def noise_at(self, scores: FloatArray) -> FloatArray:
        bins = np.broadcast_to(
            self.edges[1:-1].searchsorted(scores), np.broadcast_shapes(scores.shape, self.locations.shape)
        )
        parts = self.plain.cumsum(axis=0), self.plain, self.masses.cumsum(axis=0), self.masses
        plain_end, plain, end, own = (np.take_along_axis(part, bins[None], 0)[0] for part in parts)
        above = ((plain_end - ndtr(ScoreDistribution.noise_at(self, scores))) / plain).clip(0, 1)
        return np.asarray(ndtri((end - own * above).clip(1e-16, 1 - 1e-16)))

    def marginal(self, weights: FloatArray) -> Marginal:
        """Exact for the levels of one particle. Otherwise each particle gives some values, on a grid if many."""
        node, size = self.node, self.locations.shape[1]
        if size == 1 and node.margin.levels is not None:
            below = ndtr(self.noise_at(node.highest_score(node.levels[:-1])))
            return WeightedValues.of_levels(node, np.diff(below, prepend=0, append=1).clip(0))
        each = -(-(_POINTS_FOR_ONE_ROW if len(weights) == 1 else _POINTS) // size)
        uniforms = (np.arange(each) + (np.arange(size)[:, None] * (math.sqrt(5) - 1) / 2 + 0.5) % 1) / each
        noise = ndtri(uniforms.clip(1e-9)) if each < _LEAST_GRID else (2 * uniforms - 1) * _GRID_REACH
        shares = softmax(-(noise**2) / 2 * (each >= _LEAST_GRID))
        weights = (weights if size > 1 else np.ones((len(weights), 1)))[:, :, None] * shares
        parts = (
            part.repeat(each, axis=-1) if size > 1 else part
            for part in (self.locations, self.log_sds, self.plain, self.masses)
        )
        locations, log_sds, plain, masses = parts
        values = ShapedDistribution(node, locations, log_sds, self.edges, plain, masses).draw(noise.reshape(1, -1))
        return WeightedValues.of_draws(node, values, weights.reshape(values.shape))


def bin_masses(edges: FloatArray, locations: FloatArray, log_sds: FloatArray) -> FloatArray:
    """``[bin, ...]``: the probability that a plain score lies between each two edges."""
    residuals = (edges.reshape(-1, *[1] * locations.ndim) - locations) * np.exp(-log_sds)
    below = (1 - WIDE_SHARE) * ndtr(residuals) + WIDE_SHARE * ndtr(residuals / WIDE_SCALE)
    return np.asarray(np.maximum(np.diff(below, axis=0), _LEAST_MASS))


def corrected_ratios(lower: FloatArray, upper: FloatArray, correction: FloatArray) -> tuple[FloatArray, FloatArray]:
    """The factors by which a correction to their `log_odds` multiplies two masses. Their sum stays."""
    share = expit(log_odds(lower, upper) + correction).clip(_LEAST_MASS, 1 - _LEAST_MASS)
    return (1 - share) * (lower + upper) / lower, share * (lower + upper) / upper


def log_odds(lower: FloatArray, upper: FloatArray) -> FloatArray:
    """Of the upper of two masses, as far as a correction starts from them."""
    return np.asarray(np.log(upper / lower).clip(-_MOST_OFFSET, _MOST_OFFSET))
